//! Helpers for times, failures and state transitions.

use std::cell::{Cell, RefCell};
use std::time::{Duration, SystemTime};

use secondwind::retry::{Due, Failed, Record, Scope, Ticket, Waiting};
use secondwind::store::{MemoryStore, ScopeId, Store, StoreError};
use secondwind::{Failure, FailureClass, GiveUp, Policy};

pub(crate) const ID: ScopeId = ScopeId([7; 32]);
pub(crate) const TRANSIENT: Failure = Failure::new(FailureClass::Server);
pub(crate) const PERMANENT: Failure = Failure::new(FailureClass::Auth);

/// Three retries, ten seconds apart.
pub(crate) const CONSTANT_BACKOFF: Policy = Policy::constant(secs(10));
/// Waits of 10, 20 and 40 seconds.
pub(crate) const EXPONENTIAL_BACKOFF: Policy = Policy::exponential(secs(10));

pub(crate) const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub(crate) fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + secs(seconds)
}

pub(crate) fn create_retry_after_failure(seconds: u64) -> Failure {
    Failure::new(FailureClass::RateLimit).with_hint(secs(seconds))
}

/// A policy and a store, for a test that needs one scope.
pub(crate) struct Budget {
    pub(crate) store: FaultyStore,
    policy: Policy,
}

impl Budget {
    pub(crate) fn new(policy: Policy) -> Self {
        let store = FaultyStore::default();
        Self { store, policy }
    }

    pub(crate) fn scope(&self) -> Scope<'_, FaultyStore> {
        Scope::new(&self.store, ID, &self.policy)
    }

    /// A transient failure of one of several operations.
    pub(crate) fn fail(&self, ticket: u64) -> Failed<'_, FaultyStore> {
        self.scope().fail(TRANSIENT, Ticket(ticket))
    }

    /// A transient failure of a single piece of work, in its first run.
    pub(crate) fn report(&self, ticket: u64, now: u64) -> Result<Failed<'_, FaultyStore>, GiveUp> {
        Ok(self
            .scope()
            .report(TRANSIENT, Ticket(ticket), 0, at(now))?
            .0)
    }

    /// The stored record, expired or not.
    pub(crate) fn record(&self) -> Record {
        self.store.inner.load(ID).unwrap().unwrap()
    }
}

pub(crate) fn start_wait<S: Store>(failed: Failed<'_, S>, now: u64) -> Waiting<'_, S> {
    failed.claim(at(now)).unwrap().wait(at(now)).unwrap()
}

/// Claims at `now` and completes the backoff without advancing the wall clock.
pub(crate) fn complete_wait<S: Store>(failed: Failed<'_, S>, now: u64) -> Due<'_, S> {
    let waiting = start_wait(failed, now);
    waiting.finish(|| at(now), |remaining| remaining).unwrap()
}

/// Advances a failure to `Continued`, and returns the retry's number.
pub(crate) fn retry<S: Store>(failed: Failed<'_, S>, now: u64) -> u32 {
    complete_wait(failed, now)
        .proceed(at(now))
        .unwrap()
        .number()
}

/// The record of a scope with one retry sent, which expires at `expires`.
pub(crate) fn create_expiring_record(expires: SystemTime) -> Record {
    let budget = Budget::new(CONSTANT_BACKOFF);
    retry(budget.fail(1), 0);
    let mut record = budget.record();
    record.expires = expires;
    record
}

type ConcurrentWrite = Box<dyn FnOnce(&MemoryStore)>;

/// A store that can fail, or run a concurrent write before a swap.
#[derive(Default)]
pub(crate) struct FaultyStore {
    inner: MemoryStore,
    pub(crate) down: Cell<bool>,
    pub(crate) loses_every_swap: Cell<bool>,
    concurrent_write: RefCell<Option<ConcurrentWrite>>,
}

impl FaultyStore {
    pub(crate) fn before_next_swap(&self, concurrent_write: impl FnOnce(&MemoryStore) + 'static) {
        self.concurrent_write
            .replace(Some(Box::new(concurrent_write)));
    }

    fn get_inner_store(&self) -> Result<&MemoryStore, StoreError> {
        (!self.down.get())
            .then_some(&self.inner)
            .ok_or(StoreError::Busy)
    }
}

impl std::fmt::Debug for FaultyStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.inner.fmt(f)
    }
}

impl Store for FaultyStore {
    fn load(&self, id: ScopeId) -> Result<Option<Record>, StoreError> {
        self.get_inner_store()?.load(id)
    }

    fn swap(
        &self,
        id: ScopeId,
        old: Option<&Record>,
        new: Option<&Record>,
    ) -> Result<bool, StoreError> {
        if let Some(concurrent_write) = self.concurrent_write.take() {
            concurrent_write(&self.inner);
        }
        Ok(!self.loses_every_swap.get() && self.get_inner_store()?.swap(id, old, new)?)
    }

    fn expired(&self, now: SystemTime) -> Result<Vec<(ScopeId, Record)>, StoreError> {
        self.get_inner_store()?.expired(now)
    }
}
