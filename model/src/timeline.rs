//! The trace, in words.

use std::fmt;

use crate::trace::{Dispatch, Ending, Entry, Event};

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:10.3} ", self.at.as_secs_f64())?;
        match self.actor {
            Some(actor) => write!(f, "[{actor}] {}", self.event),
            None => write!(f, "    {}", self.event),
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Mishap(mishap) => write!(f, "fault: {mishap:?}"),
            Self::Leapt(leap) => write!(f, "fault: {leap:?}"),
            Self::Overran => write!(f, "a process is still running"),
            Self::End => write!(f, "the world ends"),
            Self::User(action) => write!(f, "user: {action:?}"),
            Self::Cancelled(incident) => write!(f, "user: cancelled failure {}", incident.id),
            Self::Hurried(incident) => {
                write!(f, "user: ended the wait for failure {}", incident.id)
            }
            Self::Redone => write!(f, "user: runs the task elsewhere"),
            Self::Prompted { is_told, .. } => {
                write!(f, "host: took a prompt, told of a failure: {is_told}")
            }
            Self::ReviewPrompted { is_told } => {
                write!(
                    f,
                    "host: took a review prompt, told of a failure: {is_told}"
                )
            }
            Self::TurnStarted {
                turn,
                task,
                on_backup,
                ..
            } => {
                let model = if on_backup { " on the backup" } else { "" };
                write!(f, "host: turn {turn} starts{model}, {task:?}")
            }
            Self::Progressed => write!(f, "host: a request completed"),
            Self::Failed(incident) => {
                write!(f, "host: failure {}, {:?}", incident.id, incident.fault)
            }
            Self::Retried {
                fell_to_https: true,
            } => write!(f, "host: retries over HTTPS"),
            Self::Retried { .. } => write!(f, "host: retries"),
            Self::TurnEnded(Ending::Failed(incident) | Ending::Garbled(incident)) => {
                write!(f, "host: the turn ends with failure {}", incident.id)
            }
            Self::TurnEnded(ending) => write!(f, "host: the turn ends, {ending:?}"),
            Self::Goal(goal) => write!(f, "host: the goal is {goal:?}"),
            Self::GoalGoesOn => write!(f, "host: the goal goes on"),
            Self::Admitted(incident) => {
                write!(f, "host: took the continuation of failure {}", incident.id)
            }
            Self::Held { since, until, .. } => write!(
                f,
                "secondwind: has waited {:.3?}",
                until.saturating_sub(since)
            ),
            Self::Waiting(delay) => write!(f, "secondwind: waits {delay:.3?}"),
            Self::Released(incident) => write!(f, "secondwind: released failure {}", incident.id),
            Self::Sent(Dispatch { route, cause, .. }) => {
                write!(f, "secondwind: continues failure {} by {route:?}", cause.id)
            }
            Self::Vetoed { .. } => write!(f, "secondwind: vetoed a prompt"),
            Self::Dequeued => write!(f, "secondwind: took its continuation off the queue"),
            Self::GoalRestored { was } => write!(f, "secondwind: restored the goal from {was:?}"),
            Self::Attempt {
                from_start,
                on_backup,
            } => {
                let verb = if from_start {
                    "runs the task from its start"
                } else {
                    "goes on"
                };
                let model = if on_backup { " on the backup" } else { "" };
                write!(f, "job: {verb}{model}")
            }
            Self::EditedDuringCopy(edit) => write!(f, "user: {edit:?}, during the snapshot"),
            Self::Touched => write!(f, "host: a work item starts"),
            Self::Edited { edit, moves } => write!(f, "user: {edit:?}, moves the target: {moves}"),
            Self::Read { is_pinned, .. } => write!(
                f,
                "host: the model reads, and sees the pinned state: {is_pinned}"
            ),
            Self::PartsMerged {
                has_verdict,
                has_own_finding,
            } => write!(
                f,
                "review: has a verdict: {has_verdict}, and this part's finding: {has_own_finding}"
            ),
            Self::Concluded { result, retryable } => {
                write!(f, "job: {result:?}, retryable: {retryable}")
            }
            Self::Journal(entry, _) => write!(f, "journal: {entry}"),
        }
    }
}
