//! Blocking calls that share a gate, on a simulated clock.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, SystemTime};

use secondwind::gate::{Entry, Gate, View};
use secondwind::store::MemoryStore;
use secondwind::{Clock, Policy, SharedGate, SimulatedClock};

use crate::fixture::{CONSTANT_BACKOFF, ID, at, secs};

/// A store whose gate has just tripped.
fn create_tripped_store() -> MemoryStore {
    let store = MemoryStore::new();
    (0..5).for_each(|_| Gate::new(&store, ID).failed(at(0)).unwrap());
    store
}

fn get_view(store: &MemoryStore) -> Option<View> {
    Gate::new(store, ID).view(at(0)).unwrap()
}

/// A clock that passes the total time slept to `on_wake`.
struct ObservedClock<F>(SimulatedClock, F);

impl<F: Fn(Duration)> Clock for ObservedClock<F> {
    fn now(&self) -> SystemTime {
        self.0.now()
    }

    fn sleep(&self, duration: Duration) {
        self.0.sleep(duration);
        self.1(self.0.elapsed());
    }
}

#[test]
fn a_first_attempt_is_held_until_its_probe_slot_or_the_end_of_its_timeout() {
    for (patience, held) in [(60, 2), (1, 1)] {
        let (store, clock) = (create_tripped_store(), SimulatedClock::new());
        let started = (CONSTANT_BACKOFF.with_patience(secs(patience)))
            .retry(|| Ok::<_, ()>(clock.elapsed()))
            .clock(clock.clone())
            .gate(SharedGate::new(&store, ID).holding_first_tries())
            .call();
        assert_eq!(started, Ok(secs(held)));
    }
}

#[test]
fn a_first_attempt_that_is_dropped_while_held_leaves_the_queue() {
    let store = create_tripped_store();
    let on_wake = |_| {
        assert_eq!(
            get_view(&store).unwrap().waiters,
            0,
            "the caller is stopped"
        );
    };
    let call = CONSTANT_BACKOFF
        .retry(|| Ok::<_, ()>(()))
        .clock(ObservedClock(SimulatedClock::new(), on_wake))
        .gate(SharedGate::new(&store, ID).holding_first_tries());
    assert!(catch_unwind(AssertUnwindSafe(|| call.call())).is_err());
    assert_eq!(get_view(&store).unwrap().waiters, 0);
}

#[test]
fn only_a_transient_failure_counts_against_the_gate_and_only_once() {
    let fail = |store: &MemoryStore, policy: Policy, is_transient| {
        let call = policy.retry(|| Err::<(), _>(())).when(|()| is_transient);
        let call = call.clock(SimulatedClock::new());
        call.gate(SharedGate::new(store, ID)).call().unwrap_err();
    };
    let store = MemoryStore::new();
    fail(&store, CONSTANT_BACKOFF, false);
    assert_eq!(get_view(&store), None);

    let is_open = || matches!(Gate::new(&store, ID).enter(at(0)), Entry::Open(_));
    fail(&store, Policy::constant(secs(0)), true);
    assert!(is_open(), "four tries have failed");
    fail(&store, CONSTANT_BACKOFF.with_max_retries(0), true);
    assert!(!is_open());
}

#[test]
fn a_call_that_was_released_and_failed_again_waits_out_its_later_backoffs() {
    let (store, clock) = (MemoryStore::new(), SimulatedClock::new());
    let gate = Gate::new(&store, ID);
    let others_succeed = |slept| gate.succeeded(at(0) + slept).unwrap();
    let (last_try, mut waits) = (Cell::new(Duration::ZERO), Vec::new());
    let operation = || {
        let since = last_try.replace(clock.elapsed());
        waits.push(clock.elapsed().saturating_sub(since).as_secs());
        Err::<(), _>(())
    };
    let call = CONSTANT_BACKOFF.retry(operation);
    let call = call.clock(ObservedClock(clock.clone(), others_succeed));
    call.gate(SharedGate::new(&store, ID)).call().unwrap_err();
    assert_eq!(waits, [0, 0, 10, 10]);
}
