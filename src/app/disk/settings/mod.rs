//! The user's settings: the environment first, then the settings file, then defaults.

mod file;
mod origin;
mod reader;
mod value;

use std::path::PathBuf;
use std::time::Duration;

pub use file::{SettingsError, SettingsFile};
pub use origin::{Origin, Source, variable_name};
pub use value::parse_duration;

use self::reader::SettingsReader;
use crate::app::disk::Dirs;
use crate::app::session::{STOP_TIME_LIMIT, SessionRules};
use crate::classify::{Classifier, Pattern};
use crate::fallback::Choice;
use crate::{FailureClass, Policy};

/// The longest wait for a usage limit to reset.
const MAX_RESET_WAIT: Duration = Duration::from_hours(24);

/// Every setting, resolved.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The cap on retries, where the user has set one.
    pub max_attempts: Option<u32>,
    /// The first wait.
    pub base_delay: Duration,
    /// The longest wait, unless the server asks for more.
    pub max_delay: Duration,
    /// How much each wait grows.
    pub backoff_factor: f64,
    /// The most that is added to a wait at random.
    pub jitter: Duration,
    /// How long an outage may last.
    pub patience: Duration,
    /// How long an idle scope is kept.
    pub state_ttl: Duration,
    /// Where retry state is kept, if the user has chosen.
    pub state_dir: Option<PathBuf>,
    /// How much of a message's end is scanned.
    pub message_scan_chars: usize,
    /// Whether an empty final message is looked for in the transcript.
    pub transcript_fallback: bool,
    /// How much of the transcript's end is read.
    pub transcript_tail_bytes: u32,
    /// Whether usage limits are waited out.
    pub resume_after_usage_limit: bool,
    /// How long a job's turn may be silent.
    pub stall_timeout: Duration,
    /// The backup model.
    pub fallback_model: Choice,
    /// The program and arguments to run on giving up and on a long wait.
    pub notify: Vec<String>,
    /// The Codex to run, if the user has chosen.
    pub codex_path: Option<PathBuf>,
    /// Whether the diagnostic log is written.
    pub log: bool,
    /// The user's own classifier rules.
    pub patterns: Vec<(FailureClass, String)>,
    /// Where each value came from, and what was wrong with it.
    pub origins: Vec<Origin>,
}

impl Settings {
    /// Reads the process's environment and the settings file.
    pub fn load(dirs: &Dirs) -> Result<Self, SettingsError> {
        Ok(Self::resolve(&SettingsFile::open(dirs)?, &variable))
    }

    /// The same for work that must go on with a broken file: what can be read of it, and its fault.
    pub fn salvage(dirs: &Dirs) -> (Self, Option<SettingsError>) {
        let (file, error) = SettingsFile::salvage(dirs);
        (Self::resolve(&file, &variable), error)
    }

    /// What the variables that `env` looks up would set, were there no file.
    pub fn from_variables(env: &dyn Fn(&str) -> Option<String>) -> Self {
        Self::resolve(&SettingsFile::default(), env)
    }

    /// A line for each value that was clamped or ignored, with what to write instead.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.origins.iter().filter_map(|origin| {
            let problem = origin.problem.as_ref()?;
            Some(format!("{}: {problem}", origin.place()))
        })
    }

    /// Combines `file` with the variables that `env` looks up.
    pub fn resolve(file: &SettingsFile, env: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut read = SettingsReader::new(file, env);
        let seconds = Duration::from_secs;
        let hours = Duration::from_hours;
        let wait = || Duration::ZERO..=STOP_TIME_LIMIT;
        Self {
            max_attempts: read.limit("max_attempts", 0..=10),
            base_delay: read.duration("base_delay", seconds(8), wait()),
            max_delay: read.duration("max_delay", seconds(60), wait()),
            backoff_factor: read.number("backoff_factor", 1.8, 1.0..=10.0),
            jitter: read.duration("jitter", seconds(2), wait()),
            patience: read.duration("patience", seconds(1800), Duration::ZERO..=hours(24)),
            state_ttl: read.duration("state_ttl_seconds", hours(1), seconds(300)..=hours(168)),
            state_dir: read.path("state_dir"),
            message_scan_chars: read.count("message_scan_chars", 32_768, 1024..=1_048_576) as usize,
            transcript_fallback: read.switch("transcript_fallback"),
            transcript_tail_bytes: read.count("transcript_tail_bytes", 262_144, 4096..=4_194_304),
            resume_after_usage_limit: read.switch("resume_after_usage_limit"),
            stall_timeout: read.duration("stall_timeout", seconds(900), seconds(1)..=hours(24)),
            fallback_model: read.backup("fallback_model"),
            notify: read.command("notify"),
            codex_path: read.path("codex_path"),
            log: read.switch("log"),
            patterns: read.patterns("patterns"),
            origins: read.finish(),
        }
    }

    /// The policy for failed requests, in live sessions and in jobs.
    pub fn policy(&self) -> Policy {
        let policy = self.wake_policy();
        if self.resume_after_usage_limit {
            policy.with_max_reset_wait(MAX_RESET_WAIT)
        } else {
            policy
        }
    }

    /// The same for Claude Code, which resumes after a usage limit by itself.
    pub fn wake_policy(&self) -> Policy {
        // The hard cap must not end an outage that patience allows at an ordinary pace.
        let hard_cap = u32::try_from(self.patience.as_secs() / 30).unwrap_or(u32::MAX);
        self.schedule(hard_cap.max(100))
            .with_patience(self.patience)
            .with_max_hint(self.patience)
            .with_sleep_excused()
    }

    /// The policy for errors that arrive as the assistant's text, in the `Stop` hook.
    pub fn stop_policy(&self) -> Policy {
        self.schedule(3)
    }

    /// All that governs the retries of live sessions.
    pub fn session_rules(&self) -> SessionRules {
        SessionRules {
            requests: self.policy(),
            wakes: self.wake_policy(),
            texts: self.stop_policy(),
            backup: self.fallback_model.clone(),
            is_off: self.is_off(),
        }
    }

    /// Whether the user has turned all retrying off.
    pub fn is_off(&self) -> bool {
        self.max_attempts == Some(0)
    }

    /// The classifier, with the user's patterns. They are compiled only when needed.
    pub fn classifier(&self) -> Classifier {
        let classifier = Classifier::default().with_scan_chars(self.message_scan_chars);
        self.patterns
            .iter()
            .fold(classifier, |classifier, (class, regex)| {
                classifier.with_pattern(Pattern::lazy(*class, regex))
            })
    }

    fn schedule(&self, default_retries: u32) -> Policy {
        Policy::exponential(self.base_delay)
            .with_factor(self.backoff_factor)
            .with_max_delay(self.max_delay)
            .with_jitter(self.jitter)
            .with_max_retries(self.max_attempts.unwrap_or(default_retries))
            .with_ttl(self.state_ttl)
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}
