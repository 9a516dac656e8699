//! The processes that live in a sandbox.

use secondwind::app::command::drill::sandbox::Sandbox;
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// Whether no process of ours is left.
pub(crate) fn is_resting(sandbox: &Sandbox) -> bool {
    // One look can miss both a hook that is leaving and the follower that it starts.
    (0..2).all(|_| count(sandbox, |process| process.name() == "secondwind") == 0)
}

/// Whether no process at all is left.
#[allow(dead_code, reason = "not every test binary asks")]
pub(crate) fn is_empty(sandbox: &Sandbox) -> bool {
    count(sandbox, |_| true) == 0
}

/// Sends `signal` to every process of ours.
#[allow(dead_code, reason = "not every test binary signals")]
pub(crate) fn signal_ours(sandbox: &Sandbox, signal: sysinfo::Signal) {
    count(sandbox, |process| {
        process.name() == "secondwind" && process.kill_with(signal).is_some()
    });
}

pub(crate) fn kill_all(sandbox: &Sandbox) {
    count(sandbox, Process::kill);
}

fn count(sandbox: &Sandbox, wanted: impl Fn(&Process) -> bool) -> usize {
    let mut system = System::new().unwrap();
    let details = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let home = format!("HOME={}", sandbox.home().display()).into();
    let alive = system
        .processes()
        .values()
        .filter(|process| process.status() != ProcessStatus::Zombie);
    alive
        .filter(|process| process.environ().contains(&home) && wanted(process))
        .count()
}
