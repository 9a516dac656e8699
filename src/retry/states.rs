//! The states of one failure, from the claim to the retry.

use std::time::{Duration, SystemTime};

use super::claim::{Attempt, Claim, ClaimSnapshot};
use super::waiting::{Timer, Waiting};
use super::{GiveUp, Phase, Record};
use crate::clock::{between, later};
use crate::fallback::Stage;
use crate::store::Store;
use crate::store::record::Outage;
use crate::{Failure, FailureClass};

/// A failure for which no retry has been claimed.
#[derive(Debug)]
#[must_use]
pub struct Failed<'a, S> {
    attempt: Attempt<'a, S>,
    failure: Failure,
    deadline: Option<SystemTime>,
    counters: CallCounters,
}

/// The counters of one call. They are kept apart from the shared record, which any other call's
/// success resets.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct CallCounters {
    pub(super) retries: u32,
    was_released: bool,
}

/// A retry that is counted in the store, and whose wait has not begun.
#[derive(Debug)]
#[must_use]
pub struct Claimed<'a, S> {
    claim: Claim<'a, S>,
    delay: Duration,
    timer: Timer,
}

/// A claimed retry whose wait is over.
#[derive(Debug)]
#[must_use]
pub struct Due<'a, S> {
    claim: Claim<'a, S>,
    phase: Phase,
}

/// A permit for one retry. The store already counts the retry as sent.
#[derive(Debug)]
#[must_use]
pub struct Continued {
    number: u32,
    was_released: bool,
}

impl<'a, S: Store> Failed<'a, S> {
    pub(super) fn new(attempt: Attempt<'a, S>, failure: Failure) -> Self {
        Self {
            attempt,
            failure,
            deadline: None,
            counters: CallCounters::default(),
        }
    }

    /// Starts no retry after `deadline`, regardless of the policy's retry timeout.
    pub fn before(mut self, deadline: impl Into<Option<SystemTime>>) -> Self {
        self.deadline = deadline.into();
        self
    }

    pub(super) fn with_counters(mut self, counters: CallCounters) -> Self {
        self.counters = counters;
        self
    }

    /// Takes one retry from the budget, atomically.
    pub fn claim(self, now: SystemTime) -> Result<Claimed<'a, S>, GiveUp> {
        let Attempt {
            scope,
            ticket,
            exclusive,
        } = self.attempt;
        scope.update(now, |slot| {
            if exclusive {
                self.attempt.get_owned_record(slot, Phase::Failed)?;
            }
            let mut record = slot
                .clone()
                .unwrap_or_else(|| Record::new(ticket, self.failure.class, now));
            let claimed = self.charge_budget(&mut record, now);
            if claimed.is_ok() {
                *slot = Some(record);
            } else if exclusive {
                self.attempt.set_phase(slot, Phase::Ended, now);
            }
            Ok::<_, GiveUp>(claimed)
        })?
    }

    /// Ends the failure without a retry.
    pub fn abandon(self, now: SystemTime) {
        self.attempt.abandon(now);
    }

    fn charge_budget(
        &self,
        record: &mut Record,
        now: SystemTime,
    ) -> Result<Claimed<'a, S>, GiveUp> {
        let Attempt { scope, ticket, .. } = self.attempt;
        let policy = scope.policy;
        let mut outage = policy.update_outage(record, now);
        let reset = self.get_awaitable_reset(&outage);
        if reset.is_none() && !self.failure.is_transient() {
            return Err(GiveUp::Permanent);
        }
        if !policy.allows_retry_after(record.retries) {
            return Err(GiveUp::Exhausted);
        }

        let (delay, timer, deadline) = if let Some(reset) = reset {
            let delay = policy.compute_reset_delay(reset, ticket)?;
            let due = later(now, delay);
            outage = Outage {
                since: due,
                waited: Duration::ZERO,
                awaited_reset: true,
                was_released: false,
            };
            record.outage = Some(outage);
            (delay, Timer::Until(due), self.deadline)
        } else {
            let elapsed = outage.elapsed(now);
            let timeout_deadline = policy
                .retry_timeout
                .map(|retry_timeout| later(now, retry_timeout.saturating_sub(elapsed)));
            let deadline = timeout_deadline.into_iter().chain(self.deadline).min();
            let remaining = deadline.map(|deadline| between(now, deadline));
            let retry_after = self.failure.retry_after.unwrap_or_default();
            let delay = policy.compute_delay(
                record.streak.max(self.counters.retries),
                retry_after,
                remaining,
                ticket,
            )?;
            outage.waited = elapsed;
            outage.was_released |= self.counters.was_released;
            let deadline = if policy.excludes_suspend {
                self.deadline
            } else {
                deadline
            };
            (
                delay,
                Timer::For {
                    delay,
                    retry_after,
                    limit: remaining,
                },
                deadline,
            )
        };

        record.retries += 1;
        let round = record.streak;
        record.streak = round.saturating_add(self.attempt.exclusive.into());
        record.class = self.failure.class;
        record.ticket = ticket;
        record.due = later(now, delay);
        record.hint_ends = self
            .failure
            .retry_after
            .map(|retry_after| later(now, retry_after));
        record.enter(Phase::Waiting, now, policy.ttl);
        let snapshot = ClaimSnapshot {
            round,
            epoch: record.epoch,
            number: record.retries,
            deadline,
            hurries: record.hurries,
            outage: Some(outage),
        };
        let claim = Claim {
            attempt: self.attempt,
            snapshot,
        };
        Ok(Claimed {
            claim,
            delay,
            timer,
        })
    }

    fn get_awaitable_reset(&self, outage: &Outage) -> Option<Duration> {
        let awaitable = self.failure.class == FailureClass::UsageLimit && !self.failure.vetoed;
        let allowed = self.attempt.scope.policy.awaits_resets() && !outage.awaited_reset;
        self.failure.retry_after.filter(|_| awaitable && allowed)
    }
}

