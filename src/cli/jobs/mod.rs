//! The commands for jobs and pins.

mod exec;
mod input;
mod launch;
mod logs;
mod manage;
mod pin;
mod progress;
mod result;
mod review;
pub(super) mod show;

use std::path::PathBuf;

use super::exit::{CliResult, Problem};

#[derive(Debug, clap::Subcommand)]
pub(super) enum Command {
    /// Run a prompt to its end, through provider failures
    Exec(Box<exec::Args>),
    /// Review changes, and refuse the result if the repository moves
    Review(Box<review::Args>),
    /// Show jobs and waiting retries
    Status(manage::StatusArgs),
    /// Print a finished job's output, and exit as the job did
    Result(result::Args),
    /// Print a job's commands, their output, its waits and its tokens
    Logs(logs::Args),
    /// Stop a job or a waiting retry; with no id, stop all waiting retries and no job
    Cancel(manage::CancelArgs),
    /// Print the repository's state as JSON, for `check` to compare with
    Pin(pin::PinArgs),
    /// Fail if the repository has moved since `pin`
    Check(pin::CheckArgs),
    /// Run a job in the background (run by --background)
    #[command(hide = true)]
    Work {
        id: secondwind::app::disk::records::JobId,
    },
}

impl Command {
    pub(super) fn run(self) -> CliResult {
        match self {
            Self::Exec(args) => args.run(),
            Self::Review(args) => args.run(),
            Self::Status(args) => args.run(),
            Self::Result(args) => args.run(),
            Self::Logs(args) => args.run(),
            Self::Cancel(args) => args.run(),
            Self::Pin(args) => args.run(),
            Self::Check(args) => args.run(),
            Self::Work { id } => launch::work(id),
        }
    }
}

/// Where a command runs.
#[derive(Debug, clap::Args)]
struct Place {
    /// Run in this directory
    #[arg(short = 'C', long, value_name = "DIR", global = true)]
    cd: Option<PathBuf>,
}

impl Place {
    fn directory(&self) -> CliResult<PathBuf> {
        let given = self.cd.clone().unwrap_or_else(|| ".".into());
        let unusable =
            |cause| Problem::usage(format_args!("cannot run in {}: {cause}", given.display()));
        given.read_dir().map_err(unusable)?;
        dunce::canonicalize(&given).map_err(unusable)
    }
}

/// Reads the value of `--timeout`.
fn timeout(text: &str) -> Result<std::time::Duration, &'static str> {
    let time = secondwind::app::disk::settings::parse_duration(text);
    time.ok_or("give seconds, or a time such as 90s, 20m or 2h")
}

/// The JSON in the file at `path`, which should be `what`.
fn read_json<T: serde::de::DeserializeOwned>(path: &std::path::Path, what: &str) -> CliResult<T> {
    const BYTES_MAX: usize = 4 << 20;
    let name = path.display();
    let file = std::fs::File::open(path)
        .map_err(|error| Problem::usage(format_args!("cannot read {name}: {error}")))?;
    let unfit = |cause: &dyn std::fmt::Display| {
        Problem::usage(format_args!("{name} is not {what}: {cause}"))
    };
    let bytes = super::exit::read_limited(file, BYTES_MAX, &name)?;
    let text = secondwind::app::text::decode(&bytes).map_err(|error| unfit(&error))?;
    serde_json::from_str(&text).map_err(|error| unfit(&error))
}
