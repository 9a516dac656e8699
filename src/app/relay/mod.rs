//! Recovery of single requests to a model: one that fails is sent again before its client hears of it.
//!
//! Both ends are reached only through [`Link`], time through [`Clock`](crate::Clock), and memory
//! through a store and a journal, so the simulator runs this very code.

mod attempt;
mod budget;
mod client;
mod document;
mod events;
mod exchange;
mod link;
mod notice;
mod rejection;
mod troubles;

pub use attempt::{MAX_HELD_BYTES, RequestTerms};
pub use budget::{Requester, TurnBudget};
pub use bytes::Bytes;
pub use events::{Scanner, StreamEvent, StreamEventKind};
pub use exchange::{Exchange, pass_through};
pub use link::{Arrival, Gone, Head, Link};
pub use troubles::Troubles;
