//! Atomic writes and private directories.

use std::fs::File;
use std::io;
use std::path::Path;

/// Creates a directory, and any missing parents, that only its owner can enter.
pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    super::private_dir().recursive(true).create(path)
}

/// Calls `write` on a private temporary file beside `path`, and renames that to `path`.
pub(crate) fn replace_file(
    path: &Path,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let directory = path.parent().ok_or(io::ErrorKind::NotFound)?;
    create_private_dir(directory)?;
    let mut temporary_file = tempfile::NamedTempFile::new_in(directory)?;
    write(temporary_file.as_file_mut())?;
    // Closed first, since a program that is open for writing cannot be run.
    Ok(temporary_file.into_temp_path().persist(path)?)
}

/// Deletes the files in `directory` that were not modified within `age`. Errors are ignored.
pub(crate) fn remove_older_than(directory: &Path, age: std::time::Duration) {
    let get_age =
        |entry: &std::fs::DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        if get_age(&entry) > Some(age) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
