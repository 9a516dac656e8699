//! When a usage limit resets.

use std::time::{Duration, SystemTime};

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::protocol::RateLimits;
use crate::clock::{between, later};
use crate::{Failure, FailureClass};

/// Gives a usage limit its time to the reset: from Codex's `limits` if they have it, else from
/// the local time in the error's `text`. Any other failure is returned as it is.
pub fn with_known_reset(
    failure: Failure,
    limits: RateLimits,
    text: &str,
    now: SystemTime,
) -> Failure {
    if failure.class != FailureClass::UsageLimit {
        return failure;
    }
    let reset = absolute(limits)
        .filter(|reset| *reset > now)
        .or_else(|| local(text, now, &TimeZone::system()));
    failure.with_hint(reset.map(|reset| between(now, reset)))
}

/// The last reset among the windows that are full.
fn absolute(limits: RateLimits) -> Option<SystemTime> {
    let windows = [limits.primary, limits.secondary].into_iter().flatten();
    let full = windows.filter(|window| window.used_percent >= 100.0);
    let resets =
        full.filter_map(|window| Duration::try_from_secs_f64(window.resets_at? + 1.0).ok());
    resets
        .max()
        .map(|reset| later(SystemTime::UNIX_EPOCH, reset))
}

/// Reads "try again at 1:39 PM." or "try again at Jan 5th, 2027 1:39 PM.".
///
/// Codex drops the seconds, so this is the end of that minute. An hour that daylight saving
/// repeats is read as the later one, which is never early.
pub fn local(text: &str, now: SystemTime, zone: &TimeZone) -> Option<SystemTime> {
    const MINUTE: SignedDuration = SignedDuration::from_mins(1);
    let phrase = text.rsplit_once("ry again at ")?.1.split('.').next()?;
    let phrase = ["st,", "nd,", "rd,", "th,"]
        .iter()
        .fold(phrase.to_owned(), |phrase, suffix| {
            phrase.replace(suffix, ",")
        });
    let end_of = |minute: DateTime| {
        zone.to_ambiguous_timestamp(minute)
            .later()
            .ok()?
            .checked_add(MINUTE)
            .ok()
    };
    if let Ok(minute) = DateTime::strptime("%b %d, %Y %I:%M %p", &phrase) {
        return end_of(minute)?.try_into().ok();
    }
    // A time alone means the day on which Codex wrote it, which just after midnight is yesterday.
    let time = Time::strptime("%I:%M %p", &phrase).ok()?;
    let now = Timestamp::try_from(now).ok()?;
    let stale = now.checked_sub(MINUTE).ok()?;
    let days = [stale, now].map(|instant| zone.to_datetime(instant).date());
    days.into_iter()
        .filter_map(|day| end_of(day.to_datetime(time)))
        .find(|reset| *reset > stale)?
        .try_into()
        .ok()
}
