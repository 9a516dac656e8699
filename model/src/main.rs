//! Runs many simulated worlds, or replays one.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use secondwind_model::{Coverage, simulate};

/// How many failing seeds are listed for each kind of violation.
const SEEDS_SHOWN: usize = 8;

/// Runs secondwind's drivers in simulated worlds, and checks its invariants.
#[derive(Parser)]
struct Arguments {
    /// The first seed. Without --worlds, prints the timeline of this one world
    #[arg(long, required_unless_present = "worlds")]
    seed: Option<u64>,
    /// How many worlds to run
    #[arg(long)]
    worlds: Option<u64>,
}

fn main() -> ExitCode {
    let Arguments { seed, worlds } = Arguments::parse();
    let (first, out) = (seed.unwrap_or(0), &mut io::stdout().lock());
    let held = match worlds {
        Some(worlds) => survey(first, worlds, out),
        None => replay(first, out),
    };
    ExitCode::from(u8::from(!matches!(held, Ok(true))))
}

fn replay(seed: u64, out: &mut impl Write) -> io::Result<bool> {
    let run = simulate(seed, None);
    writeln!(out, "{run}")?;
    Ok(run.violations.is_empty())
}

fn survey(first: u64, worlds: u64, out: &mut impl Write) -> io::Result<bool> {
    let started = Instant::now();
    let mut coverage = Coverage::default();
    let mut failures = BTreeMap::<String, Vec<u64>>::new();
    for seed in (0..worlds).map(|offset| first.wrapping_add(offset)) {
        let run = simulate(seed, None);
        coverage.add(&run);
        if failures.is_empty() && !run.violations.is_empty() {
            writeln!(out, "{run}\n")?;
        }
        for violation in run.violations {
            failures
                .entry(violation.to_string())
                .or_default()
                .push(seed);
        }
    }
    writeln!(out, "{coverage}")?;
    for (violation, seeds) in &failures {
        let shown = &seeds[..seeds.len().min(SEEDS_SHOWN)];
        writeln!(out, "{violation}, {} times: {shown:?}", seeds.len())?;
    }
    let (broken, elapsed) = (failures.len(), started.elapsed());
    writeln!(
        out,
        "{worlds} worlds in {elapsed:.1?}, {broken} kinds of violation"
    )?;
    Ok(failures.is_empty())
}
