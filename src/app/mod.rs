//! The parts of the binary. Each module uses only those before it in this list.
//!
//! 1. [`text`], for text that comes from outside, and [`review`], for what a reviewer found.
//! 2. [`session`], [`job`] and [`relay`], which drive the machines and do no I/O.
//! 3. [`disk`], for our own files.
//! 4. [`host`], for Codex and Claude Code.
//! 5. [`command`], which wires them together.

pub mod command;
pub mod disk;
pub mod host;
pub mod job;
pub mod relay;
pub mod review;
pub mod session;
pub mod text;
