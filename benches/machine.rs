//! The cost of the retry machine, and of a call that never needs it, beside backon's.

use std::future::ready;
use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, SystemTime};

use backon::{BlockingRetryable, ExponentialBuilder, Retryable};
use criterion::Criterion;
use secondwind::retry::{Scope, Ticket};
use secondwind::store::{MemoryStore, ScopeId, Store};
use secondwind::{Failure, FailureClass, GiveUp, Policy};

const NOW: SystemTime = SystemTime::UNIX_EPOCH;
const FAILURE: Failure = Failure::new(FailureClass::Server);
const ENDLESS: Policy = Policy::constant(Duration::from_secs(1)).with_max_retries(u32::MAX);

fn succeed() -> Result<u64, u32> {
    black_box(Ok(1))
}

fn poll_once<T>(future: impl Future<Output = T>) -> Poll<T> {
    pin!(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// Each library with its default schedule.
fn first_time_success(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("success");
    group.bench_function("blocking/bare", |b| b.iter(|| succeed().ok()));
    group.bench_function("blocking/secondwind", |b| {
        b.iter(|| Policy::default().retry(succeed).call().ok());
    });
    group.bench_function("blocking/backon", |b| {
        b.iter(|| succeed.retry(ExponentialBuilder::default()).call().ok());
    });

    let succeed = || ready(succeed());
    group.bench_function("async/secondwind", |b| {
        b.iter(|| poll_once(Policy::default().retry(succeed).call_async()).map(Result::ok));
    });
    group.bench_function("async/backon", |b| {
        b.iter(|| {
            let retry = succeed.retry(ExponentialBuilder::default());
            poll_once(retry.sleep(futures_timer::Delay::new)).map(Result::ok)
        });
    });
}

fn machine(criterion: &mut Criterion) {
    let store = MemoryStore::new();
    let scope = Scope::new(&store, ScopeId::default(), &ENDLESS);
    let cycle = || -> Result<_, GiveUp> {
        let waiting = scope.fail(FAILURE, Ticket(1)).claim(NOW)?.wait(NOW)?;
        waiting.finish(|| NOW, |remaining| remaining)?.proceed(NOW)
    };
    criterion.bench_function("machine/failed-to-continued", |b| {
        b.iter(|| cycle().expect("the budget is endless"));
    });
    claim(criterion, "claim/memory", &MemoryStore::new());
}

fn claim(criterion: &mut Criterion, name: &str, store: &impl Store) {
    let scope = Scope::new(store, ScopeId::default(), &ENDLESS);
    criterion.bench_function(name, |b| {
        b.iter(|| {
            scope
                .fail(FAILURE, Ticket(1))
                .claim(NOW)
                .expect("the budget is endless")
        });
    });
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    first_time_success(&mut criterion);
    machine(&mut criterion);
    #[cfg(feature = "sqlite")]
    {
        let directory = tempfile::tempdir().expect("a temporary directory");
        let store = secondwind::store::SqliteStore::new(directory.path().join("retries.db"));
        claim(&mut criterion, "claim/sqlite", &store);
    }
    criterion.final_summary();
}
