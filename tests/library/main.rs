//! The retry library, through its public interface.

// Helpers outside `#[test]` functions may panic too.
#![allow(clippy::unwrap_used)]

mod claims;
mod clock;
mod fallback;
mod gate;
mod gated_calls;
mod policy;
mod reports;
mod runner;
mod stores;
mod waits;

#[cfg(all(feature = "cli", feature = "reqwest"))]
mod middleware;
#[cfg(feature = "sqlite")]
mod processes;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(all(feature = "sqlite", feature = "tokio"))]
mod tokio;
#[cfg(feature = "tower")]
mod tower;
#[cfg(feature = "tracing")]
mod tracing;

mod fixture;
