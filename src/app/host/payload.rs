//! The JSON that hosts send to hooks.

use std::path::PathBuf;

use serde::Deserialize;

/// A larger payload is ignored.
pub const MAX_PAYLOAD_BYTES: usize = 16 << 20;

/// Every field of every event of both hosts, so that one pass reads any of them.
#[derive(Debug, Deserialize)]
pub(super) struct Payload {
    hook_event_name: Option<String>,
    pub(super) session_id: String,
    pub(super) thread_id: Option<String>,
    pub(super) turn_id: Option<String>,
    pub(super) prompt_id: Option<String>,
    pub(super) agent_id: Option<String>,
    pub(super) transcript_path: Option<PathBuf>,
    pub(super) cwd: Option<String>,
    pub(super) model: Option<String>,
    pub(super) kind: Option<String>,
    pub(super) request_id: Option<String>,
    pub(super) attempt_number: Option<u32>,
    pub(super) status: Option<String>,
    pub(super) error: Option<String>,
    pub(super) stop_hook_active: Option<bool>,
    pub(super) last_assistant_message: Option<String>,
    pub(super) prompt: Option<String>,
    pub(super) command_name: Option<String>,
    pub(super) command_args: Option<String>,
}

impl Payload {
    /// `None` if it is malformed, too large, or names no session.
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        if bytes.len() > MAX_PAYLOAD_BYTES {
            return None;
        }
        let mut payload: Self = crate::app::text::from_json(bytes).ok()?;
        for id in [&mut payload.turn_id, &mut payload.prompt_id] {
            id.take_if(|id| id.trim().is_empty());
        }
        (!payload.session_id.trim().is_empty()).then_some(payload)
    }

    /// The event's name. The first hosts with hooks had only `Stop`, and did not name it.
    pub(super) fn name(&self) -> &str {
        self.hook_event_name.as_deref().unwrap_or("Stop")
    }
}
