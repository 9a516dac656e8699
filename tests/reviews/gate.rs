//! The verdict, the findings, and the exit code that follows from them.

use std::fs;

use secondwind::app::command::drill::provider::Reply;
use serde_json::{Value, json};

use crate::rig::{PRIMARY, Rig, Running, assert_has, text};
use crate::{answer, approval, remark};

#[test]
fn every_kind_of_review_records_its_verdict_and_findings() {
    let rig = Rig::dirty();
    for extra in [&[][..], &["locking"], &["--snapshot"], &["-C", ".git/.."]] {
        rig.reply([rig.objection(0)]);
        assert_has!(rig.json(&[&["review"], extra].concat(), 0),
        "verdict": "incorrect", "explanation": "I read it all.",
        "findings": [{
            "title": "Off by one", "body": "The loop skips an item.", "priority": 0,
            "confidence": 0.9, "path": "a.txt", "startLine": 1, "endLine": 2,
        }]);
    }
    let schema = &rig.requests()[1].body["text"]["format"]["schema"];
    assert_eq!(*schema, secondwind::app::review::schema());
}

#[test]
fn a_promise_to_look_is_no_review() {
    for arguments in [&["review"][..], &["review", "locking"]] {
        let rig = Rig::dirty();
        rig.reply(vec![Reply::say("I'll inspect the diff first."); 5]);
        assert_has!(rig.json(arguments, 1), "status": "failed", "verdict": null);
    }
}

#[test]
fn a_finding_of_the_priority_or_worse_exits_with_3() {
    let rig = Rig::dirty();
    rig.reply([rig.objection(1)]);

    let record = rig.json(&["review", "--fail-on", "P1"], 3);

    assert_has!(record, "status": "completed");
    let id = text(&record, "id");
    rig.run(&["status", id, "--wait"]).exits(3);
    rig.run(&["result", id])
        .exits(3)
        .says("1 finding of P1 or worse");
    rig.run(&["result", id, "--fail-on", "p3"]).exits(3);
    rig.run(&["result", id, "--fail-on", "P0"]).exits(0);
    rig.run(&["result", id, "--fail-on", "P4"]).exits(2);
}

#[test]
fn an_incorrect_verdict_without_findings_fails_any_threshold() {
    let rig = Rig::dirty();
    let rejection = Reply::say(answer(&[]).replace("is correct", "is incorrect"));
    rig.reply([rejection.clone(), rejection]);

    rig.run(&["review"]).exits(0);
    let record = rig.json(&["review", "--fail-on", "P0"], 3);

    assert_has!(record, "verdict": "incorrect", "findings": []);
    rig.run(&["result", text(&record, "id")])
        .exits(3)
        .says("there are no findings");
}

#[test]
fn every_kind_of_review_keeps_malformed_findings_and_the_others() {
    let rig = Rig::dirty();
    let mut negative_line = remark("a.txt", 1);
    negative_line["priority"] = json!("P1");
    negative_line["code_location"]["line_range"] = json!({"start": -1, "end": -1});
    let entries = [
        remark("a.txt", 3),
        negative_line,
        json!({"title": "P0: Data loss"}),
    ];
    for focus in [&[][..], &["locking"]] {
        rig.reply([Reply::say(answer(&entries))]);

        let record = rig.json(&[&["review", "--fail-on", "P0"], focus].concat(), 3);

        assert_has!(record["findings"][0], "title": "Data loss", "priority": 0);
        assert_has!(record["findings"][1], "priority": 1, "path": null, "startLine": null, "endLine": null);
        assert_has!(record["findings"][2], "priority": 3, "path": "a.txt");
        let stored = rig.json(&["result", text(&record, "id")], 3);
        assert_eq!(stored["findings"], record["findings"]);
    }
}

#[test]
fn drift_keeps_its_code_whatever_was_found() {
    let rig = Rig::dirty();
    rig.edit_then_reply(rig.objection(0));

    let record = rig.json(&["review", "--fail-on", "P3"], 75);

    assert_has!(record, "stale": true, "verdict": "incorrect");
    for format in ["text", "markdown", "sarif", "github", "gitlab"] {
        let ran = rig
            .run(&["result", text(&record, "id"), "--format", format])
            .exits(75);
        assert!(
            ran.stdout.contains("STALE") && ran.stdout.contains("Off by one"),
            "{ran:?}"
        );
    }
}

