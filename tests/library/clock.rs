//! The simulated clock and the real one.

use std::time::{Duration, Instant, SystemTime};

use secondwind::{AsyncClock, Clock, SimulatedClock, SystemClock};

use crate::fixture::{at, secs};

#[test]
fn sleeps_and_delays_move_every_clone_of_a_simulated_clock() {
    let clock = SimulatedClock::default();
    let clone = clock.clone();
    clone.sleep(secs(3));
    pollster::block_on(clone.delay(secs(4)));
    assert_eq!((clock.now(), clock.elapsed()), (at(7), secs(7)));
}

#[test]
fn a_jump_moves_the_time_of_day_but_is_no_sleep() {
    let clock = SimulatedClock::new();
    clock.sleep(secs(50));
    clock.jump_to(at(20));
    assert_eq!((clock.now(), clock.elapsed()), (at(20), secs(50)));
}

#[test]
fn an_unbounded_wait_overflows_neither_clock() {
    let clock = SimulatedClock::new();
    clock.sleep(Duration::MAX);
    clock.sleep(Duration::MAX);
    assert_eq!(clock.elapsed(), Duration::MAX);
    assert!(clock.now() > at(6_000_000_000));
    drop(SystemClock.delay(Duration::MAX));
}

#[test]
fn the_system_clock_reports_the_time_and_never_wakes_early() {
    let span = Duration::from_millis(5);
    let (wall, start) = (SystemTime::now(), Instant::now());
    SystemClock.sleep(span);
    assert!(start.elapsed() >= span);
    pollster::block_on(SystemClock.delay(span));
    assert!(start.elapsed() >= span * 2);
    assert!(SystemClock.now() > wall);
}
