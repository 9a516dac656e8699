//! The port on a real repository, through the `git` program.

mod attributes;
mod command;
mod compare;
mod content;
mod delta;
mod diff;
mod digest;
mod export;
mod files;
mod filter;
mod git_dir;
mod index;
mod line_endings;
mod nesting;
mod objects;
mod outputs;
mod patch;
mod settings;
mod snapshot;
pub mod status;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use self::command::Git;
pub use self::command::clear_git_variables;
use self::digest::Reader;
use self::files::Node;
pub use self::filter::PathFilter;
use self::nesting::Nesting;
use self::status::{Kind, Scan};
use super::repository::DEFAULT_BRANCHES;
use super::{CommitId, Diff, Error, Pin, ReadError, Repository, Span, UsageError, WorkingTree};
use crate::os::path_from_git;

/// A repository on disk. Reading it takes no lock and writes nothing in it.
#[derive(Debug, Clone)]
pub struct GitRepository {
    root: PathBuf,
    outputs: Vec<String>,
    /// The root that links are read as leading into, so that another checkout has the same digest.
    pinned_root: PathBuf,
    is_snapshot: bool,
    /// The index of staged reviews, unless it is the repository's own.
    index_file: Option<PathBuf>,
    nesting: Nesting,
    /// Set by [`reusing_scans`](Self::reusing_scans).
    last_scan: Option<Arc<Mutex<Option<Scan>>>>,
}

impl GitRepository {
    /// The repository whose working tree holds `directory`.
    pub fn open(directory: &Path) -> Result<Self, Error> {
        let top = Git::discover(directory, "rev-parse").args(["--show-toplevel"]);
        let top = top.read_line().map_err(|error| match error {
            ReadError::Git { message, .. } => Error::from(UsageError::NotARepository {
                path: directory.to_owned(),
                reason: message,
            }),
            other => other.into(),
        })?;
        let root = path_from_git(&top);
        let root = dunce::canonicalize(&root).map_err(files::to_read_error(&root))?;
        Ok(Self::at(root))
    }

    /// The repository that `pin` was made in, read as it was then.
    pub fn of(pin: &Pin) -> Result<Self, Error> {
        Ok(Self::open(pin.root())?.read_as(pin))
    }

    /// This repository, read as `pin`'s was. See [`Pin::check_checkout`].
    #[must_use]
    pub fn read_as(mut self, pin: &Pin) -> Self {
        self.outputs.extend_from_slice(pin.outputs());
        self.is_snapshot = pin.is_snapshot() && pin.root() == self.root;
        pin.root().clone_into(&mut self.pinned_root);
        self
    }

    /// Lets [`read_change`](Self::read_change) reuse, once, the `git status` of the latest pin or
    /// check. The change is then of the pinned state only if a later check of that pin succeeds.
    #[must_use]
    pub fn reusing_scans(self) -> Self {
        let last_scan = Some(Arc::default());
        Self { last_scan, ..self }
    }

    /// Stores `scan` for reuse, if that is enabled, and returns the scan that was stored before.
    fn replace_last_scan(&self, scan: Option<Scan>) -> Option<Scan> {
        let mut last_scan = self.last_scan.as_ref()?.lock().ok()?;
        std::mem::replace(&mut last_scan, scan)
    }

    /// The main working tree of the repository at `root`: `root` itself, unless that is a linked
    /// worktree. `None` if git fails there.
    pub fn find_main_working_tree(root: &Path) -> Option<PathBuf> {
        let common = Git::new(root, "rev-parse").args(["--git-common-dir"]);
        let common =
            dunce::canonicalize(root.join(path_from_git(&common.read_line().ok()?))).ok()?;
        common.parent().map(Path::to_owned)
    }

    fn at(root: PathBuf) -> Self {
        Self {
            pinned_root: root.clone(),
            root,
            outputs: Vec::new(),
            is_snapshot: false,
            index_file: None,
            nesting: Nesting::default(),
            last_scan: None,
        }
    }

    /// The repository at `path`, which this one lists as `kind`, if one is checked out there.
    fn open_nested(&self, path: &[u8], kind: Kind) -> Result<Option<Self>, ReadError> {
        let root = self.root.join(path_from_git(path));
        if !matches!(Node::at(&root)?, Node::Repository) {
            return Ok(None);
        }
        Ok(Some(Self {
            nesting: self.nesting.enter(&root, kind)?,
            is_snapshot: self.is_snapshot,
            ..Self::at(root)
        }))
    }

