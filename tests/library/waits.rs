//! Backoffs, deadlines and retry timeouts under clock jumps.

use std::assert_matches;
use std::time::Duration;

use secondwind::retry::{Phase, Progress, Ticket, Waiting};
use secondwind::{Failure, FailureClass, GiveUp};

use crate::fixture::{
    Budget, CONSTANT_BACKOFF, EXPONENTIAL_BACKOFF, FaultyStore, at, complete_wait,
    create_retry_after_failure, retry, secs, start_wait,
};

#[track_caller]
fn expect_pending(
    progress: Result<Progress<'_, FaultyStore>, GiveUp>,
) -> (Waiting<'_, FaultyStore>, Duration) {
    match progress {
        Ok(Progress::Pending(waiting, remaining)) => (waiting, remaining),
        other => panic!("expected a running wait, got {other:?}"),
    }
}

fn claim_next_delay(budget: &Budget, now: u64) -> Result<Duration, GiveUp> {
    Ok(budget.fail(99).claim(at(now))?.delay())
}

#[test]
fn a_wait_counts_time_slept_whatever_the_wall_clock_says() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let (wait, remaining) = expect_pending(start_wait(budget.fail(1), 100).poll(secs(4), at(1000)));
    assert_eq!(remaining, secs(6));
    assert_matches!(wait.poll(secs(6), at(0)), Ok(Progress::Due(_)));
}

#[test]
fn a_wait_for_a_reset_follows_the_wall_clock_and_does_not_count_towards_the_timeout() {
    let budget = Budget::new(
        CONSTANT_BACKOFF
            .with_patience(secs(10))
            .with_max_reset_wait(secs(900)),
    );
    let limit = Failure::new(FailureClass::UsageLimit).with_hint(secs(600));
    let wait = start_wait(budget.scope().fail(limit, Ticket(1)), 0);
    let (wait, remaining) = expect_pending(wait.poll(secs(600), at(100)));
    assert_eq!(remaining, secs(500));

    let Ok(Progress::Due(due)) = wait.poll(secs(0), at(600)) else {
        panic!("the limit has reset");
    };
    assert!(due.proceed(at(600)).is_ok());
    assert_eq!(claim_next_delay(&budget, 600), Ok(secs(9)));
}

#[test]
fn the_earlier_of_deadline_and_the_timeout_decides() {
    for (deadline, patience) in [(10, 100), (100, 10)] {
        let budget = Budget::new(CONSTANT_BACKOFF.with_patience(secs(patience)));
        let claimed = budget.fail(1).before(at(deadline)).claim(at(0));
        assert_eq!(claimed.unwrap().delay(), secs(9));
    }
}

#[test]
fn a_slow_claim_whose_wait_no_longer_fits_is_rolled_back() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let claim = |ticket| budget.fail(ticket).before(at(15)).claim(at(0)).unwrap();
    assert_eq!(claim(1).wait(at(6)).unwrap_err(), GiveUp::Deadline);
    assert_eq!(budget.record().retries, 0);
    assert!(claim(2).wait(at(5)).is_ok());
}

#[test]
fn waking_after_the_deadline_rolls_the_claim_back() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let wake = |ticket, now| complete_wait(budget.fail(ticket).before(at(15)), 0).proceed(at(now));
    assert_eq!(wake(1, 16).unwrap_err(), GiveUp::Deadline);
    assert_eq!(
        (budget.record().retries, budget.record().phase),
        (0, Phase::Ended)
    );
    assert!(wake(2, 15).is_ok());
}

#[test]
fn slow_attempts_consume_the_timeout() {
    let budget = Budget::new(CONSTANT_BACKOFF.with_patience(secs(100)));
    retry(budget.fail(1), 0);
    assert_eq!(claim_next_delay(&budget, 100), Err(GiveUp::Deadline));
}

#[test]
fn a_clock_that_is_set_back_gives_no_extra_time() {
    let budget = Budget::new(CONSTANT_BACKOFF.with_patience(secs(22)));
    retry(budget.fail(1), 1000);
    retry(budget.fail(2), 500);
    assert_eq!(claim_next_delay(&budget, 0), Err(GiveUp::Deadline));
}

#[test]
fn waits_that_overlap_consume_the_timeout_once() {
    let budget = Budget::new(CONSTANT_BACKOFF.with_patience(secs(21)).with_max_retries(9));
    for due in [1, 2, 3, 4].map(|ticket| complete_wait(budget.fail(ticket), 0)) {
        assert!(due.proceed(at(10)).is_ok());
    }
    assert_eq!(claim_next_delay(&budget, 10), Ok(secs(10)));
}

