//! Recovery of a live session: [`Recovery::respond`] takes each of its events and gives the reply.
//!
//! It does no I/O and names no host. The host is reached through [`Thread`], time through
//! [`Clock`], and memory through [`Store`], [`Journal`], [`Flags`] and [`TaskIndex`], so the hook
//! and the simulator run the same code.

mod answer;
mod backup;
mod budget;
pub mod continuation;
mod event;
mod flags;
mod follow;
mod gates;
mod incident;
mod journal;
mod prompt;
mod request;
mod requeue;
mod route;
mod send;
mod stop;
mod supersede;
mod tasks;
mod thread;
mod wake;

pub use answer::STOP_TIME_LIMIT;
pub(crate) use backup::exclude_models;
pub use event::{Answer, Event, FailedRequest, Outlook, Prompt, Reply, Role, Turn};
pub use flags::{Flag, Flags};
pub use follow::Handover;
pub use gates::{GateKey, Gates};
pub use journal::{Entry, Handling, Journal, Reason};
pub use tasks::{IndexedTask, PromptFingerprint, PromptOrigin, TaskIndex};
pub use thread::{Audience, Delivery, Presence, Reach, Standing, Task, Thread, TurnEnd, Via};
pub use wake::Wake;

use crate::fallback::Choice;
use crate::store::Store;
use crate::{Clock, Policy};

/// The settings that govern a session's retries.
#[derive(Debug, Clone)]
pub struct SessionRules {
    /// The schedule for requests that fail inside a turn.
    pub requests: Policy,
    /// The schedule for turns that have already failed when we hear of them.
    pub wakes: Policy,
    /// The schedule for errors that arrive as the assistant's text.
    pub texts: Policy,
    /// The user's choice of backup model.
    pub backup: Choice,
    /// Whether all retrying is switched off.
    pub is_off: bool,
}

/// Everything that recovery needs, besides the thread.
pub struct Recovery<'a, S> {
    /// The settings.
    pub rules: &'a SessionRules,
    /// The budgets.
    pub store: &'a S,
    /// The outages that all waiters share.
    pub gates: Gates<'a, S>,
    /// What healthy events look at in place of the store.
    pub flags: &'a dyn Flags,
    /// The tasks that have a failure.
    pub tasks: &'a dyn TaskIndex,
    /// Where each failure's end is recorded.
    pub journal: &'a dyn Journal,
    /// The time.
    pub clock: &'a dyn Clock,
}

impl<S: Store> Recovery<'_, S> {
    /// Deals with `event`, which happened in `turn` of `thread`. For a failure, that includes the wait.
    pub fn respond(&self, turn: &Turn, event: Event, thread: &mut dyn Thread) -> Reply {
        let budget = self.budget(turn, turn.scope(), &self.rules.requests);
        match event {
            Event::Prompt(prompt) => budget.prompted(prompt, thread),
            Event::Interrupted => self.interrupted(turn, thread),
            Event::Closed => self.closed(turn, thread),
            Event::Woken(wake) => self.wakes(turn).woken(wake, thread),
            _ if self.rules.is_off => Reply::Nothing,
            Event::RequestCompleted { model } => budget.request_completed(model.as_deref(), thread),
            Event::RequestFailed(request) => {
                budget.index_task(thread);
                let reply = budget.request_failed(&request, thread);
                budget.interrupt_if_superseded(thread);
                reply
            }
            Event::CompactionCompleted => budget.handle_compaction(thread),
            Event::ChildrenAwaited => budget.children_awaited(),
            Event::TurnLost(failure, ticket) => self.wakes(turn).turn_lost(failure, ticket, thread),
            Event::Answered(answer @ Answer::Error { .. }) => {
                // This retry is pending only while the hook runs.
                (self.budget(turn, turn.text_scope(), &self.rules.texts)).index_task(thread);
                let reply = self.answered(turn, answer, thread);
                self.tasks.remove(turn.text_scope());
                reply
            }
            Event::Answered(answer) => self.answered(turn, answer, thread),
            Event::Follow(handover) => budget.follow(&handover, thread),
        }
    }
}
