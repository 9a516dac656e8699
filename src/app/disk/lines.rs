//! Line counts of a repository's files, to check the locations of findings.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

/// Counts the lines of `path`, which is relative to `root`. Returns `None` unless it is a readable
/// file or a symbolic link inside `root`. A link is not followed: git stores it as one line.
pub fn count_lines(root: &Path, path: &str) -> Option<u32> {
    let path = root.join(path);
    let parent = path.parent()?.canonicalize().ok()?;
    if !parent.starts_with(root.canonicalize().ok()?) {
        return None;
    }
    let path = parent.join(path.file_name()?);
    let file_type = fs::symlink_metadata(&path).ok()?.file_type();
    if !file_type.is_file() {
        return file_type.is_symlink().then_some(1);
    }
    let mut reader = BufReader::new(File::open(path).ok()?);
    let mut line_count = 0_u32;
    while reader.skip_until(b'\n').ok()? > 0 {
        line_count = line_count.saturating_add(1);
    }
    Some(line_count)
}
