//! `explain`.

use std::io;
use std::time::SystemTime;

use secondwind::Failure;
use secondwind::classify::Pattern;
use serde_json::json;

use super::exit::{CliResult, Exit, Problem, context, print, print_json, read_limited};

const MAX_TEXT_BYTES: usize = 16 << 20;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Read the text as the assistant's message, which is usually no failure at all
    #[arg(long)]
    message: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// The text [default: standard input]
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
}

impl Args {
    pub(super) fn run(self) -> CliResult {
        let (_, settings) = context()?;
        for (class, regex) in &settings.patterns {
            Pattern::new(*class, regex)
                .map_err(|error| Problem::usage(format_args!("in the settings file: {error}")))?;
        }
        let text = match self.text.filter(|text| text != "-") {
            Some(text) => text,
            None => String::from_utf8_lossy(&read_limited(
                io::stdin().lock(),
                MAX_TEXT_BYTES,
                "the text",
            )?)
            .into_owned(),
        };
        let text = text.trim_start_matches('\u{feff}');
        let (classifier, now) = (settings.classifier(), SystemTime::now());
        let failure = if self.message || text.trim().is_empty() {
            classifier.message(text, now)
        } else {
            Some(classifier.error(text, now))
        };
        let failure = failure.as_ref();
        if self.json {
            print_json(&json!({
                "failureClass": failure.map(|failure| failure.class),
                "transient": failure.is_some_and(Failure::is_transient),
                "retryAfterMs": failure.and_then(|failure| failure.retry_after).map(|hint| u64::try_from(hint.as_millis()).unwrap_or(u64::MAX)),
                "rule": failure.map(|failure| &failure.rule),
            }))?;
        } else {
            print(failure.map_or_else(|| "not a failure".to_owned(), describe))?;
        }
        Ok(Exit::Done)
    }
}

fn describe(failure: &Failure) -> String {
    let verdict = match (failure.is_transient(), failure.class.is_transient()) {
        (true, _) => "transient, worth retrying",
        (false, true) => "the server forbids a retry",
        (false, false) => "not transient",
    };
    let hint = failure
        .retry_after
        .map_or_default(|hint| format!("; wait at least {} s", hint.as_secs_f64()));
    format!("{}: {verdict}{hint} (rule {})", failure.class, failure.rule)
}
