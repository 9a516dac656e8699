//! Starting, steering and reading turns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Accepted, Item, ItemKind, Page, TurnError, requests};

requests! {
    "turn/start": TurnStart<'_> => TurnReply,
    "turn/steer": TurnSteer<'_> => Accepted,
    "turn/interrupt": TurnInterrupt<'_> => Accepted,
    "review/start": ReviewStart<'_> => TurnReply,
    "thread/compact/start": CompactStart<'_> => Accepted,
    "thread/inject_items": InjectItems<'_> => Accepted,
    "thread/turns/list": TurnsList<'_> => Page<TurnInfo>,
}

/// A part of a user's message.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum UserInput<'a> {
    /// Plain text.
    Text {
        /// The text.
        text: &'a str,
    },
}

/// Starts a turn. If one is running, the input steers that one instead.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnStart<'a> {
    /// The thread.
    pub thread_id: &'a str,
    /// The user's message. With none, the history is sent as it is.
    pub input: &'a [UserInput<'a>],
    /// Our id for the message, which its item then carries.
    pub client_user_message_id: Option<&'a str>,
    /// Another model, which sticks to the thread.
    pub model: Option<&'a str>,
    /// Another effort, which sticks too.
    pub effort: Option<&'a str>,
    /// The JSON Schema of the answer.
    pub output_schema: Option<&'a Value>,
}

/// A turn that has been accepted.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct TurnReply {
    /// The turn.
    pub turn: TurnInfo,
}

/// Adds a user's message to a running turn.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnSteer<'a> {
    /// The thread.
    pub thread_id: &'a str,
    /// The turn. The call is refused unless it is the one that runs.
    pub expected_turn_id: &'a str,
    /// The message, which must not be empty.
    pub input: &'a [UserInput<'a>],
    /// Our id for the message, which its item then carries.
    pub client_user_message_id: Option<&'a str>,
}

/// Stops a running turn, as Esc does.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnInterrupt<'a> {
    /// The thread.
    pub thread_id: &'a str,
    /// The turn.
    pub turn_id: &'a str,
}

/// Starts Codex's own review, as a turn of the thread.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewStart<'a> {
    /// The thread.
    pub thread_id: &'a str,
    /// What to review.
    pub target: &'a CodexReviewTarget,
}

/// What Codex's own review looks at.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum CodexReviewTarget {
    /// Staged, unstaged and untracked changes.
    UncommittedChanges,
    /// The working tree against its merge base with a branch.
    BaseBranch {
        /// The branch.
        branch: String,
    },
    /// One commit.
    Commit {
        /// Its id.
        sha: String,
        /// What to call it.
        title: Option<String>,
    },
    /// Whatever a prompt says.
    Custom {
        /// The prompt.
        instructions: String,
    },
}

/// Starts a turn that compacts the history, as `/compact` does.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CompactStart<'a> {
    /// The thread.
    pub thread_id: &'a str,
}

/// Adds to the history what the model sees and the user does not. It starts no turn.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InjectItems<'a> {
    /// The thread.
    pub thread_id: &'a str,
    /// What to add.
    pub items: &'a [DeveloperMessage<'a>],
}

/// A message to the model that is not the user's, in the form of the Responses API.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename = "message")]
pub struct DeveloperMessage<'a> {
    role: &'static str,
    content: [InputText<'a>; 1],
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename = "input_text")]
struct InputText<'a> {
    text: &'a str,
}

impl<'a> DeveloperMessage<'a> {
    /// A message that says `text`.
    pub fn new(text: &'a str) -> Self {
        Self {
            role: "developer",
            content: [InputText { text }],
        }
    }
}

/// Asks for a thread's turns, newest first.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnsList<'a> {
    /// The thread.
    pub thread_id: &'a str,
    /// How many make a page.
    pub limit: u32,
    /// Which of their items to give.
    pub items_view: ItemsView,
}

/// Which of a turn's items to give.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ItemsView {
    /// None.
    NotLoaded,
    /// Its input and its answer.
    Summary,
    /// All.
    Full,
}

/// A turn.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnInfo {
    /// Its id.
    pub id: String,
    /// Where it stands.
    pub status: TurnStatus,
    /// Why it failed.
    pub error: Option<TurnError>,
    /// Those of its items that were asked for.
    pub items: Vec<Item>,
    /// When it ended, in seconds since 1970.
    pub completed_at: Option<i64>,
}

/// Where a turn stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum TurnStatus {
    /// It is running.
    InProgress,
    /// It ended without an error.
    Completed,
    /// It ended with one.
    Failed,
    /// It was stopped. To any process but its owner, a running turn reads as this too.
    Interrupted,
    /// One that is new to us.
    #[serde(other)]
    Other,
}

impl TurnInfo {
    /// Whether a user's message is among its items.
    pub fn has_input(&self) -> bool {
        let is_input = |item: &Item| matches!(item.kind, ItemKind::UserMessage { .. });
        self.items.iter().any(is_input)
    }
}
