//! The machine's steps, with edits injected between them.

use std::assert_matches;
use std::path::Path;

use secondwind::drift::{
    Error, MemoryRepository, Movement, Outcome, Pin, Pinned, Repository, Request, Reviewing, Span,
};

use crate::{create_branch_request, create_edit_movement, expect_drift};

fn pin_dirty_repository() -> (MemoryRepository, Pinned) {
    let repository = MemoryRepository::new();
    repository.commit();
    repository.write("a", "pinned");
    let pin = Pin::for_review(&repository, &Request::Auto).unwrap();
    (repository, Pinned::new(pin))
}

/// The cause if the findings are stale. They are kept either way.
fn conclude(review: Reviewing, repository: &MemoryRepository) -> Result<(), Error> {
    let (findings, result) = match review.finish("findings").conclude(repository) {
        Outcome::Current(current) => (current.into_findings(), Ok(())),
        Outcome::Stale(stale) => (stale.findings, Err(stale.cause)),
    };
    assert_eq!(findings, "findings");
    result
}

#[test]
fn an_undisturbed_review_is_current() {
    let (repository, pinned) = pin_dirty_repository();
    let pin = pinned.pin().clone();
    let review = pinned.verify(&repository).unwrap().start();
    assert_eq!((review.pin(), review.diff()), (&pin, None));
    conclude(review, &repository).unwrap();
}

#[test]
fn a_change_during_a_backoff_stops_the_next_attempt_even_with_a_frozen_diff() {
    let (repository, pinned) = pin_dirty_repository();
    let pinned = pinned.collect(&repository, 99).unwrap();
    let pinned = pinned.verify(&repository).unwrap().release();
    let second = pinned.verify(&repository).unwrap().start();
    assert_eq!(second.diff(), Some("+++ a\npinned\n"));
    let pinned = second.release();
    repository.write("a", "later");
    assert_eq!(
        expect_drift(pinned.verify(&repository)),
        [create_edit_movement(&["a"])]
    );
}

#[test]
fn a_change_at_any_read_up_to_the_start_stops_the_review() {
    for reads in 0..4 {
        let (repository, pinned) = pin_dirty_repository();
        repository.after_reads(reads, |repository| repository.write("a", "later"));
        let collected = pinned.collect(&repository, 99);
        assert_eq!(collected.is_ok(), reads == 3);
        let verified = collected.and_then(|pinned| pinned.verify(&repository));
        assert_eq!(expect_drift(verified), [create_edit_movement(&["a"])]);
    }
}

#[test]
fn a_diff_of_another_state_is_not_frozen_even_if_that_state_is_undone() {
    let (repository, pinned) = pin_dirty_repository();
    repository.write("a", "other");
    repository.after_reads(2, |repository| repository.write("a", "pinned"));
    assert_eq!(
        expect_drift(pinned.collect(&repository, 99)),
        [create_edit_movement(&["a"])]
    );
}

#[test]
fn a_diff_that_cannot_be_read_is_an_error_unless_drift_explains_it() {
    for text in ["pinned", "later"] {
        let (repository, pinned) = pin_dirty_repository();
        repository.after_reads(1, |repository| repository.set_unreadable(true));
        repository.after_reads(2, move |repository| {
            repository.set_unreadable(false);
            repository.write("a", text);
        });
        match pinned.collect(&repository, 99) {
            Err(Error::Read(_)) => assert_eq!(text, "pinned"),
            other => assert_eq!(
                (text, expect_drift(other)),
                ("later", vec![create_edit_movement(&["a"])])
            ),
        }
    }
}

#[test]
fn a_change_during_a_review_makes_it_stale_unless_its_diff_was_frozen() {
    for (bytes_max, current) in [(0, false), (99, true)] {
        let (repository, pinned) = pin_dirty_repository();
        let pinned = pinned.collect(&repository, bytes_max).unwrap();
        let review = pinned.verify(&repository).unwrap().start();
        repository.write("a", "later");
        match conclude(review, &repository) {
            Ok(()) => assert!(current),
            stale => assert_eq!(
                (current, expect_drift(stale)),
                (false, vec![create_edit_movement(&["a"])])
            ),
        }
    }
}

