//! Everything that is particular to Claude Code.

pub mod doctor;
mod errors;
pub(super) mod events;
pub mod install;
mod queue;
mod slash;
mod thread;

pub use errors::classify;
pub use slash::{SESSION_VARIABLE, SlashArguments, SlashCommand};
