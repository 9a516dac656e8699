//! Plain text.

use super::Report;
use crate::app::review::FileCoverage;
use crate::app::text::printable;

pub(super) fn render(report: Report<'_>, unreviewed: &[&FileCoverage]) -> String {
    let mut blocks = Vec::from_iter(report.notice());
    match report {
        Report::Current(assessment) | Report::Stale(assessment, _) => {
            blocks.push(assessment.to_string());
        }
        Report::Partial(findings, _) => blocks.extend(findings.iter().map(ToString::to_string)),
        Report::Empty(_) if !unreviewed.is_empty() => {}
        // The caller prints the cause on standard error.
        Report::Empty(_) | Report::Failed(_) => return String::new(),
    }
    if !unreviewed.is_empty() {
        blocks.push(list_unreviewed(unreviewed));
    }
    disarm(&printable(&blocks.join("\n\n"))) + "\n"
}

/// A heading, and an indented line for each of `files`.
pub(super) fn list_unreviewed(files: &[&FileCoverage]) -> String {
    let lines: Vec<_> = files.iter().map(ToString::to_string).collect();
    format!("Not reviewed:\n  {}", lines.join("\n  "))
}

/// `text`, made safe for a CI log. Runners obey a line that starts with `::`, or that holds `##[`
/// or `##vso[`.
pub fn disarm(text: &str) -> String {
    let text = text.replace("##[", r"##\[").replace("##vso[", r"##vso\[");
    let lines = text.split_inclusive('\n').map(|line| {
        let is_command = line.trim_start().starts_with("::");
        line.replacen("::", r"\::", is_command.into())
    });
    lines.collect()
}
