//! How a retried call fails.

use std::fmt;

use crate::retry::GiveUp;

/// The last error of an operation, and why it was not retried again.
///
/// It displays both. It is an [`Error`](std::error::Error) whenever `E` can be displayed, so `?`
/// works around `anyhow::Error`, `Box<dyn Error>` and `String` too. For that reason `last` cannot
/// be its `source`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RetryError<E> {
    /// The error of the last attempt.
    pub last: E,
    /// Why there was no further attempt.
    pub reason: GiveUp,
    /// The retries that this call made.
    pub retries: u32,
}

impl<E: fmt::Display> fmt::Display for RetryError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let attempt_count = u64::from(self.retries) + 1;
        write!(
            f,
            "gave up on try {attempt_count}: {}; last error: ",
            self.reason
        )?;
        // The alternate form makes errors such as anyhow's show their whole chain of causes.
        write!(f, "{:#}", self.last)
    }
}

impl<E: fmt::Debug + fmt::Display> std::error::Error for RetryError<E> {}
