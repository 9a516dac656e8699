//! Wait hints in text.

use std::time::Duration;

use proptest::prelude::*;
use secondwind::classify;

use crate::now;

fn millis(text: &str) -> Option<u128> {
    classify::wait_hint(text, now()).map(|hint| hint.as_millis())
}

fn check(cases: &[(&str, u128)]) {
    for &(text, expected) in cases {
        assert_eq!(millis(text), Some(expected), "{text}");
    }
}

#[test]
fn headers_are_read_plain_quoted_and_escaped() {
    check(&[
        ("Retry-After: 35\r\nurl: x", 35_000),
        ("retry-after 35", 35_000),
        ("retry_after=0", 0),
        ("{'Retry-After': '7'}", 7000),
        (r#"{\"retry-after\":[\"1.5\"]}"#, 1500),
        (r#"{"retryAfterSeconds": 9, "x": 1}"#, 9000),
        (r#"{"retry_in_seconds": 12}"#, 12_000),
        ("retry-after-ms: 2450", 2450),
        (r#""retryDelay": "38s""#, 38_000),
        ("Retry-After: 2 minutes", 120_000),
    ]);
}

#[test]
fn a_utc_timestamp_is_a_deadline() {
    check(&[
        ("429. Try again at 1994-11-06 08:50:09 UTC.", 69_000),
        ("Limit resets at 1994-11-07T08:49:00Z", 86_400_000),
        (r#"{"resets_at": "1994-11-06T08:49:30+00:00"}"#, 30_000),
        ("retry after Sun, 06 Nov 1994 08:49:37 GMT", 37_000),
    ]);
    for timestamp in [
        "1994-11-06 08:48:59 UTC",
        "1994-11-06 08:50:09",
        "1994-11-06T08:50:09+08:00",
        "1994-11-31 08:50:09 UTC",
        "1995-00-06 08:50:09 UTC",
    ] {
        assert_eq!(millis(&format!("Try again at {timestamp}.")), None);
    }
}

#[test]
fn every_unit_is_known_in_any_case() {
    for (names, expected) in [
        ("ms msec millisecond milliseconds 毫秒", 3),
        ("s sec secs second seconds 秒 秒钟", 3000),
        ("m min mins minute minutes 分 分钟 分鐘", 180_000),
        ("h hr hrs hour hours 小时 小時 時間", 10_800_000),
        ("d day days 天", 259_200_000),
        ("week weeks", 1_814_400_000),
    ] {
        for name in names.split(' ') {
            check(&[
                (&format!("try again in 3{name}."), expected),
                (&format!("Try again in 3 {name}").to_uppercase(), expected),
            ]);
        }
    }
}

#[test]
fn prose_adds_up_its_terms() {
    check(&[
        ("Please try again in 1m9.6s.", 69_600),
        ("Resets in 1 day, 2 hours and 3 minutes", 93_780_000),
        ("retry in 5s, 5s after the last", 5000),
        ("retry in 5s 2 minutes ago", 5000),
        ("retry in 1,500 ms", 1500),
        ("retry in 30-60 seconds", 60_000),
        ("try again in about 2 minutes", 120_000),
        ("try again in ~2 min", 120_000),
        ("try again in a minute.", 60_000),
        ("resets in about an hour", 3_600_000),
        ("Please wait 20 seconds", 20_000),
        ("Wait 20s, or you must wait 30s", 30_000),
        ("Credit refreshes in 2 hours", 7_200_000),
    ]);
}

#[test]
fn chinese_puts_the_duration_first() {
    check(&[
        ("请 78 秒后重试", 78_000),
        ("请在2分钟30秒之后再试", 150_000),
        ("请在1小时 2.5 秒后重试", 3_602_500),
        ("429 30秒后重试", 30_000),
        ("Too many requests 30秒后重试", 30_000),
        ("请在 5s 后重试", 5000),
        ("請在500毫秒後重試", 500),
        ("请等待 3 分钟", 180_000),
        ("30秒後にもう一度お試しください", 30_000),
    ]);
}

#[test]
fn all_three_http_dates_count_from_now() {
    check(&[
        ("Retry-After: Sun, 06 Nov 1994 08:49:37 GMT, url: x", 37_000),
        ("Retry-After: Sunday, 06-Nov-94 08:49:37 GMT", 37_000),
        (
            "Retry-After: Wednesday, 09-Nov-94 08:49:00 GMT",
            259_200_000,
        ),
        ("Retry-After: Sun Nov  6 08:49:37 1994", 37_000),
    ]);
}

#[test]
fn the_time_to_a_date_is_rounded_up() {
    let date = "Retry-After: Sun, 06 Nov 1994 08:49:37 GMT";
    let hint = classify::wait_hint(date, now() + Duration::from_micros(250_400));
    assert_eq!(hint, Some(Duration::from_millis(36_750)));
}

#[test]
fn the_largest_hint_wins_wherever_it_stands() {
    check(&[
        (
            "retry-after: 2, retry-after-ms: 2450, try again in 1s",
            2450,
        ),
        ("retry-after: 3, retry-after-ms: 2450", 3000),
    ]);
}

#[test]
fn part_of_a_millisecond_is_rounded_up() {
    check(&[
        ("retry in 29.019961092s", 29_020),
        ("retry in 1.0000000000001s", 1001),
    ]);
}

#[test]
fn huge_values_saturate() {
    check(&[("retry-after: 99999999999", 99_999_999_999_000)]);
    for number in ["9".repeat(400), "999,".repeat(40) + "999"] {
        let hint = classify::wait_hint(&format!("retry in {number} weeks {number}s"), now());
        assert_eq!(hint, Some(Duration::from_millis(u64::MAX)));
    }
}

#[test]
fn other_numbers_are_no_hints() {
    for text in [
        "Retrying in 4 seconds… (attempt 4/10)",
        "retrying 1/5 in 209ms",
        "try again in a moment",
        "try again in a few minutes",
        "try again at 12:16 PM",
        "retry after 3 attempts",
        "try again in 5 steps",
        "try again in 5 hops",
        "try again in 5 different ways",
        "try again in 5 windows",
        "try again in 5",
        "try again in 5 millisecondsx",
        "max wait 30s",
        "try again in 1,50 s",
        "retry-after: -5",
        "retry-after: 1e3",
        "retry-after: 2031-01-01T00:00:00Z",
        "retry-after: 12:30",
        "Retry-After: Sun, 06 Nov 1994 08:48:00 GMT",
        "https://example.com/?retry_after=30",
        "请稍后重试",
        "请几秒后重试",
        "429后重试",
    ] {
        assert_eq!(millis(text), None, "{text}");
    }
}

proptest! {
    #[test]
    fn decimal_hints_are_exact(minutes in 0..5000_u128, ms in 0..60_000_u128) {
        let text = format!("try again in {minutes}m{}.{:03}s", ms / 1000, ms % 1000);
        prop_assert_eq!(millis(&text), Some(minutes * 60_000 + ms));
    }
}
