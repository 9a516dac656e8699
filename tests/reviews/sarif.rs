//! Our SARIF, before Microsoft's validator.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use secondwind::app::command::drill::npm::Package;
use secondwind::app::review::{Finding, Format, Priority, Report};
use secondwind::os::run;
use serde_json::{Value, json};

use crate::formats::{MARKUP, assessment, build_files, build_unlocated_assessment};

const VALIDATOR: Package = Package::new("@microsoft/sarif-multitool", "sarif-multitool", "5.11.0");

/// The names of the `logs` in which the validator finds an error by a rule of `rule_kind`.
fn errors(logs: &[(&str, String)], rule_kind: &str) -> Vec<String> {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let directory = tempfile::tempdir_in(scratch).unwrap();
    let mut validate = Command::new(VALIDATOR.fetch(scratch).unwrap());
    validate.current_dir(&directory).arg("validate");
    for (name, log) in logs {
        // Given the address of a schema, one of its rules would go and fetch it.
        let mut log: Value = serde_json::from_str(log).unwrap();
        log.as_object_mut().unwrap().remove("$schema");
        fs::write(
            directory.path().join(format!("{name}.sarif")),
            log.to_string(),
        )
        .unwrap();
        validate.arg(format!("{name}.sarif"));
    }
    validate
        .args(["--output", "verdict.json", "--level", "Error"])
        .args(["--rule-kind", rule_kind])
        .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
        .env("DOTNET_BUNDLE_EXTRACT_BASE_DIR", directory.path());
    let printed = run(&mut validate).unwrap();
    let verdict = fs::read_to_string(directory.path().join("verdict.json")).unwrap();
    let verdict: Value = serde_json::from_str(&verdict).unwrap();
    assert_eq!(
        verdict["runs"][0]["invocations"][0]["executionSuccessful"], true,
        "{printed}"
    );
    let lines = printed.lines().filter(|line| line.contains(": error "));
    // GH1013 reports the `$schema` that was removed above.
    let lines = lines.filter(|line| !line.contains("GH1013"));
    lines.map(str::to_owned).collect()
}

#[test]
fn every_outcome_is_valid_and_a_broken_log_is_not() {
    let (plain, odd) = (assessment("bug"), assessment(&MARKUP.concat()));
    let unlocated = build_unlocated_assessment("bug");
    let partial = Report::Partial(&plain.findings, "at capacity");
    let mut clean = plain.clone();
    clean.findings.clear();
    let sarif = |report| Format::Sarif.render(report);
    let broken = sarif(Report::Current(&plain)).replace(r#""startLine":3"#, r#""startLine":0"#);

    let logs = [
        ("plain", sarif(Report::Current(&plain))),
        ("odd", sarif(Report::Current(&odd))),
        ("unlocated", sarif(Report::Current(&unlocated))),
        (
            "partial",
            Format::Sarif.render_with_files(partial, &build_files("a b")),
        ),
        ("clean", sarif(Report::Current(&clean))),
        ("stale", sarif(Report::Stale(&plain, "HEAD moved"))),
        ("empty", sarif(Report::Empty("nothing to review"))),
        ("failed", sarif(Report::Failed("at capacity"))),
        ("broken", broken),
    ];

    // `Gh` selects the rules of GitHub code scanning. It must reject a failed review, since an empty
    // list of results would close every alert.
    for (rule_kind, expected) in [("Sarif", &["broken"][..]), ("Gh", &["failed", "broken"])] {
        let errors = errors(&logs, rule_kind).join("\n");
        let names = logs.iter().map(|(name, _)| *name);
        let rejected = names.filter(|name| errors.contains(&format!("{name}.sarif")));
        assert_eq!(rejected.collect::<Vec<_>>(), expected, "{errors}");
    }
}

#[test]
fn only_a_current_review_succeeds_and_a_failure_claims_no_results() {
    let found = assessment("a b");
    let run = |report| {
        let log: Value = serde_json::from_str(&Format::Sarif.render(report)).unwrap();
        let succeeded = log["runs"][0]["invocations"][0]["executionSuccessful"] == true;
        (succeeded, log["runs"][0]["results"].clone())
    };

    let (succeeded, results) = run(Report::Current(&found));
    assert!(succeeded && !run(Report::Stale(&found, "moved")).0);
    assert_eq!(
        results[0]["locations"][0]["physicalLocation"],
        json!({
            "artifactLocation": {"uri": "src/a%20b.rs", "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": 3, "startColumn": 1, "endLine": 5, "endColumn": 1},
        })
    );
    assert_eq!(run(Report::Empty("nothing")), (true, json!([])));
    assert_eq!(run(Report::Failed("outage")), (false, Value::Null));
}

#[test]
fn rules_and_results_have_the_properties_that_github_requires() {
    let printed = Format::Sarif.render(Report::Current(&build_unlocated_assessment("bug")));
    let log: Value = serde_json::from_str(&printed).unwrap();
    let run = &log["runs"][0];

    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        for key in ["shortDescription", "fullDescription", "help"] {
            assert_ne!(rule[key]["text"].as_str().unwrap(), "");
        }
    }
    let result = &run["results"][0];
    assert!(result["partialFingerprints"]["primaryLocationLineHash"].is_string());
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "."
    );
}

#[test]
fn fingerprints_survive_moved_lines_and_new_priorities_and_differ_between_findings() {
    let build_finding = |title: &str, path: &str, line: u32, priority| {
        let mut finding = assessment(title).findings.remove(0);
        let location = finding.location.as_mut().unwrap();
        (location.path, location.start_line, location.end_line) = (path.into(), line, line);
        Finding {
            priority,
            ..finding
        }
    };
    let before = [
        build_finding("Off by one", "a.rs", 3, Priority::P1),
        build_finding("Off by one", "a.rs", 30, Priority::P2),
        build_finding("Off by one", "b.rs", 3, Priority::P2),
        build_finding("Leaked handle", "a.rs", 3, Priority::P3),
    ];
    let after = [
        build_finding("Leaked `handle`.", "a.rs", 13, Priority::P0),
        build_finding("Off by one", "b.rs", 1, Priority::P1),
        build_finding("Off by one", "a.rs", 40, Priority::P1),
        build_finding("Off by one", "a.rs", 13, Priority::P3),
    ];
    for (format, list, key) in [
        (
            Format::Sarif,
            "/runs/0/results",
            "/partialFingerprints/primaryLocationLineHash",
        ),
        (Format::Gitlab, "", "/fingerprint"),
    ] {
        let [before, mut after] = [&before, &after].map(|findings| {
            let mut assessment = assessment("");
            assessment.findings = findings.to_vec();
            let report: Value =
                serde_json::from_str(&format.render(Report::Current(&assessment))).unwrap();
            let entries = report.pointer(list).unwrap().as_array().unwrap().iter();
            entries
                .map(|entry| entry.pointer(key).unwrap().to_string())
                .collect::<Vec<_>>()
        });
        after.reverse();
        assert_eq!(before, after);
        assert_eq!(before.iter().collect::<HashSet<_>>().len(), 4);
    }
}
