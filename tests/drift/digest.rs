//! Which changes alter the digest of a real working tree.

use std::assert_matches;
use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use secondwind::drift::{Error, GitRepository, Pin, ReadError, Repository, Request};

use crate::fixture::Fixture;

fn set_time(repo: &Fixture, path: &str, seconds: u64) {
    let file = File::options().write(true).open(repo.root.join(path));
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
    file.unwrap().set_modified(time).unwrap();
}

#[test]
fn a_second_edit_of_the_same_size_and_time_changes_the_digest() {
    let repo = Fixture::new();
    let edit = |text| {
        repo.write("a.txt", text);
        set_time(&repo, "a.txt", 1000);
    };
    edit("first");
    repo.assert_drifts("a.txt", || edit("other"));
}

#[test]
fn the_last_byte_of_a_large_binary_file_changes_the_digest() {
    let repo = Fixture::new();
    let mut bytes = vec![0; 3 << 20 | 1];
    repo.write("new/deep/blob", &bytes);
    bytes[3 << 20] = 0xff;
    repo.assert_drifts("new/deep/blob", || repo.write("new/deep/blob", bytes));
}

#[test]
fn staging_changes_the_digest_and_so_does_staging_other_content() {
    let repo = Fixture::new();
    repo.write("a.txt", "working");
    let stage = |text| {
        repo.write("a.txt", text);
        repo.git("add a.txt");
        repo.write("a.txt", "working");
    };
    repo.assert_drifts("a.txt", || stage("staged"));
    repo.assert_drifts("a.txt", || stage("staged again"));
}

#[test]
fn a_file_removed_from_the_index_is_still_watched() {
    let repo = Fixture::new();
    repo.git("rm --cached a.txt");
    repo.assert_drifts("a.txt", || repo.write("a.txt", "edited"));
}

#[test]
fn touching_refreshing_and_ignored_files_do_not_change_the_digest() {
    let repo = Fixture::new();
    repo.write("a.txt", "dirty");
    repo.write("new.txt", "untracked");
    let inner = repo.create_nested("inner");
    for path in ["a.txt", "new.txt", "dir/b.txt", "inner/a.txt"] {
        repo.assert_no_drift(|| set_time(&repo, path, 1000));
    }
    repo.assert_no_drift(|| drop(repo.git("status")));
    repo.assert_no_drift(|| repo.write("dir/build.log", "ignored"));
    repo.assert_no_drift(|| inner.write("build.log", "ignored"));
    repo.assert_no_drift(|| drop(repo.git("switch -c same-commit")));
}

#[test]
fn reading_neither_takes_the_index_lock_nor_refreshes_the_index() {
    let repo = Fixture::new();
    repo.write("a.txt", "dirty");
    set_time(&repo, "dir/b.txt", 1000);
    let index = || fs::read(repo.root.join(".git/index")).unwrap();
    let before = index();
    let span = secondwind::drift::Span::Uncommitted;
    repo.assert_no_drift(|| drop(repo.open().diff(&span, 999).unwrap()));
    assert_eq!(index(), before);
    repo.assert_no_drift(|| repo.write(".git/index.lock", ""));
}

#[test]
fn content_and_commits_inside_a_nested_repository_change_the_digest() {
    let repo = Fixture::new();
    let inner = repo.create_nested("vendor/inner");
    repo.assert_drifts("vendor/inner", || inner.write("a.txt", "first"));
    repo.assert_drifts("vendor/inner", || inner.write("a.txt", "other"));
    inner.commit();
    repo.assert_drifts("vendor/inner", || inner.commit());
}

#[test]
fn content_inside_submodules_changes_the_digest_though_git_is_configured_to_ignore_them() {
    let repo = Fixture::new();
    let outer = repo.add_submodule("outer");
    let inner = outer.add_submodule("inner");
    repo.commit();
    for (parent, name) in [(&repo, "outer"), (&outer, "inner")] {
        parent.git(&format!("config submodule.{name}.ignore all"));
        parent.git("config diff.ignoreSubmodules all");
    }
    inner.git("config status.showUntrackedFiles no");
    assert!(!repo.open().working_tree().unwrap().dirty);

    repo.assert_drifts("outer", || inner.write("new.txt", "first"));
    assert!(repo.open().working_tree().unwrap().dirty);
    repo.assert_drifts("outer", || inner.write("new.txt", "other"));
    repo.assert_drifts("outer", || drop(outer.git("commit --allow-empty -m x")));
    repo.assert_drifts("outer", || drop(outer.git("commit --allow-empty -m y")));
}

#[test]
fn a_submodule_that_is_not_checked_out_is_clean() {
    let repo = Fixture::new();
    repo.add_submodule("module");
    repo.git("submodule deinit module");
    assert!(!repo.open().working_tree().unwrap().dirty);
}

#[test]
fn nesting_is_read_eight_deep_and_refused_beyond() {
    let repo = Fixture::new();
    let deepest = (1..8).fold(repo.create_nested("n"), |outer, _| outer.create_nested("n"));
    repo.assert_drifts("n", || deepest.write("a.txt", "edited"));
    deepest.create_nested("n");
    let refused = Pin::new(&repo.open(), &Request::WorkingTree);
    assert_matches!(
        refused,
        Err(Error::Read(ReadError::TooDeep { limit: 8, .. }))
    );
}

#[test]
fn files_that_git_is_configured_not_to_watch_change_the_digest_without_being_dirty() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let repo = Fixture::new();
        repo.git(&format!("update-index {flag} a.txt"));
        repo.assert_drifts("a.txt", || repo.write("a.txt", "hidden edit"));
        assert!(!repo.open().working_tree().unwrap().dirty);
        repo.assert_drifts("a.txt", || repo.remove("a.txt"));
    }
}

#[test]
fn display_settings_do_not_change_it() {
    let repo = Fixture::new();
    repo.git("mv a.txt renamed-é.txt");
    repo.write("new/file.txt", "stashed");
    repo.git("stash push --include-untracked new");
    repo.write("new/file.txt", "untracked");
    repo.assert_no_drift(|| {
        for setting in [
            "status.showUntrackedFiles no",
            "status.renames copies",
            "status.showStash true",
            "status.short true",
            "core.quotePath true",
            "core.abbrev 5",
            "core.untrackedCache true",
            "color.ui always",
        ] {
            repo.git(&format!("config {setting}"));
        }
    });
    repo.assert_drifts("new/file.txt", || repo.write("new/file.txt", "edited"));
}

#[test]
fn a_pin_carries_the_files_that_it_leaves_out() {
    let fixture = Fixture::new();
    let repository = GitRepository::open(&fixture.root).unwrap();
    let repository = repository.without_file(&fixture.root.join("report.md"));
    let pin = Pin::new(&repository, &Request::WorkingTree).unwrap();
    fixture.write("report.md", "Findings.");
    assert_eq!(pin.outputs(), ["report.md"]);
    pin.check(&GitRepository::of(&pin).unwrap()).unwrap();
}
