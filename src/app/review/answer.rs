//! The JSON that a reviewer answers with.

use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Assessment, Correctness, Finding, Location, Priority};
use crate::drift::Pin;

/// Why a reviewer's last message is no judgement of the change.
#[derive(Debug, thiserror::Error)]
pub enum NotAReview {
    /// It holds no JSON object.
    #[error("the reviewer gave no verdict")]
    NoVerdict,
    /// Its JSON has another shape.
    #[error("the reviewer's answer is not a review: {0}")]
    Malformed(#[from] serde_json::Error),
}

/// The JSON Schema of an answer. It is strict, as providers require of an output schema.
pub fn schema() -> Value {
    let object = |properties: Value| {
        let names = properties.as_object().into_iter().flatten();
        let names: Vec<_> = names.map(|(name, _)| name).collect();
        json!({
            "type": "object", "properties": properties, "required": names,
            "additionalProperties": false,
        })
    };
    let [text, number, integer] = ["string", "number", "integer"].map(|kind| json!({"type": kind}));
    let lines = object(json!({"start": integer, "end": integer}));
    let finding = object(json!({
        "title": text,
        "body": text,
        "priority": {"type": "integer", "enum": [0, 1, 2, 3]},
        "confidence_score": number,
        "code_location": object(json!({"absolute_file_path": text, "line_range": lines})),
    }));
    object(json!({
        "findings": {"type": "array", "items": finding},
        "overall_explanation": text,
        "overall_correctness": {"type": "string", "enum": ["patch is correct", "patch is incorrect"]},
    }))
}

impl Assessment {
    /// Reads the last message of a reviewer who worked at the root of `pin`.
    pub fn parse(message: &str, pin: &Pin) -> Result<Self, NotAReview> {
        let (mut assessments, mut error) = (Vec::new(), NotAReview::NoVerdict);
        for object in find_json_objects(message) {
            match object.and_then(Answer::deserialize) {
                Ok(answer) => assessments.push(answer.convert_to_assessment(pin)),
                Err(cause) => error = cause.into(),
            }
        }
        // A reviewer may quote an approval from the change, which must not displace its own verdict.
        Self::merge(assessments).ok_or(error)
    }
}

/// Each outermost JSON object in `message`, since models put a code fence or prose around theirs.
fn find_json_objects(mut message: &str) -> impl Iterator<Item = serde_json::Result<Value>> {
    std::iter::from_fn(move || {
        let is_object = |index: &usize| message[index + 1..].trim_start().starts_with('"');
        let start = message
            .match_indices('{')
            .map(|(index, _)| index)
            .find(is_object)?;
        let mut values = serde_json::Deserializer::from_str(&message[start..]).into_iter();
        let value = values.next()?;
        message = &message[start + values.byte_offset().max(1)..];
        Some(value)
    })
}

impl Answer {
    fn convert_to_assessment(self, pin: &Pin) -> Assessment {
        let entries = self.findings.iter().filter(|entry| !entry.is_null());
        Assessment {
            verdict: self.overall_correctness.0,
            explanation: parse_text(&self.overall_explanation, pin),
            findings: entries.map(|entry| parse_finding(entry, pin)).collect(),
        }
    }
}

#[derive(Deserialize)]
struct Answer {
    /// Untyped, since not every provider enforces the schema, and one entry must not fail the rest.
    findings: Vec<Value>,
    overall_correctness: Ruling,
    #[serde(default)]
    overall_explanation: Value,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Ruling(Correctness);

impl TryFrom<String> for Ruling {
    type Error = &'static str;

    fn try_from(words: String) -> Result<Self, Self::Error> {
        let words = words.trim().trim_end_matches('.').to_lowercase();
        match words.trim_start_matches("patch is ") {
            "correct" => Ok(Self(Correctness::Correct)),
            "incorrect" => Ok(Self(Correctness::Incorrect)),
            _ => Err("the verdict is neither correct nor incorrect"),
        }
    }
}

/// Converts any JSON value to a finding. A field that is missing or invalid gets its default.
fn parse_finding(entry: &Value, pin: &Pin) -> Finding {
    let [mut title, mut body] = ["title", "body"].map(|key| parse_text(&entry[key], pin));
    if title.is_empty() {
        if body.is_empty() {
            body = parse_text(entry, pin);
        }
        body.lines()
            .next()
            .unwrap_or_default()
            .clone_into(&mut title);
    }
    let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
    let priority = (["priority", "severity"].iter())
        .find_map(|key| parse_priority(&entry[key]))
        .or_else(|| split_tag(&body, false).0);
    let (tag, title) = split_tag(&title, priority.is_none());
    let (location, unresolved_location) = parse_location(&entry["code_location"], pin);
    Finding {
        title,
        body,
        // Where the number and the tag disagree, a gate must see the worse one.
        priority: (priority.into_iter().chain(tag).min()).unwrap_or(Priority::P2),
        confidence: parse_number(&entry["confidence_score"]).map(|score| score.clamp(0.0, 1.0)),
        location,
        unresolved_location,
    }
}

/// A string's text, nothing for null, and the JSON of any other value.
fn parse_text(value: &Value, pin: &Pin) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => prose(text, pin),
        other => prose(&other.to_string(), pin),
    }
}

