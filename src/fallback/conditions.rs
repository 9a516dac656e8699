//! The conditions for switching to the fallback model.

use super::{Choice, Replay};
use crate::{Failure, FailureClass};

/// The retries that must fail on the primary model before a configured fallback model is used.
const MIN_FAILED_RETRIES: u32 = 2;

/// The properties of a failed turn that determine the next turn's model.
#[derive(Debug, Clone, Copy)]
pub struct Setback<'a> {
    failure: &'a Failure,
    failed_retries: u32,
    is_untouched: bool,
}

impl<'a> Setback<'a> {
    /// A turn ended with `failure`, after `failed_retries` retries in a row had failed.
    pub fn new(failure: &'a Failure, failed_retries: u32) -> Self {
        Self {
            failure,
            failed_retries,
            is_untouched: false,
        }
    }

    /// Marks the turn as having produced nothing, which the [`Replay`] proves.
    #[must_use]
    pub fn untouched(mut self, _: Replay<'_>) -> Self {
        self.is_untouched = true;
        self
    }
}

/// Why the next turn moves to the fallback model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grounds {
    /// The turn was refused for capacity before it produced anything.
    Rejected,
    /// This model's usage limit is reached, and the user has configured a fallback model.
    ModelLimit,
    /// Retrying keeps failing, and the user has chosen a fallback model.
    Persistent,
}

impl Grounds {
    /// Whether the fallback turn starts without backoff, since the failure was specific to the
    /// primary model.
    pub fn is_immediate(self) -> bool {
        self != Self::Persistent
    }

    pub(super) fn find(setback: Setback<'_>, choice: &Choice) -> Option<Self> {
        let Setback { failure, .. } = setback;
        let is_configured = matches!(choice, Choice::Auto | Choice::Named(_));
        match failure.class {
            _ if *choice == Choice::Disabled => None,
            FailureClass::UsageLimit if is_configured && failure.limits_one_model() => {
                Some(Self::ModelLimit)
            }
            _ if !failure.is_transient() => None,
            // A network failure affects every model.
            FailureClass::Network => None,
            FailureClass::Capacity if setback.is_untouched => Some(Self::Rejected),
            _ => (is_configured && setback.failed_retries >= MIN_FAILED_RETRIES)
                .then_some(Self::Persistent),
        }
    }
}
