//! The documented git hook, and `.pre-commit-hooks.yaml` under the real pre-commit.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use secondwind::app::command::drill::provider::Reply;
use secondwind::os::run;

use crate::approval;
use crate::recipe::extract_code_block;
use crate::rig::Rig;

const PRE_COMMIT_VERSION: &str = "4.7.0";

/// Installs pre-commit from its package index into a cached venv, and returns the program's path.
fn fetch_pre_commit() -> PathBuf {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let venv = cache.join(format!("pre-commit-{PRE_COMMIT_VERSION}"));
    fs::create_dir_all(&venv).unwrap();
    let lock = File::create(venv.join("lock")).unwrap();
    lock.lock().unwrap();
    if !venv.join("complete").exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(&venv)).unwrap();
        let requirement = format!("pre-commit=={PRE_COMMIT_VERSION}");
        run(Command::new(venv.join("bin/pip")).args(["install", "--quiet", &requirement])).unwrap();
        fs::write(venv.join("complete"), "").unwrap();
    }
    venv.join("bin/pre-commit")
}

fn install_git_hook(rig: &Rig) {
    fs::create_dir_all(rig.path(".git/hooks")).unwrap();
    rig.write(".git/hooks/pre-commit", extract_code_block("A git hook"));
    rig.shell("chmod +x .git/hooks/pre-commit").exits(0);
}

/// Commits the documented configuration, followed by `extra_keys` of the hook, and installs it.
fn install_pre_commit(rig: &Rig, extra_keys: &str) {
    rig.git(&["init", "../hooks"]);
    rig.write(
        "../hooks/.pre-commit-hooks.yaml",
        include_str!("../../.pre-commit-hooks.yaml"),
    );
    rig.git(&["-C", "../hooks", "add", "--all"]);
    rig.git(&["-C", "../hooks", "commit", "--message=hooks"]);
    let configuration = extract_code_block("pre-commit")
        .replace("SECONDWIND_REPOSITORY", "../hooks")
        .replace(
            "SECONDWIND_REVISION",
            &format!("'{}'", rig.git(&["-C", "../hooks", "rev-parse", "HEAD"])),
        );
    rig.write(".pre-commit-config.yaml", &(configuration + extra_keys));
    rig.commit();
    run(rig.sandbox.command(fetch_pre_commit()).arg("install")).unwrap();
}

/// Each way to commit sends its own content and nothing else, and a P1 finding rejects the commit.
fn assert_only_the_commit_is_reviewed(rig: &Rig) {
    let markers = [
        "staged-bug",
        "unstaged-fix",
        "other-edit",
        "untracked-secret",
    ];
    for (command, expected) in [
        ("git commit -m change", [true, false, false, false]),
        ("git commit -m change -a", [false, true, true, false]),
        ("git commit -m change b.txt", [false, false, true, false]),
    ] {
        // The reviewer reads every file that it can see.
        rig.reply([
            Reply::run("cat *.txt; git diff; git diff --cached"),
            rig.objection(1),
        ]);
        let request_count = rig.requests().len();

        rig.shell(&format!(
            "echo staged-bug > a.txt; git add a.txt; echo unstaged-fix > a.txt
            echo other-edit > b.txt; echo untracked-secret > c.txt; {command} 2>&1"
        ))
        .exits(1);

        let prompt = &rig.requests()[request_count];
        assert_eq!(
            markers.map(|marker| prompt.count(marker) > 0),
            expected,
            "{command}"
        );
        assert_eq!(
            markers.map(|marker| rig.shown(marker) > 0),
            expected,
            "{command}"
        );
        assert_eq!(rig.read("a.txt"), "unstaged-fix\n");
    }

    rig.reply([approval()]);
    rig.shell("git commit -m approved 2>&1").exits(0);
    assert_eq!(rig.git(&["show", "HEAD:a.txt"]), "staged-bug");

    let request_count = rig.requests().len();
    rig.shell("git commit --amend -m reworded 2>&1").exits(0);
    assert_eq!(rig.requests().len(), request_count);
}

fn create_repository() -> Rig {
    let rig = Rig::new();
    rig.write("b.txt", "first\n");
    rig.commit();
    rig
}

#[test]
fn the_git_hook_reviews_only_what_is_committed() {
    let rig = create_repository();
    install_git_hook(&rig);

    assert_only_the_commit_is_reviewed(&rig);
}

#[test]
fn the_git_hook_reviews_the_index_of_a_linked_worktree() {
    let rig = create_repository();
    install_git_hook(&rig);
    rig.git(&["worktree", "add", "../linked"]);
    rig.reply([rig.objection(1)]);

    rig.shell("echo main-edit > a.txt; git add a.txt; cd ../linked; echo linked-edit > a.txt; git commit -am change").exits(1);

    assert_eq!([rig.seen("+linked-edit"), rig.seen("main-edit")], [1, 0]);
}

#[test]
fn pre_commit_reviews_only_what_is_committed() {
    let rig = create_repository();
    install_pre_commit(&rig, "");

    assert_only_the_commit_is_reviewed(&rig);
}

#[test]
fn pre_commit_reviews_a_deletion_with_the_configured_threshold() {
    let rig = create_repository();
    install_pre_commit(&rig, "        args: [--fail-on, P2]\n");
    rig.reply([rig.objection(2)]);

    let output = rig.shell("git rm b.txt; git commit -m change").exits(1);

    output.says("1 finding of P2 or worse");
    assert_eq!(rig.seen("-first"), 1);
}
