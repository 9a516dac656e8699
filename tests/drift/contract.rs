//! One suite that both implementations of the port must pass.

use std::assert_matches;
use std::path::PathBuf;

use secondwind::drift::{
    CommitId, Diff, Error, Freeze, MemoryRepository, Movement, Outcome, Pin, Pinned, Repository,
    Request, Span, Target, UsageError,
};

use crate::{create_branch_request, create_edit_movement, expect_drift};

/// A repository on `main` with no commit, and the operations that edit it.
trait TestRepository {
    type Port: Freeze + std::fmt::Debug;
    fn unborn() -> Self;
    fn port(&self) -> Self::Port;
    fn write(&self, path: &str, text: &str);
    fn remove(&self, path: &str);
    fn stage(&self, path: &str);
    fn commit(&self) -> CommitId;
    fn switch(&self, branch: &str);
    fn set_branch(&self, branch: &str, commit: Option<CommitId>);
    fn make_unreadable(&self);
    fn snapshot_directory(&self) -> PathBuf;
}

impl TestRepository for MemoryRepository {
    type Port = Self;
    fn unborn() -> Self {
        Self::default()
    }
    fn port(&self) -> Self {
        self.clone()
    }
    fn write(&self, path: &str, text: &str) {
        self.write(path, text);
    }
    fn remove(&self, path: &str) {
        self.remove(path);
    }
    fn stage(&self, path: &str) {
        self.stage(path);
    }
    fn commit(&self) -> CommitId {
        self.commit()
    }
    fn switch(&self, branch: &str) {
        self.switch(branch);
    }
    fn set_branch(&self, branch: &str, commit: Option<CommitId>) {
        self.set_branch(branch, commit);
    }
    fn make_unreadable(&self) {
        self.set_unreadable(true);
    }
    fn snapshot_directory(&self) -> PathBuf {
        "/snapshot".into()
    }
}

#[cfg(feature = "git")]
impl TestRepository for crate::fixture::Fixture {
    type Port = secondwind::drift::GitRepository;
    fn unborn() -> Self {
        Self::unborn()
    }
    fn port(&self) -> Self::Port {
        self.open()
    }
    fn write(&self, path: &str, text: &str) {
        self.write(path, text);
    }
    fn remove(&self, path: &str) {
        self.remove(path);
    }
    fn stage(&self, path: &str) {
        self.git(&format!("add {path}"));
    }
    fn commit(&self) -> CommitId {
        self.commit();
        CommitId::parse(self.git("rev-parse HEAD").trim()).unwrap()
    }
    fn switch(&self, branch: &str) {
        self.git(&format!("switch -C {branch}"));
    }
    fn set_branch(&self, branch: &str, commit: Option<CommitId>) {
        self.git(&match commit {
            Some(id) => format!("update-ref refs/heads/{branch} {id}"),
            None => format!("update-ref -d refs/heads/{branch}"),
        });
    }
    fn make_unreadable(&self) {
        self.write(".git/index", "not an index");
    }
    fn snapshot_directory(&self) -> PathBuf {
        self.root.with_file_name("snapshot")
    }
}

/// One commit on `main`, and one more on `topic`, which is current.
fn create_topic_branch<W: TestRepository>() -> (W, CommitId, CommitId) {
    let repo = W::unborn();
    repo.write("old.txt", "on main\n");
    let base = repo.commit();
    repo.switch("topic");
    repo.write("new.txt", "on topic\n");
    let head = repo.commit();
    (repo, base, head)
}

fn expect_usage_error(result: Result<Pin, Error>) -> UsageError {
    match result {
        Err(Error::Usage(error)) => error,
        other => panic!("expected a usage error, got {other:?}"),
    }
}

fn collect_inline_diff(
    port: &impl Repository,
    request: &Request,
    bytes_max: usize,
) -> Option<String> {
    let pinned = Pinned::new(Pin::new(port, request).unwrap());
    let review = pinned.collect(port, bytes_max).unwrap().verify(port);
    review.unwrap().start().diff().map(str::to_owned)
}

