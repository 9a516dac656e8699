//! The adapter, inside tower's own retry middleware.

use std::cell::Cell;
use std::future::ready;
use std::time::Duration;

use secondwind::gate::Gate;
use secondwind::store::{MemoryStore, ScopeId};
use secondwind::{Clock, Failure, Policy, SharedGate, SimulatedClock, TowerPolicy};
use tower::retry::Retry;
use tower::{ServiceExt, service_fn};

use crate::fixture::{CONSTANT_BACKOFF, EXPONENTIAL_BACKOFF, ID, at, secs};

/// A status, and the value of `Retry-After`.
type Response = (u16, &'static str);

const DOWN: Response = (503, "");

/// Sends `requests` sequentially to a server that responds by attempt number. Returns their
/// statuses and the number of attempts.
fn send(
    policy: Policy,
    clock: &SimulatedClock,
    requests: usize,
    answer: impl Fn(u32) -> Response,
) -> (Vec<u16>, u32) {
    let tries = Cell::new(0);
    let server = service_fn(|request| {
        assert_eq!(request, "GET /");
        tries.set(tries.get() + 1);
        ready(Ok::<_, ()>(answer(tries.get())))
    });
    let classify = |outcome: &Result<Response, ()>| {
        let (status, hint) = outcome.ok()?;
        Some(Failure::from_status(status)?.with_header("retry-after", hint, clock.now()))
    };
    let mut client = Retry::new(
        TowerPolicy::new(policy, classify).with_clock(clock.clone()),
        server,
    );
    let request = |_| {
        pollster::block_on((&mut client).oneshot("GET /"))
            .unwrap()
            .0
    };
    ((0..requests).map(request).collect(), tries.get())
}

#[test]
fn a_request_is_repeated_after_the_backoff_or_the_retry_after_delay() {
    let clock = SimulatedClock::new();
    let answer = |tries| match tries {
        1 => DOWN,
        2 => (429, "45"),
        _ => (200, ""),
    };
    assert_eq!(send(EXPONENTIAL_BACKOFF, &clock, 1, answer), (vec![200], 3));
    assert_eq!(clock.elapsed(), secs(55));
}

#[test]
fn a_success_a_permanent_failure_and_an_excessive_retry_after_pass_through() {
    for response in [(200, ""), (404, ""), (429, "3600")] {
        let clock = SimulatedClock::new();
        assert_eq!(
            send(CONSTANT_BACKOFF, &clock, 1, |_| response),
            (vec![response.0], 1)
        );
        assert_eq!(clock.elapsed(), Duration::ZERO);
    }
}

#[test]
fn each_request_has_its_own_budget_however_slow_the_server_is() {
    let clock = SimulatedClock::new();
    let slow = |tries| {
        clock.sleep(secs(7200));
        if tries < 99 { DOWN } else { (200, "") }
    };
    assert_eq!(send(CONSTANT_BACKOFF, &clock, 2, slow), (vec![503, 503], 8));
}

#[test]
fn the_timeout_holds_even_when_the_clock_is_set_back() {
    let clock = SimulatedClock::new();
    let setting_back = |_| {
        clock.jump_to(at(0));
        DOWN
    };
    let policy = CONSTANT_BACKOFF.with_patience(secs(22)).with_max_retries(9);
    assert_eq!(send(policy, &clock, 1, setting_back), (vec![503], 3));
}

#[test]
fn requests_can_share_a_budget_and_a_gate() {
    let (store, clock) = (MemoryStore::new(), SimulatedClock::new());
    let (tries, gate_id) = (Cell::new(0), ScopeId::default());
    let server = service_fn(|status: u16| {
        tries.set(tries.get() + 1);
        ready(Ok::<_, ()>(status))
    });
    let policy = TowerPolicy::new(CONSTANT_BACKOFF, |outcome: &Result<u16, ()>| {
        Failure::from_status(outcome.ok()?)
    })
    .with_clock(clock.clone())
    .shared(store.clone(), ID)
    .gate(SharedGate::new(store.clone(), gate_id));
    let mut client = Retry::new(policy, server);
    let mut send = |status| {
        assert_eq!(
            pollster::block_on((&mut client).oneshot(status)),
            Ok(status)
        );
        let view = Gate::new(&store, gate_id)
            .view(clock.now())
            .unwrap()
            .unwrap();
        (tries.take(), view.down_since.is_some())
    };
    assert_eq!(
        [503, 503, 200, 503].map(&mut send),
        [(4, true), (1, true), (1, false), (2, true)]
    );
}

#[test]
fn a_filter_prevents_the_retry_of_a_non_idempotent_request() {
    let request_count = Cell::new(0);
    let server = service_fn(|(_, status): (&str, u16)| {
        request_count.set(request_count.get() + 1);
        ready(Ok::<_, ()>(status))
    });
    let classify = |outcome: &Result<u16, ()>| Failure::from_status(outcome.ok()?);
    let policy = TowerPolicy::new(CONSTANT_BACKOFF, classify)
        .with_clock(SimulatedClock::new())
        .when(|(method, _): &(&str, u16), outcome| *method == "GET" || *outcome == Ok(429));
    let mut client = Retry::new(policy, server);
    let count_requests = |request| {
        pollster::block_on((&mut client).oneshot(request)).unwrap();
        request_count.take()
    };
    let requests = [("GET", 503), ("POST", 503), ("POST", 429), ("GET", 404)];
    assert_eq!(requests.map(count_requests), [4, 1, 4, 1]);
}
