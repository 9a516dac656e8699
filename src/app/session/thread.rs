//! The port through which recovery sees and continues a thread.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::continuation::{Continuation, Tag};
use super::{Handover, PromptFingerprint, PromptOrigin, Reason};
use crate::classify::ResponseOutput;
use crate::fallback::{Backup, Candidate, Selection};
use crate::retry::Continued;
use crate::store::ScopeId;

/// A conversation, seen from the turn of the event.
///
/// Healthy events call none of this. The provided methods are those of a host that can be reached
/// only through replies.
pub trait Thread {
    /// Who is waiting for the turn, and what it is for.
    fn standing(&mut self) -> Standing;

    /// How directly the thread can be reached.
    fn reach(&mut self) -> Reach {
        Reach::Queue
    }

    /// The id of the model provider.
    fn provider(&mut self) -> Option<String> {
        None
    }

    /// Whether a request to the same model has completed in this thread.
    fn has_worked(&mut self) -> bool {
        false
    }

    /// What the user has done that no event told of and that rules out a retry: a rewind since the
    /// turn failed, or an Esc in a sub-agent's parent since the sub-agent's turn started.
    fn objection(&mut self) -> Option<Reason> {
        None
    }

    /// Whether the user has queued a status query, which cannot run until the hook returns.
    fn has_queued_status_query(&mut self) -> bool {
        false
    }

    /// The output of the failed request, if it finished any item after `previous_failure_time`.
    fn find_request_output(
        &mut self,
        _previous_failure_time: Option<SystemTime>,
    ) -> Option<ResponseOutput> {
        None
    }

    /// Whether the host logged any output, finished or not, from `start_time` to at least
    /// `end_time`. This can block for seconds.
    fn has_logged_output(&mut self, _start_time: SystemTime, _end_time: SystemTime) -> bool {
        false
    }

    /// Whether the model has asked the user a question or otherwise handed control over.
    fn is_awaiting_user(&mut self) -> bool {
        false
    }

    /// What has become of a session that the host says is closed.
    fn presence(&mut self) -> Presence {
        Presence::Gone
    }

    /// How the turn ended, if it has. This is polled, so it must be cheap.
    fn turn_end(&mut self) -> Option<TurnEnd> {
        None
    }

    /// Whether any turn is running in the session's main thread. This is polled.
    fn is_session_busy(&mut self) -> bool {
        false
    }

    /// Whether this turn is a review, whose prompt is reported as one of the main thread.
    fn is_review(&mut self) -> bool {
        false
    }

    /// Whether this turn replaced one that the thread's queue had started.
    fn has_replaced_queued_turn(&mut self) -> bool {
        false
    }

    /// Whether a compaction has dropped parts of a prompt that the model has not answered, and the
    /// arriving prompt lacks them. A continuation that is sent by [`Via::Queue`] includes them.
    fn has_dropped_attachments(&mut self) -> bool {
        false
    }

    /// Returns the user's prompts for the task that this turn works on.
    fn read_task_prompts(&mut self) -> Vec<PromptFingerprint> {
        Vec::new()
    }

    /// Describes the arriving prompt. `None` unless it is for the main thread or a review.
    fn read_prompt_origin(&mut self) -> Option<PromptOrigin> {
        None
    }

    /// Hashes the attachments of this turn's prompt that arrived at `arrival_time`. `None` until
    /// the host has recorded that prompt.
    fn read_attachments_hash(&mut self, _arrival_time: SystemTime) -> Option<ScopeId> {
        None
    }

    /// Interrupts this turn, and the main thread's if this is a sub-agent, where the host allows it.
    fn interrupt_turn(&mut self) {}

    /// Whether the thread has a goal, and it is active.
    fn has_active_goal(&mut self) -> bool {
        false
    }

    /// Makes the goal active again, if it is in a state that a failure leaves.
    fn restore_goal(&mut self) {}

    /// The model of the thread's next turn.
    fn next_model(&mut self) -> Option<Selection> {
        None
    }

    /// The models that the host advertises.
    fn catalogue(&mut self) -> Vec<Candidate> {
        Vec::new()
    }

    /// The models that the host switches to from `primary` only after a compaction on `primary`.
    fn list_compacting_models(&mut self, _primary: &str) -> Vec<String> {
        Vec::new()
    }

    /// Moves the thread's next turn to the backup, and tells whether that worked.
    fn switch_to(&mut self, _: &Backup) -> bool {
        false
    }

    /// Sets the model of the turns after the running one.
    fn restore_model(&mut self, _: &Selection) {}

    /// Sends `message`. It takes the permit, so nothing is sent without a claim, or twice.
    fn send(&mut self, permit: Continued, _: Via, _: &Continuation) -> Delivery {
        Delivery::Refused(permit)
    }

    /// Takes a message back out of the queue, and tells whether it was still there.
    fn withdraw(&mut self, _: Tag) -> bool {
        false
    }

    /// Starts a process that outlives this one and gets [`Event::Follow`](super::Event::Follow).
    fn spawn_follower(&mut self, _: &Handover) -> bool {
        false
    }

    /// Lets go of connections and child processes, ahead of a wait.
    fn disconnect(&mut self) {}
}

/// The circumstances of a turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Standing {
    /// Who is waiting for it.
    pub audience: Audience,
    /// What would be left undone if it failed.
    pub task: Task,
    /// Whether the host began it by itself, to go on after a restart.
    pub follows_restart: bool,
}

/// Who is waiting for a turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// A person, whose client shows the thread and any turn that follows.
    Person,
    /// A program, or a client that we do not know. Once told of a failure, it owns the work.
    Program,
}

/// What a turn is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Task {
    /// A prompt or a goal.
    Prompt,
    /// A sub-agent's work for its parent.
    SubAgent,
    /// The host's own review.
    Review,
    /// Housekeeping, such as a compaction that no prompt waits for.
    Chore,
}

/// How directly a thread can be reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Its running turn can be steered.
    Turn,
    /// The process that owns it takes calls, but its turn takes no steer.
    Owner,
    /// Only its queue can be reached.
    Queue,
}

/// A way to send a continuation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Via {
    /// Into the running turn.
    Steer,
    /// To the head of the queue, from which the host starts a turn as soon as none is running.
    /// It takes the place of any earlier continuation there.
    Queue,
    /// To the sub-agent's parent, which can resume it.
    Parent,
    /// As a new review of the same target, in place of the running one.
    Review,
}

/// What became of a send. Where it surely had no effect, the permit comes back.
#[derive(Debug)]
pub enum Delivery {
    /// The host took it.
    Accepted,
    /// The host is restarting or overloaded, and may take it later.
    Busy(Continued),
    /// The host will not take it.
    Refused(Continued),
    /// No reply came.
    Unknown,
}

/// How a turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TurnEnd {
    /// With an error.
    Failed,
    /// With an answer, or by an interrupt.
    Other,
    /// The process that ran it is gone.
    Lost,
}

/// What has become of a session that the host says is closed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    /// It is over.
    Gone,
    /// The process that owns it is stopping, and its successor may take it up.
    Restarting,
    /// The successor already has a turn running in it.
    Running,
}
