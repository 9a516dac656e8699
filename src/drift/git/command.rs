//! Runs git so that the caller's environment and settings cannot change its output.

use std::env;
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Output, Stdio};
use std::thread;

use crate::drift::ReadError;

/// Variables that say where git and its settings are. Other `GIT_` variables redirect the
/// repository, the index or the output, as they do inside a git hook.
const PRESERVED_VARIABLES: [&str; 5] = [
    "GIT_CONFIG_",
    "GIT_EXEC_PATH",
    "GIT_CEILING_DIRECTORIES",
    "GIT_DISCOVERY_ACROSS_FILESYSTEM",
    "GIT_SSH",
];

const SETTINGS: [&str; 2] = ["core.fsmonitor=", "core.quotePath=false"];

/// With other values for these, git can report an edited file as clean.
const STRICT_STAT_SETTINGS: [&str; 2] = ["core.trustctime=true", "core.checkStat=default"];

const BUFFER_BYTES: usize = 64 * 1024;

/// Keeps `command` from inheriting `GIT_DIR`, `GIT_INDEX_FILE` and the like, which git sets for
/// its hooks. A reviewer started so sees the repository that it runs in, as a pin does.
pub fn clear_git_variables(command: &mut Command) -> &mut Command {
    for (variable, _) in env::vars_os() {
        let text = variable.to_string_lossy();
        if text.starts_with("GIT_")
            && !PRESERVED_VARIABLES
                .iter()
                .any(|kept| text.starts_with(kept))
        {
            command.env_remove(&variable);
        }
    }
    command
}

/// One git invocation.
#[must_use]
pub(super) struct Git {
    name: &'static str,
    process: Command,
}

impl Git {
    /// Git in the repository at `root`, never in one above it.
    pub(super) fn new(root: &Path, name: &'static str) -> Self {
        Self::with_settings(&STRICT_STAT_SETTINGS, root, name).confine_to(root)
    }

    /// Git in a snapshot, where a file's size and mtime alone determine whether it is clean.
    pub(super) fn in_snapshot(root: &Path, name: &'static str) -> Self {
        Self::with_settings(&[], root, name).confine_to(root)
    }

    /// Git in whichever repository holds `directory`.
    pub(super) fn discover(directory: &Path, name: &'static str) -> Self {
        Self::with_settings(&STRICT_STAT_SETTINGS, directory, name)
    }

    fn confine_to(self, root: &Path) -> Self {
        self.env("GIT_CEILING_DIRECTORIES", root.parent().unwrap_or(root))
    }

    fn with_settings(settings: &[&str], directory: &Path, name: &'static str) -> Self {
        let mut process = Command::new("git");
        clear_git_variables(&mut process)
            .env("LC_ALL", "C")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_FLUSH", "0")
            // A replace ref would show other content than a push or a merge delivers.
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .arg("-C")
            .arg(directory)
            .args(
                SETTINGS
                    .iter()
                    .chain(settings)
                    .flat_map(|setting| ["-c", setting]),
            )
            .arg(name)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Self { name, process }
    }

