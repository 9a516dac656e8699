//! Sockets, child processes and programs on Windows.

use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Once;
use std::{io, ptr};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};

/// A placeholder type, since [`connect`] always fails.
pub(crate) type Socket = std::net::TcpStream;

/// Always fails: the standard library has no local sockets on Windows.
pub(crate) fn connect(_: &Path) -> io::Result<Socket> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Puts the child in a new process group, so that Ctrl-C and closing this console do not affect it.
pub fn shield(command: &mut Command) -> &mut Command {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW)
}

/// Keeps the handles that this process inherited from its children.
///
/// `Command` passes on every inheritable handle (rust-lang/rust#54760). A shell in between leaves
/// copies of its own pipes among them, so clearing the three standard handles is not enough.
pub(super) fn disable_inheritance() {
    // Windows has no documented list of a process's handles, but they are small multiples of four.
    const MAX_HANDLE: usize = 1 << 16;
    // Once only: a later pass could catch the pipes of a child that another thread is starting.
    static CLEAR_INHERIT_FLAGS: Once = Once::new();
    CLEAR_INHERIT_FLAGS.call_once(|| {
        for handle in (4..=MAX_HANDLE).step_by(4) {
            // SAFETY: the call touches no memory of ours, and fails on a number that is no handle.
            #[expect(
                unsafe_code,
                reason = "no safe wrapper takes a handle that may not exist"
            )]
            unsafe {
                SetHandleInformation(ptr::without_provenance_mut(handle), HANDLE_FLAG_INHERIT, 0);
            }
        }
    });
}

/// Kills the process tree of an unreaped `child` that was configured with [`shield`].
pub(crate) fn kill_tree(child: &mut Child) {
    let _ = Command::new("taskkill")
        .args(["/F", "/T", "/PID", &child.id().to_string()])
        .output();
    let _ = child.kill();
    let _ = child.wait();
}

/// Quotes `arguments`, the first of which is the program, as a PowerShell command line.
pub(crate) fn shell_line(arguments: &[&str]) -> Option<String> {
    let mut line = String::from("&");
    for argument in arguments {
        line.push(' ');
        if !argument.is_empty() && argument.chars().all(|c| c.is_ascii_alphabetic()) {
            line.push_str(argument);
            continue;
        }
        line.push('\'');
        for c in argument.chars() {
            // PowerShell ends a string at a curly quote too. Doubling a quote escapes it.
            let is_quote = matches!(c, '\'' | '\u{2018}'..='\u{201b}');
            line.extend(std::iter::repeat_n(c, 1 + usize::from(is_quote)));
        }
        line.push('\'');
    }
    (!line.contains('\0')).then_some(line)
}

/// Frees the path of `program` by moving it to `old_binary_directory`, which is on the same volume.
///
/// A running program cannot be replaced or deleted, but it can be renamed.
pub(crate) fn release_program(program: &Path, old_binary_directory: &Path) -> io::Result<()> {
    if program.exists() {
        std::fs::create_dir_all(old_binary_directory)?;
        std::fs::rename(
            program,
            old_binary_directory.join(format!("{:016x}.old", fastrand::u64(..))),
        )?;
    }
    Ok(())
}

/// Makes `program` reachable as `link`, by a copy, since only developer mode permits links.
pub(crate) fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    std::fs::copy(program, link).map(drop)
}

/// Opens a file for appending. If it is new, it inherits the permissions of the user's profile.
pub(crate) fn append_private(path: &Path) -> io::Result<std::fs::File> {
    std::fs::File::options()
        .append(true)
        .create(true)
        .open(path)
}
