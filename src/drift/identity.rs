//! The values that are compared to detect drift.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// The state of a repository, as far as a target depends on it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "camelCase"))]
pub struct Identity {
    /// HEAD, unless there is no commit yet.
    pub head: Option<CommitId>,
    /// The base of a branch target.
    pub base: Option<CommitId>,
    /// The contents of the working tree, or of the index for a staged target.
    pub working_tree: Option<Contents>,
}

/// A commit's full id. Being hexadecimal, it cannot be read as an option.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct CommitId(String);

impl CommitId {
    /// Accepts a full SHA-1 or SHA-256 id, in either letter case.
    pub fn parse(text: &str) -> Option<Self> {
        let valid = matches!(text.len(), 40 | 64) && text.bytes().all(|b| b.is_ascii_hexdigit());
        valid.then(|| Self(text.to_ascii_lowercase()))
    }

    pub(super) fn from_number(number: usize) -> Self {
        Self(format!("{number:012x}{:028}", 0))
    }

    /// The whole id.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The first twelve digits.
    pub fn short(&self) -> &str {
        &self.0[..12]
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for CommitId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("expected a full hexadecimal commit id"))
    }
}

/// The uncommitted part of a working tree.
///
/// Only the digest determines drift. The paths are used to report what changed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "camelCase"))]
pub struct Contents {
    digest: String,
    paths: BTreeMap<String, String>,
    more_paths: usize,
}

impl Contents {
    /// How many paths are kept, so that a pin stays small however dirty the tree is.
    pub const PATHS_MAX: usize = 256;

    /// Contents from a digest of everything, and a fingerprint for each path.
    pub fn new(digest: String, paths: BTreeMap<String, String>) -> Self {
        Self {
            digest,
            more_paths: paths.len().saturating_sub(Self::PATHS_MAX),
            paths: paths.into_iter().take(Self::PATHS_MAX).collect(),
        }
    }

    /// The digest of every path, kept or not.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The paths that are known to differ, in order.
    pub(super) fn list_changed_paths(&self, other: &Self) -> Vec<String> {
        let paths: BTreeSet<_> = self.paths.keys().chain(other.paths.keys()).collect();
        paths
            .into_iter()
            .filter(|path| self.covers(path) && other.covers(path))
            .filter(|path| self.paths.get(*path) != other.paths.get(*path))
            .cloned()
            .collect()
    }

    /// Whether `path` would have been kept, had it been dirty.
    fn covers(&self, path: &String) -> bool {
        self.more_paths == 0 || Some(path) <= self.paths.keys().next_back()
    }
}
