//! Schedules, `Retry-After` delays and limits.

use std::time::Duration;

use secondwind::retry::Ticket;
use secondwind::{Failure, FailureClass, GiveUp, Policy, SimulatedClock};

use crate::fixture::{
    Budget, CONSTANT_BACKOFF, EXPONENTIAL_BACKOFF, TRANSIENT, at, create_retry_after_failure, secs,
};

/// Every wait of an operation that always fails this way, and why they ended.
fn collect_delays(policy: Policy, failure: &Failure) -> (Vec<Duration>, GiveUp) {
    let mut waits = Vec::new();
    let outcome = policy
        .retry(|| Err::<(), _>(failure))
        .classify(|failure| (*failure).clone())
        .notify(|_, notice| waits.push(notice.delay))
        .clock(SimulatedClock::new())
        .call();
    (waits, outcome.unwrap_err().reason)
}

#[track_caller]
fn assert_waits(policy: Policy, failure: &Failure, seconds: &[u64], reason: GiveUp) {
    let waits = seconds.iter().copied().map(secs).collect();
    assert_eq!(collect_delays(policy, failure), (waits, reason));
}

/// The shortest and the longest first wait, over many tickets.
fn measure_delay_range(policy: Policy, failure: &Failure) -> (Duration, Duration) {
    let first = |ticket| {
        let budget = Budget::new(policy);
        let failed = budget.scope().fail(failure.clone(), Ticket(ticket));
        failed.claim(at(0)).unwrap().delay()
    };
    let waits = || (0..200).map(first);
    (waits().min().unwrap(), waits().max().unwrap())
}

fn create_usage_limit(seconds: u64) -> Failure {
    Failure::new(FailureClass::UsageLimit).with_hint(secs(seconds))
}

#[test]
fn a_constant_schedule_retries_three_times() {
    assert_waits(
        CONSTANT_BACKOFF,
        &TRANSIENT,
        &[10, 10, 10],
        GiveUp::Exhausted,
    );
}

#[test]
fn an_exponential_schedule_doubles_up_to_a_minute() {
    let policy = EXPONENTIAL_BACKOFF.with_max_retries(5);
    assert_waits(policy, &TRANSIENT, &[10, 20, 40, 60, 60], GiveUp::Exhausted);
}

#[test]
fn the_default_is_one_second_with_half_a_second_of_jitter() {
    let (least, most) = measure_delay_range(Policy::default(), &TRANSIENT);
    assert!((1000..1050).contains(&least.as_millis()), "{least:?}");
    assert!((1450..=1500).contains(&most.as_millis()), "{most:?}");
}

#[test]
fn a_base_beyond_a_minute_is_its_own_cap() {
    for base in [Duration::from_millis(60_500), secs(90)] {
        assert_eq!(
            collect_delays(Policy::exponential(base), &TRANSIENT).0,
            [base; 3]
        );
    }
}

#[test]
fn a_factor_below_one_or_not_a_number_counts_as_one() {
    for factor in [0.5, -2.0, f64::NAN] {
        let policy = EXPONENTIAL_BACKOFF.with_factor(factor);
        assert_waits(policy, &TRANSIENT, &[10, 10, 10], GiveUp::Exhausted);
    }
}

#[test]
fn unbounded_growth_stops_at_the_cap_and_leaves_zero_at_zero() {
    let policy = EXPONENTIAL_BACKOFF.with_factor(f64::INFINITY);
    assert_waits(policy, &TRANSIENT, &[10, 60, 60], GiveUp::Exhausted);
    let policy = Policy::exponential(secs(0)).with_factor(f64::INFINITY);
    assert_waits(policy, &TRANSIENT, &[0, 0, 0], GiveUp::Exhausted);
}

#[test]
fn the_largest_settings_do_not_overflow() {
    let policy = Policy::exponential(Duration::MAX)
        .with_jitter(Duration::MAX)
        .with_ttl(Duration::MAX);
    assert!(measure_delay_range(policy, &TRANSIENT).0 >= Duration::MAX / 2);
    let policy = CONSTANT_BACKOFF.with_patience(Duration::MAX);
    assert_waits(policy, &TRANSIENT, &[10, 10, 10], GiveUp::Exhausted);
}

