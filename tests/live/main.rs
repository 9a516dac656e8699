//! The plugin in the real Codex, against a scripted provider.
#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod backup;
mod budget;
mod children;
mod clients;
mod compaction;
mod control;
mod doctor;
mod facts;
mod install;
#[path = "../support/processes.rs"]
mod processes;
mod queue;
mod recovery;
mod restraint;
mod silence;
mod supersede;
#[path = "../support/terminal.rs"]
mod terminal;
#[path = "../support/texts.rs"]
mod texts;
mod together;
mod tui;
mod unattended;
#[path = "../support/wait.rs"]
mod wait;
mod world;
