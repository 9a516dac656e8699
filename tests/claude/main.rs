//! The plugin in the real Claude Code, against a scripted provider.
#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod install;
mod messages;
#[path = "../support/processes.rs"]
mod processes;
mod recovery;
mod slash;
mod stale;
#[path = "../support/terminal.rs"]
mod terminal;
#[path = "../support/texts.rs"]
mod texts;
#[path = "../support/wait.rs"]
mod wait;
mod waiting;
mod world;
