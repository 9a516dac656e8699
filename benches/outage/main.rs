//! What an outage costs, with the gate and without. Arguments pick groups by name.
//!
//! | group | plays | takes |
//! |---|---|---|
//! | `simulation` | 1, 8 and 100 waiters on simulated time | seconds |
//! | `codex` | eight sessions of the real Codex in one outage | 4 min |
//! | `soak [MINUTES]` | eight busy sessions through outages of every kind; only if named | an hour |

#![allow(missing_docs, clippy::unwrap_used)]

mod codex;
mod soak;
// The gate's tests share this file, and use the rest of it.
#[allow(dead_code)]
mod world;

use std::time::Duration;

use world::{Plan, Sabotage};

const OUTAGE: Duration = Duration::from_secs(150);

fn main() {
    let words: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let is_named = |group| words.iter().any(|word| word == group);
    if is_named("soak") {
        let minutes = words.iter().find_map(|word| word.parse().ok());
        return soak::run(Duration::from_mins(minutes.unwrap_or(60)));
    }
    println!(
        "| Played on | Waiters | Gate | Mean lag | Requests | Lag x requests |\n|---|---|---|---|---|---|"
    );
    if words.is_empty() || is_named("simulation") {
        for waiters in [1, 8, 100] {
            simulate(waiters, true);
            simulate(waiters, false);
        }
    }
    if words.is_empty() || is_named("codex") {
        // They mostly sleep, so they run side by side.
        std::thread::scope(|threads| {
            for has_gate in [true, false] {
                threads.spawn(move || {
                    let (requests, lag) = codex::outage(has_gate);
                    print_row("Codex", codex::SESSIONS, has_gate, lag, requests.into());
                });
            }
        });
    }
}

/// Lag depends on where between two tries an outage ends, so its length is varied by 30 s each way.
fn simulate(waiters: usize, has_gate: bool) {
    const RUNS: u32 = 200;
    let (mut requests, mut lag) = (0, Duration::ZERO);
    for run in 0..RUNS {
        let length = OUTAGE * 4 / 5 + OUTAGE * 2 / 5 * run / RUNS;
        let mut plan = Plan::outage(run.into(), waiters, length);
        plan.sabotage = (!has_gate).then_some(Sabotage::NoGate);
        let cost = plan.play().cost(length);
        (requests, lag) = (requests + cost.0, lag + cost.1);
    }
    let requests = f64::from(requests) / f64::from(RUNS);
    print_row("simulation", waiters, has_gate, lag / RUNS, requests);
}

fn print_row(stage: &str, waiters: usize, has_gate: bool, lag: Duration, requests: f64) {
    let (gate, lag) = (if has_gate { "yes" } else { "no" }, lag.as_secs_f64());
    let product = lag * requests;
    println!("| {stage} | {waiters} | {gate} | {lag:.1} s | {requests:.0} | {product:.0} |");
}
