//! A review's outcome, for people and for CI.
//!
//! The change under review can steer what a model writes, so each format escapes all of it.

mod fingerprint;
mod github;
mod gitlab;
mod markdown;
mod sarif;
mod text;

use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use self::text::disarm;
use super::{Assessment, FileCoverage, FileStatus, Finding};

/// A way to print a review.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// Plain text.
    #[default]
    Text,
    /// Markdown, for a comment or a job's summary.
    Markdown,
    /// SARIF 2.1.0, for code scanning.
    Sarif,
    /// Workflow commands, which GitHub Actions shows as annotations.
    Github,
    /// A Code Quality report, which GitLab shows in a merge request.
    Gitlab,
}

/// How a review came out.
#[derive(Debug, Clone, Copy)]
pub enum Report<'a> {
    /// With a judgement of what was pinned.
    Current(&'a Assessment),
    /// With a judgement that may be of something else, for this reason.
    Stale(&'a Assessment, &'a str),
    /// With the findings of some parts and no verdict, since another part failed for this reason.
    Partial(&'a [Finding], &'a str),
    /// With nothing to judge, as this message says.
    Empty(&'a str),
    /// With no judgement, for this reason.
    Failed(&'a str),
}

impl Format {
    /// `report` in this format, for a review that has no list of files.
    pub fn render(self, report: Report<'_>) -> String {
        self.render_with_files(report, &[])
    }

    /// `report` in this format, with each of `files` that was not reviewed. Plain text is empty
    /// for [`Report::Failed`].
    pub fn render_with_files(self, report: Report<'_>, files: &[FileCoverage]) -> String {
        let mut unreviewed: Vec<_> = files.iter().collect();
        unreviewed.retain(|file| file.status != FileStatus::Reviewed);
        // These fail a review, so they come first in a list that a CI service may truncate.
        unreviewed.sort_by_key(|file| file.status != FileStatus::Unavailable);
        match self {
            Self::Text => text::render(report, &unreviewed),
            Self::Markdown => markdown::render(report, &unreviewed),
            Self::Sarif => sarif::render(report, &unreviewed),
            Self::Github => github::render(report, &unreviewed),
            Self::Gitlab => gitlab::render(report, &unreviewed),
        }
    }
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "text" => Ok(Self::Text),
            "markdown" => Ok(Self::Markdown),
            "sarif" => Ok(Self::Sarif),
            "github" => Ok(Self::Github),
            "gitlab" => Ok(Self::Gitlab),
            _ => Err("use text, markdown, sarif, github or gitlab"),
        }
    }
}

impl<'a> Report<'a> {
    fn assessment(self) -> Option<&'a Assessment> {
        match self {
            Self::Current(assessment) | Self::Stale(assessment, _) => Some(assessment),
            Self::Partial(..) | Self::Empty(_) | Self::Failed(_) => None,
        }
    }

    fn findings(self) -> &'a [Finding] {
        match self {
            Self::Current(assessment) | Self::Stale(assessment, _) => &assessment.findings,
            Self::Partial(findings, _) => findings,
            Self::Empty(_) | Self::Failed(_) => &[],
        }
    }

    fn is_success(self) -> bool {
        matches!(self, Self::Current(_) | Self::Empty(_))
    }

    /// What a reader must know before anything else, unless all is well.
    fn notice(self) -> Option<String> {
        match self {
            Self::Current(_) => None,
            Self::Stale(_, cause) => Some(stale_notice(cause)),
            Self::Partial(_, cause) => Some(format!(
                "INCOMPLETE: the review has no verdict, since a part of it failed: {cause}"
            )),
            Self::Empty(message) => Some(message.to_owned()),
            Self::Failed(cause) => Some(format!("The review has no verdict: {cause}")),
        }
    }

    /// What goes before a finding that is shown apart from the notice.
    fn mark(self) -> &'static str {
        match self {
            Self::Stale(..) => "STALE: ",
            _ => "",
        }
    }
}

/// The warning that goes before findings that are stale for this `cause`.
pub fn stale_notice(cause: &str) -> String {
    format!("STALE: these findings may not describe the repository: {cause}")
}
