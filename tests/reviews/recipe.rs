//! The CI recipes of `docs/review-ci.md`, line for line, in the checkouts that the services make.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use secondwind::app::command::drill::provider::Reply;

use crate::gitlab::parse_issues;
use crate::rig::{Ran, Rig};
use crate::{answer, approval, remark};

const MERGE_REF: &str = "refs/pull/1/merge";
const HEAD_REF: &str = "refs/pull/1/head";

/// The first code block under `heading`.
pub(crate) fn extract_code_block(heading: &str) -> &'static str {
    let page = include_str!("../../docs/review-ci.md");
    let (_, section) = page.split_once(&format!("\n## {heading}\n")).unwrap();
    let block = section.split("```").nth(1).unwrap();
    block.split_once('\n').unwrap().1
}

/// Checks out `reference` of a pull request that runs `change` and then merges the base, which
/// advances before and after that. Only `origin` has more than `depth` commits of history.
fn check_out_pull_request(change: &str, reference: &str, depth: u32) -> Rig {
    let rig = Rig::new();
    rig.shell(&format!(
        "git switch --create topic; {change}; git add --all; git commit --allow-empty --message=change
        git switch main; echo theirs > theirs.txt; git add --all; git commit --message=theirs
        git switch topic; git merge --no-edit main; git commit --allow-empty --message=last
        git update-ref {HEAD_REF} HEAD
        git switch main; echo theirs >> theirs.txt; git commit --all --message=theirs
        git switch --detach; git merge --no-edit topic; git update-ref {MERGE_REF} HEAD
        git switch main; git branch -D topic; echo theirs >> theirs.txt; git commit --all --message=theirs
        mv .git ../origin; rm *.txt

        git init; git remote add origin ../origin
        git fetch --no-tags --depth={depth} origin {reference}
        git checkout FETCH_HEAD"
    ))
    .exits(0);
    rig
}

/// A pull request with two commits of its own, of which the first edits `a.txt`.
fn check_out_edit(reference: &str, depth: u32) -> Rig {
    let change = "echo proposed > a.txt; git commit --all --message=first; echo second > b.txt";
    check_out_pull_request(change, reference, depth)
}

#[track_caller]
fn assert_whole_pull_request_was_sent(rig: &Rig) {
    let counts = ["+proposed", "+second", "theirs.txt"].map(|text| rig.seen(text));
    assert_eq!(counts, [1, 1, 0]);
}

/// Returns the step's output and its summary. `sudo` and `sysctl` are stubs that log to `../calls`.
fn run_github_step(rig: &Rig) -> (Ran, String) {
    for name in ["sudo", "sysctl"] {
        let path = rig.sandbox.bin().join(name);
        fs::write(
            &path,
            format!("#!/bin/sh\necho {name} \"$@\" >> ../calls\n"),
        )
        .unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let variables = "GITHUB_BASE_REF=main GITHUB_STEP_SUMMARY=../summary";
    let script = extract_code_block("GitHub Actions");
    let output = rig.shell(&format!("export {variables}\n{script}"));
    (output, rig.read("../summary"))
}

/// Returns the job's output and its Code Quality artifact.
fn run_gitlab_job(rig: &Rig, reference: &str) -> (Ran, String) {
    let job = extract_code_block("GitLab CI");
    let lines = job.split_once("  script:\n").unwrap().1.lines();
    let script: Vec<_> = lines
        .map_while(|line| line.strip_prefix("    - "))
        .collect();
    let target_sha = if reference == MERGE_REF {
        "$(git -C ../origin rev-parse main^)"
    } else {
        ""
    };
    let output = rig.shell(&format!(
        "export CI_COMMIT_SHA=$(git rev-parse HEAD) CI_MERGE_REQUEST_TARGET_BRANCH_SHA={target_sha}
        export CI_MERGE_REQUEST_DIFF_BASE_SHA=$(git -C ../origin merge-base main {HEAD_REF})
        {}",
        script.join("\n")
    ));
    (
        output,
        rig.read(job.split_once("codequality: ").unwrap().1.trim()),
    )
}

#[test]
fn github_reviews_the_whole_pull_request_in_each_checkout() {
    for (reference, depth) in [(MERGE_REF, 1), (HEAD_REF, 1), (HEAD_REF, 100)] {
        let rig = check_out_edit(reference, depth);
        rig.reply([Reply::say(answer(&[remark("a.txt", 1)]))]);

        let (output, summary) = run_github_step(&rig);

        assert!(
            output
                .exits(3)
                .stdout
                .contains("\n::error file=a.txt,line=1,")
        );
        assert!(summary.contains("Verdict: incorrect") && summary.contains("Off by one"));
        assert_whole_pull_request_was_sent(&rig);
    }
}

#[test]
fn github_enables_user_namespaces_and_passes_without_findings() {
    let rig = check_out_edit(MERGE_REF, 1);
    rig.reply([approval()]);

    let (output, summary) = run_github_step(&rig);

    assert!(!output.exits(0).stdout.contains("::error"));
    assert!(summary.contains("Verdict: correct"), "{summary}");
    let calls = rig.read("../calls");
    assert!(calls.starts_with("sudo sysctl "), "{calls}");
    assert!(
        calls.contains(" kernel.apparmor_restrict_unprivileged_userns=0"),
        "{calls}"
    );
}

#[test]
fn an_empty_change_passes_without_a_request() {
    let rig = check_out_pull_request("true", MERGE_REF, 1);

    run_github_step(&rig).0.exits(0).says("nothing to review");
    let (output, report) = run_gitlab_job(&rig, MERGE_REF);

    output.exits(0).says("nothing to review");
    assert_eq!(report, "[]\n");
    assert!(rig.requests().is_empty());
}

#[test]
fn drift_fails_the_step_though_the_reviewer_approved() {
    let rig = check_out_edit(MERGE_REF, 1);
    rig.edit_then_reply(approval());

    let (output, summary) = run_github_step(&rig);

    assert!(
        output
            .exits(75)
            .stdout
            .contains("::error title=Review::STALE")
    );
    assert!(summary.starts_with("**STALE"), "{summary}");
}

#[test]
fn an_outage_fails_the_step_as_one_to_run_again() {
    let rig = check_out_edit(MERGE_REF, 1);
    rig.settings("fallback_model = 'none'\nmax_attempts = 1");
    rig.reply([Reply::capacity(), Reply::capacity()]);

    let (output, summary) = run_github_step(&rig);

    let stdout = output.exits(75).stdout;
    assert!(
        stdout.contains("::error title=Review::The review has no verdict"),
        "{stdout}"
    );
    assert!(summary.contains("at capacity"), "{summary}");
}

#[test]
fn gitlab_reviews_the_whole_merge_request_in_each_pipeline_type() {
    for reference in [MERGE_REF, HEAD_REF] {
        let rig = check_out_edit(reference, 1);
        rig.reply([Reply::say(answer(&[remark("a.txt", 1)]))]);

        let (output, report) = run_gitlab_job(&rig, reference);

        output.exits(3);
        let issues = parse_issues(&report);
        assert_eq!(
            (issues.len(), issues[0]["location"]["path"].as_str()),
            (1, Some("a.txt"))
        );
        assert_whole_pull_request_was_sent(&rig);
    }
}
