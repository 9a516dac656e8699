//! What the user asks to have reviewed, and what that resolves to.

use std::fmt;
use std::str::FromStr;

use super::{CommitId, UsageError};

/// Which changes to review.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    /// The working tree when it is dirty, else the branch.
    #[default]
    Auto,
    /// Staged, unstaged and untracked changes.
    WorkingTree,
    /// The commits that a base lacks.
    Branch,
}

impl FromStr for Scope {
    type Err = UsageError;

    fn from_str(name: &str) -> Result<Self, UsageError> {
        match name.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "working-tree" => Ok(Self::WorkingTree),
            "branch" => Ok(Self::Branch),
            _ => Err(UsageError::UnknownScope(name.to_owned())),
        }
    }
}

/// What the user asks to have reviewed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Request {
    /// The working tree when it is dirty, else the branch against the default branch.
    #[default]
    Auto,
    /// Staged, unstaged and untracked changes.
    WorkingTree,
    /// HEAD against this base, or against the default branch.
    Branch(Option<String>),
    /// The changes of this one commit.
    Commit(String),
    /// The changes that are staged in the index, and no others.
    Staged,
    /// The commits that the default branch lacks, and the uncommitted changes too. Before the first
    /// commit it is the working tree. With no default branch it is a usage error.
    BranchAndWorkingTree,
}

impl Request {
    /// The request that `--scope`, `--base` and `--commit` make together.
    pub fn from_flags(
        scope: Scope,
        base: Option<String>,
        commit: Option<String>,
    ) -> Result<Self, UsageError> {
        use UsageError::Contradictory;
        match (scope, base, commit) {
            (Scope::Auto, None, None) => Ok(Self::Auto),
            (Scope::WorkingTree, None, None) => Ok(Self::WorkingTree),
            (Scope::Auto | Scope::Branch, base, None) => Ok(Self::Branch(base)),
            (Scope::Auto, None, Some(commit)) => Ok(Self::Commit(commit)),
            (_, Some(_), Some(_)) => Err(Contradictory("--base", "--commit")),
            (_, None, Some(_)) => Err(Contradictory("--scope", "--commit")),
            (Scope::WorkingTree, Some(_), None) => {
                Err(Contradictory("--scope working-tree", "--base"))
            }
        }
    }
}

/// What a review is of. It is resolved once, when the pin is made.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(tag = "kind", rename_all = "kebab-case"))]
pub enum Target {
    /// Staged, unstaged and untracked changes.
    WorkingTree,
    /// The commits that HEAD has and the base lacks.
    Branch {
        /// The name of the base, which is checked for drift.
        base: String,
    },
    /// The changes of one commit.
    Commit {
        /// The commit.
        id: CommitId,
    },
    /// The changes that are staged in the index.
    Staged,
    /// The commits that HEAD has and the base lacks, and the uncommitted changes.
    BranchAndWorkingTree {
        /// The name of the base, which is checked for drift.
        base: String,
    },
}

impl Target {
    /// Whether unstaged and untracked changes are part of the target.
    pub const fn includes_working_tree(&self) -> bool {
        matches!(self, Self::WorkingTree | Self::BranchAndWorkingTree { .. })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WorkingTree => f.write_str("the working tree"),
            Self::Branch { base } => write!(f, "the branch against {base:?}"),
            Self::Commit { id } => write!(f, "commit {}", id.short()),
            Self::Staged => f.write_str("the staged changes"),
            Self::BranchAndWorkingTree { base } => {
                write!(f, "the branch against {base:?} and the working tree")
            }
        }
    }
}
