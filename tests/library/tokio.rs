//! Calls on tokio, in paused time: timeouts, a blocking store, and many callers at a gate.

use std::cell::Cell;
use std::future::{pending, ready};
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, SystemTime};

use secondwind::retry::Record;
use secondwind::store::{MemoryStore, ScopeId, Store, StoreError};
use secondwind::{GiveUp, Policy, SharedGate};
use tokio::task::{JoinSet, yield_now};
use tokio::time::{Instant, sleep, timeout};

use crate::fixture::{CONSTANT_BACKOFF, EXPONENTIAL_BACKOFF, ID, secs};
use crate::sqlite::TempStore;

#[tokio::test(start_paused = true)]
async fn waits_and_the_timeout_follow_paused_time() {
    let start = Instant::now();
    let policy = EXPONENTIAL_BACKOFF
        .with_max_retries(9)
        .with_patience(secs(100));
    let error = policy
        .retry(|| ready(Err::<(), _>(())))
        .call_tokio()
        .await
        .unwrap_err();
    assert_eq!((error.reason, error.retries), (GiveUp::Deadline, 4));
    assert!((secs(98)..secs(100)).contains(&start.elapsed()));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_is_retried_only_if_the_filter_accepts_it() {
    let start = Instant::now();
    let retry = CONSTANT_BACKOFF
        .retry(pending::<io::Result<()>>)
        .when(|error| error.kind() == ErrorKind::TimedOut);
    let error = retry
        .timeout(secs(5), Into::into)
        .call_tokio()
        .await
        .unwrap_err();
    assert_eq!((error.last.kind(), error.retries), (ErrorKind::TimedOut, 3));
    assert_eq!(start.elapsed(), secs(4 * 5 + 3 * 10));

    let retry = CONSTANT_BACKOFF
        .retry(pending::<Result<(), &str>>)
        .when(|error| *error == "refused");
    let error = retry
        .timeout(secs(5), |_| "slow")
        .call_tokio()
        .await
        .unwrap_err();
    assert_eq!(
        (error.last, error.reason, error.retries),
        ("slow", GiveUp::Permanent, 0)
    );
}

/// A store whose every read blocks on a message from another task.
struct BlockingStore(MemoryStore, Mutex<mpsc::Receiver<()>>);

impl Store for BlockingStore {
    fn load(&self, id: ScopeId) -> Result<Option<Record>, StoreError> {
        let word = self.1.lock().unwrap().recv_timeout(secs(30));
        word.expect("the worker is free to send it");
        self.0.load(id)
    }

    fn swap(
        &self,
        id: ScopeId,
        old: Option<&Record>,
        new: Option<&Record>,
    ) -> Result<bool, StoreError> {
        self.0.swap(id, old, new)
    }

    fn expired(&self, now: SystemTime) -> Result<Vec<(ScopeId, Record)>, StoreError> {
        self.0.expired(now)
    }
}

#[tokio::test]
async fn a_locked_store_never_blocks_the_only_worker() {
    let (heartbeat, beats) = mpsc::sync_channel(0);
    tokio::spawn(async move {
        loop {
            let _ = heartbeat.try_send(());
            yield_now().await;
        }
    });
    let store = Arc::new(BlockingStore(MemoryStore::new(), Mutex::new(beats)));
    let gate = SharedGate::new(Arc::clone(&store), ScopeId::default()).holding_first_tries();
    let has_failed = Cell::new(false);
    let flaky = || ready(has_failed.replace(true).then_some(()).ok_or(()));
    let retry = Policy::constant(Duration::from_millis(5)).retry(flaky);
    assert_eq!(
        retry.shared(store, ID).gate(gate).call_tokio().await,
        Ok(())
    );
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_dropped_refunds_its_retry_to_sqlite() {
    let temp_store = TempStore::new();
    let spent = || temp_store.store.load(ID).unwrap().unwrap().retries;
    let retry = CONSTANT_BACKOFF.retry(|| ready(Err::<(), _>(())));
    let mut call = Box::pin(retry.shared(temp_store.store.clone(), ID).call_tokio());
    assert!(timeout(secs(15), &mut call).await.is_err());
    assert_eq!(spent(), 2);
    drop(call);
    // Paused time does not move while blocking work runs.
    sleep(secs(1)).await;
    assert_eq!(spent(), 1);
}

/// The requests of 200 callers that arrive over 20 s of an outage, and when the last one is served.
async fn simulate_callers(gate: SharedGate<MemoryStore>) -> (u32, Duration) {
    let (start, failed) = (Instant::now(), Arc::new(AtomicU32::new(0)));
    let mut callers = JoinSet::new();
    for _ in 0..200 {
        let failed = Arc::clone(&failed);
        let request = move || {
            let is_up = start.elapsed() >= secs(60);
            failed.fetch_add((!is_up).into(), Ordering::Relaxed);
            ready(is_up.then_some(()).ok_or(()))
        };
        let policy = Policy::default().with_max_retries(9);
        callers.spawn(policy.retry(request).gate(gate.clone()).call_tokio());
        sleep(Duration::from_millis(100)).await;
    }
    assert!(callers.join_all().await.iter().all(Result::is_ok));
    (failed.load(Ordering::Relaxed), start.elapsed())
}

#[tokio::test(start_paused = true)]
async fn concurrent_callers_send_their_first_attempts_and_a_probe_every_two_seconds() {
    let (requests, done) = simulate_callers(SharedGate::new(MemoryStore::new(), ID)).await;
    assert!((200..=230).contains(&requests), "{requests}");
    assert!(done < secs(67), "{done:?}");
}

#[tokio::test(start_paused = true)]
async fn a_breaker_holds_the_first_attempts_too() {
    let gate = SharedGate::new(MemoryStore::new(), ID).holding_first_tries();
    let (requests, done) = simulate_callers(gate).await;
    assert!((5..=35).contains(&requests), "{requests}");
    assert!(done < secs(67), "{done:?}");
}
