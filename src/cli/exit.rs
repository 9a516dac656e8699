//! How a command ends, and how it writes.

use std::fmt::Display;
use std::io::{self, IsTerminal, Read, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use secondwind::app::disk::settings::Settings;
use secondwind::app::disk::{Dirs, log};
use secondwind::app::review::disarm;
use secondwind::app::text::{printable, redact};
use signal_hook::consts::{SIGINT, SIGTERM};

/// The documented exit codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Findings = 3,
    TryAgain = 75,
    Interrupted = 130,
}

/// An error to print, and the code to exit with. `?` on any error makes it a permanent failure.
#[derive(Debug)]
pub(super) struct Problem {
    exit: Exit,
    message: String,
}

pub(super) type CliResult<T = Exit> = Result<T, Problem>;

impl Problem {
    pub(super) fn new(exit: Exit, message: impl Display) -> Self {
        Self {
            exit,
            message: message.to_string(),
        }
    }

    pub(super) fn usage(message: impl Display) -> Self {
        Self::new(Exit::Usage, message)
    }
}

impl<E: std::error::Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::new(Exit::Failed, error)
    }
}

pub(super) fn finish(outcome: CliResult) -> ExitCode {
    let exit = outcome.unwrap_or_else(|problem| {
        eprint(format_args!("secondwind: {}", problem.message));
        problem.exit
    });
    ExitCode::from(exit as u8)
}

/// Writes a line to standard output, with control characters escaped. A closed pipe is no error.
pub(super) fn print(line: impl Display) -> io::Result<()> {
    print_while_read(&format!("{line}\n")).map(drop)
}

/// Writes `text` as [`print`] does, but adds no line end, and tells whether anyone still reads.
pub(super) fn print_while_read(text: &str) -> io::Result<bool> {
    write_stdout(&printable(text))
}

/// Writes a job's output, with a last line end. It is escaped only for a terminal, so that a file
/// or a program gets the very text.
pub(super) fn print_output(text: &str) -> io::Result<()> {
    let end = if text.ends_with('\n') { "" } else { "\n" };
    let text = format!("{text}{end}");
    if io::stdout().is_terminal() {
        print_while_read(&text).map(drop)
    } else {
        write_stdout(&text).map(drop)
    }
}

fn write_stdout(text: &str) -> io::Result<bool> {
    match io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true),
    }
}

/// Writes `value` to standard output as one line of JSON.
pub(super) fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    print(secondwind::app::text::to_json(value)?)
}

/// Writes a line to standard error, with the secrets in URLs hidden, and with nothing that could
/// drive a terminal or a CI runner.
pub(super) fn eprint(line: impl Display) {
    let _ = writeln!(
        io::stderr().lock(),
        "{}",
        disarm(&printable(&redact(&line.to_string())))
    );
}

/// Reads all of `input`, which `name` describes, unless it is over `limit` bytes.
pub(super) fn read_limited(
    input: impl Read,
    limit: usize,
    name: impl Display,
) -> CliResult<Vec<u8>> {
    let mut bytes = Vec::with_capacity(limit.min(64 * 1024));
    let read = input.take(limit as u64 + 1).read_to_end(&mut bytes);
    match read.map_err(|error| Problem::usage(format_args!("cannot read {name}: {error}")))? {
        length if length > limit => Err(Problem::usage(format_args!(
            "{name} is over {} MiB; shorten it",
            limit >> 20
        ))),
        _ => Ok(bytes),
    }
}

/// The user's directories and settings. A settings file that does not parse is a usage error.
pub(super) fn context() -> CliResult<(Dirs, Settings)> {
    let dirs = Dirs::find()?;
    let settings = Settings::load(&dirs).map_err(Problem::usage)?;
    log::start(&dirs, &settings);
    Ok((dirs, settings))
}

/// The same as [`context`], for a command that must work although the settings file is broken.
pub(super) fn salvaged_context() -> CliResult<(Dirs, Settings)> {
    let dirs = Dirs::find()?;
    let (settings, broken) = Settings::salvage(&dirs);
    log::start(&dirs, &settings);
    if let Some(error) = broken {
        static SAID: std::sync::Once = std::sync::Once::new();
        SAID.call_once(|| eprint(format_args!("secondwind: {error}")));
    }
    Ok((dirs, settings))
}

/// A flag that Ctrl-C, SIGTERM and a hang-up set. Under `nohup`, a hang-up stays ignored.
pub(super) fn cancel_on_signals() -> io::Result<Arc<AtomicBool>> {
    let cancelled = Arc::default();
    for signal in [SIGINT, SIGTERM].into_iter().chain(fatal_hang_up()) {
        signal_hook::flag::register(signal, Arc::clone(&cancelled))?;
    }
    Ok(cancelled)
}

/// SIGHUP, unless it is ignored. Safe Rust cannot ask that, but a child inherits the answer.
#[cfg(unix)]
fn fatal_hang_up() -> Option<i32> {
    let mut child = std::process::Command::new("/bin/sh");
    let ended = child.args(["-c", "kill -s HUP $$"]).output().ok()?;
    std::os::unix::process::ExitStatusExt::signal(&ended.status)
}

#[cfg(not(unix))]
fn fatal_hang_up() -> Option<i32> {
    None
}

/// Prints `value` as JSON if `json` is set, and `text` if not.
pub(super) fn report(
    json: bool,
    value: &impl serde::Serialize,
    text: impl std::fmt::Display,
) -> std::io::Result<()> {
    if json {
        print_json(value)
    } else {
        print(disarm(&text.to_string()))
    }
}
