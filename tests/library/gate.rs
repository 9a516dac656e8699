//! The gate's transitions. Full outages are simulated in the model's tests.

use std::assert_matches;
use std::time::Duration;

use secondwind::gate::{Entry, Gate, Queued, Turn, Wait};
use secondwind::retry::{Progress, Scope, Ticket, purge};
use secondwind::store::{MemoryStore, Store};
use secondwind::{Failure, FailureClass, GiveUp};

use crate::fixture::{Budget, CONSTANT_BACKOFF, FaultyStore, ID, TRANSIENT, at, secs, start_wait};

const BACKOFF: Wait = Wait::new(secs(10));

fn create_gate<S: Store>(store: &S) -> Gate<'_, S> {
    Gate::for_model(store, "provider", "model")
}

/// Polls ten times a second from `start`, and returns when the waiter may go.
fn poll_until_permitted(mut queued: Queued<'_, impl Store>, slept: u64, start: u64) -> Duration {
    let (mut slept, mut now) = (secs(slept), secs(start));
    while let Turn::Wait(still, _) = queued.poll(slept, at(0) + now) {
        (queued, slept) = (still, Duration::from_millis(100));
        now += slept;
    }
    now
}

fn count_waiters(gate: Gate<'_, impl Store>, now: u64) -> u32 {
    gate.view(at(now)).unwrap().unwrap().waiters
}

#[test]
fn a_success_at_an_unused_gate_stores_nothing() {
    let store = MemoryStore::new();
    create_gate(&store).succeeded(at(0)).unwrap();
    assert_eq!(store.load(create_gate(&store).id()), Ok(None));
    assert_eq!(create_gate(&store).view(at(0)), Ok(None));
}

#[test]
fn a_success_is_remembered_until_the_gate_expires() {
    let store = MemoryStore::new();
    let gate = create_gate(&store);
    gate.failed(at(10)).unwrap();
    assert_eq!(gate.succeeded_since(at(10), at(11)), Ok(false));
    gate.succeeded(at(12)).unwrap();
    gate.failed(at(13)).unwrap();
    assert_eq!(gate.succeeded_since(at(10), at(14)), Ok(true));
    assert_eq!(gate.succeeded_since(at(13), at(14)), Ok(false));
    assert_eq!(gate.view(at(14)).unwrap().unwrap().down_since, Some(at(13)));
    assert_eq!(purge(&store, at(3613)), Ok(vec![gate.id()]));
}

#[test]
fn a_waiter_that_dies_at_the_front_delays_the_next_by_half_a_second() {
    let store = MemoryStore::new();
    let [prober, dead, next] = [(); 3].map(|()| create_gate(&store).join(BACKOFF, at(0)).unwrap());
    assert_eq!(poll_until_permitted(prober, 10, 10), secs(10));
    assert_matches!(dead.poll(secs(10), at(10)), Turn::Wait(..));
    assert_eq!(
        poll_until_permitted(next, 10, 10),
        Duration::from_millis(20_500)
    );
    assert_eq!(
        [39, 40].map(|now| count_waiters(create_gate(&store), now)),
        [1, 0]
    );
}

#[test]
fn a_clock_that_is_set_back_blocks_no_waiter() {
    let store = MemoryStore::new();
    let [prober, next] = [(); 2].map(|()| create_gate(&store).join(BACKOFF, at(1000)).unwrap());
    assert_eq!(poll_until_permitted(prober, 10, 1010), secs(1010));
    let _other = create_gate(&store).join(BACKOFF, at(0)).unwrap();
    assert_eq!(poll_until_permitted(next, 10, 0), secs(0));
}

#[test]
fn a_waiter_that_failed_after_a_release_is_released_only_by_the_end_of_a_sustained_outage() {
    for (success, is_early) in [(29, false), (30, true)] {
        let store = MemoryStore::new();
        let queued = create_gate(&store).join(Wait::new(secs(60)).wary(true), at(0));
        create_gate(&store).succeeded(at(success)).unwrap();
        assert_eq!(
            poll_until_permitted(queued.unwrap(), success, success) < secs(60),
            is_early
        );
    }
}

#[test]
fn a_gate_whose_store_fails_leaves_the_backoff_as_it_is() {
    let (budget, store) = (Budget::new(CONSTANT_BACKOFF), FaultyStore::default());
    let joined = start_wait(budget.fail(1), 0).at(create_gate(&store), at(0));
    store.down.set(true);
    for waiting in [
        joined,
        start_wait(budget.fail(2), 0).at(create_gate(&store), at(0)),
    ] {
        let mut slept = Duration::ZERO;
        let sleep = |left| {
            slept += left;
            left
        };
        assert!(waiting.finish(|| at(0), sleep).is_ok());
        assert_eq!(slept, secs(10));
    }
}

