//! Plain git sees in a snapshot what it saw in the original.

use std::assert_matches;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use secondwind::drift::{Error, Pin, ReadError, Request, UsageError};

use crate::fixture::Fixture;

/// Everything under `directory`, `.git` included.
fn read_all_files(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() && !path.is_symlink() {
            found.extend(read_all_files(&path));
        } else {
            found.insert(path.clone(), fs::read(path).unwrap_or_default());
        }
    }
    found
}

/// What a reviewer's commands print, failures included.
fn run_reviewer_commands(repo: &Fixture) -> Vec<String> {
    [
        "status",
        "status --porcelain=v2 --branch -uall",
        "diff --submodule=diff",
        "diff --cached",
        "diff HEAD",
        "diff main...HEAD",
        "diff-files",
        "merge-base HEAD main@{upstream}",
        "show HEAD",
        "log --all --format=%H%d",
        "stash list",
    ]
    .map(|command| {
        let output = repo.run(&command.split(' ').collect::<Vec<_>>());
        let text = String::from_utf8_lossy(&output.stdout);
        format!("{command}: {}\n{text}", output.status)
    })
    .into()
}

/// Takes a snapshot, deletes every other repository, and compares. Returns the copy.
#[track_caller]
pub(crate) fn assert_snapshot_matches(repo: &Fixture) -> Fixture {
    let outside = repo.root.join("..").canonicalize().unwrap();
    let (seen, files) = (run_reviewer_commands(repo), read_all_files(&outside));
    let copy = repo.at(outside.join("snapshots/copy").to_str().unwrap());
    repo.pin().snapshot(&repo.open(), &copy.root).unwrap();

    let mut after = read_all_files(&outside);
    after.retain(|path, _| !path.starts_with(&copy.root));
    assert!(after == files, "taking the snapshot changed the original");

    for entry in fs::read_dir(&outside).unwrap() {
        let path = entry.unwrap().path();
        if !path.ends_with("snapshots") {
            fs::remove_dir_all(path).unwrap();
        }
    }
    assert_eq!(run_reviewer_commands(&copy), seen);
    copy
}

fn make_dirty(repo: &Fixture) {
    repo.write("a.txt", "staged\n");
    repo.write("intended.txt", "intent to add\n");
    repo.git("add a.txt");
    repo.git("add --intent-to-add intended.txt");
    repo.write("a.txt", "unstaged\n");
    repo.write("new/untracked.txt", "untracked\n");
}

#[test]
fn of_a_branch_with_every_kind_of_change() {
    let repo = Fixture::new();
    repo.git("switch -c topic");
    repo.write("a.txt", "stashed\n");
    repo.git("stash");
    repo.write("topic.txt", "committed\n");
    repo.commit();
    repo.git("gc");
    repo.git("mv topic.txt moved.txt");
    repo.remove("dir/b.txt");
    repo.write(".git/info/exclude", "*.tmp\n");
    repo.write("build.log", "ignored");
    make_dirty(&repo);
    repo.git("update-index --split-index");
    let copy = assert_snapshot_matches(&repo);
    assert!(!copy.root.join("build.log").exists());
    copy.git("check-ignore x.tmp");
}

#[test]
fn before_the_first_commit() {
    let repo = Fixture::unborn();
    make_dirty(&repo);
    assert_snapshot_matches(&repo);
}

#[test]
fn of_a_conflict_in_a_detached_linked_worktree() {
    let repo = Fixture::new();
    repo.git("worktree add --detach ../linked");
    let linked = repo.at("../linked");
    linked.create_conflict();
    assert_snapshot_matches(&linked).git("rev-parse --verify MERGE_HEAD");
}

#[test]
fn of_dirty_submodules_and_nested_repositories() {
    let repo = Fixture::new();
    repo.add_submodule("absent");
    repo.git("submodule deinit absent");
    make_dirty(&repo.add_submodule("module"));
    make_dirty(&repo.create_nested("nested"));
    let copy = assert_snapshot_matches(&repo);
    assert!(copy.at("nested").git("diff").contains("+unstaged"));
}

#[test]
fn of_shallow_and_sparse_clones_with_an_upstream() {
    for option in ["--depth=1", "--sparse"] {
        let repo = Fixture::new();
        repo.commit();
        repo.git(&format!("clone --no-local {option} . ../clone"));
        let clone = repo.at("../clone");
        clone.write("a.txt", "staged\n");
        clone.git("add a.txt");
        assert_snapshot_matches(&clone).git("rev-parse main@{upstream}");
    }
}

#[test]
fn of_a_sha256_repository() {
    let repo = Fixture::unborn();
    repo.git("init --object-format=sha256 --initial-branch main ../other");
    let other = repo.at("../other");
    other.commit();
    make_dirty(&other);
    assert_snapshot_matches(&other);
}

