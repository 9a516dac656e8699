//! `retry`, `pause` and `unpause`.

use clap::Parser;
use secondwind::app::command::status::{CallingSession, Control, Overview, Revival};
use secondwind::app::disk::records::{JobId, JobRecord, Records};
use serde_json::json;

use super::{anonymize_other_session, problem, show, with_control};
use crate::cli::Cli;
use crate::cli::exit::{CliResult, Exit, Problem, report};

#[derive(Debug, clap::Subcommand)]
pub(in crate::cli) enum Command {
    /// End a wait now, or continue work that was given up; with no id, end every wait
    Retry(Args),
    /// Switch recovery off for a session; with no id, for all
    Pause(Args),
    /// Switch recovery on again for a session; with no id, for all
    Unpause(Args),
}

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct Args {
    /// An id from `secondwind status`, or a session's own
    id: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Command {
    pub(in crate::cli) fn run(self) -> CliResult {
        with_control(|control| match &self {
            Self::Retry(args) => args.retry(control),
            Self::Pause(args) => args.pause(control),
            Self::Unpause(args) => args.unpause(control),
        })
    }
}

impl Args {
    fn retry(&self, control: Control<'_>) -> CliResult {
        let id = self.id.as_deref();
        let job = id.and_then(|id| id.parse::<JobId>().ok());
        let jobs = if id.is_none() || job.is_some() {
            hurry_jobs(control, job)?
        } else {
            Vec::new()
        };
        let mut waits = control.hurry(id).map_err(problem)?;
        for wait in &mut waits {
            anonymize_other_session(control.dirs, &mut wait.whose);
        }
        if let Some(id) = id.filter(|_| waits.is_empty() && jobs.is_empty()) {
            return self.revive(control, id);
        }
        let caller = CallingSession::detect();
        let overview = id
            .is_none()
            .then(|| Overview::gather_for(control.dirs, control.settings, caller.as_ref()));
        let given_up = overview
            .as_ref()
            .map_or_default(|overview| overview.find_resumable(control.dirs));

        let mut lines: Vec<_> = waits.iter().map(show::hurried).collect();
        lines.extend(jobs.iter().map(show::hurried_job));
        if lines.is_empty() {
            lines.push("no retry is waiting".to_owned());
        }
        if !given_up.is_empty() {
            lines.push("Not finished (continue one with `secondwind retry ID`)".to_owned());
            lines.extend(
                given_up
                    .iter()
                    .map(|past| format!("  {}", show::past(past))),
            );
        }
        let jobs: Vec<_> = jobs.iter().map(|job| job.id).collect();
        report(
            self.json,
            &json!({"retried": waits, "jobs": jobs, "givenUp": given_up}),
            lines.join("\n"),
        )?;
        Ok(Exit::Done)
    }

    fn revive(&self, control: Control<'_>, id: &str) -> CliResult {
        match control.revive(id).map_err(problem)? {
            Revival::Told => {
                report(
                    self.json,
                    &json!({"continued": id}),
                    "the session was told to go on",
                )?;
                Ok(Exit::Done)
            }
            Revival::Closed(thread, directory) => {
                let mut line = ["secondwind", "exec", "--skip-git-repo-check"]
                    .map(std::ffi::OsString::from)
                    .to_vec();
                line.extend(
                    directory
                        .into_iter()
                        .flat_map(|directory| ["-C".into(), directory.into()]),
                );
                line.extend(self.json.then(|| "--json".into()));
                line.extend(["resume".into(), thread.into()]);
                Cli::parse_from(line).command.run()
            }
        }
    }

    fn pause(&self, control: Control<'_>) -> CliResult {
        let ended = control.pause(self.id.as_deref()).map_err(problem)?;
        let (whom, undo) = match &self.id {
            Some(id) => ("that session", format!("secondwind unpause {id}")),
            None => ("all sessions", "secondwind unpause".to_owned()),
        };
        let waits = if ended == 0 {
            String::new()
        } else {
            format!("; {}", show::cancelled(ended))
        };
        let text = format!("recovery is paused for {whom} until `{undo}`{waits}");
        report(
            self.json,
            &json!({"paused": true, "cancelled": ended}),
            text,
        )?;
        Ok(Exit::Done)
    }

    fn unpause(&self, control: Control<'_>) -> CliResult {
        let count = control.unpause(self.id.as_deref()).map_err(problem)?;
        let text = if count == 0 {
            "recovery was not paused"
        } else {
            "recovery is on again"
        };
        report(
            self.json,
            &json!({"paused": false, "unpaused": count}),
            text,
        )?;
        Ok(Exit::Done)
    }
}

/// Ends the wait of the job `id`, or of every job, and returns those that were waiting.
fn hurry_jobs(control: Control<'_>, id: Option<JobId>) -> CliResult<Vec<JobRecord>> {
    let records = Records::new(control.dirs, control.settings);
    let is_waiting = |job: &JobRecord| job.is_active() && job.next_attempt_at.is_some();
    let jobs = match id {
        None => records.recent(0)?.flatten().filter(is_waiting).collect(),
        Some(id) => vec![Some(records.get(id).map_err(Problem::usage)?).filter(is_waiting).ok_or_else(|| {
            Problem::usage(format_args!("{id} is not waiting; `secondwind exec resume` continues a job that has ended"))
        })?],
    };
    jobs.iter()
        .try_for_each(|job| records.request_retry(job.id))?;
    Ok(jobs)
}
