//! Headless jobs: the binary on the real Codex and real git, with only the provider scripted.

#![cfg(feature = "cli")]
// Helpers outside `#[test]` functions may panic too.
#![allow(clippy::unwrap_used)]

mod answers;
#[cfg(target_os = "linux")]
mod disk;
mod driver;
mod exec;
mod fallback;
mod gate;
mod logs;
mod pin;
#[cfg(unix)]
mod processes;
mod records;
mod resume;
mod retries;
mod review;
mod rig;
mod schema;
mod streams;
mod sub_agents;
mod threads;
#[path = "../support/wait.rs"]
mod wait;
