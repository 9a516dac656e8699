//! One problem that a reviewer reported.

use std::fmt;
use std::str::FromStr;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

/// One problem in a change. It displays as plain text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// The problem, in one line.
    pub title: String,
    /// When and why it goes wrong.
    pub body: String,
    /// How serious it is.
    pub priority: Priority,
    /// How sure the reviewer is, from 0 to 1, if it said.
    pub confidence: Option<f64>,
    /// The lines that it is about.
    #[serde(flatten, serialize_with = "serialize_location")]
    pub location: Option<Location>,
    /// What the reviewer gave as the location, if that does not exist, as in a deleted file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unresolved_location: Option<String>,
}

/// A range of lines in a file. It displays as `src/lib.rs:3-5`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    /// The path from the repository root, with `/`. It is absolute for a file outside the root.
    pub path: String,
    /// The first line, from 1.
    pub start_line: u32,
    /// The last line.
    pub end_line: u32,
}

/// How serious a finding is. The most serious sorts first, and is stored as 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "u8", from = "u8")]
pub enum Priority {
    /// It blocks a release.
    P0,
    /// It is urgent.
    P1,
    /// It should be fixed.
    P2,
    /// It is minor.
    P3,
}

impl Finding {
    /// The title, after its priority.
    pub(super) fn heading(&self) -> String {
        format!("[{}] {}", self.priority, self.title)
    }

    /// The location, or a statement that there is none.
    pub(super) fn describe_location(&self) -> String {
        match (&self.location, &self.unresolved_location) {
            (Some(location), _) => location.to_string(),
            (None, Some(reported)) => format!("no location (reported at {reported})"),
            (None, None) => "no location".to_owned(),
        }
    }

    /// The title and the body, for a format that has a separate, mandatory field for the location.
    pub(super) fn describe_problem(&self) -> String {
        let missing_location = self
            .location
            .is_none()
            .then(|| format!("This finding has {}.", self.describe_location()));
        let paragraphs = [&self.title, &self.body]
            .into_iter()
            .chain(&missing_location);
        let paragraphs = paragraphs
            .map(String::as_str)
            .filter(|text| !text.is_empty());
        paragraphs.collect::<Vec<_>>().join("\n\n")
    }

    /// The title's words in lower case, to compare the findings of separate requests.
    pub(super) fn normalize_title(&self) -> String {
        let title = self.title.replace('`', "").to_lowercase();
        let words: Vec<_> = title.trim_end_matches('.').split_whitespace().collect();
        words.join(" ")
    }
}

impl Location {
    /// The substitute for a missing location, since GitHub and GitLab reject a report without one.
    pub(super) fn repository_root() -> Self {
        Self {
            path: ".".to_owned(),
            start_line: 1,
            end_line: 1,
        }
    }
}

/// Writes each key as null for `None`, where `flatten` would omit the keys.
#[expect(clippy::ref_option, reason = "serde passes a reference to the field")]
fn serialize_location<S: Serializer>(
    location: &Option<Location>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let location = location.as_ref();
    let mut map = serializer.serialize_map(Some(3))?;
    map.serialize_entry("path", &location.map(|location| &location.path))?;
    map.serialize_entry("startLine", &location.map(|location| location.start_line))?;
    map.serialize_entry("endLine", &location.map(|location| location.end_line))?;
    map.end()
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  {}", self.heading(), self.describe_location())?;
        for line in self.body.lines() {
            let indent = if line.is_empty() { "" } else { "  " };
            write!(f, "\n{indent}{line}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.start_line)?;
        if self.end_line != self.start_line {
            write!(f, "-{}", self.end_line)?;
        }
        Ok(())
    }
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "P{}", u8::from(*self))
    }
}

impl FromStr for Priority {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.as_bytes() {
            [b'P' | b'p', digit @ b'0'..=b'3'] => Ok((digit - b'0').into()),
            _ => Err("use P0, P1, P2 or P3"),
        }
    }
}

impl From<u8> for Priority {
    fn from(rank: u8) -> Self {
        match rank {
            0 => Self::P0,
            1 => Self::P1,
            2 => Self::P2,
            _ => Self::P3,
        }
    }
}

impl From<Priority> for u8 {
    fn from(priority: Priority) -> Self {
        priority as Self
    }
}
