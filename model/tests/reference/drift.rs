//! The drift machine against a plain copy of what its target depends on.

use proptest::collection::vec;
use proptest::prelude::*;
use secondwind::drift::{MemoryRepository, Outcome, Pin, Pinned, Repository, Request};

#[derive(Debug, Clone, Copy)]
enum Edit {
    Write(usize, Option<bool>),
    Commit,
    Base(Base),
    Unreadable(bool),
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Base {
    AtFork,
    /// A new commit, which leaves the fork where it was.
    Ahead,
    AtHead,
    Deleted,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Reference {
    files: [Option<bool>; 2],
    commits: u32,
    base: Base,
    readable: bool,
}

impl Reference {
    /// Whether a review of `request` would now be of the same thing as at `pinned`.
    fn still(self, pinned: Self, request: &Request) -> bool {
        let rest = match request {
            Request::WorkingTree => self.files == pinned.files,
            Request::Branch(_) => matches!(self.base, Base::AtFork | Base::Ahead),
            _ => true,
        };
        self.readable && self.commits == pinned.commits && rest
    }
}

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let edit = prop_oneof![
        6 => (0..2_usize, any::<Option<bool>>()).prop_map(|(file, text)| Edit::Write(file, text)),
        1 => Just(Edit::Commit),
        2 => prop::sample::select(&[Base::AtFork, Base::Ahead, Base::AtHead, Base::Deleted]).prop_map(Edit::Base),
        1 => any::<bool>().prop_map(Edit::Unreadable),
    ];
    vec(edit, 0..3)
}

fn request() -> impl Strategy<Value = Request> {
    prop::sample::select(vec![
        Request::WorkingTree,
        Request::Branch(None),
        Request::Commit("HEAD".to_owned()),
    ])
}

proptest! {
    #![proptest_config(crate::config())]

    #[test]
    fn a_review_starts_and_is_current_exactly_when_its_pin_holds(
        request in request(),
        inline_limit in prop::option::of(prop_oneof![Just(0), Just(usize::MAX)]),
        [before_collecting, before_starting, during_review] in [edits(), edits(), edits()],
    ) {
        let repository = MemoryRepository::new();
        let fork = repository.commit();
        let ahead = repository.commit();
        repository.switch("topic");
        repository.set_branch("topic", Some(fork.clone()));
        repository.set_branch("main", Some(fork.clone()));
        repository.write("0", "true");
        repository.commit();
        repository.write("1", "true");
        let pinned = Reference { files: [Some(true); 2], commits: 0, base: Base::AtFork, readable: true };
        let head = repository.resolve("HEAD").unwrap();
        let mut review = Pinned::new(Pin::for_review(&repository, &request).unwrap());

        let mut now = pinned;
        let mut after = |edits: Vec<Edit>| {
            for edit in edits {
                match edit {
                    Edit::Write(file, text) => {
                        now.files[file] = text;
                        match text {
                            Some(text) => repository.write(&file.to_string(), &text.to_string()),
                            None => repository.remove(&file.to_string()),
                        }
                    }
                    Edit::Commit => {
                        now.commits += 1;
                        repository.commit();
                    }
                    Edit::Base(base) => {
                        now.base = base;
                        repository.set_branch("main", match base {
                            Base::AtFork => Some(fork.clone()),
                            Base::Ahead => Some(ahead.clone()),
                            Base::AtHead => head.clone(),
                            Base::Deleted => None,
                        });
                    }
                    Edit::Unreadable(unreadable) => {
                        now.readable = !unreadable;
                        repository.set_unreadable(unreadable);
                    }
                }
            }
            now
        };

        let collecting = after(before_collecting);
        let holds = collecting.still(pinned, &request);
        if let Some(limit) = inline_limit {
            let collected = review.collect(&repository, limit);
            prop_assert_eq!(collected.is_ok(), holds);
            let Ok(collected) = collected else { return Ok(()) };
            review = collected;
        }

        let started = after(before_starting);
        // Files are watched from the first verification that finds the reviewer reading live.
        let edited_since_collecting = inline_limit == Some(0) && started.files[0] != collecting.files[0];
        let holds = started.still(pinned, &request) && !edited_since_collecting;
        let verified = review.verify(&repository);
        prop_assert_eq!(verified.is_ok(), holds);
        let Ok(verified) = verified else { return Ok(()) };
        let reviewing = verified.start();

        let ended = after(during_review);
        // Only the first file is tracked.
        let holds = ended.still(pinned, &request) && ended.files[0] == started.files[0];
        let frozen = inline_limit == Some(usize::MAX);
        let outcome = reviewing.finish(()).conclude(&repository);
        prop_assert_eq!(matches!(outcome, Outcome::Current(_)), holds || frozen);
    }
}
