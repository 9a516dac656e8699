//! Real statuses and header values.

use std::time::{Duration, SystemTime};

use secondwind::classify::{self, Failure, FailureClass};

use crate::now;

fn with_headers(headers: &[(&str, &str)]) -> Failure {
    let add = |failure: Failure, &(name, value)| failure.with_header(name, value, now());
    headers.iter().fold(Failure::new(FailureClass::Server), add)
}

#[test]
fn only_408_409_429_and_5xx_are_transient() {
    for status in 0..1000 {
        let transient = Failure::from_status(status).map(|failure| failure.is_transient());
        let expected = matches!(status, 408 | 409 | 429 | 500..600);
        assert_eq!(transient, (status >= 400).then_some(expected), "{status}");
    }
}

#[test]
fn a_status_means_the_same_in_text() {
    for status in 400..1000 {
        let in_text = classify::error(&format!("HTTP {status}"), now()).class;
        assert_eq!(
            Some(in_text),
            Failure::from_status(status).map(|f| f.class),
            "{status}"
        );
    }
}

#[test]
fn the_larger_of_the_hint_headers_wins() {
    let millis = |headers| with_headers(headers).retry_after;
    let some = |millis| Some(Duration::from_millis(millis));
    assert_eq!(
        millis(&[("Retry-After", " 2 "), ("Retry-After-Ms", "2450")]),
        some(2450)
    );
    assert_eq!(
        millis(&[("retry-after", "3"), ("retry-after-ms", "2450")]),
        some(3000)
    );
    assert_eq!(
        millis(&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")]),
        some(37_000)
    );
    assert_eq!(millis(&[("retry-after", "soon"), ("age", "5")]), None);
}

#[test]
fn only_x_should_retry_false_is_a_veto_and_it_lasts() {
    assert!(with_headers(&[("X-Should-Retry", "False"), ("x-should-retry", "true")]).vetoed);
    assert!(with_headers(&[("x-should-retry", "false"), ("x-should-retry", "false")]).vetoed);
    assert!(!with_headers(&[("x-should-retry", "true"), ("x-cached", "false")]).vetoed);
}

fn respond(status: u16, headers: &[(&str, &str)], body: &str) -> (FailureClass, Option<u64>) {
    let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_001);
    let failure = classify::response(status, headers.iter().copied(), body, now).expect("it fails");
    (
        failure.class,
        failure.retry_after.map(|hint| hint.as_secs()),
    )
}

#[test]
fn a_responses_body_refines_its_status() {
    use FailureClass::{Auth, Capacity, Quota, RateLimit, Server};
    let cases = [
        (429, r#"{"error":{"code":"insufficient_quota"}}"#, Quota),
        (500, r#"{"error":"insufficient balance"}"#, Quota),
        (429, r#"{"error":{"code":"flex_unavailable"}}"#, Capacity),
        (503, r#"{"code":"policy_capacity_unavailable"}"#, Capacity),
        (429, "", RateLimit),
        (502, "<html><h1>502 Bad Gateway</h1></html>", Server),
        (401, "Please try again later.", Auth),
    ];
    for (status, body, class) in cases {
        assert_eq!(respond(status, &[], body), (class, None), "{body}");
    }
}

#[test]
fn a_success_is_no_failure_whatever_it_says() {
    let headers = [("retry-after", "5")];
    assert_eq!(classify::response(200, headers, "overloaded", now()), None);
}

#[test]
fn bytes_that_are_no_text_leave_the_rest_to_decide() {
    let headers: [(_, &[u8]); 2] = [("retry-after", b"\xff"), ("x-should-retry", b"false")];
    let failure = classify::response(503, headers, b"\xff overloaded", now()).unwrap();
    let verdict = (failure.class, failure.vetoed, failure.retry_after);
    assert_eq!(verdict, (FailureClass::Capacity, true, None));
}

#[test]
fn a_usage_limit_waits_for_the_window_that_is_spent() {
    let limit = r#"{"error":{"type":"usage_limit_reached"}}"#;
    let windows = [
        ("X-Codex-Primary-Reset-At", "1800000601"),
        ("X-Codex-Primary-Used-Percent", "100.0"),
        ("x-codex-secondary-reset-after-seconds", "90000"),
        ("x-codex-secondary-used-percent", "41"),
    ];
    let requests = [
        ("x-ratelimit-remaining-requests", "0"),
        ("x-ratelimit-reset-requests", "10m0s"),
        ("x-ratelimit-remaining-tokens", "7"),
        ("x-ratelimit-reset-tokens", "1h"),
    ];
    let cases: [(&[_], _); 6] = [
        (&windows, limit),
        (&requests, limit),
        (
            &[("anthropic-ratelimit-unified-reset", "1800000601")],
            limit,
        ),
        (&[("x-ratelimit-reset", "1800000601000")], limit),
        (
            &[],
            r#"{"type":"usage_limit_reached","resets_at":1800000601}"#,
        ),
        (
            &[],
            r#"{"type":"usage_limit_reached","resets_in_seconds":600}"#,
        ),
    ];
    for (headers, body) in cases {
        let expected = (FailureClass::UsageLimit, Some(600));
        assert_eq!(respond(429, headers, body), expected, "{headers:?} {body}");
    }
    assert_eq!(respond(503, &windows, ""), (FailureClass::Server, None));
    let passed = [("x-ratelimit-reset", "1700000000")];
    assert_eq!(respond(429, &passed, limit).1, None);
}
