//! The wait between a claim and its retry.

use std::time::{Duration, SystemTime};

use super::claim::{Attempt, Claim, ClaimSnapshot};
use super::policy::compute_max_delay;
use super::{Due, GiveUp, Phase, Scope, Ticket};
use crate::clock::{between, later};
use crate::gate::{Gate, Queued, Turn, Wait, WaiterState};
use crate::store::Store;

/// A claimed retry whose wait is running. `G` is the store of its [gate](Self::at).
#[derive(Debug)]
#[must_use]
pub struct Waiting<'a, S, G = S> {
    claim: Claim<'a, S>,
    timer: Timer,
    slept: Duration,
    queued: Option<Queued<'a, G>>,
}

/// The result of polling a backoff.
#[derive(Debug)]
#[must_use]
#[expect(clippy::large_enum_variant, reason = "it is destructured immediately")]
pub enum Progress<'a, S, G = S> {
    /// Sleep for up to this long, then poll again.
    Pending(Waiting<'a, S, G>, Duration),
    /// The wait is over.
    Due(Due<'a, S>),
}

/// A [`Waiting`] without borrowed stores, so that it can move to another thread.
#[derive(Debug)]
pub(super) struct DetachedWait {
    ticket: Ticket,
    exclusive: bool,
    snapshot: ClaimSnapshot,
    timer: Timer,
    slept: Duration,
    waiter_state: Option<WaiterState>,
}

/// When a wait ends.
#[derive(Debug, Clone, Copy)]
pub(super) enum Timer {
    /// Backoff and `Retry-After` delays count time slept, so a clock jump cannot shorten them.
    For {
        delay: Duration,
        retry_after: Duration,
        /// The time until the retry timeout or the deadline, whichever is earlier.
        limit: Option<Duration>,
    },
    /// A usage limit resets at a wall-clock time.
    Until(SystemTime),
}

impl<'a, S: Store> Waiting<'a, S> {
    pub(super) fn new(claim: Claim<'a, S>, timer: Timer) -> Self {
        Self {
            claim,
            timer,
            slept: Duration::ZERO,
            queued: None,
        }
    }

    /// Continues the wait that `record` shows, which another process began and has stopped polling.
    #[cfg(feature = "cli")]
    pub(crate) fn reattach(scope: Scope<'a, S>, record: &super::Record, now: SystemTime) -> Self {
        let attempt = Attempt {
            scope,
            ticket: record.ticket,
            exclusive: true,
        };
        let snapshot = ClaimSnapshot {
            round: record.streak,
            epoch: record.epoch,
            number: record.retries,
            // The claim has already checked `record.due` against the deadline.
            deadline: None,
            hurries: record.hurries,
            outage: record.outage,
        };
        let timer = Timer::For {
            delay: between(now, record.due),
            retry_after: record.hint_left(now).unwrap_or_default(),
            limit: None,
        };
        Self::new(Claim { attempt, snapshot }, timer)
    }

    /// Queues at `gate`, for a probe slot after the backoff or for another caller's success.
    ///
    /// Only a poll detects that success, so sleep no longer than the gate's
    /// [`poll_interval`](Gate::poll_interval). A `Retry-After` delay still elapses in full, a last
    /// attempt is still made before the timeout, and a usage-limit wait ignores the gate.
    pub fn at<G: Store>(
        self,
        gate: impl Into<Option<Gate<'a, G>>>,
        now: SystemTime,
    ) -> Waiting<'a, S, G> {
        let queued = match (gate.into(), self.timer) {
            (
                Some(gate),
                Timer::For {
                    delay, retry_after, ..
                },
            ) => {
                let failed_after_release = self
                    .claim
                    .snapshot
                    .outage
                    .is_some_and(|outage| outage.was_released);
                let wait = Wait::new(delay.saturating_sub(self.slept))
                    .with_hint(retry_after.saturating_sub(self.slept))
                    .wary(failed_after_release);
                // Without the gate's store, the retry keeps its own schedule.
                gate.join(wait, now).ok()
            }
            _ => None,
        };
        Waiting {
            claim: self.claim,
            timer: self.timer,
            slept: self.slept,
            queued,
        }
    }
}

