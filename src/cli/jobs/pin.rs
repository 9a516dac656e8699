//! `pin` and `check`.

use std::env;
use std::path::{Path, PathBuf};

use secondwind::FailureClass;
use secondwind::drift::{Error, GitRepository, Pin, Request, Scope};
use serde_json::json;

use super::{Place, read_json};
use crate::cli::exit::{CliResult, Exit, Problem, print, print_json};

/// Which changes are meant.
#[derive(Debug, clap::Args)]
pub(super) struct TargetArgs {
    /// auto (the working tree when it is dirty, else the branch), working-tree or branch
    #[arg(long, default_value = "auto")]
    scope: Scope,
    /// Staged, unstaged and untracked changes: the same as --scope working-tree
    #[arg(long, conflicts_with_all = ["scope", "base", "commit"])]
    uncommitted: bool,
    /// Only the changes that are staged, also those of `git commit -a` in a pre-commit hook
    #[arg(long, conflicts_with_all = ["scope", "uncommitted", "base", "commit"])]
    staged: bool,
    /// The branch's commits since it forked from this base
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The changes of this one commit
    #[arg(long, value_name = "SHA")]
    commit: Option<String>,
}

impl TargetArgs {
    pub(super) fn request(&self) -> CliResult<Request> {
        if self.uncommitted {
            return Ok(Request::WorkingTree);
        }
        if self.staged {
            return Ok(Request::Staged);
        }
        let (base, commit) = (self.base.clone(), self.commit.clone());
        Request::from_flags(self.scope, base, commit).map_err(Problem::usage)
    }
}

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct PinArgs {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    place: Place,
}

impl PinArgs {
    pub(super) fn run(self) -> CliResult {
        let request = self.target.request()?;
        let repository = open(&self.place.directory()?).map_err(problem)?;
        print_json(&Pin::new(&repository, &request).map_err(problem)?)?;
        Ok(Exit::Done)
    }
}

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct CheckArgs {
    /// A file that holds what `pin` printed
    pin_file: PathBuf,
    /// Check this checkout, in place of the one that was pinned
    #[arg(short = 'C', long, value_name = "DIR")]
    cd: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl CheckArgs {
    pub(super) fn run(self) -> CliResult {
        let pin: Pin = read_json(&self.pin_file, "what `secondwind pin` printed")?;
        let checked = open(self.cd.as_deref().unwrap_or(pin.root())).and_then(|repository| {
            let repository = repository.read_as(&pin).without_file(&self.pin_file);
            match self.cd {
                Some(_) => pin.check_checkout(&repository),
                None => pin.check(&repository),
            }
        });
        let drift = match &checked {
            Err(Error::Drifted(drift)) => Some(drift),
            _ => None,
        };
        if self.json {
            print_json(&json!({
                "stale": checked.is_err(),
                "failureClass": checked.is_err().then(|| drift.map_or(FailureClass::Unknown, |_| FailureClass::StateDrift)),
                "errorMessage": checked.as_ref().err().map(Error::to_string),
                "retryable": drift.is_some(),
                "moved": drift.map_or_default(secondwind::drift::Drift::movements),
            }))?;
        } else if checked.is_ok() {
            print("nothing has moved")?;
        }
        checked.map(|()| Exit::Done).map_err(problem)
    }
}

/// The repository around `directory`, in which what this process prints is no change.
pub(super) fn open(directory: &Path) -> Result<GitRepository, Error> {
    let repository = GitRepository::open(directory)?.without_standard_streams()?;
    Ok(match env::var_os("GIT_INDEX_FILE") {
        Some(path) => repository.with_index_file(Path::new(&path))?,
        None => repository,
    })
}

pub(super) fn problem(error: Error) -> Problem {
    match error {
        Error::Usage(_) | Error::NothingToReview(_) => Problem::usage(error),
        Error::Drifted(drift) => Problem::new(
            Exit::TryAgain,
            format_args!("{}: {drift}", FailureClass::StateDrift),
        ),
        Error::Read(_) => error.into(),
    }
}
