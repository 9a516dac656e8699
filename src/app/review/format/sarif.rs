//! SARIF 2.1.0.

use std::path::Path;

use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use super::Report;
use super::fingerprint::compute_fingerprints;
use crate::app::review::{FileCoverage, FileStatus, Finding, Location, Priority};
use crate::app::text::to_json;

/// Each priority is a rule, with its level and its meaning.
const RULES: [(Priority, &str, &str); 4] = [
    (Priority::P0, "error", "A problem that blocks a release."),
    (Priority::P1, "error", "An urgent problem."),
    (Priority::P2, "warning", "A problem that should be fixed."),
    (Priority::P3, "note", "A minor problem."),
];

const RULE_HELP: &str = "A model reported this in a code review. Check the claim against the code, \
    then fix the code or dismiss the alert.";

pub(super) fn render(report: Report<'_>, unreviewed: &[&FileCoverage]) -> String {
    let rules = RULES.map(|(priority, level, meaning)| {
        json!({
            "id": priority.to_string(),
            "shortDescription": {"text": meaning},
            "fullDescription": {"text": format!("{meaning} The reviewer gave it priority {priority}, on a scale from P0 to P3.")},
            "help": {"text": RULE_HELP},
            "defaultConfiguration": {"level": level},
        })
    });
    let succeeded = report.is_success();
    let level = if succeeded { "note" } else { "error" };
    let notices = report.notice().into_iter();
    let notices = notices.map(|notice| json!({"level": level, "message": message(&notice)}));
    let notices = notices.chain(unreviewed.iter().map(|file| describe_unreviewed(file)));
    let mut run = json!({
        "tool": {"driver": {
            "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION"), "rules": rules,
        }},
        "invocations": [{
            "executionSuccessful": succeeded,
            "toolExecutionNotifications": notices.collect::<Value>(),
        }],
    });
    // An empty list says that nothing was found, so a failure has no list at all.
    if succeeded || report.assessment().is_some() || !report.findings().is_empty() {
        let findings = report.findings().iter();
        run["results"] = (findings.zip(compute_fingerprints(report.findings())))
            .map(|(finding, fingerprint)| result(finding, &fingerprint, report.mark()))
            .collect();
    }
    if let Some(assessment) = report.assessment() {
        run["properties"] = json!({
            "verdict": assessment.verdict, "explanation": assessment.explanation,
            "stale": !succeeded,
        });
    }
    let log = json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    });
    // A `Value` always serialises. CI runners obey `##[` anywhere in a line of their log.
    to_json(&log).unwrap_or_default().replace("##", r"#\u0023") + "\n"
}

fn describe_unreviewed(file: &FileCoverage) -> Value {
    json!({
        "level": if file.status == FileStatus::Unavailable { "warning" } else { "note" },
        "message": message(&format!("Not reviewed: {file}")),
        "locations": [{"physicalLocation": {"artifactLocation": artifact(&file.path)}}],
    })
}

fn result(finding: &Finding, fingerprint: &str, mark: &str) -> Value {
    let rule = usize::from(u8::from(finding.priority));
    let root = Location::repository_root();
    let location = finding.location.as_ref().unwrap_or(&root);
    json!({
        "ruleId": finding.priority.to_string(),
        "ruleIndex": rule,
        "level": RULES[rule].1,
        "message": message(&format!("{mark}{}", finding.describe_problem())),
        "locations": [{"physicalLocation": {
            "artifactLocation": artifact(&location.path),
            // GitHub lists both columns as required, and a reviewer gives none.
            "region": {
                "startLine": location.start_line, "startColumn": 1,
                "endLine": location.end_line, "endColumn": 1,
            },
        }}],
        // GitHub reads no other key of this object.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        "properties": {"priority": finding.priority, "confidence": finding.confidence},
    })
}

fn artifact(path: &str) -> Value {
    let encode = |name: &str| byte_serialize(name.as_bytes()).collect::<String>();
    let uri = path.split('/').map(encode).collect::<Vec<_>>().join("/");
    let uri = uri.replace('+', "%20");
    if Path::new(path).has_root() {
        json!({"uri": format!("file:///{}", uri.trim_start_matches('/'))})
    } else {
        json!({"uri": uri, "uriBaseId": "%SRCROOT%"})
    }
}

/// In a message, `{0}` is a placeholder and `[text](target)` is a link.
fn message(text: &str) -> Value {
    let text = text.trim_end().replace('{', "{{").replace('}', "}}");
    json!({"text": text.replace("](", "] (")})
}
