//! The shipping machines against small reference models, on generated histories.
//!
//! The seed is fixed. `PROPTEST_CASES` lengthens the search and `PROPTEST_RNG_SEED` moves it.

#![allow(clippy::unwrap_used)]

mod drift;
mod events;
mod fallback;
mod ledger;
mod runner;
mod scope;
mod terms;

use std::env;

use proptest::test_runner::{Config, RngSeed};

fn config() -> Config {
    let mut config = Config {
        failure_persistence: None,
        ..Config::default()
    };
    if env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 4000;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(0);
    }
    config
}
