//! Sockets, child processes and programs on Linux and macOS.

use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::{fs, io};

/// A connection to a local socket.
pub(crate) type Socket = std::os::unix::net::UnixStream;

/// Connects to the socket at `path`.
pub(crate) fn connect(path: &Path) -> io::Result<Socket> {
    // A socket's address holds only about 100 bytes, so a long path is often a link to a short one.
    Socket::connect(fs::canonicalize(path)?)
}

/// Puts the child in a new process group, so that it gets no signals meant for this process or its
/// terminal.
pub fn shield(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Sets close-on-exec on all descriptors above stderr, so that children do not inherit them.
pub(super) fn disable_inheritance() {
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
}

/// Kills the process group of an unreaped `child` that was configured with [`shield`].
pub(crate) fn kill_tree(child: &mut Child) {
    let _ = rustix::process::kill_process_group(
        rustix::process::Pid::from_child(child),
        rustix::process::Signal::KILL,
    );
    let _ = child.wait();
}

/// Quotes `arguments`, the first of which is the program, as a shell command line.
pub(crate) fn shell_line(arguments: &[&str]) -> Option<String> {
    shlex::try_join(arguments.iter().copied()).ok()
}

/// Does nothing, since a running program can be replaced or deleted here.
#[expect(clippy::unnecessary_wraps, reason = "it can fail on Windows")]
pub(crate) fn release_program(_program: &Path, _old_binary_directory: &Path) -> io::Result<()> {
    Ok(())
}

/// Makes `program` reachable as `link`.
pub(crate) fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, link)
}

/// Opens a file for appending. If it is new, only its owner can read it.
pub(crate) fn append_private(path: &Path) -> io::Result<fs::File> {
    let mut options = fs::File::options();
    options.append(true).create(true).mode(0o600).open(path)
}