    fn git(&self, command: &'static str) -> Git {
        self.nesting.disable_fetching(if self.is_snapshot {
            Git::in_snapshot(&self.root, command)
        } else {
            Git::new(&self.root, command)
        })
    }
}

impl Repository for GitRepository {
    fn root(&self) -> &Path {
        &self.root
    }

    fn outputs(&self) -> &[String] {
        &self.outputs
    }

    fn resolve(&self, revision: &str) -> Result<Option<CommitId>, ReadError> {
        if revision.starts_with(['-', '^']) || revision.contains('\0') {
            return Ok(None);
        }
        let commit = format!("{revision}^{{commit}}");
        let git = self.git("rev-parse").args(["--verify", "--quiet", &commit]);
        match git.read_optional_output() {
            // Git exits with a fatal error, not code 1, when an upstream or a reflog entry is
            // missing.
            Err(ReadError::Git { .. }) if revision.contains("@{") => Ok(None),
            answer => Ok(answer?.and_then(|id| CommitId::parse(&id))),
        }
    }

    fn default_branch(&self) -> Result<Option<String>, ReadError> {
        let mut candidates = vec!["refs/remotes/origin/HEAD".to_owned()];
        for place in ["refs/heads", "refs/remotes/origin"] {
            candidates.extend(DEFAULT_BRANCHES.map(|name| format!("{place}/{name}")));
        }
        let format = "--format=%(refname) \
            %(if)%(symref)%(then)%(symref:short)%(else)%(refname:short)%(end)";
        let git = self.git("for-each-ref").args([format]).args(&candidates);
        let found = git.read_optional_output()?.unwrap_or_default();
        Ok(candidates.iter().find_map(|candidate| {
            let mut refs = found.lines().filter_map(|line| line.split_once(' '));
            let (_, short) = refs.find(|(full, _)| full == candidate)?;
            Some(short.to_owned())
        }))
    }

    fn upstream(&self, branch: &str) -> Result<Option<String>, ReadError> {
        let name = branch
            .trim_start_matches("refs/")
            .trim_start_matches("heads/");
        let full = format!("refs/heads/{name}");
        let format = "--format=%(refname) %(upstream:short)";
        let found = self
            .git("for-each-ref")
            .args([format, &full])
            .read_optional_output()?;
        // The name is also a prefix, and a pattern.
        let found = found.unwrap_or_default();
        let mut refs = found.lines().filter_map(|line| line.split_once(' '));
        let exact = refs.find(|(name, upstream)| *name == full && !upstream.is_empty());
        Ok(exact.map(|(_, upstream)| upstream.to_owned()))
    }

    fn lacks_parent(&self, commit: &CommitId) -> Result<bool, ReadError> {
        // The object still names a parent that a shallow clone hides from other commands.
        let object = self.git("cat-file").args(["commit", commit.as_str()]);
        let object = object.output()?;
        let second_line = object.split(|byte| *byte == b'\n').nth(1);
        Ok(second_line.is_some_and(|line| line.starts_with(b"parent "))
            && self.resolve(&format!("{commit}^"))?.is_none())
    }

    fn merge_base(&self, a: &CommitId, b: &CommitId) -> Result<Option<CommitId>, ReadError> {
        let git = self.git("merge-base").args([a.as_str(), b.as_str()]);
        Ok(git
            .read_optional_output()?
            .and_then(|id| CommitId::parse(&id)))
    }

    fn working_tree(&self) -> Result<WorkingTree, ReadError> {
        let (tree, scan) = Reader::new(self).scan_working_tree()?;
        self.replace_last_scan(Some(scan));
        Ok(tree)
    }

    fn tracked_files(&self) -> Result<WorkingTree, ReadError> {
        Reader::new(self).without_untracked().working_tree()
    }

    fn staged_files(&self) -> Result<WorkingTree, ReadError> {
        self.digest_index()
    }

    fn has_changes(&self, span: &Span) -> Result<bool, ReadError> {
        let (Span::Between(_, tip) | Span::Commit(tip)) = span else {
            return Ok(self.diff(span, 0)? == Diff::TooLarge);
        };
        let base = self.find_base(span)?;
        let deltas = self.list_committed(base.as_ref(), Some(tip), &["--no-renames"])?;
        Ok(!deltas.is_empty())
    }

    fn diff(&self, span: &Span, bytes_max: usize) -> Result<Diff, ReadError> {
        self.read_diff(span, bytes_max)
    }
}