#[test]
fn a_wait_for_a_usage_limit_ignores_the_gate() {
    let budget = Budget::new(CONSTANT_BACKOFF.with_max_reset_wait(secs(900)));
    let limit = Failure::new(FailureClass::UsageLimit).with_hint(secs(600));
    let gate = create_gate(&budget.store);
    let wait = start_wait(budget.scope().fail(limit, Ticket(1)), 0).at(gate, at(0));
    assert_eq!(gate.view(at(0)), Ok(None));
    gate.failed(at(1)).unwrap();
    gate.succeeded(at(2)).unwrap();
    assert_matches!(wait.poll(secs(9), at(9)), Ok(Progress::Pending(_, left)) if left == secs(591));
}

#[test]
fn a_held_retry_shows_when_it_is_due_and_can_be_hurried_or_cancelled() {
    for is_cancelled in [false, true] {
        let store = MemoryStore::new();
        let (gate, scope) = (
            create_gate(&store),
            Scope::new(&store, ID, &CONSTANT_BACKOFF),
        );
        let [prober, _other] = [(); 2].map(|()| gate.join(BACKOFF, at(0)).unwrap());
        let (failed, _) = scope.report(TRANSIENT, Ticket(1), 0, at(0)).unwrap();
        let wait = start_wait(failed, 0).at(gate, at(0));
        poll_until_permitted(prober, 10, 10);
        let Ok(Progress::Pending(wait, _)) = wait.poll(secs(10), at(10)) else {
            panic!("another waiter has just probed");
        };
        assert_eq!(scope.hurry(at(11)).unwrap().unwrap().due, at(20));
        if is_cancelled {
            scope.cancel(at(11)).unwrap();
        }
        let ended = wait.finish(|| at(11), |_| panic!("the wait is over"));
        assert_eq!(ended.err(), is_cancelled.then_some(GiveUp::Cancelled));
        assert_eq!(count_waiters(gate, 11), 1);
    }
}

#[test]
fn five_failures_trip_the_gate_for_all_first_attempts_but_a_probe_every_two_seconds() {
    let store = MemoryStore::new();
    let gate = create_gate(&store);
    let is_open = |now| matches!(gate.enter(at(now)), Entry::Open(_));
    for _ in 0..5 {
        assert!(is_open(0));
        gate.failed(at(0)).unwrap();
    }
    assert_eq!(
        [0, 1, 2, 2, 3, 4].map(is_open),
        [false, false, true, false, false, true]
    );
    gate.succeeded(at(4)).unwrap();
    assert_eq!([4, 4].map(is_open), [true, true]);
}

#[test]
fn a_first_attempt_that_queues_just_after_the_success_is_released_too() {
    let store = MemoryStore::new();
    let gate = create_gate(&store);
    (0..5).for_each(|_| gate.failed(at(0)).unwrap());
    let Entry::Shut(shut) = gate.enter(at(1)) else {
        panic!("the gate is shut");
    };
    assert_eq!(shut.next_probe_in(), secs(1));
    gate.succeeded(at(1)).unwrap();
    assert_eq!(
        poll_until_permitted(shut.queue(at(1)).unwrap(), 0, 1),
        secs(1)
    );
    assert_eq!(gate.view(at(1)).unwrap().unwrap().down_since, None);
}

/// The time until the probe slot of a waiter whose own backoff ends at `now`.
fn get_probe_delay(
    queued: Queued<'_, MemoryStore>,
    now: u64,
) -> (Queued<'_, MemoryStore>, Duration) {
    match queued.poll(secs(100), at(now)) {
        Turn::Wait(queued, left) => (queued, left),
        Turn::Go(_) => panic!("it is another waiter's turn"),
    }
}

#[test]
fn waiters_share_a_round_of_probes_in_the_order_in_which_they_came() {
    let store = MemoryStore::new();
    let join = |()| {
        create_gate(&store)
            .join(Wait::new(secs(21)), at(0))
            .unwrap()
    };
    let [prober, first, second, third] = [(); 4].map(join);
    assert_eq!(poll_until_permitted(prober, 21, 21), secs(21));
    let waiting = [first, second, third].map(|queued| get_probe_delay(queued, 21));
    assert_eq!(
        waiting.each_ref().map(|(_, left)| *left),
        [14, 28, 42].map(secs)
    );
    let again = waiting.map(|(queued, _)| get_probe_delay(queued, 22).1);
    assert_eq!(again, [13, 27, 41].map(secs));
}

#[test]
fn a_waiter_with_no_queue_entry_lets_all_that_have_one_go_first() {
    let store = MemoryStore::new();
    let join = |backoff| {
        create_gate(&store)
            .join(Wait::new(secs(backoff)), at(0))
            .unwrap()
    };
    let (prober, early) = (join(1), join(1));
    assert_eq!(poll_until_permitted(prober, 1, 1), secs(1));
    // Its queue entry expires between polls, and other waiters fill the queue.
    let join = |_| {
        create_gate(&store)
            .join(Wait::new(secs(0)), at(31))
            .unwrap()
    };
    assert_eq!(poll_until_permitted(join(0), 0, 31), secs(31));
    let _queued: Vec<_> = (0..32).map(join).collect();
    assert_eq!(get_probe_delay(early, 31).1, secs(2 * 33));
}

