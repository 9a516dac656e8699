//! The retries of live sessions, for people.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use secondwind::app::command::status::{ListedWait, OmittedCounts, Overview, PastOutcome, Whose};
use secondwind::app::disk::records::JobRecord;

use crate::cli::jobs::show::{one_line, span};

pub(super) fn overview(overview: &Overview) -> String {
    let mut lines: Vec<_> = overview
        .switched_off
        .iter()
        .map(|why| format!("Off: {why}"))
        .collect();
    if overview.all_paused {
        lines.push("Paused for all sessions (`secondwind unpause` ends that)".to_owned());
    }
    if !overview.paused.is_empty() {
        lines.push("Paused (`secondwind unpause ID` ends that)".to_owned());
        let row = |whose: &Whose| {
            format!(
                "  {}",
                columns([Some(whose.id.clone()), label(whose), whose.session.clone()])
            )
        };
        lines.extend(overview.paused.iter().map(row));
    }
    if !overview.retries.is_empty() {
        lines.push(
            "Waiting (`secondwind retry ID` goes now, `secondwind cancel ID` calls it off)"
                .to_owned(),
        );
        lines.extend(
            overview
                .retries
                .iter()
                .map(|each| format!("  {}", wait(each))),
        );
    }
    if !overview.recent.is_empty() {
        let totals = overview.totals;
        lines.push("Recent".to_owned());
        lines.extend(
            overview
                .recent
                .iter()
                .map(|each| format!("  {}", past(each))),
        );
        lines.push(format!(
            "Turns saved: {}. Given up: {}.",
            totals.saved, totals.given_up
        ));
    }
    lines.extend(overview.omitted.and_then(format_omitted));
    lines.extend((overview.problems.iter()).map(|problem| format!("Cannot read {problem}")));
    lines.join("\n")
}

fn format_omitted(omitted: OmittedCounts) -> Option<String> {
    let counts = [
        (omitted.retries, "waiting retry", "waiting retries"),
        (omitted.recent, "past outcome", "past outcomes"),
        (omitted.paused, "paused session", "paused sessions"),
        (omitted.jobs, "job", "jobs"),
    ];
    let phrases: Vec<_> = (counts.into_iter())
        .filter(|(count, ..)| *count > 0)
        .map(|(count, singular, plural)| {
            format!("{count} {}", if count == 1 { singular } else { plural })
        })
        .collect();
    (!phrases.is_empty()).then(|| {
        format!(
            "Other sessions and projects: {} (the user can list them with `secondwind status` in a separate terminal)",
            phrases.join(", ")
        )
    })
}

pub(super) fn wait(wait: &ListedWait) -> String {
    let ListedWait {
        whose,
        failure_class,
        attempt,
        ..
    } = wait;
    let (at, left) = (
        local(wait.fires_at),
        span(Duration::from_millis(wait.fires_in_ms)),
    );
    let what = format!(
        "{}  {failure_class}, retry {attempt} at {at} (in {left})",
        whose.id
    );
    columns([Some(what), label(whose), whose.session.clone()])
}

pub(super) fn hurried(wait: &ListedWait) -> String {
    let what = going_now(&wait.whose.id, wait.hint_left_ms.map(Duration::from_millis));
    columns([Some(what), label(&wait.whose)])
}

pub(super) fn hurried_job(job: &JobRecord) -> String {
    // A job's record holds the whole hint, so what is left of it is at most what is left of the wait.
    let left = job
        .next_attempt_at
        .and_then(|at| Timestamp::now().duration_until(at).try_into().ok());
    let hint = job.retry_after_ms.map(Duration::from_millis).min(left);
    going_now(&job.id.to_string(), hint)
}

fn going_now(id: &str, hint_left: Option<Duration>) -> String {
    match hint_left {
        Some(left) => format!(
            "{id}  retrying now, although the provider asked to wait {} more",
            span(left)
        ),
        None => format!("{id}  retrying now"),
    }
}

pub(super) fn cancelled(count: usize) -> String {
    match count {
        0 => "no retry is waiting; to stop a job, give its id".to_owned(),
        1 => "cancelled 1 waiting retry".to_owned(),
        _ => format!("cancelled {count} waiting retries"),
    }
}

pub(super) fn past(
    PastOutcome {
        whose, at, entry, ..
    }: &PastOutcome,
) -> String {
    let what = format!("{}  {}  {entry}", whose.id, local(*at));
    columns([Some(what), label(whose).or_else(|| whose.session.clone())])
}

/// What a person knows a session by: its project and its title.
fn label(whose: &Whose) -> Option<String> {
    let project = whose.directory.as_ref()?.file_name()?.display();
    Some(one_line(&match &whose.title {
        Some(title) => format!("{project}: {title}"),
        None => project.to_string(),
    }))
}

fn columns(cells: impl IntoIterator<Item = Option<String>>) -> String {
    cells.into_iter().flatten().collect::<Vec<_>>().join("  ")
}

/// The local time, with the date unless it is today's.
fn local(time: Timestamp) -> String {
    let [then, now] = [time, Timestamp::now()].map(|time| TimeZone::system().to_datetime(time));
    let format = if then.date() == now.date() {
        "%H:%M:%S"
    } else {
        "%b %d %H:%M"
    };
    then.strftime(format).to_string()
}
