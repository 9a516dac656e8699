//! Passes each step of a job on to its record, the journal and the screen.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use super::{Progress, Worker};
use crate::app::disk::records::{BackupFailure, JobRecord, Status};
use crate::app::disk::state::State;
use crate::app::job::{Conclusion, Ending, Fault, Observer, Resolution, Step};
use crate::app::session::{Entry, Gates, Handling, Journal, Reason};
use crate::app::text::redact;
use crate::clock::later;
use crate::os::create_private_dir;
use crate::store::{ScopeId, SqliteStore};

/// The record follows the end of a wait when the outage gate moves it by more than this.
const RESCHEDULE_MIN: Duration = Duration::from_secs(2);

pub(super) struct Recorder<'a, P> {
    worker: &'a Worker<'a, P>,
    state: State<'a>,
    /// The threads of a review's parts share it.
    record: &'a Mutex<JobRecord>,
    /// Whether this is the thread that the record names.
    is_first_thread: bool,
    /// The model of this thread's newest turn.
    model: RefCell<Option<String>>,
    /// When this thread's wait ends, as last written to the record.
    next_attempt_at: Cell<Option<jiff::Timestamp>>,
    /// The failure that is being waited out, by the job or by Codex.
    awaited: RefCell<Option<Fault>>,
    provider: OnceCell<String>,
    /// Whether no request has completed since the last failure.
    is_failing: Cell<bool>,
}

impl<'a, P> Recorder<'a, P> {
    pub(super) fn new(
        worker: &'a Worker<'a, P>,
        record: &'a Mutex<JobRecord>,
        is_first_thread: bool,
    ) -> Self {
        Self {
            worker,
            state: State::current(worker.dirs, worker.settings),
            record,
            is_first_thread,
            model: RefCell::default(),
            next_attempt_at: Cell::new(None),
            awaited: RefCell::default(),
            provider: OnceCell::new(),
            is_failing: Cell::new(false),
        }
    }

    pub(super) fn gates(&self) -> Gates<'_, SqliteStore> {
        self.state.gates()
    }

    /// Tells those who wait for the job's model that a request has completed. A turn can run for
    /// an hour, so this does not wait for its end.
    pub(super) fn release_waiters(&self) {
        if let Some(model) = &*self.model.borrow() {
            let provider = || self.provider.get().cloned();
            (self.gates()).completed(model, self.is_failing.take(), provider, SystemTime::now());
        }
    }

    pub(super) fn awaited(&self) -> Option<Fault> {
        self.awaited.borrow().clone()
    }

    pub(super) fn conclude(self, conclusion: Conclusion) {
        self.record_outcome(&conclusion);
        let mut record = self.lock_record();
        record.conclude(conclusion);
        log::info!("{} ended as {:?}", record.id, record.status);
    }

    fn lock_record(&self) -> MutexGuard<'a, JobRecord> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records in the journal whether retries saved the job or gave up. `status` shows the entry,
    /// and a give-up runs the user's notify command.
    fn record_outcome(&self, conclusion: &Conclusion) {
        let (class, outcome) = match (&conclusion.resolution, conclusion.retried_class) {
            (
                Resolution::Failed {
                    gave_up: Some(Reason::Timeout),
                    ..
                },
                Some(class),
            ) => (class, Handling::Stopped(Reason::Timeout)),
            (
                Resolution::Failed {
                    fault,
                    gave_up: Some(reason),
                },
                _,
            ) => (fault.failure.class, Handling::Stopped(*reason)),
            (Resolution::Completed(_), Some(class)) => (class, Handling::Saved),
            _ => return,
        };
        let entry = Entry {
            at: SystemTime::now(),
            class,
            retries: conclusion.retries,
            outcome,
        };
        let id = self.worker.lease.id();
        log::info!("{id} {entry}");
        if let Err(error) = create_private_dir(self.state.dir()) {
            log::warn!("cannot create the state directory: {error}");
        }
        (self.state.journal).record(ScopeId::of(&[&id.to_string()]), entry);
    }
}

impl<P: Progress> Observer for Recorder<'_, P> {
    fn observe(&self, step: Step<'_>) {
        self.worker.progress.step(step);
        let (records, record) = (&self.worker.lease.records, &mut *self.lock_record());
        match step {
            Step::Opened(thread) => {
                self.provider.get_or_init(|| thread.provider.clone());
                record.status = Status::Running;
                if self.is_first_thread {
                    record.thread_id = Some(thread.id.clone());
                }
                record.requested_model = Some(thread.primary.model.clone());
            }
            Step::Attempt {
                turn, on_backup, ..
            } => {
                record.attempts += 1;
                if self.is_first_thread {
                    record.on_backup = on_backup;
                }
                record.model = Some(turn.selection.model.clone());
                self.model.replace(record.model.clone());
                record.revision = None;
                record.set_fault(None);
                self.awaited.take();
            }
            Step::Ended(report) => {
                *record.token_usage.get_or_insert_default() += report.usage;
                if let (Ending::Cancelled, Some(failure)) = (&report.ending, report.retried.last())
                {
                    self.awaited.replace(Some(Fault {
                        failure: failure.clone(),
                        message: format!("a failure that Codex was retrying ({})", failure.class),
                    }));
                }
                if let Some(message) = &report.last_message {
                    record.last_message = Some(redact(message).into_owned());
                }
            }
            Step::Failed { fault, backup } => {
                log::info!("{} failed by the rule {}", record.id, fault.failure.rule);
                record.set_fault(Some(fault));
                self.is_failing.set(true);
                if let Some(model) = backup {
                    record.backup_failure = Some(BackupFailure::new(model, fault));
                }
            }
            Step::Revised(revision) => record.revision = Some(revision),
            Step::Waiting {
                fault,
                class,
                delay,
            } => {
                // A request that came too late for the last wait is not meant for this one.
                records.take_hurry(record.id);
                // What is waited out is always a failure of the user's own model.
                record.model.clone_from(&record.requested_model);
                record.set_fault(Some(fault));
                record.next_attempt_at = after(delay);
                self.next_attempt_at.set(record.next_attempt_at);
                self.awaited.replace(Some(fault.clone()));
                self.state.journal.waiting(class, delay);
            }
            Step::Countdown(left) => {
                let gap = (self.next_attempt_at.get().zip(after(left)))
                    .map(|(old, new)| old.duration_since(new).unsigned_abs());
                // Another part of a review clears the wait from the record as its turn starts.
                if record.next_attempt_at.is_some() && gap.is_none_or(|gap| gap < RESCHEDULE_MIN) {
                    return;
                }
                record.set_fault(self.awaited.borrow().as_ref());
                record.next_attempt_at = after(left);
                self.next_attempt_at.set(record.next_attempt_at);
            }
        }
        // A record that lags is no reason to stop the work. The last write is checked.
        if let Err(error) = records.write(record) {
            log::warn!("{error}");
        }
    }

    fn is_cancelled(&self) -> bool {
        self.worker.cancelled.load(Ordering::Relaxed)
    }

    fn is_hurried(&self) -> bool {
        let lease = self.worker.lease;
        lease.records.take_hurry(lease.id())
    }
}

fn after(delay: Duration) -> Option<jiff::Timestamp> {
    later(SystemTime::now(), delay).try_into().ok()
}
