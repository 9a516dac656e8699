//! A budget that concurrent operations share.

use secondwind::GiveUp;
use secondwind::retry::{Phase, Scope, Ticket, purge};
use secondwind::store::{ScopeId, Store, StoreError};

use crate::fixture::{
    Budget, CONSTANT_BACKOFF, EXPONENTIAL_BACKOFF, ID, PERMANENT, TRANSIENT, at, complete_wait,
    create_retry_after_failure, retry, secs, start_wait,
};

#[test]
fn claims_are_numbered_until_the_budget_is_exhausted() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let claim = |ticket| budget.fail(ticket).claim(at(0)).map(|claim| claim.number());
    let numbers = [1, 2, 3, 4].map(claim);
    assert_eq!(numbers, [Ok(1), Ok(2), Ok(3), Err(GiveUp::Exhausted)]);
}

#[test]
fn each_scope_has_its_own_budget() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    retry(budget.fail(1), 0);
    let other = Scope::new(&budget.store, ScopeId([8; 32]), &CONSTANT_BACKOFF);
    assert_eq!(retry(other.fail(TRANSIENT, Ticket(2)), 0), 1);
    assert_eq!(
        (other.id(), other.policy()),
        (ScopeId([8; 32]), &CONSTANT_BACKOFF)
    );
}

#[test]
fn a_refused_claim_writes_nothing() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    for failure in [PERMANENT, create_retry_after_failure(61)] {
        budget
            .scope()
            .fail(failure, Ticket(1))
            .claim(at(0))
            .unwrap_err();
        assert_eq!(budget.store.load(ID), Ok(None));
    }
}

#[test]
fn the_record_describes_the_newest_claim() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    retry(budget.fail(1), 0);
    let _waiting = start_wait(
        budget
            .scope()
            .fail(create_retry_after_failure(30), Ticket(2)),
        100,
    );
    let record = budget.record();
    assert_eq!((record.retries, record.streak), (2, 1));
    assert_eq!(
        (record.class, record.phase),
        (create_retry_after_failure(30).class, Phase::Waiting)
    );
    assert_eq!(record.due, at(130));
}

#[test]
fn an_earlier_claim_proceeds_without_disturbing_a_later_one() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let (first, second) = (
        complete_wait(budget.fail(1), 0),
        complete_wait(budget.fail(2), 0),
    );
    assert_eq!(first.proceed(at(10)).unwrap().number(), 1);
    assert_eq!(budget.record().phase, Phase::Waiting);
    assert_eq!(second.proceed(at(10)).unwrap().number(), 2);
    assert_eq!(budget.record().phase, Phase::Sent);
}

#[test]
fn a_roll_back_returns_the_retry_and_its_step_of_backoff() {
    let budget = Budget::new(EXPONENTIAL_BACKOFF);
    budget.fail(1).claim(at(0)).unwrap().roll_back(at(0));
    assert_eq!(budget.record().phase, Phase::Ended);
    let again = budget.fail(2).claim(at(0)).unwrap();
    assert_eq!((again.number(), again.delay()), (1, secs(10)));
}

#[test]
fn a_roll_back_after_a_later_claim_returns_only_its_own_retry() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let first = budget.fail(1).claim(at(0)).unwrap();
    let second = complete_wait(budget.fail(2), 0);
    first.roll_back(at(0));
    assert_eq!(
        (budget.record().retries, budget.record().phase),
        (1, Phase::Waiting)
    );
    assert!(second.proceed(at(10)).is_ok());
}

#[test]
fn a_claim_from_before_a_reset_neither_proceeds_nor_refunds() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let claimed = budget.fail(1).claim(at(0)).unwrap();
    let (early, late) = (
        complete_wait(budget.fail(2), 0),
        complete_wait(budget.fail(3), 0),
    );
    assert_eq!(budget.scope().reset(at(1)).unwrap().unwrap().retries, 3);
    assert_eq!(early.proceed(at(10)).unwrap_err(), GiveUp::Superseded);

    assert_eq!(retry(budget.fail(4), 10), 1);
    claimed.roll_back(at(10));
    assert_eq!(late.proceed(at(10)).unwrap_err(), GiveUp::Cancelled);
    assert_eq!(budget.record().retries, 1);
}

