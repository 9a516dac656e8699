//! The real [`Scope`] and [`Gate`], under every interleaving of their calls to the store.
//!
//! The search is exhaustive: there is no bound on preemptions.

#![allow(clippy::unwrap_used)]

use std::time::{Duration, SystemTime};

use loom::sync::Mutex;
use loom::thread::spawn;
use secondwind::gate::{Entry, Gate, Queued, Turn, Wait};
use secondwind::retry::{Due, Failed, Phase, Record, Resumed, Scope, Ticket, purge};
use secondwind::store::{ScopeId, Store, StoreError};
use secondwind::{Failure, FailureClass, GiveUp, Policy};

const ID: ScopeId = ScopeId([0; 32]);
const FAILURE: Failure = Failure::new(FailureClass::Server);
const NOW: SystemTime = SystemTime::UNIX_EPOCH;
const TTL: Duration = Duration::from_hours(1);

static TWO_RETRIES: Policy = Policy::constant(Duration::ZERO)
    .with_max_retries(2)
    .with_patience(Duration::from_mins(1))
    .with_ttl(TTL);

#[test]
fn three_claims_race_for_two_retries() {
    loom::model(|| three_claims(Slot::new()));
}

#[test]
#[should_panic(expected = "each retry is claimed once")]
fn a_swap_that_is_not_atomic_is_caught() {
    loom::model(|| three_claims(Torn(Slot::new())));
}

fn three_claims(store: impl Store + Sync + 'static) {
    let scope = scope(leak(store));
    let racers = [10, 20].map(|ticket| spawn(move || claim(scope, ticket, NOW)));
    let own = claim(scope, 30, NOW);
    let [first, second] = racers.map(|racer| racer.join().unwrap());

    let mut numbers = [own, first, second];
    numbers.sort_unstable();
    assert_eq!(
        numbers,
        [None, Some(1), Some(2)],
        "each retry is claimed once"
    );
}

#[test]
fn a_roll_back_races_a_later_claim() {
    loom::model(|| {
        let scope = scope(leak(Slot::new()));
        let earlier = scope.fail(FAILURE, Ticket(10)).claim(NOW).unwrap();
        let (later, ()) = race(
            move || due(scope.fail(FAILURE, Ticket(20))),
            || earlier.roll_back(NOW),
        );
        assert_eq!(state(scope, NOW), (Phase::Waiting, 1));
        assert!(later.proceed(NOW).is_ok());
    });
}

#[test]
fn a_roll_back_races_a_reset_and_a_claim_on_the_new_budget() {
    loom::model(|| {
        let scope = scope(leak(Slot::new()));
        let earlier = scope.fail(FAILURE, Ticket(10)).claim(NOW).unwrap();
        let renew = move || scope.reset(NOW).map(|_| claim(scope, 20, NOW));
        let (number, ()) = race(renew, || earlier.roll_back(NOW));
        assert_eq!(
            (number, state(scope, NOW)),
            (Ok(Some(1)), (Phase::Waiting, 1))
        );
    });
}

#[test]
fn a_cancel_races_a_retry_that_is_due() {
    loom::model(|| {
        let scope = scope(leak(Slot::new()));
        let due = due(report(scope, 10).unwrap());
        let (before, sent) = race(move || scope.cancel(NOW), || due.proceed(NOW));

        // Whoever cancels learns truly whether the retry had left, and can still turn it away.
        assert_eq!(sent.is_ok(), before.unwrap().unwrap().phase == Phase::Sent);
        assert_eq!(state(scope, NOW), (Phase::Cancelled, 1));
        assert_eq!(scope.admit(NOW), Ok(false));
    });
}

#[test]
fn two_processes_report_one_failure() {
    loom::model(|| {
        let scope = scope(leak(Slot::new()));
        let retry = move || report(scope, 10).is_ok_and(|failed| due(failed).proceed(NOW).is_ok());
        let (first, second) = race(retry, retry);
        assert_ne!(first, second);
        assert_eq!(state(scope, NOW), (Phase::Sent, 1));
    });
}

#[test]
fn two_processes_resume_one_failure() {
    for handed_over in [false, true] {
        loom::model(move || {
            let scope = scope(leak(Slot::new()));
            let failed = report(scope, 10).unwrap();
            if handed_over {
                due(failed).hand_over(NOW).unwrap();
            }
            let finish = move || resume(scope, 10, NOW).is_ok();
            let (first, second) = race(finish, finish);
            assert_ne!(first, second);
            assert_eq!(state(scope, NOW), (Phase::Sent, 1));
        });
    }
}

