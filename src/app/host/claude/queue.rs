//! Claude Code's queue of prompts, as its transcript shows it. No hook hears of the queue.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::slash::{is_read_only_command, parse_status_query};
use crate::app::session::Reason;
use crate::app::text::from_json;

/// Opens every prompt that Claude Code sends by itself.
pub(super) const NOTIFICATION: &str = "<task-notification>";

/// A wake has only just left the queue, so its rows are this near the transcript's end.
const TAIL_BYTES: u64 = 1 << 20;

/// An idle session takes a wake within milliseconds. One that takes this long has a menu open.
const PROMPTLY: SignedDuration = SignedDuration::from_secs(1);

/// Follows the queue from the moment that one wake entered it.
pub(super) struct QueueWatch {
    transcript: PathBuf,
    /// The wake, as Claude Code has wrapped it.
    wake: String,
    /// Where the first row that has not been read begins.
    offset: Option<u64>,
    place: WakePlace,
    has_status_query: bool,
}

/// Where the wake is, by the rows read so far.
#[derive(Clone, Copy)]
enum WakePlace {
    NotSeen,
    Queued(Timestamp),
    Taken,
}

#[derive(Deserialize)]
#[serde(tag = "operation", rename_all = "lowercase")]
enum Operation {
    Enqueue {
        timestamp: Timestamp,
        /// Left out for most of what the user types.
        #[serde(default)]
        content: String,
    },
    Dequeue {
        timestamp: Timestamp,
    },
}

impl QueueWatch {
    /// Making this value touches no file.
    pub(super) fn new(transcript: PathBuf, wake: String) -> Self {
        Self {
            transcript,
            wake,
            offset: None,
            place: WakePlace::NotSeen,
            has_status_query: false,
        }
    }

    /// What rules the wake out, among the rows written since the last call.
    pub(super) fn objection(&mut self) -> Option<Reason> {
        self.read_on()
            .inspect_err(|error| log::warn!("cannot read the transcript: {error}"))
            .ok()?
    }

    /// Whether the rows read so far show a status query that is queued behind the wake.
    pub(super) fn has_status_query(&self) -> bool {
        self.has_status_query
    }

    fn read_on(&mut self) -> io::Result<Option<Reason>> {
        let mut file = BufReader::new(File::open(&self.transcript)?);
        let tail = file.get_ref().metadata()?.len().saturating_sub(TAIL_BYTES);
        let mut offset = file.seek(SeekFrom::Start(self.offset.unwrap_or(tail)))?;
        let (mut row, mut objection) = (Vec::new(), None);
        // A row with no line end is still being written.
        while file.read_until(b'\n', &mut row)? > 0 && row.ends_with(b"\n") {
            offset += row.len() as u64;
            if let Ok(operation) = from_json(&row) {
                objection = objection.or(self.follow(operation));
            }
            row.clear();
        }
        self.offset = Some(offset);
        Ok(objection)
    }

    fn follow(&mut self, operation: Operation) -> Option<Reason> {
        match (self.place, operation) {
            (WakePlace::NotSeen, Operation::Enqueue { timestamp, content }) => {
                if content == self.wake {
                    self.place = WakePlace::Queued(timestamp);
                }
                None
            }
            (state, Operation::Enqueue { content, .. }) => {
                // A query that was queued before the wake was dequeued may already have run.
                self.has_status_query |=
                    matches!(state, WakePlace::Taken) && parse_status_query(&content).is_some();
                let is_new_work =
                    !(content.starts_with(NOTIFICATION) || is_read_only_command(&content));
                is_new_work.then_some(Reason::Superseded)
            }
            // A rewind is written down only after the next prompt, so the delay is all that shows of one.
            (WakePlace::Queued(since), Operation::Dequeue { timestamp }) => {
                self.place = WakePlace::Taken;
                (timestamp.duration_since(since) > PROMPTLY).then_some(Reason::Interrupted)
            }
            (_, Operation::Dequeue { .. }) => None,
        }
    }
}
