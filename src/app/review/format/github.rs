//! Workflow commands of GitHub Actions.

use super::Report;
use super::text::list_unreviewed;
use crate::app::review::{FileCoverage, FileStatus, Finding, Priority};
use crate::app::text::printable;

pub(super) fn render(report: Report<'_>, unreviewed: &[&FileCoverage]) -> String {
    let mut commands = Vec::new();
    let mut add_summary = |level: &str, text: &str| {
        commands.push(format!("::{level} title=Review::{}", message(text)));
    };
    if let Some(notice) = report.notice() {
        add_summary(
            if report.is_success() {
                "notice"
            } else {
                "error"
            },
            &notice,
        );
    }
    if let Some(assessment) = report.assessment() {
        let verdict = format!("{}Verdict: {}", report.mark(), assessment.verdict);
        let level = if assessment.is_incorrect_without_findings() {
            "error"
        } else {
            "notice"
        };
        add_summary(level, &format!("{verdict}\n{}", assessment.explanation));
    }
    // One command for all files, before the findings: GitHub shows ten annotations of each level.
    if !unreviewed.is_empty() {
        let has_unavailable =
            (unreviewed.iter()).any(|file| file.status == FileStatus::Unavailable);
        let level = if has_unavailable { "warning" } else { "notice" };
        add_summary(level, &list_unreviewed(unreviewed));
    }
    let findings = report.findings().iter();
    commands.extend(findings.map(|finding| annotation(finding, report.mark())));
    commands.join("\n") + "\n"
}

fn annotation(finding: &Finding, mark: &str) -> String {
    let level = match finding.priority {
        Priority::P0 | Priority::P1 => "error",
        Priority::P2 => "warning",
        Priority::P3 => "notice",
    };
    let location = finding.location.as_ref().map(|location| {
        let (start, end) = (location.start_line, location.end_line);
        format!(
            "file={},line={start},endLine={end},",
            property(&location.path)
        )
    });
    let heading = format!("{mark}{}", finding.heading());
    format!(
        "::{level} {}title={}::{}",
        location.unwrap_or_default(),
        property(&heading),
        // The log shows only this part, and has the findings that get no annotation.
        message(&format!(
            "{}: {heading}\n{}",
            finding.describe_location(),
            finding.body
        )),
    )
}

fn message(text: &str) -> String {
    (printable(text.trim_end()).replace('%', "%25")).replace('\n', "%0A")
}

fn property(text: &str) -> String {
    message(text).replace(':', "%3A").replace(',', "%2C")
}
