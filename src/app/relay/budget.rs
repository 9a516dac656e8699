//! The retries of one turn, and their lines in the journal.

use std::time::Duration;

use super::troubles::{Trouble, Troubles};
use crate::app::session::{Entry, GateKey, Gates, Handling, Journal, Reason};
use crate::classify::{ResponseOutput, Revision};
use crate::retry::{Claimed, Continued, Due, Progress, Scope, Ticket, Waiting};
use crate::store::{ScopeId, Store};
use crate::{Clock, Failure, FailureClass};

/// The work that a request belongs to.
#[derive(Debug, Clone, Copy)]
pub struct Requester<'a> {
    /// Its session, which the user can pause, and under which outcomes are recorded.
    pub session: ScopeId,
    /// Identifies its turn. Each turn has a budget of its own.
    pub turn: u64,
    /// A hash that changes when its credentials do. It is kept in memory only.
    pub credentials: u64,
    /// Its provider and model, if they are known.
    pub gate: Option<GateKey<'a>>,
}

/// The budget that a request's retries come from.
pub struct TurnBudget<'a, S> {
    /// The thread's scope.
    pub scope: Scope<'a, S>,
    /// Whose request it is.
    pub origin: Requester<'a>,
    /// Where waits for the same outage meet.
    pub gates: Gates<'a, S>,
    /// Draws the tickets of the request's failures.
    pub tickets: fastrand::Rng,
    /// The time.
    pub clock: &'a dyn Clock,
    /// Where outcomes are recorded.
    pub journal: &'a dyn Journal,
    /// Shared by all requests.
    pub troubles: &'a Troubles,
}

impl<'a, S: Store> TurnBudget<'a, S> {
    /// Notes a failure, and revises it by what happened before it in this turn.
    pub(super) fn judge(&self, failure: Failure, output: ResponseOutput) -> Failure {
        let now = self.clock.now();
        if self.troubles.open(self.scope.id(), self.origin.turn)
            && let Err(error) = self.scope.reset(now)
        {
            log::warn!("cannot renew the budget for a new turn: {error}");
        }
        self.retract_interruption();
        let since = self
            .update(|trouble| trouble.failed_at.replace(now))
            .flatten();
        let others_succeeded = (self.origin.gate.zip(since))
            .is_some_and(|(key, since)| self.gates.succeeded_since(&key, since, now));
        let revised = self.update(|trouble| {
            trouble.revise(
                failure.clone(),
                output,
                self.origin.credentials,
                others_succeeded,
            )
        });
        revised.unwrap_or(failure)
    }

    /// Claims a retry for `failure`, and returns its number with its wait.
    pub(super) fn start_wait(
        &mut self,
        failure: &Failure,
    ) -> Result<(u32, Waiting<'a, S>), Reason> {
        let claimed = self.claim(failure)?;
        let (number, delay, class) = (claimed.number(), claimed.delay(), failure.class);
        log::info!(
            "retry {number} in {delay:?} ({class}, by the rule {})",
            failure.rule
        );
        self.journal.waiting(class, delay);
        let now = self.clock.now();
        let waiting = claimed.wait(now)?;
        Ok(match &self.origin.gate {
            Some(key) => (number, self.gates.join(waiting, key, now)),
            None => (number, waiting),
        })
    }

    /// Leaves the wait for `failure` to the turn's next request, if the budget allows a retry.
    pub(super) fn defer(&mut self, failure: &Failure) -> Result<(), Reason> {
        // That request may never come, so no claim is left standing for it.
        self.claim(failure)?.roll_back(self.clock.now());
        self.update(|trouble| trouble.deferred = Some(failure.clone()));
        Ok(())
    }

    /// The failure that this request is to wait out before it is sent.
    pub(super) fn take_deferred(&self) -> Option<Failure> {
        self.update(|trouble| trouble.deferred.take())?
    }

