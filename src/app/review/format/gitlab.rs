//! GitLab's Code Quality report.

use serde_json::{Value, json};

use super::Report;
use super::fingerprint::{compute_fingerprints, hash_fields};
use crate::app::review::{FileCoverage, FileStatus, Finding, Location, Priority};
use crate::app::text::to_json;

/// The format has only a list of issues, and an empty one reads as approval. So a failure, a
/// rejection without findings and a file that was not reviewed are issues too.
pub(super) fn render(report: Report<'_>, unreviewed: &[&FileCoverage]) -> String {
    let mut issues = Vec::new();
    if let Some(notice) = report.notice().filter(|_| !report.is_success()) {
        issues.push(build_status_issue("review-failed", "blocker", ".", &notice));
    }
    if let Some(assessment) = report.assessment()
        && assessment.is_incorrect_without_findings()
    {
        let description = format!("{}{assessment}", report.mark());
        issues.push(build_status_issue(
            "incorrect",
            "blocker",
            ".",
            &description,
        ));
    }
    let findings = report.findings();
    for (finding, fingerprint) in findings.iter().zip(compute_fingerprints(findings)) {
        issues.push(build_finding_issue(finding, &fingerprint, report.mark()));
    }
    issues.extend(unreviewed.iter().map(|file| {
        let severity = match file.status {
            FileStatus::Unavailable => "major",
            _ => "info",
        };
        let description = format!("Not reviewed: {file}");
        build_status_issue("not-reviewed", severity, &file.path, &description)
    }));
    // A `Value` always serialises.
    to_json(&issues).unwrap_or_default() + "\n"
}

fn build_finding_issue(finding: &Finding, fingerprint: &str, mark: &str) -> Value {
    let severity = match finding.priority {
        Priority::P0 => "blocker",
        Priority::P1 => "critical",
        Priority::P2 => "major",
        Priority::P3 => "minor",
    };
    let root = Location::repository_root();
    let location = finding.location.as_ref().unwrap_or(&root);
    json!({
        "check_name": finding.priority.to_string(),
        "description": format!("{mark}{}", finding.describe_problem()),
        "fingerprint": fingerprint,
        "severity": severity,
        "location": {
            "path": location.path,
            "lines": {"begin": location.start_line, "end": location.end_line},
        },
    })
}

fn build_status_issue(check_name: &str, severity: &str, path: &str, description: &str) -> Value {
    json!({
        "check_name": check_name,
        "description": description,
        "fingerprint": hash_fields(&[check_name, path]),
        "severity": severity,
        "location": {"path": path, "lines": {"begin": 1}},
    })
}
