//! One budget of a session, and the steps that every kind of failure takes through it.

use std::time::{Duration, SystemTime};

use super::continuation::Tag;
use super::flags::forget;
use super::{Entry, Flag, GateKey, Handling, Reason, Recovery, Role, Turn};
use crate::classify::History;
use crate::retry::{self, Due, Failed, Record, Scope, Ticket, Waiting};
use crate::store::{ScopeId, Store};
use crate::{Failure, FailureClass, Policy};

/// How soon a wait notices that it was cancelled.
pub(super) const NAP: Duration = Duration::from_millis(400);

/// A budget, seen from one turn.
pub(super) struct Budget<'a, S> {
    pub(super) recovery: &'a Recovery<'a, S>,
    pub(super) turn: &'a Turn,
    pub(super) scope: Scope<'a, S>,
}

impl<S: Store> Recovery<'_, S> {
    pub(super) fn budget<'a>(
        &'a self,
        turn: &'a Turn,
        id: ScopeId,
        policy: &'a Policy,
    ) -> Budget<'a, S> {
        Budget {
            recovery: self,
            turn,
            scope: Scope::new(self.store, id, policy),
        }
    }
}

impl<'a, S: Store> Budget<'a, S> {
    pub(super) fn now(&self) -> SystemTime {
        self.recovery.clock.now()
    }

    /// Readies the budget for a failure, and clears out those that have expired. Without its flags
    /// nothing could cancel a retry, so none may be made if this fails.
    pub(super) fn open(&self) -> Result<(), Reason> {
        for id in retry::purge(self.scope.store(), self.now()).unwrap_or_default() {
            forget(self.recovery.flags, id);
            // This budget's entry is already that of the new failure.
            if id != self.scope.id() {
                self.recovery.tasks.remove(id);
            }
            // Its session may have had a new failure since the purge.
            if matches!(self.scope.store().load(id), Ok(Some(_))) {
                let _ = self
                    .recovery
                    .budget(self.turn, id, self.scope.policy())
                    .mark();
            }
        }
        if !self.is_up(Flag::Known) {
            // The store may have been too busy to delete the record when the budget was closed.
            // The flag is read again, in case another hook has since opened the budget and used it.
            let is_left_over =
                |left: &Record| left.run != self.turn.run() && !self.is_up(Flag::Known);
            self.scope.reset_if(self.now(), is_left_over)?;
        }
        self.mark()
    }

    /// Makes `failure` the newest of a budget that is [open](Self::open).
    pub(super) fn enter(
        &self,
        failure: Failure,
        history: History,
        ticket: Ticket,
    ) -> Result<(Failed<'a, S>, Record), Reason> {
        let (run, now) = (self.turn.run(), self.now());
        let entered = self.scope.report_with(failure, history, ticket, run, now)?;
        // Another process may just have purged the old record, and its flags.
        self.mark()?;
        Ok(entered)
    }

    /// Raises the flags that make healthy events look at the budget.
    fn mark(&self) -> Result<(), Reason> {
        self.raise(Flag::Known)?;
        self.raise(Flag::Failing)
    }

    /// Forgets the budget and its task, and returns its record if it had one.
    pub(super) fn close(&self) -> Option<Record> {
        if self.is_up(Flag::Known) {
            self.recovery.tasks.remove(self.scope.id());
        }
        self.renew_budget()
    }

    /// Deletes the budget's flags and record, and returns that. Its task stays in the index.
    pub(super) fn renew_budget(&self) -> Option<Record> {
        forget(self.recovery.flags, self.scope.id())
            .then(|| self.scope.reset(self.now()).map_err(Reason::from).ok()?)?
    }

    pub(super) fn record(&self) -> Result<Option<Record>, Reason> {
        Ok(self.scope.record(self.now())?)
    }

    pub(super) fn raise(&self, flag: Flag) -> Result<(), Reason> {
        Ok(self.recovery.flags.raise(self.scope.id(), flag)?)
    }

    pub(super) fn lower(&self, flag: Flag) -> bool {
        self.recovery.flags.lower(self.scope.id(), flag)
    }

