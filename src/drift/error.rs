//! Errors from pinning a repository or checking a pin.

use std::io;
use std::path::PathBuf;

use super::{CommitId, Drift};

/// Why a review may not start, or its result is not current.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request is invalid.
    #[error(transparent)]
    Usage(#[from] UsageError),
    /// The target, described here, holds no change.
    #[error("nothing to review in {0}")]
    NothingToReview(String),
    /// The repository drifted. Pinning it again may succeed.
    #[error(transparent)]
    Drifted(#[from] Drift),
    /// The repository's state is unknown, which never counts as unchanged.
    #[error(transparent)]
    Read(#[from] ReadError),
}

/// An invalid request.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UsageError {
    /// The directory is not inside a working tree that git will use.
    #[error("{} is not in a git working tree ({reason}); run this inside one", path.display())]
    NotARepository {
        /// The directory.
        path: PathBuf,
        /// Git's error message.
        reason: String,
    },
    /// A scope that does not exist.
    #[error("unknown scope {0:?}; use auto, working-tree or branch")]
    UnknownScope(String),
    /// Two options that name different targets.
    #[error("{0} and {1} name different targets; give only one")]
    Contradictory(&'static str, &'static str),
    /// A base or commit that does not resolve.
    #[error("{0:?} does not name a commit; check the spelling, or fetch it")]
    UnknownRevision(String),
    /// A base that names both a tag and this branch, at different commits.
    #[error("the base names both a tag and a branch; give it in full, as in --base {0:?}")]
    AmbiguousBase(String),
    /// A branch review for which no base was found.
    #[error("cannot tell which branch is the default; name one with --base, or use --uncommitted")]
    NoDefaultBranch,
    /// A branch review before the first commit.
    #[error("the current branch has no commits yet; use --scope working-tree")]
    NoCommits,
    /// HEAD and the base have no commit in common.
    #[error("HEAD shares no history with {0:?}; in a shallow clone, run `git fetch --unshallow`")]
    NoSharedHistory(String),
    /// A commit's changes are unknown, since a shallow clone left out its parent.
    #[error("this shallow clone lacks the parent of {}; run `git fetch --deepen=1`", .0.short())]
    NoParent(CommitId),
    /// A pin was checked against a repository other than its own.
    #[error("the pin is of {}, not of {}; make a new one", pinned.display(), found.display())]
    OtherRepository {
        /// The pin's root.
        pinned: PathBuf,
        /// The repository's root.
        found: PathBuf,
    },
    /// A snapshot there would itself be a change to the working tree.
    #[error("a snapshot in {} would change the working tree; ignore that directory or use another", .0.display())]
    SnapshotInsideRepository(PathBuf),
    /// A path pattern is not a valid glob.
    #[error("{glob:?} is not a valid glob ({reason}); write it as in .gitignore")]
    InvalidGlob {
        /// The pattern.
        glob: String,
        /// The syntax error.
        reason: String,
    },
    /// The diff text of a change exceeds the limit.
    #[error(
        "the diff is about {bytes} bytes, over the limit of {bytes_max}; its largest files are {}; \
        narrow it with --exclude GLOB or --path GLOB, or raise --max-diff-size",
        format_file_sizes(largest_files)
    )]
    DiffTooLarge {
        /// The size of the diff. For a very large file it is estimated from the file's size.
        bytes: u64,
        /// The limit.
        bytes_max: u64,
        /// The paths with the largest diffs and their sizes in bytes, largest first.
        largest_files: Vec<(String, u64)>,
    },
}

fn format_file_sizes(files: &[(String, u64)]) -> String {
    let sizes = (files.iter()).map(|(path, size)| format!("{path:?} ({size} bytes)"));
    sizes.collect::<Vec<_>>().join(", ")
}

/// A failure to read, or to copy, a repository.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// Git did not start.
    #[error("cannot run git ({0}); check that it is installed and on PATH")]
    Spawn(io::Error),
    /// Git failed, skipped a path that it could not read, or printed malformed output.
    #[error("git {command} failed: {message}")]
    Git {
        /// The subcommand.
        command: &'static str,
        /// The error message.
        message: String,
    },
    /// A file that a reviewer might see cannot be read.
    #[error("cannot read {path:?} ({cause}); make it readable, or have git ignore it")]
    File {
        /// The file.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
    /// Repositories are nested beyond the depth limit.
    #[error("{path:?} is nested more than {limit} repositories deep; have git ignore it")]
    TooDeep {
        /// The first repository past the limit.
        path: PathBuf,
        /// How many levels are read.
        limit: usize,
    },
    /// A snapshot, or another copy of files, could not be written.
    #[error("cannot make a snapshot at {path:?}: {cause}")]
    Copy {
        /// The file being written.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
}