#[test]
fn borrowed_objects_stay_reachable() {
    let repo = Fixture::new();
    repo.git("clone --shared . ../clone");
    let (clone, copy) = (repo.at("../clone"), repo.at("../snapshots/copy"));
    let alternates = "../../../repository/.git/objects\n";
    clone.write(".git/objects/info/alternates", alternates);
    clone.pin().snapshot(&clone.open(), &copy.root).unwrap();
    assert_eq!(run_reviewer_commands(&copy), run_reviewer_commands(&clone));
}

#[test]
fn settings_that_git_needs_are_kept_and_no_secret_is() {
    let repo = Fixture::new();
    let (key, value) = ("diff.a\"b\\.c.xfuncname", " \"quoted\" \\ # ;\nline");
    assert!(repo.run(&["config", key, value]).status.success());
    repo.git("config diff.noprefix true");
    for key in [
        "http.extraHeader",
        "remote.origin.url",
        "remote.origin.pushurl",
        "branch.other.remote",
        "submodule.lib.url",
        "sendemail.smtpPass",
        "github.token",
        "alias.deploy",
        "core.sshCommand",
    ] {
        repo.git(&format!("config {key} https://me:secret@example.invalid/x"));
    }
    repo.git("clone . ../secret");
    repo.git("fetch ../secret main:fetched");
    make_dirty(&repo);
    let copy = assert_snapshot_matches(&repo);
    assert_eq!(copy.git(&format!("config {key}")), format!("{value}\n"));
    for (path, bytes) in read_all_files(&copy.root) {
        assert!(
            !String::from_utf8_lossy(&bytes).contains("secret"),
            "{path:?}"
        );
    }
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_still_shows() {
    let repo = Fixture::new();
    let backdate = || {
        let file = fs::File::options()
            .write(true)
            .open(repo.root.join("a.txt"));
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
        file.unwrap().set_modified(time).unwrap();
    };
    backdate();
    repo.git("status");
    repo.write("replacement", "ONE\n");
    fs::rename(repo.root.join("replacement"), repo.root.join("a.txt")).unwrap();
    backdate();
    assert!(assert_snapshot_matches(&repo).git("diff").contains("+ONE"));
}

#[test]
fn of_a_commit_it_has_that_commits_files_and_submodules() {
    let repo = Fixture::new();
    let module = repo.add_submodule("module");
    module.write("a.txt", "later\n");
    module.commit();
    repo.remove("dir/b.txt");
    repo.write("later.txt", "later\n");
    repo.commit();
    make_dirty(&repo);
    let before = run_reviewer_commands(&repo);

    let copy = create_commit_snapshot(&repo, "HEAD~");

    assert_eq!(copy.git("status --porcelain"), "");
    assert_eq!(copy.git("rev-parse HEAD"), repo.git("rev-parse HEAD~"));
    let read = |path| fs::read_to_string(copy.root.join(path)).unwrap_or_default();
    let files = ["a.txt", "module/a.txt", "dir/b.txt", "later.txt"].map(read);
    assert_eq!(files, ["one\n", "one\n", "two\n", ""]);
    assert_eq!(run_reviewer_commands(&repo), before);
}

#[test]
fn of_a_commit_whose_files_a_partial_clone_has_yet_to_fetch() {
    let repo = Fixture::new();
    repo.write("a.txt", "later\n");
    repo.commit();
    repo.git("config uploadpack.allowFilter true");
    repo.git("clone --no-local --filter=blob:none . ../clone");
    let copy = create_commit_snapshot(&repo.at("../clone"), "HEAD~");
    assert_eq!(fs::read(copy.root.join("a.txt")).unwrap(), b"one\n");
}

pub(crate) fn create_commit_snapshot(repo: &Fixture, commit: &str) -> Fixture {
    let (port, copy) = (repo.open(), repo.at("../snapshots/commit"));
    let pin = Pin::new(&port, &Request::Commit(commit.into())).unwrap();
    assert!(!pin.is_checked_out(&port).unwrap());
    pin.snapshot(&port, &copy.root).unwrap();
    copy
}

#[test]
fn a_directory_that_exists_is_refused_and_not_modified() {
    let repo = Fixture::new();
    repo.write("../taken/precious", "kept");
    let refused = repo
        .pin()
        .snapshot(&repo.open(), &repo.root.join("../taken"));
    assert_matches!(refused, Err(Error::Read(ReadError::Copy { .. })));
    assert!(repo.root.join("../taken/precious").exists());
}

#[test]
fn inside_the_working_tree_it_must_be_ignored() {
    let repo = Fixture::new();
    let take = |path| repo.pin().snapshot(&repo.open(), &repo.root.join(path));
    let refused = take("copy");
    assert_matches!(
        refused,
        Err(Error::Usage(UsageError::SnapshotInsideRepository(_)))
    );
    assert!(!repo.root.join("copy").exists());
    repo.assert_no_drift(|| drop(take("state.log/copy").unwrap()));
}
