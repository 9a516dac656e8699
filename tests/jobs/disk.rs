//! Jobs whose state is on a disk that is full or read-only.

use std::process::Stdio;

use secondwind::app::command::drill::provider::Reply;

use crate::rig::{BINARY, Ran, Rig, Running, assert_has};

/// Runs `script` with the state directory on a small file system that only the script sees.
fn on_small_disk(rig: &Rig, script: &str) -> Ran {
    let prelude = r"set -e; export CODEX_AUTO_RETRY_STATE_DIR=~/small; mkdir ~/small
        mount -t tmpfs -o size=1m tmpfs ~/small; sw=$0";
    let mut shell = rig.sandbox.command("unshare");
    shell.args(["-rm", "sh", "-c", &format!("{prelude}\n{script}"), BINARY]);
    Running::start(shell.stdin(Stdio::null())).finish()
}

fn fill() -> Reply {
    Reply::run("cat /dev/zero > ~/small/filler")
}

#[test]
#[ignore = "needs user namespaces"]
fn an_answer_survives_a_disk_that_fills_up() {
    let rig = Rig::new();
    rig.reply([fill(), Reply::say("word ".repeat(10_000))]);

    let ran = on_small_disk(
        &rig,
        r#""$sw" exec task --background >&2; "$sw" status --wait --json"#,
    );

    assert_has!(ran.exits(0).json()["jobs"][0], "status": "completed", "output": "word ".repeat(10_000));
}

#[test]
#[ignore = "needs user namespaces"]
fn an_answer_with_no_room_is_printed_and_its_job_is_not_called_unfinished() {
    let rig = Rig::new();
    rig.reply([fill(), Reply::say("word ".repeat(100_000))]);

    let ran = on_small_disk(&rig, r#""$sw" exec task > answer; "$sw" status --json"#).exits(0);

    assert_eq!(rig.read("answer").len(), 500_001);
    assert_has!(ran.says("No space").json()["jobs"][0], "status": "failed", "resumable": false, "retryable": false);
}

#[test]
#[ignore = "needs user namespaces"]
fn a_reader_with_read_only_state_sees_a_running_job() {
    let rig = Rig::new();
    rig.reply([Reply::Hang]);
    let script = r#"id=$("$sw" exec task --background); trap '"$sw" cancel $id >&2' EXIT
        mkdir ~/view; mount --bind -o ro ~/small ~/view
        CODEX_AUTO_RETRY_STATE_DIR=~/view "$sw" status --wait --timeout 1"#;

    assert!(
        on_small_disk(&rig, script)
            .exits(75)
            .stdout
            .starts_with("job-")
    );
}