#[test]
fn the_output_file_always_holds_the_newest_outcome_in_the_format() {
    let rig = Rig::dirty();
    let review = ["review", "--format", "sarif", "-o", "review.sarif"];
    let results = || {
        let log: Value = serde_json::from_str(&rig.read("review.sarif")).unwrap();
        log["runs"][0]["results"].as_array().map(Vec::len)
    };

    rig.reply([rig.objection(2), Reply::status(401)]);
    assert_has!(rig.json(&review, 0), "verdict": "incorrect");
    assert_eq!(results(), Some(1));

    rig.run(&review).exits(1);
    assert_eq!(results(), None);

    rig.write("a.txt", "first\n");
    rig.run(&review).exits(2).says("nothing to review");
    assert_eq!(results(), Some(0));
}

#[test]
fn nothing_to_review_is_a_result_and_a_usage_error_is_not() {
    let rig = Rig::new();

    for (extra, code) in [(&["--uncommitted"][..], 2), (&["--allow-empty"], 0)] {
        assert_has!(rig.json(&[&["review"], extra].concat(), code),
            "status": "empty", "id": null, "verdict": null, "findings": [], "stale": false);
    }
    for wrong in [
        &["--base", "missing"][..],
        &["--uncommitted", "--base", "main"],
        &["--format", "sarif"],
    ] {
        let ran = rig.run(&[&["review", "--json", "--allow-empty"], wrong].concat());
        assert_eq!(ran.exits(2).stdout, "");
    }
    assert!(rig.requests().is_empty());
}

#[test]
fn a_job_without_findings_cannot_pass_a_gate() {
    let rig = Rig::dirty();
    rig.reply([approval()]);
    let mut record = rig.json(&["review"], 0);
    for key in ["verdict", "explanation", "findings", "failOn", "files"] {
        record.as_object_mut().unwrap().remove(key);
    }
    record["output"] = json!("Prose, as 0.1.0 kept it.");
    let (old, task) = (text(&record, "id"), rig.json(&["exec", "go"], 0));
    fs::write(
        rig.jobs_dir().join(format!("{old}.json")),
        record.to_string(),
    )
    .unwrap();

    assert_eq!(
        rig.run(&["result", old]).exits(0).stdout,
        "Prose, as 0.1.0 kept it.\n"
    );
    for id in [old, text(&task, "id")] {
        for flag in ["--fail-on=P0", "--format=sarif"] {
            rig.run(&["result", id, flag])
                .exits(2)
                .says("no list of findings");
        }
    }
}

#[test]
fn a_dash_takes_the_focus_from_standard_input() {
    let rig = Rig::dirty();
    rig.write("../focus.txt", "\u{feff}the lock order\r\n");
    rig.reply([approval()]);
    let input = fs::File::open(rig.path("../focus.txt")).unwrap();

    Running::start(rig.command(&["review", "-"]).stdin(input))
        .finish()
        .exits(0);

    assert_eq!(rig.seen("Focus on this: the lock order"), 1);
    rig.run(&["review", "-"]).exits(2).says("standard input");
}

#[test]
fn the_title_reaches_every_kind_of_reviewer() {
    let rig = Rig::on_topic();
    rig.write("b.txt", "new\n");
    for extra in [&["--commit", "HEAD"][..], &["--uncommitted"], &["locking"]] {
        rig.reply([approval()]);
        rig.run(&[&["review", "--title", "Mend the loop"], extra].concat())
            .exits(0);
        assert_eq!(rig.seen("Mend the loop"), 1);
    }
}

#[test]
fn a_named_model_moves_to_the_backup_that_the_flag_names() {
    let rig = Rig::dirty();
    rig.reply([Reply::capacity(), approval()]);

    let record = rig.json(&["review", "-m", PRIMARY, "--fallback-model", "spare"], 0);

    assert_has!(record, "model": "spare", "verdict": "correct");
    assert_eq!(rig.models(), [PRIMARY, "spare"]);
}
