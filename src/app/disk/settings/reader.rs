//! Finds each setting's value, and keeps account of where it came from.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use toml_edit::{Item, TableLike, Value};

use super::{Origin, SettingsFile, Source, value, variable_name};
use crate::FailureClass;
use crate::fallback::Choice;

pub(super) struct SettingsReader<'a> {
    file: &'a SettingsFile,
    env: &'a dyn Fn(&str) -> Option<String>,
    origins: Vec<Origin>,
}

/// One kind of number: how it is read, and how a complaint describes it.
struct Quantity {
    parse: fn(&str) -> Option<f64>,
    name: &'static str,
}

const NUMBER: Quantity = Quantity {
    parse: value::number,
    name: "a number",
};
const COUNT: Quantity = Quantity {
    parse: value::whole_number,
    name: "a whole number",
};
const SECONDS: Quantity = Quantity {
    parse: value::seconds,
    name: "a time such as \"90s\" or \"2h\", in seconds",
};

impl<'a> SettingsReader<'a> {
    pub(super) fn new(file: &'a SettingsFile, env: &'a dyn Fn(&str) -> Option<String>) -> Self {
        Self {
            file,
            env,
            origins: Vec::with_capacity(20),
        }
    }

    pub(super) fn number(&mut self, key: &str, default: f64, range: RangeInclusive<f64>) -> f64 {
        self.quantity(key, &NUMBER, range)
            .unwrap_or_else(|| self.in_force(default))
    }

    pub(super) fn duration(
        &mut self,
        key: &str,
        default: Duration,
        range: RangeInclusive<Duration>,
    ) -> Duration {
        let range = range.start().as_secs_f64()..=range.end().as_secs_f64();
        let seconds = self.quantity(key, &SECONDS, range);
        Duration::from_secs_f64(seconds.unwrap_or_else(|| self.in_force(default.as_secs_f64())))
    }

    pub(super) fn count(&mut self, key: &str, default: u32, range: RangeInclusive<u32>) -> u32 {
        self.limit(key, range)
            .unwrap_or_else(|| self.in_force(default))
    }

