//! When a usage limit resets.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use secondwind::app::host::codex::reset;
use secondwind::{Failure, FailureClass};
use serde_json::json;

fn time(text: &str) -> SystemTime {
    text.parse::<Timestamp>().unwrap().try_into().unwrap()
}

#[track_caller]
fn assert_resets(now: &str, phrase: &str, expected: &str) {
    let new_york = TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap();
    let text = format!(
        "You’ve hit your usage limit. Visit https://example.com/usage or try again at {phrase}."
    );
    assert_eq!(
        reset::local(&text, time(now), &new_york),
        Some(time(expected))
    );
}

#[test]
fn a_time_alone_is_the_end_of_that_minute_today() {
    assert_resets("2027-01-05T09:00-05", "1:39 PM", "2027-01-05T13:40-05");
    assert_resets("2027-01-05T13:39:30-05", "1:39 PM", "2027-01-05T13:40-05");
}

#[test]
fn midnight_adds_no_day() {
    assert_resets("2027-01-06T00:00:01-05", "11:59 PM", "2027-01-06T00:00-05");
    assert_resets(
        "2027-01-05T23:50-05",
        "Jan 6th, 2027 12:10 AM",
        "2027-01-06T00:11-05",
    );
    assert_resets(
        "2027-07-31T23:50-04",
        "Aug 1st, 2027 12:10 AM",
        "2027-08-01T00:11-04",
    );
}

#[test]
fn daylight_saving_never_makes_it_early() {
    assert_resets("2027-03-14T01:00-05", "3:30 AM", "2027-03-14T03:31-04");
    assert_resets("2027-11-07T00:30-04", "1:30 AM", "2027-11-07T01:31-05");
}

#[test]
fn a_time_long_past_or_unreadable_is_no_reset() {
    for text in [
        "try again at 8:00 AM.",
        "try again at noon.",
        "try again later.",
    ] {
        assert_eq!(
            reset::local(text, time("2027-01-05T12:00Z"), &TimeZone::UTC),
            None
        );
    }
}

#[test]
fn codex_s_own_time_wins_and_only_full_windows_count() {
    let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1000);
    let wait = |class, weekly_use: u32| {
        let limits = json!({
            "primary": {"used_percent": 100.0, "resets_at": 1100},
            "secondary": {"usedPercent": weekly_use, "resetsAt": 9000},
        });
        reset::with_known_reset(
            Failure::new(class),
            serde_json::from_value(limits).unwrap(),
            "try again at Jan 6th, 2027 12:10 AM.",
            now,
        )
        .retry_after
    };
    assert_eq!(
        wait(FailureClass::UsageLimit, 40),
        Some(Duration::from_secs(101))
    );
    assert_eq!(
        wait(FailureClass::UsageLimit, 100),
        Some(Duration::from_secs(8001))
    );
    assert_eq!(wait(FailureClass::Quota, 100), None);
}
