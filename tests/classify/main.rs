//! The failure classifier, through its public interface.

mod cases;
#[cfg(feature = "cli")]
mod codex_errors;
mod errors;
mod hints;
mod history;
#[cfg(feature = "cli")]
mod hosts;
mod http;
mod messages;
#[cfg(feature = "patterns")]
mod patterns;

use std::time::{Duration, SystemTime};

/// Sun, 06 Nov 1994 08:49:00 GMT.
fn now() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_mins(13_068_529)
}
