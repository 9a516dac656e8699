//! One gate in a store, and the recording of its successes and failures.

use std::time::{Duration, SystemTime};

use super::schedule::{ProbeSchedule, get_age};
use crate::clock::{between, later};
use crate::store::gate::{GateRecord, LastRecovery};
use crate::store::record::Record;
use crate::store::{self, ScopeId, Store, StoreError};

/// A gate's record expires after this long without a change.
const TTL: Duration = Duration::from_hours(1);

/// A queue entry that is not renewed within this duration expires.
pub(super) const LEASE: Duration = Duration::from_secs(30);

/// The gate of one service. Constructing it does not access the store.
#[derive(Debug)]
pub struct Gate<'a, S> {
    store: &'a S,
    id: ScopeId,
    pub(super) schedule: ProbeSchedule,
}

/// A permit to send one request. Dropping it is safe: it does not block the next probe.
#[derive(Debug)]
#[must_use]
pub struct Pass<'a, S> {
    pub(super) gate: Gate<'a, S>,
    pub(super) is_release: bool,
}

/// A gate's state, for display.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct View {
    /// The first failure since the last success. `None` while the gate is open.
    pub down_since: Option<SystemTime>,
    /// The number of queued waiters, capped at 32.
    pub waiters: u32,
    /// When a waiter last took a probe slot.
    pub last_probe: Option<SystemTime>,
    /// The success that last opened the gate.
    pub last_success: Option<SystemTime>,
}

impl<'a, S: Store> Gate<'a, S> {
    /// The gate `id` in `store`. No budget in that store may have the same id.
    pub fn new(store: &'a S, id: ScopeId) -> Self {
        Self {
            store,
            id,
            schedule: ProbeSchedule::DEFAULT,
        }
    }

    /// The gate of one model at one provider.
    pub fn for_model(store: &'a S, provider: &str, model: &str) -> Self {
        Self::new(store, ScopeId::of(&["gate", provider, model]))
    }

    /// Sets the minimum interval between two probes, 2 s by default. All other timings scale with
    /// it.
    #[must_use]
    pub fn with_gap(mut self, min_probe_interval: Duration) -> Self {
        self.schedule = ProbeSchedule { min_probe_interval };
        self
    }

    /// The gate's key in its store.
    pub fn id(self) -> ScopeId {
        self.id
    }

    /// How often a waiter should poll, so as to notice a release promptly.
    pub fn poll_interval(self) -> Duration {
        self.schedule.poll_interval()
    }

    /// Records a transient failure whose caller will not [`join`](Self::join) the queue.
    pub fn failed(self, now: SystemTime) -> Result<(), StoreError> {
        self.update(now, |gate| record_failure(gate, now))
    }

    /// Records a completed request, which releases all waiters. An open gate is only read.
    pub fn succeeded(self, now: SystemTime) -> Result<(), StoreError> {
        self.update(now, |gate| {
            if let Some(since) = gate.down_since {
                let reopening = LastRecovery {
                    at: now,
                    after: between(since, now),
                    last_waiter: gate.joined,
                    crowd: count_items(&gate.seats),
                };
                *gate = GateRecord {
                    joined: gate.joined,
                    reopening: Some(reopening),
                    ..GateRecord::default()
                };
            }
        })
    }

    /// Whether a request has completed since a failure that was recorded at `time`.
    pub fn succeeded_since(self, time: SystemTime, now: SystemTime) -> Result<bool, StoreError> {
        let success = self.view(now)?.and_then(|view| view.last_success);
        Ok(success.is_some_and(|success| success > time))
    }

    /// The gate's state, or `None` if it has no unexpired record.
    pub fn view(self, now: SystemTime) -> Result<Option<View>, StoreError> {
        self.update(now, |gate| {
            (*gate != GateRecord::default()).then(|| View {
                down_since: gate.down_since,
                waiters: count_items(&gate.seats),
                last_probe: gate.last_probe,
                last_success: gate.reopening.map(|reopening| reopening.at),
            })
        })
    }

    /// Applies `change` atomically, after removing expired queue entries.
    pub(super) fn update<T>(
        self,
        now: SystemTime,
        change: impl Fn(&mut GateRecord) -> T,
    ) -> Result<T, StoreError> {
        store::update(self.store, self.id, now, |slot| {
            let stored = slot.as_ref().and_then(|record| record.gate.clone());
            let mut before = stored.unwrap_or_default();
            before
                .seats
                .retain(|entry| get_age(entry.seen, now) < LEASE);
            let mut gate = before.clone();
            let outcome = change(&mut gate);
            if gate != before {
                *slot = Some(Record::from_gate(gate, later(now, TTL)));
            }
            Ok(outcome)
        })
    }
}

impl<S: Store> Pass<'_, S> {
    /// Whether another caller's success opened the gate, as opposed to this being a probe.
    pub fn is_release(&self) -> bool {
        self.is_release
    }

    /// The request completed. See [`Gate::succeeded`].
    pub fn succeeded(self, now: SystemTime) -> Result<(), StoreError> {
        self.gate.succeeded(now)
    }

    /// The request failed, and will not be retried. See [`Gate::failed`].
    pub fn failed(self, now: SystemTime) -> Result<(), StoreError> {
        self.gate.failed(now)
    }
}

pub(super) fn record_failure(gate: &mut GateRecord, now: SystemTime) {
    gate.down_since.get_or_insert(now);
    gate.failures = gate.failures.saturating_add(1);
}

pub(super) fn count_items<T>(items: impl IntoIterator<Item = T>) -> u32 {
    u32::try_from(items.into_iter().count()).unwrap_or(u32::MAX)
}

// Derived impls would require the store itself to be `Copy`.
impl<S> Clone for Gate<'_, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Gate<'_, S> {}
