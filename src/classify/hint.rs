//! Reads how long a server asks us to wait. All arithmetic is on whole milliseconds.

use std::time::{Duration, SystemTime};

use super::rules::Mark;

pub(super) type Millis = u64;

pub(super) const MILLISECOND: Millis = 1;
const SECOND: Millis = 1000;
const MINUTE: Millis = 60 * SECOND;
const HOUR: Millis = 60 * MINUTE;
const DAY: Millis = 24 * HOUR;
const WEEK: Millis = 7 * DAY;

/// The hint that belongs to a `mark` that ends at `end`, if it is a mark of hints.
pub(super) fn at(text: &str, end: usize, mark: Mark, now: SystemTime) -> Option<Millis> {
    let (before, after) = text.split_at_checked(end)?;
    match mark {
        Mark::MillisKey => count(after, MILLISECOND),
        Mark::SecondsKey => retry_after(after, now),
        Mark::BeforeDuration => {
            let rest = after_hedge(after.trim_ascii_start());
            duration(rest).or_else(|| single_unit(rest))
        }
        Mark::AfterDuration => duration_before(before),
        _ => None,
    }
}

/// A `Retry-After` value at the start of `text`. A date that has passed asks for no wait.
pub(super) fn retry_after(text: &str, now: SystemTime) -> Option<Millis> {
    let Some((number, rest)) = Number::read(text.as_bytes()) else {
        return until(http_date(text)?, now);
    };
    let with_units = match rest {
        // The next line is another header, whose name is no unit.
        [b'\r' | b'\n', ..] | [b' ', b'\r' | b'\n', ..] => None,
        _ => duration(text),
    };
    with_units.or_else(|| bare(number, rest, SECOND))
}

/// The value of a header that says when a limit resets: a Unix time, a UTC timestamp, or as
/// [`retry_after`].
pub(super) fn reset(text: &str, now: SystemTime) -> Option<Millis> {
    (unix_time(text).or_else(|| parse_utc_timestamp(text)))
        .map_or_else(|| retry_after(text, now), |time| until(time, now))
}

/// The delay from `now` to the UTC timestamp or HTTP-date at the start of `text`.
pub(super) fn parse_deadline(text: &str, now: SystemTime) -> Option<Millis> {
    until(parse_utc_timestamp(text).or_else(|| http_date(text))?, now)
}

/// Parses `2027-01-08 10:41:09 UTC` or `2027-01-08T10:41:09Z` at the start of `text`. A timestamp
/// in any other zone, or in none, gives `None`.
fn parse_utc_timestamp(text: &str) -> Option<SystemTime> {
    const MONTHS: [&str; 12] = [
        "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
    ];
    const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
    let (timestamp, zone) = text.split_at_checked("2027-01-08 10:41:09".len())?;
    let (date, time) = timestamp.split_once([' ', 'T'])?;
    let (year, month_and_day) = date.split_once('-')?;
    let (month, day) = month_and_day.split_once('-')?;
    let month = MONTHS.get(month.parse::<usize>().ok()?.checked_sub(1)?)?;
    [" UTC", " GMT", "Z", "+00:00"]
        .iter()
        .find(|&name| zone.starts_with(name))?;
    // `httpdate` is the only calendar among the library's dependencies, and it requires the weekday.
    WEEKDAYS.iter().find_map(|weekday| {
        httpdate::parse_http_date(&format!("{weekday}, {day} {month} {year} {time} GMT")).ok()
    })
}

fn until(time: SystemTime, now: SystemTime) -> Option<Millis> {
    let left = time.duration_since(now).ok()?;
    left.as_nanos().div_ceil(1_000_000).try_into().ok()
}

/// Ten digits of seconds since 1970, or thirteen of milliseconds, at the start of `text`.
fn unix_time(text: &str) -> Option<SystemTime> {
    let unit = match split_while(text.as_bytes(), u8::is_ascii_digit).0.len() {
        10 => SECOND,
        13 => MILLISECOND,
        _ => return None,
    };
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(count(text, unit)?))
}

/// A bare number of `unit`s at the start of `text`.
pub(super) fn count(text: &str, unit: Millis) -> Option<Millis> {
    let (number, rest) = Number::read(text.as_bytes())?;
    bare(number, rest, unit)
}

fn bare(number: Number<'_>, rest: &[u8], unit: Millis) -> Option<Millis> {
    // The start of an id, a date or a time of day is no count.
    let goes_on = matches!(
        rest,
        [b'a'..=b'z' | b'A'..=b'Z', ..] | [b'-' | b':' | b'/', b'0'..=b'9', ..]
    );
    (!goes_on).then(|| number.times(unit))
}

fn http_date(text: &str) -> Option<SystemTime> {
    // The three formats are 24, 29 and 30 to 33 bytes long.
    let lengths = [29, 24, 30, 31, 32, 33];
    if !matches!(text.as_bytes().first()?, b'M' | b'T' | b'W' | b'F' | b'S') {
        return None;
    }
    let parse = |len| httpdate::parse_http_date(text.get(..len)?).ok();
    lengths.into_iter().find_map(parse)
}

fn after_hedge(text: &str) -> &str {
    const HEDGES: [&str; 5] = ["~", "about ", "approximately ", "around ", "at least "];
    match text.as_bytes() {
        [b'0'..=b'9', ..] => text,
        _ => (HEDGES.iter().find_map(|hedge| text.strip_prefix(hedge))).unwrap_or(text),
    }
}

/// `a minute` or `an hour` at the start of `text`.
fn single_unit(text: &str) -> Option<Millis> {
    let rest = ["a ", "an ", "one "]
        .iter()
        .find_map(|article| text.strip_prefix(article))?;
    unit(rest.as_bytes()).map(|(unit, _)| unit)
}

