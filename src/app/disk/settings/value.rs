//! The ways in which a value may be written.

use std::path::PathBuf;
use std::time::Duration;

use humantime_serde::re::humantime;

use crate::fallback::Choice;

pub(super) fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

pub(super) fn whole_number(text: &str) -> Option<f64> {
    number(text).filter(|number| number.fract() == 0.0)
}

/// A number of seconds, or a time with units, such as `1h 30m`.
pub(super) fn seconds(text: &str) -> Option<f64> {
    number(text).or_else(|| {
        // In upper case, `M` would be months.
        let duration = humantime::parse_duration(&text.to_ascii_lowercase());
        Some(duration.ok()?.as_secs_f64())
    })
}

/// Reads a time as the settings do: a number of seconds, or such as `90s` or `1h 30m`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds(text.trim())?).ok()
}

pub(super) fn switch(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Some(true),
        "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// A model's name, `auto` or `none`. A switch stands for one of the last two.
pub(super) fn backup(text: &str) -> Option<Choice> {
    match switch(text) {
        Some(true) => Some(Choice::Auto),
        Some(false) => Some(Choice::Disabled),
        None if text.contains(|c: char| c.is_whitespace() || c.is_control()) => None,
        None => Some(Choice::parse(text)),
    }
}

/// An absolute path. A relative one would mean another file in every directory that a hook runs in.
pub(super) fn path(text: &str) -> Option<PathBuf> {
    let path = PathBuf::from(text);
    match path.strip_prefix("~") {
        Ok(rest) => Some(std::env::home_dir()?.join(rest)),
        Err(_) => path.is_absolute().then_some(path),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::parse_duration;

    #[test]
    fn a_duration_is_seconds_or_has_units() {
        for (text, expected_ms) in [
            ("0", 0),
            (" 1.5 ", 1500),
            ("200ms", 200),
            ("90s", 90_000),
            ("45m", 2_700_000),
            ("45M", 2_700_000),
            ("1h 30m", 5_400_000),
            ("1h30m", 5_400_000),
            ("1.5h", 5_400_000),
            ("2 hours", 7_200_000),
            ("1d", 86_400_000),
        ] {
            let expected = Duration::from_millis(expected_ms);
            assert_eq!(parse_duration(text), Some(expected), "{text}");
        }
        for text in ["", "soon", "-1", "-1s", "1x", "99999999999999999999h"] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
    }
}
