//! `result`, and how any finished job is printed.

use secondwind::app::disk::records::{JobRecord, Kind, Status};
use secondwind::app::review::{FileCoverage, FileStatus, Format, Priority, stale_notice};

use super::manage::{problem, records};
use super::show;
use crate::cli::exit::{CliResult, Exit, Problem, eprint, print_json, print_output};

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct Args {
    /// The job
    id: String,
    #[command(flatten)]
    findings: FindingsArgs,
    /// Print the job's record as JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

/// What becomes of a review's findings.
#[derive(Debug, clap::Args)]
pub(super) struct FindingsArgs {
    /// Exit with 3 for a finding of this priority or worse: P0 (the worst), P1, P2 or P3
    // The last occurrence wins, so that pre-commit's `args` can override the hook's threshold.
    #[arg(long, value_name = "PRIORITY", overrides_with = "fail_on")]
    pub(super) fail_on: Option<Priority>,
    /// How to print the findings: text, markdown, sarif, github or gitlab
    #[arg(long, default_value = "text")]
    pub(super) format: Format,
}

impl Args {
    pub(super) fn run(self) -> CliResult {
        let records = records()?;
        let record = self.id.parse().and_then(|id| records.get(id));
        let mut record = record.map_err(problem)?;
        let FindingsArgs { fail_on, format } = self.findings;
        if is_prose(&record) && (fail_on.is_some() || format != Format::Text) {
            return Err(Problem::usage(format_args!(
                "{} has no list of findings, which --fail-on and --format need; run a new review",
                record.id
            )));
        }
        record.fail_on = fail_on.or(record.fail_on);
        print_as(&record, self.json, format)
    }
}

/// Prints a job's output, says on standard error what is amiss, and ends as the job did.
pub(super) fn print(record: &JobRecord, json: bool) -> CliResult {
    print_as(record, json, Format::Text)
}

/// The same, with a review in `format`.
pub(super) fn print_as(record: &JobRecord, json: bool, format: Format) -> CliResult {
    if json {
        print_json(record)?;
    } else if let Some(output) = output(record, format) {
        print_output(&output)?;
    }
    if record.status == Status::Completed {
        for (_, message) in check_fail_on(record) {
            eprint(format_args!("secondwind: {message}"));
        }
    } else {
        for line in show::ending(record) {
            eprint(format_args!("secondwind: {line}"));
        }
    }
    Ok(exit(record))
}

pub(super) fn exit(record: &JobRecord) -> Exit {
    match record.status {
        Status::Completed => (check_fail_on(record).next()).map_or(Exit::Done, |(exit, _)| exit),
        Status::Cancelled => Exit::Interrupted,
        Status::Failed if !show::may_pass(record) => Exit::Failed,
        Status::Failed | Status::Queued | Status::Running => Exit::TryAgain,
    }
}

fn output(record: &JobRecord, format: Format) -> Option<String> {
    if !is_prose(record) {
        return Some(record.review_as(format)).filter(|text| !text.is_empty());
    }
    let output = record.output.as_ref()?;
    Some(
        match record.error_message.as_ref().filter(|_| record.stale) {
            Some(cause) => format!("{}\n\n{output}", stale_notice(cause)),
            None => output.clone(),
        },
    )
}

/// Whether the job is a task, or a review that was stored as text only.
fn is_prose(record: &JobRecord) -> bool {
    let is_structured = record.findings.is_some() || record.files.is_some();
    record.kind == Kind::Exec || record.output.is_some() && !is_structured
}

/// The exit code and message of each reason that `--fail-on` fails a completed review, by precedence.
fn check_fail_on(record: &JobRecord) -> impl Iterator<Item = (Exit, String)> {
    let violations = record.fail_on.map(|priority| {
        let findings = describe_blocking_findings(record, priority);
        let files = describe_unavailable_files(record.files.as_deref().unwrap_or_default());
        [
            Some(Exit::Findings).zip(findings),
            Some(Exit::Failed).zip(files),
        ]
    });
    violations.into_iter().flatten().flatten()
}

fn describe_blocking_findings(record: &JobRecord, priority: Priority) -> Option<String> {
    let assessment = record.assessment()?;
    match assessment.count_at_least(priority) {
        0 => (assessment.is_incorrect_without_findings()).then(|| {
            "the verdict is incorrect and there are no findings, which fails any --fail-on".into()
        }),
        1 => Some(format!("1 finding of {priority} or worse")),
        count => Some(format!("{count} findings of {priority} or worse")),
    }
}

/// Names the unavailable ones among `files`, with the remedy, if there are any.
fn describe_unavailable_files(files: &[FileCoverage]) -> Option<String> {
    let unavailable = (files.iter()).filter(|file| file.status == FileStatus::Unavailable);
    let names: Vec<_> = unavailable.map(ToString::to_string).collect();
    (!names.is_empty()).then(|| {
        format!(
            "--fail-on fails a review with unavailable files: {}; --exclude GLOB skips a file",
            names.join(", ")
        )
    })
}