    /// The subcommand.
    pub(super) const fn name(&self) -> &'static str {
        self.name
    }

    pub(super) fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.process.args(args);
        self
    }

    pub(super) fn env(mut self, variable: &str, value: impl AsRef<OsStr>) -> Self {
        self.process.env(variable, value);
        self
    }

    /// Empties these settings. Unlike `-c`, the environment can carry any name.
    pub(super) fn clear_settings(mut self, names: impl Iterator<Item: AsRef<OsStr>>) -> Self {
        let given = env::var("GIT_CONFIG_COUNT").ok();
        let mut count: u64 = given.and_then(|count| count.parse().ok()).unwrap_or(0);
        for name in names {
            self.process.env(format!("GIT_CONFIG_KEY_{count}"), name);
            self.process.env(format!("GIT_CONFIG_VALUE_{count}"), "");
            count = count.saturating_add(1);
        }
        self.env("GIT_CONFIG_COUNT", count.to_string())
    }

    /// Runs git and returns its stdout.
    pub(super) fn output(mut self) -> Result<Vec<u8>, ReadError> {
        let output = self.process.output().map_err(ReadError::Spawn)?;
        self.check_output(output)
    }

    /// Runs git and returns its single line of output, without the line terminator.
    pub(super) fn read_line(self) -> Result<Vec<u8>, ReadError> {
        let mut line = self.output()?;
        line.pop_if(|last| *last == b'\n');
        Ok(line)
    }

    /// Runs git and returns its output, or `None` if it exits with code 1.
    pub(super) fn read_optional_output(mut self) -> Result<Option<String>, ReadError> {
        let output = self.process.output().map_err(ReadError::Spawn)?;
        if output.status.code() == Some(1) {
            return Ok(None);
        }
        let text = self.check_output(output)?;
        Ok(Some(String::from_utf8_lossy(&text).trim_end().to_owned()))
    }

    /// Runs git with `input` on stdin and returns its stdout.
    pub(super) fn output_with_input(mut self, input: &[u8]) -> Result<Vec<u8>, ReadError> {
        let spawned = self.process.stdin(Stdio::piped()).spawn();
        let mut child = spawned.map_err(ReadError::Spawn)?;
        let stdin = child.stdin.take();
        let output = thread::scope(|scope| {
            // If the write fails, git has exited, and its status says why.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        });
        self.check_output(output.map_err(ReadError::Spawn)?)
    }

    /// Starts git for an exchange of requests and responses. Its standard error is discarded.
    pub(super) fn spawn_with_pipes(
        mut self,
    ) -> Result<(Child, ChildStdin, ChildStdout), ReadError> {
        self.process.stdin(Stdio::piped()).stderr(Stdio::null());
        let mut child = self.process.spawn().map_err(ReadError::Spawn)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (stdin, stdout) = pipes.ok_or(ReadError::Spawn(io::ErrorKind::BrokenPipe.into()))?;
        Ok((child, stdin, stdout))
    }

    /// As [`output`](Self::output), for megabytes of it.
    ///
    /// Git writes 4 KiB at a time, and each write to a pipe wakes the reader: some 900 context
    /// switches for a listing of 50,000 files. A temporary file needs none.
    pub(super) fn spool_output(mut self) -> Result<Box<dyn BufRead>, ReadError> {
        let Ok(mut file) = tempfile::tempfile() else {
            // A sandbox may allow no temporary file.
            return Ok(Box::new(io::Cursor::new(self.output()?)));
        };
        let stdout = file.try_clone().map_err(ReadError::Spawn)?;
        self.process.stdout(stdout);
        self.output()?;
        file.rewind().map_err(ReadError::Spawn)?;
        Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, file)))
    }

    fn check_output(&self, output: Output) -> Result<Vec<u8>, ReadError> {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let message =
            if let Some(line) = stderr.lines().find(|line| is_unreadable_path_warning(line)) {
                format!("{line}; make it readable, or have git ignore it")
            } else if output.status.success() {
                return Ok(output.stdout);
            } else if stderr.is_empty() {
                output.status.to_string()
            } else {
                stderr.trim().to_owned()
            };
        Err(ReadError::Git {
            command: self.name,
            message: message.replace(char::is_control, " "),
        })
    }
}

/// Git only warns, and still succeeds, when it cannot list a directory or stat a tracked file.
fn is_unreadable_path_warning(line: &str) -> bool {
    const CAUSES: [&str; 3] = [
        ": Permission denied",
        ": Input/output error",
        ": File name too long",
    ];
    line.starts_with("warning: could not open directory")
        || (!line.starts_with("warning: ") && CAUSES.iter().any(|cause| line.ends_with(cause)))
}

/// Joins `thread`, and propagates its panic to the caller.
pub(super) fn join_thread<T>(thread: thread::ScopedJoinHandle<'_, T>) -> T {
    let result = thread.join();
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
