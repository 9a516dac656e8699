//! The staged target on a real repository.

use std::{assert_matches, fs};

use secondwind::drift::{Error, GitRepository, PathFilter, Pin, Request, Span};

use crate::fixture::Fixture;

/// Takes a snapshot of the staged changes, and asserts that it has the original's change.
fn snapshot_staged(repo: &Fixture, repository: &GitRepository) -> Fixture {
    let copy = repo.at("../snapshots/staged");
    let pin = Pin::for_review(repository, &Request::Staged).unwrap();
    let (pin, snapshot) = pin.snapshot(repository, &copy.root).unwrap();
    pin.check(&snapshot).unwrap();
    let [expected, actual] = [repository, &snapshot]
        .map(|repository| repository.read_change(&Span::Staged, &PathFilter::default(), 9999));
    assert_eq!(actual.unwrap(), expected.unwrap());
    copy
}

#[test]
fn a_snapshot_has_the_index_and_nothing_else() {
    let repo = Fixture::new();
    let module = repo.add_submodule("module");
    module.write("a.txt", "staged\n");
    module.commit();
    repo.write("a.txt", "staged\n");
    repo.git("add a.txt module");
    repo.git("rm --cached .gitignore");
    module.write("a.txt", "committed in the submodule, but unstaged\n");
    module.commit();
    for path in [
        "a.txt",
        "dir/b.txt",
        "intended",
        "untracked",
        "module/a.txt",
        "module/new",
    ] {
        repo.write(path, "unstaged\n");
    }
    repo.git("add --intent-to-add intended");
    repo.git("update-index --skip-worktree dir/b.txt");
    repo.git("update-index --split-index");

    let copy = snapshot_staged(&repo, &repo.open());

    assert_eq!(
        copy.git("status --short"),
        "D  .gitignore\nM  a.txt\nM  module\n"
    );
    let read = |path| fs::read_to_string(copy.root.join(path)).unwrap();
    let contents = ["a.txt", "module/a.txt", "dir/b.txt"].map(read);
    assert_eq!(contents, ["staged\n", "staged\n", "two\n"]);
}

#[test]
fn a_snapshot_before_the_first_commit_has_the_index() {
    let repo = Fixture::unborn();
    repo.write("first.txt", "staged\n");
    repo.git("add first.txt");
    let copy = snapshot_staged(&repo, &repo.open());
    assert_eq!(copy.git("status --short"), "A  first.txt\n");
}

#[test]
fn the_index_of_a_hook_is_read_unless_it_is_another_repositorys() {
    let repo = Fixture::new();
    repo.write("a.txt", "in the hook's index\n");
    repo.git("add a.txt");
    let index = repo.root.join(".git/next-index.lock");
    fs::copy(repo.root.join(".git/index"), &index).unwrap();
    repo.git("reset");

    let repository = repo.open().with_index_file(&index).unwrap();
    let copy = snapshot_staged(&repo, &repository);
    assert_eq!(copy.git("status --short"), "M  a.txt\n");

    let other = repo
        .create_nested("../other")
        .open()
        .with_index_file(&index)
        .unwrap();
    let refused = Pin::for_review(&other, &Request::Staged);
    assert_matches!(refused, Err(Error::NothingToReview(_)));
}

#[test]
fn an_unresolved_conflict_is_refused_with_its_path() {
    let repo = Fixture::new();
    repo.create_conflict();
    let error = Pin::new(&repo.open(), &Request::Staged).unwrap_err();
    assert!(
        error.to_string().contains("\"a.txt\" is unmerged"),
        "{error}"
    );
}
