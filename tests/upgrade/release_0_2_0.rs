//! The files in `0.2.0`, which that release wrote, beside what it printed of them.

use std::fs;
use std::path::Path;

use secondwind::app::command::drill::provider::Reply;
use secondwind::os::run;
use serde_json::{Value, json};

use crate::old::{continues, copy, old};
use crate::rig::{Rig, write};
use crate::stored::assert_keeps;

const SETTINGS: &str = "base_delay = 0\njitter = 0\npatience = '2h'\nfallback_model = 'none'\n";
const STATE: &str = ".local/state/secondwind";

/// `.ci/upgrade --fixtures` copies the result to `tests/upgrade/0.2.0`.
#[test]
#[ignore = "needs release 0.2.0: run .ci/upgrade --fixtures"]
fn write_fixtures() {
    let location = json!({"absolute_file_path": "new.txt", "line_range": {"start": 1, "end": 1}});
    let review = json!({
        "findings": [{"title": "[P2] Typo", "body": "Fix it.", "priority": 2, "code_location": location}],
        "overall_correctness": "patch is incorrect", "overall_explanation": "One typo.",
    });
    let script = [
        Reply::capacity(),
        Reply::say("Déployé."),
        Reply::status(400),
        Reply::say(review.to_string()),
    ];
    let rig = Rig::new(SETTINGS, script);
    write(&rig.sandbox.repo().join("new.txt"), "new\n");
    for (arguments, code) in [
        (&["exec", "deploy"][..], 0),
        (&["exec", "be refused"], 1),
        (&["review", "--fail-on", "P1"], 0),
    ] {
        let status = old(&rig, arguments).output().unwrap().status;
        assert_eq!(status.code(), Some(code), "{arguments:?}");
    }
    assert!(continues(&rig, old(&rig, &["hook"]), "retried"));
    let read_output = |arguments: &[&str]| run(&mut old(&rig, arguments)).unwrap();
    read_output(&["pause"]);

    let status = read_output(&["status", "--all", "--json"]);
    let status: Value = serde_json::from_str(&status).unwrap();
    let jobs = status["jobs"].as_array().unwrap().iter();
    let completed = jobs.filter(|job| job["status"] == "completed");
    let outputs: Vec<_> = (completed.map(|job| job["id"].as_str().unwrap()))
        .flat_map(|id| [["result", id], ["logs", id]])
        .map(|arguments| json!({"arguments": arguments, "stdout": read_output(&arguments)}))
        .collect();
    let fixtures = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fixtures-0.2.0");
    let _ = fs::remove_dir_all(&fixtures);
    let printed = json!({"status": status, "outputs": outputs});
    write(&fixtures.join("printed.json"), format!("{printed:#}\n"));
    copy(&rig.sandbox.home().join(STATE), &fixtures.join("state"));
}

#[test]
fn records_findings_logs_the_journal_and_a_pause_read_as_they_did() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/upgrade/0.2.0");
    let printed = fs::read(fixtures.join("printed.json")).unwrap();
    let printed: Value = serde_json::from_slice(&printed).unwrap();
    let rig = Rig::new(SETTINGS, []);
    copy(&fixtures.join("state"), &rig.sandbox.home().join(STATE));

    assert_keeps(
        &rig.json(&["status", "--all"]),
        &printed["status"],
        "status",
    );
    let outputs = printed["outputs"].as_array().unwrap();
    assert_eq!(outputs.len(), 4);
    for output in outputs {
        let arguments = [0, 1].map(|index| output["arguments"][index].as_str().unwrap());
        assert_eq!(rig.succeed(&arguments), output["stdout"], "{arguments:?}");
    }
    assert!(!continues(&rig, rig.command(&["hook"]), "paused"));
    rig.succeed(&["unpause"]);
    assert!(continues(&rig, rig.command(&["hook"]), "unpaused"));
}