#[test]
fn a_wait_from_an_earlier_outage_costs_the_next_no_time() {
    let budget = Budget::new(CONSTANT_BACKOFF.with_patience(secs(15)));
    let earlier = complete_wait(budget.fail(1), 0);
    budget.scope().progress(at(9)).unwrap();
    let _later = start_wait(budget.fail(2), 9);
    assert!(earlier.proceed(at(10)).is_ok());
    assert_eq!(claim_next_delay(&budget, 10), Ok(secs(10)));
}

#[test]
fn progress_renews_backoff_and_the_timeout_but_not_the_budget() {
    let budget = Budget::new(EXPONENTIAL_BACKOFF.with_patience(secs(100)));
    retry(budget.fail(1), 0);
    retry(budget.fail(2), 10);
    budget.scope().progress(at(30)).unwrap();
    assert_eq!(claim_next_delay(&budget, 500), Ok(secs(10)));
    assert_eq!(claim_next_delay(&budget, 510), Err(GiveUp::Exhausted));
}

#[test]
fn a_hurried_wait_ends_at_its_next_poll_and_costs_only_what_was_slept() {
    let budget = Budget::new(CONSTANT_BACKOFF.with_patience(secs(15)));
    assert_eq!(budget.scope().hurry(at(0)), Ok(None));
    let wait = start_wait(
        budget
            .scope()
            .fail(create_retry_after_failure(7), Ticket(1)),
        0,
    );
    let before = budget.scope().hurry(at(2)).unwrap().unwrap();
    assert_eq!(before.hint_left(at(2)), Some(secs(5)));
    assert_eq!(before.hint_left(at(7)), None);

    let Ok(Progress::Due(due)) = wait.poll(secs(2), at(2)) else {
        panic!("the wait was hurried");
    };
    assert!(due.proceed(at(2)).is_ok());
    assert_eq!(budget.scope().hurry(at(2)), Ok(None));
    let (_, remaining) = expect_pending(start_wait(budget.fail(2), 2).poll(secs(0), at(2)));
    assert_eq!(remaining, secs(10));
}

#[test]
fn a_usage_limit_that_outlasts_a_hurry_is_waited_for_again() {
    let budget = Budget::new(CONSTANT_BACKOFF.with_max_reset_wait(secs(900)));
    let limit = |left| Failure::new(FailureClass::UsageLimit).with_hint(secs(left));
    let wait = start_wait(budget.scope().fail(limit(600), Ticket(1)), 0);
    budget.scope().hurry(at(100)).unwrap();
    let due = wait.finish(|| at(100), |_| panic!("the wait was hurried"));
    assert!(due.unwrap().proceed(at(100)).is_ok());
    let again = budget.scope().fail(limit(500), Ticket(2)).claim(at(100));
    assert_eq!(again.unwrap().delay(), secs(500));
}

#[test]
fn an_excluded_suspend_during_a_wait_or_an_attempt_costs_no_time() {
    let budget = Budget::new(
        CONSTANT_BACKOFF
            .with_patience(secs(40))
            .with_sleep_excused()
            .with_max_retries(9),
    );
    assert!(complete_wait(budget.fail(1), 0).proceed(at(300)).is_ok());
    assert!(
        complete_wait(budget.fail(2), 2000)
            .proceed(at(2010))
            .is_ok()
    );
    // Two backoffs and an attempt of 10 s each leave 10 s.
    assert_eq!(claim_next_delay(&budget, 2020), Ok(secs(9)));
}

#[test]
fn an_excluded_suspend_does_not_move_a_deadline() {
    let budget = Budget::new(CONSTANT_BACKOFF.with_sleep_excused());
    let due = complete_wait(budget.fail(1).before(at(15)), 0);
    assert_eq!(due.proceed(at(16)).unwrap_err(), GiveUp::Deadline);
}

#[test]
fn hurrying_an_ordinary_wait_earns_no_second_wait_for_a_limit() {
    let budget = Budget::new(CONSTANT_BACKOFF.with_max_reset_wait(secs(900)));
    let limit = |ticket| {
        let failure = Failure::new(FailureClass::UsageLimit).with_hint(secs(600));
        budget.scope().fail(failure, Ticket(ticket))
    };
    let wait = start_wait(limit(1), 0).finish(|| at(600), |left| left);
    assert!(wait.unwrap().proceed(at(600)).is_ok());
    let _wait = start_wait(budget.fail(2), 600);
    budget.scope().hurry(at(600)).unwrap();
    assert_eq!(limit(3).claim(at(600)).unwrap_err(), GiveUp::Permanent);
}
