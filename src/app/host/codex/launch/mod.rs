//! How to start Codex so that its model requests go through a relay, and when not to.

mod account;
mod arguments;
mod config;
mod network;
mod provider;
mod request;
mod route;

pub use arguments::{Invocation, Surface};
pub use config::Config;
pub use network::Network;
pub use request::{Caller, Purpose};
pub use route::{Destination, NoRelay};

/// Holds the address of the relay, for the hooks of the Codex that runs behind it.
pub const RELAY_VARIABLE: &str = "SECONDWIND_RELAY";
