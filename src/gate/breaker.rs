//! The gate as a circuit breaker, which also blocks first attempts.

use std::time::{Duration, SystemTime};

use super::schedule::get_age;
use super::{Gate, Pass, Queued};
use crate::store::{Store, StoreError};

/// The number of consecutive failures after which first attempts are blocked.
const FAILURE_THRESHOLD: u32 = 5;

/// The gate's decision on a first attempt.
#[derive(Debug)]
#[must_use]
pub enum Entry<'a, S> {
    /// The service seems to be up, or this attempt is the next probe.
    Open(Pass<'a, S>),
    /// The service is down. Fail fast, or [`queue`](Shut::queue).
    Shut(Shut<'a, S>),
}

/// A gate that has rejected a first attempt.
#[derive(Debug)]
#[must_use]
pub struct Shut<'a, S> {
    gate: Gate<'a, S>,
    next_probe_in: Duration,
}

impl<'a, S: Store> Gate<'a, S> {
    /// Call before a first attempt. After five consecutive failures, only probes pass until one
    /// succeeds.
    ///
    /// A gate whose store fails is open.
    pub fn enter(self, now: SystemTime) -> Entry<'a, S> {
        let remaining = self.update(now, |gate| {
            let is_tripped = gate.failures >= FAILURE_THRESHOLD;
            let Some(last) = gate.last_probe.or(gate.down_since).filter(|_| is_tripped) else {
                return Duration::ZERO;
            };
            let remaining = self
                .schedule
                .min_probe_interval
                .saturating_sub(get_age(last, now));
            if remaining.is_zero() {
                gate.last_probe = Some(now);
            }
            remaining
        });
        match remaining {
            Ok(Duration::ZERO) | Err(_) => Entry::Open(Pass {
                gate: self,
                is_release: false,
            }),
            Ok(next_probe_in) => Entry::Shut(Shut {
                gate: self,
                next_probe_in,
            }),
        }
    }
}

impl<'a, S: Store> Shut<'a, S> {
    /// The time until the next probe may be sent.
    pub fn next_probe_in(&self) -> Duration {
        self.next_probe_in
    }

    /// Queues for a probe slot or a release.
    pub fn queue(self, now: SystemTime) -> Result<Queued<'a, S>, StoreError> {
        let number = self.gate.update(now, |gate| {
            gate.joined = gate.joined.wrapping_add(1);
            gate.last_probe = gate.last_probe.or(gate.down_since);
            // A success may have been recorded since the attempt was rejected.
            if let (None, Some(reopening)) = (gate.down_since, &mut gate.reopening) {
                reopening.last_waiter = gate.joined;
            }
            gate.joined
        })?;
        Ok(Queued::new(self.gate, number, None))
    }
}
