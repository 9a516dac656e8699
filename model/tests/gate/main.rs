//! The outage gate in simulation: generated worlds, sabotages, and what an outage costs.

mod invariants;
#[path = "../../../benches/outage/world.rs"]
mod world;

use std::time::Duration;

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::invariants::{Invariant, violations};
use crate::world::{Caller, Plan, Sabotage};

const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn span(most_secs: u64) -> impl Strategy<Value = Duration> + Clone {
    (1..most_secs * 1000).prop_map(Duration::from_millis)
}

fn plans() -> impl Strategy<Value = Plan> {
    let fates = (weighted(0.15, span(200)), weighted(0.15, span(200)));
    let caller = (0..2_usize, span(60), weighted(0.2, span(50)), fates).prop_map(
        |(model, arrives, hint, (dies, is_cancelled))| Caller {
            model,
            arrives,
            hint: hint.unwrap_or_default(),
            dies,
            is_cancelled,
        },
    );
    let callers = prop_oneof![9 => vec(caller.clone(), 1..12), 1 => vec(caller, 70..90)];
    let provider = (vec(span(200), 2), weighted(0.3, 0.0..0.7), span(3));
    (any::<u64>(), callers, provider, span(300)).prop_map(
        |(seed, callers, (back_at, flakiness, latency), patience)| Plan {
            seed,
            callers,
            back_at,
            flakiness: flakiness.unwrap_or_default(),
            latency,
            patience,
            busy_until: Duration::ZERO,
            sabotage: None,
        },
    )
}

/// The seed is fixed. `PROPTEST_CASES` lengthens the search and `PROPTEST_RNG_SEED` moves it.
fn config() -> Config {
    let mut config = Config {
        failure_persistence: None,
        ..Config::default()
    };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(0);
    }
    config
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_invariant_holds_in_every_world(plan in plans()) {
        let found = violations(&plan, &plan.play());
        prop_assert!(found.is_empty(), "{found:#?}");
    }
}

#[test]
fn each_invariant_catches_its_sabotage() {
    for (sabotage, invariant) in [
        (Sabotage::HintsDropped, Invariant::HintsAreKept),
        (Sabotage::NoGate, Invariant::ProbesAreSpaced),
        (Sabotage::OneGateForAllModels, Invariant::OnlyASuccessWakes),
        (Sabotage::SuccessesUntold, Invariant::ASuccessReleasesAll),
        (Sabotage::Oversleeps, Invariant::EveryoneGetsALastTry),
    ] {
        let mut runner = TestRunner::deterministic();
        let is_caught = (0..100).any(|_| {
            let mut plan = plans().new_tree(&mut runner).expect("a plan").current();
            plan.sabotage = Some(sabotage);
            let found = violations(&plan, &plan.play());
            found.iter().any(|(broken, _)| *broken == invariant)
        });
        assert!(is_caught, "{sabotage:?} went unnoticed");
    }
}

/// The lag depends on where between two probes the outage ends, so its length is varied too.
#[test]
fn eight_sessions_recover_within_five_seconds_on_few_requests() {
    const RUNS: u32 = 50;
    let (mut requests, mut lag) = (0, Duration::ZERO);
    for run in 0..RUNS {
        let length = secs(145) + secs(10) * run / RUNS;
        let cost = Plan::outage(run.into(), 8, length).play().cost(length);
        assert!(cost.0 <= 36, "{cost:?}");
        (requests, lag) = (requests + cost.0, lag + cost.1);
    }
    assert!(lag / RUNS <= secs(5), "{lag:?}");
    assert!(
        lag / RUNS * requests / RUNS <= secs(190),
        "{lag:?} {requests}"
    );
}

#[test]
fn a_hundred_waiters_send_one_request_every_two_seconds_and_no_fewer_than_every_four() {
    let history = Plan::outage(1, 100, secs(300)).play();
    let failed = history.requests.iter().filter(|request| !request.is_ok);
    let probes: Vec<_> = failed.skip(100).collect();
    for pair in probes.windows(2) {
        let gap = pair[1].sent.saturating_sub(pair[0].sent);
        assert!((secs(2)..secs(4)).contains(&gap), "{pair:?}");
    }
    assert!(probes.len() > 100);
}

#[test]
fn a_lone_waiter_keeps_its_own_schedule() {
    let times = |sabotage| {
        let plan = Plan {
            sabotage,
            ..Plan::outage(1, 1, secs(600))
        };
        let requests = plan.play().requests.into_iter();
        requests.map(|request| request.sent).collect::<Vec<_>>()
    };
    assert_eq!(times(None), times(Some(Sabotage::NoGate)));
}

#[test]
fn a_provider_that_rejects_half_gets_at_most_twice_the_requests() {
    for waiters in [2, 8, 40] {
        let requests = |sabotage| {
            let plan = |seed| Plan {
                flakiness: 0.5,
                busy_until: secs(600),
                sabotage,
                ..Plan::outage(seed, waiters, Duration::ZERO)
            };
            (0..3)
                .map(|seed| plan(seed).play().requests.len())
                .sum::<usize>()
        };
        let limit = 2 * requests(Some(Sabotage::NoGate));
        assert!(requests(None) <= limit, "{waiters}");
        // Two waiters release each other too seldom for the sabotage to show.
        assert!(
            waiters == 2 || requests(Some(Sabotage::Forgetful)) > limit,
            "{waiters}"
        );
    }
}
