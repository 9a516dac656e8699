//! How `result` and `status --wait` print and exit for each state of a stored review.

use std::fs;

use serde_json::{Value, json};

use crate::approval;
use crate::rig::{Rig, assert_has, text};

const FORMAT_NAMES: [&str; 5] = ["text", "markdown", "sarif", "github", "gitlab"];

/// Runs a review that has one P2 finding, edits its stored record, and returns its id.
fn store_review(rig: &Rig, edit: impl FnOnce(&mut Value)) -> String {
    rig.reply([rig.objection(2)]);
    let mut record = rig.json(&["review"], 0);
    let id = text(&record, "id").to_owned();
    edit(&mut record);
    fs::write(
        rig.jobs_dir().join(format!("{id}.json")),
        record.to_string(),
    )
    .unwrap();
    id
}

fn build_files(status: &str) -> Value {
    json!([{"path": "vendor/library", "status": status, "reason": null}])
}

#[track_caller]
fn assert_each_format_prints(rig: &Rig, id: &str, exit_code: i32, expected: &[&str]) {
    for format in FORMAT_NAMES {
        let output = rig
            .run(&["result", id, "--format", format])
            .exits(exit_code);
        assert!(
            expected.iter().all(|text| output.stdout.contains(text)),
            "{output:#?}"
        );
    }
}

#[test]
fn an_unavailable_file_fails_a_review_that_has_a_threshold() {
    let rig = Rig::dirty();
    let id = store_review(&rig, |record| {
        record["files"] = build_files("unavailable");
        record["failOn"] = json!(1);
    });

    rig.run(&["status", &id, "--wait"]).exits(1);
    rig.run(&["result", &id])
        .exits(1)
        .says("vendor/library")
        .says("--exclude");
    rig.run(&["result", &id, "--fail-on", "P2"])
        .exits(3)
        .says("1 finding")
        .says("vendor/library");
    assert_each_format_prints(&rig, &id, 1, &["vendor/library", "Off by one"]);
}

#[test]
fn a_review_of_no_text_names_its_files() {
    let rig = Rig::new();
    rig.write("image", "\0\u{1}");
    rig.reply([approval()]);

    let record = rig.json(&["review", "--fail-on", "P3"], 0);

    assert_each_format_prints(&rig, text(&record, "id"), 0, &["image", "binary"]);
    for format in FORMAT_NAMES {
        let arguments = [
            "review",
            "--exclude",
            "image",
            "--allow-empty",
            "--format",
            format,
        ];
        let stdout = rig.run(&arguments).exits(0).stdout;
        assert!(
            stdout.contains("image") && stdout.contains("excluded"),
            "{stdout}"
        );
    }
}

#[test]
fn a_finding_in_a_deleted_file_has_no_location_and_still_fails_the_review() {
    let rig = Rig::new();
    rig.git(&["rm", "a.txt"]);
    rig.reply([rig.objection(1)]);

    let record = rig.json(&["review", "--fail-on", "P1"], 3);

    assert_has!(record["findings"][0],
        "path": null, "startLine": null, "endLine": null, "unresolvedLocation": "a.txt:1-2");
    assert_each_format_prints(&rig, text(&record, "id"), 3, &["Off by one", "no location"]);
}

#[test]
fn a_review_with_a_failed_part_shows_its_findings_and_exits_as_the_failure() {
    let rig = Rig::dirty();
    let id = store_review(&rig, |record| {
        record["files"] = build_files("unavailable");
        (record["status"], record["verdict"]) = (json!("failed"), Value::Null);
        (record["errorMessage"], record["retryable"]) = (json!("at capacity"), json!(true));
    });

    assert_each_format_prints(
        &rig,
        &id,
        75,
        &["at capacity", "Off by one", "vendor/library"],
    );
    rig.run(&["result", &id, "--fail-on", "P3"]).exits(75);
}

#[test]
fn a_record_without_files_prints_only_its_assessment() {
    let rig = Rig::dirty();
    let id = store_review(&rig, |record| {
        record.as_object_mut().unwrap().remove("files");
    });

    assert_eq!(
        rig.run(&["result", &id, "--fail-on", "P1"]).exits(0).stdout,
        "Verdict: incorrect\nI read it all.\n\n[P2] Off by one\n  a.txt:1-2\n  The loop skips an item.\n"
    );
    assert_has!(rig.json(&["result", &id], 0), "files": null);
}
