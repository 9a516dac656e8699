//! The text after a slash command, on its way from the hook that sees it to the command that runs.
//!
//! Claude Code would paste it into a shell line, or have the model retype it. A file does neither.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use crate::app::disk::Dirs;
use crate::app::host::hook::Output;
use crate::os::{remove_older_than, replace_file};
use crate::store::ScopeId;

/// Gives the session's id to the commands that the model runs.
pub const SESSION_VARIABLE: &str = "CLAUDE_CODE_SESSION_ID";

/// Long enough for an outage or a permission prompt to come between the two ends.
const LIFE: Duration = Duration::from_hours(1);

/// The arguments of one session's newest slash command.
#[derive(Debug)]
pub struct SlashArguments {
    dir: PathBuf,
    file: PathBuf,
}

impl SlashArguments {
    /// Those of `session`. Making this value touches no file.
    pub fn of(dirs: &Dirs, session: &str) -> Self {
        let dir = dirs.state.join("slash");
        let file = dir.join(ScopeId::of(&[session]).to_string());
        Self { dir, file }
    }

    /// Keeps `text` for `command`, where only the user can read it.
    pub fn save(&self, command: &str, text: &str) -> io::Result<()> {
        remove_older_than(&self.dir, LIFE);
        replace_file(&self.file, |file| write!(file, "{command}\n{text}"))
    }

    /// The text that was kept for `command`. It is given out once, so that no job runs twice.
    pub fn take(&self, command: &str) -> io::Result<String> {
        remove_older_than(&self.dir, LIFE);
        let saved = fs::read_to_string(&self.file)?;
        let (_, text) = (saved.split_once('\n'))
            .filter(|(name, _)| *name == command)
            .ok_or(io::ErrorKind::NotFound)?;
        fs::remove_file(&self.file)?;
        Ok(text.to_owned())
    }

    /// Deletes what was never taken.
    pub fn discard(&self) {
        let _ = fs::remove_file(&self.file);
    }
}

/// What the hook does for one of our slash commands.
#[derive(Debug)]
pub enum SlashCommand {
    /// Saves its arguments, for the shell line that the model runs.
    Save {
        /// The session's argument file.
        saved: SlashArguments,
        /// The command, without the plugin's prefix.
        name: String,
        /// The arguments as typed.
        text: String,
    },
    /// Runs `status` and shows its output without a model turn, which would supersede the retry.
    ShowStatus {
        /// The session's argument file.
        saved: SlashArguments,
        /// The session's id.
        session: String,
        /// The arguments as typed.
        text: String,
    },
    /// Wakes the session with this text, to resume the wait that was suspended for `status`.
    ResumeWait(String),
}

impl SlashCommand {
    /// Performs the action, and returns the hook's output.
    pub fn run(self) -> Option<Output> {
        match self {
            // On an error the command is blocked, so that it cannot run with older arguments.
            Self::Save { saved, name, text } => saved.save(&name, &text).err().map(|error| {
                Output::block(&format!(
                    "secondwind cannot keep the command's arguments: {error} (see `secondwind doctor`)"
                ))
            }),
            Self::ShowStatus { saved, session, text } => {
                let status = capture_status(&saved, &session, &text).unwrap_or_else(|error| {
                    format!("secondwind cannot run status: {error} (see `secondwind doctor`)")
                });
                Some(Output::dismiss(status.trim_end()))
            }
            Self::ResumeWait(text) => Some(Output::Wake(text)),
        }
    }
}

/// Runs the shell line of `/secondwind:status`, and returns its stdout followed by its stderr.
fn capture_status(saved: &SlashArguments, session: &str, text: &str) -> io::Result<String> {
    saved.save("status", text)?;
    let output = Command::new(env::current_exe()?)
        .args(["slash", "status"])
        .env(SESSION_VARIABLE, session)
        .output()?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

/// Returns the arguments of `prompt`, if it is a `/secondwind:status` that returns immediately.
pub(super) fn parse_status_query(prompt: &str) -> Option<&str> {
    strip_command(prompt, "/secondwind:status").filter(|arguments| !arguments.contains("--wait"))
}

/// Whether the queued `input` only reads our state. A `!` command is queued without its `!`.
pub(super) fn is_read_only_command(input: &str) -> bool {
    [
        "/secondwind:status",
        "/secondwind:result",
        "secondwind status",
        "secondwind result",
        "secondwind logs",
        "secondwind doctor",
    ]
    .into_iter()
    .filter_map(|command| strip_command(input, command))
    .any(|arguments| !arguments.contains([';', '&', '|', '\n']))
}

fn strip_command<'a>(input: &'a str, command: &str) -> Option<&'a str> {
    let arguments = input.trim_end().strip_prefix(command)?;
    (arguments.is_empty() || arguments.starts_with(char::is_whitespace)).then_some(arguments)
}
