//! Ancestor and child processes.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde::{Deserialize, Serialize};
use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

/// Configures a child that may outlive this process: it receives none of this process's signals and
/// inherits none of its files, so no reader of this process's pipes blocks on it.
///
/// Children that are started later do not get those files either.
pub fn detach(command: &mut Command) -> &mut Command {
    super::system::disable_inheritance();
    super::shield(command)
}

/// Spawns a [detached](detach) child whose output is discarded.
pub(crate) fn spawn_detached(command: &mut Command, stdin: Stdio) -> io::Result<Child> {
    detach(command)
        .stdin(stdin)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

/// Runs `command` to completion and returns its stdout. On failure, the error contains its stderr.
pub fn run(command: &mut Command) -> io::Result<String> {
    let name = command.get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|error| io::Error::other(format!("cannot run {name}: {error}")))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(io::Error::other(format!(
        "{name} failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    )))
}

/// A process that this one descends from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ancestor {
    pid: u32,
    started: u64,
    /// Its executable.
    pub program: PathBuf,
    /// Its arguments. They can contain a prompt, so they are not serialised.
    #[serde(skip)]
    pub arguments: Vec<std::ffi::OsString>,
}

impl Ancestor {
    /// The parent, or the parent of a shell in between, whose program's name starts with `name`.
    pub fn named(name: &str) -> Option<Self> {
        let mut system = System::new().ok()?;
        let mut pid = refresh_process(&mut system, sysinfo::get_current_pid().ok()?)?.parent()?;
        for _ in 0..2 {
            let process = refresh_process(&mut system, pid)?;
            if process.name().to_string_lossy().starts_with(name) {
                return Some(Self {
                    pid: pid.as_u32(),
                    started: process.start_time(),
                    program: process.exe()?.to_owned(),
                    arguments: process.cmd().iter().skip(1).cloned().collect(),
                });
            }
            pid = process.parent()?;
        }
        None
    }

    /// Whether it had started by `time`, with a tolerance of 2 s for the imprecision of start
    /// times.
    pub fn started_before(&self, time: std::time::SystemTime) -> bool {
        let since_epoch = time
            .duration_since(std::time::UNIX_EPOCH)
            .unwrap_or_default();
        self.started <= since_epoch.as_secs() + 2
    }

    /// Whether it still runs. A process that reuses its pid does not count.
    pub fn is_alive(&self) -> bool {
        let Ok(mut system) = System::new() else {
            return false;
        };
        // Start times are derived from the boot time, which can be read a second apart.
        refresh_process(&mut system, Pid::from_u32(self.pid)).is_some_and(|found| {
            found.start_time().abs_diff(self.started) <= 2
                && found.status() != ProcessStatus::Zombie
        })
    }
}

/// The variables that another of the user's processes was started with.
pub(crate) fn environment_of(pid: u32) -> Option<HashMap<String, String>> {
    let (mut system, pid) = (System::new().ok()?, Pid::from_u32(pid));
    let details = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
    let variables = system.process(pid)?.environ().iter();
    let pairs = variables.filter_map(|variable| variable.to_str()?.split_once('='));
    Some(
        pairs
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect(),
    )
}

fn refresh_process(system: &mut System, pid: Pid) -> Option<&Process> {
    let details = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_exe(UpdateKind::Always)
        .with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
    system.process(pid)
}
