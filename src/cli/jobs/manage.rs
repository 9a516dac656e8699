//! `status` and `cancel`.

use std::time::{Duration, Instant};

use secondwind::app::command::status::CallingSession;
use secondwind::app::disk::records::{JobId, JobRecord, Records, RecordsError};
use serde::Serialize;

use super::{result, show, timeout};
use crate::cli::exit::{CliResult, Exit, Problem, eprint, report, salvaged_context};
use crate::cli::waits;

/// How many finished jobs `status` lists.
const RECENT: usize = 20;

pub(super) const NAP: Duration = Duration::from_millis(100);

/// Enough for a worker to interrupt its turn and end an app-server that does not answer.
const CANCEL_LIMIT: Duration = Duration::from_secs(15);

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct StatusArgs {
    /// A job or a waiting retry [default: list them]
    id: Option<String>,
    /// Wait until the job has ended, and exit as it did; with no id, wait for all active jobs and exit as the worst did
    #[arg(long)]
    wait: bool,
    /// Stop waiting after this long, such as 90 or 20m, and exit with 75
    #[arg(long, requires = "wait", value_name = "TIME", value_parser = timeout)]
    timeout: Option<Duration>,
    /// List every job that is kept, not only the newest
    #[arg(long, conflicts_with = "id")]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listing {
    jobs: Vec<JobRecord>,
    #[serde(flatten)]
    live: waits::Listing,
}

impl StatusArgs {
    pub(super) fn run(self) -> CliResult {
        let limit = match self.timeout {
            _ if !self.wait => Duration::ZERO,
            timeout => timeout.unwrap_or(Duration::MAX),
        };
        let Some(id) = &self.id else {
            return self.list(&records()?, limit);
        };
        match id.parse() {
            Ok(id) => {
                let record = await_end(&records()?, id, limit)?;
                report(self.json, &record, show::details(&record))?;
                Ok(if self.wait {
                    result::exit(&record)
                } else {
                    Exit::Done
                })
            }
            Err(unknown) => waits::status(id, limit, self.json, problem(unknown)),
        }
    }

    fn list(&self, records: &Records, limit: Duration) -> CliResult {
        let (mut jobs, mut exit) = (Vec::new(), Exit::Done);
        let mut is_whole = true;
        for record in records.recent(if self.all { usize::MAX } else { RECENT })? {
            match record {
                Ok(record) => jobs.push(record),
                Err(error) => {
                    eprint(format_args!("secondwind: {error}"));
                    is_whole = false;
                    // A damaged record is no worker's. Any other may be that of a running job.
                    let may_run = self.wait && matches!(error, RecordsError::Newer(_));
                    if may_run || matches!(error, RecordsError::Io { .. }) {
                        exit = Exit::Failed;
                    }
                }
            }
        }
        if self.wait {
            exit = wait_for_jobs(records, &mut jobs, limit, exit)?;
        }
        let caller = CallingSession::detect();
        let is_omitted = |job: &mut JobRecord| {
            caller
                .as_ref()
                .is_some_and(|caller| !caller.is_project_job(job))
        };
        let omitted_job_count = jobs.extract_if(.., is_omitted).count();
        let live = waits::list(caller.as_ref(), omitted_job_count)?;
        let rows: Vec<_> = jobs.iter().map(show::row).collect();
        let text = format!("{}\n\n{live}", rows.join("\n"));
        let text = match text.trim() {
            "" if is_whole => "no jobs, and no waiting retries",
            text => text,
        };
        report(self.json, &Listing { jobs, live }, text)?;
        Ok(exit)
    }
}

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct CancelArgs {
    /// A job or a waiting retry [default: every waiting retry, and no job]
    id: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl CancelArgs {
    pub(super) fn run(self) -> CliResult {
        let Some(id) = &self.id else {
            return waits::cancel_all(self.json);
        };
        match id.parse() {
            Ok(id) => self.cancel_job(&records()?, id),
            Err(unknown) => waits::cancel(id, self.json, problem(unknown)),
        }
    }

    fn cancel_job(&self, records: &Records, id: JobId) -> CliResult {
        let was_active = records.get(id).map_err(problem)?.is_active();
        if was_active {
            records.request_cancel(id)?;
        }
        let record = await_end(records, id, CANCEL_LIMIT)?;
        let (text, exit) = match (was_active, record.is_active()) {
            (_, true) => ("was asked to stop, but is still", Exit::TryAgain),
            (true, false) => ("is now", Exit::Done),
            (false, false) => ("had already ended:", Exit::Done),
        };
        report(
            self.json,
            &record,
            format_args!("{id} {text} {}", show::status(&record)),
        )?;
        Ok(exit)
    }
}

/// The job records, which can be reached although the settings file is broken.
pub(super) fn records() -> CliResult<Records> {
    let (dirs, settings) = salvaged_context()?;
    Ok(Records::new(&dirs, &settings))
}

/// Waits up to `timeout` for the active `jobs`, and updates their records. Returns 75 if one is
/// still active, and otherwise the most severe of their exit codes and `initial_exit`.
fn wait_for_jobs(
    records: &Records,
    jobs: &mut [JobRecord],
    timeout: Duration,
    initial_exit: Exit,
) -> CliResult {
    const BY_SEVERITY: [Exit; 4] = [
        Exit::Failed,
        Exit::Findings,
        Exit::Interrupted,
        Exit::TryAgain,
    ];
    let (start, mut exits) = (Instant::now(), vec![initial_exit]);
    for job in jobs.iter_mut().filter(|job| job.is_active()) {
        *job = await_end(records, job.id, timeout.saturating_sub(start.elapsed()))?;
        let exit = result::exit(job);
        if exit != Exit::Done {
            eprint(format_args!(
                "secondwind: {} {}, exit code {}",
                job.id,
                show::status(job),
                exit as u8
            ));
        }
        exits.push(exit);
    }
    if jobs.iter().any(JobRecord::is_active) {
        return Ok(Exit::TryAgain);
    }
    Ok(BY_SEVERITY
        .into_iter()
        .find(|exit| exits.contains(exit))
        .unwrap_or(Exit::Done))
}

/// The job's record once it has ended, or as it is after `limit`.
fn await_end(records: &Records, id: JobId, limit: Duration) -> CliResult<JobRecord> {
    let start = Instant::now();
    loop {
        let record = records.get(id).map_err(problem)?;
        if !record.is_active() || start.elapsed() >= limit {
            return Ok(record);
        }
        std::thread::sleep(NAP);
    }
}

pub(super) fn problem(error: RecordsError) -> Problem {
    match error {
        RecordsError::NotFound(_) => Problem::usage(error),
        _ => error.into(),
    }
}
