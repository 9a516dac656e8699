//! Why a failure is not retried.

use std::time::Duration;

use crate::store::StoreError;

/// The reason that no retry follows.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GiveUp {
    /// The failure's class is not transient, or the server forbade a retry.
    #[error("trying again would not help")]
    Permanent,
    /// The retry budget is exhausted.
    #[error("all allowed retries are spent")]
    Exhausted,
    /// The retry timeout or the caller's deadline leaves no time for another backoff.
    #[error("no time is left for another retry")]
    Deadline,
    /// This `Retry-After` delay exceeds a limit, and such a delay is never shortened.
    #[error("the server asked for a wait of {} s, which is longer than allowed", .0.as_secs())]
    HintTooLong(Duration),
    /// The scope was cancelled.
    #[error("the retry was cancelled")]
    Cancelled,
    /// A newer event in the scope superseded this failure, or another process is handling it.
    #[error("something newer took the retry's place")]
    Superseded,
    /// A circuit breaker rejected the first attempt. Holds the time until its next probe.
    #[error("the service is down, so nothing was sent")]
    Shut(Duration),
    /// Without the store there is no way to count the retry.
    #[error(transparent)]
    Store(#[from] StoreError),
}
