//! A session of Claude Code, which can be reached only through a hook's reply.

use super::queue::QueueWatch;
use crate::app::session::{Audience, Reason, Standing, Task, Thread};

pub(super) struct ClaudeThread {
    /// Set while a prompt is being submitted.
    pub(super) queue: Option<QueueWatch>,
}

impl Thread for ClaudeThread {
    fn standing(&mut self) -> Standing {
        // A one-shot `-p` run cannot be woken.
        let is_attended =
            std::env::var_os("CLAUDE_CODE_SESSION_ATTENDED").is_none_or(|attended| attended != "0");
        Standing {
            audience: if is_attended {
                Audience::Person
            } else {
                Audience::Program
            },
            task: Task::Prompt,
            follows_restart: false,
        }
    }

    fn objection(&mut self) -> Option<Reason> {
        self.queue.as_mut()?.objection()
    }

    fn has_queued_status_query(&mut self) -> bool {
        self.queue
            .as_ref()
            .is_some_and(QueueWatch::has_status_query)
    }
}
