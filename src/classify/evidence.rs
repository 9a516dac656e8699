//! What a scan finds in a text.

use std::borrow::Cow;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use super::hidden::Hidden;
use super::matcher::CAUSES;
use super::rules::{Mark, RULES};
use super::{Failure, FailureClass, hint};

/// The rules, marks and wait hint in a text.
pub(super) struct Evidence {
    /// Whether each mark was found, and then each rule's pattern.
    found: [bool; Mark::ALL.len() + RULES.len()],
    pub(super) hint: Option<Duration>,
    /// The byte offset of each [`Mark::ServiceName`], in ascending order.
    service_name_offsets: Vec<usize>,
    /// The bytes from the first [`Mark::FallbackFailure`] to the end of its line.
    fallback_error: Option<Range<usize>>,
}

impl Evidence {
    pub(super) fn gather(text: &str, now: SystemTime) -> Self {
        let whole = Self::scan_without_service_names(text, now);
        let Some(fallback) = whole.fallback_error.clone() else {
            return whole;
        };
        // A retry goes to the requested model, so its error outranks that of the fallback model.
        let (before, after) = (&text[..fallback.start], &text[fallback.end..]);
        // After a colon, `before` is only the envelope of the fallback model's error.
        let is_envelope = (before.trim_end_matches([' ', '"', '\'', '\\'])).ends_with(':');
        if is_envelope
            || Self::scan_without_service_names(before, now)
                .cause()
                .is_none()
        {
            return whole;
        }
        let mut requested = Self::scan_without_service_names(&[before, after].concat(), now);
        requested.found[Mark::Veto as usize] = whole.has(Mark::Veto);
        requested.hint = requested.hint.or(whole.hint);
        requested
    }

    /// Scans `text`, ignoring the names of services unless one of them refused the request.
    fn scan_without_service_names(text: &str, now: SystemTime) -> Self {
        let evidence = Self::scan(text, now, &[]);
        if evidence.service_name_offsets.is_empty() || evidence.has(Mark::Refusal) {
            return evidence;
        }
        Self::scan(text, now, &evidence.service_name_offsets)
    }

    /// Scans `text` once, ignoring every match that starts at one of the sorted `ignored_offsets`.
    fn scan(text: &str, now: SystemTime, ignored_offsets: &[usize]) -> Self {
        let (mut found, mut wait, mut reset) = ([false; _], None, None);
        let (mut service_name_offsets, mut fallback_error) = (Vec::new(), None);
        let mut hidden = Hidden::default();
        CAUSES.anywhere(text, |index, span| {
            if hidden.holds(span.start) || ignored_offsets.binary_search(&span.start).is_ok() {
                return;
            }
            found[index] = true;
            match Mark::ALL.get(index) {
                Some(Mark::Url) => hidden.hide_url(text, span),
                Some(Mark::Decoy) => hidden.hide(span),
                Some(Mark::ServiceName) => service_name_offsets.push(span.start),
                Some(Mark::FallbackFailure) if fallback_error.is_none() => {
                    let line_end = text[span.end..].find('\n').map(|offset| span.end + offset);
                    fallback_error = Some(span.start..line_end.unwrap_or(text.len()));
                }
                Some(Mark::ResetKey) => reset = hint::reset(&text[span.end..], now).max(reset),
                Some(Mark::BeforeTimestamp) => {
                    reset = hint::parse_deadline(&text[span.end..], now).max(reset);
                }
                Some(&mark) => wait = hint::at(text, span.end, mark, now).max(wait),
                None => {}
            }
        });
        Self {
            found,
            // A wait is preferred to a reset time, which depends on our clock being right.
            hint: wait.or(reset).map(Duration::from_millis),
            service_name_offsets,
            fallback_error,
        }
    }

    pub(super) const fn has(&self, mark: Mark) -> bool {
        self.found[mark as usize]
    }

    /// The verdict of the first rule that holds.
    pub(super) fn cause(&self) -> Option<Failure> {
        let mut rules = RULES.iter().zip(&self.found[Mark::ALL.len()..]);
        let (rule, _) = rules.find(|&(rule, &found)| found && rule.fits(|mark| self.has(mark)))?;
        Some(Failure::by_rule(rule.class, rule.name))
    }
}

impl Failure {
    pub(super) fn by_rule(class: FailureClass, rule: impl Into<Cow<'static, str>>) -> Self {
        Self {
            rule: rule.into(),
            ..Self::new(class)
        }
    }
}
