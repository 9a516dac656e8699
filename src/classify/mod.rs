//! From an error's text to its class and wait hint.
//!
//! There are two channels. A runtime [`error`] is known to be an error, and only its cause is in
//! question. An assistant [`message`](fn@message) is usually an answer.
//!
//! ```
//! use secondwind::classify::{self, FailureClass};
//! use std::time::{Duration, SystemTime};
//!
//! let now = SystemTime::now();
//! let failure = classify::error("Rate limit reached. Please try again in 1m9.6s.", now);
//! assert_eq!(failure.class, FailureClass::RateLimit);
//! assert_eq!(failure.retry_after, Some(Duration::from_millis(69_600)));
//!
//! assert_eq!(classify::message("The client now retries on HTTP 429.", now), None);
//! ```

mod cell;
mod classifier;
mod evidence;
mod failure;
mod hidden;
mod hint;
mod history;
mod http;
mod matcher;
mod message;
#[cfg(feature = "patterns")]
mod pattern;
mod rules;
mod words;

use std::time::{Duration, SystemTime};

pub use classifier::{Classifier, Reported};
pub use failure::{Failure, FailureClass};
pub use history::{Circumstances, History, ResponseOutput, Revision};
#[cfg(feature = "patterns")]
pub use pattern::{Pattern, PatternError};

/// How secondwind's own continuation texts begin. A message that echoes it is never a failure.
pub const CONTINUATION_TAG: &str = "[secondwind]";

/// Classifies a runtime error with the built-in rules. See [`Classifier::error`].
pub fn error(text: &str, now: SystemTime) -> Failure {
    Classifier::default().error(text, now)
}

/// Classifies an assistant message with the built-in rules. See [`Classifier::message`].
pub fn message(text: &str, now: SystemTime) -> Option<Failure> {
    Classifier::default().message(text, now)
}

/// Classifies an HTTP response with the built-in rules. See [`Classifier::response`].
pub fn response(
    status: u16,
    headers: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>,
    body: impl AsRef<[u8]>,
    now: SystemTime,
) -> Option<Failure> {
    Classifier::default().response(status, headers, body, now)
}

/// The longest wait that `text` asks for, rounded up to a whole millisecond.
pub fn wait_hint(text: &str, now: SystemTime) -> Option<Duration> {
    evidence::Evidence::gather(text, now).hint
}

/// The name and class of each built-in rule, in order of precedence, for tests.
#[doc(hidden)]
pub fn built_in_rules() -> impl Iterator<Item = (&'static str, FailureClass)> {
    rules::RULES.iter().map(|rule| (rule.name, rule.class))
}