    pub(super) fn is_up(&self, flag: Flag) -> bool {
        self.recovery.flags.is_up(self.scope.id(), flag)
    }

    /// The key of the flag that says where the message `tag` is.
    pub(super) fn message_id(&self, tag: Tag) -> ScopeId {
        ScopeId::of(&[&self.turn.session, "message", &tag.to_string()])
    }

    pub(super) fn heed_pause(&self) -> Result<(), Reason> {
        if self.recovery.flags.is_paused(self.turn.session_scope()) {
            return Err(Reason::Paused);
        }
        Ok(())
    }

    /// Claims a retry, and begins its wait.
    pub(super) fn begin_wait<'f>(
        &self,
        failed: Failed<'f, S>,
        class: FailureClass,
    ) -> Result<Waiting<'f, S>, Reason> {
        let claimed = failed.claim(self.now())?;
        let (number, delay) = (claimed.number(), claimed.delay());
        log::info!(
            "{:.8}: retry {number} ({class}) waits {delay:.1?}",
            self.scope.id().to_string()
        );
        self.recovery.journal.waiting(class, delay);
        Ok(claimed.wait(self.now())?)
    }

    /// Claims a retry and sleeps until it is due, at the outage's `gate` if there is one.
    pub(super) fn wait_out<'f>(
        &'f self,
        failed: Failed<'f, S>,
        class: FailureClass,
        gate: Option<&GateKey<'_>>,
    ) -> Result<Due<'f, S>, Reason> {
        let waiting = self.begin_wait(failed, class)?;
        let waiting = match gate {
            Some(key) => self.recovery.gates.join(waiting, key, self.now()),
            None => waiting,
        };
        let nap = |left: Duration| {
            self.recovery.clock.sleep(left.min(NAP));
            left.min(NAP)
        };
        let due = waiting.finish(|| self.now(), nap)?;
        self.wait_for_comparison();
        Ok(due)
    }

    /// Asks `check` until it answers or `limit` has passed: eagerly at first, then at leisure.
    pub(super) fn poll<T>(
        &self,
        limit: Duration,
        mut check: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        let mut waited = Duration::ZERO;
        loop {
            if let answer @ Some(_) = check() {
                return answer;
            }
            if waited >= limit {
                return None;
            }
            let nap = (waited / 4).clamp(Duration::from_millis(10), NAP);
            self.recovery.clock.sleep(nap);
            waited += nap;
        }
    }

    /// Decides that the failure `ticket` gets no retry, and records why.
    pub(super) fn abandon(&self, ticket: Ticket, class: FailureClass, reason: Reason) -> Entry {
        self.scope.give_up(ticket, self.now());
        self.note(self.refusal(class, reason))
    }

    /// The journal's line for a failure that is not retried.
    pub(super) fn refusal(&self, class: FailureClass, reason: Reason) -> Entry {
        // A store that is locked would hold the turn up a second time.
        let record = (reason != Reason::Store).then(|| self.record().ok()?);
        let retries = record.flatten().map_or(0, |record| record.retries);
        self.entry(class, retries, Handling::Stopped(reason))
    }

    pub(super) fn entry(&self, class: FailureClass, retries: u32, outcome: Handling) -> Entry {
        Entry {
            at: self.now(),
            class,
            retries,
            outcome,
        }
    }

    /// Records what became of the newest failure of `record`.
    pub(super) fn note_on(&self, record: &Record, outcome: Handling) -> Entry {
        self.note(self.entry(record.class, record.retries, outcome))
    }

    pub(super) fn note(&self, entry: Entry) -> Entry {
        let owner = match self.turn.role {
            Role::SubAgent(_) => self.turn.scope(),
            Role::Main | Role::Review => self.turn.session_scope(),
        };
        log::info!("{:.8}: {entry}", owner.to_string());
        self.recovery.journal.record(owner, entry);
        entry
    }
}

/// `policy` with no wait but what the server asked for.
pub(super) fn hasty(policy: &Policy) -> Policy {
    policy
        .with_max_delay(Duration::ZERO)
        .with_jitter(Duration::ZERO)
}
