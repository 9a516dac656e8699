//! The probe timing of a gate. All of it scales with the minimum interval between two probes.

use std::time::{Duration, SystemTime};

/// More entries would not raise the probe rate, so further waiters wait without an entry.
pub(super) const QUEUE_CAPACITY: u32 = 32;

/// Clocks differ between machines, and a timestamp can be stale when it is stored. One that is
/// further in the future than this shows that the clock was set back.
const MAX_CLOCK_SKEW: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy)]
pub(super) struct ProbeSchedule {
    pub(super) min_probe_interval: Duration,
}

impl ProbeSchedule {
    pub(super) const DEFAULT: Self = Self {
        min_probe_interval: Duration::from_secs(2),
    };

    /// The interval between probes, when `waiters` share them and the next one has this `backoff`.
    ///
    /// Each waiter probes about once per backoff, as it would alone. Early backoffs are short, so a
    /// round has a minimum length, which keeps waiters from exhausting their retries early in an
    /// outage.
    pub(super) fn get_probe_interval(self, waiters: u32, backoff: Duration) -> Duration {
        let round = self.min_probe_interval.saturating_mul(21).max(backoff);
        (round / waiters.max(1))
            .min(backoff)
            .max(self.min_probe_interval)
    }

    /// How long a probe slot is reserved for the `ahead` earlier waiters, which may have exited.
    pub(super) fn get_grace_period(self, ahead: u32) -> Duration {
        self.min_probe_interval / 4 * ahead.min(3)
    }

    /// The delay of `waiter` after a release of `waiter_count` waiters.
    pub(super) fn get_release_delay(self, waiter: u64, waiter_count: u32) -> Duration {
        // Fibonacci hashing spreads consecutive numbers evenly.
        let [hash_byte, ..] = waiter.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_be_bytes();
        let release_delay = (self.min_probe_interval / (2 * QUEUE_CAPACITY))
            .saturating_mul(3 * waiter_count.min(QUEUE_CAPACITY));
        release_delay / 256 * hash_byte.into()
    }

    /// Consecutive failures that last this long count as an outage, not as sporadic errors.
    pub(super) fn get_outage_threshold(self) -> Duration {
        self.min_probe_interval.saturating_mul(15)
    }

    pub(super) fn poll_interval(self) -> Duration {
        (self.min_probe_interval / 8).clamp(Duration::from_millis(1), Duration::from_secs(5))
    }
}

/// The time since `time`. `Duration::MAX` if the clock was set back, so that no waiter blocks on
/// it.
pub(super) fn get_age(time: SystemTime, now: SystemTime) -> Duration {
    match now.duration_since(time) {
        Ok(age) => age,
        Err(ahead) if ahead.duration() <= MAX_CLOCK_SKEW => Duration::ZERO,
        Err(_) => Duration::MAX,
    }
}
