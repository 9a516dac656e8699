//! Runs a closure or a future through the retry machine.

mod budget;
mod builder;
mod drive;
mod error;
mod gating;
#[cfg(feature = "reqwest")]
mod middleware;
mod run;
#[cfg(feature = "tokio")]
mod tokio;
#[cfg(feature = "tower")]
mod tower;
mod trace;

#[cfg(feature = "cli")]
pub(crate) use budget::{Budget, Own};
pub use builder::{Notice, Retry};
pub use error::RetryError;
pub use gating::SharedGate;
#[cfg(feature = "reqwest")]
pub use middleware::RetryMiddleware;
#[cfg(feature = "tokio")]
pub use tokio::Timed;
#[cfg(feature = "tower")]
pub use tower::{FilteredTowerPolicy, TowerPolicy};

/// Compiles and runs the manual's examples.
#[cfg(all(doctest, feature = "sqlite", feature = "tokio"))]
#[doc = include_str!("../../../docs/library.md")]
#[doc = include_str!("../../../docs/gate.md")]
struct Manual;
