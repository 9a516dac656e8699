//! A queued waiter, and how it acquires a probe slot.

use std::time::{Duration, SystemTime};

use super::handle::{LEASE, count_items, record_failure};
use super::schedule::{QUEUE_CAPACITY, get_age};
use super::{Gate, Pass};
use crate::store::gate::{GateRecord, LastRecovery, QueueEntry};
use crate::store::{Store, StoreError};

/// The wait that a caller would make if there were no gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Wait {
    backoff: Duration,
    retry_after: Duration,
    failed_after_release: bool,
}

/// A waiter at a gate. Dropping it is safe: its queue entry expires after 30 s.
#[derive(Debug)]
#[must_use]
pub struct Queued<'a, S> {
    gate: Gate<'a, S>,
    state: WaiterState,
}

/// A waiter's local state, without its gate.
#[derive(Debug)]
pub(crate) struct WaiterState {
    number: u64,
    /// `None` for a first attempt.
    wait: Option<Wait>,
    slept: Duration,
    /// The total duration to sleep, once a success has released the waiter.
    total_wait_after_release: Option<Duration>,
}

/// The result of polling a waiter.
#[derive(Debug)]
#[must_use]
pub enum Turn<'a, S> {
    /// Holds the estimated time until its probe slot. A release may come sooner, so poll again
    /// within the gate's [`poll_interval`](Gate::poll_interval).
    Wait(Queued<'a, S>, Duration),
    /// It may send its request.
    Go(Pass<'a, S>),
}

/// The result of one poll of the gate's record.
enum PollResult {
    Recovered(LastRecovery),
    /// The time until the waiter's probe slot. If it is zero, the waiter has taken the slot.
    ProbeIn(Duration),
}

impl Wait {
    /// A backoff, which a release may shorten and the queue may lengthen.
    pub const fn new(backoff: Duration) -> Self {
        Self {
            backoff,
            retry_after: Duration::ZERO,
            failed_after_release: false,
        }
    }

    /// Adds the server's `Retry-After` delay, which is never shortened.
    pub fn with_hint(mut self, retry_after: Duration) -> Self {
        self.retry_after = retry_after;
        self.backoff = self.backoff.max(retry_after);
        self
    }

    /// Marks a caller that was [released](Pass::is_release) and failed again.
    ///
    /// Other callers' successes then predict little for it, so only one that ends a sustained
    /// outage shortens its backoff. This avoids overloading a flaky service.
    pub const fn wary(mut self, failed_after_release: bool) -> Self {
        self.failed_after_release = failed_after_release;
        self
    }
}

impl<'a, S: Store> Gate<'a, S> {
    /// Records a transient failure, and queues for a probe slot.
    pub fn join(self, wait: Wait, now: SystemTime) -> Result<Queued<'a, S>, StoreError> {
        let number = self.update(now, |gate| {
            record_failure(gate, now);
            gate.joined = gate.joined.wrapping_add(1);
            upsert_queue_entry(gate, gate.joined, wait.backoff.is_zero(), now);
            gate.joined
        })?;
        Ok(Queued::new(self, number, Some(wait)))
    }
}

impl WaiterState {
    pub(crate) fn attach<S>(self, gate: Gate<'_, S>) -> Queued<'_, S> {
        Queued { gate, state: self }
    }
}

impl<'a, S: Store> Queued<'a, S> {
    pub(super) fn new(gate: Gate<'a, S>, number: u64, wait: Option<Wait>) -> Self {
        let state = WaiterState {
            number,
            wait,
            slept: Duration::ZERO,
            total_wait_after_release: None,
        };
        state.attach(gate)
    }

    /// Drops the borrow of the store, so that the waiter can move to another thread.
    pub(crate) fn detach(self) -> WaiterState {
        self.state
    }

    /// Adds `slept` to the elapsed wait, and takes the probe slot if it is available.
    ///
    /// If the store fails, the waiter waits only for its own backoff.
    pub fn poll(mut self, slept: Duration, now: SystemTime) -> Turn<'a, S> {
        self.state.slept = self.state.slept.saturating_add(slept);
        let remaining = match self.gate.update(now, |gate| self.poll_record(gate, now)) {
            Ok(PollResult::ProbeIn(remaining)) => remaining,
            Ok(PollResult::Recovered(recovery)) => self.apply_release(recovery),
            Err(_) => self.get_remaining_backoff(),
        };
        if remaining.is_zero() {
            Turn::Go(Pass {
                gate: self.gate,
                is_release: self.state.total_wait_after_release.is_some(),
            })
        } else {
            Turn::Wait(self, remaining)
        }
    }

