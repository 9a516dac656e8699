//! `review`.

use std::fs;
use std::io::{self, IsTerminal};

use bytesize::ByteSize;
use secondwind::FailureClass;
use secondwind::app::job::{Review, Task};
use secondwind::app::review::{FileCoverage, FileStatus, Format, Report, list_files};
use secondwind::drift::{Error, PathFilter, Pin, Repository, Request};
use serde_json::json;

use super::input::read_stdin;
use super::launch::Common;
use super::pin::{TargetArgs, open, problem};
use super::result::{FindingsArgs, print_as};
use crate::cli::exit::{CliResult, Exit, Problem, eprint, print_json, print_output};

const OWN_LOG_REMEDY: &str = "if the file that changed is a log of this output, as with `2>&1 | tee FILE`, \
    every run will drift; keep it outside the repository, or have git ignore it";

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct Args {
    /// What to look for, or - to read that from standard input [default: Codex's own review]
    focus: Vec<String>,
    #[command(flatten)]
    target: TargetArgs,
    /// Review only the files that match this pattern; may be repeated
    #[arg(long, value_name = "GLOB")]
    path: Vec<String>,
    /// Leave out the files that match this pattern; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Refuse a diff that is larger than this
    #[arg(long, value_name = "SIZE", default_value = "2MiB")]
    max_diff_size: ByteSize,
    /// The change's title, for the reviewer
    #[arg(long)]
    title: Option<String>,
    /// Review a frozen copy, so that you can keep working
    #[arg(long)]
    snapshot: bool,
    /// Exit with 0, not 2, when there is nothing to review
    #[arg(long)]
    allow_empty: bool,
    #[command(flatten)]
    findings: FindingsArgs,
    #[command(flatten)]
    common: Common,
}

impl Args {
    pub(super) fn run(self) -> CliResult {
        let FindingsArgs { fail_on, format } = self.findings;
        let output_file = self.common.output_last_message.as_deref();
        if self.common.json && format != Format::Text && output_file.is_none() {
            return Err(Problem::usage(
                "--json and --format both need standard output; give only one, or add -o FILE",
            ));
        }
        let request = match self.target.request()? {
            // One stray file must not keep the branch's commits from a gate.
            Request::Auto if fail_on.is_some() => Request::BranchAndWorkingTree,
            request => request,
        };
        let filter = PathFilter::new(&self.path, &self.exclude).map_err(Problem::usage)?;
        let focus = self.focus()?;
        let directory = self.common.place.directory()?;
        let mut repository = open(&directory).map_err(problem)?.reusing_scans();
        if let Some(file) = output_file {
            // The change could point such a link at any file, which would then be overwritten.
            if let Some(link) = repository.find_tracked_link(file)? {
                return Err(Problem::usage(format_args!(
                    "-o leads through {}, a symbolic link that the repository tracks; name another file",
                    link.display()
                )));
            }
            repository = repository.without_file(file);
        }
        let server = self.common.spawn_review_server(repository.root());
        let pin = match Pin::for_review(&repository, &request) {
            Err(empty @ Error::NothingToReview(_)) => {
                return self.report_empty(&empty.to_string(), &[]);
            }
            pin => pin.map_err(problem)?,
        };
        // The pin is verified after this, by the snapshot or before the first turn.
        let bytes_max = usize::try_from(self.max_diff_size.as_u64()).unwrap_or(usize::MAX);
        let change = (pin.span(&repository))
            .and_then(|span| repository.read_change(&span, &filter, bytes_max))
            .map_err(problem)?;
        let files = list_files(&change);
        if files.iter().all(|file| file.status == FileStatus::Excluded) {
            pin.check(&repository).map_err(problem)?;
            let empty = Error::NothingToReview(pin.target().to_string());
            let remark = if files.is_empty() {
                ""
            } else {
                " that are not excluded"
            };
            return self.report_empty(&format!("{empty}{remark}"), &files);
        }
        // Left to choose, a pin takes the branch only where the tree is clean.
        let needs_snapshot = self.snapshot
            || request != Request::Auto && !pin.is_checked_out(&repository).map_err(problem)?;
        // A pipe does not tell where it ends, and a file that grows may be real drift.
        let may_log_into_tree = pin.target().includes_working_tree() && !io::stderr().is_terminal();
        let review = Review {
            pin,
            change,
            focus,
            title: self.title.clone().filter(|title| !title.trim().is_empty()),
            format,
            fail_on,
        };
        self.common.launch(
            self.common.spec(directory, Task::Review(Box::new(review))),
            server,
            |task, lease| {
                if needs_snapshot && let Task::Review(review) = task {
                    (review.pin, _) = review.pin.snapshot(&repository, &lease.snapshot_dir())?;
                }
                Ok(())
            },
            |record| {
                if may_log_into_tree && record.failure_class == Some(FailureClass::StateDrift) {
                    eprint(format_args!("secondwind: {OWN_LOG_REMEDY}"));
                }
                print_as(record, self.common.json, format)
            },
        )
    }

    fn focus(&self) -> CliResult<Option<String>> {
        let is_piped = self.focus == ["-"];
        let focus = if is_piped {
            read_stdin()?
        } else {
            self.focus.join(" ")
        };
        match focus.trim() {
            "" if is_piped => Err(Problem::usage(
                "standard input holds no focus; pipe one in, or leave out the `-`",
            )),
            "" => Ok(None),
            focus => Ok(Some(focus.to_owned())),
        }
    }

    /// There is no job, but scripts still get a result wherever they would look for one.
    fn report_empty(&self, message: &str, files: &[FileCoverage]) -> CliResult {
        let text = self
            .findings
            .format
            .render_with_files(Report::Empty(message), files);
        if let Some(file) = &self.common.output_last_message {
            fs::write(file, &text).map_err(|cause| {
                let name = file.display();
                Problem::new(Exit::Failed, format_args!("cannot write {name}: {cause}"))
            })?;
        }
        if self.common.json {
            print_json(&json!({
                "version": 1, "id": null, "kind": "review", "status": "empty",
                "output": null, "errorMessage": message, "failureClass": null,
                "retryable": false, "resumable": false, "stale": false,
                "verdict": null, "findings": [], "files": files,
            }))?;
        // In the background, standard output is for the job's id.
        } else if !(text.is_empty() || self.common.background) {
            print_output(&text)?;
        }
        eprint(format_args!("secondwind: {message}"));
        Ok(if self.allow_empty {
            Exit::Done
        } else {
            Exit::Usage
        })
    }
}
