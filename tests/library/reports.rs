//! The failures of a single piece of work, which processes hand to each other.

use secondwind::GiveUp;
use secondwind::fallback::Stage;
use secondwind::retry::{Due, Failed, Phase, Resumed, Ticket};

use crate::fixture::{
    Budget, CONSTANT_BACKOFF, FaultyStore, PERMANENT, TRANSIENT, at, complete_wait,
    create_retry_after_failure, retry, secs, start_wait,
};

fn resume(budget: &Budget, ticket: u64) -> Result<Resumed<'_, FaultyStore>, GiveUp> {
    budget.scope().resume(TRANSIENT, Ticket(ticket), at(10))
}

fn resume_failed(budget: &Budget) -> Failed<'_, FaultyStore> {
    match resume(budget, 1) {
        Ok(Resumed::Failed(failed)) => failed,
        other => panic!("expected an unclaimed failure, got {other:?}"),
    }
}

fn resume_due(budget: &Budget) -> Due<'_, FaultyStore> {
    match resume(budget, 1) {
        Ok(Resumed::Due(due)) => due,
        other => panic!("expected a retry that is due, got {other:?}"),
    }
}

/// A budget with a retry timeout of 100 s, whose first failure is due and handed over.
fn create_handed_over_budget() -> Budget {
    let budget = Budget::new(CONSTANT_BACKOFF.with_patience(secs(100)));
    complete_wait(budget.report(1, 0).unwrap(), 0)
        .hand_over(at(10))
        .unwrap();
    budget
}

fn get_state(budget: &Budget) -> (Phase, u32) {
    (budget.record().phase, budget.record().retries)
}

#[test]
fn reports_are_counted_until_the_work_makes_progress() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let _first = budget.report(1, 0).unwrap();
    let (_, record) = budget
        .scope()
        .report(create_retry_after_failure(1), Ticket(2), 7, at(0))
        .unwrap();
    assert_eq!((record.reports, record.retries, record.run), (2, 0, 7));
    assert_eq!(
        (record.class, record.phase),
        (create_retry_after_failure(1).class, Phase::Failed)
    );
    budget.scope().progress(at(1)).unwrap();
    assert_eq!(
        (budget.record().reports, budget.record().phase),
        (0, Phase::Recovered)
    );
}

#[test]
fn the_timeout_runs_from_the_first_report_not_the_first_claim() {
    let budget = Budget::new(CONSTANT_BACKOFF.with_patience(secs(100)));
    let failed = budget.report(1, 0).unwrap();
    assert_eq!(failed.claim(at(100)).unwrap_err(), GiveUp::Deadline);
}

#[test]
fn a_failure_that_is_reported_twice_is_accepted_once() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let failed = budget.report(1, 0).unwrap();
    assert_eq!(budget.report(1, 0).unwrap_err(), GiveUp::Superseded);
    retry(failed, 0);
    assert_eq!(budget.report(1, 10).unwrap_err(), GiveUp::Superseded);
}

#[test]
fn a_newer_failure_invalidates_an_older_one_at_every_step() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let failed = budget.report(1, 0).unwrap();
    let waiting = start_wait(budget.report(2, 0).unwrap(), 0);
    let older = complete_wait(budget.report(3, 0).unwrap(), 0);
    let newest = budget.report(4, 0).unwrap();
    assert_eq!(failed.claim(at(0)).unwrap_err(), GiveUp::Superseded);
    let newest = complete_wait(newest, 0);
    assert_eq!(
        waiting.poll(secs(1), at(1)).unwrap_err(),
        GiveUp::Superseded
    );
    assert_eq!(older.proceed(at(10)).unwrap_err(), GiveUp::Superseded);
    assert!(newest.proceed(at(10)).is_ok());
}

#[test]
fn an_older_failure_can_neither_end_nor_refund_a_newer_one() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let failed = budget.report(1, 0).unwrap();
    let claimed = budget.report(2, 0).unwrap().claim(at(0)).unwrap();
    let _newest = start_wait(budget.report(3, 0).unwrap(), 0);
    failed.abandon(at(0));
    claimed.roll_back(at(0));
    assert_eq!(get_state(&budget), (Phase::Waiting, 2));
}

#[test]
fn progress_invalidates_a_retry_that_is_no_longer_needed() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let due = complete_wait(budget.report(1, 0).unwrap(), 0);
    budget.scope().progress(at(5)).unwrap();
    assert_eq!(due.proceed(at(10)).unwrap_err(), GiveUp::Superseded);
}

#[test]
fn a_refusal_or_an_abandon_ends_the_retrying() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let (failed, _) = budget
        .scope()
        .report(PERMANENT, Ticket(1), 0, at(0))
        .unwrap();
    assert_eq!(failed.claim(at(0)).unwrap_err(), GiveUp::Permanent);
    assert_eq!(get_state(&budget), (Phase::Ended, 0));
    budget.report(2, 0).unwrap().abandon(at(0));
    assert_eq!(get_state(&budget), (Phase::Ended, 0));
    complete_wait(budget.report(3, 0).unwrap(), 0).abandon(at(10));
    assert_eq!(get_state(&budget), (Phase::Ended, 1));
}

#[test]
fn a_cancel_holds_for_the_rest_of_the_run() {
    let budget = create_handed_over_budget();
    let due = resume_due(&budget);
    budget.scope().cancel(at(10)).unwrap();
    assert_eq!(due.proceed(at(10)).unwrap_err(), GiveUp::Cancelled);
    assert_eq!(resume(&budget, 1).unwrap_err(), GiveUp::Cancelled);
    assert_eq!(budget.report(2, 10).unwrap_err(), GiveUp::Cancelled);
}

