//! A turn has already failed when we hear of it, and only the reply can wake its session.
//!
//! The wake goes first, and the wait happens when it arrives, before the model sees it. So the
//! session shows that it is busy, the user can interrupt it, and nothing can be rewound meanwhile.
//!
//! That wait also blocks the host's queue. To let a status query run, the wake is dismissed with
//! its claim intact, and a second wake resumes the wait. The wake's message has [`Flag::Queued`]
//! until the second wake is sent, and [`Flag::Steered`] until it arrives.

use std::time::{Duration, UNIX_EPOCH};

use super::budget::{Budget, NAP};
use super::continuation::{Continuation, Tag};
use super::{Audience, Entry, Flag, Handling, Reason, Recovery, Reply, Thread, Turn};
use crate::classify::History;
use crate::clock::between;
use crate::retry::{Due, Phase, Progress, Record, Resumed, Ticket, Waiting};
use crate::store::Store;
use crate::{Failure, FailureClass, GiveUp};

/// A host takes nine instant wakes in a row for a loop, and ignores the last. So one in every
/// `PACED_EVERY` is held back for `PACE`, which is enough for the host to start counting again.
const PACED_EVERY: u32 = 6;
const PACE: Duration = Duration::from_secs(2);

/// Comes between a wake's continuation and the seconds that the server asked us to wait.
const HINT_LABEL: &str = "\nRetry-After: ";

/// Precedes a timestamp that makes each resuming wake's text unique in the host's transcript.
const RESUMED_LABEL: &str = "\nResumed-At: ";

/// What a wake's text tells the process that receives it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Wake {
    tag: Option<Tag>,
    hint: Option<Duration>,
}

impl Wake {
    /// Reads the text of a [`Reply::Wake`].
    pub fn find(text: &str) -> Self {
        let (text, _) = text.split_once(RESUMED_LABEL).unwrap_or((text, ""));
        let (continuation, seconds) = text.split_once(HINT_LABEL).unwrap_or((text, ""));
        Self {
            tag: Tag::find(continuation),
            hint: seconds.trim().parse().ok().map(Duration::from_secs),
        }
    }

    fn text(continuation: &Continuation, hint: Option<Duration>) -> String {
        let seconds = hint.map(|hint| hint.as_millis().div_ceil(1000));
        let line = seconds.map(|seconds| format!("{HINT_LABEL}{seconds}"));
        continuation.text() + &line.unwrap_or_default()
    }
}

impl<S: Store> Recovery<'_, S> {
    pub(super) fn wakes<'a>(&'a self, turn: &'a Turn) -> Budget<'a, S> {
        self.budget(turn, turn.scope(), &self.rules.wakes)
    }

    /// Whether the session of `turn` has a retry that a prompt would supersede.
    pub fn has_pending_wake(&self, turn: &Turn) -> bool {
        self.wakes(turn).load_unsent_record().is_some()
    }

    /// Returns the text of the wake that resumes a suspended wait, once for each suspension.
    pub fn resume_wake(&self, turn: &Turn) -> Option<String> {
        let budget = self.wakes(turn);
        let record = budget.load_unsent_record()?;
        let tag = record.ticket.into();
        let message_id = budget.message_id(tag);
        if !self.flags.lower(message_id, Flag::Queued) {
            return None;
        }
        // Without the flag, the wake is dismissed on arrival and recorded as interrupted.
        let _ = self.flags.raise(message_id, Flag::Steered);
        // A blocked prompt does not reset the host's count of consecutive instant wakes.
        self.clock.sleep(PACE);
        let continuation = Continuation {
            tag,
            class: record.class,
            retry: record.retries,
            is_reminder: false,
            backup: None,
        };
        let timestamp = between(UNIX_EPOCH, self.clock.now()).as_millis();
        Some(format!("{}{RESUMED_LABEL}{timestamp}", continuation.text()))
    }
}

