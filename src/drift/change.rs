//! A change, file by file.

/// Every file that a [`Span`](super::Span) changes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Change {
    /// One entry for each path, in byte order.
    pub files: Vec<ChangedFile>,
}

/// One changed path.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ChangedFile {
    /// The path from the repository's top, with `/`. A renamed file has its new path.
    pub path: String,
    /// The file's diff, or why there is none.
    pub content: FileContent,
}

/// The diff of one file, or why there is none.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum FileContent {
    /// The whole unified diff, with its header. A file with committed, staged and unstaged changes
    /// has a `diff --git` section for each, in that order.
    Text(String),
    /// The path filter excludes the file, or the attributes of the change's base do.
    Excluded,
    /// Neither version of the file is text.
    Binary,
    /// The file may hold changed text that cannot be shown. The value is the reason and the remedy.
    Unavailable(String),
}