#[test]
fn a_cancel_before_the_claim_forbids_it() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let failed = budget.report(1, 0).unwrap();
    budget.scope().cancel(at(0)).unwrap();
    assert_eq!(failed.claim(at(0)).unwrap_err(), GiveUp::Cancelled);
}

#[test]
fn a_new_run_inherits_the_budget_unless_retrying_had_stopped() {
    let spent_in_next_run = |conclude: fn(&Budget)| {
        let budget = create_handed_over_budget();
        conclude(&budget);
        let report = budget.scope().report(TRANSIENT, Ticket(2), 1, at(20));
        report.unwrap().1.retries
    };
    assert_eq!(
        spent_in_next_run(|budget| drop(resume_due(budget).proceed(at(10)))),
        1
    );
    assert_eq!(
        spent_in_next_run(|budget| resume_due(budget).abandon(at(10))),
        0
    );
    assert_eq!(
        spent_in_next_run(|budget| drop(budget.scope().cancel(at(10)))),
        0
    );
}

#[test]
fn the_same_run_keeps_its_exhausted_budget_after_retrying_stopped() {
    let budget = create_handed_over_budget();
    resume_due(&budget).abandon(at(10));
    assert_eq!(retry(budget.report(2, 20).unwrap(), 20), 2);
}

#[test]
fn of_two_processes_that_resume_an_unclaimed_failure_one_claims_it() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let _reported = budget.report(1, 0).unwrap();
    let (first, second) = (resume_failed(&budget), resume_failed(&budget));
    let _waiting = start_wait(first, 10);
    assert_eq!(second.claim(at(10)).unwrap_err(), GiveUp::Superseded);
    assert_eq!(resume(&budget, 1).unwrap_err(), GiveUp::Superseded);
}

#[test]
fn of_several_processes_that_resume_a_due_retry_one_sends_it_and_none_undoes_that() {
    let budget = create_handed_over_budget();
    let [first, second, late, unwilling] = [(); 4].map(|()| resume_due(&budget));
    assert_eq!(first.proceed(at(100)).unwrap().number(), 1);
    assert_eq!(second.proceed(at(100)).unwrap_err(), GiveUp::Superseded);
    assert_eq!(late.proceed(at(101)).unwrap_err(), GiveUp::Deadline);
    unwilling.abandon(at(101));
    assert_eq!(get_state(&budget), (Phase::Sent, 1));
}

#[test]
fn two_processes_that_resume_too_late_refund_the_retry_once() {
    let budget = Budget::new(CONSTANT_BACKOFF.with_patience(secs(100)));
    retry(budget.report(9, 0).unwrap(), 0);
    complete_wait(budget.report(1, 0).unwrap(), 0)
        .hand_over(at(10))
        .unwrap();
    for due in [resume_due(&budget), resume_due(&budget)] {
        assert_eq!(due.proceed(at(101)).unwrap_err(), GiveUp::Deadline);
    }
    assert_eq!(get_state(&budget), (Phase::Ended, 1));
}

#[test]
fn only_the_newest_failure_can_be_resumed() {
    assert_eq!(
        resume(&create_handed_over_budget(), 2).unwrap_err(),
        GiveUp::Superseded
    );
    assert_eq!(
        resume(&Budget::new(CONSTANT_BACKOFF), 1).unwrap_err(),
        GiveUp::Superseded
    );
}

#[test]
fn a_retry_is_pending_until_it_is_admitted_and_is_admitted_once() {
    let budget = create_handed_over_budget();
    assert_eq!(budget.scope().admit(at(10)), Ok(false));
    assert!(resume_due(&budget).proceed(at(10)).is_ok());
    assert!(budget.record().is_pending());
    assert_eq!(budget.scope().admit(at(11)), Ok(true));
    assert_eq!(budget.scope().admit(at(11)), Ok(false));
    assert!(!budget.record().is_pending());
}

#[test]
fn a_retry_that_is_cancelled_in_flight_is_not_admitted() {
    let budget = create_handed_over_budget();
    assert!(resume_due(&budget).proceed(at(10)).is_ok());
    budget.scope().cancel(at(10)).unwrap();
    assert_eq!(budget.scope().admit(at(11)), Ok(false));
}

#[test]
fn a_change_of_model_is_remembered_by_later_retries() {
    let budget = create_handed_over_budget();
    assert_eq!(budget.record().stage, Stage::Primary);
    assert!(
        resume_due(&budget)
            .proceed_to(Stage::Backup, at(10))
            .is_ok()
    );
    retry(budget.report(2, 20).unwrap(), 20);
    assert_eq!(budget.record().stage, Stage::Backup);
}

#[test]
fn giving_up_ends_only_that_failure_and_only_while_its_retry_is_to_come() {
    let budget = Budget::new(CONSTANT_BACKOFF);
    let give_up = |ticket| {
        budget.scope().give_up(Ticket(ticket), at(0));
        budget.record().phase
    };
    let _failed = budget.report(1, 0).unwrap();
    assert_eq!([2, 1].map(give_up), [Phase::Failed, Phase::Ended]);
    budget.scope().cancel(at(0)).unwrap();
    assert_eq!(give_up(1), Phase::Cancelled);
}
