//! The wiring of each command.

pub mod doctor;
pub mod drill;
pub mod hook;
pub mod install;
pub mod relay;
pub mod status;
pub mod worker;
