//! Runs a job in the real world.

mod alarm;
mod recorder;
mod review;

use std::collections::HashMap;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use self::alarm::Alarm;
use self::recorder::Recorder;
use crate::app::disk::Dirs;
use crate::app::disk::records::{JobRecord, Kind, Lease, Status};
use crate::app::disk::settings::Settings;
pub use crate::app::host::codex::job::PendingServer;
use crate::app::host::codex::job::{AppServer, Closed, PastJob, ReviewSetup, Setup};
use crate::app::job::{
    Conclusion, Driver, Fault, OutputSchema, Resolution, Rules, Spec, Step, Task,
};
use crate::app::session::Reason;
use crate::fallback::Choice;
use crate::store::SqliteStore;
use crate::{FailureClass, SystemClock};

/// Shows a job to whoever is watching.
pub trait Progress: Sync {
    /// A step of the job's driver.
    fn step(&self, step: Step<'_>);

    /// Something that the host did or said.
    fn narrate(&self, text: &str);

    /// The same display for part `number` of `count`, which runs beside the others.
    #[must_use]
    fn label_part(&self, number: usize, count: usize) -> Self;
}

/// All that a job needs from its process.
#[derive(Debug)]
pub struct Worker<'a, P> {
    /// The user's directories.
    pub dirs: &'a Dirs,
    /// The user's settings.
    pub settings: &'a Settings,
    /// The hold on the job.
    pub lease: &'a Lease,
    /// Set it to stop the job.
    pub cancelled: &'a Arc<AtomicBool>,
    /// Where progress is shown.
    pub progress: &'a P,
}

/// The driver of a real Codex thread.
type CodexDriver<'a, 's, 'r, P> =
    Driver<'a, AppServer<'s>, SystemClock, Recorder<'r, P>, SqliteStore>;

/// How a job, or one of its threads, ended.
struct Outcome<R = Resolution> {
    conclusion: Conclusion<R>,
    closed: Closed,
    /// The failure that was being waited out at the end.
    awaited: Option<Fault>,
}