#[test]
fn a_release_spreads_waiters_over_three_seconds_at_most() {
    for (waiter_count, release_delay_ms) in [(8, 750), (32, 3000), (100, 3000)] {
        let store = MemoryStore::new();
        let join = |_| create_gate(&store).join(BACKOFF, at(0)).unwrap();
        let waiters: Vec<_> = (0..waiter_count).map(join).collect();
        create_gate(&store).succeeded(at(1)).unwrap();
        let leave = |queued| poll_until_permitted(queued, 1, 1).as_millis() - 1000;
        let last = waiters.into_iter().map(leave).max().unwrap();
        assert!(
            (release_delay_ms * 8 / 10..=release_delay_ms + 100).contains(&last),
            "{last}"
        );
    }
}

#[test]
fn the_release_delay_holds_only_those_whose_own_backoff_was_over_before_it() {
    for (slept_ms, is_held) in [(9_999, false), (10_000, true), (20_000, true)] {
        let store = MemoryStore::new();
        let [queued, ..] = [(); 32].map(|()| create_gate(&store).join(BACKOFF, at(0)).unwrap());
        create_gate(&store).succeeded(at(1)).unwrap();
        let Turn::Wait(_, left) = queued.poll(Duration::from_millis(slept_ms), at(1)) else {
            panic!("the ramp has only begun");
        };
        assert_eq!(left > Duration::from_millis(1), is_held);
    }
}

#[test]
fn a_pass_says_why_it_was_given_and_reports_to_its_gate() {
    let store = MemoryStore::new();
    let gate = create_gate(&store);
    let [prober, other] = [(); 2].map(|()| gate.join(BACKOFF, at(0)).unwrap());
    let Turn::Go(probe) = prober.poll(secs(10), at(10)) else {
        panic!("nobody has probed yet");
    };
    assert!(!probe.is_release());
    probe.succeeded(at(11)).unwrap();
    assert_eq!(gate.succeeded_since(at(11), at(11)), Ok(false));

    let Turn::Wait(other, left) = other.poll(secs(1), at(11)) else {
        panic!("the ramp has only begun");
    };
    let Turn::Go(release) = other.poll(left, at(12)) else {
        panic!("the ramp is over");
    };
    assert!(release.is_release());
    release.failed(at(13)).unwrap();
    assert_eq!(gate.view(at(13)).unwrap().unwrap().down_since, Some(at(13)));
}

#[test]
fn a_success_releases_nobody_who_fails_after_it() {
    let store = MemoryStore::new();
    let _before = create_gate(&store).join(BACKOFF, at(0)).unwrap();
    create_gate(&store).succeeded(at(1)).unwrap();
    let after = create_gate(&store).join(BACKOFF, at(2)).unwrap();
    assert_eq!(poll_until_permitted(after, 0, 2), secs(12));
}

#[test]
fn a_clock_that_is_a_little_behind_keeps_the_interval_between_probes() {
    let store = MemoryStore::new();
    let [prober, next, _other] =
        [(); 3].map(|()| create_gate(&store).join(BACKOFF, at(0)).unwrap());
    assert_eq!(poll_until_permitted(prober, 10, 10), secs(10));
    assert_eq!(get_probe_delay(next, 5).1, secs(10));
}

#[test]
fn a_waiter_polls_eight_times_in_the_minimum_probe_interval() {
    let store = MemoryStore::new();
    assert_eq!(
        create_gate(&store).with_gap(secs(8)).poll_interval(),
        secs(1)
    );
}

#[test]
fn a_single_task_that_was_released_and_failed_again_ignores_later_short_recoveries() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let gate = create_gate(&budget.store);
    let waits = [1, 2, 3].map(|ticket| {
        let wait = start_wait(budget.report(ticket, 0).unwrap(), 0).at(gate, at(0));
        gate.succeeded(at(0)).unwrap();
        let mut slept = Duration::ZERO;
        let sleep = |left| {
            slept += left;
            left
        };
        let due = wait.finish(|| at(0), sleep).unwrap();
        assert!(due.proceed(at(0)).is_ok());
        slept.as_secs()
    });
    assert_eq!(waits, [0, 10, 10]);
}

#[test]
fn a_wait_that_is_abandoned_ends_its_retry_and_frees_its_queue_entry() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let gate = create_gate(&budget.store);
    let wait = start_wait(budget.report(1, 0).unwrap(), 0).at(gate, at(0));
    wait.abandon(at(1));
    assert_eq!(
        (budget.record().is_pending(), count_waiters(gate, 1)),
        (false, 0)
    );
}

#[test]
fn a_waiter_renews_its_queue_entry_every_fifteen_seconds_and_writes_nothing_in_between() {
    let store = MemoryStore::new();
    let mut queued = create_gate(&store)
        .join(Wait::new(secs(60)), at(0))
        .unwrap();
    for (now, is_written) in [(14, false), (15, true), (29, false)] {
        let before = store.load(create_gate(&store).id());
        let Turn::Wait(still, _) = queued.poll(secs(1), at(now)) else {
            panic!("its backoff is not over");
        };
        queued = still;
        assert_eq!(store.load(create_gate(&store).id()) != before, is_written);
    }
}
