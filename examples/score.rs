//! Scores the classifier on labelled cases: `cargo run --example score -- CASES.jsonl`.
//!
//! Each line is a JSON object with `text`, `channel` (`error` or `message`), `class` (`none` for
//! an answer) and, if the text asks for a wait, `retry_after_ms`. The exit code is 1 when a case is
//! wrongly retried, a hint is wrong, fewer than 95% of the transient failures are caught, or fewer
//! than 90% of the cases get their class.

use std::collections::BTreeMap;
use std::error::Error;
use std::process::ExitCode;
use std::time::SystemTime;
use std::{env, fmt, fs};

use secondwind::classify::{self, Failure, FailureClass};
use serde_json::Value;

fn main() -> ExitCode {
    match run() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("score: {error}");
            ExitCode::from(2)
        }
    }
}

fn run() -> Result<bool, Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("give the path of a JSONL file")?;
    let cases = fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?;
    let mut score = Score::default();
    for (line, number) in cases.trim_start_matches('\u{feff}').lines().zip(1..) {
        if !line.trim().is_empty() {
            score
                .add(line)
                .map_err(|error| format!("{path}:{number}: {error}"))?;
        }
    }
    if score.classes.total == 0 {
        return Err(format!("{path} holds no cases").into());
    }
    println!("transient failures caught: {}", score.caught);
    println!("others left alone:         {}", score.left_alone);
    println!("right class:               {}", score.classes);
    for (label, tally) in &score.classes_by_label {
        println!("  {label:<25}{tally}");
    }
    println!("right wait hint, or none:  {}", score.hints);
    Ok(score.caught.reaches(95)
        && score.left_alone.reaches(100)
        && score.classes.reaches(90)
        && score.hints.reaches(100))
}

#[derive(Default)]
struct Score {
    caught: Tally,
    left_alone: Tally,
    classes: Tally,
    classes_by_label: BTreeMap<&'static str, Tally>,
    hints: Tally,
}

impl Score {
    fn add(&mut self, line: &str) -> Result<(), Box<dyn Error>> {
        let case: Value = serde_json::from_str(line)?;
        let field = |key| {
            case[key]
                .as_str()
                .ok_or(format!("`{key}` must be a string"))
        };
        let (text, now) = (field("text")?, SystemTime::now());
        let class = match field("class")? {
            "none" => None,
            name => Some(FailureClass::named(name).ok_or(format!("no class is named {name:?}"))?),
        };
        let got = match field("channel")? {
            "error" => Some(classify::error(text, now)),
            "message" => classify::message(text, now),
            _ => return Err("`channel` must be `error` or `message`".into()),
        };

        let retried = got.as_ref().is_some_and(Failure::is_transient);
        let right_action = if class.is_some_and(FailureClass::is_transient) {
            self.caught.count(retried)
        } else {
            self.left_alone.count(!retried)
        };
        let right_class = self
            .classes
            .count(got.as_ref().map(|got| got.class) == class);
        let label = class.map_or("none", FailureClass::name);
        let label_tally = self.classes_by_label.entry(label).or_default();
        label_tally.count(right_class);
        let hint = got
            .as_ref()
            .and_then(|got| got.retry_after)
            .map(|hint| hint.as_millis());
        let right_hint = self
            .hints
            .count(hint == case["retry_after_ms"].as_u64().map(u128::from));
        if !(right_action && right_class && right_hint) {
            println!("{text:?}\n  labelled {class:?}, got {got:?}");
        }
        Ok(())
    }
}

#[derive(Default)]
struct Tally {
    right: usize,
    total: usize,
}

impl Tally {
    fn count(&mut self, right: bool) -> bool {
        self.right += usize::from(right);
        self.total += 1;
        right
    }

    fn reaches(&self, percent: usize) -> bool {
        self.right * 100 >= self.total * percent
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.right, self.total)
    }
}
