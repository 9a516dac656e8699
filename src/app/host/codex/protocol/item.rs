//! What a turn consists of.

use schemars::JsonSchema;
use serde::Deserialize;

/// One message or action in a turn.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Item {
    /// Its id, which is the same when it starts and when it completes.
    pub id: String,
    /// What it is.
    #[serde(flatten)]
    pub kind: ItemKind,
}

/// What an item is.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum ItemKind {
    /// The turn's input, or a steer.
    UserMessage {
        /// Its sender's id for it.
        client_id: Option<String>,
    },
    /// Text that a hook added.
    HookPrompt,
    /// A message from the model, or one that Codex wrote at the end of a review.
    AgentMessage {
        /// Its text.
        text: String,
        /// Whether it is the answer. Not every model says.
        phase: Option<MessagePhase>,
        /// `async` if the model sent it through a tool, to ask the user a question.
        delivery: Option<String>,
    },
    /// The model's reasoning.
    Reasoning,
    /// The model's plan.
    Plan,
    /// A shell command.
    CommandExecution {
        /// The command line.
        command: String,
        /// Where it stands.
        status: CommandStatus,
        /// What it wrote to either stream.
        aggregated_output: Option<String>,
        /// Its exit code, once it has one.
        exit_code: Option<i32>,
    },
    /// A patch.
    FileChange {
        /// The files that it changes.
        changes: Vec<ChangedFile>,
    },
    /// A call of an MCP server's tool.
    McpToolCall {
        /// The server.
        server: String,
        /// The tool.
        tool: String,
    },
    /// A call that starts, addresses or awaits sub-agents.
    CollabAgentToolCall {
        /// The tool, such as `spawnAgent`.
        tool: String,
        /// Their threads.
        receiver_thread_ids: Vec<String>,
    },
    /// A change in the state of a sub-agent.
    SubAgentActivity {
        /// The change, such as `started` or `completed`.
        kind: String,
        /// The sub-agent's thread.
        agent_thread_id: String,
    },
    /// A web search.
    WebSearch,
    /// The start of Codex's own review.
    EnteredReviewMode,
    /// The end of Codex's own review.
    ExitedReviewMode {
        /// The findings, as prose.
        review: String,
    },
    /// A compaction of the history.
    ContextCompaction,
    /// Any other. It may well have effects.
    #[serde(other)]
    Other,
}

/// A message's part in the turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MessagePhase {
    /// A remark on the way.
    Commentary,
    /// A part of the answer, with more work to follow.
    PartialAnswer,
    /// The answer.
    FinalAnswer,
    /// One that is new to us.
    #[serde(other)]
    Other,
}

impl MessagePhase {
    /// Whether more work follows a message in this phase.
    pub fn is_intermediate(self) -> bool {
        matches!(self, Self::Commentary | Self::PartialAnswer)
    }
}

/// Where a command stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CommandStatus {
    /// It is running.
    InProgress,
    /// It succeeded.
    Completed,
    /// It failed.
    Failed,
    /// It was not approved.
    Declined,
    /// One that is new to us.
    #[serde(other)]
    Other,
}

/// A file in a patch.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ChangedFile {
    /// Its path.
    pub path: String,
}
