//! A seeded, bounded batch of simulated worlds. The binary runs larger ones.

use secondwind_model::{Coverage, Sabotage, simulate};

const WORLDS: u64 = 5_000;

#[test]
fn every_invariant_holds_and_every_situation_is_reached() {
    let mut coverage = Coverage::default();
    for seed in 0..WORLDS {
        let run = simulate(seed, None);
        assert!(run.violations.is_empty(), "{run}");
        coverage.add(&run);
    }
    assert!(
        coverage.situations().all(|(_, worlds)| worlds > 0),
        "{coverage}"
    );
    assert!(
        coverage.demands().all(|(_, worlds)| worlds >= WORLDS / 100),
        "an invariant is demanded in under 1% of the worlds\n{coverage}"
    );
}

#[test]
fn each_checker_catches_its_sabotage() {
    for (sabotage, invariant) in Sabotage::ALL {
        let is_caught = |seed| {
            let run = simulate(seed, Some(sabotage));
            run.violations
                .iter()
                .any(|violation| violation.invariant == invariant)
        };
        assert!(
            (0..WORLDS).any(is_caught),
            "{invariant:?} missed {sabotage:?}"
        );
    }
}

#[test]
fn a_seed_replays_exactly() {
    let timeline = |seed| simulate(seed, None).to_string();
    for seed in 0..100 {
        assert_eq!(timeline(seed), timeline(seed));
    }
}
