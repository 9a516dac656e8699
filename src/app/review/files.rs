//! Which changed files a review covered.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Whether one changed file reached the reviewer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileCoverage {
    /// The path from the repository root, with `/`.
    pub path: String,
    /// Whether it was reviewed.
    pub status: FileStatus,
    /// Why it was not, where `status` alone does not say.
    pub reason: Option<String>,
}

/// The coverage of one changed file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileStatus {
    /// Every changed line was in a prompt that was answered.
    Reviewed,
    /// A flag or an attribute of the base excluded it.
    Excluded,
    /// Its content is not text.
    Binary,
    /// Its content could not be read, or the review of its part failed.
    Unavailable,
}

impl fmt::Display for FileCoverage {
    /// One line, as in `Cargo.lock (excluded: linguist-generated)`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match &self.reason {
            Some(reason) => format!("{} ({}: {reason})", self.path, self.status),
            None => format!("{} ({})", self.path, self.status),
        };
        f.pad(&text.replace('\n', r"\n"))
    }
}

impl fmt::Display for FileStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Reviewed => "reviewed",
            Self::Excluded => "excluded",
            Self::Binary => "binary",
            Self::Unavailable => "unavailable",
        })
    }
}
