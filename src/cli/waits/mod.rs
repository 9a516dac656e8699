//! The commands for the retries of live sessions.

mod control;
mod show;

use std::fmt;
use std::time::{Duration, Instant};

pub(super) use control::Command;
use secondwind::app::command::status::{CallingSession, Control, ControlError, Overview, Whose};
use secondwind::app::disk::Dirs;
use secondwind::app::disk::settings::{Settings, variable_name};
use serde::Serialize;
use serde_json::json;

use super::exit::{CliResult, Exit, Problem, eprint, report};

/// What `status` says of live sessions. Its text is empty when there is nothing to say.
#[derive(Serialize)]
#[serde(transparent)]
pub(super) struct Listing(Overview);

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&show::overview(&self.0))
    }
}

/// Lists live sessions. `omitted_job_count` is the number of jobs that are hidden from `caller`.
pub(super) fn list(
    caller: Option<&CallingSession>,
    omitted_job_count: usize,
) -> CliResult<Listing> {
    let dirs = Dirs::find()?;
    let (settings, broken) = Settings::salvage(&dirs);
    let mut overview = Overview::gather_for(&dirs, &settings, caller);
    if let Some(omitted) = &mut overview.omitted {
        omitted.jobs = omitted_job_count;
    }
    overview.check_switches(&dirs, &settings, broken.as_ref());
    Ok(Listing(overview))
}

/// `status ID`, after up to `limit` for its wait to end. `unknown` is the answer if no wait has that id.
pub(super) fn status(id: &str, limit: Duration, json: bool, unknown: Problem) -> CliResult {
    with_control(|Control { dirs, settings }| {
        let mut wait = Overview::gather(dirs, settings).find(id).ok_or(unknown)?;
        anonymize_other_session(dirs, &mut wait.whose);
        let start = Instant::now();
        let mut is_waiting = true;
        while is_waiting && start.elapsed() < limit {
            std::thread::sleep(Duration::from_millis(250));
            is_waiting = Overview::gather(dirs, settings).find(id).is_some();
        }
        report(json, &wait, show::wait(&wait))?;
        let has_timed_out = is_waiting && !limit.is_zero();
        Ok(if has_timed_out {
            Exit::TryAgain
        } else {
            Exit::Done
        })
    })
}

/// Anonymizes `budget` if this command runs inside a session that does not own it.
fn anonymize_other_session(dirs: &Dirs, budget: &mut Whose) {
    if CallingSession::detect().is_some_and(|caller| !caller.owns_budget(dirs, budget)) {
        budget.anonymize();
    }
}

/// `cancel ID`. `unknown` is the answer if no wait has that id.
pub(super) fn cancel(id: &str, json: bool, unknown: Problem) -> CliResult {
    with_control(|control| match control.cancel(Some(id)).map_err(problem)? {
        0 => Err(unknown),
        count => report_cancelled(count, json),
    })
}

/// `cancel`, with no id.
pub(super) fn cancel_all(json: bool) -> CliResult {
    with_control(|control| report_cancelled(control.cancel(None).map_err(problem)?, json))
}

fn report_cancelled(count: usize, json: bool) -> CliResult {
    report(json, &json!({"cancelled": count}), show::cancelled(count))?;
    Ok(Exit::Done)
}

/// A wait that began before the settings file broke can still be stopped.
fn with_control(command: impl FnOnce(Control<'_>) -> CliResult) -> CliResult {
    let dirs = &Dirs::find()?;
    let (settings, broken) = &Settings::salvage(dirs);
    if let Some(error) = broken {
        eprint(format_args!("secondwind: {error}"));
        // An error such as an unclosed `[` hides the settings after it.
        if settings.state_dir.is_none() {
            eprint(format_args!(
                "secondwind: using the default state directory; if that file sets state_dir, pass it in {}",
                variable_name("state_dir")
            ));
        }
    }
    command(Control { dirs, settings })
}

fn problem(error: ControlError) -> Problem {
    match error {
        ControlError::Store { .. } => Problem::new(Exit::TryAgain, error),
        ControlError::NotFound(_) | ControlError::AllPaused => Problem::usage(error),
        ControlError::Pause(_) | ControlError::Resume(_) => error.into(),
    }
}
