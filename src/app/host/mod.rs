//! The programs that secondwind keeps alive.

pub mod claude;
pub mod codex;
pub mod hook;
mod payload;
pub mod plugin;
pub mod sessions;
mod tail;

pub use payload::MAX_PAYLOAD_BYTES;
