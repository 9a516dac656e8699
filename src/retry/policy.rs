//! Schedules and limits.

use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};

#[cfg(feature = "serde")]
use super::policy_file::PolicyFile;
use super::{GiveUp, Record, Ticket};
use crate::store::record::Outage;

/// How long to wait before each retry, and when to stop.
///
/// Retry `n` waits `max(base * factor^(n-1), retry_after)` plus jitter, and never exceeds the cap.
/// At the cap, jitter spreads the delays below it. A `Retry-After` delay is never shortened: one
/// that exceeds a limit stops the retries.
///
/// With the feature `serde` it can be read from settings. Every field is optional and named for
/// its setter: `{"base": "200ms", "max_retries": 5, "patience": "2m", "full_jitter": true}`.
///
/// | setting | default |
/// |---|---|
/// | [`max_retries`](Self::with_max_retries) | 3 |
/// | [`factor`](Self::with_factor) | 2, or 1 for [`constant`](Self::constant) |
/// | [`max_delay`](Self::with_max_delay) | 60 s, or the base delay if that is longer |
/// | [`jitter`](Self::with_jitter) | none |
/// | [`full_jitter`](Self::with_full_jitter) | no |
/// | [`max_hint`](Self::with_max_hint) | the same as `max_delay` |
/// | [`patience`](Self::with_patience) | unlimited |
/// | [`sleep_excused`](Self::with_sleep_excused) | no |
/// | [`max_reset_wait`](Self::with_max_reset_wait) | usage limits are not waited for |
/// | [`ttl`](Self::with_ttl) | 1 h |
/// | [`refill`](Self::without_refill) | yes |
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "PolicyFile", into = "PolicyFile"))]
#[must_use]
pub struct Policy {
    pub(super) base: Duration,
    pub(super) factor: f64,
    pub(super) max_delay: Duration,
    pub(super) jitter: Duration,
    pub(super) has_full_jitter: bool,
    pub(super) max_hint: Duration,
    pub(super) max_retries: u32,
    pub(super) retry_timeout: Option<Duration>,
    pub(super) excludes_suspend: bool,
    pub(super) max_reset_wait: Option<Duration>,
    pub(super) ttl: Duration,
    pub(super) refills: bool,
}

impl Policy {
    /// Waits `base`, then twice as long each time.
    #[inline]
    pub const fn exponential(base: Duration) -> Self {
        let minute = Duration::from_mins(1);
        Self {
            base,
            factor: 2.0,
            max_delay: if base.as_secs() < minute.as_secs() {
                minute
            } else {
                base
            },
            jitter: Duration::ZERO,
            has_full_jitter: false,
            max_hint: Duration::ZERO,
            max_retries: 3,
            retry_timeout: None,
            excludes_suspend: false,
            max_reset_wait: None,
            ttl: Duration::from_hours(1),
            refills: true,
        }
    }

    /// Waits `delay` each time.
    pub const fn constant(delay: Duration) -> Self {
        Self::exponential(delay).with_factor(1.0)
    }

    /// Multiplies each wait by `factor`. Anything below 1, and NaN, counts as 1.
    pub const fn with_factor(mut self, factor: f64) -> Self {
        self.factor = factor.max(1.0);
        self
    }

    /// Caps each wait, jitter included.
    pub const fn with_max_delay(mut self, max_delay: Duration) -> Self {
        self.max_delay = max_delay;
        self
    }

    /// Adds a random duration of up to `jitter` to each delay.
    pub const fn with_jitter(mut self, jitter: Duration) -> Self {
        self.jitter = jitter;
        self
    }

    /// Samples each delay between zero, or the `Retry-After` delay, and the backoff.
    pub const fn with_full_jitter(mut self) -> Self {
        self.has_full_jitter = true;
        self
    }

    /// Honours `Retry-After` delays up to `max_hint`, even when they exceed `max_delay`.
    pub const fn with_max_hint(mut self, max_hint: Duration) -> Self {
        self.max_hint = max_hint;
        self
    }

    /// Allows this many retries, not counting the first attempt.
    pub const fn with_max_retries(mut self, max_retries: u32) -> Self {
        self.max_retries = max_retries;
        self
    }

    /// Sets the retry timeout: no retry starts later than `patience` after an outage's first
    /// failure.
    ///
    /// The last wait is shortened to fit, though never below the `Retry-After` delay or half the
    /// base delay.
    pub const fn with_patience(mut self, patience: Duration) -> Self {
        self.retry_timeout = Some(patience);
        self
    }

    /// Excludes system suspends and forward clock jumps from the retry timeout.
    ///
    /// A waiter that resumes after the timeout then still makes its attempt. An attempt that
    /// appears to take over ten minutes also counts as a suspend. A
    /// [deadline](crate::Retry::deadline) still applies.
    pub const fn with_sleep_excused(mut self) -> Self {
        self.excludes_suspend = true;
        self
    }

