//! From the start of `review` to its first request, with the real Codex.
//!
//! `BENCH_TREES` names a directory in which the repositories are kept for the next run, and
//! `BENCH_BINARY` another build to time. `BENCH_ROWS` keeps the rows whose name holds it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use secondwind::app::command::drill::provider::{Provider, Reply};
use serde_json::json;

use crate::codex::sandbox;
use crate::race::{BINARY, row, time};
use crate::repository::populate;

pub(crate) fn review() {
    review_of(500, 11);
    review_of(50_000, 5);
    compare_part_counts();
}

fn start_approving_provider() -> Provider {
    let answer = json!({"findings": [], "overall_correctness": "patch is correct",
        "overall_explanation": "Fine.", "overall_confidence_score": 1});
    Provider::answering(move |_| Reply::say(answer.to_string())).unwrap()
}

/// A whole review of eight parts beside one of a single part, when each answer takes 2 s.
fn compare_part_counts() {
    let provider = start_approving_provider();
    provider.set_latency(Duration::from_secs(2));
    let sandbox = sandbox(&provider);
    for index in 0..8 {
        let text = format!("line of file {index}\n").repeat(6_500);
        std::fs::write(sandbox.repo().join(format!("{index}.txt")), text).unwrap();
    }
    let review = |pattern, part_count| {
        let request_count = provider.requests().len();
        let mut command = sandbox.command(BINARY);
        command.args(["review", "--uncommitted", "--path", pattern]);
        let elapsed = time(command);
        assert_eq!(provider.requests().len() - request_count, part_count);
        elapsed
    };
    row("`review` of eight parts", 5, "one part", |_| {
        (review("?.txt", 8), review("0.txt", 1))
    });
}

/// Apart, since it needs 6 GiB of disk and minutes to set up.
pub(crate) fn huge_review() {
    review_of(500_000, 1);
}

fn review_of(tracked: usize, rounds: usize) {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let trees = env::var_os("BENCH_TREES").map_or_else(|| scratch.path().into(), PathBuf::from);
    let root = trees.join(tracked.to_string());
    if !root.exists() {
        std::fs::create_dir_all(&root).unwrap();
        populate(&root, tracked, tracked / 125);
    }
    let binary = env::var("BENCH_BINARY").unwrap_or_else(|_| BINARY.to_owned());
    let provider = start_approving_provider();
    let sandbox = sandbox(&provider);
    let within = |mut command: Command, arguments: &[&str]| {
        command.args(arguments).current_dir(&root);
        command
    };
    let first_request = |command| {
        let (before, started) = (provider.requests().len(), Instant::now());
        time(command);
        provider.requests()[before].at - started
    };

    let status = || {
        time(within(
            sandbox.command("git"),
            &["status", "--porcelain=v2", "-uall"],
        ))
    };
    let codex = || first_request(within(sandbox.host(), &["review", "--uncommitted"]));
    let copy = || copy_and_delete(&root, scratch.path());
    let rows: [(&[&str], &str, &dyn Fn() -> _); 4] = [
        (&["review"], "`git status`", &status),
        (&["review"], "`codex review`", &codex),
        (&["review", "races"], "`git status`", &status),
        (&["review", "--snapshot"], "`cp -r`", &copy),
    ];
    let wanted = env::var("BENCH_ROWS").unwrap_or_default();
    for (arguments, floor_name, floor) in rows {
        let name = format!(
            "`{}` to its first request: {tracked} files",
            arguments.join(" ")
        );
        if name.contains(&wanted) {
            row(&name, rounds, floor_name, |_| {
                let ours = first_request(within(sandbox.command(&binary), arguments));
                (ours, floor())
            });
        }
    }
}

/// How long the copying takes.
fn copy_and_delete(root: &Path, scratch: &Path) -> Duration {
    let directory = tempfile::tempdir_in(scratch).unwrap();
    let mut cp = Command::new("cp");
    cp.arg("-r").arg(root).arg(directory.path());
    time(cp)
}
