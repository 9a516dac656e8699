//! Our client and its types, against the real Codex and the schema that it generates.
#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod calls;
mod daemon;
mod replies;
mod rig;
mod schema;
#[path = "../support/wait.rs"]
mod wait;