/// A finite number, which may be quoted.
fn parse_number(value: &Value) -> Option<f64> {
    let number = (value.as_f64()).or_else(|| value.as_str()?.trim().parse().ok());
    number.filter(|number| number.is_finite())
}

/// A number that is not negative, rounded down.
#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "the number is not negative, and the cast saturates"
)]
fn parse_unsigned(value: &Value) -> Option<u32> {
    let number = parse_number(value).filter(|number| *number >= 0.0);
    number.map(|number| number as u32)
}

fn parse_priority(value: &Value) -> Option<Priority> {
    if let Some(rank) = parse_unsigned(value) {
        return Some(u8::try_from(rank).map_or(Priority::P3, Priority::from));
    }
    let name = value.as_str()?.trim().to_lowercase();
    match name.as_str() {
        "blocker" | "critical" => Some(Priority::P0),
        "high" | "urgent" => Some(Priority::P1),
        "low" | "minor" | "nit" => Some(Priority::P3),
        name => split_tag(name, true).0,
    }
}

/// The location, or else the path of one that has no valid line.
fn parse_location(value: &Value, pin: &Pin) -> (Option<Location>, Option<String>) {
    let path = value["absolute_file_path"].as_str();
    let Some(path) = path.filter(|path| !path.is_empty()) else {
        return (None, None);
    };
    let path = relative(Path::new(path), pin);
    let [start, end] = ["start", "end"].map(|key| parse_unsigned(&value["line_range"][key]));
    let Some(start) = start else {
        return (None, Some(path));
    };
    let end = end.unwrap_or(start);
    let location = Location {
        path,
        start_line: start.min(end).max(1),
        end_line: start.max(end).max(1),
    };
    (Some(location), None)
}

/// Removes a tag such as `[P1]`, `P1:` or `**P1** -` from `title`. A bare `P1` can be an
/// identifier, so it is a tag only if `is_priority_missing`.
fn split_tag(title: &str, is_priority_missing: bool) -> (Option<Priority>, String) {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [
            r"^[*_]*[\[(]([Pp][0-3])[\])](?:\*\*)?(?: ?[:–—-] )?",
            r"^[*_]*([Pp][0-3])[*_]* ?(?::(?:\*\*)?|[–—|]|[.)-] )",
            r" [\[(](P[0-3])[\])]$",
            r"^[*_]*([Pp][0-3])[*_]*(?: |$)",
        ]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [delimited @ .., bare] = &*PATTERNS;
    let mut patterns = delimited.iter().chain(is_priority_missing.then_some(bare));
    let tagged = patterns.find_map(|pattern| {
        let priority = pattern.captures(title)?[1].parse().ok();
        Some((priority, pattern.replace(title, "").trim().to_owned()))
    });
    tagged.unwrap_or_else(|| (None, title.to_owned()))
}

/// `text` without the path of a snapshot, which is gone by the time that anyone reads it.
fn prose(text: &str, pin: &Pin) -> String {
    let text = text.trim();
    if pin.is_snapshot() {
        text.replace(&format!("{}{MAIN_SEPARATOR}", pin.root().display()), "")
    } else {
        text.to_owned()
    }
}

/// `path` from the top of the repository, or whole if it is not inside.
fn relative(path: &Path, pin: &Pin) -> String {
    let mut whole = PathBuf::new();
    for component in pin.root().join(path).components() {
        match component {
            Component::ParentDir => drop(whole.pop()),
            other => whole.push(other),
        }
    }
    let inside = whole.strip_prefix(pin.root());
    let shown = match inside.or_else(|_| whole.strip_prefix(pin.original_root())) {
        Ok(inside) if inside.as_os_str().is_empty() => Path::new("."),
        Ok(inside) => inside,
        Err(_) => &whole,
    };
    shown.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}
