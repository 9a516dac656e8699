//! The commands that need no Codex.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::race::{BINARY, race};
use crate::repository::repository;

const ERROR: &str =
    "stream disconnected before completion: stream closed before response.completed";
const SETTINGS: &str = "base_delay = 0\njitter = 0\nfallback_model = 'auto'\n[patterns]\nserver = ['relay is restarting']\n";

fn prose(bytes: usize) -> String {
    let sentence =
        "The client now retries a 429 from the API, and `stream.rs` reports a cut connection.\n";
    sentence.chars().cycle().take(bytes).collect()
}

/// Races `arguments` against `cat`, both reading the round's `input`, in a home with a settings file.
fn against_cat(name: &str, rounds: usize, arguments: &[&str], input: impl Fn(usize) -> String) {
    let home = tempfile::tempdir().unwrap();
    let (home, cat) = (home.path(), which::which("cat").unwrap());
    fs::create_dir_all(home.join(".config/secondwind")).unwrap();
    fs::write(home.join(".config/secondwind/config.toml"), SETTINGS).unwrap();
    let command = |program: &Path, arguments: &[&str]| {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .env("HOME", home)
            .env("PLUGIN_DATA", home.join("data"));
        command.stdin(File::open(home.join("input")).unwrap());
        command
    };
    let ours = |round| {
        fs::write(home.join("input"), input(round)).unwrap();
        command(Path::new(BINARY), arguments)
    };
    race(name, rounds, ours, "`cat`", |_| command(&cat, &[]));
}

pub(crate) fn hook() {
    let stop = |message: &str| json!({"hook_event_name": "Stop", "stop_hook_active": false, "last_assistant_message": message});
    let request = |status, error: Value| json!({"hook_event_name": "PostModelRequest", "status": status, "error": error, "attempt_number": 1});
    // The turn has ended in it, so the follower that the hook starts does not linger.
    let transcript = tempfile::NamedTempFile::new().unwrap();
    let record = |payload: Value| format!("{}\n", json!({"type": "event_msg", "payload": payload}));
    let work = record(json!({"type": "agent_message", "message": prose(1000)}));
    let end = record(json!({"type": "task_complete", "turn_id": "turn"}));
    fs::write(&transcript, work.repeat(1000) + &end).unwrap();
    let mut followed = request("failed", ERROR.into());
    followed["transcript_path"] = transcript.path().to_str().into();
    let events = [
        ("completed request", request("completed", Value::Null)),
        (
            "prompt",
            json!({"hook_event_name": "UserPromptSubmit", "prompt": prose(1000)}),
        ),
        ("interrupt", json!({"hook_event_name": "Interrupt"})),
        ("answer, 100 B", stop(&prose(100))),
        ("answer, 32 KiB", stop(&prose(32 << 10))),
        (
            "answer, 32 KiB, that opens like an error",
            stop(&format!("Error: {}", prose(32_000))),
        ),
        ("answer, 320 KiB", stop(&prose(320 << 10))),
        ("error as text", stop(ERROR)),
        (
            "failed request",
            request("failed", "Selected model is at capacity.".into()),
        ),
        (
            "failed request, with 1 MiB of transcript and a follower",
            followed,
        ),
    ];
    for (name, event) in events {
        against_cat(&format!("`hook`: {name}"), 501, &["hook"], |round| {
            let mut payload = event.clone();
            payload["session_id"] = format!("session {round}").into();
            payload["turn_id"] = "turn".into();
            payload.to_string()
        });
    }
}

pub(crate) fn explain() {
    against_cat("`explain`: one line", 201, &["explain"], |_| {
        ERROR.to_owned()
    });
    against_cat("`explain`: 1 MiB", 51, &["explain"], |_| prose(1 << 20));
    against_cat("`explain`: 10 MiB", 11, &["explain"], |_| prose(10 << 20));
}

pub(crate) fn pin() {
    pin_each(&[(500, 4), (50_000, 400), (5_000, 5_000)]);
}

/// Apart, since it needs 2 GiB of disk and minutes to set up.
pub(crate) fn huge_pin() {
    pin_each(&[(500_000, 4_000)]);
}

fn pin_each(sizes: &[(usize, usize)]) {
    for &(tracked, changed) in sizes {
        let (repository, home) = (repository(tracked, changed), tempfile::tempdir().unwrap());
        let command = |program: &str, arguments: &[&str]| {
            let mut command = Command::new(program);
            command
                .args(arguments)
                .current_dir(repository.path())
                .env("HOME", home.path());
            command
        };
        let pin = home.path().join("pin.json");
        fs::write(&pin, command(BINARY, &["pin"]).output().unwrap().stdout).unwrap();
        for arguments in [&["pin"][..], &["check", pin.to_str().unwrap()]] {
            let name = format!(
                "`{}`: {tracked} files, {changed} edited, {changed} untracked",
                arguments[0]
            );
            let status = |_| command("git", &["status", "--porcelain=v2", "-z", "-uall"]);
            race(
                &name,
                41,
                |_| command(BINARY, arguments),
                "`git status`",
                status,
            );
        }
    }
}
