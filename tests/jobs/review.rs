//! Reviews, and what drift does to them.

use std::fs;

use secondwind::app::command::drill::provider::Reply;

use crate::exec::permissions;
use crate::rig::{Rig, assert_has, findings, text};

#[test]
fn a_change_during_a_live_review_keeps_the_findings_under_a_banner() {
    let rig = Rig::dirty();
    rig.edit_then_reply(findings(&rig.path("a.txt")));

    let ran = rig.run(&["review"]).exits(75).says("failed (state-drift)");

    let (banner, findings) = ran.stdout.split_once('\n').unwrap();
    assert!(
        banner.starts_with("STALE") && banner.contains("a.txt"),
        "{ran:?}"
    );
    assert!(findings.contains("Off by one"), "{ran:?}");
    assert_has!(rig.json(&["status"], 0)["jobs"][0],
        "kind": "review", "status": "failed", "failureClass": "state-drift", "stale": true, "retryable": true);
}

#[test]
fn a_change_during_a_backoff_stops_the_next_attempt() {
    for arguments in [&["review"][..], &["review", "locking"]] {
        let rig = Rig::dirty();
        rig.edit_then_reply(Reply::status(502));

        assert_has!(rig.json(arguments, 75),
            "failureClass": "state-drift", "retryable": true, "stale": false, "output": null);
        assert_eq!(rig.requests().len(), 1);
    }
}

#[test]
fn drift_does_not_hide_another_failure() {
    let rig = Rig::dirty();
    rig.edit_then_reply(Reply::status(401));

    assert_has!(rig.json(&["review"], 1), "failureClass": "auth");
}

#[test]
fn a_small_diff_is_frozen_into_a_read_only_review() {
    let rig = Rig::dirty();
    rig.edit_then_reply(findings(&rig.path("a.txt")));

    assert_has!(rig.json(&["review", "race", "conditions"], 0), "stale": false);

    let request = &rig.requests()[0];
    assert_eq!(
        (request.count("race conditions"), request.count("+edited")),
        (1, 1)
    );
    assert!(permissions(request).contains("`read-only`"));
}

#[test]
fn a_snapshot_review_sees_the_frozen_files_and_names_the_real_ones() {
    let rig = Rig::dirty();
    let index = fs::read(rig.path(".git/index")).unwrap();
    rig.edit_then_reply(Reply::run("git diff"));
    let jobs = rig.jobs_dir();
    rig.reply_with(move || {
        let mut paths = fs::read_dir(jobs)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        findings(&paths.find(|path| path.is_dir()).unwrap().join("a.txt"))
    });

    let record = rig.json(&["review", "--snapshot"], 0);

    assert_eq!(rig.shown("+edited"), 1);
    assert_eq!(rig.requests()[1].count("+moved"), 0);
    let output = text(&record, "output");
    assert!(
        output.contains("a.txt:1") && !output.contains("job-"),
        "{record}"
    );
    assert_eq!(fs::read(rig.path(".git/index")).unwrap(), index);
    assert_eq!(
        fs::read_dir(rig.jobs_dir()).unwrap().count(),
        1,
        "only the record stays"
    );
}

#[test]
fn a_touched_review_is_continued_not_replayed() {
    let rig = Rig::dirty();
    rig.reply([
        Reply::run("git diff"),
        Reply::status(502),
        findings(&rig.path("a.txt")),
    ]);

    assert_has!(rig.json(&["review"], 0), "attempts": 2);

    let continued = &rig.requests()[2];
    assert_eq!(
        (
            continued.count("[secondwind]"),
            continued.count("Review the working tree")
        ),
        (1, 1)
    );
}

#[test]
fn a_reviewer_that_says_nothing_has_not_approved() {
    for arguments in [&["review"][..], &["review", "locking"]] {
        let rig = Rig::dirty();
        rig.reply([Reply::Nothing, Reply::Nothing]);
        assert_has!(rig.json(arguments, 1), "status": "failed", "output": null);
    }
}

#[test]
fn an_empty_or_unknown_target_is_no_review() {
    let rig = Rig::new();

    rig.run(&["review"]).exits(2).says("nothing to review");
    rig.run(&["review", "--base", "missing"])
        .exits(2)
        .says("does not name a commit");
    rig.run(&["review", "--base", "main", "--commit", "HEAD"])
        .exits(2)
        .says("give only one");

    assert!(rig.requests().is_empty());
}
