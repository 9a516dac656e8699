//! A queued continuation that cannot finish its task as it is gets queued again.
//!
//! That happens when a review or a manual compaction replaces its turn, and when a compaction has
//! dropped parts of the prompt that it continues.

use super::budget::Budget;
use super::continuation::Tag;
use super::send::{message, sent_tag};
use super::{Audience, Flag, Handover, Reason, Reply, Role, Thread, Via};
use crate::retry::{Continued, Phase, Record};
use crate::store::Store;

/// The terminal treats a replaced turn as interrupted, and then sends none of its queued prompts.
const REPLACED_TURN_NOTICE: &str = "secondwind: this command replaced the retry of the previous task. \
Any prompt that you queued with Tab is back in the composer, unsent";

impl<S: Store> Budget<'_, S> {
    /// Handles the prompt of a review. The reviewer cannot continue the failed task, so it gets no
    /// note, and the continuation runs when the review has ended.
    pub(super) fn handle_review_prompt(&self, thread: &mut dyn Thread) -> Reply {
        let Ok(Some(record)) = self.record() else {
            return Reply::Nothing;
        };
        if self.was_replaced(&record, thread) {
            return self.requeue_replaced(&record, thread);
        }
        let is_deferred = match record.phase {
            // The continuation is in the queue, or a follower is about to put it there.
            Phase::Sent | Phase::Failed | Phase::Due => true,
            // The next prompt of the main thread is still told of the give-up.
            Phase::Ended => false,
            _ => {
                self.replace(&record);
                false
            }
        };
        if !is_deferred {
            return Reply::Nothing;
        }
        Reply::Notice(
            "secondwind: the previous task was cut short, and continues after this review"
                .to_owned(),
        )
    }

    /// Handles a review's completed request. The time that a continuation spends queued behind a
    /// working review is no outage, so it must not count towards the retry timeout.
    pub(super) fn end_main_thread_outage(&self) {
        let main =
            (self.recovery).budget(self.turn, self.turn.session_scope(), self.scope.policy());
        if main.is_up(Flag::Known)
            && let Err(error) = main.scope.end_outage(self.now())
        {
            log::warn!("cannot record a review's completed request: {error}");
        }
    }

    /// Handles a completed compaction. A manual one has no prompt, so this is its only event.
    pub(super) fn handle_compaction(&self, thread: &mut dyn Thread) -> Reply {
        if self.turn.role == Role::Main
            && self.is_up(Flag::Known)
            && let Ok(Some(record)) = self.record()
            && self.was_replaced(&record, thread)
        {
            return self.requeue_replaced(&record, thread);
        }
        Reply::Nothing
    }

    /// Queues the retry of `record` again after a command replaced its turn, and tells the user.
    fn requeue_replaced(&self, record: &Record, thread: &mut dyn Thread) -> Reply {
        Reply::Notice(if self.requeue(record, thread) {
            format!("{REPLACED_TURN_NOTICE}. The task continues next; send that prompt after it")
        } else {
            REPLACED_TURN_NOTICE.to_owned()
        })
    }

    /// Blocks the continuation `tag` if a compaction has dropped attachments of its task's prompt,
    /// and queues one that includes them.
    ///
    /// The first cannot include them: the host records the prompt only after the failure's hook.
    pub(super) fn requeue_with_attachments(
        &self,
        tag: Tag,
        thread: &mut dyn Thread,
    ) -> Option<Reply> {
        let is_active = !self.recovery.rules.is_off
            && self.turn.role == Role::Main
            && self.is_up(Flag::Known)
            && !self.is_up(Flag::Unrecorded);
        if !is_active || !thread.has_dropped_attachments() {
            return None;
        }
        let record = self.record().ok()??;
        // The host's own retry may have completed a compaction that failed in this turn.
        let is_expected = sent_tag(&record) == Some(tag)
            || (record.run == self.turn.run()
                && matches!(record.phase, Phase::Failed | Phase::Due));
        if !is_expected || thread.standing().audience != Audience::Person {
            return None;
        }
        let reason = if self.requeue(&record, thread) {
            "secondwind sends its retry again, with the attachments that the compaction dropped"
        } else {
            "secondwind cannot restore the attachments that the compaction dropped; send your prompt again"
        };
        Some(Reply::Block(reason.to_owned()))
    }

    /// Whether this turn replaced the one that the queued continuation of `record` had started.
    fn was_replaced(&self, record: &Record, thread: &mut dyn Thread) -> bool {
        let is_unfinished = match record.phase {
            Phase::Sent | Phase::Admitted => true,
            Phase::Recovered => self.is_up(Flag::Ahead),
            // That turn had already failed, and its hook was killed with it.
            Phase::Failed | Phase::Waiting => {
                record.class.is_transient() && record.hint_left(self.now()).is_none()
            }
            Phase::Due | Phase::Ended | Phase::Cancelled => false,
        };
        is_unfinished
            && !self.recovery.rules.is_off
            && record.run != self.turn.run()
            && thread.has_replaced_queued_turn()
    }

    /// Queues the retry of `record` again, to run after this turn. Returns whether that succeeded.
    fn requeue(&self, record: &Record, thread: &mut dyn Thread) -> bool {
        let ticket = self.turn.ticket(&["requeue"]);
        let mut send = || {
            self.heed_pause()?;
            let permit =
                Continued::reissue(self.scope, record, ticket, self.turn.run(), self.now())?;
            (self.recovery.flags).lower(self.message_id(record.ticket.into()), Flag::Queued);
            self.lower(Flag::Ahead);
            self.raise(Flag::Failing)?;
            // The follower starts first, so that no kill can leave the message in the queue.
            if !thread.spawn_follower(&Handover::confirm_queued(ticket, record.class)) {
                return Err(Reason::Unreachable);
            }
            let message = message(&permit, ticket, record.class, false);
            self.send_followed(permit, Via::Queue, &message, thread)
        };
        let result = send();
        if let Err(reason) = result
            && !reason.is_recorded_by_its_cause()
        {
            self.scope.give_up(record.ticket, self.now());
            self.abandon(ticket, record.class, reason);
        }
        result.is_ok()
    }
}