#[test]
fn a_cancel_invalidates_every_claim_and_refunds_none() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let (first, second) = (
        start_wait(budget.fail(1), 0),
        complete_wait(budget.fail(2), 0),
    );
    let before = budget.scope().cancel(at(1)).unwrap().unwrap();
    assert_eq!(before.phase, Phase::Waiting);
    assert_eq!(first.poll(secs(1), at(1)).unwrap_err(), GiveUp::Cancelled);
    assert_eq!(retry(budget.fail(3), 2), 3);
    assert_eq!(second.proceed(at(10)).unwrap_err(), GiveUp::Cancelled);
}

#[test]
fn events_in_a_scope_that_never_failed_create_no_record() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let scope = budget.scope();
    assert_eq!(
        (scope.cancel(at(0)), scope.reset(at(0))),
        (Ok(None), Ok(None))
    );
    assert_eq!(
        (scope.progress(at(0)), scope.admit(at(0))),
        (Ok(()), Ok(false))
    );
    budget.fail(1).abandon(at(0));
    assert_eq!(budget.store.load(ID), Ok(None));
}

#[test]
fn a_claim_that_loses_a_race_is_decided_again() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    budget.store.before_next_swap(|store| {
        retry(
            Scope::new(store, ID, &CONSTANT_BACKOFF).fail(TRANSIENT, Ticket(9)),
            0,
        );
    });
    assert_eq!(retry(budget.fail(1), 0), 2);
}

#[test]
fn a_store_that_never_accepts_a_write_is_busy_but_can_be_read() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    budget.store.loses_every_swap.set(true);
    assert_eq!(
        budget.fail(1).claim(at(0)).unwrap_err(),
        StoreError::Busy.into()
    );
    assert_eq!(budget.scope().record(at(0)), Ok(None));
}

#[test]
fn a_store_that_is_down_keeps_a_wait_but_allows_no_retry() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let waiting = start_wait(budget.fail(1), 0);
    budget.store.down.set(true);
    let due = waiting.finish(|| at(0), |_| secs(1)).unwrap();
    assert_eq!(due.proceed(at(10)).unwrap_err(), StoreError::Busy.into());
}

#[test]
fn an_idle_budget_is_renewed_a_ttl_after_its_last_wait() {
    let budget = Budget::new(CONSTANT_BACKOFF.with_max_retries(1).with_ttl(secs(300)));
    retry(budget.fail(1), 0);
    assert_eq!(
        budget.fail(2).claim(at(309)).unwrap_err(),
        GiveUp::Exhausted
    );
    assert_eq!(budget.scope().record(at(310)), Ok(None));
    assert_eq!(retry(budget.fail(3), 310), 1);
}

#[test]
fn a_purge_deletes_a_scope_once_it_has_expired() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    retry(budget.fail(1), 0);
    assert_eq!(purge(&budget.store, at(3609)), Ok(vec![]));
    assert_eq!(purge(&budget.store, at(3610)), Ok(vec![ID]));
    assert_eq!(budget.store.load(ID), Ok(None));
}

#[test]
fn a_waiting_scope_outlives_its_ttl_for_thirty_days() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let _asleep = start_wait(budget.fail(1), 0);
    let month = 30 * 24 * 3600;
    assert_eq!(purge(&budget.store, at(month + 9)), Ok(vec![]));
    assert_eq!(purge(&budget.store, at(month + 10)), Ok(vec![ID]));
}

#[test]
fn a_purge_keeps_a_scope_that_is_claimed_concurrently() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    retry(budget.fail(1), 0);
    budget.store.before_next_swap(|store| {
        retry(
            Scope::new(store, ID, &CONSTANT_BACKOFF).fail(TRANSIENT, Ticket(9)),
            5000,
        );
    });
    assert_eq!(purge(&budget.store, at(5000)), Ok(vec![]));
    assert_eq!(budget.record().due, at(5010));
}

#[test]
fn backoff_grows_by_round_and_not_by_caller() {
    let budget = Budget::new(EXPONENTIAL_BACKOFF.with_max_retries(60));
    for (round, wait) in [(0, 10), (1, 20), (2, 40)] {
        let claim = |caller: u64| budget.fail(round * 20 + caller).claim(at(0)).unwrap();
        for claimed in (0..20).map(claim).collect::<Vec<_>>() {
            assert_eq!(claimed.delay(), secs(wait));
            let due = claimed.wait(at(0)).unwrap().finish(|| at(0), |left| left);
            assert!(due.unwrap().proceed(at(0)).is_ok());
        }
    }
}
