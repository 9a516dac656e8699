//! Size-based rotation, for the diagnostic log and the logs of jobs.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::os::{append_private, create_private_dir};

/// A log file of this size is rotated before the next write.
pub(super) const MAX_FILE_BYTES: u64 = 1 << 20;

/// The file that the log at `path` is renamed to.
pub(super) fn get_rotated_path(path: &Path) -> PathBuf {
    path.with_added_extension("old")
}

/// Appends `lines` to the log at `path`. Returns whether a rotation discarded earlier lines.
///
/// The file is opened for each call, since another process may have rotated it.
pub(super) fn append_with_rotation(path: &Path, lines: &str) -> io::Result<bool> {
    create_private_dir(path.parent().ok_or(io::ErrorKind::NotFound)?)?;
    let mut has_discarded_lines = false;
    if fs::metadata(path).is_ok_and(|file| file.len() >= MAX_FILE_BYTES) {
        let rotated_path = get_rotated_path(path);
        has_discarded_lines = rotated_path.exists();
        fs::rename(path, rotated_path)?;
    }
    // One write, so that the lines of two processes do not interleave.
    append_private(path)?.write_all(lines.as_bytes())?;
    Ok(has_discarded_lines)
}
