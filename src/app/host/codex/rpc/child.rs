//! JSON lines over the pipes of a private `codex app-server`.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::Transport;
use crate::os::{kill_tree, shield};

/// How long the server gets to save its threads and stop its commands, once its input is closed.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(in crate::app::host::codex) struct ServerChild {
    process: process::Child,
    stdin: Option<ChildStdin>,
    lines: Receiver<String>,
    last_complaint: Receiver<String>,
}

impl ServerChild {
    /// Runs `command`, which names Codex, as an app-server.
    pub(in crate::app::host::codex) fn spawn(command: &mut Command) -> io::Result<Self> {
        // Shielded, so that Ctrl-C reaches only us and the turn can be interrupted in good order.
        let mut process = shield(command.arg("app-server"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (stdout, stderr) = process
            .stdout
            .take()
            .zip(process.stderr.take())
            .ok_or(io::ErrorKind::BrokenPipe)?;
        let (line_sender, lines) = mpsc::channel();
        let (complaint_sender, last_complaint) = mpsc::channel();
        thread::spawn(move || text_lines(stdout).try_for_each(|line| line_sender.send(line)));
        thread::spawn(move || {
            text_lines(stderr)
                .filter(|line| !line.trim().is_empty())
                .last()
                .map(|line| complaint_sender.send(line))
        });
        Ok(Self {
            stdin: process.stdin.take(),
            process,
            lines,
            last_complaint,
        })
    }

    fn exited(&self) -> io::Error {
        let complaint = self.last_complaint.recv_timeout(Duration::from_millis(200));
        io::Error::other(format!(
            "the app-server exited{}",
            complaint.map_or_default(|line| format!(": {line}"))
        ))
    }
}

impl Transport for ServerChild {
    fn send(&mut self, mut message: String) -> io::Result<()> {
        message.push('\n');
        let stdin = self.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        stdin
            .write_all(message.as_bytes())
            .map_err(|_| self.exited())
    }

    fn receive(&mut self, timeout: Duration) -> io::Result<Option<String>> {
        match self.lines.recv_timeout(timeout) {
            Ok(line) => Ok(Some(line)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(self.exited()),
        }
    }
}

impl Drop for ServerChild {
    fn drop(&mut self) {
        self.stdin = None;
        let deadline = Instant::now() + SHUTDOWN_GRACE;
        while deadline
            .checked_duration_since(Instant::now())
            .is_some_and(|left| self.lines.recv_timeout(left).is_ok())
        {}
        kill_tree(&mut self.process);
    }
}

fn text_lines(pipe: impl io::Read) -> impl Iterator<Item = String> {
    BufReader::new(pipe)
        .split(b'\n')
        .map_while(Result::ok)
        .map(|line| String::from_utf8_lossy(&line).into_owned())
}
