//! Rules that a user gives at run time.

use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};

use super::{Failure, FailureClass};

/// The most memory, in bytes, that one compiled pattern may take.
const SIZE_LIMIT: usize = 1 << 20;

/// A regular expression, and the class of the errors that it matches. Case is ignored.
#[derive(Debug, Clone)]
pub struct Pattern {
    class: FailureClass,
    source: String,
    regex: OnceLock<Result<Regex, PatternError>>,
}

/// Why a [`Pattern`] cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    /// It is not a regular expression, or it is too large.
    #[error("the pattern {pattern:?} cannot be used; correct or remove it: {reason}")]
    Invalid {
        /// The pattern as it was given.
        pattern: String,
        /// What the regular expression compiler said.
        reason: String,
    },
    /// It matches empty text, and so would claim errors that it says nothing about.
    #[error("the pattern {0:?} matches empty text; name some words of the error")]
    MatchesEmpty(String),
}

impl Pattern {
    /// Compiles a pattern now.
    pub fn new(class: FailureClass, regex: &str) -> Result<Self, PatternError> {
        let pattern = Self::lazy(class, regex);
        pattern.regex().map_err(Clone::clone)?;
        Ok(pattern)
    }

    /// A pattern that is compiled when an error first needs it, and never for an ordinary answer.
    ///
    /// If it proves invalid, nothing is transient: the pattern may have been meant to forbid that
    /// retry. Such failures are [`FailureClass::Unknown`], by the rule `invalid-user-pattern`.
    pub fn lazy(class: FailureClass, regex: impl Into<String>) -> Self {
        Self {
            class,
            source: regex.into(),
            regex: OnceLock::new(),
        }
    }

    /// This pattern's verdict on `text`, if it has one.
    pub(super) fn judge(&self, text: &str) -> Option<Failure> {
        match self.regex() {
            Ok(regex) => regex
                .is_match(text)
                .then(|| Failure::by_rule(self.class, "user-pattern")),
            Err(_) => Some(Failure::by_rule(
                FailureClass::Unknown,
                "invalid-user-pattern",
            )),
        }
    }

    fn regex(&self) -> Result<&Regex, &PatternError> {
        self.regex.get_or_init(|| compile(&self.source)).as_ref()
    }
}

fn compile(source: &str) -> Result<Regex, PatternError> {
    let mut builder = RegexBuilder::new(source);
    match builder
        .case_insensitive(true)
        .size_limit(SIZE_LIMIT)
        .build()
    {
        Ok(regex) if regex.is_match("") => Err(PatternError::MatchesEmpty(source.to_owned())),
        Ok(regex) => Ok(regex),
        Err(error) => Err(PatternError::Invalid {
            pattern: source.to_owned(),
            reason: error.to_string(),
        }),
    }
}
