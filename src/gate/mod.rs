//! The outage gate: a circuit breaker with a queue, shared by all callers of one service.
//!
//! While the service is down, waiters probe it one at a time. The first request that completes
//! releases the rest. A [`Gate`] is kept in a [`Store`](crate::store::Store), so threads, processes
//! and machines can share it.
//!
//! ```text
//! Gate ──join──────────────────▶ Queued ──poll──▶ Pass ──▶ succeeded, or failed
//!   └───enter──▶ Shut ──queue──────┘               ▲
//!         └────────────────────────────────────────┘
//! ```
//!
//! Like the other machines it never sleeps and reads no clock. Most callers need only
//! [`Retry::gate`](crate::Retry::gate) or [`Waiting::at`](crate::retry::Waiting::at).

mod breaker;
mod handle;
mod queue;
mod schedule;

pub use breaker::{Entry, Shut};
pub use handle::{Gate, Pass, View};
pub(crate) use queue::WaiterState;
pub use queue::{Queued, Turn, Wait};