impl<'a, S: Store> Claimed<'a, S> {
    /// The retry's number within the scope, from 1.
    pub fn number(&self) -> u32 {
        self.claim.snapshot.number
    }

    /// The backoff delay.
    pub fn delay(&self) -> Duration {
        self.delay
    }

    /// Begins the wait. If claiming took so long that it no longer fits, the claim is rolled back.
    pub fn wait(self, now: SystemTime) -> Result<Waiting<'a, S>, GiveUp> {
        self.claim.check_deadline(later(now, self.delay), now)?;
        Ok(Waiting::new(self.claim, self.timer))
    }

    /// Returns the retry to the budget.
    pub fn roll_back(self, now: SystemTime) {
        self.claim.roll_back(now);
    }
}

impl<'a, S: Store> Due<'a, S> {
    pub(super) fn waited(claim: Claim<'a, S>) -> Self {
        Self {
            claim,
            phase: Phase::Waiting,
        }
    }

    pub(super) fn resumed(
        attempt: Attempt<'a, S>,
        record: &Record,
        deadline: Option<SystemTime>,
    ) -> Self {
        let snapshot = ClaimSnapshot {
            round: record.streak,
            epoch: record.epoch,
            number: record.retries,
            deadline,
            hurries: record.hurries,
            outage: None,
        };
        let claim = Claim { attempt, snapshot };
        Self {
            claim,
            phase: Phase::Due,
        }
    }

    /// Commits to the retry, if the claim is still valid and the deadline has not passed.
    pub fn proceed(self, now: SystemTime) -> Result<Continued, GiveUp> {
        self.advance(Phase::Sent, None, now)
    }

    /// The same as [`proceed`](Self::proceed), for a retry that moves the work to another model.
    pub fn proceed_to(self, stage: Stage, now: SystemTime) -> Result<Continued, GiveUp> {
        self.advance(Phase::Sent, Some(stage), now)
    }

    /// Leaves the retry for another process to [resume](super::Scope::resume).
    pub fn hand_over(self, now: SystemTime) -> Result<(), GiveUp> {
        self.advance(Phase::Due, None, now).map(drop)
    }

    /// Drops the retry without refunding it.
    pub fn abandon(self, now: SystemTime) {
        self.claim.attempt.abandon(now);
    }

    fn advance(
        self,
        phase: Phase,
        stage: Option<Stage>,
        now: SystemTime,
    ) -> Result<Continued, GiveUp> {
        let Self {
            claim,
            phase: expected,
        } = self;
        claim.check_deadline(now, now)?;
        claim.attempt.scope.update(now, |slot| {
            let record = claim.get_claimed_record(slot, expected)?;
            record.stage = stage.unwrap_or(record.stage);
            claim.record_wait(record, now);
            claim.attempt.set_phase(slot, phase, now);
            Ok(Continued {
                number: claim.snapshot.number,
                was_released: (claim.snapshot.outage).is_some_and(|outage| outage.was_released),
            })
        })
    }
}

impl Continued {
    /// Issues the retry of `previous` again under `ticket`, since the first copy could not do its
    /// work. No new failure is involved, so the budget is not charged.
    #[cfg(feature = "cli")]
    pub(crate) fn reissue<S: Store>(
        scope: super::Scope<'_, S>,
        previous: &Record,
        ticket: super::Ticket,
        run: u64,
        now: SystemTime,
    ) -> Result<Self, GiveUp> {
        scope.update(now, |slot| {
            let record = slot.as_mut().filter(|record| **record == *previous);
            let record = record.ok_or(GiveUp::Superseded)?;
            (record.ticket, record.run, record.due) = (ticket, run, now);
            record.enter(Phase::Sent, now, scope.policy.ttl);
            Ok(Self {
                number: record.retries,
                was_released: false,
            })
        })
    }

    /// The retry's number within the scope, from 1.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Returns `counters` with this retry added.
    pub(super) fn add_retry(self, counters: CallCounters) -> CallCounters {
        CallCounters {
            retries: counters.retries.saturating_add(1),
            was_released: self.was_released,
        }
    }
}