impl<S: Store> Budget<'_, S> {
    /// Wakes the session, even if the budget is spent: only a wake can put that on the screen.
    pub(super) fn turn_lost(
        &self,
        failure: Failure,
        ticket: Ticket,
        thread: &mut dyn Thread,
    ) -> Reply {
        if thread.standing().audience == Audience::Program {
            return Reply::Nothing;
        }
        let class = failure.class;
        self.announce(failure, ticket).map_or_else(
            |reason| {
                if !reason.is_recorded_by_its_cause() {
                    self.abandon(ticket, class, reason);
                }
                Reply::Nothing
            },
            Reply::Wake,
        )
    }

    fn load_unsent_record(&self) -> Option<Record> {
        let record = self.is_up(Flag::Known).then(|| self.record().ok()?)??;
        matches!(record.phase, Phase::Failed | Phase::Waiting).then_some(record)
    }

    /// Enters the failure in the store, and returns the text of its wake.
    fn announce(&self, failure: Failure, ticket: Ticket) -> Result<String, Reason> {
        let (is_vetoed, hint) = (failure.vetoed, failure.retry_after);
        self.open()?;
        let is_reminder = self
            .record()?
            .is_some_and(|before| before.phase == Phase::Admitted);
        let (_, record) = self.enter(failure, History::default(), ticket)?;
        self.heed_pause()?;
        // The host's own error says it all, unless the user has been watching retries.
        if is_vetoed || (!record.class.is_transient() && record.retries == 0) {
            return Err(Reason::Permanent);
        }
        let continuation = Continuation {
            tag: ticket.into(),
            class: record.class,
            retry: record.retries.saturating_add(1),
            is_reminder,
            backup: None,
        };
        if continuation.retry.is_multiple_of(PACED_EVERY) {
            self.recovery.clock.sleep(PACE);
        }
        Ok(Wake::text(&continuation, hint))
    }

    /// Holds a wake until its retry is due, and lets it through if it is still wanted.
    pub(super) fn woken(&self, wake: Wake, thread: &mut dyn Thread) -> Reply {
        // A newer prompt lowers the flag even when the store is too busy to hear of it.
        if self.recovery.rules.is_off || !self.is_up(Flag::Known) {
            return unwanted();
        }
        let is_meant =
            |record: &Record| record.is_pending() && wake.tag == Some(record.ticket.into());
        let record = match self.record() {
            Ok(Some(record)) if is_meant(&record) => record,
            Ok(_) => return unwanted(),
            Err(reason) => return dismiss(self.note(self.refusal(FailureClass::Unknown, reason))),
        };
        let Err(stop) = self.hold(&record, wake.hint, thread) else {
            return Reply::Nothing;
        };
        match stop {
            Stop::Suspended => Reply::Dismiss(format!(
                "secondwind is showing the status, and its retry is still scheduled ({})",
                record.class
            )),
            Stop::Decided(reason) => dismiss(self.abandon(record.ticket, record.class, reason)),
            Stop::Recorded(reason) => {
                let reason = self.heed_pause().err().unwrap_or(reason);
                dismiss(self.refusal(record.class, reason))
            }
        }
    }

    fn hold(
        &self,
        record: &Record,
        hint: Option<Duration>,
        thread: &mut dyn Thread,
    ) -> Result<(), Stop> {
        let message_id = self.message_id(record.ticket.into());
        let due = match record.phase {
            Phase::Failed => {
                let failure = Failure::new(record.class).with_hint(hint);
                match self.scope.resume(failure, record.ticket, self.now())? {
                    Resumed::Failed(failed) => {
                        self.watch(self.begin_wait(failed, record.class)?, record, thread)?
                    }
                    Resumed::Due(due) => due,
                }
            }
            Phase::Waiting if self.recovery.flags.lower(message_id, Flag::Steered) => self.watch(
                Waiting::reattach(self.scope, record, self.now()),
                record,
                thread,
            )?,
            // The user's interrupt kills the process that holds a wake, and the wake then comes again.
            _ => return Err(Stop::Decided(Reason::Interrupted)),
        };
        let permit = due.proceed(self.now())?;
        let is_meant = |sent: &Record| sent.ticket == record.ticket;
        if !self
            .scope
            .admit_if(self.now(), is_meant)
            .map_err(Reason::from)?
        {
            return Err(Stop::Recorded(Reason::Cancelled));
        }
        self.note(self.entry(record.class, permit.number(), Handling::Continued));
        Ok(())
    }

    /// Sleeps until the retry is due, unless the user objects first.
    fn watch<'w>(
        &self,
        mut waiting: Waiting<'w, S>,
        record: &Record,
        thread: &mut dyn Thread,
    ) -> Result<Due<'w, S>, Stop> {
        let message_id = self.message_id(record.ticket.into());
        let mut slept = Duration::ZERO;
        loop {
            if let Some(reason) = thread.objection() {
                // Recorded first, since the user may be about to quit, which kills this process.
                self.note(self.refusal(record.class, reason));
                waiting.abandon(self.now());
                return Err(Stop::Recorded(reason));
            }
            match waiting.poll(slept, self.now())? {
                Progress::Due(due) => return Ok(due),
                Progress::Pending(rest, left) => (waiting, slept) = (rest, left.min(NAP)),
            }
            if thread.has_queued_status_query()
                && self.recovery.flags.raise(message_id, Flag::Queued).is_ok()
            {
                return Err(Stop::Suspended);
            }
            self.recovery.clock.sleep(slept);
        }
    }
}

/// Why a wake that was held goes no further.
enum Stop {
    /// A status query must run first. The claim stays, and another wake resumes its wait.
    Suspended,
    /// This process has found the reason, and must record it.
    Decided(Reason),
    /// The retry has been ended, and the reason is on record.
    Recorded(Reason),
}

impl From<Reason> for Stop {
    fn from(reason: Reason) -> Self {
        if reason.is_recorded_by_its_cause() {
            Self::Recorded(reason)
        } else {
            Self::Decided(reason)
        }
    }
}

impl From<GiveUp> for Stop {
    fn from(reason: GiveUp) -> Self {
        Reason::from(reason).into()
    }
}

fn dismiss(entry: Entry) -> Reply {
    Reply::Dismiss(format!("secondwind {entry}"))
}

fn unwanted() -> Reply {
    Reply::Dismiss("secondwind dropped its retry, which was no longer wanted".to_owned())
}