impl<P: Progress> Worker<'_, P> {
    /// Runs the job, and returns its last record for the caller to [`deliver`] and to
    /// [store](Lease::finish). A review uses `server`, if one was spawned ahead of it.
    pub fn run(&self, spec: &Spec, record: JobRecord, server: Option<PendingServer>) -> JobRecord {
        let alarm = Alarm::set(self.lease, self.cancelled, spec.timeout);
        let record = Mutex::new(record);
        let outcome = match &spec.task {
            Task::Exec(exec) => (exec
                .output_schema
                .as_ref()
                .map(OutputSchema::compile)
                .transpose())
            .map_err(|error| Fault::new(FailureClass::InvalidRequest, error))
            .map(|schema| {
                self.run_thread(spec, None, &record, |driver| driver.exec(schema.as_ref()))
            }),
            Task::Review(review) => self.run_review(spec, review, &record, server),
        };
        let Outcome {
            mut conclusion,
            closed,
            awaited,
        } = outcome.unwrap_or_else(|fault| Outcome {
            conclusion: Resolution::from(fault).into(),
            closed: Closed::default(),
            awaited: None,
        });
        // A cancel can make whatever was under way fail, and Ctrl-C reaches git too.
        if self.cancelled.load(Ordering::Relaxed)
            && matches!(
                conclusion.resolution,
                Resolution::Failed { .. } | Resolution::Cancelled
            )
        {
            conclusion.resolution = match spec.timeout.filter(|_| alarm.has_timed_out()) {
                Some(timeout) => {
                    conclusion.retried_class = awaited.as_ref().map(|fault| fault.failure.class);
                    Resolution::Failed {
                        gave_up: awaited.is_some().then_some(Reason::Timeout),
                        fault: timed_out(timeout, awaited, &self.rules(spec)),
                    }
                }
                None => Resolution::Cancelled,
            };
        }
        Recorder::new(self, &record, true).conclude(conclusion);
        let mut record = record.into_inner().unwrap_or_else(PoisonError::into_inner);
        (record.resumable, record.on_backup) = (closed.is_resumable, closed.is_on_backup);
        record
    }

    /// Opens one Codex thread, lets `drive` run its turns, and closes it.
    fn run_thread<R>(
        &self,
        spec: &Spec,
        review: Option<ReviewSetup<'_>>,
        record: &Mutex<JobRecord>,
        drive: impl FnOnce(CodexDriver<'_, '_, '_, P>) -> Conclusion<R>,
    ) -> Outcome<R> {
        let is_first_thread = review.is_none_or(|review| review.part_index == 0);
        let recorder = Recorder::new(self, record, is_first_thread);
        let rules = self.rules(spec);
        let past_jobs = &self.past_jobs(spec);
        let narrate = |text: &str| self.progress.narrate(text);
        let on_progress = || recorder.release_waiters();
        let mut backend = AppServer::new(Setup {
            spec,
            review,
            lease: self.lease,
            past_jobs,
            classifier: &rules.classifier,
            stall_timeout: self.settings.stall_timeout,
            cancelled: self.cancelled,
            on_progress: &on_progress,
            narrate: &narrate,
        });
        let conclusion = drive(Driver {
            backend: &mut backend,
            clock: &SystemClock,
            observer: &recorder,
            gates: Some(recorder.gates()),
            rules: &rules,
            seed: fastrand::u64(..),
        });
        Outcome {
            conclusion,
            // Before the job is seen to be over, since a thread has one writer at a time.
            closed: backend.close(),
            awaited: recorder.awaited(),
        }
    }

    fn rules(&self, spec: &Spec) -> Rules {
        let mut rules = Rules::from(self.settings);
        if let Some(choice) = &spec.fallback_model {
            rules.backup = Choice::parse(choice);
        }
        if spec.names_a_model() {
            rules.backup = rules.backup.for_named_model();
        }
        rules
    }

    /// The newest job on each thread, if this one is to resume a thread.
    fn past_jobs(&self, spec: &Spec) -> HashMap<String, PastJob> {
        let mut jobs = HashMap::new();
        if spec.exec().is_none_or(|exec| exec.resume.is_none()) {
            return jobs;
        }
        // A record that cannot be read only leaves its thread looking like one of the user's.
        let newest_first = self.lease.records.recent(usize::MAX).into_iter().flatten();
        for record in newest_first.flatten() {
            if let Some(thread) = record.thread_id {
                jobs.entry(thread).or_insert(PastJob {
                    is_review: record.kind == Kind::Review,
                    model_to_restore: record.requested_model.filter(|_| record.on_backup),
                });
            }
        }
        jobs
    }
}

impl From<&Settings> for Rules {
    fn from(settings: &Settings) -> Self {
        Self {
            policy: settings.policy(),
            max_retries: settings.max_attempts,
            suggested_wait: settings.max_delay,
            backup: settings.fallback_model.clone(),
            classifier: settings.classifier(),
        }
    }
}

/// Writes an ended job's output to the file that the user named. The job fails if it cannot.
pub fn deliver(spec: &Spec, record: &mut JobRecord) {
    let output = match &spec.task {
        Task::Exec(_) => record.output.clone(),
        // Even a failure is written, so that an earlier review's file does not pass for this one.
        Task::Review(review) => Some(record.review_as(review.format)),
    };
    if let Some((path, output)) = spec.output_file.as_ref().zip(output)
        && let Err(cause) = fs::write(path, output)
        && record.status == Status::Completed
    {
        let message = format!("cannot write the answer to {}: {cause}", path.display());
        record.set_fault(Some(&Fault::new(FailureClass::Unknown, message)));
        record.status = Status::Failed;
    }
}

/// The failure of a job that ran out of time, perhaps while it `awaited` the end of another.
fn timed_out(timeout: Duration, awaited: Option<Fault>, rules: &Rules) -> Fault {
    let cause = (awaited.as_ref()).map(|fault| format!(", while it waited out: {}", fault.message));
    let message = format!(
        "the job did not end within its --timeout of {} s{}",
        timeout.as_secs_f64(),
        cause.unwrap_or_default()
    );
    let mut fault = Fault::new(FailureClass::Stalled, message);
    let hint = awaited.and_then(|fault| fault.failure.retry_after);
    fault.failure.retry_after = hint.or(Some(rules.suggested_wait));
    fault
}
