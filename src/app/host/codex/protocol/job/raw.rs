//! The model's own output, for a thread that was started with `experimental_raw_events`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::super::schema::{Describe, describe};
use super::TokenCounts;

/// Codex's schema defines these by name, but leaves them out of its list of notifications.
pub(in super::super) const UNLISTED: &[(&str, Describe)] = &[
    (
        "RawResponseItemCompletedNotification",
        describe::<RawItemReport>,
    ),
    ("RawResponseCompletedNotification", describe::<RawResponse>),
];

/// An addition to the history.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct RawItemReport {
    /// What was added.
    pub item: RawItem,
}

/// An item of the Responses API.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum RawItem {
    /// A message.
    Message {
        /// Whose it is. The model's is `assistant`.
        role: String,
        /// Its parts.
        content: Vec<RawContent>,
    },
    /// The model calls a tool.
    FunctionCall,
    /// The model calls a tool that takes free text, such as code that runs other tools.
    CustomToolCall,
    /// A tool's result.
    FunctionCallOutput,
    /// Any other.
    #[serde(other)]
    Other,
}

/// A part of a message.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum RawContent {
    /// Text that the model wrote.
    OutputText {
        /// The text.
        text: String,
    },
    /// Any other.
    #[serde(other)]
    Other,
}

/// A request that has completed.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
pub struct RawResponse {
    /// Its tokens, if the provider counted them.
    pub usage: Option<TokenCounts>,
}
