//! How a job ended.

use crate::app::review::{Assessment, Covered, Uncovered};
use crate::app::session::Reason;
use crate::{Failure, FailureClass, drift};

/// All that a finished job has to say.
#[derive(Debug, Clone)]
pub struct Conclusion<R = Resolution> {
    /// The result.
    pub resolution: R,
    /// The model that gave the answer or the failure, if a turn was started.
    pub model: Option<String>,
    /// How many turns were started.
    pub attempts: u32,
    /// How many of those turns followed a failed one.
    pub retries: u32,
    /// The class of the newest failure that was retried.
    pub retried_class: Option<FailureClass>,
    /// Whether it is known that no work was started.
    pub is_untouched: bool,
    /// The findings and files of a review that has no current verdict.
    pub uncovered: Option<Box<Uncovered>>,
}

impl<R> Conclusion<R> {
    /// The same conclusion, with its resolution converted by `convert`.
    pub fn map<T>(self, convert: impl FnOnce(R) -> T) -> Conclusion<T> {
        Conclusion {
            resolution: convert(self.resolution),
            model: self.model,
            attempts: self.attempts,
            retries: self.retries,
            retried_class: self.retried_class,
            is_untouched: self.is_untouched,
            uncovered: self.uncovered,
        }
    }
}

impl Conclusion {
    /// Whether running the whole job again is both safe and worthwhile.
    pub fn is_retryable(&self) -> bool {
        self.resolution.is_retryable(self.is_untouched)
    }
}

impl From<Resolution> for Conclusion {
    /// A job that ended before its first turn.
    fn from(resolution: Resolution) -> Self {
        Self {
            resolution,
            model: None,
            attempts: 0,
            retries: 0,
            retried_class: None,
            is_untouched: true,
            uncovered: None,
        }
    }
}

/// A job's result.
#[derive(Debug, Clone, PartialEq)]
pub enum Resolution {
    /// The answer, or a review's current findings.
    Completed(Answer),
    /// Findings of a repository that moved, or could not be read afterwards.
    Stale {
        /// The findings.
        assessment: Box<Assessment>,
        /// Why they are not current.
        fault: Fault,
    },
    /// There is no answer.
    Failed {
        /// The cause.
        fault: Fault,
        /// Why a failed turn was not retried.
        gave_up: Option<Reason>,
    },
    /// The user called the job off.
    Cancelled,
}

/// What a job was asked for.
#[derive(Debug, Clone, PartialEq)]
pub enum Answer {
    /// A task's final message.
    Text(String),
    /// The verdict on a whole change.
    Review(Covered),
}

/// A failure, and its text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// Its classification.
    pub failure: Failure,
    /// What to tell the user.
    pub message: String,
}

impl Fault {
    /// A fault whose class is already known.
    pub fn new(class: FailureClass, message: impl std::fmt::Display) -> Self {
        Self {
            failure: Failure::new(class),
            message: message.to_string(),
        }
    }
}

impl Resolution {
    /// Whether a rerun is worthwhile, and safe given that the job `is_untouched` or not.
    pub fn is_retryable(&self, is_untouched: bool) -> bool {
        self.fault().is_some_and(|Fault { failure, .. }| {
            let may_pass = failure.is_transient() || failure.class == FailureClass::Stalled;
            failure.class == FailureClass::StateDrift || may_pass && is_untouched
        })
    }

    /// What went wrong, if anything did.
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Stale { fault, .. } | Self::Failed { fault, .. } => Some(fault),
            Self::Completed(_) | Self::Cancelled => None,
        }
    }
}

impl From<Fault> for Resolution {
    fn from(fault: Fault) -> Self {
        let gave_up = None;
        Self::Failed { fault, gave_up }
    }
}

impl From<drift::Error> for Resolution {
    fn from(error: drift::Error) -> Self {
        Fault::from(error).into()
    }
}

impl From<drift::Error> for Fault {
    fn from(error: drift::Error) -> Self {
        let class = match error {
            drift::Error::Drifted(_) => FailureClass::StateDrift,
            _ => FailureClass::Unknown,
        };
        Self::new(class, error)
    }
}