#[test]
fn a_review_is_stale_if_the_repository_cannot_be_read_afterwards() {
    let (repository, pinned) = pin_dirty_repository();
    let review = pinned.verify(&repository).unwrap().start();
    repository.set_unreadable(true);
    assert_matches!(conclude(review, &repository), Err(Error::Read(_)));
}

#[test]
fn a_snapshot_is_checked_for_head_before_an_attempt_and_not_at_all_after() {
    let (repository, pinned) = pin_dirty_repository();
    let (pin, copy) = pinned.pin().snapshot(&repository, Path::new("/s")).unwrap();
    copy.write("a", "seen through a link");
    let review = Pinned::new(pin.clone()).verify(&copy).unwrap().start();
    copy.commit();
    conclude(review, &copy).unwrap();
    let movements = expect_drift(Pinned::new(pin).verify(&copy));
    assert_matches!(movements[..], [Movement::Head { .. }]);
}

#[test]
fn an_edit_while_a_branch_is_copied_refuses_the_snapshot() {
    let (repository, _) = pin_dirty_repository();
    repository.commit();
    let pin = Pin::new(&repository, &create_branch_request("main")).unwrap();
    repository.after_reads(1, |repository| repository.write("a", "later"));
    let refused = pin.snapshot(&repository, Path::new("/s"));
    assert_eq!(expect_drift(refused), [create_edit_movement(&["a"])]);
}

#[test]
fn a_deletion_shows_in_the_diff() {
    let (repository, _) = pin_dirty_repository();
    repository.commit();
    repository.remove("a");
    let diff = repository.diff(&Span::Uncommitted, 99).unwrap();
    assert_eq!(diff, secondwind::drift::Diff::Text("--- a\n".into()));
    assert!(format!("{repository:?}").contains("pinned"));
}

#[test]
fn a_tree_that_was_clean_when_pinned_is_nothing_to_review_whatever_follows() {
    let repository = MemoryRepository::new();
    repository.commit();
    repository.after_reads(1, |repository| repository.write("late", "text"));
    let pin = Pin::for_review(&repository, &Request::WorkingTree);
    assert!(matches!(pin, Err(Error::NothingToReview(_))), "{pin:?}");
}

#[test]
fn an_edit_between_two_attempts_on_a_branch_is_drift_unless_its_diff_was_frozen() {
    for (bytes_max, is_frozen) in [(0, false), (99, true)] {
        let (repository, _) = pin_dirty_repository();
        repository.switch("topic");
        repository.commit();
        let pinned = Pinned::new(Pin::new(&repository, &create_branch_request("main")).unwrap());
        let pinned = pinned.collect(&repository, bytes_max).unwrap();
        let verified = pinned.verify(&repository).unwrap();
        let (review, has_diff) = verified.start_with(|proof| proof.diff().is_some());
        assert_eq!(has_diff, is_frozen);
        repository.write("a", "later");
        assert_eq!(review.release().verify(&repository).is_ok(), is_frozen);
    }
}

#[test]
fn a_proof_exposes_the_frozen_diff() {
    let (repository, pinned) = pin_dirty_repository();
    let verified = pinned.collect(&repository, 99).unwrap().verify(&repository);
    let (_, diff) = (verified.unwrap()).start_with(|proof| proof.diff().map(str::to_owned));
    assert_eq!(diff.unwrap(), "+++ a\npinned\n");
}

#[test]
fn a_snapshot_of_a_commit_records_its_origin_and_ignores_its_own_head() {
    let (repository, _) = pin_dirty_repository();
    let id = repository.commit();
    let pin = Pin::new(&repository, &Request::Commit(id.as_str().to_owned())).unwrap();
    assert_matches!(pin.span(&repository), Ok(Span::Commit(shown)) if shown == id);
    let (frozen, copy) = pin.snapshot(&repository, Path::new("/s")).unwrap();
    assert_eq!(frozen.original_root(), repository.root());
    copy.commit();
    frozen.check(&copy).unwrap();
}

#[test]
fn a_repository_has_no_outputs_and_no_upstream_unless_it_says_so() {
    let (repository, pinned) = pin_dirty_repository();
    assert_eq!(pinned.pin().outputs(), [""; 0]);
    assert_eq!(repository.upstream("main").unwrap(), None);
}
