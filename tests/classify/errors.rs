//! Runtime errors, with and without the host's typed error.

use std::time::Duration;

use secondwind::classify::FailureClass::{
    Auth, Capacity, InvalidRequest, Quota, RateLimit, Server, Stream, Unknown, UsageLimit,
};
use secondwind::classify::{self, Classifier, Failure, FailureClass, Reported};

use crate::{cases, now};

fn class(text: &str) -> FailureClass {
    classify::error(text, now()).class
}

fn reported(text: &str, class: Option<FailureClass>, status: Option<u16>) -> Failure {
    Classifier::default().reported(text, Reported { status, class }, now())
}

#[test]
fn numbers_in_ids_ports_urls_and_counts_are_no_statuses() {
    for text in [
        "request id: 429b60c8-1502-4f93-a503",
        "error: 503a77f1",
        "error 429-1502",
        "listening on 127.0.0.1:503",
        "see https://example.com/x?status=503",
        "see https://example.com/docs/rate-limits/overloaded",
        "500 tokens were left",
        "failed: 502 bytes",
        "error: 500 ms",
        "error: 500,000",
        "error: 5031",
        "",
    ] {
        let failure = classify::error(text, now());
        assert_eq!(
            (failure.class, &*failure.rule),
            (Unknown, "no-rule"),
            "{text}"
        );
    }
}

#[test]
fn a_url_hides_words_up_to_its_last_byte_and_no_further() {
    assert_eq!(class("https://example.com/overload"), Unknown);
    assert_eq!(class("https://example.com/overload next"), Unknown);
    assert_eq!(class("https://example.com/status=503 "), Unknown);
    for end in [
        " ", "\n", "\"", "'", "\\", "<", ">", ")", ",", ";", "|", "，",
    ] {
        assert_eq!(
            class(&format!("https://example.com/a{end}overload")),
            Capacity,
            "{end}"
        );
    }
}

#[test]
fn a_permanent_cause_beats_any_transient_envelope() {
    let permanent = cases::all().into_iter().filter(|case| {
        let failure = classify::error(&case.text, now());
        let is_vague = failure.class == Unknown || failure.rule == "fault-finding";
        !case.is_message && !failure.is_transient() && !is_vague
    });
    for case in permanent {
        for envelope in [
            "stream disconnected before completion:",
            "503 Overloaded. Error:",
        ] {
            let text = format!("{envelope} {}", case.text);
            assert!(!classify::error(&text, now()).is_transient(), "{text}");
        }
    }
}

#[test]
fn a_vague_complaint_beats_a_status_but_not_a_passing_fault() {
    assert_eq!(class("HTTP 500: TypeError: bad operand"), InvalidRequest);
    assert_eq!(class("HTTP 500: TypeError: fetch failed"), Server);
}

#[test]
fn an_unknown_cause_is_no_broken_stream_for_being_wrapped_in_one() {
    let envelope = "stream error: stream disconnected before completion";
    assert_eq!(class(envelope), Stream);
    assert_eq!(class(&format!("{envelope}: handshake stalled")), Stream);
    assert_eq!(class(&format!("{envelope}: zebras graze")), Unknown);
    assert_eq!(class("handshake stalled"), Unknown);
}

#[test]
fn a_cause_deep_in_a_huge_error_is_found() {
    let filler = "overloaded ".repeat(50_000);
    assert_eq!(
        class(&format!("{filler}insufficient_quota {filler}")),
        Quota
    );
}

#[test]
fn the_server_can_forbid_a_retry_but_not_order_one() {
    for veto in ["x-should-retry: false", r#"{"X-Should-Retry":"false"}"#] {
        let failure = classify::error(&format!("HTTP 503 {veto}"), now());
        assert_eq!(
            (failure.class, failure.vetoed, failure.is_transient()),
            (Server, true, false)
        );
    }
    assert!(!classify::error("HTTP 401 x-should-retry: true", now()).is_transient());
    assert!(classify::error("HTTP 503 x-should-retry: true", now()).is_transient());
}

#[test]
fn text_refines_a_reported_class() {
    assert_eq!(
        reported("Quota exceeded.", Some(UsageLimit), None).class,
        Quota
    );
    assert_eq!(
        reported("529 Overloaded", Some(Server), None).class,
        Capacity
    );
    assert_eq!(
        reported("529 Overloaded", Some(RateLimit), None).class,
        Capacity
    );
    assert_eq!(reported("stream closed", Some(Server), None).class, Stream);
}

#[test]
fn vague_text_does_not_blur_a_reported_limit() {
    assert_eq!(
        reported("Try again later.", Some(Capacity), None).class,
        Capacity
    );
    assert_eq!(
        reported("Try again later.", None, Some(429)).class,
        RateLimit
    );
}

#[test]
fn any_permanent_evidence_beats_transient_evidence() {
    assert_eq!(reported("overloaded", Some(Auth), Some(503)).class, Auth);
    assert_eq!(reported("overloaded", Some(Server), Some(401)).class, Auth);
    assert_eq!(
        reported("Invalid API key", Some(Capacity), Some(503)).class,
        Auth
    );
}

#[test]
fn the_type_decides_when_no_rule_knows_the_text() {
    let failure = reported("odd; resets in 2s", Some(Stream), Some(500));
    assert_eq!((failure.class, &*failure.rule), (Stream, "reported-class"));
    assert_eq!(failure.retry_after, Some(Duration::from_secs(2)));
    assert_eq!(reported("odd", Some(Unknown), Some(502)).class, Server);
    assert_eq!(reported("odd", None, Some(200)).class, Unknown);
}

#[test]
fn classes_go_by_their_names_in_any_case() {
    for class in FailureClass::ALL {
        assert_eq!(
            FailureClass::named(&class.to_string().to_uppercase()),
            Some(class)
        );
    }
    assert_eq!(FailureClass::named("none"), None);
}

#[test]
fn a_type_gives_way_to_a_text_that_shows_it_to_be_wrong() {
    let invited = "An error occurred while processing your request. You can retry your request.";
    assert!(reported(invited, Some(InvalidRequest), Some(400)).is_transient());
    let refresh = "Failed to refresh token: 503 Service Unavailable";
    assert!(reported(refresh, Some(Auth), None).is_transient());
}

#[test]
fn a_word_does_not_begin_inside_a_run_of_capitals() {
    assert_eq!(class("HTTP 503 from ZOOM"), Server);
    assert_eq!(class("HTTP 503: OOM"), InvalidRequest);
}
