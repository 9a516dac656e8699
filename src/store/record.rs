//! What a store keeps for one scope: numbers, classes and times, never text.
//!
//! Records of release 0.1.0 must still decode, so every field added since has a default.

use std::time::{Duration, SystemTime};

use super::gate::GateRecord;
use crate::classify::History;
use crate::clock::{between, later};
use crate::{FailureClass, fallback};

/// Identifies one failure, and seeds its jitter. Use a random number, or a hash of the request's id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Ticket(pub u64);

/// The state of a scope's newest failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum Phase {
    /// Reported, with no retry claimed yet.
    Failed,
    /// A retry is claimed, and its wait is running.
    Waiting,
    /// The wait is over, and another process is to finish the retry.
    Due,
    /// The retry was sent, or may have been.
    Sent,
    /// The retry has arrived.
    Admitted,
    /// The work has made progress since.
    Recovered,
    /// No retry follows.
    Ended,
    /// Retrying was cancelled.
    Cancelled,
}

/// The stored state of a scope. A store only keeps and compares it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Record {
    /// Retries claimed and not refunded, over the scope's lifetime.
    pub retries: u32,
    /// Rounds of retries since the last progress. For a single piece of work, each claim is one.
    pub streak: u32,
    /// Failures reported since the last progress.
    pub reports: u32,
    /// The newest failure's class.
    pub class: FailureClass,
    /// The state of the newest failure.
    pub phase: Phase,
    /// When the newest wait ends.
    pub due: SystemTime,
    /// When the record expires.
    pub expires: SystemTime,
    /// The run of work in which the newest failure was reported.
    pub run: u64,
    /// Which model the work is on.
    pub stage: fallback::Stage,
    /// The classifier's history of the failures since the last progress.
    #[cfg_attr(feature = "serde", serde(default))]
    pub history: History,
    /// When the newest failure was reported, if there has been no progress since.
    #[cfg_attr(feature = "serde", serde(default))]
    pub reported: Option<SystemTime>,
    /// When the newest wait's `Retry-After` delay or usage limit ends.
    #[cfg_attr(feature = "serde", serde(default))]
    pub(crate) hint_ends: Option<SystemTime>,
    /// Incremented to end the running waits early.
    #[cfg_attr(feature = "serde", serde(default))]
    pub(crate) hurries: u32,
    /// Changes when all claims are invalidated, so that none outlives a cancellation or a purge.
    pub(crate) epoch: u64,
    pub(crate) ticket: Ticket,
    pub(crate) outage: Option<Outage>,
    /// Set in a gate's record, where the only other meaningful field is `expires`.
    #[cfg_attr(feature = "serde", serde(default))]
    pub(crate) gate: Option<GateRecord>,
}

/// A sequence of consecutive failures.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Outage {
    pub(crate) since: SystemTime,
    /// The end of the latest wait, relative to `since`. It is a lower bound of the elapsed time,
    /// even if the clock is set back.
    pub(crate) waited: Duration,
    pub(crate) awaited_reset: bool,
    /// A gate has released a retry, and the failures went on.
    #[cfg_attr(feature = "serde", serde(default))]
    pub(crate) was_released: bool,
}

impl Record {
    /// A waiter on a suspended machine is indistinguishable from a dead one, so its record is kept
    /// this long.
    const WAITER_GRACE: Duration = Duration::from_hours(30 * 24);

    pub(crate) fn new(ticket: Ticket, class: FailureClass, now: SystemTime) -> Self {
        Self {
            retries: 0,
            streak: 0,
            reports: 0,
            class,
            phase: Phase::Failed,
            due: now,
            expires: now,
            run: 0,
            stage: fallback::Stage::Primary,
            history: History::default(),
            reported: None,
            hint_ends: None,
            hurries: 0,
            epoch: ticket.0,
            ticket,
            outage: None,
            gate: None,
        }
    }

    pub(crate) fn from_gate(gate: GateRecord, expires: SystemTime) -> Self {
        Self {
            phase: Phase::Recovered,
            gate: Some(gate),
            ..Self::new(Ticket(0), FailureClass::Server, expires)
        }
    }

    /// Whether a retry of the newest failure is still to come.
    pub fn is_pending(&self) -> bool {
        matches!(
            self.phase,
            Phase::Failed | Phase::Waiting | Phase::Due | Phase::Sent
        )
    }

    /// Whether the budget carries over into `run`. It does not once retrying has stopped, since
    /// something other than a retry began that run.
    pub fn carries_into(&self, run: u64) -> bool {
        self.run == run || !matches!(self.phase, Phase::Ended | Phase::Cancelled)
    }

    /// The remainder of the running wait's `Retry-After` delay or, if the [`class`](Self::class)
    /// says so, of its usage limit.
    pub fn hint_left(&self, now: SystemTime) -> Option<Duration> {
        let remaining = between(now, self.hint_ends?);
        (self.phase == Phase::Waiting && !remaining.is_zero()).then_some(remaining)
    }

    pub(crate) fn enter(&mut self, phase: Phase, now: SystemTime, ttl: Duration) {
        let grace = if phase == Phase::Waiting {
            Self::WAITER_GRACE
        } else {
            Duration::ZERO
        };
        self.phase = phase;
        self.expires = later(self.due.max(now), ttl.max(grace));
    }

    pub(crate) fn recover(&mut self, now: SystemTime, ttl: Duration) {
        self.streak = 0;
        self.reports = 0;
        self.history = History::default();
        self.reported = None;
        self.outage = None;
        self.enter(Phase::Recovered, now, ttl);
    }

    pub(crate) fn outage(&mut self, now: SystemTime) -> &mut Outage {
        self.outage.get_or_insert(Outage {
            since: now,
            waited: Duration::ZERO,
            awaited_reset: false,
            was_released: false,
        })
    }
}

impl Outage {
    pub(crate) fn elapsed(&self, now: SystemTime) -> Duration {
        between(self.since, now).max(self.waited)
    }

    /// Adds the time since the last update. A gap over `suspend_threshold` is treated as a system
    /// suspend, and excluded.
    pub(crate) fn advance_elapsed(&mut self, now: SystemTime, suspend_threshold: Duration) {
        let gap = between(later(self.since, self.waited), now);
        if gap > suspend_threshold {
            self.since = later(self.since, gap);
        } else {
            self.waited = self.waited.saturating_add(gap);
        }
    }
}
