//! secondwind as an installed program beside the real Codex, on every operating system.
#![cfg(feature = "cli")]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod children;
#[cfg(unix)]
mod finding;
mod lifecycle;
#[cfg(unix)]
mod package;
#[path = "../support/processes.rs"]
mod processes;
mod rig;
#[path = "../support/wait.rs"]
mod wait;
