//! The relay's driver in simulated worlds. One seed gives one world, and reproduces it.
//!
//! `RELAY_WORLDS` sets how many are run.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod invariants;
mod link;
mod provider;
mod world;

use invariants::Invariant;
use world::{Sabotage, World};

fn worlds() -> u64 {
    std::env::var("RELAY_WORLDS").map_or(2000, |count| count.parse().unwrap())
}

#[test]
fn every_invariant_holds() {
    for seed in 0..worlds() {
        let turns = World::new(seed, None).run();
        for invariant in Invariant::ALL {
            let broken = turns.iter().find(|turn| !invariant.holds(turn));
            assert!(
                broken.is_none(),
                "seed {seed} breaks {invariant:?}: {broken:#?}"
            );
        }
    }
}

#[test]
fn each_invariant_catches_its_sabotage() {
    for invariant in Invariant::ALL {
        let sabotage = match invariant {
            Invariant::NoReplayAfterOutput => Sabotage::LeaksOutput,
            Invariant::OutputIsWhole => Sabotage::LosesOutput,
            Invariant::PermanentIsNotRetried => Sabotage::HidesErrorBodies,
            Invariant::HintIsHonoured => Sabotage::HidesHeaders,
            Invariant::BudgetHolds => Sabotage::ForgetsTheTurn,
            Invariant::CancelHolds => Sabotage::LosesCancels,
            Invariant::MeaningIsKept => Sabotage::RewritesStatus,
            Invariant::ClientIsKeptAlive => Sabotage::LosesKeepAlives,
            Invariant::OnlyTerminalsSeeTheCountdown => Sabotage::AlwaysCountsDown,
            Invariant::NoWaitIsLeft => Sabotage::LosesEndings,
            Invariant::OutageIsSurvived => Sabotage::NeverRetries,
            Invariant::GiveUpIsRecorded => Sabotage::OverstatesClientRetries,
        };
        let catches = |seed| {
            (World::new(seed, Some(sabotage)).run().iter()).any(|turn| !invariant.holds(turn))
        };
        assert!((0..2000).any(catches), "{invariant:?} misses {sabotage:?}");
    }
}
