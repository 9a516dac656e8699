//! The account's usage limits.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::requests;

requests! {
    "account/rateLimits/read": RateLimitsRead => RateLimitsReport,
}

/// Asks for the usage limits. Codex refuses unless it is signed in.
#[derive(Debug, Serialize, JsonSchema)]
pub struct RateLimitsRead {}

/// The usage limits, as a reply or a notification holds them.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RateLimitsReport {
    /// The limits.
    pub rate_limits: RateLimits,
}

/// The account's usage limits. Transcripts hold the same, in snake case.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
pub struct RateLimits {
    /// The shorter window.
    pub primary: Option<RateLimitWindow>,
    /// The longer window.
    pub secondary: Option<RateLimitWindow>,
}

/// A span of time with a limit of its own.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RateLimitWindow {
    /// How much of the limit is used.
    #[serde(alias = "used_percent")]
    pub used_percent: f64,
    /// When it starts afresh, in seconds since 1970.
    #[serde(alias = "resets_at")]
    pub resets_at: Option<f64>,
}

impl RateLimits {
    /// Takes in a notification's `update`, which may leave out a window that still stands.
    pub fn merge(&mut self, update: Self) {
        self.primary = update.primary.or(self.primary);
        self.secondary = update.secondary.or(self.secondary);
    }
}
