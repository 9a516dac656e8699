//! The assessments of a change's parts, combined into one.

use secondwind::app::review::{Assessment, Correctness, Priority};

use crate::formats::{assessment, build_unlocated_assessment};

fn build_part(title: &str, priority: Priority) -> Assessment {
    let mut part = assessment(title);
    part.findings[0].priority = priority;
    part
}

fn build_part_without_findings(verdict: Correctness) -> Assessment {
    Assessment {
        verdict,
        explanation: format!("It is {verdict}."),
        findings: Vec::new(),
    }
}

#[test]
fn the_verdict_is_the_worst_and_repeats_are_removed() {
    let approval = build_part_without_findings(Correctness::Correct);
    let merged = Assessment::merge(vec![
        approval.clone(),
        build_part("leak", Priority::P3),
        build_part("race", Priority::P2),
        build_part("leak", Priority::P1),
        approval,
    ])
    .unwrap();

    assert_eq!(merged.verdict, Correctness::Incorrect);
    assert_eq!(merged.explanation, "It is correct.\n\nleak\n\nrace");
    let findings = merged.findings.iter();
    let findings: Vec<_> = findings
        .map(|finding| (&*finding.title, finding.priority))
        .collect();
    assert_eq!(findings, [("leak", Priority::P1), ("race", Priority::P2)]);
}

#[test]
fn findings_with_one_title_at_different_or_missing_locations_are_kept() {
    let mut parts = vec![assessment("leak"); 2];
    parts[1].findings[0].location.as_mut().unwrap().start_line = 1;
    parts.extend(vec![build_unlocated_assessment("leak"); 3]);
    parts[3].findings[0].body = "another cause".into();
    parts[4].findings[0].unresolved_location = Some("another file".into());

    assert_eq!(Assessment::merge(parts).unwrap().findings.len(), 5);
}

#[test]
fn a_single_part_is_unchanged() {
    let mut repeated = assessment("leak");
    repeated.findings.push(repeated.findings[0].clone());
    for part in [
        repeated,
        build_part_without_findings(Correctness::Incorrect),
    ] {
        assert_eq!(Assessment::merge(vec![part.clone()]), Some(part));
    }
    assert_eq!(Assessment::merge(Vec::new()), None);
}

#[test]
fn a_minor_finding_does_not_hide_another_part_s_incorrect_verdict() {
    let rejection = build_part_without_findings(Correctness::Incorrect);

    let merged = Assessment::merge(vec![build_part("typo", Priority::P3), rejection]).unwrap();

    assert_eq!(merged.count_at_least(Priority::P0), 1);
    assert_eq!(merged.findings[0].body, "It is incorrect.");
}