    /// Removes the waiter from the queue immediately.
    pub fn leave(self, now: SystemTime) {
        // If the write fails, the entry expires with its lease.
        let _ = self.gate.update(now, |gate| self.remove_queue_entry(gate));
    }

    fn poll_record(&self, gate: &mut GateRecord, now: SystemTime) -> PollResult {
        let releases_waiter = |recovery: &LastRecovery| recovery.last_waiter >= self.state.number;
        if let Some(recovery) = gate.reopening.filter(releases_waiter) {
            return PollResult::Recovered(recovery);
        }
        let remaining_backoff = self.get_remaining_backoff();
        // The gate's record may have expired during a system suspend.
        gate.down_since.get_or_insert(now);
        gate.joined = gate.joined.max(self.state.number);
        upsert_queue_entry(gate, self.state.number, remaining_backoff.is_zero(), now);

        let remaining = remaining_backoff.max(self.get_queue_delay(gate, now));
        if remaining.is_zero() {
            gate.last_probe = Some(now);
            self.remove_queue_entry(gate);
        }
        PollResult::ProbeIn(remaining)
    }

    /// How long the other waiters delay this waiter's probe.
    fn get_queue_delay(&self, gate: &GateRecord, now: SystemTime) -> Duration {
        let others = || {
            gate.seats
                .iter()
                .filter(|entry| entry.waiter != self.state.number)
        };
        let is_lone_retry = self.state.wait.is_some() && count_items(others()) == 0;
        let Some(last_probe) = gate.last_probe.filter(|_| !is_lone_retry) else {
            return Duration::ZERO;
        };
        let schedule = self.gate.schedule;
        let probe_interval =
            schedule.get_probe_interval(count_items(others()) + 1, self.get_wait().backoff);
        let has_entry = count_items(others()) < count_items(&gate.seats);
        let is_ahead = |entry: &&QueueEntry| {
            entry.is_ready && (entry.waiter < self.state.number || !has_entry)
        };
        let ahead = count_items(others().filter(is_ahead));
        let idle = get_age(last_probe, now);
        if idle >= probe_interval.saturating_add(schedule.get_grace_period(ahead)) {
            Duration::ZERO
        } else {
            probe_interval
                .saturating_mul(ahead + 1)
                .saturating_sub(idle)
        }
    }

    /// Sets the end of the wait from `recovery`, and returns the remaining time.
    fn apply_release(&mut self, recovery: LastRecovery) -> Duration {
        let (wait, schedule) = (self.get_wait(), self.gate.schedule);
        let trusts_recovery =
            !wait.failed_after_release || recovery.after >= schedule.get_outage_threshold();
        let min_wait = if trusts_recovery {
            wait.retry_after
        } else {
            wait.backoff
        };
        let release_delay = schedule.get_release_delay(self.state.number, recovery.crowd);
        // The release delay staggers waiters, but never extends a backoff that is still running.
        let mut end = self.state.slept.saturating_add(release_delay).max(min_wait);
        if self.state.slept < wait.backoff {
            end = end.min(wait.backoff);
        }
        let end = self
            .state
            .total_wait_after_release
            .map_or(end, |earlier| earlier.min(end));
        self.state.total_wait_after_release = Some(end);
        self.get_remaining_backoff()
    }

    fn get_wait(&self) -> Wait {
        self.state.wait.unwrap_or(Wait::new(Duration::ZERO))
    }

    fn get_remaining_backoff(&self) -> Duration {
        let total_wait = self
            .state
            .total_wait_after_release
            .unwrap_or(self.get_wait().backoff);
        total_wait.saturating_sub(self.state.slept)
    }

    fn remove_queue_entry(&self, gate: &mut GateRecord) {
        gate.seats.retain(|entry| entry.waiter != self.state.number);
    }
}

/// Inserts the waiter's entry if the queue has capacity, or renews it. Most polls change nothing,
/// and so write nothing.
fn upsert_queue_entry(gate: &mut GateRecord, waiter: u64, is_ready: bool, now: SystemTime) {
    let new_entry = QueueEntry {
        waiter,
        is_ready,
        seen: now,
    };
    let has_capacity = count_items(&gate.seats) < QUEUE_CAPACITY;
    match gate.seats.iter_mut().find(|entry| entry.waiter == waiter) {
        Some(entry) if entry.is_ready != is_ready || get_age(entry.seen, now) >= LEASE / 2 => {
            *entry = new_entry;
        }
        None if has_capacity => gate.seats.push(new_entry),
        _ => {}
    }
}
