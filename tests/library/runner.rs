//! Retrying a closure or a future.

use std::cell::Cell;
use std::error::Error;
use std::future::ready;
use std::io::{self, ErrorKind};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use anyhow::Context as _;
use secondwind::retry::Scope;
use secondwind::store::{MemoryStore, ScopeId};
use secondwind::{
    Clock, Failure, FailureClass, GiveUp, Policy, SharedGate, SimulatedClock, SystemClock,
};

use crate::fixture::{CONSTANT_BACKOFF, EXPONENTIAL_BACKOFF, ID, at, secs};

const SHORT_BACKOFF: Policy = Policy::constant(Duration::from_millis(5));

/// An operation that fails `failures` times. Its value and its errors are the attempt's number.
fn create_flaky_operation(failures: u32) -> impl FnMut() -> Result<u32, u32> + Send {
    let mut tries = 0;
    move || {
        tries += 1;
        if tries > failures {
            Ok(tries)
        } else {
            Err(tries)
        }
    }
}

fn fail_with_timeout() -> io::Result<()> {
    Err(ErrorKind::TimedOut.into())
}

/// Declares each test twice: `$run!(retry)` is `call` in one, and `call_async` in the other.
macro_rules! on_both_runners {
    ($operation:ident, $run:ident; $($test:item)*) => {
        mod blocking {
            use super::*;
            macro_rules! $operation { ($op:expr) => { $op }; }
            macro_rules! $run { ($retry:expr) => { $retry.call() }; }
            $($test)*
        }
        mod asynchronous {
            use super::*;
            macro_rules! $operation { ($op:expr) => {{ #[allow(unused_mut)] let mut op = $op; move || ready(op()) }}; }
            macro_rules! $run { ($retry:expr) => { pollster::block_on($retry.call_async()) }; }
            $($test)*
        }
    };
}

on_both_runners! { operation, run;
    #[test]
    fn a_flaky_operation_succeeds_and_each_wait_is_notified() {
        let clock = SimulatedClock::new();
        let mut reported = Vec::new();
        let retry = EXPONENTIAL_BACKOFF
            .retry(operation!(create_flaky_operation(2)))
            .notify(|error, notice| reported.push((*error, notice.retry, notice.delay, clock.now())))
            .clock(clock.clone());
        assert_eq!(run!(retry), Ok(3));
        assert_eq!(reported, [(1, 1, secs(10), at(0)), (2, 2, secs(20), at(10))]);
        assert_eq!(clock.elapsed(), secs(30));
    }

    #[test]
    fn giving_up_keeps_the_last_error_and_waits_no_more() {
        let clock = SimulatedClock::new();
        let error = run!(CONSTANT_BACKOFF.retry(operation!(create_flaky_operation(9))).clock(clock.clone())).unwrap_err();
        assert_eq!((error.last, error.reason, error.retries), (4, GiveUp::Exhausted, 3));
        assert_eq!(clock.elapsed(), secs(30));
    }

    #[test]
    fn an_error_that_the_caller_rejects_is_not_retried() {
        let retry = CONSTANT_BACKOFF.retry(operation!(create_flaky_operation(9))).when(|error| error.is_power_of_two());
        let error = run!(retry.clock(SimulatedClock::new())).unwrap_err();
        assert_eq!((error.last, error.reason), (3, GiveUp::Permanent));
    }

    #[test]
    fn a_date_in_a_retry_after_header_sets_the_wait() {
        let clock = SimulatedClock::new();
        let date = "Thu, 01 Jan 1970 00:00:45 GMT";
        let limited = Failure::from_status(429).unwrap();
        let retry = CONSTANT_BACKOFF
            .retry(operation!(create_flaky_operation(1)))
            .classify(|_| limited.clone().with_header("Retry-After", date, clock.now()))
            .notify(|_, notice| assert_eq!(notice.class, FailureClass::RateLimit))
            .clock(clock.clone());
        assert_eq!((run!(retry), clock.elapsed()), (Ok(2), secs(45)));
    }

    #[test]
    fn no_attempt_starts_after_the_deadline() {
        let clock = SimulatedClock::new();
        let retry = EXPONENTIAL_BACKOFF.retry(operation!(create_flaky_operation(9))).deadline(at(25));
        let error = run!(retry.clock(clock.clone())).unwrap_err();
        assert_eq!((error.reason, error.retries), (GiveUp::Deadline, 2));
        assert_eq!(clock.now(), at(24));
    }

    #[test]
    fn a_machine_that_suspends_past_the_deadline_does_not_retry() {
        let clock = SimulatedClock::new();
        let retry = CONSTANT_BACKOFF.retry(operation!(create_flaky_operation(1))).deadline(at(25));
        let retry = retry.notify(|_, _| clock.jump_to(at(500))).clock(clock.clone());
        assert_eq!(run!(retry).unwrap_err().reason, GiveUp::Deadline);
    }

    #[test]
    fn a_seed_makes_the_jitter_repeatable() {
        let slept = |seed| {
            let clock = SimulatedClock::new();
            let retry = Policy::default().retry(operation!(create_flaky_operation(3))).seed(seed);
            assert_eq!(run!(retry.clock(clock.clone())), Ok(4));
            clock.elapsed()
        };
        assert_eq!(slept(1), slept(1));
        assert_ne!(slept(1), slept(2));
    }

    #[test]
    fn attempts_that_outlast_the_ttl_renew_neither_backoff_nor_budget() {
        let clock = SimulatedClock::new();
        let mut waits = Vec::new();
        let mut tries = create_flaky_operation(9);
        let slow = operation!(|| {
            clock.sleep(secs(7200));
            tries()
        });
        let retry = EXPONENTIAL_BACKOFF.retry(slow).notify(|_, notice| waits.push(notice.delay));
        assert_eq!(run!(retry.clock(clock.clone())).unwrap_err().retries, 3);
        assert_eq!(waits, [10, 20, 40].map(secs));
    }

    #[test]
    fn calls_that_share_a_budget_without_refill_spend_it_together() {
        let (store, clock) = (MemoryStore::new(), SimulatedClock::new());
        let call = |failures| {
            run!(EXPONENTIAL_BACKOFF.without_refill().retry(operation!(create_flaky_operation(failures))).shared(&store, ID).clock(clock.clone()))
        };
        assert_eq!(call(2), Ok(3));
        let error = call(9).unwrap_err();
        assert_eq!((error.reason, error.retries), (GiveUp::Exhausted, 1));
        assert_eq!(clock.elapsed(), secs(40), "a success starts the backoff afresh");
        clock.sleep(secs(3600));
        assert_eq!(call(3), Ok(4));
    }

    #[test]
    fn a_call_ends_even_if_its_shared_budget_keeps_being_renewed() {
        let (store, clock) = (MemoryStore::new(), SimulatedClock::new());
        let scope = Scope::new(&store, ID, &CONSTANT_BACKOFF);
        let mut tries = create_flaky_operation(9);
        let renewing = operation!(|| {
            scope.reset(clock.now()).unwrap();
            tries()
        });
        let error = run!(CONSTANT_BACKOFF.retry(renewing).shared(&store, ID).clock(clock.clone())).unwrap_err();
        assert_eq!((error.reason, error.retries), (GiveUp::Exhausted, 3));
        assert_eq!(scope.record(clock.now()).unwrap().unwrap().retries, 0);
    }

    #[test]
    fn successes_refill_a_shared_budget() {
        let (store, clock) = (Arc::new(MemoryStore::new()), SimulatedClock::new());
        let call = |failures| {
            let retry = CONSTANT_BACKOFF.retry(operation!(create_flaky_operation(failures))).clock(clock.clone());
            run!(retry.shared(Arc::clone(&store), ID)).map_err(|error| error.retries)
        };
        assert_eq!([3, 3, 3].map(call), [Ok(4); 3], "retries that succeed cost nothing");
        assert_eq!([9, 9].map(call), [Err(3), Err(0)]);
        assert_eq!([0, 0, 9].map(call), [Ok(1), Ok(1), Err(2)]);
    }

    #[test]
    fn the_successes_of_others_renew_neither_a_calls_backoff_nor_its_timeout() {
        let (store, clock) = (MemoryStore::new(), SimulatedClock::new());
        let policy = EXPONENTIAL_BACKOFF.with_max_retries(9).with_patience(secs(50));
        let failing = operation!(|| {
            policy.retry(create_flaky_operation(0)).shared(&store, ID).clock(clock.clone()).call().unwrap();
            Err::<(), _>(clock.elapsed())
        });
        let error = run!(policy.retry(failing).shared(&store, ID).clock(clock.clone())).unwrap_err();
        assert_eq!((error.reason, error.retries, error.last), (GiveUp::Deadline, 3, secs(49)));
    }

    #[test]
    fn a_tripped_gate_fails_first_attempts_fast_until_a_probe_succeeds() {
        let clock = SimulatedClock::new();
        let gate = SharedGate::new(MemoryStore::new(), ID).failing_fast(|_| 0);
        let call = |failures| {
            let retry = CONSTANT_BACKOFF.with_max_retries(0).retry(operation!(create_flaky_operation(failures)));
            run!(retry.gate(gate.clone()).clock(clock.clone())).map_err(|error| (error.last, error.reason))
        };
        for _ in 0..5 { assert_eq!(call(1), Err((1, GiveUp::Exhausted))); }
        assert_eq!(call(0), Err((0, GiveUp::Shut(secs(2)))));
        clock.sleep(secs(2));
        assert_eq!([0, 0].map(call), [Ok(1), Ok(1)]);
    }

    #[test]
    fn a_cancelled_budget_ends_the_call() {
        let (store, clock) = (MemoryStore::new(), SimulatedClock::new());
        let cancel = || Scope::new(&store, ID, &CONSTANT_BACKOFF).cancel(clock.now()).unwrap();
        let retry = CONSTANT_BACKOFF.retry(operation!(create_flaky_operation(1))).notify(|_, _| assert!(cancel().is_some()));
        let error = run!(retry.shared(&store, ID).clock(clock.clone())).unwrap_err();
        assert_eq!((error.reason, clock.elapsed()), (GiveUp::Cancelled, secs(0)));
    }

    #[test]
    fn the_system_clock_is_the_default() {
        let start = Instant::now();
        assert_eq!(run!(SHORT_BACKOFF.retry(operation!(create_flaky_operation(2)))), Ok(3));
        assert!(start.elapsed() >= Duration::from_millis(10));
    }
}

#[test]
fn a_first_time_success_allocates_nothing() {
    let store = MemoryStore::new();
    let allocations = |failures| {
        let counts = allocation_counter::measure(|| {
            let outcome = SHORT_BACKOFF
                .retry(create_flaky_operation(failures))
                .when(|_| true)
                .call();
            assert!(outcome.is_ok());
            let future = SHORT_BACKOFF.retry(|| ready(Ok::<_, ()>(1))).call_async();
            let polled = pin!(future).poll(&mut Context::from_waker(Waker::noop()));
            assert_eq!(polled, Poll::Ready(Ok(1)));
            let gate = SharedGate::new(&store, ScopeId::default()).holding_first_tries();
            assert!(
                SHORT_BACKOFF
                    .retry(create_flaky_operation(failures))
                    .shared(&store, ID)
                    .gate(gate)
                    .call()
                    .is_ok()
            );
        });
        counts.count_total
    };
    assert_eq!(allocations(0), 0);
    assert_ne!(allocations(1), 0, "the allocator counts");
    assert_eq!(allocations(0), 0, "nor once the store holds records");
}

#[test]
fn the_future_can_be_spawned_on_a_tokio_runtime_without_timers() {
    async fn fetch() -> io::Result<()> {
        tokio::task::yield_now().await;
        fail_with_timeout()
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    // `spawn` accepts only a future that is `Send`.
    let task = runtime.spawn(async {
        let retry = SHORT_BACKOFF
            .retry(fetch)
            .when(|error| error.kind() == ErrorKind::TimedOut);
        retry
            .notify(|error, _| assert_eq!(error.raw_os_error(), None))
            .call_async()
            .await
    });
    assert_eq!(runtime.block_on(task).unwrap().unwrap_err().retries, 3);
}

#[test]
fn an_async_block_may_borrow_from_its_caller() {
    let tries = Cell::new(0);
    let retry = SHORT_BACKOFF.retry(|| async {
        tries.set(tries.get() + 1);
        fail_with_timeout()
    });
    let retry = retry.when(|error| error.kind() == ErrorKind::TimedOut);
    assert!(pollster::block_on(retry.call_async()).is_err());
    assert_eq!(tries.get(), 4);
}

#[test]
fn the_question_mark_works_around_dynamic_errors_and_shows_the_cause() {
    const ONCE: Policy = SHORT_BACKOFF.with_max_retries(1);
    fn with_anyhow() -> anyhow::Result<()> {
        Ok(ONCE
            .retry(|| fail_with_timeout().context("no page"))
            .call()?)
    }
    fn with_a_box() -> Result<(), Box<dyn Error>> {
        Ok(ONCE
            .retry(|| fail_with_timeout().map_err(Box::<dyn Error>::from))
            .call()?)
    }
    let start = "gave up on try 2: all allowed retries are spent; last error:";
    assert_eq!(
        with_anyhow().unwrap_err().to_string(),
        format!("{start} no page: timed out")
    );
    assert_eq!(
        with_a_box().unwrap_err().to_string(),
        format!("{start} timed out")
    );
}

#[test]
fn a_future_that_is_dropped_during_its_wait_refunds_its_retry() {
    let store = MemoryStore::new();
    let spent = || {
        Scope::new(&store, ID, &CONSTANT_BACKOFF)
            .record(SystemClock.now())
            .unwrap()
            .unwrap()
            .retries
    };
    let retry = Policy::constant(secs(3600)).retry(|| ready(fail_with_timeout()));
    let mut future = Box::pin(retry.shared(&store, ID).call_async());
    assert!(
        future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_pending()
    );
    assert_eq!(spent(), 1);
    drop(future);
    assert_eq!(spent(), 0);
}
