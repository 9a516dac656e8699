//! The route that a transient failure takes. docs/recovery.md has the same table.

use super::{Audience, Outlook, Reach, Reason, Standing, Task, Via};

/// All that the choice depends on.
#[derive(Debug, Clone, Copy)]
pub(super) struct Situation {
    pub(super) outlook: Outlook,
    pub(super) standing: Standing,
    pub(super) reach: Reach,
    /// This is one of an outage's first failures.
    pub(super) is_blip: bool,
    /// The work moves to the backup or back, which takes a new turn.
    pub(super) changes_model: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// Add no wait to the host's own retry.
    LeaveToHost,
    /// Wait, then let the host retry.
    Hold,
    /// Wait, then send a continuation.
    Send(Via),
    GiveUp(Reason),
}

impl Situation {
    pub(super) fn route(self) -> Route {
        match (self.outlook, self.after_the_end()) {
            (Outlook::Reconnects, _) => Route::LeaveToHost,
            (Outlook::Retries, _) if self.is_blip => Route::LeaveToHost,
            (Outlook::Ends, _) if self.reach == Reach::Turn && !self.changes_model => {
                Route::Send(Via::Steer)
            }
            // What is queued can be taken back if the host goes on after all. Nothing else can.
            (Outlook::Unknown, Ok(Via::Queue)) => Route::Send(Via::Queue),
            (Outlook::Retries | Outlook::Unknown, _) => Route::Hold,
            (Outlook::Ends | Outlook::EndsAnyway, Ok(via)) => Route::Send(via),
            (Outlook::Ends | Outlook::EndsAnyway, Err(reason)) => Route::GiveUp(reason),
        }
    }

    /// How the work can go on if its turn ends.
    pub(super) fn after_the_end(self) -> Result<Via, Reason> {
        match (self.standing.audience, self.standing.task, self.reach) {
            (Audience::Program, ..) => Err(Reason::OneShot),
            (Audience::Person, Task::Prompt, _) => Ok(Via::Queue),
            (Audience::Person, Task::SubAgent, _) => Ok(Via::Parent),
            (Audience::Person, Task::Review, Reach::Queue) => Err(Reason::Unreachable),
            (Audience::Person, Task::Review, _) => Ok(Via::Review),
            (Audience::Person, Task::Chore, _) => Err(Reason::NoTask),
        }
    }
}
