//! What the model is told. It never includes the provider's own words.

use std::fmt;

use crate::FailureClass;
use crate::retry::Ticket;

/// Opens every message of ours.
const PREFIX: &str = "[secondwind] ";

/// Asks the model to go on with work that a failure cut short.
pub const TEXT: &str = "[secondwind] The model provider failed and cut your work short. Continue the task. \
First check the workspace, your earlier tool results and any outside systems. Do not repeat a write, commit, \
push, deploy, message, payment or deletion that already succeeded. If you cannot tell whether something took \
effect, stop and tell the user.";

/// Stands for [`TEXT`] when that is the last thing the model was told, so that a long outage fills
/// neither the screen nor the context.
const REMINDER: &str =
    "[secondwind] The provider cut your work short again. Continue as above, and repeat nothing.";

/// Follows a reply that had no words.
pub const AFTER_SILENCE: &str = "[secondwind] Your last reply was empty. If you asked the user something, \
keep waiting for their answer: this message is neither an answer nor approval. Otherwise, if the task is finished, \
say so. If not, continue it, and do not repeat what already succeeded.";

/// Goes with a prompt that the user sent in answer to a failure.
pub const CUT_SHORT: &str = "[secondwind] A provider failure cut the previous turn short, so its work may be \
unfinished. Check its state before you build on it, and do not repeat what already succeeded.";

/// Goes with a prompt that the host released from its queue because the turn before it failed.
pub const FINISH_FIRST: &str = "[secondwind] A provider failure cut the previous turn short, and the user's \
newest message was probably queued before that, to run after it. Unless the message cancels or replaces the \
earlier task, do not act on it yet. First finish the earlier task: check its state, and do not repeat what \
already succeeded. Then do what the message asks.";

/// Replaces [`FINISH_FIRST`] if a compaction has dropped attachments of the earlier prompt.
pub const FINISH_FIRST_WITHOUT_ATTACHMENTS: &str = "[secondwind] A provider failure cut the previous turn short, \
and a compaction has since dropped attachments of its prompt. The user's newest message was probably queued to run \
after that task. Unless it cancels or replaces the task, act on neither: ask the user to send the earlier prompt again.";

/// Accompanies a prompt that continues, or has the same text as, a failed task of another session.
pub const TAKEN_OVER: &str = "[secondwind] A provider failure cut short this task in another session, or one with \
the same text and other attachments. The task may be partly done: check its state first, and do not repeat what already succeeded.";

/// Starts a continuation that includes the parts of the user's prompt that a compaction dropped.
pub const RESTORED_PROMPT: &str =
    "[secondwind] A compaction dropped these parts of the user's last request:\n";

/// Accompanies a prompt whose only hook runs when it is queued, before the running turn's outcome is known.
pub const QUEUED_PROMPT: &str = "[secondwind] The user sent this message while an earlier task was running. \
A provider failure can end a task with no sign in this conversation. If this message is meant to follow that task, \
check its state and finish the earlier task first, without repeating what already succeeded.";

/// Goes with the news of a sub-agent's failure, where our message is still in the parent's queue.
pub const RESUME_CHILD: &str = "[secondwind] If a sub-agent has just failed with a provider's error, it keeps its \
work so far, and the wait for the provider is over. Send that same agent a follow-up: it should check what already \
took effect, then finish its task. Do not spawn another agent for the task, or do it yourself.";

/// A short form of a failure's ticket. A message carries it, so that it is known when it arrives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tag(u32);

/// A message that continues the work after one failure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Continuation {
    /// The failure.
    pub tag: Tag,
    /// Its class.
    pub class: FailureClass,
    /// Which of the prompt's retries this is, from 1.
    pub retry: u32,
    /// Whether the request that failed was the first after another continuation.
    pub is_reminder: bool,
    /// The model that the turn runs on, if it is the backup.
    pub backup: Option<String>,
}

impl Tag {
    const DIGITS: usize = 6;

    /// The tag at the end of `prompt`, if that has the form of our messages.
    pub fn find(prompt: &str) -> Option<Self> {
        let body = prompt.trim().strip_prefix(PREFIX)?.strip_suffix(')')?;
        let (_, digits) = body
            .rsplit_once('#')
            .filter(|(_, end)| end.len() == Self::DIGITS)?;
        u32::from_str_radix(digits, 16).ok().map(Self)
    }
}

impl From<Ticket> for Tag {
    fn from(Ticket(ticket): Ticket) -> Self {
        let [low, middle, high, ..] = ticket.to_le_bytes();
        Self(u32::from_le_bytes([low, middle, high, 0]))
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:0width$x}", self.0, width = Self::DIGITS)
    }
}

impl Continuation {
    /// The text for the thread whose request failed.
    pub fn text(&self) -> String {
        let opening = if self.is_reminder { REMINDER } else { TEXT };
        match &self.backup {
            Some(model) => self.signed(&format!(
                "{opening} This one turn runs on the backup model {model}."
            )),
            None => self.signed(opening),
        }
    }

    /// The text for the parent of the sub-agent `agent`.
    pub fn text_for_parent(&self, agent: &str) -> String {
        self.signed(&format!(
            "{PREFIX}The model provider failed and stopped your sub-agent {agent}, which keeps its work so far. \
             Unless you have resumed it since, send that same agent a follow-up: it should check what already \
             took effect, then finish its task. Do not spawn another agent for the task, or do it yourself."
        ))
    }

    fn signed(&self, text: &str) -> String {
        format!(
            "{text} ({}, retry {}, #{})",
            self.class, self.retry, self.tag
        )
    }
}
