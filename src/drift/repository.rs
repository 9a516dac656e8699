//! The port through which the machine sees a repository.

use std::path::Path;

use super::{CommitId, Contents, Error, ReadError};

/// The usual names of a default branch, best first.
pub(super) const DEFAULT_BRANCHES: [&str; 3] = ["main", "master", "trunk"];

/// A repository as it is at the moment of each call. No method changes it.
pub trait Repository {
    /// The top of the working tree.
    fn root(&self) -> &Path;

    /// The files that the caller itself writes, from the root. No reading includes them.
    fn outputs(&self) -> &[String] {
        &[]
    }

    /// The commit that a revision such as `HEAD` or `main` names, if it names one.
    fn resolve(&self, revision: &str) -> Result<Option<CommitId>, ReadError>;

    /// The branch that work is usually merged into, if one can be found.
    fn default_branch(&self) -> Result<Option<String>, ReadError>;

    /// The branch that `branch` tracks, if it tracks one.
    fn upstream(&self, branch: &str) -> Result<Option<String>, ReadError> {
        let _ = branch;
        Ok(None)
    }

    /// Whether `commit` has a parent that a shallow clone left out.
    fn lacks_parent(&self, commit: &CommitId) -> Result<bool, ReadError> {
        let _ = commit;
        Ok(false)
    }

    /// The best common ancestor of two commits, if they have one.
    fn merge_base(&self, a: &CommitId, b: &CommitId) -> Result<Option<CommitId>, ReadError>;

    /// HEAD and everything uncommitted.
    fn working_tree(&self) -> Result<WorkingTree, ReadError>;

    /// The same without untracked files. By default it is the whole working tree.
    fn tracked_files(&self) -> Result<WorkingTree, ReadError> {
        self.working_tree()
    }

    /// HEAD and the staged changes. By default every change to a tracked file counts as staged.
    fn staged_files(&self) -> Result<WorkingTree, ReadError> {
        self.tracked_files()
    }

    /// Whether `span` holds any change. By default that is whether its diff has any text.
    fn has_changes(&self, span: &Span) -> Result<bool, ReadError> {
        Ok(self.diff(span, 0)? == Diff::TooLarge)
    }

    /// The changes in `span`, if their text fits in `bytes_max`.
    fn diff(&self, span: &Span, bytes_max: usize) -> Result<Diff, ReadError>;
}

/// A repository that can be copied. See [`Pin::snapshot`](super::Pin::snapshot).
pub trait Freeze: Repository + Sized {
    /// Copies the repository to `directory`, which must not exist yet, and calls `confirm`.
    /// If either fails, nothing is left behind.
    fn freeze(
        &self,
        directory: &Path,
        confirm: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error>;

    /// The same, with the files of `commit` in place of the working tree's. By default it is
    /// [`freeze`](Self::freeze).
    fn freeze_at(
        &self,
        commit: &CommitId,
        directory: &Path,
        confirm: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let _ = commit;
        self.freeze(directory, confirm)
    }

    /// The same, with the staged files in place of the working tree's. By default it is
    /// [`freeze`](Self::freeze).
    fn freeze_staged(
        &self,
        directory: &Path,
        confirm: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        self.freeze(directory, confirm)
    }
}

/// One scan of a working tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WorkingTree {
    /// HEAD, unless there is no commit yet.
    pub head: Option<CommitId>,
    /// Whether anything is staged, modified or untracked, other than an empty untracked file
    /// or a line-ending mismatch.
    pub dirty: bool,
    /// The digest.
    pub contents: Contents,
}

/// The two ends of a diff.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Span {
    /// From HEAD to the index, on to the working tree, and the untracked files' content.
    Uncommitted,
    /// From the first commit to the second.
    Between(CommitId, CommitId),
    /// From a commit's first parent, or from nothing, to that commit.
    Commit(CommitId),
    /// From HEAD to the index.
    Staged,
    /// From this commit to HEAD, and on as [`Uncommitted`](Self::Uncommitted).
    BranchAndWorkingTree(CommitId),
}

/// The text of some changes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Diff {
    /// All of it.
    Text(String),
    /// It does not fit the limit, or holds text that cannot be shown.
    TooLarge,
}

impl Diff {
    /// `text`, unless it is longer than `bytes_max`.
    pub fn within(bytes_max: usize, text: String) -> Self {
        if text.len() <= bytes_max {
            Self::Text(text)
        } else {
            Self::TooLarge
        }
    }
}
