//! Hooks, and the user's trust in them.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::requests;

requests! {
    "hooks/list": HooksList => HookListing,
}

/// Asks for the hooks that apply in the server's directory.
#[derive(Debug, Serialize, JsonSchema)]
pub struct HooksList {}

/// The reply to [`HooksList`].
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct HookListing {
    /// An entry for each directory.
    pub data: Vec<DirectoryHooks>,
}

/// The hooks of one directory.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct DirectoryHooks {
    /// Those that Codex could load.
    pub hooks: Vec<Hook>,
}

/// One hook, of any plugin or settings file.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    /// The name under which trust in it is stored.
    pub key: String,
    /// Its event, such as `postModelRequest`.
    pub event_name: String,
    /// What it runs, if it is a command.
    pub command: Option<String>,
    /// `NAME@MARKETPLACE`, for a plugin's hook.
    pub plugin_id: Option<String>,
    /// The file that defines it.
    pub source_path: PathBuf,
    /// Whether the user has left it on.
    pub enabled: bool,
    /// The hash that trusting it stores.
    pub current_hash: String,
    /// Whether it may run.
    pub trust_status: HookTrust,
}

/// Whether a hook may run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum HookTrust {
    /// An administrator set it up.
    Managed,
    /// The user trusts it.
    Trusted,
    /// The user has not trusted it.
    Untrusted,
    /// It has changed since the user trusted it.
    Modified,
    /// One that is new to us.
    #[serde(other)]
    Other,
}

impl Hook {
    /// Whether Codex runs it.
    pub fn runs(&self) -> bool {
        self.enabled && matches!(self.trust_status, HookTrust::Trusted | HookTrust::Managed)
    }
}
