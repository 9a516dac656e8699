//! Runs a child as the foreground program, on Windows.

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::process::{self, Child, Command, ExitStatus};
use std::sync::Arc;
use std::{io, ptr};

use signal_hook::consts::{SIGBREAK, SIGINT};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject,
};

/// Runs `command` on this process's streams and console.
///
/// If this process is killed, the child is killed too.
pub fn run_in_foreground(command: &mut Command) -> io::Result<ExitStatus> {
    // The console sends Ctrl-C to the child too, and the child decides whether that ends it.
    for signal in [SIGINT, SIGBREAK] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    let mut child = command.spawn()?;
    let _guard = Guard::attach(&child);
    child.wait()
}

/// Ends this process with the child's code.
pub fn exit_like(status: ExitStatus) -> ! {
    process::exit(status.code().unwrap_or(1))
}

/// Runs `command` and exits with its exit code. Returns only if it cannot be spawned.
pub fn replace_with(command: &mut Command) -> io::Error {
    match run_in_foreground(command) {
        Ok(status) => exit_like(status),
        Err(error) => error,
    }
}

/// A job object that kills its processes when its handle closes, which happens if this process is
/// killed.
struct Guard(OwnedHandle);

#[expect(unsafe_code, reason = "the standard library has no job objects")]
impl Guard {
    /// Returns `None` if no job object can be created. The child then runs unguarded.
    fn attach(child: &Child) -> Option<Self> {
        // SAFETY: both arguments may be null, and the result is null or a handle that nobody else owns.
        let job =
            unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null())) };
        let guard = Self(job.try_into().ok()?);
        guard.set_limits(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE);
        // SAFETY: both handles are open for as long as they are borrowed.
        unsafe { AssignProcessToJobObject(guard.0.as_raw_handle(), child.as_raw_handle()) };
        Some(guard)
    }

    #[expect(clippy::cast_possible_truncation, reason = "the structure is small")]
    fn set_limits(&self, flags: u32) {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
        // SAFETY: the pointer and the size are those of the structure that this class of limits takes.
        unsafe {
            SetInformationJobObject(
                self.0.as_raw_handle(),
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size_of_val(&limits) as u32,
            );
        }
    }
}

impl Drop for Guard {
    /// Clears the limits, so that descendants survive the child's own exit, as they would without
    /// the job.
    fn drop(&mut self) {
        self.set_limits(0);
    }
}