    /// A count that has no default.
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "it is a whole number within a range of u32"
    )]
    pub(super) fn limit(&mut self, key: &str, range: RangeInclusive<u32>) -> Option<u32> {
        let range = f64::from(*range.start())..=f64::from(*range.end());
        Some(self.quantity(key, &COUNT, range)? as u32)
    }

    pub(super) fn switch(&mut self, key: &str) -> bool {
        let on = self.scalar(key, value::switch, || "true or false".to_owned());
        self.in_force(u8::from(on == Some(true))) == 1
    }

    pub(super) fn path(&mut self, key: &str) -> Option<PathBuf> {
        self.scalar(key, value::path, || "an absolute path".to_owned())
    }

    pub(super) fn backup(&mut self, key: &str) -> Choice {
        let expected = || "one model's name, \"auto\" or \"none\"".to_owned();
        match self.scalar(key, value::backup, expected) {
            Some(choice) => choice,
            // The user has said something about the model, so a guess could go against their wish.
            None if self.origins.last().is_some_and(|it| it.problem.is_some()) => {
                Choice::parse(self.in_force("none"))
            }
            None => Choice::Unset,
        }
    }

    pub(super) fn command(&mut self, key: &str) -> Vec<String> {
        let Some(item) = self.file_item(key) else {
            return Vec::new();
        };
        match strings(item) {
            Some(words) if item.is_array() => {
                self.in_force(format!("{words:?}"));
                return words;
            }
            _ if item.as_bool() == Some(false) => {}
            _ => self.complain(r#"it was ignored; write a list such as ["notify-send", "Codex"]"#),
        }
        Vec::new()
    }

    pub(super) fn patterns(&mut self, key: &str) -> Vec<(FailureClass, String)> {
        let Some(item) = self.file_item(key) else {
            return Vec::new();
        };
        if !item.is_table_like() {
            self.complain(format!("it was ignored; write it as a [{key}] table"));
        }
        let mut patterns = Vec::new();
        for (name, item) in item.as_table_like().into_iter().flat_map(TableLike::iter) {
            match (FailureClass::named(&name.replace('_', "-")), strings(item)) {
                (Some(class), Some(regexes)) => {
                    patterns.extend(regexes.into_iter().map(|regex| (class, regex)));
                }
                _ => self.complain(format!(
                    "{name:?} was ignored; give a failure class a list of strings, and put other keys above [{key}]"
                )),
            }
        }
        self.in_force(patterns.len());
        patterns
    }

    /// The accounts, with one more for each key of the file that was not used.
    pub(super) fn finish(mut self) -> Vec<Origin> {
        let mut seen = vec![false; self.origins.len()];
        for (name, _) in self.file.entries() {
            let mut known = self.origins[..seen.len()].iter();
            let problem = match known.position(|origin| is_same_key(name, &origin.key)) {
                None => "there is no such setting; check its spelling",
                Some(at) if seen[at] => "it is set twice, and the first counts; remove one",
                Some(at) => {
                    seen[at] = true;
                    continue;
                }
            };
            self.open_account(name, Source::File);
            self.complain(problem);
        }
        self.origins
    }

    fn quantity(&mut self, key: &str, kind: &Quantity, range: RangeInclusive<f64>) -> Option<f64> {
        let (low, high) = range.into_inner();
        let expected = || format!("{} from {low} to {high}", kind.name);
        let number = self.scalar(key, kind.parse, expected)?;
        if !(low..=high).contains(&number) {
            self.complain(format!("{number} was clamped; use {}", expected()));
        }
        // No range goes below zero, and `abs` turns -0 into 0.
        Some(self.in_force(number.clamp(low, high).abs()))
    }

    /// A single value, from the environment or else the file. `None` if it is unset or unreadable.
    fn scalar<T>(
        &mut self,
        key: &str,
        parse: fn(&str) -> Option<T>,
        expected: impl Fn() -> String,
    ) -> Option<T> {
        let variable = (self.env)(&variable_name(key)).filter(|text| !text.trim().is_empty());
        let (text, source) = match (variable, self.item(key)) {
            (Some(text), _) => (Ok(text), Source::Environment),
            (None, Some(item)) => (scalar_text(item).ok_or(item.type_name()), Source::File),
            (None, None) => (Ok(String::new()), Source::Default),
        };
        self.open_account(key, source);
        let written = match text.as_deref().map(str::trim) {
            Ok("") => return None,
            Ok(text) => match parse(text) {
                Some(value) => {
                    self.in_force(text);
                    return Some(value);
                }
                None => format!("{text:?}"),
            },
            Err(kind) => format!("the {kind}"),
        };
        self.complain(format!("{written} was ignored; use {}", expected()));
        None
    }

    /// A list or a table, which only the file can hold.
    fn file_item(&mut self, key: &str) -> Option<&'a Item> {
        let item = self.item(key)?;
        self.open_account(key, Source::File);
        Some(item)
    }

    fn item(&self, key: &str) -> Option<&'a Item> {
        let (_, item) = (self.file.entries()).find(|(name, _)| is_same_key(name, key))?;
        Some(item)
    }

    fn open_account(&mut self, key: &str, source: Source) {
        self.origins.push(Origin {
            key: key.to_owned(),
            value: String::new(),
            source,
            problem: None,
        });
    }

    /// Notes `value` in the account that was opened last, and returns it.
    fn in_force<T: ToString>(&mut self, value: T) -> T {
        if let Some(origin) = self.origins.last_mut() {
            origin.value = value.to_string();
        }
        value
    }

    /// Notes `problem` in the account that was opened last.
    fn complain(&mut self, problem: impl Into<String>) {
        if let Some(origin) = self.origins.last_mut() {
            origin.problem = Some(problem.into());
        }
    }
}

/// Whether the user's `written` key means `key`: letter case is free, and `-` stands for `_`.
pub(super) fn is_same_key(written: &str, key: &str) -> bool {
    written.replace('-', "_").eq_ignore_ascii_case(key)
}

fn scalar_text(item: &Item) -> Option<String> {
    match item.as_value()? {
        Value::String(text) => Some(text.value().clone()),
        Value::Integer(number) => Some(number.value().to_string()),
        Value::Float(number) => Some(number.value().to_string()),
        Value::Boolean(on) => Some(on.value().to_string()),
        _ => None,
    }
}

/// A list of strings, or a single one.
fn strings(item: &Item) -> Option<Vec<String>> {
    match item.as_array() {
        Some(array) => array
            .iter()
            .map(|value| value.as_str().map(str::to_owned))
            .collect(),
        None => Some(vec![item.as_str()?.to_owned()]),
    }
}
