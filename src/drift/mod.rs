//! Repository identity, and the machine that guards a review with it.
//!
//! A [`Pin`] records a review's target and the repository's state. The machine lets a review start
//! only on a pin that was just verified, and reports its result as current only if what the
//! reviewer read cannot have changed.
//!
//! ```text
//! Pinned --verify--> Verified --start--> Reviewing --finish--> Reviewed --conclude--> Current
//!  ^  |                 |                    |                                   `--> Stale
//!  |  `--> drifted      |                    |
//!  `------release-------+--------------------'
//! ```
//!
//! ```
//! use secondwind::drift::{MemoryRepository, Outcome, Pin, Pinned, Request};
//!
//! let repository = MemoryRepository::new();
//! repository.write("lib.rs", "fn answer() {}");
//! let pin = Pin::for_review(&repository, &Request::default())?;
//!
//! let review = Pinned::new(pin).verify(&repository)?.start();
//! repository.commit();
//!
//! let outcome = review.finish("looks good").conclude(&repository);
//! std::assert_matches!(outcome, Outcome::Stale(_));
//! # Ok::<(), secondwind::drift::Error>(())
//! ```

mod change;
mod error;
#[cfg(feature = "git")]
mod git;
mod identity;
mod machine;
mod memory;
mod movement;
mod pin;
mod repository;
mod target;

pub use change::{Change, ChangedFile, FileContent};
pub use error::{Error, ReadError, UsageError};
#[cfg(feature = "git")]
#[doc(hidden)]
pub use git::status as git_status;
#[cfg(feature = "git")]
pub use git::{GitRepository, PathFilter, clear_git_variables};
pub use identity::{CommitId, Contents, Identity};
pub use machine::{Current, Outcome, Pinned, Proof, Reviewed, Reviewing, Stale, Verified};
pub use memory::MemoryRepository;
pub use movement::{Drift, Movement};
pub use pin::Pin;
pub use repository::{Diff, Freeze, Repository, Span, WorkingTree};
pub use target::{Request, Scope, Target};
