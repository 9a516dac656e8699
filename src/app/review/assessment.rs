//! A reviewer's judgement of a change.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Finding, Priority};

/// All that a reviewer said. It displays as plain text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    /// Whether the change is right as a whole.
    pub verdict: Correctness,
    /// Why.
    pub explanation: String,
    /// The problems, most serious first.
    pub findings: Vec<Finding>,
}

/// Whether a change is right as a whole. The worse verdict is the greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Correctness {
    /// It breaks nothing, though it may have small faults.
    Correct,
    /// It has a bug.
    Incorrect,
}

impl Assessment {
    /// Combines the assessments of a change's `parts`, or returns `None` if there are none. The
    /// verdict is the worst. A finding that several parts report is kept once, at its worst priority.
    pub fn merge(parts: Vec<Self>) -> Option<Self> {
        let verdict = parts.iter().map(|part| part.verdict).max()?;
        let has_findings = parts.iter().any(|part| !part.findings.is_empty());
        let (mut explanations, mut findings) = (Vec::new(), Vec::<Finding>::new());
        let mut indices = HashMap::<_, usize>::new();
        for mut part in parts {
            // Otherwise another part's minor finding would let this verdict pass `--fail-on`.
            if has_findings && part.is_incorrect_without_findings() {
                part.findings.push(part.convert_verdict_to_finding());
            }
            let part_start = findings.len();
            for finding in part.findings {
                // Without a location, the body also distinguishes findings with the same title.
                let body = finding.location.is_none().then(|| finding.body.clone());
                let key = (finding.describe_location(), finding.normalize_title(), body);
                let index = *indices.entry(key).or_insert(findings.len());
                if index >= part_start {
                    findings.push(finding);
                } else if finding.priority < findings[index].priority {
                    findings[index] = finding;
                }
            }
            if !part.explanation.is_empty() && !explanations.contains(&part.explanation) {
                explanations.push(part.explanation);
            }
        }
        findings.sort_by_key(|finding| finding.priority);
        Some(Self {
            verdict,
            explanation: explanations.join("\n\n"),
            findings,
        })
    }

    /// Removes each location that does not exist. `count_lines` takes a location's path, and
    /// returns `None` unless that is a file of the reviewed tree.
    pub fn resolve_locations(&mut self, mut count_lines: impl FnMut(&str) -> Option<u32>) {
        let mut line_counts = HashMap::new();
        for finding in &mut self.findings {
            let Some(location) = &mut finding.location else {
                continue;
            };
            let line_count = line_counts
                .entry(location.path.clone())
                .or_insert_with_key(|path| count_lines(path));
            match *line_count {
                // Line 1 also addresses an empty file. A range may include the end of the file.
                Some(line_count) if location.start_line <= line_count.max(1) => {
                    location.end_line = location.end_line.min(line_count.saturating_add(1));
                }
                _ => {
                    finding.unresolved_location = Some(location.to_string());
                    finding.location = None;
                }
            }
        }
    }

    /// How many findings are of `priority` or worse.
    pub fn count_at_least(&self, priority: Priority) -> usize {
        let findings = self.findings.iter();
        findings.filter(|found| found.priority <= priority).count()
    }

    /// Whether the reviewer rejected the change without a priority that a threshold could accept.
    pub fn is_incorrect_without_findings(&self) -> bool {
        self.verdict == Correctness::Incorrect && self.findings.is_empty()
    }

    fn convert_verdict_to_finding(&self) -> Finding {
        Finding {
            title: "A part of the change is incorrect, and its reviewer listed no finding".into(),
            body: self.explanation.clone(),
            priority: Priority::P0,
            confidence: None,
            location: None,
            unresolved_location: None,
        }
    }
}

impl fmt::Display for Assessment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Verdict: {}", self.verdict)?;
        if !self.explanation.is_empty() {
            write!(f, "\n{}", self.explanation)?;
        }
        for finding in &self.findings {
            write!(f, "\n\n{finding}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Correctness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Correct => "correct",
            Self::Incorrect => "incorrect",
        })
    }
}
