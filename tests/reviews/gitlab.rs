//! The Code Quality report, checked against the format that GitLab documents.

use secondwind::app::review::{Correctness, Format, Priority, Report};
use serde_json::{Value, json};

use crate::formats::{MARKUP, assessment, build_files, build_unlocated_assessment};

/// Parses `report`, which must have the fields of GitLab's "Code Quality report format".
/// GitLab publishes its schema only in its own source tree, so the constraints are restated here.
pub(crate) fn parse_issues(report: &str) -> Vec<Value> {
    let build_object = |properties: Value| {
        let required: Vec<_> = properties.as_object().unwrap().keys().collect();
        json!({"type": "object", "required": required, "properties": properties})
    };
    let text = json!({"type": "string", "minLength": 1});
    let schema = build_object(json!({
        "description": text, "check_name": text, "fingerprint": text,
        "severity": {"enum": ["info", "minor", "major", "critical", "blocker"]},
        "location": build_object(json!({
            "path": {"type": "string", "minLength": 1, "not": {"pattern": r"^\.?/"}},
            "lines": build_object(json!({"begin": {"type": "integer", "minimum": 1}})),
        })),
    }));
    let issues: Vec<Value> = serde_json::from_str(report).unwrap();
    for issue in &issues {
        jsonschema::validate(&schema, issue).unwrap();
    }
    issues
}

fn list_check_names(report: Report<'_>) -> Vec<Value> {
    let issues = parse_issues(&Format::Gitlab.render(report));
    issues
        .iter()
        .map(|issue| issue["check_name"].clone())
        .collect()
}

#[test]
fn a_finding_is_an_issue_at_its_lines_with_the_severity_of_its_priority() {
    let mut assessment = assessment("bug");
    for (priority, severity) in [
        (Priority::P0, "blocker"),
        (Priority::P1, "critical"),
        (Priority::P2, "major"),
        (Priority::P3, "minor"),
    ] {
        assessment.findings[0].priority = priority;
        let issues = parse_issues(&Format::Gitlab.render(Report::Current(&assessment)));
        assert_eq!(issues[0]["severity"], severity);
        assert_eq!(
            issues[0]["location"],
            json!({"path": "src/bug.rs", "lines": {"begin": 3, "end": 5}})
        );
    }
}

#[test]
fn only_an_approval_or_an_empty_change_is_an_empty_report() {
    let mut rejection = assessment("bug");
    let findings = std::mem::take(&mut rejection.findings);
    let mut approval = rejection.clone();
    approval.verdict = Correctness::Correct;

    for (report, expected) in [
        (Report::Current(&approval), &[][..]),
        (Report::Empty("nothing to review"), &[]),
        (Report::Current(&rejection), &["incorrect"]),
        (Report::Stale(&approval, "HEAD moved"), &["review-failed"]),
        (Report::Failed("at capacity"), &["review-failed"]),
        (
            Report::Partial(&findings, "at capacity"),
            &["review-failed", "P1"],
        ),
    ] {
        assert_eq!(list_check_names(report), expected);
    }
}

#[test]
fn findings_without_a_location_and_unreviewed_files_are_valid_issues() {
    let text = MARKUP.concat();
    let assessment = build_unlocated_assessment(&text);

    let report =
        Format::Gitlab.render_with_files(Report::Current(&assessment), &build_files(&text));

    let issues = parse_issues(&report);
    let severities: Vec<_> = issues.iter().map(|issue| &issue["severity"]).collect();
    assert_eq!(severities, ["critical", "major", "info", "info"]);
}
