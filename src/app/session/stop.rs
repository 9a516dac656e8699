//! The user or the host calls the retrying off.

use std::time::Duration;

use super::send::sent_tag;
use super::{Entry, Flag, Handling, Presence, Reason, Recovery, Reply, Role, Thread, Turn};
use crate::clock::between;
use crate::retry::{Phase, Record, Scope};
use crate::store::{ScopeId, Store, StoreError};

/// The longest that a host takes from interrupting its turn to closing the session, when it quits.
const QUIT_TIME: Duration = Duration::from_secs(2);

impl<S: Store> Recovery<'_, S> {
    /// Calls off the retry of the budget `id` from outside, and returns its record if one was to come.
    ///
    /// One that has arrived is left alone, or its turn would pass for new work with a new budget.
    pub fn call_off(&self, id: ScopeId, reason: Reason) -> Result<Option<Record>, StoreError> {
        self.cancel_if(id, reason, Record::is_pending)
    }

    /// Cancels the budget `id` if its record satisfies `predicate`, records `reason`, and returns
    /// that record.
    pub(super) fn cancel_if(
        &self,
        id: ScopeId,
        reason: Reason,
        predicate: impl Fn(&Record) -> bool,
    ) -> Result<Option<Record>, StoreError> {
        let now = self.clock.now();
        let scope = Scope::new(self.store, id, &self.rules.requests);
        let pending = scope.cancel_if(now, &predicate)?.filter(&predicate);
        Ok(pending.inspect(|record| {
            if matches!(record.phase, Phase::Sent | Phase::Admitted)
                && let Err(error) = self.flags.raise(id, Flag::Recalled)
            {
                log::warn!("a turn that the retry begins will pass for new work: {error}");
            }
            let entry = Entry {
                at: now,
                class: record.class,
                retries: record.retries,
                outcome: Handling::Stopped(reason),
            };
            self.journal.record(id, entry);
        }))
    }

    pub(super) fn interrupted(&self, turn: &Turn, thread: &mut dyn Thread) -> Reply {
        let reply = self.stop(turn, Reason::Interrupted, |_, _| true, thread);
        self.withdraw_sub_agent_messages(turn, thread);
        reply
    }

    /// Withdraws each order to resume a sub-agent that the interrupted session has not received.
    /// It would otherwise reach the model after the user's next request.
    fn withdraw_sub_agent_messages(&self, turn: &Turn, thread: &mut dyn Thread) {
        let session = turn.session_scope();
        self.flags.lower(session, Flag::ChildStopped);
        for task in self.tasks.list() {
            if !task.is_in_session(session) || task.scope() == session {
                continue;
            }
            let budget = self.budget(turn, task.scope(), &self.rules.requests);
            if let Ok(Some(record)) = budget.record()
                && let Some(tag) = sent_tag(&record)
                && self.flags.is_up(budget.message_id(tag), Flag::ForParent)
            {
                // The budget is not cancelled, so the host's own retries are still held.
                budget.scope.give_up(record.ticket, self.clock.now());
                let outcome = Handling::Stopped(Reason::Interrupted);
                let entry = budget.entry(record.class, record.retries, outcome);
                self.journal.record(task.scope(), entry);
                budget.withdraw(tag, thread);
            }
        }
    }

    pub(super) fn closed(&self, turn: &Turn, thread: &mut dyn Thread) -> Reply {
        self.flags.lower(turn.session_scope(), Flag::ChildStopped);
        if self.known_scopes(turn).next().is_none() {
            return Reply::Nothing;
        }
        match thread.presence() {
            Presence::Running => Reply::Nothing,
            // The queue outlasts a restart, so a continuation that is in it still runs.
            Presence::Restarting => self.stop(
                turn,
                Reason::HostRestarted,
                |id, record| record.phase != Phase::Sent || id != turn.scope(),
                thread,
            ),
            Presence::Gone => {
                self.blame_the_quit(turn);
                self.stop(turn, Reason::Closed, |_, _| true, thread)
            }
        }
    }

    /// A host that quits first interrupts its turn, which looks like Esc until the session closes.
    fn blame_the_quit(&self, turn: &Turn) {
        let is_part_of_it = |entry: &Entry| {
            entry.outcome == Handling::Stopped(Reason::Interrupted)
                && between(entry.at, self.clock.now()) < QUIT_TIME
        };
        if let Some(entry) = self
            .journal
            .last(turn.session_scope())
            .filter(is_part_of_it)
        {
            let outcome = Handling::Stopped(Reason::Closed);
            self.journal
                .correct(turn.session_scope(), Entry { outcome, ..entry });
        }
    }

    fn stop(
        &self,
        turn: &Turn,
        reason: Reason,
        meant: impl Fn(ScopeId, &Record) -> bool,
        thread: &mut dyn Thread,
    ) -> Reply {
        for id in self.known_scopes(turn) {
            let budget = self.budget(turn, id, &self.rules.requests);
            // A give-up stays one, so that the next prompt still hears of it.
            let meant = |record: &Record| record.phase != Phase::Ended && meant(id, record);
            budget.lower(Flag::Recalled);
            match budget.scope.cancel_if(self.clock.now(), meant) {
                Ok(Some(record)) if record.is_pending() && meant(&record) => {
                    // A reply continues a turn at once, so only a request's retry can be under way.
                    let is_reply = [turn.text_scope(), turn.silence_scope()].contains(&id);
                    // Under a goal, the host's next turn is the retry of an empty reply.
                    let is_next_turn = reason == Reason::Interrupted && record.run != turn.run();
                    let has_started =
                        record.phase == Phase::Sent || (record.phase == Phase::Due && is_next_turn);
                    if !(is_reply && has_started) {
                        budget.note_on(&record, Handling::Stopped(reason));
                    }
                    budget.withdraw_pending(&record, thread);
                }
                Ok(_) => {}
                Err(error) => {
                    log::warn!("cannot call a retry off: {error}");
                    // With its flag down, a continuation that still comes is vetoed.
                    budget.lower(Flag::Known);
                }
            }
        }
        Reply::Nothing
    }

    /// The budgets that may have a wait in `turn`. A review runs as a turn of the main thread.
    fn known_scopes(&self, turn: &Turn) -> impl Iterator<Item = ScopeId> {
        let review = Turn {
            role: Role::Review,
            ..turn.clone()
        };
        let others = [turn.text_scope(), turn.silence_scope(), review.scope()];
        let others = others.into_iter().filter(|_| turn.role == Role::Main);
        (others.chain([turn.scope()])).filter(|id| self.flags.is_up(*id, Flag::Known))
    }
}
