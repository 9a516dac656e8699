//! Distinguishes an edit from a file that `git status` lists only because of its line endings.

use std::path::Path;

use super::command::Git;
use super::files::Node;
use super::nesting::Nesting;
use super::status::Change;
use crate::drift::ReadError;
use crate::os::path_from_git;

/// A larger file counts as edited, and is not hashed again.
const FILE_BYTES_MAX: u64 = 8 * 1024 * 1024;

/// How many paths one command line takes. Windows allows it 32,767 characters.
const BATCH_SIZE: usize = 100;

/// Whether any of `changes` is more than a line-ending mismatch.
///
/// A mismatch is an unstaged file whose bytes are the index's blob, as they are or once converted.
pub(super) fn has_edits(
    root: &Path,
    nesting: Nesting,
    changes: &[Change<'_>],
) -> Result<bool, ReadError> {
    let candidates = changes.iter().map(|change| {
        let fields: Vec<_> = change.state.split(|byte| *byte == b' ').collect();
        match fields[..] {
            [b"1", b".M", _, _, index_mode, file_mode, _, id] if index_mode == file_mode => {
                Some((path_from_git(change.path), id))
            }
            _ => None,
        }
    });
    let Some(candidates) = candidates.collect::<Option<Vec<_>>>() else {
        return Ok(true);
    };
    // The first file is nearly always an edit, so it is hashed alone.
    let (first, rest) = candidates.split_at(candidates.len().min(1));
    for batch in first.chunks(1).chain(rest.chunks(BATCH_SIZE)) {
        for (path, _) in batch {
            if !matches!(Node::at(&root.join(path))?, Node::File(file) if file.len() <= FILE_BYTES_MAX)
            {
                return Ok(true);
            }
        }
        let mut differing: Vec<_> = batch.iter().collect();
        for options in [&["--no-filters", "--"][..], &["--"]] {
            let git = Git::new(root, "hash-object").args(options);
            let git = git.args(differing.iter().map(|(path, _)| path));
            // A file that cannot be hashed is reported when the digest reads it.
            let output = nesting
                .restrict_untrusted(root, git)?
                .output()
                .unwrap_or_default();
            let mut ids = output.split(|byte| *byte == b'\n');
            differing.retain(|(_, index_id)| ids.next() != Some(index_id));
        }
        if !differing.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}
