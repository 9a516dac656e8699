//! Job records, for people.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use secondwind::FailureClass;
use secondwind::app::disk::records::{JobRecord, Kind, Status};
use secondwind::app::job::TokenUsage;
use secondwind::app::session::Reason;
use secondwind::app::text::redact;

/// How a job ended, and what to do next.
pub(super) fn ending(record: &JobRecord) -> impl Iterator<Item = String> {
    [Some(state(record)), advice(record)].into_iter().flatten()
}

/// Whether a job failed for a cause that may pass.
pub(super) fn may_pass(record: &JobRecord) -> bool {
    let is_transient = record.failure_class.is_some_and(|class| {
        class == FailureClass::Stalled
            || class.is_transient() && record.gave_up != Some(Reason::Permanent)
    });
    record.status == Status::Failed && (is_transient || record.retryable)
}

pub(super) fn tokens(usage: TokenUsage) -> String {
    format!(
        "{} in ({} cached), {} out ({} reasoning)",
        usage.input_tokens,
        usage.cached_input_tokens,
        usage.output_tokens,
        usage.reasoning_output_tokens
    )
}

/// One line of a list.
pub(super) fn row(record: &JobRecord) -> String {
    let kind = match record.kind {
        Kind::Exec => "exec",
        Kind::Review => "review",
    };
    let age = Timestamp::now().duration_since(record.created_at);
    let age = span(age.try_into().unwrap_or_default());
    let (id, status, summary) = (record.id, status(record), &record.summary);
    format!("{id}  {kind:6}  {status:22}  {age:>7} ago  {summary}")
}

/// All but the output.
pub(super) fn details(record: &JobRecord) -> String {
    let model = record
        .model
        .as_ref()
        .map(|model| match &record.requested_model {
            Some(requested) if requested != model => format!("{model}, in place of {requested}"),
            _ => model.clone(),
        });
    let next = record.next_attempt_at.map(|at| {
        let left = at.duration_since(Timestamp::now());
        format!("in {}", span(left.try_into().unwrap_or_default()))
    });
    let output = (record.output.as_ref()).map(|_| format!("secondwind result {}", record.id));
    let backup = record.backup_failure.as_ref().map(|failure| {
        let (model, class) = (&failure.model, failure.failure_class);
        format!(
            "{model} failed ({class}): {}",
            one_line(&failure.error_message)
        )
    });
    let fields = [
        ("job", Some(record.id.to_string())),
        ("task", Some(record.summary.clone())),
        ("directory", Some(record.cwd.clone())),
        ("status", Some(state(record))),
        ("judged so", record.revision.map(|why| why.to_string())),
        ("model", model),
        ("backup", backup),
        ("thread", record.thread_id.clone()),
        ("attempts", Some(record.attempts.to_string())),
        ("tokens", record.token_usage.map(tokens)),
        ("last said", record.last_message.as_deref().map(one_line)),
        ("next try", next),
        ("output", output),
        ("advice", advice(record)),
    ];
    let lines = fields.into_iter();
    let lines = lines.filter_map(|(name, value)| Some(format!("{name:10} {}", value?)));
    lines.collect::<Vec<_>>().join("\n")
}

/// The status, with the class of any failure.
pub(super) fn status(record: &JobRecord) -> String {
    let word = match record.status {
        Status::Queued => "queued",
        Status::Running if record.next_attempt_at.is_some() => "waiting",
        Status::Running => "running",
        Status::Completed => "completed",
        Status::Failed => "failed",
        Status::Cancelled => "cancelled",
    };
    (record.failure_class).map_or_else(|| word.to_owned(), |class| format!("{word} ({class})"))
}

/// The status, with the class and the text of any failure.
fn state(record: &JobRecord) -> String {
    match &record.error_message {
        Some(message) => format!("{}: {}", status(record), one_line(message)),
        None => status(record),
    }
}

fn advice(record: &JobRecord) -> Option<String> {
    let step = match &record.thread_id {
        _ if record.is_active() => {
            format!("wait for it with `secondwind status {} --wait`", record.id)
        }
        _ if record.retryable => "it is safe to run the job again".to_owned(),
        Some(thread)
            if record.resumable && record.kind == Kind::Exec && record.output.is_none() =>
        {
            format!("continue with `secondwind exec resume {thread}`")
        }
        _ if may_pass(record) => "it had started work, so check before you run it again".to_owned(),
        _ => return None,
    };
    let wait = record.retry_after_ms.filter(|_| may_pass(record));
    let step = match wait.map(Duration::from_millis) {
        Some(wait) => format!("wait {}; {step}", span(wait)),
        None => step,
    };
    let reason = record.gave_up.filter(|reason| *reason != Reason::Permanent);
    Some(reason.map_or_else(|| step.clone(), |reason| format!("{reason}; {step}")))
}

/// An error can be a whole web page. The record keeps all of it.
pub(in crate::cli) fn one_line(message: &str) -> String {
    const BYTES_MAX: usize = 500;
    let message = redact(message);
    let kept = &message[..message.floor_char_boundary(BYTES_MAX)];
    let cut = (kept.len() < message.len()).then_some("...");
    kept.split_whitespace()
        .chain(cut)
        .collect::<Vec<_>>()
        .join(" ")
}

/// A length of time, in its two largest units.
pub(in crate::cli) fn span(length: Duration) -> String {
    let seconds = i64::try_from(length.as_millis().div_ceil(1000)).unwrap_or(i64::MAX);
    let text = format!("{:#}", SignedDuration::from_secs(seconds));
    text.split(' ').take(2).collect::<Vec<_>>().join(" ")
}
