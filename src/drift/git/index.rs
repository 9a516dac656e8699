//! The index that a staged review reads: the repository's own, or the one that a hook is given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use same_file::is_same_file;

use super::GitRepository;
use super::command::Git;
use super::delta::Unmerged;
use super::digest::{Hasher, encode_hex};
use crate::drift::{Contents, ReadError, Repository, WorkingTree};
use crate::os::path_from_git;

impl GitRepository {
    /// Reads staged changes from the index at `path`, the `GIT_INDEX_FILE` of a pre-commit hook.
    ///
    /// As in git, a relative `path` starts at the top of the working tree. An index in another
    /// repository's git directory is ignored: the hook is then that repository's.
    pub fn with_index_file(mut self, path: &Path) -> Result<Self, ReadError> {
        let path = self.root.join(path);
        let is_foreign = match path.parent().filter(|parent| parent.join("HEAD").exists()) {
            Some(parent) => !is_same_file(parent, self.find_git_directory()?).unwrap_or(false),
            // Git would read a missing index as one that deletes every file.
            None => !path.is_file(),
        };
        self.index_file = (!is_foreign).then_some(path);
        Ok(self)
    }

    /// A git command that reads the index of staged reviews.
    pub(super) fn create_index_command(&self, command: &'static str) -> Git {
        match &self.index_file {
            Some(path) => self.git(command).env("GIT_INDEX_FILE", path),
            None => self.git(command),
        }
    }

    /// HEAD, and the digest of the index entries that differ from it.
    pub(super) fn digest_index(&self) -> Result<WorkingTree, ReadError> {
        let head = self.resolve("HEAD")?;
        let git = self
            .create_index_command("diff-index")
            .args(["--no-renames"]);
        let (mut whole, mut paths) = (Hasher::default(), BTreeMap::new());
        for delta in self.list_staged(git, head.as_ref(), Unmerged::Fail)? {
            let mut hasher = Hasher::default();
            if let Some(entry) = &delta.new {
                hasher.update_field(entry.mode.to_le_bytes());
                hasher.update_field(entry.object_id.as_deref().unwrap_or_default());
            }
            let hash = hasher.finish();
            whole.update_field(delta.new_path()).update_field(hash);
            let path = String::from_utf8_lossy(delta.new_path()).into_owned();
            paths.insert(path, encode_hex(&hash[..6]));
        }
        Ok(WorkingTree {
            head,
            dirty: !paths.is_empty(),
            contents: Contents::new(encode_hex(&whole.finish()), paths),
        })
    }

    fn find_git_directory(&self) -> Result<PathBuf, ReadError> {
        let directory = self.git("rev-parse").args(["--git-dir"]).read_line()?;
        Ok(self.root.join(path_from_git(&directory)))
    }
}
