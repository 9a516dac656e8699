//! Runs a child as the foreground program, on Linux and macOS.

use std::io::{self, IsTerminal};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::spawn_detached;

/// Runs `command` with this process's standard streams, and forwards signals to it.
///
/// If this process is killed, the child receives `SIGTERM`.
pub fn run_in_foreground(command: &mut Command) -> io::Result<ExitStatus> {
    // Spawned before any handler is installed, so that it inherits the ignored signals.
    let mut child = command.spawn()?;
    let _guard = Guard::attach(&child);
    let caught = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(caught)?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        let for_child =
            |info: &libc::siginfo_t| info.si_signo != SIGCHLD && !is_terminal_signal(info);
        for info in signals.wait().filter(for_child) {
            if let Some(signal) = Signal::from_named_raw(info.si_signo) {
                // This fails only for a child that has just ended, which the loop then finds.
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}

/// Exits with the exit code or the signal in `status`.
pub fn exit_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        process::exit(128 + signal);
    }
    process::exit(status.code().unwrap_or(1))
}

/// Replaces this process with `command`. Returns only if `exec` fails.
pub fn replace_with(command: &mut Command) -> io::Error {
    command.exec()
}

/// Whether a terminal sent the signal, in which case the child has it already.
fn is_terminal_signal(info: &libc::siginfo_t) -> bool {
    // Only Linux distinguishes signals sent by the kernel from those sent by a process.
    let is_from_terminal = if cfg!(target_os = "linux") {
        info.si_code > 0
    } else {
        io::stdin().is_terminal()
    };
    matches!(info.si_signo, SIGINT | SIGQUIT) && is_from_terminal
}

/// A shell that terminates the child when its stdin closes, which happens if this process is
/// killed.
struct Guard(Child);

impl Guard {
    /// Returns `None` if no shell can be spawned. The child then runs unguarded.
    fn attach(child: &Child) -> Option<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#"read -r _; kill "$0""#, &child.id().to_string()]);
        spawn_detached(&mut shell, Stdio::piped()).ok().map(Self)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
