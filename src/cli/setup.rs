//! `setup`.

use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use jiff::SignedDuration;
use secondwind::app::disk::Dirs;
use secondwind::app::disk::settings::{Settings, SettingsFile, Source, variable_name};
use secondwind::fallback::Choice;
use serde_json::json;
use toml_edit::Value;

use super::exit::{CliResult, Exit, Problem, eprint, report};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// How long an outage may last, such as 45m or 2h
    #[arg(long, value_name = "TIME", value_parser = NonEmptyStringValueParser::new())]
    patience: Option<String>,
    /// Wait for a usage limit to reset, then continue
    #[arg(long, value_name = "on|off", num_args = 0..=1, default_missing_value = "on", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    resume_after_usage_limit: Option<bool>,
    /// The backup: a model's name, `auto` to discover one, or `none`
    #[arg(long, value_name = "NAME|auto|none", value_parser = NonEmptyStringValueParser::new())]
    fallback_model: Option<String>,
    /// A program to run on giving up and on a long wait, or `none`. All that follows is its arguments
    #[arg(long, value_name = "PROGRAM", num_args = 1.., allow_hyphen_values = true)]
    notify: Option<Vec<String>>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self) -> CliResult {
        let dirs = Dirs::find()?;
        let mut file = SettingsFile::open(&dirs).map_err(Problem::usage)?;
        let changes = self.changes();
        for (key, value) in &changes {
            file.set(key, value.clone()).map_err(|problem| {
                let flag = key.replace('_', "-");
                Problem::usage(format_args!(
                    "nothing was saved, because of --{flag}: {problem}"
                ))
            })?;
        }
        if !changes.is_empty() {
            file.save()?;
        }

        let settings = Settings::load(&dirs)?;
        for origin in &settings.origins {
            if origin.source == Source::Environment && changes.iter().any(|it| it.0 == origin.key) {
                let variable = variable_name(&origin.key);
                eprint(format_args!(
                    "Saved, but {variable} overrides it. Unset that variable."
                ));
            }
        }
        self.show(&settings, &file)
    }

    fn changes(&self) -> Vec<(&'static str, Value)> {
        let command = |words: &[String]| match words {
            [word] if word.eq_ignore_ascii_case("none") => Value::from(false),
            words => words.iter().collect(),
        };
        let resume = self.resume_after_usage_limit;
        [
            ("patience", self.patience.as_ref().map(Value::from)),
            ("resume_after_usage_limit", resume.map(Value::from)),
            (
                "fallback_model",
                self.fallback_model.as_deref().map(|it| it.trim().into()),
            ),
            ("notify", self.notify.as_deref().map(command)),
        ]
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)))
        .collect()
    }

    fn show(&self, settings: &Settings, file: &SettingsFile) -> CliResult {
        let (backup, meaning) = describe(&settings.fallback_model);
        let json = json!({
            "fallbackModel": backup,
            "patienceSeconds": settings.patience.as_secs(),
            "resumeAfterUsageLimit": settings.resume_after_usage_limit,
            "notify": settings.notify,
            "settingsFile": file.path().to_string_lossy(),
        });
        let text = format!(
            "Patience: {:#} (how long an outage may last)\n\
             Usage limits: {}\n\
             Backup model: {} ({meaning})\n\
             Notify: {}\n\
             Settings file: {}",
            SignedDuration::try_from(settings.patience)?,
            if settings.resume_after_usage_limit {
                "waited out"
            } else {
                "not waited for"
            },
            backup.unwrap_or("not chosen"),
            if settings.notify.is_empty() {
                "none".to_owned()
            } else {
                settings.notify.join(" ")
            },
            file.path().display(),
        );
        report(self.json, &json, text)?;
        Ok(Exit::Done)
    }
}

/// The choice as it is written, and what it means.
fn describe(choice: &Choice) -> (Option<&str>, &'static str) {
    match choice {
        Choice::Unset => (
            None,
            "a discovered model takes over only a job that has produced nothing",
        ),
        Choice::Disabled => (Some("none"), "the model never changes"),
        Choice::Auto => (
            Some("auto"),
            "a discovered model takes over for one turn when yours keeps failing",
        ),
        Choice::Named(name) => (
            Some(name),
            "it takes over for one turn when your model keeps failing",
        ),
    }
}
