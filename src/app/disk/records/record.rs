//! What is known of a job.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{JobId, RecordsError};
use crate::FailureClass;
use crate::app::job::{Answer, Conclusion, Fault, Resolution, Spec, Task, TokenUsage};
use crate::app::review::{
    Assessment, Correctness, FileCoverage, Finding, Format, Priority, Report,
};
use crate::app::session::{Reason, continuation};
use crate::app::text::redact;
use crate::classify::Revision;
use crate::drift::Pin;

/// Changes when an older program could misread a record.
pub(super) const VERSION: u32 = 1;

const SUMMARY_CHARS: usize = 80;

/// A job's record, as it is stored and as `--json` prints it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is a key that scripts read"
)]
pub struct JobRecord {
    version: u32,
    /// The job's name.
    pub id: JobId,
    /// The command that created it.
    pub kind: Kind,
    /// How far it has come.
    pub status: Status,
    /// The start of its prompt, or what it reviews.
    pub summary: String,
    /// The directory that it is about.
    pub cwd: String,
    /// When it was created.
    pub created_at: Timestamp,
    /// When it ended.
    pub finished_at: Option<Timestamp>,
    /// When the wait that it is in will end.
    pub next_attempt_at: Option<Timestamp>,
    /// The model that gave the output or the failure.
    pub model: Option<String>,
    /// The user's own model.
    pub requested_model: Option<String>,
    /// Its Codex thread.
    pub thread_id: Option<String>,
    /// How many turns it started.
    pub attempts: u32,
    /// The answer or the findings.
    pub output: Option<String>,
    /// The failure that ended it, or that it is waiting out.
    pub error_message: Option<String>,
    /// That failure's class.
    pub failure_class: Option<FailureClass>,
    /// The least wait that the provider asked for with that failure, or else one that we suggest.
    pub retry_after_ms: Option<u64>,
    /// Why that failure was not retried.
    pub gave_up: Option<Reason>,
    /// Whether running the whole job again is both safe and worthwhile.
    pub retryable: bool,
    /// Whether its thread can be continued.
    pub resumable: bool,
    /// Whether the output may describe something other than the pin.
    pub stale: bool,
    /// What a review is of, in the user's repository.
    pub pin: Option<Pin>,
    /// Whether the reviewer took the change for right.
    pub verdict: Option<Correctness>,
    /// Why.
    pub explanation: Option<String>,
    /// What the reviewer found.
    pub findings: Option<Vec<Finding>>,
    /// Each changed file, and whether it was reviewed.
    pub files: Option<Vec<FileCoverage>>,
    /// The least serious finding that fails the review.
    pub fail_on: Option<Priority>,
    /// Why its failure was treated otherwise than its words suggest.
    pub revision: Option<Revision>,
    /// The model's newest message, in a job that has no output.
    pub last_message: Option<String>,
    /// How the turn on the backup failed, if one did.
    pub backup_failure: Option<BackupFailure>,
    /// Whether its thread is set to the backup, and has not been set back.
    #[serde(default)]
    pub on_backup: bool,
    /// What the turns that have ended used.
    pub token_usage: Option<TokenUsage>,
}

/// The failure of a job's turn on the backup model.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BackupFailure {
    /// The backup.
    pub model: String,
    /// The failure's class.
    pub failure_class: FailureClass,
    /// Its text.
    pub error_message: String,
}

impl BackupFailure {
    pub(crate) fn new(model: &str, fault: &Fault) -> Self {
        Self {
            model: model.to_owned(),
            failure_class: fault.failure.class,
            error_message: redact(&fault.message).into_owned(),
        }
    }
}

/// The command that created a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// `exec`.
    Exec,
    /// `review`.
    Review,
}

/// How far a job has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// Its thread is not open yet.
    Queued,
    /// It is in a turn, or waiting for one.
    Running,
    /// It has its answer.
    Completed,
    /// It ended without a current answer.
    Failed,
    /// The user called it off.
    Cancelled,
}

impl JobRecord {
    pub(super) fn new(id: JobId, spec: &Spec) -> Self {
        let (kind, subject, review) = match &spec.task {
            Task::Exec(exec) if exec.prompt == continuation::TEXT => {
                (Kind::Exec, "continue the task", None)
            }
            Task::Exec(exec) => (Kind::Exec, exec.prompt.trim(), None),
            Task::Review(review) => (
                Kind::Review,
                &*review.pin.target().to_string(),
                Some(review),
            ),
        };
        let line = subject.lines().next().unwrap_or_default();
        Self {
            version: VERSION,
            id,
            kind,
            status: Status::Queued,
            summary: line.chars().take(SUMMARY_CHARS).collect(),
            cwd: spec.directory.to_string_lossy().into_owned(),
            created_at: id.created().try_into().unwrap_or_default(),
            finished_at: None,
            next_attempt_at: None,
            model: None,
            requested_model: spec.model.clone(),
            thread_id: None,
            attempts: 0,
            output: None,
            error_message: None,
            failure_class: None,
            retry_after_ms: None,
            gave_up: None,
            retryable: false,
            resumable: false,
            stale: false,
            pin: review.map(|review| review.pin.clone()),
            verdict: None,
            explanation: None,
            findings: None,
            files: None,
            fail_on: review.and_then(|review| review.fail_on),
            revision: None,
            last_message: None,
            backup_failure: None,
            on_backup: false,
            token_usage: None,
        }
    }

