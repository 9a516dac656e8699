//! Threads, their settings and their goals.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Accepted, Page, requests};

requests! {
    "thread/loaded/list": ThreadLoadedList => Page<String>,
    "thread/read": ThreadRead<'_> => ThreadReply,
    "thread/resume": ThreadResume<'_> => ThreadOpened,
    "thread/settings/update": ThreadSettingsUpdate<'_> => Accepted,
    "thread/goal/get": GoalGet<'_> => GoalReply,
    "thread/goal/set": GoalSet<'_> => Accepted,
}

/// Asks for the ids of the threads that the server owns.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ThreadLoadedList {}

/// Asks about a thread, without loading it.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadRead<'a> {
    /// The thread.
    pub thread_id: &'a str,
}

/// The reply to [`ThreadRead`].
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ThreadReply {
    /// The thread.
    pub thread: ThreadInfo,
}

/// A thread, without its turns.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadInfo {
    /// Its id.
    pub id: String,
    /// The kind of process that began it.
    pub source: SessionSource,
    /// The name of the client that began it, such as `codex-tui`.
    pub originator: Option<String>,
    /// The label that this client gave it.
    pub thread_source: Option<String>,
    /// What it is doing in the server that was asked.
    pub status: ThreadStatus,
    /// The thread that spawned it, for a sub-agent.
    pub parent_thread_id: Option<String>,
    /// Whether it can be steered or given a turn. Only its owner knows.
    pub can_accept_direct_input: Option<bool>,
    /// The model of its next turn.
    pub model: Option<String>,
    /// The effort of its next turn.
    pub reasoning_effort: Option<String>,
    /// When it last changed, in seconds since 1970.
    pub updated_at: i64,
    /// Its transcript. An ephemeral thread has none.
    pub path: Option<PathBuf>,
}

/// The kind of process that began a thread.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum SessionSource {
    /// The terminal.
    Cli,
    /// The IDE extension, but also any other client of an app-server.
    Vscode,
    /// `codex exec`.
    Exec,
    /// An app-server that was started as such a source.
    AppServer,
    /// A product that names itself.
    Custom(String),
    /// Another thread.
    SubAgent(SubAgentSource),
    /// One that is new to us, as Codex sent it.
    #[serde(untagged)]
    Other(Value),
}

/// Why one thread began another.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SubAgentSource {
    /// For Codex's own review.
    Review,
    /// For a compaction.
    Compact,
    /// The model spawned it.
    ThreadSpawn {
        /// The model's thread.
        parent_thread_id: String,
        /// The name by which that thread addresses it.
        agent_path: Option<String>,
    },
    /// One that is new to us, as Codex sent it.
    #[serde(untagged)]
    Other(Value),
}

/// What a thread is doing in one server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ThreadStatus {
    /// It is closed, or another process owns it.
    NotLoaded,
    /// No turn is running.
    Idle,
    /// No turn is running, and the last one failed.
    SystemError,
    /// A turn is running.
    Active,
    /// One that is new to us.
    #[serde(other)]
    Other,
}

/// Loads a stored thread and subscribes to it. Refused if another process owns it.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadResume<'a> {
    /// The thread.
    pub thread_id: &'a str,
    /// Whether to leave the history out of the reply. We never read it there.
    pub exclude_turns: bool,
    /// Another directory to work in.
    pub cwd: Option<&'a str>,
    /// Other settings to work with.
    #[serde(flatten)]
    pub overrides: ThreadOverrides<'a>,
}

/// Settings for a thread that is being opened. `None` leaves one as it is.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadOverrides<'a> {
    /// The model.
    pub model: Option<&'a str>,
    /// The sandbox, as `--sandbox` names it.
    pub sandbox: Option<&'a str>,
    /// When to ask for approval, as `approval_policy` names it.
    pub approval_policy: Option<&'a str>,
    /// Any others, by their keys in `config.toml`.
    pub config: Option<serde_json::Map<String, Value>>,
}

/// A thread that has been started or resumed.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadOpened {
    /// The thread.
    pub thread: ThreadInfo,
    /// Its model.
    pub model: String,
    /// The id of its model provider.
    pub model_provider: String,
    /// Its effort, where one is set.
    pub reasoning_effort: Option<String>,
}

/// Sets the model of a thread's next turns. A running turn keeps its own.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadSettingsUpdate<'a> {
    /// The thread.
    pub thread_id: &'a str,
    /// The model.
    pub model: &'a str,
    /// The effort.
    pub effort: Option<&'a str>,
}

/// Asks for a thread's goal.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GoalGet<'a> {
    /// The thread.
    pub thread_id: &'a str,
}

/// The reply to [`GoalGet`].
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct GoalReply {
    /// The goal, if the thread has one.
    pub goal: Option<Goal>,
}

/// What Codex keeps starting turns for.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Goal {
    /// Where it stands.
    pub status: GoalStatus,
}

/// Changes where a goal stands. Making it active starts a turn in an idle thread.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GoalSet<'a> {
    /// The thread.
    pub thread_id: &'a str,
    /// The new status.
    pub status: GoalStatus,
}

/// Where a goal stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum GoalStatus {
    /// Codex is working on it.
    Active,
    /// The user has paused it.
    Paused,
    /// A turn failed, or the model cannot go on.
    Blocked,
    /// A usage limit stopped it.
    UsageLimited,
    /// Its token budget is spent.
    BudgetLimited,
    /// It is done.
    Complete,
    /// One that is new to us. It cannot be sent.
    #[serde(other, skip_serializing)]
    Other,
}
