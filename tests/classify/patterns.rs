//! A user's own rules.

use std::assert_matches;

use secondwind::classify::FailureClass::{Auth, Capacity, Quota, Server, Unknown};
use secondwind::classify::{Classifier, FailureClass, Pattern, PatternError, Reported};

use crate::now;

fn with(class: FailureClass, regex: &str) -> Classifier {
    Classifier::default().with_pattern(Pattern::lazy(class, regex))
}

#[test]
fn a_pattern_names_an_error_that_no_rule_knows() {
    let classifier =
        Classifier::default().with_pattern(Pattern::new(Server, r"pool \d+ dry").unwrap());
    let failure = classifier.error("POOL 7 DRY", now());
    assert_eq!((failure.class, &*failure.rule), (Server, "user-pattern"));
    assert_eq!(classifier.error("pool is fine", now()).class, Unknown);
}

#[test]
fn a_permanent_pattern_stops_a_retry() {
    let classifier = with(Capacity, "pool").with_pattern(Pattern::lazy(Quota, "dry"));
    assert_eq!(classifier.error("HTTP 503 pool dry", now()).class, Quota);
    assert_eq!(
        classifier
            .message("API Error: 503 dry", now())
            .unwrap()
            .class,
        Quota
    );
}

#[test]
fn a_transient_pattern_overrides_a_vague_complaint() {
    let text = "HTTP 500: pool mismatch";
    assert!(!Classifier::default().error(text, now()).is_transient());
    assert_eq!(with(Server, "pool").error(text, now()).class, Server);
}

#[test]
fn a_transient_pattern_never_overrides_a_permanent_cause() {
    let classifier = with(Capacity, "pool");
    assert_eq!(classifier.error("HTTP 401 pool", now()).class, Auth);
    let reported = Reported {
        status: Some(402),
        class: None,
    };
    assert_eq!(classifier.reported("pool", reported, now()).class, Quota);
}

#[test]
fn a_pattern_applies_only_to_messages_in_an_error_envelope() {
    let classifier = with(Server, "pool dry");
    assert_eq!(
        classifier.message("Error: pool dry", now()).unwrap().class,
        Server
    );
    for answer in [
        "The pool dry run passed.",
        "The model says pool dry, please look.",
        "Error: odd",
    ] {
        assert_eq!(classifier.message(answer, now()), None, "{answer}");
    }
}

#[test]
fn an_invalid_lazy_pattern_stops_every_retry_and_leaves_answers_alone() {
    let classifier = with(Quota, "(");
    let failure = classifier.error("overloaded", now());
    assert_eq!(
        (failure.class, &*failure.rule),
        (Unknown, "invalid-user-pattern")
    );
    let notice = "The model is overloaded. Please try again later.";
    assert_eq!(classifier.message(notice, now()).unwrap().class, Unknown);
    assert_eq!(classifier.message("Done.", now()), None);
}

#[test]
fn unusable_patterns_are_refused_by_name() {
    for regex in ["(", r"\w{100}"] {
        let error = Pattern::new(Server, regex).unwrap_err();
        assert_matches!(&error, PatternError::Invalid { pattern, .. } if pattern == regex);
    }
    assert_eq!(
        Pattern::new(Server, "a|").unwrap_err(),
        PatternError::MatchesEmpty("a|".into())
    );
}
