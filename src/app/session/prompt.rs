//! A prompt is about to reach the model: one of our continuations, or someone else's words.

use std::time::Duration;

use super::budget::Budget;
use super::continuation::{
    CUT_SHORT, FINISH_FIRST, FINISH_FIRST_WITHOUT_ATTACHMENTS, RESUME_CHILD, TEXT, Tag,
};
use super::send::sent_tag;
use super::{Audience, Flag, Handling, Prompt, Reason, Reply, Role, Thread, Turn};
use crate::clock::between;
use crate::retry::{Phase, Record};
use crate::store::Store;

/// A follower puts the user's model back within a few polls, unless it has been killed.
const RESTORE_LIMIT: Duration = Duration::from_secs(3);

/// How long after its wait a retry can be expected to have begun its turn.
const CARRY_LIMIT: Duration = Duration::from_secs(30);

impl<S: Store> Budget<'_, S> {
    pub(super) fn prompted(&self, prompt: Prompt, thread: &mut dyn Thread) -> Reply {
        // Each message is ours once. If the same words come again, the user has sent them.
        let is_ours = |tag, flag| self.recovery.flags.lower(self.message_id(tag), flag);
        let is_rerun = prompt == Prompt::User && self.admit_review();
        if prompt != Prompt::User {
            self.lower(Flag::Recalled);
        }
        match prompt {
            Prompt::Tagged(tag) if is_ours(tag, Flag::Steered) => {
                // A hook that is killed as it moves a message from the queue leaves both flags up.
                is_ours(tag, Flag::Queued);
                (self.requeue_with_attachments(tag, thread))
                    .unwrap_or_else(|| self.steered(tag, thread))
            }
            Prompt::Tagged(tag) if is_ours(tag, Flag::Queued) => self
                .requeue_with_attachments(tag, thread)
                .unwrap_or_else(|| self.dequeued(tag, thread)),
            Prompt::Tagged(tag) if is_ours(tag, Flag::ForParent) => {
                self.take_child_news();
                Reply::Nothing
            }
            Prompt::Notification if self.is_up(Flag::Known) => self.notified(),
            Prompt::Notification => Reply::Nothing,
            Prompt::Tagged(_) | Prompt::User => self.handle_user_prompt(is_rerun, thread),
        }
    }

    fn handle_user_prompt(&self, is_rerun: bool, thread: &mut dyn Thread) -> Reply {
        // Our own rerun of a review is no new request, so it supersedes nothing.
        let superseded = if is_rerun && thread.is_review() {
            Reply::Nothing
        } else {
            self.supersede_other_sessions(thread)
        };
        if !self.is_up(Flag::Known) {
            return superseded;
        }
        if thread.is_review() {
            return match self.handle_review_prompt(thread) {
                Reply::Nothing => superseded,
                reply => reply,
            };
        }
        match self.addressed(thread) {
            Reply::Nothing => superseded,
            Reply::Brief {
                note: FINISH_FIRST, ..
            } if thread.has_dropped_attachments() => Reply::Brief {
                notice: Some(
                    "secondwind: the previous task was cut short and a compaction dropped its attachments; send it again"
                        .to_owned(),
                ),
                note: FINISH_FIRST_WITHOUT_ATTACHMENTS,
            },
            reply => reply,
        }
    }

    /// A parent that cannot be steered reads its queue only after its turn, and by then it might
    /// have replaced the sub-agent.
    pub(super) fn children_awaited(&self) -> Reply {
        if self.turn.role != Role::Main || !self.take_child_news() {
            return Reply::Nothing;
        }
        Reply::Brief {
            notice: None,
            note: RESUME_CHILD,
        }
    }

    /// A review that we have started again shows itself only by its prompt, which reads as the user's.
    /// Returns whether such a rerun was expected.
    fn admit_review(&self) -> bool {
        let review = Turn {
            role: Role::Review,
            ..self.turn.clone()
        };
        let budget = self
            .recovery
            .budget(&review, review.scope(), self.scope.policy());
        budget.is_up(Flag::Known)
            && budget.scope.admit(self.now()).unwrap_or_else(|error| {
                log::warn!("cannot note that a review has started again: {error}");
                true
            })
    }

    fn take_child_news(&self) -> bool {
        self.recovery
            .flags
            .lower(self.turn.session_scope(), Flag::ChildStopped)
    }

    /// Lets a continuation through if it is still wanted.
    ///
    /// A veto ends the turn unless the user's words arrive with ours. That loses nothing: a steer
    /// lands in a turn that was about to fail, and anything else of ours starts a turn of its own.
    fn arrived(&self, tag: Option<Tag>, thread: &mut dyn Thread) -> Reply {
        // A newer prompt lowers the flag even when the store is too busy to hear of it.
        if self.recovery.rules.is_off || !self.is_up(Flag::Known) || !self.admit(tag) {
            return Reply::Veto;
        }
        self.resume_goal(thread);
        self.poll(RESTORE_LIMIT, || {
            (!self.is_up(Flag::Switched)).then_some(())
        });
        Reply::Nothing
    }

    fn steered(&self, tag: Tag, thread: &mut dyn Thread) -> Reply {
        let has_failed_since = |record: Record| {
            record.run == self.turn.run()
                && Tag::from(record.ticket) != tag
                && record.phase != Phase::Cancelled
        };
        // The newer failure has the record now, and the turn needs this message to go on.
        if self
            .record()
            .is_ok_and(|record| record.is_some_and(has_failed_since))
        {
            return Reply::Nothing;
        }
        self.arrived(Some(tag), thread)
    }

    fn dequeued(&self, tag: Tag, thread: &mut dyn Thread) -> Reply {
        // The turn may have ended with a newer failure, which nobody could judge.
        if self.is_up(Flag::Unrecorded) {
            return Reply::Veto;
        }
        let reply = self.arrived(Some(tag), thread);
        if matches!(reply, Reply::Nothing) {
            // Without the flag, a prompt that was queued too only misses its order to wait.
            let _ = self.raise(Flag::Ahead);
        }
        // A turn that an unwanted message began gets no retry either, if its compaction has failed.
        if matches!(reply, Reply::Veto)
            && let Ok(Some(record)) = self.record()
            && record.run == self.turn.run()
        {
            self.close();
            if record.phase != Phase::Cancelled {
                self.note_on(&record, Handling::Stopped(Reason::Superseded));
            }
        }
        reply
    }

    /// A turn compacts before it takes its input. So if a request fails in a turn that the queued
    /// continuation of `before` began, that message is still to arrive, and is wanted.
    pub(super) fn expect_after_compaction(&self, before: &Record, thread: &mut dyn Thread) {
        let flags = self.recovery.flags;
        if let Some(id) = sent_tag(before).map(|tag| self.message_id(tag))
            && before.run != self.turn.run()
            && flags.is_up(id, Flag::Queued)
            && flags.raise(id, Flag::Steered).is_ok()
        {
            flags.lower(id, Flag::Queued);
            self.resume_goal(thread);
        }
    }

    fn admit(&self, tag: Option<Tag>) -> bool {
        let is_meant = |record: &Record| tag.is_none_or(|tag| sent_tag(record) == Some(tag));
        self.scope
            .admit_if(self.now(), is_meant)
            .unwrap_or_else(|error| {
                let last = self.recovery.journal.last(self.turn.session_scope());
                let class = last.map_or(crate::FailureClass::Unknown, |entry| entry.class);
                self.note(self.refusal(class, error.into()));
                false
            })
    }

    /// Restores the goal while the new turn is held, so that the host starts no second one for it.
    fn resume_goal(&self, thread: &mut dyn Thread) {
        if self.lower(Flag::Goal) {
            thread.restore_goal();
        }
    }

    /// The host has started a turn by itself, which takes the place of a retry and keeps its budget.
    fn notified(&self) -> Reply {
        let is_pending = self
            .record()
            .is_ok_and(|record| record.is_some_and(|record| record.is_pending()));
        if !(is_pending && self.lower(Flag::Failing) && self.scope.progress(self.now()).is_ok()) {
            return Reply::Nothing;
        }
        Reply::Brief {
            notice: None,
            note: TEXT,
        }
    }

    /// Someone has written to a thread that has had a failure.
    fn addressed(&self, thread: &mut dyn Thread) -> Reply {
        let finish_first = || Reply::Brief {
            notice: Some(
                "secondwind: the previous task was cut short, and is finished before this message"
                    .to_owned(),
            ),
            note: FINISH_FIRST,
        };
        let is_child = self.turn.role != Role::Main;
        let record = match self.record() {
            Ok(Some(record)) => record,
            // This may be the retry that we asked its parent for, which must not renew the budget.
            Err(_) if is_child => return Reply::Nothing,
            _ => {
                self.close();
                return Reply::Nothing;
            }
        };
        let is_new_turn = record.run != self.turn.run();
        let is_queued = sent_tag(&record).is_some_and(|tag| {
            self.recovery
                .flags
                .is_up(self.message_id(tag), Flag::Queued)
        });
        match (record.phase, is_new_turn) {
            // A parent has resumed its sub-agent, as we asked.
            (Phase::Sent, true) if is_child => {
                self.admit(None);
                Reply::Nothing
            }
            // The failed turn may take these words in and still end. If it goes on, ours is withdrawn.
            (Phase::Sent, false) if is_queued && self.lower(Flag::Compacting) => Reply::Nothing,
            (Phase::Sent, false) if is_queued => finish_first(),
            (_, false) if is_child => Reply::Nothing,
            // The same, and if it ends, a follower needs the record to continue it or to say why not.
            (Phase::Failed | Phase::Due | Phase::Ended, false)
                if self.raise(Flag::Addressed).is_ok() =>
            {
                Reply::Nothing
            }
            // The turn has only just ended, so this was queued behind it. It carries the retry.
            (Phase::Sent, true) if is_queued => {
                self.withdraw_pending(&record, thread);
                let _ = self.arrived(None, thread);
                self.renew_if_stale(&record);
                finish_first()
            }
            (Phase::Admitted, true) if self.is_up(Flag::Ahead) => {
                self.renew_if_stale(&record);
                finish_first()
            }
            (Phase::Recovered, true) if self.lower(Flag::Ahead) => {
                self.renew_if_stale(&record);
                finish_first()
            }
            (Phase::Failed | Phase::Due, true)
                if thread.standing().audience == Audience::Person =>
            {
                self.resume_goal(thread);
                self.replace(&record);
                finish_first()
            }
            (_, false) => {
                self.replace(&record);
                Reply::Nothing
            }
            (_, true) => self.answered_by_user(&record),
        }
    }

    /// A prompt that carries a retry keeps its budget. Long after the wait it is new work, whose
    /// record is left only because a hook was killed or the retry's turn was a review.
    pub(super) fn renew_if_stale(&self, record: &Record) {
        if between(record.due, self.now()) > CARRY_LIMIT {
            self.renew_budget();
        }
    }

    /// The user has seen a turn fail, and this is their answer.
    fn answered_by_user(&self, record: &Record) -> Reply {
        self.replace(record);
        let notice = if record.is_pending() {
            Some("secondwind: the previous turn was cut short, and your message takes the place of its retry".to_owned())
        } else if record.phase == Phase::Ended
            && (record.class.is_transient() || record.retries > 0)
        {
            match self.recovery.journal.last(self.turn.session_scope()) {
                Some(entry) if entry.outcome == Handling::Stopped(Reason::NoTask) => {
                    return Reply::Nothing;
                }
                Some(entry) if matches!(entry.outcome, Handling::Stopped(_)) => {
                    Some(format!("In the previous turn, secondwind {entry}"))
                }
                _ => None,
            }
        } else {
            return Reply::Nothing;
        };
        Reply::Brief {
            notice,
            note: CUT_SHORT,
        }
    }

    /// The prompt voids any retry, and has a budget of its own.
    pub(super) fn replace(&self, record: &Record) {
        self.close();
        self.note_replaced(record);
    }

    pub(super) fn note_replaced(&self, record: &Record) {
        if record.is_pending() && (record.retries > 0 || record.run != self.turn.run()) {
            self.note_on(record, Handling::Stopped(Reason::Superseded));
        }
    }
}
