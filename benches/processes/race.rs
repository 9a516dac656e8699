//! Times a command and its floor turn about, so that both meet the same noise.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_secondwind");

/// Prints a row. Each closure gets the round's number and makes a command, off the clock.
pub(crate) fn race(
    name: &str,
    rounds: usize,
    mut ours: impl FnMut(usize) -> Command,
    floor_name: &str,
    mut floor: impl FnMut(usize) -> Command,
) {
    row(name, rounds, floor_name, |round| {
        (time(ours(round)), time(floor(round)))
    });
}

/// Prints a row from each round's two times: ours, and the floor's.
pub(crate) fn row(
    name: &str,
    rounds: usize,
    floor_name: &str,
    round: impl FnMut(usize) -> (Duration, Duration),
) {
    let (ours, floors): (Vec<_>, Vec<_>) = (0..rounds).map(round).unzip();
    let (ours, floor) = (median(ours), median(floors));
    println!(
        "| {name} | {ours:.2?} | {floor_name} | {floor:.2?} | {:.2} |",
        ours.div_duration_f64(floor)
    );
}

pub(crate) fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

pub(crate) fn time(mut command: Command) -> Duration {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let started = Instant::now();
    let status = command.status().unwrap();
    let elapsed = started.elapsed();
    assert!(status.success(), "{command:?}: {status}");
    elapsed
}
