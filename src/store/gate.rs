//! What a store keeps for one gate.

use std::time::{Duration, SystemTime};

/// The stored state of a gate. It is embedded in a `Record`, so every store supports it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct GateRecord {
    /// The first failure since the last success.
    pub(crate) down_since: Option<SystemTime>,
    /// Failures since the last success.
    pub(crate) failures: u32,
    pub(crate) last_probe: Option<SystemTime>,
    /// The number of the waiter that joined last.
    pub(crate) joined: u64,
    pub(crate) seats: Vec<QueueEntry>,
    pub(crate) reopening: Option<LastRecovery>,
}

/// A waiter's entry in the queue.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct QueueEntry {
    pub(crate) waiter: u64,
    /// Whether its own backoff has elapsed, so that it may probe.
    pub(crate) is_ready: bool,
    /// When it last renewed its lease.
    pub(crate) seen: SystemTime,
}

/// The success that ended the latest run of failures.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct LastRecovery {
    pub(crate) at: SystemTime,
    /// How long the failures had lasted.
    pub(crate) after: Duration,
    /// It releases the waiters up to this number.
    pub(crate) last_waiter: u64,
    /// How many of them had queue entries.
    pub(crate) crowd: u32,
}
