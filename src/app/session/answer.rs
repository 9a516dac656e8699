//! A turn is about to end: with an answer, with silence, or with an error as the assistant's text.

use std::time::Duration;

use super::budget::{Budget, hasty};
use super::continuation::{AFTER_SILENCE, TEXT};
use super::{Answer, Handling, Reason, Recovery, Reply, Thread, Turn};
use crate::classify::History;
use crate::retry::{Continued, Phase, Ticket};
use crate::store::Store;
use crate::{Failure, FailureClass};

/// The longest wait that may be set: the `Stop` hook's time-out of 120 s, less 5 s in reserve.
pub const STOP_TIME_LIMIT: Duration = Duration::from_secs(115);

/// The class under which an empty reply is waited for and recorded.
const SILENCE: FailureClass = FailureClass::Stream;

impl<S: Store> Recovery<'_, S> {
    pub(super) fn answered(&self, turn: &Turn, answer: Answer, thread: &mut dyn Thread) -> Reply {
        let texts = self.budget(turn, turn.text_scope(), &self.rules.texts);
        match answer {
            Answer::Real => self.finished(turn, thread),
            Answer::Error {
                failure,
                ticket,
                already_continued,
            } => {
                let class = failure.class;
                let permit = texts.retry_text(failure, ticket, already_continued);
                texts.continue_or_stop(permit, class, TEXT)
            }
            Answer::Empty(ticket) => {
                // Under a goal the host starts one turn after another, so each must wait longer.
                let has_goal = thread.has_active_goal();
                thread.disconnect();
                let is_awaiting_user = thread.is_awaiting_user();
                if is_awaiting_user && !has_goal {
                    return self.finished(turn, thread);
                }
                let policy = if has_goal {
                    self.rules.texts
                } else {
                    hasty(&self.rules.texts)
                };
                let policy = policy.with_max_retries(u32::MAX);
                let silence = self.budget(turn, turn.silence_scope(), &policy);
                let permit = silence.retry_silence(ticket, has_goal, is_awaiting_user);
                silence.continue_or_stop(permit, SILENCE, AFTER_SILENCE)
            }
        }
    }

    /// Closes the turn's budgets, and says so if retries got it here.
    fn finished(&self, turn: &Turn, thread: &mut dyn Thread) -> Reply {
        let budget = |id| self.budget(turn, id, &self.rules.requests);
        let saved = [turn.scope(), turn.text_scope(), turn.silence_scope()]
            .into_iter()
            .filter_map(|id| budget(id).close())
            .inspect(|record| budget(turn.scope()).withdraw_pending(record, thread))
            .filter(|record| {
                // A host may also run a turn for a shell command, which no retry has saved.
                let is_overtaken = record.phase == Phase::Waiting
                    || (record.phase == Phase::Failed && record.run != turn.run());
                if is_overtaken {
                    budget(turn.scope()).note_on(record, Handling::Stopped(Reason::Superseded));
                }
                record.retries > 0 && record.carries_into(turn.run()) && !is_overtaken
            })
            .map(|record| (record.class, record.retries))
            .reduce(|(class, some), (_, more)| (class, some.saturating_add(more)));
        saved.map_or(Reply::Nothing, |(class, retries)| {
            let session = budget(turn.scope());
            let entry = session.note(session.entry(class, retries, Handling::Saved));
            Reply::Notice(format!("secondwind {entry}"))
        })
    }
}

impl<S: Store> Budget<'_, S> {
    fn retry_text(
        &self,
        failure: Failure,
        ticket: Ticket,
        already_continued: bool,
    ) -> Result<Continued, Reason> {
        self.open()?;
        self.heed_pause()?;
        if already_continued
            && self.record()?.is_none_or(|record| record.retries == 0)
            && !self.follows_silence()?
        {
            return Err(Reason::OtherHook);
        }
        let class = failure.class;
        let due = self.wait_out(self.scope.fail(failure, ticket), class, None)?;
        Ok(due.proceed(self.now())?)
    }

    /// Whether we continued this turn after an empty reply.
    fn follows_silence(&self) -> Result<bool, Reason> {
        let silence =
            self.recovery
                .budget(self.turn, self.turn.silence_scope(), self.scope.policy());
        Ok(silence
            .record()?
            .is_some_and(|record| record.run == self.turn.run()))
    }

    /// Silence can be meant, so a turn is continued once, and never if it `is_awaiting_user`.
    fn retry_silence(
        &self,
        ticket: Ticket,
        has_goal: bool,
        is_awaiting_user: bool,
    ) -> Result<Continued, Reason> {
        self.open()?;
        self.heed_pause()?;
        let is_repeated = self.follows_silence()?;
        if is_repeated && !has_goal {
            self.close();
            return Err(Reason::Silence);
        }
        let (failed, _) = self.enter(Failure::new(SILENCE), History::default(), ticket)?;
        let due = self.wait_out(failed, SILENCE, None)?;
        if is_repeated || is_awaiting_user {
            // The goal starts the next turn, now that the wait is over.
            due.hand_over(self.now())?;
            return Err(Reason::Superseded);
        }
        Ok(due.proceed(self.now())?)
    }

    fn continue_or_stop(
        &self,
        permit: Result<Continued, Reason>,
        class: FailureClass,
        text: &str,
    ) -> Reply {
        let reason = match permit {
            Ok(permit) => {
                self.note(self.entry(class, permit.number(), Handling::Continued));
                return Reply::Continue(permit, text.to_owned());
            }
            Err(reason) if reason.is_recorded_by_its_cause() => return Reply::Nothing,
            Err(reason) => reason,
        };
        self.note(self.refusal(class, reason));
        // The turn is over, and the next may compact before its prompt hook renews the budget.
        self.recovery
            .budget(self.turn, self.turn.scope(), self.scope.policy())
            .close();
        // A failure that claimed nothing leaves no record, whose expiry would lower the flags.
        if reason != Reason::Store && self.record() == Ok(None) {
            self.close();
        }
        match reason {
            Reason::Permanent | Reason::OtherHook | Reason::Store => Reply::Nothing,
            _ => Reply::Notice(format!("secondwind gave up: {reason} ({class})")),
        }
    }
}
