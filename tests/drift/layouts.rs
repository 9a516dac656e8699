//! The layouts and states in which a real repository can be pinned.

use std::assert_matches;

use secondwind::drift::{Error, GitRepository, Pin, Repository, Request, Span, Target, UsageError};

use crate::create_branch_request;
use crate::fixture::Fixture;

#[test]
fn a_subdirectory_pins_the_whole_repository() {
    let repo = Fixture::new();
    let below = repo.at("dir");
    below.assert_drifts("top.txt", || repo.write("top.txt", "new"));
    assert_eq!(below.pin(), repo.pin());
}

#[test]
fn a_linked_worktree_is_pinned_apart_from_the_main_one() {
    let repo = Fixture::new();
    repo.git("worktree add ../linked");
    let linked = repo.at("../linked");
    linked.assert_no_drift(|| repo.commit());
    linked.assert_drifts("a.txt", || linked.write("a.txt", "edited"));
}

#[test]
fn resolving_a_conflict_is_seen_step_by_step() {
    let repo = Fixture::new();
    repo.create_conflict();
    repo.assert_drifts("a.txt", || repo.write("a.txt", "resolved"));
    repo.assert_drifts("a.txt", || drop(repo.git("add a.txt")));
}

#[test]
fn a_detached_head_is_pinned_like_any_other() {
    let repo = Fixture::new();
    repo.assert_no_drift(|| drop(repo.git("switch --detach")));
    repo.write("a.txt", "edited");
    repo.commit();
    let pin = Pin::for_review(&repo.open(), &Request::Auto).unwrap();
    assert_eq!(
        pin,
        Pin::new(&repo.open(), &create_branch_request("main")).unwrap()
    );
}

#[test]
fn the_remote_says_which_branch_is_the_default() {
    let repo = Fixture::new();
    repo.git("switch -c develop");
    repo.git("clone . ../clone");
    let clone = repo.at("../clone");
    let default = || clone.open().default_branch().unwrap().unwrap();
    assert_eq!(default(), "origin/develop");
    clone.git("remote set-head origin --delete");
    assert_eq!(default(), "origin/main");
    clone.git("branch main");
    clone.git("tag main");
    assert_eq!(default(), "heads/main");
}

#[test]
fn a_base_is_replaced_by_its_upstream_only_where_that_is_nearer() {
    let origin = Fixture::new();
    origin.git("clone . ../clone");
    origin.commit();
    let clone = origin.at("../clone");
    clone.git("fetch");
    let base_of = |name| {
        let pin = Pin::new(&clone.open(), &create_branch_request(name)).unwrap();
        let Target::Branch { base } = pin.target().clone() else {
            panic!("{pin:?}")
        };
        let Span::Between(fork, _) = pin.span(&clone.open()).unwrap() else {
            panic!("{pin:?}")
        };
        assert_eq!(fork.as_str(), clone.git("rev-parse HEAD~").trim());
        base
    };

    clone.git("switch -c topic origin/main");
    clone.commit();
    assert_eq!(base_of("main"), "origin/main");
    assert_eq!(base_of("refs/heads/main"), "origin/main");

    clone.git("switch -c stacked");
    clone.commit();
    origin.commit();
    clone.git("fetch");
    assert_eq!(base_of("topic"), "topic");
}

#[test]
fn a_commit_at_the_edge_of_a_shallow_clone_is_refused_until_it_is_deepened() {
    let repo = Fixture::new();
    repo.write("a.txt", "second\n");
    repo.commit();
    repo.git("clone --no-local --depth=1 . ../clone");
    let clone = repo.at("../clone");
    let review = |name: &str| Pin::for_review(&clone.open(), &Request::Commit(name.into()));

    let refused = review("HEAD");
    assert_matches!(refused, Err(Error::Usage(UsageError::NoParent(_))));

    clone.git("fetch --deepen=1");
    review("HEAD").unwrap();
    // The first commit has no parent to lack.
    review("HEAD~").unwrap();
}

#[test]
fn a_directory_with_no_working_tree_is_a_usage_error() {
    let repo = Fixture::new();
    repo.git("clone --bare . ../bare");
    repo.write("../plain/.git/empty", "");
    for place in ["..", "../plain", "../bare", "../missing", ".git"] {
        let refused = GitRepository::open(&repo.root.join(place));
        let expected = matches!(
            refused,
            Err(Error::Usage(UsageError::NotARepository { .. }))
        );
        assert!(expected, "{place}: {refused:?}");
    }
}

#[test]
fn a_repository_that_is_deleted_is_not_mistaken_for_the_one_around_it() {
    let repo = Fixture::new();
    let inner = repo.create_nested("inner");
    let port = inner.open();
    std::fs::remove_dir_all(inner.root.join(".git")).unwrap();
    assert!(port.working_tree().is_err());
}