/// A sum such as `1m9.6s` or `2 hours and 5 minutes` at the start of `text`.
fn duration(text: &str) -> Option<Millis> {
    let (mut total, mut last_unit, mut rest) = (None::<Millis>, u64::MAX, text.as_bytes());
    // Units only get smaller within one duration.
    while let Some((millis, unit, after)) = term(rest)
        && unit < last_unit
    {
        (total, last_unit) = (Some(millis.saturating_add(total.unwrap_or(0))), unit);
        rest = match after {
            [b'0'..=b'9', ..] => after,
            _ => skip(skip(after, ",").trim_ascii_start(), "and").trim_ascii_start(),
        };
    }
    total
}

/// The duration in `请 78 秒后重试`, given the text up to the end of those words.
fn duration_before(text: &str) -> Option<Millis> {
    let (at, _) = text
        .char_indices()
        .rfind(|(_, c)| matches!(c, '后' | '後'))?;
    let mut before = text[..at].trim_end_matches('之');
    let mut longest = None;
    // Read terms backwards, as `2分30秒` has two. A number with no unit, a status perhaps, ends it.
    while let Some(start) = last_term(before) {
        longest = Some(start);
        before = &before[..start];
    }
    duration(&text[longest?..])
}

/// Where the number and unit that end `text` begin.
fn last_term(text: &str) -> Option<usize> {
    let in_unit = |c| {
        matches!(
            c,
            '毫' | '秒' | '分' | '钟' | '鐘' | '小' | '时' | '時' | '間' | '天' | 's'
        )
    };
    let number = text
        .trim_ascii_end()
        .strip_suffix(in_unit)?
        .trim_end_matches(in_unit)
        .trim_ascii_end();
    let before = number.trim_end_matches(|c| matches!(c, '0'..='9' | '.'));
    (before.len() < number.len()).then_some(before.len())
}

/// A number and its unit: the milliseconds, the unit, and the text after it.
fn term(text: &[u8]) -> Option<(Millis, Millis, &[u8])> {
    let (number, rest) = match Number::read(text)? {
        // Of a range such as `30-60 seconds`, the larger end counts.
        (_, [b'-', upper @ ..]) => Number::read(upper)?,
        single => single,
    };
    let (unit, rest) = unit(rest.trim_ascii_start())?;
    Some((number.times(unit), unit, rest))
}

fn unit(text: &[u8]) -> Option<(Millis, &[u8])> {
    const NAMES: [(&[&str], Millis); 6] = [
        (&["s", "sec", "secs", "second", "seconds"], SECOND),
        (&["m", "min", "mins", "minute", "minutes"], MINUTE),
        (
            &["ms", "msec", "msecs", "millisecond", "milliseconds"],
            MILLISECOND,
        ),
        (&["h", "hr", "hrs", "hour", "hours"], HOUR),
        (&["d", "day", "days"], DAY),
        (&["week", "weeks"], WEEK),
    ];
    let (word, rest) = split_while(text, u8::is_ascii_alphabetic);
    if word.is_empty() {
        return cjk_unit(text);
    }
    let is_word = |name: &&str| word.eq_ignore_ascii_case(name.as_bytes());
    let (_, unit) = NAMES.iter().find(|(names, _)| names.iter().any(is_word))?;
    Some((*unit, rest))
}

fn cjk_unit(text: &[u8]) -> Option<(Millis, &[u8])> {
    // A name comes before any that it begins with.
    const NAMES: [(&str, Millis); 10] = [
        ("秒钟", SECOND),
        ("秒", SECOND),
        ("毫秒", MILLISECOND),
        ("分钟", MINUTE),
        ("分鐘", MINUTE),
        ("分", MINUTE),
        ("小时", HOUR),
        ("小時", HOUR),
        ("時間", HOUR),
        ("天", DAY),
    ];
    NAMES
        .iter()
        .find_map(|&(name, unit)| Some((unit, text.strip_prefix(name.as_bytes())?)))
}

/// A decimal number, kept exact.
#[derive(Clone, Copy)]
struct Number<'a> {
    /// Saturates.
    whole: u64,
    fraction: &'a [u8],
}

impl<'a> Number<'a> {
    fn read(mut text: &'a [u8]) -> Option<(Self, &'a [u8])> {
        text.first().filter(|byte| byte.is_ascii_digit())?;
        let mut whole = 0_u64;
        let (fraction, rest) = loop {
            text = match text {
                [b'0'..=b'9', ..] if whole == u64::MAX => split_while(text, u8::is_ascii_digit).1,
                [digit @ b'0'..=b'9', rest @ ..] => {
                    whole = whole
                        .saturating_mul(10)
                        .saturating_add((digit - b'0').into());
                    rest
                }
                [b',', rest @ ..] if split_while(rest, u8::is_ascii_digit).0.len() == 3 => rest,
                [b'.', b'0'..=b'9', ..] => break split_while(&text[1..], u8::is_ascii_digit),
                _ => break (&[][..], text),
            };
        };
        Some((Self { whole, fraction }, rest))
    }

    /// This many `unit`s. A hint is a minimum, so part of a millisecond counts as a whole one.
    fn times(self, unit: Millis) -> Millis {
        let shift = |carry: u64, digit: &u8| (u64::from(digit - b'0') * unit + carry).div_ceil(10);
        let part = self.fraction.iter().rev().fold(0, shift);
        self.whole.saturating_mul(unit).saturating_add(part)
    }
}

fn split_while(text: &[u8], belongs: impl Fn(&u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| belongs(byte)).count())
}

fn skip<'a>(text: &'a [u8], prefix: &str) -> &'a [u8] {
    text.strip_prefix(prefix.as_bytes()).unwrap_or(text)
}