    /// Whether the job has yet to end.
    pub fn is_active(&self) -> bool {
        matches!(self.status, Status::Queued | Status::Running)
    }

    /// What the reviewer said, whether it is current or stale.
    pub fn assessment(&self) -> Option<Assessment> {
        Some(Assessment {
            verdict: self.verdict?,
            explanation: self.explanation.clone()?,
            findings: self.findings.clone()?,
        })
    }

    /// How a review came out, in `format`.
    pub fn review_as(&self, format: Format) -> String {
        let cause = match (&self.error_message, self.status) {
            (Some(message), _) => message,
            (None, Status::Cancelled) => "the review was cancelled",
            (None, _) => "the review has no verdict",
        };
        let assessment = self.assessment();
        let report = match (&assessment, &self.findings) {
            (Some(assessment), _) if self.stale => Report::Stale(assessment, cause),
            (Some(assessment), _) => Report::Current(assessment),
            (None, Some(findings)) => Report::Partial(findings, cause),
            (None, None) => Report::Failed(cause),
        };
        format.render_with_files(report, self.files.as_deref().unwrap_or_default())
    }

    /// Ends a job for a reason that its driver knows nothing of.
    pub fn abort(&mut self, resolution: Resolution) {
        self.resumable = self.attempts > 0;
        self.conclude(Conclusion {
            resolution,
            model: self.model.clone(),
            attempts: self.attempts,
            retries: 0,
            retried_class: None,
            is_untouched: false,
            uncovered: None,
        });
    }

    /// The record to keep when there is no room for this one. Its work is done, so it offers
    /// neither a rerun nor a resume.
    #[must_use]
    pub fn without_output(&self, cause: &RecordsError) -> Self {
        let mut record = self.clone();
        (
            record.last_message,
            record.verdict,
            record.explanation,
            record.findings,
            record.files,
        ) = (None, None, None, None, None);
        // Without `files`, a completed review would pass `--fail-on` despite an unavailable file.
        if record.output.take().is_some() || record.status == Status::Completed {
            let message = format!("the job finished, but its output could not be stored: {cause}");
            record.set_fault(Some(&Fault::new(FailureClass::Unknown, message)));
            (record.status, record.resumable) = (Status::Failed, false);
        }
        record
    }

    pub(crate) fn conclude(&mut self, conclusion: Conclusion) {
        self.set_fault(conclusion.resolution.fault());
        self.retryable = conclusion.is_retryable();
        self.stale = matches!(conclusion.resolution, Resolution::Stale { .. });
        if let Some(uncovered) = conclusion.uncovered {
            self.findings = uncovered.assessment.map(|assessment| assessment.findings);
            self.files = Some(uncovered.files);
        }
        (self.status, self.gave_up) = match conclusion.resolution {
            Resolution::Completed(Answer::Text(text)) => {
                (self.output, self.last_message) = (Some(text), None);
                (Status::Completed, None)
            }
            Resolution::Completed(Answer::Review(covered)) => {
                let (assessment, files) = covered.into_parts();
                self.set_assessment(assessment);
                self.files = Some(files);
                (Status::Completed, None)
            }
            Resolution::Stale { assessment, .. } => {
                self.set_assessment(*assessment);
                (Status::Failed, None)
            }
            Resolution::Failed { gave_up, .. } => (Status::Failed, gave_up),
            Resolution::Cancelled => (Status::Cancelled, None),
        };
        self.stale |=
            self.findings.is_some() && self.failure_class == Some(FailureClass::StateDrift);
        self.model = conclusion.model;
        self.attempts = conclusion.attempts;
        self.finished_at = Some(Timestamp::now());
    }

    fn set_assessment(&mut self, assessment: Assessment) {
        self.last_message = None;
        self.output = Some(assessment.to_string());
        self.verdict = Some(assessment.verdict);
        self.explanation = Some(assessment.explanation);
        self.findings = Some(assessment.findings);
    }

    pub(crate) fn set_fault(&mut self, fault: Option<&Fault>) {
        let millis = |hint: Duration| u64::try_from(hint.as_millis()).unwrap_or(u64::MAX);
        self.error_message = fault.map(|fault| redact(&fault.message).into_owned());
        self.failure_class = fault.map(|fault| fault.failure.class);
        self.retry_after_ms = fault.and_then(|fault| fault.failure.retry_after.map(millis));
        self.next_attempt_at = None;
    }
}
