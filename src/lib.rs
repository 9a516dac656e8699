//! Retries that respect the server, the deadline and the budget.
//!
//! ```
//! use secondwind::Policy;
//! # fn fetch() -> std::io::Result<String> { Ok(String::new()) }
//!
//! let page = Policy::default().retry(fetch).call()?;
//! # Ok::<(), secondwind::RetryError<std::io::Error>>(())
//! ```
//!
//! A future is retried the same way, on any executor:
//!
//! ```
//! # use std::io::{Error, ErrorKind};
//! # use std::time::Duration;
//! # use secondwind::Policy;
//! # async fn fetch() -> Result<String, Error> { Ok(String::new()) }
//! # async fn example() -> Result<(), secondwind::RetryError<Error>> {
//! const POLICY: Policy = Policy::exponential(Duration::from_millis(200))
//!     .with_jitter(Duration::from_millis(100))
//!     .with_patience(Duration::from_secs(30));
//!
//! let page = POLICY
//!     .retry(fetch)
//!     .when(|error| error.kind() == ErrorKind::TimedOut)
//!     .notify(|error, notice| eprintln!("{error}; retrying in {:?}", notice.delay))
//!     .call_async()
//!     .await?;
//! # Ok(()) }
//! ```
//!
//! Jitter never passes the cap, a server's hint is never cut short, and no retry starts after a
//! deadline. A budget can be [shared](Retry::shared) by processes and survives their crash.
//! [`SimulatedClock`] tests all of that without sleeping.
//!
//! # The machines
//!
//! Each is a typestate: a transition consumes its state, and an illegal step does not compile.
//! None does I/O of its own.
//!
//! | module | decides |
//! |---|---|
//! | [`retry`] | whether and when to try again, counted in a [`store`] |
//! | [`gate`] | whose turn it is to probe a service that is down, and when the rest may follow |
//! | [`fallback`] | whether a turn may be replayed, or moved to a backup model |
//! | [`drift`] | whether a review still describes its repository |
//!
//! [`classify`] turns a model provider's errors into the [`Failure`]s that they act on.
//!
//! # Features
//!
//! | feature | adds |
//! |---|---|
//! | `sqlite` | a store that processes share |
//! | `redis` | a store that machines share, in Redis or Valkey |
//! | `tokio` | `call_tokio`: paused time, a time-out for each try, and no blocked worker |
//! | `reqwest` | middleware for `reqwest-middleware` |
//! | `tracing` | an event for each retry and each give-up |
//! | `git` | the drift guard on real repositories |
//! | `tower` | a `tower::retry::Policy` |
//! | `patterns` | classifier rules given at run time |
//! | `serde` | serialisation of policies, classes, records and pins |
//! | `cli` (default) | the `secondwind` binary; libraries want `default-features = false` |

pub mod classify;
mod clock;
pub mod drift;
pub mod fallback;
pub mod gate;
#[cfg(feature = "git")]
#[doc(hidden)]
pub mod os;
pub mod retry;
pub mod store;

// The binary's parts. They are public for its tests and its simulator, and are not a stable API.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod app;

pub use classify::{Failure, FailureClass};
pub use clock::{AsyncClock, Clock, SimulatedClock, SystemClock};
#[cfg(feature = "reqwest")]
pub use retry::call::RetryMiddleware;
#[cfg(feature = "tower")]
pub use retry::call::{FilteredTowerPolicy, TowerPolicy};
pub use retry::call::{Notice, Retry, RetryError, SharedGate};
pub use retry::{GiveUp, Policy};
#[cfg(feature = "tokio")]
pub use {clock::TokioClock, retry::call::Timed};
