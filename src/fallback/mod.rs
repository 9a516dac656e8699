//! The fallback machine: whether a turn may be replayed, and whether it may change model.
//!
//! ```text
//! Untouched ──touch──▶ Touched        only `Untouched` yields a `Replay`
//! Primary ──switch──▶ Backup ──leave──▶ Spent        `Model::next` decides, on `Grounds`
//! ```

mod choice;
mod conditions;
mod model;
mod work;

pub use choice::{Candidate, Choice, Selection};
pub use conditions::{Grounds, Setback};
pub use model::{Backup, Model, Primary, Spent, Stage};
pub use work::{Replay, Touched, Untouched, Work};

/// The initial states of a task. No transition returns to them.
pub fn begin() -> (Work, Model) {
    (Work::Untouched(Untouched(())), Model::Primary(Primary(())))
}
