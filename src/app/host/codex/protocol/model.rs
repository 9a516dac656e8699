//! The models that Codex advertises.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Page, requests};

requests! {
    "model/list": ModelList => Page<ModelInfo>,
}

/// Asks for the catalogue.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelList {
    /// Whether to list those that Codex keeps out of its picker.
    pub include_hidden: bool,
}

/// A model in the catalogue.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelInfo {
    /// The name that requests use.
    pub model: String,
    /// Whether Codex recommends it.
    pub is_default: bool,
    /// Whether Codex keeps it out of its picker.
    pub hidden: bool,
    /// The efforts that it takes.
    pub supported_reasoning_efforts: Vec<EffortOption>,
    /// The effort that it uses unless told otherwise.
    pub default_reasoning_effort: String,
}

/// An effort that a model takes.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EffortOption {
    /// Its name.
    pub reasoning_effort: String,
}
