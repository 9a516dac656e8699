//! The differences between two identities.

use std::fmt;

use super::{CommitId, Contents, Identity, Target};

/// How many paths a message names.
const DISPLAYED_PATHS_MAX: usize = 5;

/// The ways in which a repository differs from its pin: always at least one.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Drift(Vec<Movement>);

/// One difference from the pin.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[cfg_attr(feature = "serde", serde(tag = "kind", rename_all = "kebab-case"))]
pub enum Movement {
    /// HEAD is another commit. `None` is a branch with no commits.
    Head {
        /// As pinned.
        from: Option<CommitId>,
        /// As it is now.
        to: Option<CommitId>,
    },
    /// The base is another commit.
    Base {
        /// The base's name.
        name: String,
        /// As pinned.
        from: Option<CommitId>,
        /// As it is now, or `None` when it was deleted.
        to: Option<CommitId>,
    },
    /// The uncommitted changes are different ones.
    WorkingTree {
        /// Paths known to differ. In a very dirty tree there may be others.
        paths: Vec<String>,
    },
    /// The staged changes are different ones.
    Index {
        /// Paths known to differ. If very many are staged there may be others.
        paths: Vec<String>,
    },
}

impl Drift {
    /// The differences from the pin.
    pub fn movements(&self) -> &[Movement] {
        &self.0
    }

    pub(super) fn check(target: &Target, pinned: &Identity, now: &Identity) -> Result<(), Self> {
        let mut moved = Vec::new();
        if pinned.head != now.head {
            moved.push(Movement::Head {
                from: pinned.head.clone(),
                to: now.head.clone(),
            });
        }
        if let Target::Branch { base } | Target::BranchAndWorkingTree { base } = target
            && pinned.base != now.base
        {
            moved.push(Movement::Base {
                name: base.clone(),
                from: pinned.base.clone(),
                to: now.base.clone(),
            });
        }
        let (before, after) = (pinned.working_tree.as_ref(), now.working_tree.as_ref());
        if before.map(Contents::digest) != after.map(Contents::digest) {
            let paths = before.zip(after).map(|(a, b)| a.list_changed_paths(b));
            let paths = paths.unwrap_or_default();
            moved.push(match target {
                Target::Staged => Movement::Index { paths },
                _ => Movement::WorkingTree { paths },
            });
        }
        if moved.is_empty() {
            Ok(())
        } else {
            Err(Self(moved))
        }
    }
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let movements: Vec<_> = self.0.iter().map(Movement::to_string).collect();
        f.write_str(&movements.join("; "))
    }
}

impl fmt::Display for Movement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn abbreviate_id(id: Option<&CommitId>) -> &str {
            id.map_or("no commit", CommitId::short)
        }
        let (what, from, to) = match self {
            Self::Head { from, to } => ("HEAD".to_owned(), from, to),
            Self::Base { name, to: None, .. } => return write!(f, "base {name:?} was deleted"),
            Self::Base { name, from, to } => (format!("base {name:?}"), from, to),
            Self::WorkingTree { paths } => return describe_paths("working tree", paths, f),
            Self::Index { paths } => return describe_paths("index", paths, f),
        };
        let (from, to) = (abbreviate_id(from.as_ref()), abbreviate_id(to.as_ref()));
        write!(f, "{what} moved from {from} to {to}")
    }
}

fn describe_paths(subject: &str, paths: &[String], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(f, "the {subject} changed")?;
    for (index, path) in paths.iter().take(DISPLAYED_PATHS_MAX).enumerate() {
        let separator = if index == 0 { ':' } else { ',' };
        write!(f, "{separator} {path:?}")?;
    }
    match paths.len().saturating_sub(DISPLAYED_PATHS_MAX) {
        0 => Ok(()),
        more => write!(f, " and {more} more"),
    }
}
