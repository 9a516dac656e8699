//! What recovery did, and why it did no more.

use std::time::{Duration, SystemTime};
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use crate::classify::Revision;
use crate::store::{ScopeId, StoreError};
use crate::{FailureClass, GiveUp};

/// The record of outcomes. It must never get in recovery's way, so it reports no errors.
pub trait Journal {
    /// A wait of `delay` is beginning.
    fn waiting(&self, class: FailureClass, delay: Duration);

    /// Keeps `entry`.
    fn record(&self, scope: ScopeId, entry: Entry);

    /// Keeps `entry` in place of the newest one of `scope`, whose reason proved wrong.
    fn correct(&self, scope: ScopeId, entry: Entry) {
        self.record(scope, entry);
    }

    /// The newest entry of `scope`, if it can be read.
    fn last(&self, _: ScopeId) -> Option<Entry> {
        None
    }
}

/// One line of the journal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// When it happened.
    pub at: SystemTime,
    /// The class of the failure.
    pub class: FailureClass,
    /// The retries spent on the prompt by then.
    pub retries: u32,
    /// What happened.
    pub outcome: Handling,
}

/// How a failure was dealt with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "outcome", content = "reason")]
pub enum Handling {
    /// The turn was held for a wait, then released to the host's own retry.
    Held,
    /// The request was sent again.
    Resent,
    /// The same turn was told to go on.
    Continued,
    /// The work was started again in a new turn.
    Restarted,
    /// A continuation was queued to run on the backup model.
    Backup,
    /// A continuation was queued, to run as soon as the turn has ended.
    Queued,
    /// A sub-agent's parent was asked to resume it.
    Delegated,
    /// A turn that had needed retries finished.
    Saved,
    /// No retry follows.
    Stopped(Reason),
}

/// Why no retry follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Reason {
    #[error("trying again would not help")]
    Permanent,
    #[error("all allowed retries were spent")]
    Exhausted,
    #[error("the outage outlasted patience")]
    Patience,
    #[error("the outage outlasted the job's --timeout")]
    Timeout,
    #[error("the provider asked for a longer wait than is allowed")]
    HintTooLong,
    #[error("the usage limit has no known reset time")]
    NoResetTime,
    #[error("this thread kept failing in the same way while others succeeded")]
    FailsAlone,
    #[error("{}", Revision::RepeatedAnswer)]
    RepeatedAnswer,
    #[error("{} (`secondwind codex` shows the response)", Revision::EmptyStream)]
    EmptyStream,
    #[error("the provider refused the request earlier in this outage")]
    RememberedCause,
    #[error("the model gave an empty reply twice")]
    Silence,
    #[error("no task was waiting for the request, so run its command again")]
    NoTask,
    #[error("recovery is paused (see `secondwind unpause`)")]
    Paused,
    #[error("it was cancelled")]
    Cancelled,
    #[error("the turn was interrupted")]
    Interrupted,
    #[error("the session was closed")]
    Closed,
    #[error("the host restarted during the wait")]
    HostRestarted,
    #[error("a newer message or failure took its place")]
    Superseded,
    #[error("the retry store cannot be used (see `secondwind doctor`)")]
    Store,
    #[error("the parent did not resume its child thread")]
    ChildThread,
    #[error(
        "the program that ran the turn was told, and owns it (`secondwind codex` retries before that)"
    )]
    OneShot,
    #[error("another hook continued this turn")]
    OtherHook,
    #[error("the session could not be reached")]
    Unreachable,
    #[error("the continuation may have been lost, and is never sent twice")]
    Unconfirmed,
}

impl Reason {
    /// Whether the user lost a turn that they had hoped to keep, and should hear of it.
    pub fn is_news(self) -> bool {
        !(self.is_a_calling_off() || matches!(self, Self::OtherHook | Self::Paused))
    }

    /// The reason, given that `revision` is why the failure was taken for a permanent one.
    #[must_use]
    pub fn revised(self, revision: Option<Revision>) -> Self {
        match (self, revision) {
            (Self::Permanent, Some(Revision::RepeatedAnswer)) => Self::RepeatedAnswer,
            (Self::Permanent, Some(Revision::EmptyStream)) => Self::EmptyStream,
            (Self::Permanent, Some(Revision::RememberedCause)) => Self::RememberedCause,
            _ => self,
        }
    }

    /// Whether another process ended the retry. That one knows why, and has recorded it.
    pub(super) fn is_recorded_by_its_cause(self) -> bool {
        matches!(self, Self::Cancelled | Self::Superseded)
    }

    fn is_a_calling_off(self) -> bool {
        use Reason::{Cancelled, Closed, HostRestarted, Interrupted, Superseded};
        matches!(
            self,
            Cancelled | Closed | Interrupted | HostRestarted | Superseded
        )
    }
}

impl From<StoreError> for Reason {
    fn from(error: StoreError) -> Self {
        log::warn!("{error}");
        Self::Store
    }
}

impl From<io::Error> for Reason {
    fn from(error: io::Error) -> Self {
        log::warn!("cannot raise a flag: {error}");
        Self::Store
    }
}

impl From<GiveUp> for Reason {
    fn from(reason: GiveUp) -> Self {
        match reason {
            GiveUp::Exhausted => Self::Exhausted,
            GiveUp::Deadline => Self::Patience,
            GiveUp::HintTooLong(_) => Self::HintTooLong,
            GiveUp::Cancelled => Self::Cancelled,
            GiveUp::Superseded => Self::Superseded,
            GiveUp::Store(error) => error.into(),
            _ => Self::Permanent,
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { class, retries, .. } = self;
        let spent = if *retries == 1 {
            "1 retry".to_owned()
        } else {
            format!("{retries} retries")
        };
        match self.outcome {
            Handling::Resent => write!(f, "sent the request again for retry {retries}")?,
            Handling::Delegated => write!(
                f,
                "asked the parent to resume its sub-agent for retry {retries}"
            )?,
            Handling::Held => write!(f, "held the turn for retry {retries}")?,
            Handling::Continued => write!(f, "continued the turn with retry {retries}")?,
            Handling::Restarted => write!(f, "started a new turn for retry {retries}")?,
            Handling::Backup => {
                write!(f, "started a turn on the backup model for retry {retries}")?;
            }
            Handling::Queued => write!(f, "queued retry {retries}")?,
            Handling::Saved => write!(f, "saved the turn with {spent}")?,
            Handling::Stopped(reason) if *retries == 0 => write!(f, "did not retry: {reason}")?,
            // The newest retry was claimed, and need not have been made.
            Handling::Stopped(reason) if reason.is_a_calling_off() || reason == Reason::Paused => {
                write!(f, "stopped at retry {retries}: {reason}")?;
            }
            Handling::Stopped(reason) => write!(f, "stopped after {spent}: {reason}")?,
        }
        write!(f, " ({class})")
    }
}
