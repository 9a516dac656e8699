//! The prompts that wait for a thread's running turn to end. Any process may change them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Accepted, Page, TurnReply, UserInput, requests};

requests! {
    "thread/queue/list": QueueList<'_> => Page<QueuedPrompt>,
    "thread/queue/add": QueueAdd<'_> => QueueAdded,
    "thread/queue/delete": QueueDelete<'_> => QueueDeleted,
    "thread/queue/reorder": QueueReorder<'_> => Accepted,
    "thread/queue/start": QueueStart<'_> => TurnReply,
}

/// Asks for the queue, in the order in which it will run.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueList<'a> {
    /// The thread.
    pub thread_id: &'a str,
}

/// A prompt in the queue.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueuedPrompt {
    /// Codex's id for it.
    pub id: String,
    /// Its sender's id for it.
    pub client_user_message_id: String,
}

/// Puts a prompt at the end of the queue. Sending it twice queues it twice, even with the same id.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueAdd<'a> {
    /// The thread.
    pub thread_id: &'a str,
    /// Our id for it.
    pub client_user_message_id: &'a str,
    /// The prompt, which must not be empty.
    pub input: &'a [UserInput<'a>],
}

/// The reply to [`QueueAdd`].
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueAdded {
    /// The new entry.
    pub queued_submission: QueuedPrompt,
}

/// Takes a prompt out of the queue.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueDelete<'a> {
    /// The thread.
    pub thread_id: &'a str,
    /// The prompt's [`id`](QueuedPrompt::id).
    pub queued_submission_id: &'a str,
}

/// The reply to [`QueueDelete`].
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct QueueDeleted {
    /// Whether it was still there.
    pub deleted: bool,
}

/// Changes the queue's order.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueReorder<'a> {
    /// The thread.
    pub thread_id: &'a str,
    /// The [`id`](QueuedPrompt::id) of every prompt in it, in the new order.
    pub queued_submission_ids: &'a [&'a str],
}

/// Runs a queued prompt now, in an idle thread.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueStart<'a> {
    /// The thread.
    pub thread_id: &'a str,
    /// The prompt's [`id`](QueuedPrompt::id), or `None` for the first.
    pub queued_submission_id: Option<&'a str>,
}
