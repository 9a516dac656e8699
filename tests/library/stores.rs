//! One contract that every store must keep. The loom models assume no more than this.

use std::time::Duration;

use secondwind::GiveUp;
use secondwind::gate::{Gate, Turn, Wait};
use secondwind::retry::{Scope, Ticket};
use secondwind::store::{MemoryStore, ScopeId, Store, StoreError};

use crate::fixture::{CONSTANT_BACKOFF, ID, TRANSIENT, at, create_expiring_record, secs};

macro_rules! contract {
    ($($clause:ident),* $(,)?) => {
        mod memory {
            $(#[test]
            fn $clause() {
                super::$clause(&&super::MemoryStore::new());
            })*
        }

        #[cfg(feature = "sqlite")]
        mod sqlite {
            $(#[test]
            fn $clause() {
                super::$clause(&crate::sqlite::TempStore::new().store);
            })*
        }

        #[cfg(feature = "redis")]
        mod redis {
            $(#[test]
            #[ignore = "needs redis-server"]
            fn $clause() {
                super::$clause(&crate::redis::Server::start().store());
            })*
        }
    };
}

contract!(
    an_unused_store_is_empty,
    a_record_comes_back_as_it_was_written_and_only_under_its_id,
    a_swap_takes_effect_only_on_the_value_it_expects,
    records_are_expired_from_their_own_instant_on,
    racing_threads_get_each_retry_exactly_once,
    a_gate_is_kept_from_failure_to_release,
);

fn an_unused_store_is_empty(store: &impl Store) {
    assert_eq!(store.load(ID), Ok(None));
    assert_eq!(store.expired(at(1000)), Ok(vec![]));
}

fn a_record_comes_back_as_it_was_written_and_only_under_its_id(store: &impl Store) {
    let record = create_expiring_record(at(5) + Duration::from_nanos(123_456_700));
    assert_eq!(store.swap(ID, None, Some(&record)), Ok(true));
    assert_eq!(store.load(ID), Ok(Some(record)));
    assert_eq!(store.load(ScopeId::default()), Ok(None));
}

fn a_swap_takes_effect_only_on_the_value_it_expects(store: &impl Store) {
    let (one, other) = (create_expiring_record(at(1)), create_expiring_record(at(2)));
    let values = [None, Some(&one), Some(&other)];
    for stored in values {
        for expected in values {
            for new in values {
                assert_eq!(store.swap(ID, None, stored), Ok(true));
                assert_eq!(store.swap(ID, expected, new), Ok(expected == stored));
                let left = if expected == stored { new } else { stored };
                assert_eq!(store.load(ID), Ok(left.cloned()));
                assert_eq!(store.swap(ID, left, None), Ok(true));
            }
        }
    }
}

fn records_are_expired_from_their_own_instant_on(store: &impl Store) {
    // The finest step that every system's clock can hold.
    let tick = Duration::from_nanos(100);
    let entries = [(1, at(9)), (2, at(10)), (3, at(10) + tick)]
        .map(|(id, expires)| (ScopeId([id; 32]), create_expiring_record(expires)));
    for (id, record) in &entries {
        assert_eq!(store.swap(*id, None, Some(record)), Ok(true));
    }
    let mut expired = store.expired(at(10)).unwrap();
    expired.sort_by_key(|(id, _)| *id);
    assert_eq!(expired, entries[..2]);
}

fn racing_threads_get_each_retry_exactly_once(store: &(impl Store + Sync)) {
    let mut numbers: Vec<_> = std::thread::scope(|threads| {
        let racers =
            [(); 4].map(|()| threads.spawn(|| exhaust_budget(store, 60).collect::<Vec<_>>()));
        racers
            .into_iter()
            .flat_map(|racer| racer.join().unwrap())
            .collect()
    });
    numbers.sort_unstable();
    assert_eq!(numbers, (1..=60).collect::<Vec<_>>());
}

fn a_gate_is_kept_from_failure_to_release(store: &impl Store) {
    let gate = Gate::new(store, ID);
    let queued = gate.join(Wait::new(secs(60)), at(0)).unwrap();
    assert_eq!(gate.view(at(1)).unwrap().unwrap().waiters, 1);
    gate.succeeded(at(1)).unwrap();
    assert!(!matches!(queued.poll(secs(1), at(1)), Turn::Wait(_, left) if left > secs(1)));
}

/// Claims retries until `budget` is exhausted, and yields their numbers.
pub(crate) fn exhaust_budget(store: &impl Store, budget: u32) -> impl Iterator<Item = u32> {
    let policy = CONSTANT_BACKOFF.with_max_retries(budget);
    let claim = move || {
        // A lock may be held for a while on a loaded machine.
        for _ in 0..20 {
            let failed = Scope::new(store, ID, &policy).fail(TRANSIENT, Ticket(fastrand::u64(..)));
            match failed.claim(at(0)) {
                Ok(claimed) => return Some(claimed.number()),
                Err(GiveUp::Exhausted) => return None,
                Err(other) => assert_eq!(other, StoreError::Busy.into()),
            }
        }
        panic!("the store stays locked");
    };
    std::iter::from_fn(claim).take(budget as usize + 1)
}

#[test]
fn a_clone_of_a_memory_store_shares_its_records() {
    let (store, record) = (MemoryStore::new(), create_expiring_record(at(1)));
    assert_eq!(store.clone().swap(ID, None, Some(&record)), Ok(true));
    assert_eq!(store.load(ID), Ok(Some(record)));
}

#[test]
fn an_id_displays_as_hexadecimal() {
    assert_eq!(ScopeId([10; 32]).to_string(), "0a".repeat(32));
}