#[test]
fn a_budget_of_zero_never_retries() {
    assert_waits(
        CONSTANT_BACKOFF.with_max_retries(0),
        &TRANSIENT,
        &[],
        GiveUp::Exhausted,
    );
}

#[test]
fn jitter_never_passes_the_cap() {
    let policy = CONSTANT_BACKOFF
        .with_jitter(secs(100))
        .with_max_delay(secs(15));
    let (least, most) = measure_delay_range(policy.with_max_hint(secs(500)), &TRANSIENT);
    assert!((secs(7)..secs(8)).contains(&least), "{least:?}");
    assert!((secs(14)..=secs(15)).contains(&most), "{most:?}");
}

#[test]
fn a_retry_after_delay_lengthens_a_wait_but_never_shortens_it() {
    assert_waits(
        EXPONENTIAL_BACKOFF,
        &create_retry_after_failure(25),
        &[25, 25, 40],
        GiveUp::Exhausted,
    );
}

#[test]
fn a_retry_after_delay_is_honoured_up_to_the_cap_and_ends_the_retrying_beyond_it() {
    assert_waits(
        CONSTANT_BACKOFF,
        &create_retry_after_failure(60),
        &[60, 60, 60],
        GiveUp::Exhausted,
    );
    assert_waits(
        CONSTANT_BACKOFF,
        &create_retry_after_failure(61),
        &[],
        GiveUp::HintTooLong(secs(61)),
    );
}

#[test]
fn a_retry_after_delay_may_be_allowed_to_pass_the_cap() {
    let policy = CONSTANT_BACKOFF.with_max_hint(secs(300));
    assert_waits(
        policy,
        &create_retry_after_failure(300),
        &[300, 300, 300],
        GiveUp::Exhausted,
    );
    assert_waits(
        policy,
        &create_retry_after_failure(301),
        &[],
        GiveUp::HintTooLong(secs(301)),
    );

    let policy = policy.with_jitter(secs(50));
    assert_eq!(
        measure_delay_range(policy, &create_retry_after_failure(60)),
        (secs(60), secs(60))
    );
    assert!(
        (secs(299)..=secs(300))
            .contains(&measure_delay_range(policy, &create_retry_after_failure(290)).1)
    );
}

#[test]
fn the_last_wait_is_shortened_to_end_before_the_timeout_does() {
    let policy = EXPONENTIAL_BACKOFF.with_patience(secs(50));
    assert_waits(policy, &TRANSIENT, &[10, 20, 19], GiveUp::Exhausted);
    assert_waits(
        policy.with_max_retries(9),
        &TRANSIENT,
        &[10, 20, 19],
        GiveUp::Deadline,
    );
}

#[test]
fn a_wait_is_not_shortened_below_half_the_base() {
    let policy = Policy::constant(secs(18));
    assert_waits(
        policy.with_patience(secs(10)),
        &TRANSIENT,
        &[9],
        GiveUp::Deadline,
    );
    assert_waits(
        policy.with_patience(secs(9)),
        &TRANSIENT,
        &[],
        GiveUp::Deadline,
    );
}

#[test]
fn a_short_timeout_keeps_a_tenth_in_reserve() {
    let policy = Policy::constant(secs(5)).with_patience(secs(5));
    assert_eq!(
        collect_delays(policy, &TRANSIENT).0,
        [Duration::from_millis(4500)]
    );
}

#[test]
fn a_zero_timeout_allows_not_even_an_immediate_retry() {
    let policy = Policy::constant(secs(0)).with_patience(secs(0));
    assert_waits(policy, &TRANSIENT, &[], GiveUp::Deadline);
}

#[test]
fn a_retry_after_delay_is_not_shortened_to_fit_the_timeout() {
    let policy = CONSTANT_BACKOFF.with_patience(secs(30));
    assert_waits(
        policy,
        &create_retry_after_failure(29),
        &[29],
        GiveUp::Deadline,
    );
    assert_waits(
        policy,
        &create_retry_after_failure(30),
        &[],
        GiveUp::HintTooLong(secs(30)),
    );
}

