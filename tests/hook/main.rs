//! The binary without a host: real processes and real SQLite, fed payloads by hand.
#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod commands;
mod hazards;
mod home;
mod resets;
mod settings;
mod stop;
mod transcript;
#[path = "../support/wait.rs"]
mod wait;
