//! `secondwind codex` with the real Codex, against a scripted provider.
#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod clients;
mod failures;
mod guards;
mod launch;
mod output;
#[allow(dead_code, reason = "shared with other tests")]
#[path = "../support/processes.rs"]
mod processes;
mod routing;
mod signals;
mod signed_in;
mod stand_in;
mod surfaces;
#[path = "../support/terminal.rs"]
mod terminal;
mod tui;
#[path = "../support/wait.rs"]
mod wait;
mod wire;
mod world;
