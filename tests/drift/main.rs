//! The drift guard: its core in memory, and its port on real git.

// Helpers outside `#[test]` functions may panic too.
#![allow(clippy::unwrap_used)]

mod contract;
mod machine;
mod messages;

#[cfg(feature = "git")]
mod change;
#[cfg(all(feature = "cli", unix))]
mod coverage;
#[cfg(feature = "git")]
mod diff;
#[cfg(feature = "git")]
mod digest;
#[cfg(all(feature = "git", unix))]
mod export;
#[cfg(feature = "git")]
mod fixture;
#[cfg(feature = "serde")]
mod format;
#[cfg(feature = "git")]
mod layouts;
#[cfg(feature = "cli")]
mod parts;
#[cfg(feature = "git")]
mod snapshot;
#[cfg(feature = "git")]
mod staged;
#[cfg(all(feature = "git", unix))]
mod unix;

use secondwind::drift::{Error, Movement, Request};

/// The differences from the pin, from a step that must have detected drift.
#[track_caller]
fn expect_drift<T: std::fmt::Debug>(result: Result<T, Error>) -> Vec<Movement> {
    match result {
        Err(Error::Drifted(drift)) => drift.movements().to_vec(),
        other => panic!("expected drift, got {other:?}"),
    }
}

fn create_edit_movement(paths: &[&str]) -> Movement {
    let paths = paths.iter().map(|&path| path.to_owned()).collect();
    Movement::WorkingTree { paths }
}

fn create_branch_request(base: &str) -> Request {
    Request::Branch(Some(base.to_owned()))
}
