//! What earlier releases stored or installed goes on working.
#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod installed;
mod old;
#[path = "../support/processes.rs"]
mod processes;
mod release_0_2_0;
#[path = "../install/rig.rs"]
mod rig;
mod stored;
#[path = "../support/wait.rs"]
mod wait;
