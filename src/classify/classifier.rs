//! Weighs the rules, the host's typed error and the user's patterns against each other.

use std::cell::LazyCell;
use std::time::SystemTime;

#[cfg(feature = "patterns")]
use super::Pattern;
use super::evidence::Evidence;
use super::message::{Signs, Suspect};
use super::rules::name::{EMPTY_404, FAULT_FINDING, HTTP_401};
use super::rules::{Mark, Opening};
use super::{Failure, FailureClass};

/// Classifies errors and assistant messages. Making one costs nothing.
#[derive(Debug, Clone)]
pub struct Classifier {
    scan_chars: usize,
    #[cfg(feature = "patterns")]
    patterns: Vec<Pattern>,
}

/// What a host's typed error says, beside its text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Reported {
    /// The provider's HTTP status.
    pub status: Option<u16>,
    /// The class that the error's type stands for. `Unknown` says as little as `None`.
    pub class: Option<FailureClass>,
}

impl Default for Classifier {
    fn default() -> Self {
        Self {
            scan_chars: 32_768,
            #[cfg(feature = "patterns")]
            patterns: Vec::new(),
        }
    }
}

impl Classifier {
    /// Looks for an error only in the last `chars` characters of a message. The default is 32,768.
    #[must_use]
    pub const fn with_scan_chars(mut self, chars: usize) -> Self {
        self.scan_chars = chars;
        self
    }

    /// Adds a rule of the user's. It applies to runtime errors, and to messages that have the
    /// shape of one. A transient pattern never overrides a permanent cause.
    #[cfg(feature = "patterns")]
    #[must_use]
    pub fn with_pattern(mut self, pattern: Pattern) -> Self {
        self.patterns.push(pattern);
        self
    }

    /// Classifies a runtime error. One that no rule knows is [`FailureClass::Unknown`].
    pub fn error(&self, text: &str, now: SystemTime) -> Failure {
        self.reported(text, Reported::default(), now)
    }

    /// Classifies a runtime error by its text and by what the host's typed error says.
    ///
    /// Permanent evidence beats transient evidence, except for a type that the text shows to be
    /// wrong, such as a 400 around the provider's "you can retry your request". Otherwise the text refines the type, and
    /// the type decides when no rule knows the text.
    pub fn reported(&self, text: &str, reported: Reported, now: SystemTime) -> Failure {
        let evidence = Evidence::gather(text, now);
        let class = reported
            .class
            .filter(|&class| class != FailureClass::Unknown);
        let typed = [
            class.map(|class| Failure::by_rule(class, "reported-class")),
            reported.status.and_then(Failure::from_status),
        ];
        let is_excused = |verdict: &Failure| match verdict.class {
            FailureClass::InvalidRequest => evidence.has(Mark::RetryInvited),
            FailureClass::Auth => evidence.has(Mark::RefreshOutage),
            _ => false,
        };
        let typed = typed
            .into_iter()
            .flatten()
            .filter(|verdict| !is_excused(verdict));
        let verdicts = evidence.cause().into_iter().chain(typed);
        // A refusal of this kind may pass, so its name must survive whatever words come with it.
        let doubtful = match (reported.status, evidence.cause().map(|cause| cause.class)) {
            (Some(401), None | Some(FailureClass::Auth)) => {
                Some(Failure::by_rule(FailureClass::Auth, HTTP_401))
            }
            (Some(404), _) if text.trim().is_empty() => {
                Some(Failure::by_rule(FailureClass::InvalidRequest, EMPTY_404))
            }
            _ => None,
        };
        let verdicts = doubtful.into_iter().chain(verdicts);
        decide(verdicts, self.user_verdicts(text), &evidence)
    }

    /// Classifies an assistant message, which is a failure only when it is itself a provider's
    /// error. Answers give `None`, also when they quote or explain an error.
    pub fn message(&self, text: &str, now: SystemTime) -> Option<Failure> {
        let judge = |suspect| self.judge(&suspect, now);
        Suspect::whole(text, self.scan_chars)
            .and_then(judge)
            .or_else(|| Suspect::last_line(text, self.scan_chars).and_then(judge))
    }

    fn judge(&self, suspect: &Suspect<'_>, now: SystemTime) -> Option<Failure> {
        let Signs {
            from_provider,
            is_plain,
            own_text,
        } = suspect.signs()?;
        let evidence = LazyCell::new(|| Evidence::gather(own_text, now));
        // A retry can do harm, and many answers open like a report, so both need every sign.
        let is_report = suspect.opening == Opening::Report;
        let is_failure = (from_provider || is_plain)
            && match evidence.cause() {
                Some(cause) => (from_provider && is_plain) || !(cause.is_transient() || is_report),
                None => is_plain && matches!(suspect.opening, Opening::Signature),
            };
        let users = if is_failure || !is_report {
            self.user_verdicts(suspect.text)
        } else {
            Vec::new()
        };
        (is_failure || !users.is_empty())
            .then(|| decide(evidence.cause().into_iter(), users, &evidence))
    }

    #[cfg(feature = "patterns")]
    fn user_verdicts(&self, text: &str) -> Vec<Failure> {
        self.patterns
            .iter()
            .filter_map(|pattern| pattern.judge(text))
            .collect()
    }

    #[cfg(not(feature = "patterns"))]
    #[expect(
        clippy::unused_self,
        reason = "there are no patterns without the feature"
    )]
    fn user_verdicts(&self, _: &str) -> Vec<Failure> {
        Vec::new()
    }
}

/// Takes the first permanent verdict, else the first that names a limit, else the first.
/// A user's permanent verdicts come before ours, and the transient ones after.
fn decide(
    ours: impl Iterator<Item = Failure>,
    users: Vec<Failure>,
    evidence: &Evidence,
) -> Failure {
    let (transient, permanent): (Vec<_>, Vec<_>) =
        users.into_iter().partition(Failure::is_transient);
    // A vague complaint is only our guess, so the user knows better.
    let is_overruled = !transient.is_empty();
    let ours = ours.filter(|verdict| !(is_overruled && verdict.rule == FAULT_FINDING));
    let verdicts = permanent.into_iter().chain(ours).chain(transient);
    let verdict = verdicts.min_by_key(|verdict| match verdict.class {
        class if !class.is_transient() => 0,
        FailureClass::Capacity | FailureClass::RateLimit => 1,
        _ => 2,
    });
    Failure {
        retry_after: evidence.hint,
        vetoed: evidence.has(Mark::Veto),
        ..verdict.unwrap_or(Failure::by_rule(FailureClass::Unknown, "no-rule"))
    }
}
