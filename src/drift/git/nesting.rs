//! The nesting depth and trust level of a repository.

use std::path::Path;

use super::command::Git;
use super::status::Kind;
use crate::drift::ReadError;
use crate::os::path_from_git;

/// How many levels of submodules and nested repositories are read.
const DEPTH_MAX: usize = 8;

/// A repository's depth and trust level. The default is the top-level repository.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Nesting {
    depth: usize,
    /// It is untracked, or inside an untracked repository. Git would run no command from its
    /// settings, and an archive or a sandboxed tool may have created it, so none is run here
    /// either.
    foreign: bool,
}

impl Nesting {
    /// The nesting of the repository at `path`, which this one lists as `kind`.
    pub(super) fn enter(self, path: &Path, kind: Kind) -> Result<Self, ReadError> {
        if self.depth == DEPTH_MAX {
            let (path, limit) = (path.to_owned(), DEPTH_MAX);
            return Err(ReadError::TooDeep { path, limit });
        }
        Ok(Self {
            depth: self.depth + 1,
            foreign: self.foreign || kind != Kind::Submodule,
        })
    }

    /// Configures `git` not to run a foreign repository's filters or fetch for it.
    pub(super) fn restrict_untrusted(self, root: &Path, git: Git) -> Result<Git, ReadError> {
        if !self.foreign {
            return Ok(git);
        }
        let names = Git::new(root, "config").args(["--list", "--show-scope", "--name-only", "-z"]);
        let names = names.output()?;
        let fields: Vec<_> = names.split(|byte| *byte == 0).collect();
        let filters = fields.as_chunks().0.iter().filter(|[scope, name]| {
            matches!(*scope, b"local" | b"worktree") && name.starts_with(b"filter.")
        });
        let git = git.clear_settings(filters.map(|[_, name]| path_from_git(name)));
        Ok(self.disable_fetching(git))
    }

    /// `git`, kept from fetching if the repository is foreign.
    pub(super) fn disable_fetching(self, git: Git) -> Git {
        if self.foreign {
            git.env("GIT_ALLOW_PROTOCOL", "")
        } else {
            git
        }
    }
}
