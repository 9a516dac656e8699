//! Argument parsing and printing.

mod codex;
mod doctor;
mod drill;
mod exit;
mod explain;
mod hook;
mod install;
mod jobs;
mod setup;
mod slash;
mod waits;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser, Subcommand};

use self::exit::{CliResult, Exit, print};

/// Keeps a Codex turn alive through provider failures, and refuses a review whose repository moved.
#[derive(Debug, Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 done, 1 permanent failure, 2 usage error, 75 worth trying again, 130 interrupted."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run Codex with these arguments, and send its failed requests again before it sees them
    Codex {
        /// Any of Codex's own commands and flags
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Prove recovery on the real Codex, with a throwaway home and a scripted provider
    Drill,
    /// Install the plugin, or bring it up to date
    Install(install::Args),
    /// Remove the plugin
    Uninstall(install::Args),
    /// Check the installation, and say how to fix what is wrong
    Doctor(doctor::Args),
    #[command(flatten)]
    Jobs(jobs::Command),
    #[command(flatten)]
    Waits(waits::Command),
    /// Classify an error or an assistant message
    Explain(explain::Args),
    /// Choose the backup model
    Setup(setup::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Handle a host's event, given as JSON on standard input (run by the plugin)
    Hook,
    /// Watch how a turn ends (run by the hook)
    #[command(hide = true)]
    Follow,
    /// Run a slash command with the arguments that the user typed (run by Claude Code)
    #[command(hide = true)]
    Slash(slash::Args),
}

pub(crate) fn run() -> ExitCode {
    let command = if let Some(arguments) = codex::arguments() {
        Command::Codex { arguments }
    } else if std::env::args_os().skip(1).eq(["hook"]) {
        // The hook runs after every model request, and has no arguments worth building a parser for.
        Command::Hook
    } else {
        parse()
    };
    exit::finish(command.run())
}

fn parse() -> Command {
    let mut error = match Cli::try_parse() {
        Ok(cli) => return cli.command,
        Err(error) => error,
    };
    let job = std::env::args_os()
        .nth(1)
        .filter(|name| name == "exec" || name == "review");
    if let Some(job) = job.filter(|_| error.kind() == ErrorKind::UnknownArgument) {
        let tip = format!(
            "for any flag of Codex's own, use 'secondwind codex {}'",
            job.display()
        );
        error.insert(
            ContextKind::Suggested,
            ContextValue::StyledStrs(vec![tip.into()]),
        );
    }
    error.exit()
}

impl Command {
    fn run(self) -> CliResult {
        match self {
            Self::Codex { arguments } => codex::run(arguments),
            Self::Drill => drill::run(),
            Self::Install(args) => args.install(),
            Self::Uninstall(args) => args.uninstall(),
            Self::Doctor(args) => args.run(),
            Self::Jobs(command) => command.run(),
            Self::Waits(command) => command.run(),
            Self::Explain(args) => args.run(),
            Self::Setup(args) => args.run(),
            Self::Completions { shell } => completions(shell),
            Self::Hook => Ok(hook::event()),
            Self::Follow => Ok(hook::follow()),
            Self::Slash(args) => args.run(),
        }
    }
}

fn completions(shell: clap_complete::Shell) -> CliResult {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "secondwind", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())?;
    Ok(Exit::Done)
}
