//! Where a setting's value came from.

use serde::Serialize;

/// Who set a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    /// Nobody set it.
    Default,
    /// The settings file.
    File,
    /// An environment variable.
    Environment,
}

/// The account of one setting.
#[derive(Debug, Clone, Serialize)]
pub struct Origin {
    /// Its key in the settings file.
    pub key: String,
    /// The value in force.
    pub value: String,
    /// Where it was set.
    pub source: Source,
    /// Why the value in force is not the one that was set, and what to write instead.
    pub problem: Option<String>,
}

impl Origin {
    /// What the user has to edit to change the value.
    pub fn place(&self) -> String {
        match self.source {
            Source::Environment => format!("{} in the environment", variable_name(&self.key)),
            Source::File | Source::Default => format!("{} in the settings file", self.key),
        }
    }
}

/// The environment variable that overrides `key`.
pub fn variable_name(key: &str) -> String {
    let prefix = match key {
        "fallback_model" => "CODEX_COMPANION_",
        "log" | "codex_path" => "SECONDWIND_",
        _ => "CODEX_AUTO_RETRY_",
    };
    [prefix, &key.to_ascii_uppercase()].concat()
}