    /// Waits, once per outage, for a usage limit that is known to reset within `max_wait`.
    ///
    /// That wait follows the wall clock, so it ends on time after a system suspend, and it does not
    /// count towards the retry timeout.
    pub const fn with_max_reset_wait(mut self, max_wait: Duration) -> Self {
        self.max_reset_wait = Some(max_wait);
        self
    }

    /// Expires a scope, which resets its budget, once it has been idle for `ttl`.
    ///
    /// The budget of a call without a shared scope never expires.
    pub const fn with_ttl(mut self, ttl: Duration) -> Self {
        self.ttl = ttl;
        self
    }

    /// Keeps successes from refilling a [shared](crate::Retry::shared) budget, which makes it a
    /// hard limit until its [TTL](Self::with_ttl) is over.
    pub const fn without_refill(mut self) -> Self {
        self.refills = false;
        self
    }

    /// Whether usage limits are [waited for](Self::with_max_reset_wait).
    pub const fn awaits_resets(&self) -> bool {
        self.max_reset_wait.is_some()
    }

    /// Updates the record's outage for an attempt that failed at `now`, and returns it.
    pub(super) fn update_outage(&self, record: &mut Record, now: SystemTime) -> Outage {
        const MAX_ATTEMPT_DURATION: Duration = Duration::from_mins(10);
        let outage = record.outage(now);
        if self.excludes_suspend {
            outage.advance_elapsed(now, MAX_ATTEMPT_DURATION);
        }
        *outage
    }

    pub(crate) const fn allows_retry_after(&self, retries: u32) -> bool {
        retries < self.max_retries
    }

    /// The wait for a usage limit that resets after `reset`.
    pub(super) fn compute_reset_delay(
        &self,
        reset: Duration,
        ticket: Ticket,
    ) -> Result<Duration, GiveUp> {
        let cap = self.max_reset_wait.filter(|cap| reset <= *cap);
        let cap = cap.ok_or(GiveUp::HintTooLong(reset))?;
        Ok(sample_delay(
            reset,
            reset.saturating_add(self.jitter).min(cap),
            ticket,
        ))
    }

    /// The delay after `streak` failed retries, with `remaining` time until the deadline.
    pub(super) fn compute_delay(
        &self,
        streak: u32,
        retry_after: Duration,
        remaining: Option<Duration>,
        ticket: Ticket,
    ) -> Result<Duration, GiveUp> {
        let cap = [self.max_delay, self.max_hint]
            .into_iter()
            .find(|cap| retry_after <= *cap);
        let cap = cap.ok_or(GiveUp::HintTooLong(retry_after))?;
        let backoff = self.compute_backoff(streak).min(self.max_delay);
        let maximum = backoff
            .max(retry_after)
            .saturating_add(self.jitter)
            .min(cap);
        let minimum = if self.has_full_jitter {
            Duration::ZERO
        } else {
            // Jitter that would pass the cap goes below it, or all waits there would be the same.
            backoff.min(
                self.max_delay
                    .saturating_sub(self.jitter)
                    .max(self.max_delay / 2),
            )
        };
        let delay = sample_delay(minimum.max(retry_after), maximum, ticket);
        let Some(remaining) = remaining else {
            return Ok(delay);
        };

        let max_wait = compute_max_delay(remaining);
        if remaining.is_zero() || delay.min(self.base / 2) > max_wait {
            Err(GiveUp::Deadline)
        } else if retry_after > max_wait {
            Err(GiveUp::HintTooLong(retry_after))
        } else {
            Ok(delay.min(max_wait))
        }
    }

    fn compute_backoff(&self, streak: u32) -> Duration {
        // Kept finite, because zero times infinity is not zero.
        let growth = self
            .factor
            .powi(streak.try_into().unwrap_or(i32::MAX))
            .min(f64::MAX);
        Duration::try_from_secs_f64(self.base.as_secs_f64() * growth).unwrap_or(Duration::MAX)
    }
}

/// A duration in `minimum..=maximum`. Hashing makes even sequential tickets pseudorandom.
fn sample_delay(minimum: Duration, maximum: Duration, ticket: Ticket) -> Duration {
    let [high, low, ..]: [u8; 32] = Sha256::digest(ticket.0.to_le_bytes()).into();
    let step = maximum.saturating_sub(minimum) / u32::from(u16::MAX);
    minimum.saturating_add(step * u32::from(u16::from_be_bytes([high, low])))
}

/// The longest delay that fits into `remaining`, less a margin for wake-up latency.
pub(super) fn compute_max_delay(remaining: Duration) -> Duration {
    remaining.saturating_sub((remaining / 10).min(Duration::from_secs(1)))
}

impl Default for Policy {
    /// Exponential from one second, with up to half a second of jitter.
    #[inline]
    fn default() -> Self {
        Self::exponential(Duration::from_secs(1)).with_jitter(Duration::from_millis(500))
    }
}