    pub(super) fn poll(
        &self,
        waiting: Waiting<'a, S>,
        slept: Duration,
    ) -> Result<Progress<'a, S>, Reason> {
        Ok(waiting.poll(slept, self.clock.now())?)
    }

    /// Commits to the retry, and records it as `outcome`.
    pub(super) fn proceed(
        &self,
        due: Due<'a, S>,
        class: FailureClass,
        outcome: Handling,
    ) -> Result<Continued, Reason> {
        let permit = due.proceed(self.clock.now())?;
        self.note(class, permit.number(), outcome);
        Ok(permit)
    }

    /// The client hung up during the wait for retry `number`.
    pub(super) fn abandon(&self, waiting: Waiting<'a, S>, class: FailureClass, number: u32) {
        waiting.abandon(self.clock.now());
        let entry = self.note(class, number, Handling::Stopped(Reason::Interrupted));
        self.update(|trouble| trouble.interruption = Some(entry));
    }

    /// A client also hangs up to add a message to its request. Then the turn goes on, so the
    /// journal must not say that it was interrupted. Tells whether that has happened.
    fn retract_interruption(&self) -> bool {
        let Some(mut entry) = self.update(|trouble| trouble.interruption.take()).flatten() else {
            return false;
        };
        if self.journal.last(self.origin.session) == Some(entry) {
            entry.outcome = Handling::Resent;
            self.journal.correct(self.origin.session, entry);
        }
        true
    }

    /// Records why no retry follows.
    pub(super) fn stopped(&self, class: FailureClass, reason: Reason) {
        let reason = reason.revised(self.update(|trouble| trouble.revision).flatten());
        log::info!("no retry ({class}): {reason}");
        // A cancel is recorded by whoever made it.
        if reason == Reason::Cancelled {
            return;
        }
        // The client's own retries fail too, and are no news.
        if self.update(|trouble| std::mem::replace(&mut trouble.is_given_up, true)) == Some(true) {
            return;
        }
        let entry = self.build_stopped_entry(class, reason);
        self.journal.record(self.origin.session, entry);
    }

    /// Sets the outcome to record if the client does not retry the failed response.
    pub(super) fn set_pending_outcome(&self, class: FailureClass, reason: Reason) {
        let outcome = (self.origin.session, self.build_stopped_entry(class, reason));
        self.update(|trouble| trouble.pending_outcome = (!trouble.is_given_up).then_some(outcome));
    }

    /// Discards this turn's pending outcome, since the client has retried. Records an earlier turn's.
    pub(super) fn resolve_pending_outcome(&self) {
        let outcome = (self.troubles).take_previous_turn_outcome(self.scope.id(), self.origin.turn);
        if let Some((session, entry)) = outcome {
            self.journal.record(session, entry);
        }
    }

    /// Counts a failed response to the client, and returns the number of consecutive ones.
    pub(super) fn count_client_failure(&self) -> u32 {
        let count = self.update(|trouble| {
            trouble.client_failure_count = trouble.client_failure_count.saturating_add(1);
            trouble.client_failure_count
        });
        count.unwrap_or(1)
    }

    pub(super) fn reset_client_failure_count(&self) {
        self.update(|trouble| trouble.client_failure_count = 0);
    }

    /// The limit on billed answers or empty streams that this outage has reached, if any.
    pub(super) fn find_exceeded_limit(&self) -> Option<Revision> {
        self.update(|trouble| trouble.history.find_exceeded_limit())?
    }

    fn build_stopped_entry(&self, class: FailureClass, reason: Reason) -> Entry {
        let at = self.clock.now();
        let record = self.scope.record(at).ok().flatten();
        Entry {
            at,
            class,
            retries: record.map_or(0, |record| record.retries),
            outcome: Handling::Stopped(reason),
        }
    }

    /// A request has finished, which ends any outage.
    pub(super) fn finished(&self) {
        let now = self.clock.now();
        let had_failed = self.update(Trouble::close) == Some(true);
        if let Some(key) = self.origin.gate {
            (self.gates).completed(key.model, had_failed, || Some(key.provider.to_owned()), now);
        }
        if !had_failed {
            return;
        }
        let record = self.scope.record(now).ok().flatten();
        let was_resent = self.retract_interruption();
        if let Some(record) = record.filter(|record| was_resent || record.is_pending())
            && self.update(|trouble| std::mem::replace(&mut trouble.is_saved, true)) == Some(false)
        {
            self.note(record.class, record.retries, Handling::Saved);
        }
        if let Err(error) = self.scope.progress(now) {
            log::warn!("cannot note the end of an outage: {error}");
        }
    }

    fn claim(&mut self, failure: &Failure) -> Result<Claimed<'a, S>, Reason> {
        if self.gates.flags.is_paused(self.origin.session) {
            return Err(Reason::Paused);
        }
        let (ticket, now) = (Ticket(self.tickets.u64(..)), self.clock.now());
        let (failed, _) = self
            .scope
            .report(failure.clone(), ticket, self.origin.turn, now)?;
        Ok(failed.claim(now)?)
    }

    fn update<T>(&self, change: impl FnOnce(&mut Trouble) -> T) -> Option<T> {
        self.troubles
            .update(self.scope.id(), self.origin.turn, change)
    }

    fn note(&self, class: FailureClass, retries: u32, outcome: Handling) -> Entry {
        let entry = Entry {
            at: self.clock.now(),
            class,
            retries,
            outcome,
        };
        self.journal.record(self.origin.session, entry);
        entry
    }
}