#[test]
fn a_resumer_that_is_late_races_one_that_is_in_time() {
    loom::model(|| {
        let scope = scope(leak(Slot::new()));
        due(report(scope, 10).unwrap()).hand_over(NOW).unwrap();
        let (late, sent) = race(
            move || resume(scope, 10, NOW + TTL / 2),
            || resume(scope, 10, NOW),
        );
        assert!(late.is_err());
        let expected = if sent.is_ok() {
            (Phase::Sent, 1)
        } else {
            (Phase::Ended, 0)
        };
        assert_eq!(state(scope, NOW), expected);
    });
}

#[test]
fn a_purge_races_a_claim_on_an_expired_scope() {
    loom::model(|| {
        let store = leak(Slot::new());
        let scope = scope(store);
        assert!(due(scope.fail(FAILURE, Ticket(10))).proceed(NOW).is_ok());
        let later = NOW + TTL;
        let (_, number) = race(
            move || purge(store, later).unwrap(),
            || claim(scope, 20, later),
        );
        assert_eq!(
            (number, state(scope, later)),
            (Some(1), (Phase::Waiting, 1))
        );
    });
}

#[test]
fn a_purge_races_a_claim_made_just_before_expiry() {
    loom::model(|| {
        let store = leak(Slot::new());
        let scope = scope(store);
        assert!(due(scope.fail(FAILURE, Ticket(10))).proceed(NOW).is_ok());
        scope.progress(NOW).unwrap();
        let (just_before, expiry) = (NOW + (TTL / 60 * 59), NOW + TTL);
        let (purged, number) = race(
            move || purge(store, expiry).unwrap(),
            || claim(scope, 20, just_before),
        );
        let spent = if purged.is_empty() { 2 } else { 1 };
        assert_eq!(
            (number, state(scope, expiry)),
            (Some(spent), (Phase::Waiting, spent))
        );
    });
}

#[test]
fn two_waiters_race_for_one_turn() {
    loom::model(|| one_turn(Slot::new()));
}

#[test]
#[should_panic(expected = "a turn is taken once")]
fn a_turn_in_a_store_that_is_not_atomic_is_caught() {
    loom::model(|| one_turn(Torn(Slot::new())));
}

fn one_turn(store: impl Store + Sync + 'static) {
    let gate = Gate::new(leak(store), ID);
    let [first, second, _third] = [(); 3].map(|()| join(gate, Duration::ZERO));
    let (first, second) = race(move || goes(first, NOW), || goes(second, NOW));
    assert_ne!(first, second, "a turn is taken once");
}

#[test]
fn a_success_races_a_waiter_that_joins() {
    loom::model(|| {
        let gate = Gate::new(leak(Slot::new()), ID);
        let earlier = join(gate, TTL);
        let ((), later) = race(move || gate.succeeded(NOW).unwrap(), || join(gate, TTL));

        // The newcomer is released, or else the gate is down again and the next success frees it.
        let is_down = gate.view(NOW).unwrap().unwrap().down_since.is_some();
        assert_eq!(is_released(later), !is_down);
        assert!(is_released(earlier));
    });
}

#[test]
fn a_success_races_a_waiter_that_renews_its_seat() {
    loom::model(|| {
        let gate = Gate::new(leak(Slot::new()), ID);
        let (queued, later) = (join(gate, TTL), NOW + Duration::from_secs(20));
        race(
            move || gate.succeeded(later).unwrap(),
            || goes(queued, later),
        );
        let view = gate.view(later).unwrap().unwrap();
        assert_eq!((view.down_since, view.waiters), (None, 0));
    });
}

#[test]
fn two_first_tries_race_to_probe_a_shut_gate() {
    loom::model(|| {
        let gate = Gate::new(leak(Slot::new()), ID);
        (0..5).for_each(|_| gate.failed(NOW).unwrap());
        let enters = move || matches!(gate.enter(NOW + Duration::from_secs(2)), Entry::Open(_));
        let (first, second) = race(enters, enters);
        assert_ne!(first, second);
    });
}

