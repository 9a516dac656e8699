//! The binary of release 0.1.0, and the fixtures that it writes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use secondwind::app::command::drill::provider::Reply;
use secondwind::os::run;
use serde_json::json;

use crate::rig::{Rig, write};

pub(crate) fn old_binary() -> PathBuf {
    let path = std::env::var_os("SECONDWIND_OLD_BINARY");
    path.expect("run this test with .ci/upgrade").into()
}

pub(crate) fn old(rig: &Rig, arguments: &[&str]) -> Command {
    let mut command = rig.sandbox.command(old_binary());
    command.args(arguments);
    command
}

/// Whether `hook` continues the turn `turn`, whose answer was an error.
pub(crate) fn continues(rig: &Rig, mut hook: Command, turn: &str) -> bool {
    let stop = json!({
        "hook_event_name": "Stop", "session_id": turn, "turn_id": turn, "stop_hook_active": false,
        "last_assistant_message": "stream disconnected before completion: stream closed before response.completed",
    });
    let payload = rig.sandbox.home().join("payload");
    write(&payload, stop.to_string());
    let reply = hook.stdin(File::open(payload).unwrap()).output().unwrap();
    String::from_utf8_lossy(&reply.stdout).contains(r#""decision":"block""#)
}

/// `.ci/upgrade --fixtures` copies the result to `tests/upgrade/0.1.0`.
#[test]
#[ignore = "needs release 0.1.0: run .ci/upgrade"]
fn release_0_1_0_writes_the_fixtures() {
    let review = json!({
        "findings": [], "overall_correctness": "patch is correct",
        "overall_explanation": "Nothing to fix.", "overall_confidence_score": 0.9,
    });
    let script = [
        Reply::capacity(),
        Reply::say("Déployé."),
        Reply::status(400),
        Reply::say(review.to_string()),
    ];
    let settings = "# Mine.\nMAX_ATTEMPTS = 2\nbase_delay = 0\njitter = '0'\npatience = 7200.0\n\
                    resume_after_usage_limit = 'yes'\nnotify = ['true', 'Codex']\n\n\
                    [patterns]\nrate_limit = ['slow down, please']\n";
    let rig = Rig::new(settings, script);
    let output = |arguments: &[&str]| old(&rig, arguments).output().unwrap();
    write(&rig.sandbox.repo().join("new.txt"), "new\n");
    for (arguments, code) in [
        (&["setup", "--fallback-model", "backup-model"][..], 0),
        (&["exec", "deploy"], 0),
        (&["exec", "be refused"], 1),
        (&["review"], 0),
    ] {
        assert_eq!(output(arguments).status.code(), Some(code), "{arguments:?}");
    }
    let turns = ["spent", "spent", "spent", "retried"];
    let continued = turns.map(|turn| continues(&rig, old(&rig, &["hook"]), turn));
    assert_eq!(continued, [true, true, false, true]);

    let fixtures = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fixtures-0.1.0");
    let _ = fs::remove_dir_all(&fixtures);
    write(
        &fixtures.join("status.json"),
        output(&["status", "--all", "--json"]).stdout,
    );
    let doctor: serde_json::Value =
        serde_json::from_slice(&output(&["doctor", "--json"]).stdout).unwrap();
    write(
        &fixtures.join("settings.json"),
        format!("{}\n", doctor["settings"]),
    );
    let home = rig.sandbox.home();
    copy(
        &home.join("secondwind/config.toml"),
        &fixtures.join("config.toml"),
    );
    copy(
        &home.join(".local/state/secondwind"),
        &fixtures.join("state"),
    );
}

pub(crate) fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    run(Command::new("cp").arg("-R").args([from, to])).unwrap();
}
