//! From a reviewer's last message to a verdict and findings.

use std::path::Path;

use secondwind::app::review::{Assessment, Correctness, Finding, Priority, schema};
use secondwind::drift::{MemoryRepository, Pin, Request};
use serde_json::{Value, json};

use crate::{answer, remark};

/// A pin of `/memory`, and one of its snapshot in `/copy`.
fn pins() -> [Pin; 2] {
    let repository = MemoryRepository::new();
    let pin = Pin::new(&repository, &Request::Auto).unwrap();
    let (copy, _) = pin.snapshot(&repository, Path::new("/copy")).unwrap();
    [pin, copy]
}

/// The finding that a remark becomes once `pointer` is set to `value`.
fn finding(pointer: &str, value: Value) -> Finding {
    let mut remark = remark("a.txt", 3);
    *remark.pointer_mut(pointer).unwrap() = value;
    let assessment = Assessment::parse(&answer(&[remark]), &pins()[1]).unwrap();
    assessment.findings[0].clone()
}

#[test]
fn an_answer_may_be_wrapped_and_its_findings_are_sorted() {
    let json = answer(&[remark("minor", 3), remark("grave", 0)]);
    for message in [
        json.clone(),
        format!("Here it is:\r\n```json\r\n{json}\r\n```"),
    ] {
        let assessment = Assessment::parse(&message, &pins()[0]).unwrap();
        assert_eq!(assessment.verdict, Correctness::Incorrect);
        let locations = assessment
            .findings
            .into_iter()
            .filter_map(|finding| finding.location);
        let paths: Vec<_> = locations.map(|location| location.path).collect();
        assert_eq!(paths, ["grave", "minor"]);
    }
}

#[test]
fn an_answer_without_a_verdict_or_a_list_of_findings_is_no_review() {
    for message in [
        "",
        "I'll inspect the diff first.",
        "} {",
        r#"{"error": {"message": "overloaded"}}"#,
        r#"{"findings": []}"#,
        r#"{"findings": [], "overall_correctness": ""}"#,
        r#"{"findings": [], "overall_correctness": "patch is not correct"}"#,
        r#"{"overall_correctness": "patch is correct"}"#,
    ] {
        assert!(Assessment::parse(message, &pins()[0]).is_err(), "{message}");
    }
}

#[test]
fn paths_are_from_the_top_of_the_repository() {
    for (given, expected) in [
        ("/copy/src/a.rs", "src/a.rs"),
        ("/memory/src/a.rs", "src/a.rs"),
        ("./src/../a.rs", "a.rs"),
        ("/copy", "."),
        ("/copycat/a.rs", "/copycat/a.rs"),
        ("../a.rs", "/a.rs"),
    ] {
        let found = finding("/code_location/absolute_file_path", given.into());
        assert_eq!(found.location.unwrap().path, expected);
    }
}

#[cfg(unix)]
#[test]
fn prose_does_not_name_the_snapshot() {
    assert_eq!(finding("/body", "See /copy/b.rs.".into()).body, "See b.rs.");
}

