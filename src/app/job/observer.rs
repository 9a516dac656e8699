//! What the driver tells whoever follows a job, and what it asks them.

use std::time::Duration;

use super::{Fault, Thread, Turn, TurnReport};
use crate::FailureClass;
use crate::classify::Revision;

/// Follows a job, and can steer it.
pub trait Observer {
    /// Hears of each step as it is taken.
    fn observe(&self, step: Step<'_>);

    /// Whether the user wants the job to stop.
    fn is_cancelled(&self) -> bool;

    /// Whether the user wants the running wait to end now.
    fn is_hurried(&self) -> bool {
        false
    }
}

/// A step of a job.
#[derive(Debug, Clone, Copy)]
pub enum Step<'a> {
    /// The thread is ready.
    Opened(&'a Thread),
    /// A turn is about to start.
    Attempt {
        /// Which turn this is, from 1.
        number: u32,
        /// The turn.
        turn: &'a Turn<'a>,
        /// Whether its model is the backup.
        on_backup: bool,
    },
    /// A turn has ended, in any way.
    Ended(&'a TurnReport),
    /// That turn failed.
    Failed {
        /// How.
        fault: &'a Fault,
        /// The backup model, if the turn was on it.
        backup: Option<&'a str>,
    },
    /// That failure is treated otherwise than its words suggest.
    Revised(Revision),
    /// A wait begins.
    Waiting {
        /// The failure that is waited out.
        fault: &'a Fault,
        /// The class that it is treated as.
        class: FailureClass,
        /// The wait's length.
        delay: Duration,
    },
    /// This much of the wait is left.
    Countdown(Duration),
}
