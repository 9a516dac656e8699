//! The reference for a policy, in whole milliseconds.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use proptest::option::weighted;
use proptest::prelude::*;
use secondwind::{Failure, FailureClass, Policy};

pub(crate) const DAY: u64 = 86_400_000;

pub(crate) fn span(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn time(millis: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + span(millis)
}

/// Whole seconds, so that times often meet exactly.
pub(crate) fn seconds(range: RangeInclusive<u64>) -> impl Strategy<Value = u64> {
    range.prop_map(|seconds| seconds * 1000)
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Terms {
    pub(crate) base: u64,
    pub(crate) factor: u32,
    pub(crate) cap: u64,
    pub(crate) jitter: u64,
    pub(crate) longest_hint: u64,
    pub(crate) budget: u32,
    pub(crate) patience: Option<u64>,
}

/// A failure, as the model sees it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fault {
    pub(crate) transient: bool,
    pub(crate) hint: u64,
}

impl Terms {
    pub(crate) fn any() -> impl Strategy<Value = Self> {
        let schedule = (seconds(0..=8), 1..=3_u32, seconds(0..=30), seconds(0..=4));
        let limits = (seconds(0..=40), 0..=6_u32, weighted(0.6, seconds(0..=90)));
        (schedule, limits).prop_map(
            |((base, factor, cap, jitter), (longest_hint, budget, patience))| Self {
                base,
                factor,
                cap,
                jitter,
                longest_hint,
                budget,
                patience,
            },
        )
    }

    /// The shipping policy with these terms, and a TTL of a day.
    pub(crate) fn policy(&self) -> Policy {
        let policy = Policy::exponential(span(self.base))
            .with_factor(self.factor.into())
            .with_max_delay(span(self.cap))
            .with_jitter(span(self.jitter))
            .with_max_hint(span(self.longest_hint))
            .with_max_retries(self.budget)
            .with_ttl(span(DAY));
        self.patience
            .map_or(policy, |patience| policy.with_patience(span(patience)))
    }

    /// The range of the wait after `streak` fruitless retries, before any deadline.
    pub(crate) fn wait(&self, streak: u32, hint: u64) -> Option<RangeInclusive<u64>> {
        let backoff = (0..streak).fold(self.base, |wait, _| wait * u64::from(self.factor));
        let (plain, ceiling) = if hint <= self.cap {
            (backoff.clamp(hint, self.cap), self.cap)
        } else {
            (hint, self.longest_hint)
        };
        let room_for_jitter = self.cap - self.jitter.min(self.cap / 2);
        let least = plain.min(room_for_jitter).max(hint);
        (plain <= ceiling).then(|| least..=ceiling.min(plain + self.jitter))
    }
}

impl Fault {
    pub(crate) fn any() -> impl Strategy<Value = Self> {
        (prop::bool::weighted(0.9), weighted(0.3, seconds(0..=40))).prop_map(|(transient, hint)| {
            Self {
                transient,
                hint: hint.unwrap_or(0),
            }
        })
    }

    pub(crate) fn failure(self) -> Failure {
        let class = if self.transient {
            FailureClass::Server
        } else {
            FailureClass::Quota
        };
        Failure::new(class).with_hint(span(self.hint))
    }
}
