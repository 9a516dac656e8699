//! The relay beside nginx as a plain proxy, and `secondwind codex exec` beside `codex exec`, in one run.
//!
//! It needs `nginx` on `PATH`.

#![allow(missing_docs, clippy::unwrap_used)]

#[cfg(unix)]
mod measure;
#[cfg(unix)]
mod proxies;
#[cfg(unix)]
#[path = "../processes/race.rs"]
mod race;

fn main() {
    #[cfg(unix)]
    {
        println!("| Work | Median | Floor | Its median | Ratio |\n|---|---|---|---|---|");
        measure::first_byte();
        measure::healthy_exec();
        measure::held_requests();
    }
}
