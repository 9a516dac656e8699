//! The index of tasks that have a failure, by which an event in one thread finds the retries of another.

use std::io;

use serde::{Deserialize, Serialize};

use crate::store::ScopeId;

/// A follow-up up to this length, such as "go on", has a different meaning in each conversation.
const MAX_GENERIC_PROMPT_BYTES: usize = 40;

/// Entries that all processes share, at most one for each budget. Each call is one atomic step.
pub trait TaskIndex {
    /// Stores `task`, replacing any entry of the same budget.
    fn insert(&self, task: &IndexedTask) -> io::Result<()>;

    /// Deletes the entry of the budget `scope`, if there is one.
    fn remove(&self, scope: ScopeId);

    /// Lists the entries. Every user prompt calls this, so an empty index must be cheap to read.
    fn list(&self) -> Vec<IndexedTask>;
}

/// The task that a budget's failure belongs to. It holds only hashes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexedTask {
    scope: [u8; 32],
    session: [u8; 32],
    prompts: Vec<PromptFingerprint>,
}

/// Identifies a prompt in a working directory, without its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PromptFingerprint {
    hash: [u8; 32],
    /// Whether the prompt states its task without the conversation before it.
    is_self_contained: bool,
    /// The hash of its images, audio, skills and mentions. `None` until the host has recorded it,
    /// since the hook for a prompt gets only the text.
    attachments_hash: Option<[u8; 32]>,
}

/// What relates a user's new prompt to the tasks of other sessions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PromptOrigin {
    /// The prompt.
    pub fingerprint: PromptFingerprint,
    /// The id of the original session, if this is the first prompt in a fork of it.
    pub forked_from: Option<String>,
}

impl IndexedTask {
    pub(super) fn new(scope: ScopeId, session: ScopeId, prompts: Vec<PromptFingerprint>) -> Self {
        Self {
            scope: scope.0,
            session: session.0,
            prompts,
        }
    }

    /// The key of the budget.
    pub fn scope(&self) -> ScopeId {
        ScopeId(self.scope)
    }

    pub(super) fn is_in_session(&self, session: ScopeId) -> bool {
        self.session == session.0
    }

    /// Whether this task has the text of `prompt`, whose attachments may be unknown.
    pub(super) fn has_same_text(&self, prompt: &PromptFingerprint) -> bool {
        self.prompts.iter().any(|own| own.has_same_text(prompt))
    }

    /// Whether `prompt` is known to repeat both the text and the attachments of this task.
    pub(super) fn is_repeated_by(&self, prompt: &PromptFingerprint) -> bool {
        prompt.attachments_hash.is_some()
            && (self.prompts.iter()).any(|own| {
                own.has_same_text(prompt) && own.attachments_hash == prompt.attachments_hash
            })
    }

    /// Whether a prompt from `origin`, in another session, takes this task over.
    pub(super) fn is_superseded_by(&self, origin: &PromptOrigin) -> bool {
        (origin.forked_from.as_deref()).is_some_and(|id| self.is_in_session(ScopeId::of(&[id])))
            || self.is_repeated_by(&origin.fingerprint)
    }
}

impl PromptFingerprint {
    /// Hashes `text` with `directory`. `starts_conversation` is true if no history precedes it.
    pub fn new(directory: &str, text: &str, starts_conversation: bool) -> Self {
        let text = text.trim();
        Self {
            hash: ScopeId::of(&["prompt", directory, text]).0,
            is_self_contained: !text.is_empty()
                && (starts_conversation || text.len() > MAX_GENERIC_PROMPT_BYTES),
            attachments_hash: None,
        }
    }

    /// Hashes the prompt `text` of a review in `directory`. A review has no history or attachments.
    pub fn for_review(directory: &str, text: &str) -> Self {
        Self {
            hash: ScopeId::of(&["review", directory, text.trim()]).0,
            is_self_contained: true,
            attachments_hash: Some(ScopeId::default().0),
        }
    }

    /// Adds the hash of the prompt's attachments.
    #[must_use]
    pub fn with_attachments(self, attachments_hash: ScopeId) -> Self {
        Self {
            attachments_hash: Some(attachments_hash.0),
            ..self
        }
    }

    fn has_same_text(&self, other: &Self) -> bool {
        self.hash == other.hash && (self.is_self_contained || other.is_self_contained)
    }
}
