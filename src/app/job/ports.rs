//! What the driver needs from the host.

use serde::{Deserialize, Serialize};

use super::Fault;
use crate::Failure;
use crate::app::review::PendingPart;
use crate::classify::ResponseOutput;
use crate::drift::{Proof, Span};
use crate::fallback::{Candidate, Replay, Selection};
use crate::retry::Continued;

/// Runs the turns of one job, on one thread. A cancel, or too long a silence, interrupts a turn.
pub trait Backend {
    /// Starts or resumes the thread. It is called once, before anything else.
    fn open(&mut self) -> Result<Thread, Fault>;

    /// The models that the host advertises.
    fn catalogue(&mut self) -> Vec<Candidate>;

    /// The models that the host switches to from `primary` only after a compaction on `primary`.
    fn list_compacting_models(&mut self, _primary: &str) -> Vec<String> {
        Vec::new()
    }

    /// Runs one turn of a task to its end.
    fn exec(&mut self, turn: Turn<'_>) -> TurnReport;

    /// Runs one turn of a review to its end.
    fn review(&mut self, turn: Turn<'_>, subject: Subject<'_>) -> TurnReport;
}

/// A job's thread.
#[derive(Debug, Clone)]
pub struct Thread {
    /// Its id.
    pub id: String,
    /// The id of its model provider.
    pub provider: String,
    /// The user's own model.
    pub primary: Selection,
}

/// One attempt at a job. It holds the permission for that attempt, so it cannot be run twice.
#[derive(Debug)]
pub struct Turn<'a> {
    /// What the model is asked.
    pub input: Input<'a>,
    /// The model to ask.
    pub selection: &'a Selection,
    /// Why the previous turn's reply was not accepted as the answer.
    pub rejection: Option<&'a str>,
}

/// What a turn asks of the model, with the proof that it may.
#[derive(Debug)]
pub enum Input<'a> {
    /// The task, for the first time.
    Start(Replay<'a>),
    /// The task again, from its start.
    Replay(Replay<'a>, Continued),
    /// To go on with work that a failure cut short.
    Continue(Continued),
    /// To give the answer that the last turn ended without.
    Answer(Continued),
}

impl Input<'_> {
    /// Whether the task is run from its start.
    pub fn is_from_start(&self) -> bool {
        matches!(self, Self::Start(_) | Self::Replay(..))
    }
}

/// What one turn of a review is of.
#[derive(Debug)]
pub struct Subject<'a> {
    /// Evidence that the pin has just held. It has a diff if the review is of that diff alone.
    pub proof: Proof<'a>,
    /// The ends of the whole change.
    pub span: &'a Span,
    /// The part whose diff goes into the prompt.
    pub part: PendingPart<'a>,
}

/// What a turn did.
#[derive(Debug, Clone)]
pub struct TurnReport {
    /// How it ended.
    pub ending: Ending,
    /// Whether any work item started, other than the message in [`Ending::Answered`].
    pub worked: bool,
    /// Whether a model request completed, other than the one that brought that message.
    pub progressed: bool,
    /// The failures that the host retried by itself, since the last completed request.
    pub retried: Vec<Failure>,
    /// What each failed request of a failed turn had delivered, since the last completed request.
    pub failed_outputs: Vec<ResponseOutput>,
    /// Why an answer, if it gave one, cannot be taken at its word.
    pub flaw: Option<Flaw>,
    /// The model's newest message, whether or not it is an answer.
    pub last_message: Option<String>,
    /// The newest question that the model has asked the user, in this turn or an earlier one.
    pub question: Option<String>,
    /// The model that the provider put in place of the one asked for.
    pub rerouted_to: Option<String>,
    /// What its completed requests used.
    pub usage: TokenUsage,
}

impl From<Ending> for TurnReport {
    /// A turn that did nothing before it ended.
    fn from(ending: Ending) -> Self {
        Self {
            ending,
            worked: false,
            progressed: false,
            retried: Vec::new(),
            failed_outputs: Vec::new(),
            flaw: None,
            last_message: None,
            question: None,
            rerouted_to: None,
            usage: TokenUsage::default(),
        }
    }
}

/// How a turn ended.
#[derive(Debug, Clone)]
pub enum Ending {
    /// With this final message, which may yet prove to be a provider's error.
    Answered(String),
    /// Without an error or an answer, as when the last reply was only reasoning or commentary.
    Unanswered,
    /// With an error or a stall.
    Failed(Fault),
    /// The host's process is gone, and may have done more than it reported. The next turn starts
    /// another.
    Lost(Fault),
    /// It was interrupted on request.
    Cancelled,
}

/// Why the work behind an answer has not been done.
#[derive(Debug, Clone)]
pub enum Flaw {
    /// A reviewer needed its sandbox, which failed to start with this error.
    SandboxFailed(String),
    /// A transient failure has stopped a sub-agent, whose parent can resume it after a wait.
    SubAgentFailed(Fault),
    /// The parent was asked to resume that sub-agent and has not, or a sub-agent failed after the
    /// answer and cannot be resumed.
    SubAgentAbandoned(Fault),
}

/// Tokens, as the provider counted them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TokenUsage {
    /// All input.
    pub input_tokens: u64,
    /// The part of the input that was cached.
    pub cached_input_tokens: u64,
    /// All output.
    pub output_tokens: u64,
    /// The part of the output that was reasoning.
    pub reasoning_output_tokens: u64,
}

impl std::ops::AddAssign for TokenUsage {
    fn add_assign(&mut self, more: Self) {
        let add = |count: &mut u64, more| *count = count.saturating_add(more);
        add(&mut self.input_tokens, more.input_tokens);
        add(&mut self.cached_input_tokens, more.cached_input_tokens);
        add(&mut self.output_tokens, more.output_tokens);
        add(
            &mut self.reasoning_output_tokens,
            more.reasoning_output_tokens,
        );
    }
}
