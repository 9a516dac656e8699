//! Reviews that git or a shell starts, and ends.

use secondwind::app::command::drill::provider::Reply;

use crate::approval;
use crate::rig::{HEEDING_HANG_UPS, Rig, Running, until};

#[test]
fn from_a_pre_commit_hook_the_reviewer_sees_the_change_and_can_stop_it() {
    let rig = Rig::new();
    rig.git(&["worktree", "add", "../linked"]);
    let hook =
        r"printf '#!/bin/sh\nexec secondwind review --fail-on P1 $FLAGS\n' > .git/hooks/pre-commit";
    rig.shell(&format!(
        "mkdir -p .git/hooks; {hook}; chmod +x .git/hooks/pre-commit"
    ))
    .exits(0);

    for (round, (place, flags, commit)) in [
        (".", "--snapshot", "git add a.txt; git commit -m change"),
        (".", "--snapshot", "git commit --all -m change"),
        (".", "", "git commit -m change a.txt"),
        ("../linked", "--snapshot", "git commit --all -m change"),
        ("../linked", "", "git add a.txt; git commit -m change"),
    ]
    .into_iter()
    .enumerate()
    {
        let is_approved = round > 0;
        let verdict = if is_approved {
            approval()
        } else {
            rig.objection(1)
        };
        rig.reply([Reply::run("git diff HEAD"), verdict]);

        let script =
            format!("cd {place}; export FLAGS={flags}; echo round{round} > a.txt; {commit}");
        rig.shell(&script).exits((!is_approved).into());

        let added = format!("+round{round}");
        assert_eq!([rig.shown(&added), rig.seen(&added)], [1, 2], "{script}");
    }
}

#[test]
fn a_file_that_a_pipeline_has_just_created_is_not_the_change() {
    let rig = Rig::on_topic();
    rig.reply([approval()]);

    rig.shell(": > notes; secondwind review --json | tee notes")
        .exits(0);

    assert!(rig.read("notes").contains("the branch against"));
}

#[test]
fn no_snapshot_outlives_a_job_that_a_signal_ended() {
    for signal in ["HUP", "KILL"] {
        let rig = Rig::dirty();
        rig.reply([Reply::Hang]);
        let snapshots = || {
            let entries = rig.jobs_dir().read_dir().unwrap().flatten();
            entries.filter(|entry| entry.path().is_dir()).count()
        };
        let review =
            Running::start(&mut rig.command_under(HEEDING_HANG_UPS, &["review", "--snapshot"]));
        until("the request", || !rig.requests().is_empty());
        assert_eq!(snapshots(), 1);

        rig.shell(&format!("kill -{signal} {}", review.child.id()))
            .exits(0);
        review.finish();
        if signal == "KILL" {
            rig.run(&["status"]).exits(0);
        }

        assert_eq!(snapshots(), 0, "after {signal}");
    }
}

#[test]
fn a_log_that_a_pipeline_keeps_in_the_tree_is_drift_with_a_remedy_that_works() {
    let rig = Rig::dirty();
    let review = ": > log.txt; set -o pipefail; secondwind review 2>&1 | tee log.txt";
    let log = rig.path("log.txt");
    rig.reply_with(move || {
        until("tee to write", || log.metadata().unwrap().len() > 0);
        approval()
    });
    rig.shell(review).exits(75);
    assert!(rig.read("log.txt").contains("have git ignore it"));

    rig.write(".gitignore", "log.txt\n");
    rig.reply([approval()]);
    rig.shell(review).exits(0);
    assert!(!rig.read("log.txt").contains("have git ignore it"));
}
