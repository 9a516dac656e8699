//! The reviewer sees the change that was asked about, and nothing else.

use std::fs::File;

use secondwind::app::command::drill::provider::Reply;
use serde_json::Value;

use crate::approval;
use crate::rig::{Rig, assert_has};

/// Runs `review --json > review.json 2> review.log` in the working tree, and returns the record.
fn review_into_the_tree(rig: &Rig, extra: &[&str]) -> Value {
    let [stdout, stderr] =
        ["review.json", "review.log"].map(|name| File::create(rig.path(name)).unwrap());
    let mut review = rig.command(&[&["review", "--json"], extra].concat());
    review.stdout(stdout).stderr(stderr).status().unwrap();
    serde_json::from_str(&rig.read("review.json")).unwrap()
}

#[test]
fn its_own_output_is_not_the_change() {
    let rig = Rig::on_topic();
    rig.reply([approval(), approval()]);
    let branch = r#"the branch against "main""#;
    assert_has!(review_into_the_tree(&rig, &[]), "status": "completed", "summary": branch);

    // Now the shell empties files that are tracked.
    rig.commit();
    assert_has!(review_into_the_tree(&rig, &[]), "status": "completed", "summary": branch);
    assert_has!(review_into_the_tree(&rig, &["--uncommitted"]), "status": "empty");
}

#[test]
fn its_own_progress_is_neither_drift_nor_part_of_the_diff() {
    let rig = Rig::dirty();
    for extra in [&[][..], &["--snapshot"], &["locking"]] {
        rig.reply([approval()]);
        assert_has!(review_into_the_tree(&rig, extra), "status": "completed", "stale": false);
    }
    assert_eq!((rig.seen("+edited"), rig.seen("review.log")), (1, 0));
}

#[test]
fn an_edit_under_the_live_reviewer_of_commits_makes_it_stale() {
    for target in ["--base=main", "--commit=HEAD"] {
        let rig = Rig::on_topic();
        rig.edit_then_reply(Reply::run("cat a.txt"));
        rig.reply([approval()]);

        assert_has!(rig.json(&["review", target], 75), "stale": true, "retryable": true);
        assert_eq!(rig.seen("moved\\n"), 1);
    }
}

#[test]
fn where_the_files_are_not_the_commits_the_reviewer_gets_a_copy_that_is() {
    let rig = Rig::on_topic();
    let read = |target: &str| {
        rig.reply([Reply::run("tr a-z A-Z < a.txt"), rig.objection(1)]);
        let record = rig.json(&["review", target], 0);
        assert_eq!(record["findings"][0]["path"], "a.txt");
        assert_eq!((rig.seen("COMMITTED"), rig.seen("LATER")), (1, 0));
    };

    rig.write("a.txt", "later\n");
    read("--base=main");
    assert_eq!(rig.read("a.txt"), "later\n");
    rig.commit();
    read("--commit=HEAD~");
}

#[test]
fn a_base_behind_its_upstream_brings_in_nobody_elses_commits() {
    let rig = Rig::new();
    rig.git(&["switch", "--create", "shared"]);
    rig.write("theirs.txt", "someone else's\n");
    rig.commit();
    rig.git(&["branch", "--set-upstream-to=shared", "main"]);
    rig.git(&["switch", "--create", "topic"]);
    rig.write("mine.txt", "my own\n");
    rig.commit();
    rig.reply([approval()]);

    rig.run(&["review", "--base", "main", "locking"]).exits(0);

    assert_eq!((rig.seen("+my own"), rig.seen("theirs.txt")), (1, 0));
}

#[test]
fn a_shallow_clone_is_not_reviewed_as_one_great_commit() {
    let rig = Rig::on_topic();
    rig.git(&["clone", "--no-local", "--depth=1", ".", "../clone"]);

    let ran = rig.run(&["review", "-C", "../clone", "--commit", "HEAD"]);

    ran.exits(2).says("git fetch --deepen=1");
    assert!(rig.requests().is_empty());
}

#[test]
fn the_command_that_a_reviewer_is_given_shows_what_a_merge_brought() {
    let rig = Rig::on_topic();
    rig.git(&["switch", "main"]);
    rig.git(&["merge", "--no-ff", "--no-edit", "topic"]);
    let show = format!(
        "git show --first-parent {}",
        rig.git(&["rev-parse", "HEAD"])
    );
    rig.reply([Reply::run(&show), approval()]);

    rig.run(&["review", "--commit", "HEAD"]).exits(0);

    assert_eq!(
        (rig.requests()[0].count(&show), rig.shown("+committed")),
        (1, 1)
    );
}

#[test]
fn a_tag_cannot_stand_in_for_the_base_branch() {
    let rig = Rig::on_topic();
    rig.git(&["tag", "main"]);
    rig.write("b.txt", "later\n");
    rig.commit();

    rig.run(&["review", "--base", "main"])
        .exits(2)
        .says("refs/heads/main");

    rig.reply([approval()]);
    rig.run(&["review", "--fail-on", "P1"]).exits(0);
    assert_eq!(rig.seen("+committed"), 1);
}