fn join<S: Store>(gate: Gate<'static, S>, backoff: Duration) -> Queued<'static, S> {
    gate.join(Wait::new(backoff), NOW).unwrap()
}

fn goes(queued: Queued<impl Store>, now: SystemTime) -> bool {
    matches!(queued.poll(Duration::ZERO, now), Turn::Go(_))
}

fn is_released(queued: Queued<Slot>) -> bool {
    !matches!(queued.poll(Duration::ZERO, NOW), Turn::Wait(_, left) if left == TTL)
}

fn scope<S: Store>(store: &'static S) -> Scope<'static, S> {
    Scope::new(store, ID, &TWO_RETRIES)
}

/// The number of the retry, unless the budget is spent.
fn claim(scope: Scope<impl Store>, ticket: u64, now: SystemTime) -> Option<u32> {
    match scope.fail(FAILURE, Ticket(ticket)).claim(now) {
        Ok(claimed) => Some(claimed.number()),
        Err(GiveUp::Exhausted) => None,
        Err(other) => panic!("{other}"),
    }
}

fn report(scope: Scope<Slot>, ticket: u64) -> Result<Failed<Slot>, GiveUp> {
    Ok(scope.report(FAILURE, Ticket(ticket), 0, NOW)?.0)
}

fn try_due(failed: Failed<Slot>) -> Result<Due<Slot>, GiveUp> {
    failed
        .claim(NOW)?
        .wait(NOW)?
        .finish(|| NOW, |remaining| remaining)
}

fn due(failed: Failed<Slot>) -> Due<Slot> {
    try_due(failed).unwrap()
}

/// Takes a failure up wherever it was left, and sends its retry.
fn resume(scope: Scope<Slot>, ticket: u64, now: SystemTime) -> Result<(), GiveUp> {
    let due = match scope.resume(FAILURE, Ticket(ticket), now)? {
        Resumed::Failed(failed) => try_due(failed)?,
        Resumed::Due(due) => due,
    };
    due.proceed(now).map(drop)
}

fn state(scope: Scope<Slot>, now: SystemTime) -> (Phase, u32) {
    let record = scope.record(now).unwrap().unwrap();
    (record.phase, record.retries)
}

fn race<A: Send + 'static, B>(
    there: impl FnOnce() -> A + Send + 'static,
    here: impl FnOnce() -> B,
) -> (A, B) {
    let racer = spawn(there);
    let own = here();
    (racer.join().unwrap(), own)
}

/// loom has no scoped threads, and the states borrow their store.
fn leak<S>(store: S) -> &'static S {
    Box::leak(Box::new(store))
}

/// A store of one scope, whose lock loom controls.
#[derive(Debug)]
struct Slot(Mutex<Option<Record>>);

impl Slot {
    fn new() -> Self {
        Self(Mutex::new(None))
    }
}

impl Store for Slot {
    fn load(&self, _: ScopeId) -> Result<Option<Record>, StoreError> {
        Ok(self.0.lock().unwrap().clone())
    }

    fn swap(
        &self,
        _: ScopeId,
        old: Option<&Record>,
        new: Option<&Record>,
    ) -> Result<bool, StoreError> {
        let mut stored = self.0.lock().unwrap();
        let unchanged = stored.as_ref() == old;
        if unchanged {
            *stored = new.cloned();
        }
        Ok(unchanged)
    }

    fn expired(&self, now: SystemTime) -> Result<Vec<(ScopeId, Record)>, StoreError> {
        let expired = self.load(ID)?.filter(|record| record.expires <= now);
        Ok(Vec::from_iter(expired.map(|record| (ID, record))))
    }
}

/// A store that breaks the contract: it lets go of the lock between comparing and writing.
struct Torn(Slot);

impl Store for Torn {
    fn load(&self, id: ScopeId) -> Result<Option<Record>, StoreError> {
        self.0.load(id)
    }

    fn swap(
        &self,
        id: ScopeId,
        old: Option<&Record>,
        new: Option<&Record>,
    ) -> Result<bool, StoreError> {
        let unchanged = self.load(id)?.as_ref() == old;
        if unchanged {
            *self.0.0.lock().unwrap() = new.cloned();
        }
        Ok(unchanged)
    }

    fn expired(&self, now: SystemTime) -> Result<Vec<(ScopeId, Record)>, StoreError> {
        self.0.expired(now)
    }
}