#[test]
fn only_transient_classes_are_retried() {
    for class in FailureClass::ALL {
        let failure = Failure::new(class).with_hint(secs(1));
        if class.is_transient() {
            assert_waits(CONSTANT_BACKOFF, &failure, &[10, 10, 10], GiveUp::Exhausted);
        } else {
            assert_waits(CONSTANT_BACKOFF, &failure, &[], GiveUp::Permanent);
        }
    }
}

#[test]
fn a_servers_veto_forbids_every_retry() {
    for failure in [TRANSIENT, create_usage_limit(5)] {
        let failure = failure.with_header("x-should-retry", "false", at(0));
        assert_waits(
            CONSTANT_BACKOFF.with_max_reset_wait(secs(60)),
            &failure,
            &[],
            GiveUp::Permanent,
        );
    }
}

#[test]
fn a_usage_limit_is_waited_for_once_and_beyond_the_timeout() {
    let policy = CONSTANT_BACKOFF
        .with_patience(secs(30))
        .with_max_reset_wait(secs(900));
    assert_waits(policy, &create_usage_limit(900), &[900], GiveUp::Permanent);
    assert_waits(
        policy,
        &create_usage_limit(901),
        &[],
        GiveUp::HintTooLong(secs(901)),
    );
}

#[test]
fn only_a_usage_limit_with_a_known_reset_is_waited_for() {
    let policy = CONSTANT_BACKOFF.with_max_reset_wait(secs(900));
    let quota = Failure::new(FailureClass::Quota).with_hint(secs(5));
    for failure in [Failure::new(FailureClass::UsageLimit), quota] {
        assert_waits(policy, &failure, &[], GiveUp::Permanent);
    }
}

#[test]
fn jitter_never_passes_the_longest_wait_for_a_reset() {
    let policy = CONSTANT_BACKOFF
        .with_jitter(secs(100))
        .with_max_reset_wait(secs(900));
    let (least, most) = measure_delay_range(policy, &create_usage_limit(850));
    assert!((secs(850)..secs(860)).contains(&least), "{least:?}");
    assert!((secs(890)..=secs(900)).contains(&most), "{most:?}");
}

#[test]
fn waits_at_the_cap_are_spread_below_it() {
    let policy = Policy::constant(secs(500)).with_max_delay(secs(60));
    let (least, most) = measure_delay_range(policy.with_jitter(secs(10)), &TRANSIENT);
    assert_eq!((least.as_secs(), most.as_secs()), (50, 59));
}

#[test]
fn full_jitter_spreads_from_the_retry_after_delay_to_the_backoff() {
    for (failure, start) in [(TRANSIENT, 0), (create_retry_after_failure(4), 4)] {
        let (least, most) = measure_delay_range(CONSTANT_BACKOFF.with_full_jitter(), &failure);
        assert_eq!((least.as_secs(), most.as_secs()), (start, 9));
    }
}

#[cfg(feature = "serde")]
#[test]
fn a_policy_is_read_from_settings_and_written_back() {
    let read = |text: &str| serde_json::from_str::<Policy>(text).map_err(|error| error.to_string());
    assert_eq!(read("{}"), Ok(Policy::default()));
    let text = r#"{"base": "10s", "factor": 0.5, "max_retries": 5, "patience": "1m 30s"}"#;
    assert_eq!(
        read(text),
        Ok(CONSTANT_BACKOFF.with_max_retries(5).with_patience(secs(90)))
    );
    assert!(
        read(r#"{"retries": 5}"#)
            .unwrap_err()
            .contains("max_retries")
    );
    assert!(
        read(r#"{"base": 5}"#)
            .unwrap_err()
            .contains("expected a duration")
    );

    let all = (EXPONENTIAL_BACKOFF
        .with_factor(3.0)
        .with_max_delay(secs(1))
        .with_jitter(secs(2)))
    .with_full_jitter()
    .with_max_hint(secs(3))
    .with_max_retries(4)
    .with_patience(secs(5))
    .with_sleep_excused()
    .with_max_reset_wait(secs(6))
    .with_ttl(secs(7))
    .without_refill();
    assert_eq!(read(&serde_json::to_string(&all).unwrap()), Ok(all));
}
