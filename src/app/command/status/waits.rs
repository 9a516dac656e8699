//! The waits that are running.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde::Serialize;

use super::{Whose, timestamp};
use crate::FailureClass;
use crate::app::command::relay::is_orphan;
use crate::app::disk::state::State;
use crate::clock::{between, later};
use crate::retry::{Phase, Record};
use crate::store::{ScopeId, StoreError};

/// A wait that should have ended this long ago belongs to a process that was killed.
const OVERDUE: Duration = Duration::from_secs(10);

/// A retry that is waiting.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedWait {
    /// Its session.
    #[serde(flatten)]
    pub whose: Whose,
    /// The failure that is waited out.
    pub failure_class: FailureClass,
    /// Which of the prompt's retries it is, from 1.
    pub attempt: u32,
    /// When the wait ends.
    pub fires_at: Timestamp,
    /// How long that is from now.
    pub fires_in_ms: u64,
    /// How much of that time the server itself asked for, by a hint or a usage limit.
    pub hint_left_ms: Option<u64>,
}

impl ListedWait {
    pub(super) fn new(scope: ScopeId, record: &Record) -> Self {
        let now = SystemTime::now();
        let millis = |span: Duration| span.as_millis().try_into().unwrap_or(u64::MAX);
        Self {
            whose: Whose::new(scope),
            failure_class: record.class,
            attempt: record.retries,
            fires_at: timestamp(record.due),
            fires_in_ms: millis(between(now, record.due)),
            hint_left_ms: record.hint_left(now).map(millis),
        }
    }
}

pub(super) fn running(state: &State<'_>) -> Result<Vec<ListedWait>, StoreError> {
    let records = live_records(state)?.into_iter();
    let waiting = records.filter(|(_, record)| is_waiting(record));
    Ok(waiting
        .map(|(scope, record)| ListedWait::new(scope, &record))
        .collect())
}

/// The records of `state`, without those that a killed relay left.
pub(super) fn live_records(state: &State<'_>) -> Result<Vec<(ScopeId, Record)>, StoreError> {
    let mut records = state.store.records()?;
    records.retain(|(scope, record)| !is_orphan(state, *scope, record));
    Ok(records)
}

pub(super) fn is_waiting(record: &Record) -> bool {
    record.phase == Phase::Waiting && SystemTime::now() < later(record.due, OVERDUE)
}
