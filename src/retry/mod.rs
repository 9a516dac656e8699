//! The retry state machine: which failures are retried, when, and how often.
//!
//! A [`Scope`] is one budget in a [`Store`](crate::store::Store). Each failure in it passes through
//! these states, and every transition consumes the previous state:
//!
//! ```text
//! Failed ──claim──▶ Claimed ──wait──▶ Waiting ──poll──▶ Due ──proceed──▶ Continued
//!    │                 │ roll back       │               │
//!    └─────────────────┴─────────────────┴───────────────┴──▶ GiveUp
//! ```
//!
//! The machine never sleeps, reads no clock and draws no random number: times and
//! [`Ticket`]s are arguments. To retry a closure or a future, use [`Policy::retry`].

pub(crate) mod call;
mod claim;
mod give_up;
mod policy;
#[cfg(feature = "serde")]
mod policy_file;
mod scope;
mod states;
mod waiting;

pub use give_up::GiveUp;
pub use policy::Policy;
pub use scope::{Resumed, Scope, purge};
pub use states::{Claimed, Continued, Due, Failed};
pub use waiting::{Progress, Waiting};

pub use crate::store::record::{Phase, Record, Ticket};