macro_rules! contract {
    ($(fn $name:ident<$repo:ident>() $body:block)*) => {
        $(fn $name<$repo: TestRepository>() $body)*
        mod memory {
            $(#[test] fn $name() { super::$name::<super::MemoryRepository>() })*
        }
        #[cfg(feature = "git")]
        mod git {
            $(#[test] fn $name() { super::$name::<crate::fixture::Fixture>() })*
        }
    };
}

contract! {
    fn auto_is_the_branch_when_clean_and_the_working_tree_when_dirty<W>() {
        let (repo, base, head) = create_topic_branch::<W>();
        let pin = Pin::for_review(&repo.port(), &Request::Auto).unwrap();
        assert_eq!(*pin.target(), Target::Branch { base: "main".into() });
        assert_eq!((&pin.identity().base, &pin.identity().head), (&Some(base), &Some(head)));
        assert_eq!(pin, Pin::new(&repo.port(), &Request::Branch(None)).unwrap());

        repo.write("new.txt", "edited\n");
        pin.check(&repo.port()).unwrap();
        let pin = Pin::for_review(&repo.port(), &Request::Auto).unwrap();
        assert_eq!(*pin.target(), Target::WorkingTree);
    }

    fn a_staged_target_is_the_index_alone<W>() {
        let (repo, ..) = create_topic_branch::<W>();
        repo.write("new.txt", "a bug\n");
        let refused = Pin::for_review(&repo.port(), &Request::Staged);
        assert_matches!(refused, Err(Error::NothingToReview(_)));
        repo.stage("new.txt");
        let port = repo.port();
        let pin = Pin::for_review(&port, &Request::Staged).unwrap();
        repo.write("new.txt", "the fix\n");
        repo.write("untracked.txt", "notes\n");
        pin.check(&port).unwrap();
        assert!(!pin.is_checked_out(&port).unwrap());

        let (_, copy) = pin.snapshot(&port, &repo.snapshot_directory()).unwrap();
        for (port, request) in [(&port, Request::Staged), (&copy, Request::WorkingTree)] {
            let diff = collect_inline_diff(port, &request, 999).unwrap();
            let found = ["a bug", "the fix", "notes"].map(|text| diff.contains(text));
            assert_eq!(found, [true, false, false], "{diff}");
        }
        repo.stage("new.txt");
        let paths = vec!["new.txt".to_owned()];
        assert_eq!(expect_drift(pin.check(&port)), [Movement::Index { paths }]);
    }

    fn a_branch_with_the_working_tree_holds_and_watches_both<W>() {
        let (repo, base, _) = create_topic_branch::<W>();
        let (port, request) = (repo.port(), Request::BranchAndWorkingTree);
        let clean = Pin::for_review(&port, &request).unwrap();
        assert_eq!(*clean.target(), Target::BranchAndWorkingTree { base: "main".into() });
        assert_eq!(clean.span(&port).unwrap(), Span::BranchAndWorkingTree(base));

        repo.write("junit.xml", "a report\n");
        assert_eq!(expect_drift(clean.check(&port)), [create_edit_movement(&["junit.xml"])]);
        // An unstaged deletion does not hide what is committed.
        repo.remove("new.txt");
        let diff = collect_inline_diff(&port, &request, 999).unwrap();
        assert!(diff.contains("on topic") && diff.contains("a report"), "{diff}");

        let pin = Pin::for_review(&port, &request).unwrap();
        repo.set_branch("main", None);
        assert_matches!(expect_drift(pin.check(&port))[..], [Movement::Base { to: None, .. }]);
        assert_eq!(expect_usage_error(Pin::for_review(&port, &request)), UsageError::NoDefaultBranch);
    }

    fn a_branch_with_the_working_tree_never_skips_commits<W>() {
        let (repo, request) = (W::unborn(), Request::BranchAndWorkingTree);
        repo.write("first.txt", "hello\n");
        let unborn = Pin::for_review(&repo.port(), &request).unwrap();
        assert_eq!(*unborn.target(), Target::WorkingTree);
        repo.commit();
        assert_matches!(Pin::for_review(&repo.port(), &request), Err(Error::NothingToReview(_)));
        repo.switch("unrelated");
        repo.set_branch("unrelated", None);
        repo.write("first.txt", "another root\n");
        repo.commit();
        repo.write("junit.xml", "a report\n");
        let error = expect_usage_error(Pin::for_review(&repo.port(), &request));
        assert_eq!(error, UsageError::NoSharedHistory("main".into()));
    }

    fn an_empty_target_can_be_pinned_but_not_reviewed<W>() {
        let (repo, ..) = create_topic_branch::<W>();
        repo.remove("new.txt");
        repo.commit();
        let empty = Request::Commit(repo.commit().to_string());
        for request in [Request::Auto, Request::WorkingTree, create_branch_request("topic"), empty] {
            Pin::new(&repo.port(), &request).unwrap().check(&repo.port()).unwrap();
            let refused = Pin::for_review(&repo.port(), &request);
            assert!(matches!(refused, Err(Error::NothingToReview(_))), "{refused:?}");
        }
    }

    fn a_revision_that_never_resolved_is_a_usage_error<W>() {
        let (repo, ..) = create_topic_branch::<W>();
        let absent = "f".repeat(40);
        for name in ["nope", "", "--all", "-h", "^main", "main..topic", "a\0b", "main@{u}", &absent] {
            for request in [create_branch_request(name), Request::Commit(name.into())] {
                let error = expect_usage_error(Pin::new(&repo.port(), &request));
                assert_eq!(error, UsageError::UnknownRevision(name.into()));
            }
        }
    }

    fn with_no_default_branch_auto_pins_but_does_not_review<W>() {
        let (repo, base, _) = create_topic_branch::<W>();
        repo.set_branch("main", None);
        let port = repo.port();
        assert_eq!(*Pin::new(&port, &Request::Auto).unwrap().target(), Target::WorkingTree);
        assert_eq!(expect_usage_error(Pin::for_review(&port, &Request::Auto)), UsageError::NoDefaultBranch);
        assert_eq!(expect_usage_error(Pin::new(&port, &Request::Branch(None))), UsageError::NoDefaultBranch);
        repo.set_branch("master", Some(base));
        assert_eq!(port.default_branch().unwrap().as_deref(), Some("master"));
    }

    fn before_the_first_commit_only_the_working_tree_can_be_reviewed<W>() {
        let repo = W::unborn();
        let refused = Pin::for_review(&repo.port(), &Request::Auto);
        assert_matches!(refused, Err(Error::NothingToReview(_)));
        repo.write("first.txt", "hello\n");
        assert!(collect_inline_diff(&repo.port(), &Request::Auto, 999).unwrap().contains("hello"));
        let pin = Pin::for_review(&repo.port(), &Request::Auto).unwrap();
        let head = Movement::Head { from: None, to: Some(repo.commit()) };
        assert_eq!(expect_drift(pin.check(&repo.port())), [head, create_edit_movement(&["first.txt"])]);
    }

    fn a_branch_needs_commits_and_history_in_common<W>() {
        let (repo, ..) = create_topic_branch::<W>();
        repo.set_branch("topic", None);
        assert_eq!(expect_usage_error(Pin::new(&repo.port(), &create_branch_request("main"))), UsageError::NoCommits);
        let auto = Pin::new(&repo.port(), &Request::Auto).unwrap();
        assert_eq!(*auto.target(), Target::WorkingTree);
        repo.commit();
        let error = expect_usage_error(Pin::for_review(&repo.port(), &create_branch_request("main")));
        assert_eq!(error, UsageError::NoSharedHistory("main".into()));
    }

    fn each_edit_is_named_and_undoing_it_restores_the_pin<W>() {
        let (repo, ..) = create_topic_branch::<W>();
        repo.write("new.txt", "first edit\n");
        repo.write("still.txt", "dirty all along\n");
        let pin = Pin::new(&repo.port(), &Request::WorkingTree).unwrap();
        repo.write("new.txt", "other edit\n");
        repo.write("added.txt", "");
        repo.remove("old.txt");
        assert_eq!(expect_drift(pin.check(&repo.port())), [create_edit_movement(&["added.txt", "new.txt", "old.txt"])]);

        repo.write("new.txt", "first edit\n");
        repo.remove("added.txt");
        repo.write("old.txt", "on main\n");
        pin.check(&repo.port()).unwrap();
    }

    fn a_new_commit_is_drift_for_every_kind_of_target<W>() {
        let (repo, base, head) = create_topic_branch::<W>();
        let requests = [Request::WorkingTree, create_branch_request("main"), Request::Commit(base.to_string())];
        let pins = requests.map(|request| Pin::new(&repo.port(), &request).unwrap());
        let movement = [Movement::Head { from: Some(head), to: Some(repo.commit()) }];
        for pin in pins {
            assert_eq!(expect_drift(pin.check(&repo.port())), movement);
        }
    }

    fn a_base_that_moves_or_is_deleted_is_drift<W>() {
        let (repo, base, head) = create_topic_branch::<W>();
        let pin = Pin::new(&repo.port(), &create_branch_request("main")).unwrap();
        for to in [Some(head), None] {
            repo.set_branch("main", to.clone());
            let movement = Movement::Base { name: "main".into(), from: Some(base.clone()), to };
            assert_eq!(expect_drift(pin.check(&repo.port())), [movement]);
        }
    }

    fn a_new_commit_on_the_base_is_no_drift<W>() {
        let (repo, base, head) = create_topic_branch::<W>();
        repo.set_branch("topic", Some(base));
        repo.write("old.txt", "someone else's\n");
        let ahead = repo.commit();
        repo.set_branch("topic", Some(head));
        let pin = Pin::new(&repo.port(), &create_branch_request("main")).unwrap();
        repo.set_branch("main", Some(ahead));
        pin.check(&repo.port()).unwrap();
    }

    fn a_live_review_of_commits_watches_tracked_files_and_no_others<W>() {
        for request in [create_branch_request("main"), Request::Commit("HEAD".into())] {
            let (repo, ..) = create_topic_branch::<W>();
            let (port, pin) = (repo.port(), Pin::new(&repo.port(), &request).unwrap());
            let start = || Pinned::new(pin.clone()).verify(&port).unwrap().start();
            let [undisturbed, retried, finished] = [start(), start(), start()];

            repo.write("notes.txt", "untracked\n");
            assert!(pin.is_checked_out(&port).unwrap());
            assert_matches!(undisturbed.finish(()).conclude(&port), Outcome::Current(_));

            repo.write("new.txt", "edited\n");
            assert!(!pin.is_checked_out(&port).unwrap());
            assert_eq!(expect_drift(retried.release().verify(&port)), [create_edit_movement(&["new.txt"])]);
            assert_matches!(finished.finish(()).conclude(&port), Outcome::Stale(_));

            let (_, copy) = pin.snapshot(&port, &repo.snapshot_directory()).unwrap();
            assert!(!copy.working_tree().unwrap().dirty);
        }
    }

    fn an_empty_untracked_file_is_nothing_to_review<W>() {
        let (repo, ..) = create_topic_branch::<W>();
        repo.write("review.json", "");
        assert!(!repo.port().working_tree().unwrap().dirty);
        repo.write("new.txt", "");
        assert!(repo.port().working_tree().unwrap().dirty);
    }

    fn a_commit_is_resolved_once<W>() {
        let (repo, base, _) = create_topic_branch::<W>();
        let pin = Pin::for_review(&repo.port(), &Request::Commit("main".into())).unwrap();
        assert_eq!(*pin.target(), Target::Commit { id: base });
        repo.set_branch("main", None);
        pin.check(&repo.port()).unwrap();
    }

    fn what_cannot_be_read_is_not_unchanged<W>() {
        let (repo, ..) = create_topic_branch::<W>();
        let port = repo.port();
        let pin = Pin::new(&port, &Request::WorkingTree).unwrap();
        repo.make_unreadable();
        assert_matches!(pin.check(&port), Err(Error::Read(_)));
    }

    fn each_target_collects_its_own_changes<W>() {
        let (repo, base, _) = create_topic_branch::<W>();
        repo.write("untracked.txt", "uncommitted\n");
        for (request, expected) in [
            (Request::WorkingTree, "uncommitted"),
            (create_branch_request("main"), "on topic"),
            (Request::Commit("HEAD".into()), "on topic"),
            (Request::Commit(base.to_string()), "on main"),
        ] {
            let text = collect_inline_diff(&repo.port(), &request, usize::MAX).unwrap();
            for line in ["uncommitted", "on topic", "on main"] {
                assert_eq!(text.contains(line), line == expected, "{request:?}: {text}");
            }
            assert_eq!(collect_inline_diff(&repo.port(), &request, text.len()).as_ref(), Some(&text));
            assert_eq!(collect_inline_diff(&repo.port(), &request, text.len() - 1), None);
        }
    }

    fn a_branch_is_compared_from_where_it_forked<W>() {
        let (repo, base, head) = create_topic_branch::<W>();
        let ahead = repo.commit();
        repo.set_branch("topic", Some(base.clone()));
        repo.write("new.txt", "elsewhere\n");
        let other = repo.commit();
        let pin = Pin::new(&repo.port(), &create_branch_request(ahead.as_str())).unwrap();
        assert_eq!(pin.span(&repo.port()).unwrap(), Span::Between(base, other));
        let nothing = repo.port().diff(&Span::Between(head, ahead), 0).unwrap();
        assert_eq!(nothing, Diff::Text(String::new()));
    }

    fn a_snapshot_is_unaffected_by_later_work<W>() {
        for request in [Request::WorkingTree, create_branch_request("main"), Request::Commit("HEAD".into())] {
            let (repo, ..) = create_topic_branch::<W>();
            repo.write("new.txt", "edited\n");
            let before = collect_inline_diff(&repo.port(), &request, 9999);
            let original = Pin::new(&repo.port(), &request).unwrap();
            let (pin, copy) = original.snapshot(&repo.port(), &repo.snapshot_directory()).unwrap();
            repo.write("new.txt", "later\n");
            repo.commit();
            repo.set_branch("main", None);

            assert!(pin.is_snapshot() && !original.is_snapshot());
            assert!(pin.root().ends_with("snapshot"));
            pin.check(&copy).unwrap();
            assert_eq!(collect_inline_diff(&copy, &request, 9999), before);
            let mixed_up = pin.check(&repo.port());
            assert_matches!(mixed_up, Err(Error::Usage(UsageError::OtherRepository { .. })));
        }
    }

    fn a_snapshot_of_a_repository_that_drifted_is_refused<W>() {
        let (repo, ..) = create_topic_branch::<W>();
        let pin = Pin::new(&repo.port(), &Request::WorkingTree).unwrap();
        repo.write("new.txt", "edited\n");
        let refused = pin.snapshot(&repo.port(), &repo.snapshot_directory());
        assert_eq!(expect_drift(refused), [create_edit_movement(&["new.txt"])]);
        assert!(!repo.snapshot_directory().exists());
    }
}
