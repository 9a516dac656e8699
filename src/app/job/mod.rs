//! Headless jobs.
//!
//! The [`Driver`] decides everything about a job's turns and does no I/O: the host is reached
//! through [`Backend`], git through [`Repository`](crate::drift::Repository) and time through
//! [`Clock`](crate::Clock), so the simulator runs this very code.

mod conclusion;
mod driver;
mod judge;
mod observer;
mod ports;
mod recover;
mod review;
mod run;
mod schema;
mod spec;

pub use conclusion::{Answer, Conclusion, Fault, Resolution};
pub use driver::{Driver, Rules};
pub use observer::{Observer, Step};
pub use ports::{Backend, Ending, Flaw, Input, Subject, Thread, TokenUsage, Turn, TurnReport};
pub use review::{PartConclusion, ReviewJob};
pub use schema::{InvalidSchema, OutputSchema};
pub use spec::{Exec, Resume, Review, Spec, Task};

/// How soon each part of a job notices a cancel.
pub(crate) const NAP: std::time::Duration = std::time::Duration::from_millis(250);
