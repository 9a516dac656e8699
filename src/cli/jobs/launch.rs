//! Creates a job, and runs it in this process or in one of its own.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use clap::builder::{NonEmptyStringValueParser, PathBufValueParser, TypedValueParser};
use secondwind::app::command::worker::{PendingServer, Worker, deliver};
use secondwind::app::disk::Dirs;
use secondwind::app::disk::records::{JobId, JobRecord, Lease, Records, RecordsError};
use secondwind::app::disk::settings::Settings;
use secondwind::app::job::{Fault, Resolution, Spec, Task};
use secondwind::os::detach;
use secondwind::{FailureClass, drift};

use super::progress::Screen;
use super::{Place, timeout};
use crate::cli::exit::{CliResult, Exit, cancel_on_signals, context, eprint, print, print_json};

/// For how many seconds a background job holds an answer that the disk has no room for.
const STORE_SECONDS_MAX: u32 = 3600;

/// The options of every job.
#[derive(Debug, clap::Args)]
pub(super) struct Common {
    /// The model [default: as Codex is configured]
    #[arg(short, long, global = true, value_parser = NonEmptyStringValueParser::new())]
    model: Option<String>,
    /// The backup model, `auto` or `none` [default: the setting of this name]
    #[arg(long, global = true, value_name = "MODEL", value_parser = NonEmptyStringValueParser::new())]
    fallback_model: Option<String>,
    /// Override a key of Codex's configuration, as `codex -c` does
    #[arg(short, long, global = true, value_name = "KEY=VALUE")]
    config: Vec<String>,
    #[command(flatten)]
    pub(super) place: Place,
    /// Also write the answer to this file
    #[arg(short, long, global = true, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(destination))]
    pub(super) output_last_message: Option<PathBuf>,
    /// Stop the job after this long, such as 90 or 20m
    #[arg(long, global = true, value_name = "TIME", value_parser = timeout)]
    timeout: Option<Duration>,
    /// Print the job's record as JSON
    #[arg(long, global = true)]
    pub(super) json: bool,
    /// Print the job's id and return at once
    #[arg(long, global = true)]
    pub(super) background: bool,
}

impl Common {
    pub(super) fn spec(&self, directory: PathBuf, task: Task) -> Spec {
        Spec {
            directory,
            model: self.model.clone(),
            fallback_model: self.fallback_model.clone(),
            timeout: self.timeout,
            config: self.config.clone(),
            output_file: self.output_last_message.clone(),
            task,
        }
    }

    /// Spawns Codex for a review in this process. If that fails, the job tries again and says why.
    pub(super) fn spawn_review_server(&self, root: &Path) -> Option<PendingServer> {
        let (dirs, settings) = context().ok().filter(|_| !self.background)?;
        PendingServer::spawn_for_review(&Records::new(&dirs, &settings), root, &self.config).ok()
    }

    /// Creates the job, lets `prepare` finish its task in this process, and starts it. Unless it
    /// goes on in the background, `report` prints how it ended.
    pub(super) fn launch(
        &self,
        mut spec: Spec,
        server: Option<PendingServer>,
        prepare: impl FnOnce(&mut Task, &Lease) -> Result<(), drift::Error>,
        report: impl FnOnce(&JobRecord) -> CliResult,
    ) -> CliResult {
        let process = Process::new()?;
        let (lease, mut record) = process.records().create(&spec)?;
        let screen = process.screen(&record);
        (process.settings.problems()).for_each(|problem| screen.say(problem));
        match prepare(&mut spec.task, &lease) {
            _ if process.is_cancelled() => record.abort(Resolution::Cancelled),
            Err(error) => record.abort(error.into()),
            Ok(()) if self.background => match hand_over(&lease, &spec) {
                Ok(()) => return self.announce(&record),
                Err(error) => {
                    let message = format!("cannot start the job's process: {error}");
                    record.abort(Fault::new(FailureClass::Unknown, message).into());
                }
            },
            Ok(()) => record = process.worker(&lease, &screen).run(&spec, record, server),
        }
        deliver(&spec, &mut record);
        screen.close(&record);
        // The answer is printed even if it cannot be stored.
        if let Err(error) = store(&lease, &record, || false) {
            eprint(format_args!("secondwind: {error}"));
        }
        report(&record)
    }

    fn announce(&self, record: &JobRecord) -> CliResult {
        let id = record.id;
        if self.json {
            print_json(record)?;
        } else {
            print(id)?;
            eprint(format_args!(
                "secondwind: follow it with `secondwind logs {id} --follow`"
            ));
        }
        Ok(Exit::Done)
    }
}

/// What a process needs to run a job.
struct Process {
    dirs: Dirs,
    settings: Settings,
    cancelled: Arc<AtomicBool>,
}

impl Process {
    fn new() -> CliResult<Self> {
        let (dirs, settings) = context()?;
        let cancelled = cancel_on_signals()?;
        Ok(Self {
            dirs,
            settings,
            cancelled,
        })
    }

    fn records(&self) -> Records {
        Records::new(&self.dirs, &self.settings)
    }

    fn screen(&self, record: &JobRecord) -> Screen {
        Screen::new(record, self.records().log_writer(record.id))
    }

    fn worker<'a>(&'a self, lease: &'a Lease, progress: &'a Screen) -> Worker<'a, Screen> {
        Worker {
            dirs: &self.dirs,
            settings: &self.settings,
            lease,
            cancelled: &self.cancelled,
            progress,
        }
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

/// A path that cannot take the answer is refused before any work is done.
fn destination(path: PathBuf) -> Result<PathBuf, &'static str> {
    let file = std::path::absolute(path).ok();
    file.filter(|file| !file.is_dir() && file.parent().is_some_and(Path::is_dir))
        .ok_or("name a file in a directory that exists")
}

/// Stores the last record, for as long as `try_again` says, and failing that one without its output.
fn store(
    lease: &Lease,
    record: &JobRecord,
    mut try_again: impl FnMut() -> bool,
) -> Result<(), RecordsError> {
    while let Err(error) = lease.finish(record) {
        if !try_again() {
            lease.finish(&record.without_output(&error))?;
            return Err(error);
        }
    }
    Ok(())
}

/// Starts a worker, and returns once it holds the job. The task goes through a pipe, since
/// arguments are public.
fn hand_over(lease: &Lease, spec: &Spec) -> io::Result<()> {
    let briefing = serde_json::to_vec(spec)?;
    let mut worker = detach(&mut Command::new(std::env::current_exe()?))
        .args(["work", &lease.id().to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let pipes = worker.stdin.take().zip(worker.stdout.take());
    let (mut stdin, mut stdout) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    stdin.write_all(&briefing)?;
    drop(stdin);
    stdout.read_exact(&mut [0])
}

/// The other end of [`hand_over`].
pub(super) fn work(id: JobId) -> CliResult {
    let spec: Spec = serde_json::from_reader(io::stdin().lock())?;
    let process = Process::new()?;
    let records = process.records();
    let (lease, mut record) = records.adopt(id)?;
    print("adopted")?;
    // If the parent died first, the job may already have been reported as failed.
    if record.is_active() {
        let screen = process.screen(&record);
        record = process.worker(&lease, &screen).run(&spec, record, None);
        deliver(&spec, &mut record);
        screen.close(&record);
    }
    // This process has the only copy of the answer, so it waits for room on the disk.
    let mut seconds = 0..STORE_SECONDS_MAX;
    store(&lease, &record, || {
        std::thread::sleep(Duration::from_secs(1));
        seconds.next().is_some() && !process.is_cancelled() && !records.is_cancel_requested(id)
    })?;
    Ok(Exit::Done)
}
