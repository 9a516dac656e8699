//! What happens in a session, and what the host is told in reply.

use serde::{Deserialize, Serialize};

use super::continuation::Tag;
use super::{Handover, Wake};
use crate::Failure;
use crate::classify::ResponseOutput;
use crate::retry::{Continued, Ticket};
use crate::store::ScopeId;

const REVIEW: &str = "review";
const SILENCE: &str = "silence";

/// Where an event happened.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// The session's id.
    pub session: String,
    /// Which of the session's threads the turn is in.
    pub role: Role,
    /// The turn's id. It is empty for an event outside a turn.
    pub id: String,
}

/// One of a session's threads.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// The one that the user talks to.
    Main,
    /// The sub-agent with this id.
    SubAgent(String),
    /// One that the host runs for a review. Each try of the review gets a new thread.
    Review,
}

/// Something that recovery has a use for.
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// A model request has completed.
    RequestCompleted {
        /// The model that answered, if the host says.
        model: Option<String>,
    },
    /// A model request has failed, and the turn is held until the reply.
    RequestFailed(FailedRequest),
    /// A compaction has completed. It is no step of the task.
    CompactionCompleted,
    /// The turn has failed and is over. The reply can wake the session, ahead of the wait.
    TurnLost(Failure, Ticket),
    /// That wake has arrived, and is kept from the model until the reply.
    Woken(Wake),
    /// The turn is about to end, unless the reply continues it.
    Answered(Answer),
    /// A prompt is about to reach the model.
    Prompt(Prompt),
    /// The model has waited for its sub-agents, and is about to hear how they did.
    ChildrenAwaited,
    /// The user has interrupted the turn.
    Interrupted,
    /// The host has closed the session.
    Closed,
    /// A follower has started.
    Follow(Handover),
}

/// The details of [`Event::RequestFailed`].
#[derive(Debug, Clone, PartialEq)]
pub struct FailedRequest {
    /// What went wrong.
    pub failure: Failure,
    /// Identifies the request, so that one reported twice is retried once.
    pub ticket: Ticket,
    /// The model that it went to, if the host says.
    pub model: Option<String>,
    /// Whether it was to compact the thread, which a turn does before it takes its prompt.
    pub is_compaction: bool,
    /// What the host will do next.
    pub outlook: Outlook,
    /// What it had delivered, as far as the event shows.
    pub output: ResponseOutput,
    /// Whether the host sent it as its own retry of the previous request.
    pub is_host_retry: bool,
}

/// What the host will do about a failed request once the hook returns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outlook {
    /// It will retry.
    Retries,
    /// It will retry for as long as it takes, at a pace of its own.
    Reconnects,
    /// It may retry in another way, which a steer would prevent, or end the turn.
    Unknown,
    /// It is expected to end the turn, unless the turn is steered.
    Ends,
    /// It will end the turn, steered or not.
    EndsAnyway,
}

/// How a turn is about to end.
#[derive(Debug, Clone, PartialEq)]
pub enum Answer {
    /// With a real answer.
    Real,
    /// With nothing but reasoning, or nothing at all.
    Empty(Ticket),
    /// With a provider's error as the assistant's text.
    Error {
        /// What went wrong.
        failure: Failure,
        /// A random number.
        ticket: Ticket,
        /// Whether some hook has already made this turn go on.
        already_continued: bool,
    },
}

/// Where a prompt comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prompt {
    /// The user, or a sub-agent's parent.
    User,
    /// Either we or the user, who can send one of our messages again.
    Tagged(Tag),
    /// The host, with news of a background task.
    Notification,
}

/// What to tell the host.
#[derive(Debug)]
#[must_use]
pub enum Reply {
    /// Nothing.
    Nothing,
    /// Show the user this line.
    Notice(String),
    /// Let the turn go on, with a note for the model and perhaps a line for the user.
    Brief {
        /// The line for the user.
        notice: Option<String>,
        /// The note for the model.
        note: &'static str,
    },
    /// Make the turn go on, or wake the session, with this text.
    Continue(Continued, String),
    /// Wake the session with this text, which comes back as [`Event::Woken`].
    Wake(String),
    /// Keep the wake from the model, and show the user this line.
    Dismiss(String),
    /// Keep our own message from the model.
    Veto,
    /// Keep our own message from the model, and show the user this reason.
    Block(String),
}

impl Turn {
    /// The budgets of the session or sub-agent `id` that outlast a turn.
    pub fn lasting_scopes(id: &str) -> [ScopeId; 3] {
        [&[id][..], &[id, REVIEW], &[id, SILENCE]].map(ScopeId::of)
    }

    /// The budget for the thread's failed requests. It spans turns, since a retry can start one.
    pub fn scope(&self) -> ScopeId {
        match &self.role {
            Role::Main => ScopeId::of(&[&self.session]),
            Role::SubAgent(id) => ScopeId::of(&[id]),
            Role::Review => ScopeId::of(&[&self.session, REVIEW]),
        }
    }

    /// The budget for errors that arrive as text in this turn.
    pub fn text_scope(&self) -> ScopeId {
        ScopeId::of(&[&self.session, &self.id])
    }

    /// The budget for empty replies. It spans turns, since a goal starts one after another.
    pub fn silence_scope(&self) -> ScopeId {
        ScopeId::of(&[&self.session, SILENCE])
    }

    /// The session's own key, under which it is paused.
    pub fn session_scope(&self) -> ScopeId {
        ScopeId::of(&[&self.session])
    }

    /// The ticket of the failure that `parts` name within this turn.
    pub fn ticket(&self, parts: &[&str]) -> Ticket {
        Ticket(shorten(ScopeId::of(
            &[&[&*self.session, &self.id], parts].concat(),
        )))
    }

    /// The turn's id as the store keeps it.
    pub(super) fn run(&self) -> u64 {
        shorten(self.text_scope())
    }
}

impl Outlook {
    /// Whether the host is expected to go on by itself.
    pub(super) fn goes_on(self) -> bool {
        matches!(self, Self::Retries | Self::Reconnects)
    }

    pub(super) fn ends(self) -> bool {
        matches!(self, Self::Ends | Self::EndsAnyway)
    }
}

fn shorten(hash: ScopeId) -> u64 {
    u64::from_le_bytes(hash.0.first_chunk().copied().unwrap_or_default())
}
