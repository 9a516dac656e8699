//! Everything the classifier knows, as data.
//!
//! A pattern is a list of lower-case regular expressions, one to a line, any of which may match.
//! Case is ignored, and there are some shorthands:
//!
//! - A space is an optional space, `_` or `-`, so `rate limit` also finds `RateLimitError` and
//!   `rate_limit_exceeded`. `\s` is a real space.
//! - `’` is either apostrophe.
//! - A line that ends in `(?:` applies to each line up to a lone `)`.
//! - `<name>` is one of the fragments in `fragments.rs`. `key<be> expired` also finds `key has expired`.
//!
//! A match begins where a word or a sign does, and `<edge>` ends a word. The matcher limits a
//! match's length, so write `+` rather than a large count, which would multiply the DFA's states.
//!
//! The build script reads the same files, and compiles their patterns to the tables of
//! [`matcher`](super::matcher). So the macros here keep everything but the patterns.

/// Declares an enum of patterns. A variant's position is its pattern's index.
macro_rules! patterns {
    ($(#[$doc:meta])* $name:ident { $($(#[$meaning:meta])* $variant:ident = $pattern:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(in crate::classify) enum $name { $($(#[$meaning])* $variant,)* }

        impl $name {
            pub(in crate::classify) const ALL: &[Self] = &[$(Self::$variant,)*];
        }
    };
}

/// Declares the table of rules. Their patterns' indices follow those of the marks.
macro_rules! rules {
    ($($name:tt: $class:ident $(within [$($within:ident),*])? $(unless [$($unless:ident),*])? = $pattern:literal,)*) => {
        use super::name::*;
        use super::{FailureClass, Mark, Rule};

        pub(in crate::classify) const RULES: &[Rule] = &[$(Rule {
            name: $name,
            class: FailureClass::$class,
            within: &[$($(Mark::$within),*)?],
            unless: &[$($(Mark::$unless),*)?],
        },)*];
    };
}

mod causes;
mod cues;
mod marks;
mod openings;
mod vocabulary;

pub(super) use causes::RULES;
pub(super) use cues::Cue;
pub(super) use marks::Mark;
pub(super) use openings::Opening;
pub(super) use vocabulary::WORDS;

use super::FailureClass;

/// The names of the rules that other code acts on.
pub(super) mod name {
    pub(crate) const EMPTY_404: &str = "empty-404";
    pub(crate) const FAULT_FINDING: &str = "fault-finding";
    pub(crate) const HTTP_401: &str = "http-401";
    pub(crate) const MODEL_LIMIT: &str = "model-usage-limit";
    pub(crate) const STALE_RESPONSE: &str = "stale-response";
}

/// One kind of failure and the wording that shows it.
pub(super) struct Rule {
    pub(super) name: &'static str,
    pub(super) class: FailureClass,
    /// The pattern is too vague to count without all of these.
    within: &'static [Mark],
    /// Each of these shows the pattern to mean something else.
    unless: &'static [Mark],
}

impl Rule {
    /// Whether the rule applies to a text that `has` these marks.
    pub(super) fn fits(&self, has: impl Fn(Mark) -> bool) -> bool {
        self.within.iter().all(|&mark| has(mark)) && !self.unless.iter().any(|&mark| has(mark))
    }
}
