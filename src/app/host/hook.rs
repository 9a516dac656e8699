//! From a host's payload to a session's event, and from the reply back to what the host reads.

use serde_json::{Value, json};

use super::payload::Payload;
use super::{claude, codex};
use crate::app::disk::Dirs;
use crate::app::disk::settings::Settings;
use crate::app::session::continuation::QUEUED_PROMPT;
use crate::app::session::{Event, Reply, Thread, Turn};

/// What a payload asks of us.
pub enum Intake {
    /// Recovery has a use for it.
    Event(Box<Received>),
    /// The user has typed one of our slash commands.
    Slash(claude::SlashCommand),
}

/// An event, with all that is needed to answer it.
pub struct Received {
    /// Where it happened.
    pub turn: Turn,
    /// What happened.
    pub event: Event,
    /// The thread that it happened in.
    pub thread: Box<dyn Thread>,
    /// How the host takes the reply.
    pub channel: Channel,
    /// The id under which a relay would know the thread.
    pub relay_id: Option<String>,
}

/// How a host takes the reply to an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    /// As JSON on standard output.
    Json,
    /// As JSON, for a prompt that is queued behind a running turn. No hook runs when it is dequeued.
    QueuedPrompt,
    /// As JSON, in which a note for the model goes with a tool's result.
    AfterTool,
    /// It acts on nothing, and shows standard error to the user.
    Remark,
    /// It wakes the session if the hook exits with 2.
    Wake,
}

/// What the hook prints.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Output {
    /// Print this, and exit with 0.
    Json(Value),
    /// Print this to standard error, and exit with 0.
    Remark(String),
    /// Print this to standard error, and exit with 2.
    Wake(String),
}

impl Intake {
    /// Reads a hook's payload. `None` if it is malformed, too large, or of no interest.
    pub fn from_payload(bytes: &[u8], dirs: &Dirs, settings: &Settings) -> Option<Self> {
        let payload = Payload::parse(bytes)?;
        if codex::events::sent(&payload) {
            codex::events::receive(payload, dirs, settings).map(Self::from)
        } else {
            claude::events::receive(payload, dirs, settings)
        }
    }

    /// Reads what a hook told its follower.
    pub fn from_briefing(bytes: &[u8]) -> Option<Self> {
        codex::briefing::receive(bytes).map(Self::from)
    }
}

impl From<Received> for Intake {
    fn from(received: Received) -> Self {
        Self::Event(Box::new(received))
    }
}

impl Channel {
    /// What to print for `reply`, if anything.
    pub fn render(self, reply: Reply) -> Option<Output> {
        Some(match (self, reply) {
            (Self::QueuedPrompt, Reply::Nothing) => {
                Output::Json(briefing("UserPromptSubmit", QUEUED_PROMPT))
            }
            (Self::QueuedPrompt, reply) => return Self::Json.render(reply),
            (Self::Remark, Reply::Notice(line)) => Output::Remark(line),
            (Self::Wake, Reply::Wake(text)) => Output::Wake(text),
            (Self::AfterTool, Reply::Brief { note, .. }) => {
                Output::Json(briefing("PostToolUse", note))
            }
            (Self::Remark | Self::Wake | Self::AfterTool, _)
            | (_, Reply::Nothing | Reply::Wake(_)) => return None,
            (Self::Json, Reply::Notice(line)) => Output::Json(json!({"systemMessage": line})),
            (Self::Json, Reply::Brief { notice, note }) => {
                let mut reply = briefing("UserPromptSubmit", note);
                if let Some(line) = notice {
                    reply["systemMessage"] = line.into();
                }
                Output::Json(reply)
            }
            (Self::Json, Reply::Continue(_, text) | Reply::Block(text)) => Output::block(&text),
            (Self::Json, Reply::Veto) => {
                Output::block("secondwind dropped its retry, which was no longer wanted")
            }
            (Self::Json, Reply::Dismiss(line)) => Output::dismiss(&line),
        })
    }
}

impl Output {
    /// Keeps a prompt from the model, or a turn from ending.
    pub(super) fn block(reason: &str) -> Self {
        Self::Json(json!({"decision": "block", "reason": reason}))
    }

    /// Keeps a wake from the model, and its text from the screen.
    pub(super) fn dismiss(reason: &str) -> Self {
        let quiet = json!({"hookEventName": "UserPromptSubmit", "suppressOriginalPrompt": true});
        Self::Json(json!({"decision": "block", "reason": reason, "hookSpecificOutput": quiet}))
    }
}

fn briefing(event: &str, note: &str) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": note}})
}
