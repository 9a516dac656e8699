//! Whom Codex is signed in as. Only Codex can tell: its credentials may be in the system's keyring.

use std::env;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};

use super::provider::ProviderConfig;
use super::{Config, Invocation, NoRelay, Surface};
use crate::app::host::codex::rpc::Client;

/// Settings that decide the answer. A profile or a flag can set them, and the app-server sees neither.
const ACCOUNT_KEYS: [&str; 4] = [
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_chatgpt_workspace_id",
    "forced_login_method",
];

/// Requirements with which an administrator decides where requests go.
const ENDPOINT_REQUIREMENTS: [&str; 5] = [
    "allowedModelProviders",
    "application",
    "chatgptBaseUrl",
    "modelProvider",
    "modelProviders",
];

/// Selects a provider that uses the sign-in, since otherwise no account is reported. Its base URL
/// has no host, so the app-server cannot request a model catalog from an origin of its own choice.
const PROBE_PROVIDER_ARGUMENTS: [&str; 4] = [
    "-c",
    "model_provider=secondwind",
    "-c",
    r#"model_providers.secondwind={name="secondwind",base_url="about:blank",requires_openai_auth=true}"#,
];

const DEFAULT_CHATGPT_BASE_URL: &str = "https://chatgpt.com/backend-api/";

#[derive(Debug)]
pub(super) enum Account {
    ApiKey,
    ChatGpt {
        workspace: Workspace,
        /// The effective `chatgpt_base_url`.
        base_url: String,
    },
}

/// Where a ChatGPT workspace's requests must go.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Workspace {
    pub(super) chatgpt_account_id: String,
    pub(super) backend_origin: String,
    pub(super) account_routing_override: String,
}

impl Account {
    /// The account that `program` would use for `invocation`.
    pub(super) fn find(
        program: &Path,
        invocation: &Invocation,
        config: &Config,
        provider: &ProviderConfig,
    ) -> Result<Self, NoRelay> {
        // Only a script's run takes this key, so an app-server would not report it.
        let has_key = env::var("CODEX_API_KEY").is_ok_and(|key| !key.trim().is_empty());
        if has_key && invocation.surface() == Surface::Script {
            return if config.has_requirement("allowed_login_methods") {
                Err(NoRelay::Managed)
            } else {
                Ok(Self::ApiKey)
            };
        }
        // An app-server always reads the user's file, and would answer for those settings.
        let mut keys = ACCOUNT_KEYS.iter().chain(&["openai_base_url"]);
        if keys.any(|key| config.has_ignored_setting(key)) {
            return Err(NoRelay::Flag("--ignore-user-config".to_owned()));
        }
        Self::ask(program, config, provider)
    }

    fn ask(program: &Path, config: &Config, provider: &ProviderConfig) -> Result<Self, NoRelay> {
        let mut codex = Command::new(program);
        codex.args(PROBE_PROVIDER_ARGUMENTS);
        for key in ACCOUNT_KEYS {
            if let Some(value) = config.get(&[key]).and_then(toml_edit::Item::as_value) {
                codex.args(["-c", &format!("{key}={}", value.clone().decorated("", ""))]);
            }
        }
        let mut client = Client::spawn(&mut codex)?;
        let answer = client.call("account/read", json!({}))?;
        let required = client.call("configRequirements/read", Value::Null)?;
        let effective = &client.call("config/read", json!({}))?["config"];

        // A workspace can hand out settings that are in no file.
        let is_required = |key: &&str| !required["requirements"][key].is_null();
        let url_key = provider.get_base_url_key();
        let effective_url = url_key.iter().fold(effective, |table, key| &table[key]);
        let has_unseen_url = effective_url.is_string() && config.get(&url_key).is_none();
        if has_unseen_url || ENDPOINT_REQUIREMENTS.iter().any(is_required) {
            return Err(NoRelay::Managed);
        }
        match answer["account"]["type"].as_str() {
            Some("apiKey") => Ok(Self::ApiKey),
            Some("chatgpt") => Ok(Self::ChatGpt {
                workspace: Workspace::deserialize(&answer["workspaceRouting"])
                    .map_err(|_| NoRelay::UnknownRouting)?,
                base_url: (effective["chatgpt_base_url"].as_str())
                    .unwrap_or(DEFAULT_CHATGPT_BASE_URL)
                    .to_owned(),
            }),
            Some(_) => Err(NoRelay::Signed),
            None => Err(NoRelay::SignedOut),
        }
    }
}
