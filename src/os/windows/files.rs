//! Files on Windows.

use std::fs::{DirBuilder, File, Metadata};
use std::io;
use std::os::windows::fs::{symlink_dir, symlink_file};
use std::path::{Path, PathBuf};

/// A path as git prints it, which is UTF-8 here.
pub(crate) fn path_from_git(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

pub(crate) fn mode(metadata: &Metadata) -> u32 {
    metadata.permissions().readonly().into()
}

pub(crate) fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// The standard library cannot name an open file on Windows.
pub(crate) fn get_open_file_path(_file: &File) -> Option<PathBuf> {
    None
}

/// Windows has no executable bit.
#[allow(
    clippy::unnecessary_wraps,
    reason = "the signature is the same on Unix"
)]
pub(crate) fn set_executable(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub(crate) fn is_link_loop(error: &io::Error) -> bool {
    const ERROR_CANT_RESOLVE_FILENAME: i32 = 1921;
    error.raw_os_error() == Some(ERROR_CANT_RESOLVE_FILENAME)
}

pub(crate) fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        symlink_dir(from.read_link()?, to)
    } else {
        symlink_file(from.read_link()?, to)
    }
}

/// Inside the user's profile, a directory inherits permissions that keep others out.
pub(crate) fn private_dir() -> DirBuilder {
    DirBuilder::new()
}
