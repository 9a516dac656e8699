//! The files that secondwind keeps for its user.

mod dirs;
mod lines;
pub mod log;
pub mod records;
mod rotation;
pub mod settings;
pub mod state;

pub(crate) use dirs::env_path;
pub use dirs::{Dirs, NoHome};
pub use lines::count_lines;
