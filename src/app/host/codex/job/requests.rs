//! Infers from a thread's items what each of its failed requests had delivered.

use crate::app::host::codex::protocol::{ItemKind, Notification};
use crate::classify::{History, ResponseOutput};

/// The requests of one turn, since the last one that completed.
#[derive(Default)]
pub(super) struct FailedRequests {
    /// The output of the request in flight, once it has any.
    current: Option<ResponseOutput>,
    outputs: Vec<ResponseOutput>,
}

impl FailedRequests {
    pub(super) fn handle_notification(&mut self, notification: &Notification) {
        match notification {
            Notification::ItemStarted { item } => match item.kind {
                // These come from Codex, not from the provider.
                ItemKind::UserMessage { .. }
                | ItemKind::HookPrompt
                | ItemKind::EnteredReviewMode
                | ItemKind::ExitedReviewMode { .. }
                | ItemKind::ContextCompaction
                | ItemKind::SubAgentActivity { .. } => {}
                ItemKind::Reasoning => self.current = self.current.or(Some(ResponseOutput::Other)),
                _ => self.current = Some(ResponseOutput::Other),
            },
            Notification::ItemCompleted { item } if is_answer(&item.kind) => self.record_answer(),
            Notification::Error { error, .. } => {
                let details = error.additional_details.as_ref();
                let output = (self.current.take()).unwrap_or_else(|| {
                    ResponseOutput::from_error(details.unwrap_or(&error.message))
                });
                self.outputs.push(output);
            }
            _ => {}
        }
    }

    pub(super) fn record_answer(&mut self) {
        self.current = Some(ResponseOutput::CompleteAnswer);
    }

    /// Returns `history` with the output of each failed request recorded.
    pub(super) fn extend_history(&self, mut history: History) -> History {
        for (index, output) in self.outputs.iter().enumerate() {
            history.record_output(*output, index > 0);
        }
        history
    }

    /// Returns the output of each failed request, and of one that was interrupted.
    pub(super) fn take_outputs(&mut self) -> Vec<ResponseOutput> {
        let Self {
            current,
            mut outputs,
        } = std::mem::take(self);
        outputs.extend(current);
        outputs
    }
}

fn is_answer(item: &ItemKind) -> bool {
    match item {
        ItemKind::AgentMessage {
            text,
            phase,
            delivery: None,
        } => match phase {
            Some(phase) => !(text.trim().is_empty() || phase.is_intermediate()),
            None => ResponseOutput::from_message(text, None) == ResponseOutput::CompleteAnswer,
        },
        _ => matches!(item, ItemKind::Plan),
    }
}
