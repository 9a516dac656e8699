//! One retry budget in a store, and its scope-wide operations.

use std::time::SystemTime;

use super::claim::Attempt;
use super::{Due, Failed, GiveUp, Phase, Policy, Record, Ticket};
use crate::Failure;
use crate::classify::History;
use crate::clock::later;
use crate::store::{self, ScopeId, Store, StoreError};

/// A retry budget that any number of threads and processes can share.
#[derive(Debug)]
pub struct Scope<'a, S> {
    store: &'a S,
    id: ScopeId,
    pub(super) policy: &'a Policy,
}

/// A reported failure, restored by [`Scope::resume`].
#[derive(Debug)]
pub enum Resumed<'a, S> {
    /// No retry has been claimed for it.
    Failed(Failed<'a, S>),
    /// Its wait is over.
    Due(Due<'a, S>),
}

impl<'a, S: Store> Scope<'a, S> {
    /// The scope `id` in `store`, governed by `policy`.
    pub fn new(store: &'a S, id: ScopeId, policy: &'a Policy) -> Self {
        Self { store, id, policy }
    }

    /// The scope's key in its store.
    pub fn id(self) -> ScopeId {
        self.id
    }

    /// The store that holds it.
    pub fn store(self) -> &'a S {
        self.store
    }

    /// The policy that governs it.
    pub fn policy(self) -> &'a Policy {
        self.policy
    }

    /// Creates the state for a failure of one of several concurrent operations that share the
    /// budget.
    pub fn fail(self, failure: Failure, ticket: Ticket) -> Failed<'a, S> {
        Failed::new(
            Attempt {
                scope: self,
                ticket,
                exclusive: false,
            },
            failure,
        )
    }

    /// Records the newest failure of a single task, and returns the updated record.
    ///
    /// It invalidates the retries of earlier failures. Consecutive reports of one `ticket` get at
    /// most one retry. The budget carries over into a new `run` of the task, unless retrying had
    /// already stopped, in which case something other than a retry began that run.
    pub fn report(
        self,
        failure: Failure,
        ticket: Ticket,
        run: u64,
        now: SystemTime,
    ) -> Result<(Failed<'a, S>, Record), GiveUp> {
        self.report_with(failure, History::default(), ticket, run, now)
    }

    /// The same as [`report`](Self::report), and stores `history` to classify the next failure.
    pub fn report_with(
        self,
        failure: Failure,
        history: History,
        ticket: Ticket,
        run: u64,
        now: SystemTime,
    ) -> Result<(Failed<'a, S>, Record), GiveUp> {
        let record = self.update(now, |slot| {
            slot.take_if(|old| !old.carries_into(run));
            match slot {
                Some(old) if old.phase == Phase::Cancelled => return Err(GiveUp::Cancelled),
                Some(old) if old.ticket == ticket => return Err(GiveUp::Superseded),
                _ => {}
            }
            let record = slot.get_or_insert_with(|| Record::new(ticket, failure.class, now));
            record.ticket = ticket;
            record.class = failure.class;
            record.run = run;
            record.history = history;
            record.reported = Some(now);
            record.reports = record.reports.saturating_add(1);
            self.policy.update_outage(record, now);
            record.enter(Phase::Failed, now, self.policy.ttl);
            Ok(record.clone())
        })?;
        Ok((
            Failed::new(
                Attempt {
                    scope: self,
                    ticket,
                    exclusive: true,
                },
                failure,
            ),
            record,
        ))
    }

    /// Restores the state in which another process left a [reported](Self::report) failure.
    pub fn resume(
        self,
        failure: Failure,
        ticket: Ticket,
        now: SystemTime,
    ) -> Result<Resumed<'a, S>, GiveUp> {
        let attempt = Attempt {
            scope: self,
            ticket,
            exclusive: true,
        };
        let mut record = self
            .record(now)?
            .filter(|record| record.ticket == ticket)
            .ok_or(GiveUp::Superseded)?;
        match record.phase {
            Phase::Failed => Ok(Resumed::Failed(Failed::new(attempt, failure))),
            Phase::Due => {
                let since = record.outage(now).since;
                let retry_timeout = self
                    .policy
                    .retry_timeout
                    .filter(|_| !self.policy.excludes_suspend);
                let deadline = retry_timeout.map(|retry_timeout| later(since, retry_timeout));
                Ok(Resumed::Due(Due::resumed(attempt, &record, deadline)))
            }
            Phase::Cancelled => Err(GiveUp::Cancelled),
            _ => Err(GiveUp::Superseded),
        }
    }

    /// Whether a retry that has just arrived is still expected. Each sent retry is admitted once.
    pub fn admit(self, now: SystemTime) -> Result<bool, StoreError> {
        self.admit_if(now, |_| true)
    }

    /// The same as [`admit`](Self::admit), but only if `predicate` accepts the record.
    pub fn admit_if(
        self,
        now: SystemTime,
        predicate: impl Fn(&Record) -> bool,
    ) -> Result<bool, StoreError> {
        self.update(now, |slot| {
            let sent = slot
                .as_mut()
                .filter(|record| record.phase == Phase::Sent && predicate(record));
            Ok(sent
                .map(|record| record.enter(Phase::Admitted, now, self.policy.ttl))
                .is_some())
        })
    }

    /// Records progress, which resets the retry timeout and the backoff but not the budget.
    pub fn progress(self, now: SystemTime) -> Result<(), StoreError> {
        self.update(now, |slot| {
            if let Some(record) = slot {
                record.recover(now, self.policy.ttl);
            }
            Ok(())
        })
    }

    /// Ends the outage of a retry that has been sent and has not arrived, because other work has
    /// completed a request meanwhile. The retry stays valid.
    #[cfg(feature = "cli")]
    pub(crate) fn end_outage(self, now: SystemTime) -> Result<(), StoreError> {
        self.update(now, |slot| {
            if let Some(record) = slot.as_mut().filter(|record| record.phase == Phase::Sent) {
                record.outage = None;
            }
            Ok(())
        })
    }

    /// Records that one of several operations has succeeded, after `retries` retries of its own.
    ///
    /// This counts as [progress](Self::progress), and refunds `retries` to the budget, or one if
    /// `retries` is zero. A budget that is full and has no outage is only read.
    pub fn succeeded(self, retries: u32, now: SystemTime) -> Result<(), StoreError> {
        let refill = if self.policy.refills {
            retries.max(1)
        } else {
            0
        };
        self.update(now, |slot| {
            let needs_update =
                |record: &&mut Record| record.outage.is_some() || record.retries.min(refill) > 0;
            if let Some(record) = slot.as_mut().filter(needs_update) {
                record.retries = record.retries.saturating_sub(refill);
                record.recover(now, self.policy.ttl);
            }
            Ok(())
        })
    }

    /// Ends the running backoffs at their next poll, and returns the previous record if one ran.
    ///
    /// This also ends a `Retry-After` delay or a usage-limit wait, which [`Record::hint_left`]
    /// reports. If the limit still applies, it is waited for again.
    pub fn hurry(self, now: SystemTime) -> Result<Option<Record>, StoreError> {
        self.update(now, |slot| {
            let Some(record) = slot
                .as_mut()
                .filter(|record| record.phase == Phase::Waiting)
            else {
                return Ok(None);
            };
            let before = record.clone();
            record.hurries = record.hurries.wrapping_add(1);
            record.due = now;
            // A usage-limit wait sets `outage.since` to the reset time, which is still in the
            // future.
            (record.outage).take_if(|outage| outage.awaited_reset && outage.since > now);
            Ok(Some(before))
        })
    }

    /// Invalidates every claim, and returns the previous record. No retry is refunded.
    pub fn cancel(self, now: SystemTime) -> Result<Option<Record>, StoreError> {
        self.cancel_if(now, |_| true)
    }

    /// The same as [`cancel`](Self::cancel), but only if `predicate` accepts the record.
    pub fn cancel_if(
        self,
        now: SystemTime,
        predicate: impl Fn(&Record) -> bool,
    ) -> Result<Option<Record>, StoreError> {
        self.update(now, |slot| {
            let before = slot.clone();
            if let Some(record) = slot.as_mut().filter(|record| predicate(record)) {
                record.epoch = record.epoch.wrapping_add(1);
                record.enter(Phase::Cancelled, now, self.policy.ttl);
            }
            Ok(before)
        })
    }

    /// Invalidates every claim, resets the budget, and returns the previous record.
    pub fn reset(self, now: SystemTime) -> Result<Option<Record>, StoreError> {
        self.reset_if(now, |_| true)
    }

    /// The same as [`reset`](Self::reset), but only if `predicate` accepts the record.
    pub fn reset_if(
        self,
        now: SystemTime,
        predicate: impl Fn(&Record) -> bool,
    ) -> Result<Option<Record>, StoreError> {
        self.update(now, |slot| {
            Ok(slot
                .take_if(|record| predicate(record))
                .or_else(|| slot.clone()))
        })
    }

    /// Records that the reported failure `ticket` gets no retry, or that the sent retry will not
    /// arrive. A newer failure is not affected.
    pub fn give_up(self, ticket: Ticket, now: SystemTime) {
        // A write that fails only leaves a record to expire.
        let _: Result<(), StoreError> = self.update(now, |slot| {
            if let Some(record) = slot
                .as_mut()
                .filter(|record| record.ticket == ticket && record.is_pending())
            {
                record.enter(Phase::Ended, now, self.policy.ttl);
            }
            Ok(())
        });
    }

    /// The scope's record, unless it has none or it has expired.
    pub fn record(self, now: SystemTime) -> Result<Option<Record>, StoreError> {
        self.update(now, |slot| Ok(slot.clone()))
    }

    pub(super) fn update<T, E: From<StoreError>>(
        self,
        now: SystemTime,
        change: impl Fn(&mut Option<Record>) -> Result<T, E>,
    ) -> Result<T, E> {
        store::update(self.store, self.id, now, change)
    }
}

/// Deletes every expired scope that is not updated concurrently, and returns the deleted ids.
pub fn purge(store: &impl Store, now: SystemTime) -> Result<Vec<ScopeId>, StoreError> {
    let mut purged = Vec::new();
    for (id, record) in store.expired(now)? {
        if store.swap(id, Some(&record), None)? {
            purged.push(id);
        }
    }
    Ok(purged)
}

// Derived impls would require the store itself to be `Copy`.
impl<S> Clone for Scope<'_, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Scope<'_, S> {}
