//! `exec`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use secondwind::app::job::{Exec, OutputSchema, Resume, Task};
use secondwind::app::session::continuation;
use serde_json::{Map, Value};

use super::input::read_stdin;
use super::launch::Common;
use super::{read_json, result, review};
use crate::cli::exit::{CliResult, Problem};

#[derive(Debug, clap::Args)]
#[command(disable_help_subcommand = true)]
pub(in crate::cli) struct Args {
    #[command(subcommand)]
    command: Option<Subcommand>,
    /// The task [default: standard input]. Input that is piped as well is appended to it
    prompt: Option<String>,
    #[command(flatten)]
    common: Common,
    /// The sandbox for the model's commands [default: as Codex is configured]
    #[arg(short, long, global = true, value_name = "MODE", value_parser = ["read-only", "workspace-write", "danger-full-access"])]
    sandbox: Option<String>,
    /// A JSON Schema that the answer must follow
    #[arg(long, global = true, value_name = "FILE")]
    output_schema: Option<PathBuf>,
    /// Allow a directory that is not in a git repository
    #[arg(long, global = true)]
    skip_git_repo_check: bool,
    /// Continue this thread, as `resume` does
    #[arg(long, value_name = "THREAD_ID")]
    thread: Option<String>,
}

#[derive(Debug, clap::Subcommand)]
enum Subcommand {
    /// Continue a thread
    Resume {
        /// Continue the thread that was last used in this directory
        #[arg(long)]
        last: bool,
        /// The thread; leave it out with --last
        #[arg(required_unless_present = "last")]
        thread_id: Option<String>,
        /// What to do next [default: standard input, or else to go on with the task]
        #[arg(conflicts_with = "last")]
        prompt: Option<String>,
    },
    /// Review changes, as `secondwind review` does
    Review(Box<review::Args>),
}

impl Args {
    pub(super) fn run(self) -> CliResult {
        let (resume, prompt) = match self.command {
            None => (self.thread.map(Resume::Thread), self.prompt),
            Some(Subcommand::Review(review)) => {
                let for_a_task = [&self.prompt, &self.thread, &self.sandbox];
                if for_a_task.iter().any(|given| given.is_some()) || self.output_schema.is_some() {
                    return Err(Problem::usage(
                        "a review takes no --sandbox, --output-schema or --thread, and its focus goes after `review`",
                    ));
                }
                return review.run();
            }
            Some(_) if self.thread.is_some() || self.prompt.is_some() => {
                return Err(Problem::usage(
                    "give the thread and the prompt after `resume`",
                ));
            }
            Some(Subcommand::Resume {
                last: true,
                thread_id: prompt,
                ..
            }) => (Some(Resume::Last), prompt),
            Some(Subcommand::Resume {
                thread_id, prompt, ..
            }) => (thread_id.map(Resume::Thread), prompt),
        };
        let directory = self.common.place.directory()?;
        let is_in_repository = directory.ancestors().any(is_repository);
        if !(is_in_repository || self.skip_git_repo_check) {
            return Err(Problem::usage(format_args!(
                "{} is not in a git repository; to run there anyway, pass --skip-git-repo-check",
                directory.display()
            )));
        }
        let output_schema = self.output_schema.as_deref().map(read_schema).transpose()?;
        let prompt = match whole_prompt(prompt)? {
            Some(prompt) => prompt,
            None if resume.is_some() => continuation::TEXT.to_owned(),
            None => {
                return Err(Problem::usage(
                    "give a prompt, as an argument or on standard input",
                ));
            }
        };
        let task = Task::Exec(Exec {
            prompt,
            sandbox: self.sandbox,
            output_schema,
            resume,
        });
        let (spec, json) = (self.common.spec(directory, task), self.common.json);
        (self.common).launch(
            spec,
            None,
            |_, _| Ok(()),
            |record| result::print(record, json),
        )
    }
}

/// Reads the file of `--output-schema`, and checks that it compiles.
fn read_schema(path: &Path) -> CliResult<Value> {
    let schema = Value::Object(read_json::<Map<String, Value>>(path, "a JSON Schema")?);
    OutputSchema::compile(&schema).map_err(|error| {
        Problem::usage(format_args!(
            "{} is not a valid, self-contained JSON Schema: {error}",
            path.display()
        ))
    })?;
    Ok(schema)
}

/// An empty `.git`, such as Codex's sandbox can leave behind, makes no repository.
fn is_repository(directory: &Path) -> bool {
    let git = directory.join(".git");
    git.is_file() || git.join("HEAD").exists()
}

/// The argument and standard input, joined as `codex exec` joins them.
fn whole_prompt(argument: Option<String>) -> CliResult<Option<String>> {
    let wants_stdin = argument.as_deref() == Some("-");
    let is_given = |text: &String| !text.trim().is_empty();
    let piped = if wants_stdin || !io::stdin().is_terminal() {
        Some(read_stdin()?).filter(is_given)
    } else {
        None
    };
    Ok(
        match (
            argument.filter(|text| !wants_stdin && is_given(text)),
            piped,
        ) {
            (Some(prompt), Some(piped)) => Some(format!(
                "{prompt}\n\n<stdin>\n{}\n</stdin>",
                piped.trim_end_matches('\n')
            )),
            (prompt, piped) => prompt.or(piped),
        },
    )
}
