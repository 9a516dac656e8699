//! Model-labelled errors and answers, in the format that `examples/score.rs` reads.

use std::collections::{BTreeMap, HashSet};

use secondwind::classify::{self, Failure, FailureClass};
use serde_json::Value;

use crate::now;

pub(crate) struct Case {
    pub(crate) text: String,
    pub(crate) is_message: bool,
    class: String,
    retry_after_ms: Option<u128>,
}

impl Case {
    fn verdict(&self) -> Option<Failure> {
        if self.is_message {
            classify::message(&self.text, now())
        } else {
            Some(classify::error(&self.text, now()))
        }
    }
}

/// The cases whose class and hint the rules give exactly.
pub(crate) fn all() -> Vec<Case> {
    parse(&[
        include_str!("cases.jsonl"),
        include_str!("batches/1.jsonl"),
        include_str!("batches/2.jsonl"),
        include_str!("batches/3.jsonl"),
        include_str!("batches/4.jsonl"),
    ])
}

fn parse(files: &[&str]) -> Vec<Case> {
    let case = |line| {
        let case: Value = serde_json::from_str(line).expect("each line is JSON");
        let field = |key| case[key].as_str().expect("the field is text").to_owned();
        Case {
            text: field("text"),
            is_message: field("channel") == "message",
            class: field("class"),
            retry_after_ms: case["retry_after_ms"].as_u64().map(u128::from),
        }
    };
    files
        .iter()
        .flat_map(|file| file.lines())
        .map(case)
        .collect()
}

/// These batches keep their first labels, also where the rules name another class of the same effect.
fn load_later_batches() -> Vec<Case> {
    parse(&[
        include_str!("batches/5.jsonl"),
        include_str!("batches/6.jsonl"),
        include_str!("batches/7.jsonl"),
        include_str!("batches/8.jsonl"),
        include_str!("batches/9.jsonl"),
        include_str!("batches/10.jsonl"),
        include_str!("batches/11.jsonl"),
        include_str!("batches/12.jsonl"),
    ])
}

/// A model that knew the rules wrote these, to reach the edges of each kind of failure and answer.
fn load_probes() -> Vec<Case> {
    parse(&[include_str!("probes.jsonl")])
}

#[test]
fn later_batches_get_the_right_action() {
    assert_right_actions(&load_later_batches());
}

#[test]
fn probes_get_the_right_action() {
    assert_right_actions(&load_probes());
}

/// Classes of the same effect on a retry still decide the fallback, the wait for a reset and the report.
#[test]
fn no_class_is_misjudged_more_often_than_recorded() {
    let mut mismatch_counts = BTreeMap::new();
    for case in load_later_batches().into_iter().chain(load_probes()) {
        if case
            .verdict()
            .map_or("none", |failure| failure.class.name())
            != case.class
        {
            *mismatch_counts.entry(case.class).or_insert(0) += 1;
        }
    }
    let limits = BTreeMap::from([
        ("auth", 14),
        ("capacity", 8),
        ("context", 9),
        ("invalid-request", 14),
        ("network", 41),
        ("policy", 1),
        ("quota", 9),
        ("rate-limit", 9),
        ("server", 31),
        ("stream", 30),
        ("unknown", 1),
        ("usage-limit", 5),
    ]);
    mismatch_counts.retain(|class, count| *count > *limits.get(class.as_str()).unwrap_or(&0));
    assert_eq!(mismatch_counts, BTreeMap::new());
}

fn assert_right_actions(cases: &[Case]) {
    let (transient, others): (Vec<_>, Vec<_>) = cases
        .iter()
        .partition(|case| FailureClass::named(&case.class).is_some_and(FailureClass::is_transient));
    let is_retried = |case: &&Case| case.verdict().is_some_and(|it| it.is_transient());
    let retried: Vec<_> = others
        .into_iter()
        .filter(is_retried)
        .map(|it| &it.text)
        .collect();
    assert!(retried.is_empty(), "{retried:#?}");
    let caught = transient.iter().copied().filter(is_retried).count();
    assert!(caught * 100 >= transient.len() * 95, "{caught} caught");
}

#[test]
fn a_short_answer_is_no_failure() {
    for answer in include_str!("answers.txt").lines() {
        assert_eq!(classify::message(answer, now()), None, "{answer}");
    }
}

#[test]
fn every_case_gets_its_class_and_hint() {
    let mistake = |case: &Case| {
        let verdict = case.verdict();
        let class = verdict
            .as_ref()
            .map_or("none", |failure| failure.class.name());
        let hint = verdict.as_ref().and_then(|failure| failure.retry_after);
        let right = class == case.class && hint.map(|hint| hint.as_millis()) == case.retry_after_ms;
        (!right).then(|| format!("{:?} is {}, not {verdict:?}", case.text, case.class))
    };
    let mistakes: Vec<_> = all().iter().filter_map(mistake).collect();
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

#[test]
fn every_rule_decides_some_case() {
    let used: HashSet<_> = all()
        .iter()
        .filter_map(|case| Some(case.verdict()?.rule))
        .collect();
    let idle: Vec<_> = classify::built_in_rules()
        .filter(|(name, _)| !used.contains(*name))
        .collect();
    assert_eq!(idle, []);
}

#[test]
fn permanent_rules_come_before_transient_ones() {
    let class = |(_, class)| class;
    let transient: Vec<_> = classify::built_in_rules()
        .map(class)
        .map(FailureClass::is_transient)
        .collect();
    assert!(transient.is_sorted());
    assert_eq!(
        (transient.first(), transient.last()),
        (Some(&false), Some(&true))
    );
}
