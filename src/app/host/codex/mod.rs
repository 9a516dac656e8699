//! Everything that is particular to Codex.

mod attachments;
pub(super) mod briefing;
pub mod doctor;
pub mod errors;
pub(super) mod events;
pub mod hooks;
pub mod install;
pub(crate) mod job;
pub mod launch;
mod link;
mod log_database;
mod model_switch;
pub mod models;
pub mod outlook;
mod owner;
mod program;
mod prompts;
pub mod protocol;
pub mod reset;
pub mod resume;
pub mod rpc;
mod thread;
pub mod transcript;

pub use program::{NotInstalled, program};

/// Set for the app-server of a job, which drives its own retries, so that the hook stands down.
pub const JOB_VARIABLE: &str = "SECONDWIND_JOB";