impl<'a, S: Store, G: Store> Waiting<'a, S, G> {
    /// Adds `slept` to the elapsed wait. Fails if the claim was invalidated.
    pub fn poll(mut self, slept: Duration, now: SystemTime) -> Result<Progress<'a, S, G>, GiveUp> {
        self.slept = self.slept.saturating_add(slept);
        let max_wait = self.get_max_remaining(now);
        if max_wait.is_zero() {
            return Ok(self.end(now));
        }
        // Checked before the gate, so that an invalid claim never consumes a probe slot.
        match self.is_expedited(now) {
            Ok(false) => {}
            Ok(true) => return Ok(self.end(now)),
            Err(reason) => {
                self.leave_gate(now);
                return Err(reason);
            }
        }
        match self.queued.take().map(|queued| queued.poll(slept, now)) {
            None => Ok(Progress::Pending(self, max_wait)),
            Some(Turn::Wait(queued, remaining)) => {
                self.queued = Some(queued);
                self.update_due_time(remaining.min(max_wait), now);
                Ok(Progress::Pending(self, remaining.min(max_wait)))
            }
            Some(Turn::Go(pass)) => {
                if let Some(outage) = &mut self.claim.snapshot.outage {
                    outage.was_released |= pass.is_release();
                }
                Ok(self.end(now))
            }
        }
    }

    /// Waits to the end through `sleep`, which gets the time remaining and returns what it slept.
    pub fn finish(
        self,
        now: impl Fn() -> SystemTime,
        mut sleep: impl FnMut(Duration) -> Duration,
    ) -> Result<Due<'a, S>, GiveUp> {
        let mut progress = self.poll(Duration::ZERO, now())?;
        loop {
            match progress {
                Progress::Pending(waiting, remaining) => {
                    progress = waiting.poll(sleep(remaining), now())?;
                }
                Progress::Due(due) => return Ok(due),
            }
        }
    }

    /// Drops the retry without refunding it.
    pub fn abandon(mut self, now: SystemTime) {
        self.leave_gate(now);
        self.claim.attempt.abandon(now);
    }

    /// Stops waiting, and returns the retry to the budget.
    pub fn roll_back(mut self, now: SystemTime) {
        self.leave_gate(now);
        self.claim.roll_back(now);
    }

    pub(super) fn detach(self) -> DetachedWait {
        DetachedWait {
            ticket: self.claim.attempt.ticket,
            exclusive: self.claim.attempt.exclusive,
            snapshot: self.claim.snapshot,
            timer: self.timer,
            slept: self.slept,
            waiter_state: self.queued.map(Queued::detach),
        }
    }

    /// The upper bound of the remaining wait. At a gate, that is the time until the last attempt.
    fn get_max_remaining(&self, now: SystemTime) -> Duration {
        match self.timer {
            Timer::Until(due) => between(now, due),
            Timer::For { delay, limit, .. } => {
                let remaining_backoff = delay.saturating_sub(self.slept);
                match (&self.queued, limit) {
                    (None, _) => remaining_backoff,
                    (Some(_), None) => Duration::MAX,
                    (Some(_), Some(limit)) => {
                        // Polls take time too, so the clock may reach the deadline first.
                        let wall_elapsed = (self.claim.snapshot.deadline)
                            .map(|deadline| limit.saturating_sub(between(now, deadline)));
                        let elapsed = self.slept.max(wall_elapsed.unwrap_or_default());
                        compute_max_delay(limit)
                            .saturating_sub(elapsed)
                            .max(remaining_backoff)
                    }
                }
            }
        }
    }

    /// Whether [`Scope::hurry`] was called since the claim. Fails if the claim was invalidated.
    fn is_expedited(&self, now: SystemTime) -> Result<bool, GiveUp> {
        // A read error is ignored here, because `proceed` makes the authoritative check.
        let Ok(mut slot) = self.claim.attempt.scope.record(now) else {
            return Ok(false);
        };
        Ok(self
            .claim
            .get_claimed_record(&mut slot, Phase::Waiting)?
            .hurries
            != self.claim.snapshot.hurries)
    }

    /// Keeps `record.due` accurate for status displays while the gate delays the retry.
    fn update_due_time(&self, remaining: Duration, now: SystemTime) {
        const TOLERANCE: Duration = Duration::from_secs(2);
        let is_delayed_by_gate = matches!(self.timer, Timer::For { delay, .. } if self.slept.saturating_add(remaining) > delay);
        if is_delayed_by_gate && self.claim.attempt.exclusive {
            let due = later(now, remaining);
            let _: Result<(), GiveUp> = self.claim.attempt.scope.update(now, |slot| {
                let record = self.claim.get_claimed_record(slot, Phase::Waiting)?;
                if between(record.due, due).max(between(due, record.due)) > TOLERANCE {
                    record.due = due;
                }
                Ok(())
            });
        }
    }

    fn leave_gate(&mut self, now: SystemTime) {
        if let Some(queued) = self.queued.take() {
            queued.leave(now);
        }
    }

    fn end(mut self, now: SystemTime) -> Progress<'a, S, G> {
        self.leave_gate(now);
        if let (Timer::For { .. }, Some(outage)) = (self.timer, &mut self.claim.snapshot.outage) {
            outage.waited = outage.waited.saturating_add(self.slept);
        }
        Progress::Due(Due::waited(self.claim))
    }
}

impl DetachedWait {
    pub(super) fn resume<'a, S, G>(
        self,
        scope: Scope<'a, S>,
        gate: Option<Gate<'a, G>>,
    ) -> Waiting<'a, S, G> {
        let attempt = Attempt {
            scope,
            ticket: self.ticket,
            exclusive: self.exclusive,
        };
        Waiting {
            claim: Claim {
                attempt,
                snapshot: self.snapshot,
            },
            timer: self.timer,
            slept: self.slept,
            queued: self
                .waiter_state
                .zip(gate)
                .map(|(waiter_state, gate)| waiter_state.attach(gate)),
        }
    }
}
