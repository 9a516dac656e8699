//! A deterministic simulator for secondwind's drivers.
//!
//! One seed gives one world: settings, provider outages, sessions, jobs, users and faults.
//! The shipping drivers run in it behind simulated ports, each process as a coroutine. What really
//! happened goes into a trace, and every [`Invariant`] is judged from that trace alone.
//!
//! ```
//! let run = secondwind_model::simulate(7, None);
//! assert!(run.violations.is_empty(), "{run}");
//! ```

mod check;
mod coverage;
mod job;
mod live;
mod sabotage;
mod timeline;
mod trace;
mod world;

use std::collections::BTreeSet;
use std::fmt;

pub use check::{Invariant, Violation};
pub use coverage::Coverage;
pub use sabotage::Sabotage;

use crate::trace::Trace;
use crate::world::{Actor, Plan, World};

/// One world, run to its end and judged. It displays as a timeline.
#[derive(Debug)]
pub struct Run {
    /// The invariants that did not hold.
    pub violations: Vec<Violation>,
    demanded: BTreeSet<Invariant>,
    seed: u64,
    plan: Plan,
    trace: Trace,
}

/// Runs the world of `seed`. A `sabotage` breaks it on purpose, to show that a checker notices.
pub fn simulate(seed: u64, sabotage: Option<Sabotage>) -> Run {
    let world = World::new(seed, sabotage);
    for (index, actor) in world.plan.actors.iter().enumerate() {
        match actor {
            Actor::Session(session) => live::open(&world, index, *session),
            Actor::Job(job) => job::open(&world, index, job.clone()),
            Actor::ReviewPart => {}
        }
    }
    let (plan, trace) = world.run();
    let (violations, demanded) = check::all(&plan, &trace);
    Run {
        violations,
        demanded,
        seed,
        plan,
        trace,
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "seed {}\n{}", self.seed, self.plan)?;
        for (index, entry) in self.trace.iter().enumerate() {
            writeln!(f, "{entry}")?;
            for violation in self.violations.iter().filter(|found| found.entry == index) {
                writeln!(f, "           ^^^ {violation}")?;
            }
        }
        let replay = "cargo run -p secondwind-model --release -- --seed";
        write!(f, "\nreplay: {replay} {}", self.seed)
    }
}