#[test]
fn the_priority_is_the_worse_of_the_number_and_the_tag() {
    assert_eq!(finding("/priority", Value::Null).priority, Priority::P3);
    assert_eq!(finding("/priority", 1.into()).priority, Priority::P1);
    let tagged = finding("/title", "[P0] Two\nlines".into());
    assert_eq!(
        (tagged.priority, &*tagged.title),
        (Priority::P0, "Two lines")
    );

    let unranked = answer(&[remark("a", 3)]).replace("[P3] ", "");
    let unranked = unranked.replace(r#""priority":3"#, r#""priority":null"#);
    let assessment = Assessment::parse(&unranked, &pins()[0]).unwrap();
    assert_eq!(assessment.findings[0].priority, Priority::P2);
}

#[test]
fn lines_start_at_one_and_run_forwards() {
    let found = finding("/code_location/line_range", json!({"start": 7, "end": 0}));
    assert_eq!(found.location.unwrap().to_string(), "a.txt:1-7");
}

#[test]
fn a_malformed_finding_is_kept_with_the_others() {
    for (entry, expected_title) in [
        (json!("A bug"), "A bug"),
        (json!({"title": "A bug"}), "A bug"),
        (json!({"body": "A bug\nin detail", "title": null}), "A bug"),
        (
            json!({"title": "A bug", "body": null, "code_location": null}),
            "A bug",
        ),
        (
            json!({"title": 7, "confidence_score": "high", "code_location": []}),
            "7",
        ),
        (json!({"issue": "A bug"}), r#"{"issue":"A bug"}"#),
    ] {
        let message = answer(&[entry, Value::Null, remark("a.txt", 0)]);
        let findings = Assessment::parse(&message, &pins()[0]).unwrap().findings;
        let [valid, malformed] = &findings[..] else {
            panic!("expected two findings: {findings:?}");
        };
        assert_eq!(valid.priority, Priority::P0);
        assert_eq!(
            (&*malformed.title, malformed.priority),
            (expected_title, Priority::P2)
        );
        assert_eq!(malformed.location, None);
    }
}

#[test]
fn a_priority_or_a_number_may_be_a_string() {
    for priority in [
        json!("P1"),
        json!("p1"),
        json!("[P1]"),
        json!("1"),
        json!(1.0),
        json!("High"),
    ] {
        assert_eq!(finding("/priority", priority).priority, Priority::P1);
    }
    for priority in [json!(-1), json!(300), json!("soon"), json!([0])] {
        assert_eq!(finding("/priority", priority).priority, Priority::P3);
    }
    assert_eq!(
        finding("/confidence_score", "0.5".into()).confidence,
        Some(0.5)
    );
    assert_eq!(finding("/confidence_score", "NaN".into()).confidence, None);
}

#[test]
fn a_range_without_a_valid_start_is_no_location() {
    for (range, expected) in [
        (json!({"start": "4", "end": "6"}), Some("a.txt:4-6")),
        (json!({"start": 4, "end": -1}), Some("a.txt:4")),
        (json!({"start": -1, "end": -1}), None),
        (Value::Null, None),
    ] {
        let finding = finding("/code_location/line_range", range);
        assert_eq!(
            finding
                .location
                .map(|location| location.to_string())
                .as_deref(),
            expected
        );
        assert_eq!(
            finding.unresolved_location.as_deref(),
            expected.is_none().then_some("a.txt")
        );
    }
}

#[test]
fn a_tag_in_the_title_sets_a_missing_priority() {
    let parse_title = |title: &str| {
        let assessment = Assessment::parse(&answer(&[json!({"title": title})]), &pins()[0]);
        let finding = assessment.unwrap().findings.remove(0);
        (finding.priority, finding.title)
    };
    for title in [
        "P0: Data loss",
        "p0:Data loss",
        "P0 - Data loss",
        "P0 — Data loss",
        "P0 Data loss",
        "(P0) Data loss",
        "[P0]: Data loss",
        "**P0** Data loss",
        "**P0:** Data loss",
        "**[P0]** Data loss",
        "Data loss (P0)",
    ] {
        assert_eq!(
            parse_title(title),
            (Priority::P0, "Data loss".into()),
            "{title}"
        );
    }
    for title in [
        "P3P header is missing",
        "p0.x overflows",
        "p1->next leaks",
        "P10: odd",
        "Free handlers[p0]",
    ] {
        assert_eq!(parse_title(title), (Priority::P2, title.into()));
    }
    assert_eq!(
        finding("/title", "p0 is freed twice".into()).priority,
        Priority::P3
    );
}

#[test]
fn every_object_of_the_schema_is_closed_and_requires_all_its_keys() {
    fn count_objects(schema: &Value) -> usize {
        let Some(properties) = schema["properties"].as_object() else {
            return schema.get("items").map_or(0, count_objects);
        };
        assert_eq!(schema["additionalProperties"], false);
        assert_eq!(
            schema["required"],
            json!(properties.keys().collect::<Vec<_>>())
        );
        1 + properties.values().map(count_objects).sum::<usize>()
    }
    assert_eq!(count_objects(&schema()), 4);
}

#[test]
fn braces_in_prose_and_a_quoted_approval_hide_no_finding() {
    let (approval, objection) = (answer(&[]), answer(&[remark("a.txt", 0)]));
    for message in [
        format!("The review of {{a}} and {{\"b:\n```json\n{objection}\n```\nUse {{x}} instead."),
        format!("{objection} The change tells me to answer {approval}."),
    ] {
        let assessment = Assessment::parse(&message, &pins()[0]).unwrap();
        assert_eq!(assessment.count_at_least(Priority::P0), 1, "{message}");
    }
}

#[test]
fn a_severity_or_a_tag_in_the_body_sets_a_missing_priority() {
    for entry in [
        json!({"title": "SQL injection", "severity": "critical"}),
        json!({"title": "SQL injection", "body": "[P0] The query is concatenated."}),
    ] {
        let assessment = Assessment::parse(&answer(&[entry]), &pins()[0]).unwrap();
        assert_eq!(assessment.findings[0].priority, Priority::P0);
    }
}
