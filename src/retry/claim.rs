//! Checks that a failure or a claim is still current, before it changes the shared record.

use std::time::{Duration, SystemTime};

use super::{GiveUp, Phase, Record, Scope, Ticket};
use crate::store::Store;
use crate::store::record::Outage;

/// Identifies one failure within its scope.
#[derive(Debug)]
pub(super) struct Attempt<'a, S> {
    pub(super) scope: Scope<'a, S>,
    pub(super) ticket: Ticket,
    /// Whether a newer failure in the scope invalidates this one.
    pub(super) exclusive: bool,
}

impl<S: Store> Attempt<'_, S> {
    /// Returns the record if this is its newest failure and its phase equals `phase`.
    pub(super) fn get_owned_record(
        self,
        slot: &mut Option<Record>,
        phase: Phase,
    ) -> Result<&mut Record, GiveUp> {
        match slot {
            Some(record) if record.phase == Phase::Cancelled => Err(GiveUp::Cancelled),
            Some(record) if record.ticket == self.ticket && record.phase == phase => Ok(record),
            _ => Err(GiveUp::Superseded),
        }
    }

    /// Sets the record's phase, unless this failure was superseded or its retry was sent.
    pub(super) fn set_phase(self, slot: &mut Option<Record>, phase: Phase, now: SystemTime) {
        let unsent = |record: &&mut Record| {
            matches!(record.phase, Phase::Failed | Phase::Waiting | Phase::Due)
        };
        if let Some(record) = slot
            .as_mut()
            .filter(|record| record.ticket == self.ticket)
            .filter(unsent)
        {
            record.enter(phase, now, self.scope.policy.ttl);
        }
    }

    pub(super) fn abandon(self, now: SystemTime) {
        // Nobody else retries this failure, so a write that fails only leaves a record to expire.
        let _: Result<(), GiveUp> = self.scope.update(now, |slot| {
            self.set_phase(slot, Phase::Ended, now);
            Ok(())
        });
    }
}

impl<S> Clone for Attempt<'_, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Attempt<'_, S> {}

/// A retry that the store counts.
#[derive(Debug)]
pub(super) struct Claim<'a, S> {
    pub(super) attempt: Attempt<'a, S>,
    pub(super) snapshot: ClaimSnapshot,
}

/// A snapshot of the record at claim time.
#[derive(Debug)]
pub(super) struct ClaimSnapshot {
    /// The record's streak before the claim.
    pub(super) round: u32,
    pub(super) epoch: u64,
    pub(super) number: u32,
    pub(super) deadline: Option<SystemTime>,
    pub(super) hurries: u32,
    /// The outage at claim time. This claim's backoff is added when it ends.
    pub(super) outage: Option<Outage>,
}

impl<S: Store> Claim<'_, S> {
    /// Returns the record if the claim is still valid.
    pub(super) fn get_claimed_record<'r>(
        &self,
        slot: &'r mut Option<Record>,
        phase: Phase,
    ) -> Result<&'r mut Record, GiveUp> {
        let record = if self.attempt.exclusive {
            self.attempt.get_owned_record(slot, phase)?
        } else {
            slot.as_mut().ok_or(GiveUp::Superseded)?
        };
        if record.epoch == self.snapshot.epoch {
            Ok(record)
        } else {
            Err(GiveUp::Cancelled)
        }
    }

    /// Adds the backoff to the outage's elapsed time. Backoffs overlap or are aborted, so only a
    /// completed one counts.
    pub(super) fn record_wait(&self, record: &mut Record, now: SystemTime) {
        /// An overrun longer than this is treated as a system suspend.
        const SUSPEND_THRESHOLD: Duration = Duration::from_secs(1);
        if let (Some(outage), Some(claimed_outage)) = (&mut record.outage, self.snapshot.outage)
            && outage.since == claimed_outage.since
        {
            outage.waited = outage.waited.max(claimed_outage.waited);
            outage.was_released |= claimed_outage.was_released;
            // Concurrent backoffs form one round, which ends with its first retry.
            if !self.attempt.exclusive {
                record.streak = record.streak.max(self.snapshot.round.saturating_add(1));
            }
            if self.attempt.scope.policy.excludes_suspend {
                outage.advance_elapsed(now, SUSPEND_THRESHOLD);
            }
        }
    }

    /// Rolls the claim back if `start` is after the deadline.
    pub(super) fn check_deadline(&self, start: SystemTime, now: SystemTime) -> Result<(), GiveUp> {
        if self
            .snapshot
            .deadline
            .is_some_and(|deadline| start > deadline)
        {
            self.roll_back(now);
            return Err(GiveUp::Deadline);
        }
        Ok(())
    }

    pub(super) fn roll_back(&self, now: SystemTime) {
        // If the write fails the retry stays charged, which is the safe outcome.
        let _: Result<(), GiveUp> = self.attempt.scope.update(now, |slot| {
            // Two processes can resume one exclusive claim, and only one may refund it.
            let refundable = |record: &&mut Record| {
                let unsent = record.ticket == self.attempt.ticket
                    && matches!(record.phase, Phase::Waiting | Phase::Due);
                record.epoch == self.snapshot.epoch && (unsent || !self.attempt.exclusive)
            };
            if let Some(record) = slot.as_mut().filter(refundable) {
                record.retries = record.retries.saturating_sub(1);
                record.streak = record.streak.saturating_sub(self.attempt.exclusive.into());
                self.attempt.set_phase(slot, Phase::Ended, now);
            }
            Ok(())
        });
    }
}
