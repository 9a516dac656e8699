//! Non-blocking access to files that may be deleted concurrently or may be special files.

use std::ffi::OsString;
use std::fs::Metadata;
use std::io::{self, ErrorKind, Read};
use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use tempfile::TempDir;

use super::command::join_thread;
use crate::drift::ReadError;
use crate::os;

/// Past this, more threads only wait for the disk.
const THREADS_MAX: usize = 8;

/// What is at a path, not following a final link.
pub(super) enum Node {
    Absent,
    File(Metadata),
    Link,
    Directory,
    Repository,
    /// A device, FIFO or socket, which is never opened.
    Special,
}

impl Node {
    pub(super) fn at(path: &Path) -> Result<Self, ReadError> {
        let metadata = ignore_not_found(path.symlink_metadata()).map_err(to_read_error(path))?;
        Ok(match metadata {
            None => Self::Absent,
            Some(metadata) if metadata.is_file() => Self::File(metadata),
            Some(metadata) if metadata.is_symlink() => Self::Link,
            Some(metadata) if !metadata.is_dir() => Self::Special,
            Some(_) => {
                match ignore_not_found(path.join(".git").metadata()).map_err(to_read_error(path))? {
                    Some(_) => Self::Repository,
                    None => Self::Directory,
                }
            }
        })
    }
}

/// Opens a regular file, or returns `None` if it was deleted. Reading stops at the size in
/// `metadata`, so neither a growing log nor an infinite pseudo-file can block it.
pub(super) fn open(path: &Path, metadata: &Metadata) -> io::Result<Option<impl Read + use<>>> {
    let Some(file) = ignore_not_found(os::open_without_waiting(path))? else {
        return Ok(None);
    };
    Ok(file
        .metadata()?
        .is_file()
        .then(|| file.take(metadata.len())))
}

/// The sorted entry names of `directory`, or none if it was deleted.
pub(super) fn list_entry_names(directory: &Path) -> io::Result<Vec<OsString>> {
    let entries = ignore_not_found(directory.read_dir())?
        .into_iter()
        .flatten();
    let names = entries.map(|entry| Ok(entry?.file_name()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(names)
}

/// Maps the errors of a missing path to `None`, and keeps other errors.
pub(super) fn ignore_not_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) if os::is_link_loop(&error) => Ok(None),
        other => other.map(Some),
    }
}

pub(super) fn to_read_error(path: &Path) -> impl FnOnce(io::Error) -> ReadError {
    |cause| ReadError::File {
        path: path.to_owned(),
        cause,
    }
}

pub(super) fn create_temporary_directory() -> Result<TempDir, ReadError> {
    TempDir::with_prefix("secondwind-").map_err(temporary_file_error)
}

pub(super) fn temporary_file_error(cause: io::Error) -> ReadError {
    let path = std::env::temp_dir();
    ReadError::Copy { path, cause }
}

/// Applies `work` to every item, on several threads. The results come in no particular order.
pub(super) fn map_in_parallel<T: Sync, U: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<U, ReadError> + Sync,
) -> Result<Vec<U>, ReadError> {
    let next = AtomicUsize::new(0);
    let worker = || -> Result<Vec<U>, ReadError> {
        let claimed = std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed)));
        let results: Result<_, _> = claimed.map(&work).collect();
        results.inspect_err(|_| next.store(items.len(), Ordering::Relaxed))
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let threads = cores.min(THREADS_MAX).min(items.len());
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(worker)).collect();
        let mut results = worker()?;
        for other in others {
            results.extend(join_thread(other)?);
        }
        Ok(results)
    })
}
