//! The settings of one model provider that decide where Codex sends its requests.

use std::time::Duration;

use super::{Config, NoRelay};

const BUILT_IN_ID: &str = "openai";
const OPENAI_NAME: &str = "OpenAI";

/// Built-in providers that sign each request for its URL.
const SIGNING_IDS: [&str; 3] = ["amazon-bedrock", "amazon-bedrock-runtime", "gcp"];

/// Codex gives a custom provider with one of these names the same authentication.
const SIGNING_NAMES: [&str; 3] = [
    "Amazon Bedrock",
    "Amazon Bedrock Runtime",
    "Google Cloud Vertex AI",
];

/// Settings that replace the sign-in's credentials.
const CREDENTIAL_KEYS: [&str; 3] = ["auth", "env_key", "experimental_bearer_token"];

const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_mins(5);
const DEFAULT_STREAM_MAX_RETRIES: u32 = 5;

/// Codex caps `stream_max_retries` at this value.
const MAX_STREAM_MAX_RETRIES: u32 = 100;

/// The inputs of Codex's choice of an origin, apart from the account.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct ProviderConfig {
    pub(super) id: String,
    /// `None` if the account selects the base URL.
    pub(super) base_url: Option<String>,
    /// Codex applies workspace and `FedRAMP` routing only to a provider named `OpenAI`.
    pub(super) has_openai_name: bool,
    /// Whether its requests carry the credentials of Codex's sign-in.
    pub(super) uses_sign_in: bool,
    chatgpt_base_url: Option<String>,
}

impl ProviderConfig {
    /// Reads the provider that `config` selects.
    pub(super) fn read_selected(config: &Config) -> Result<Self, NoRelay> {
        let id = config.text(&["model_provider"]).unwrap_or(BUILT_IN_ID);
        Self::read(config, id)
    }

    /// Reads the provider `id`, or returns why a relay cannot replace its base URL.
    pub(super) fn read(config: &Config, id: &str) -> Result<Self, NoRelay> {
        let chatgpt_base_url = config.text(&["chatgpt_base_url"]).map(str::to_owned);
        if id == BUILT_IN_ID {
            return Ok(Self {
                id: id.to_owned(),
                base_url: config.text(&["openai_base_url"]).map(str::to_owned),
                has_openai_name: true,
                uses_sign_in: true,
                chatgpt_base_url,
            });
        }
        let get_setting = |key| config.get(&["model_providers", id, key]);
        let name = config.text(&["model_providers", id, "name"]);
        if SIGNING_IDS.contains(&id)
            || name.is_some_and(|name| SIGNING_NAMES.contains(&name))
            || get_setting("aws").is_some()
        {
            return Err(NoRelay::Signed);
        }
        if get_setting("gateway_oauth").is_some() {
            return Err(NoRelay::GatewayOAuth(id.to_owned()));
        }
        // Unlike an empty `openai_base_url`, an empty `base_url` does not select the default.
        let base_url = get_setting("base_url").map(|url| url.as_str().unwrap_or_default());
        let uses_sign_in = config.is_on(&["model_providers", id, "requires_openai_auth"])
            && CREDENTIAL_KEYS.iter().all(|key| get_setting(key).is_none());
        // A `-c` key cannot hold an id with a dot or an equals sign.
        if id.contains(['.', '=']) || (base_url.is_none() && !uses_sign_in) {
            return Err(NoRelay::Provider(id.to_owned()));
        }
        Ok(Self {
            id: id.to_owned(),
            base_url: base_url.map(str::to_owned),
            has_openai_name: name == Some(OPENAI_NAME),
            uses_sign_in,
            chatgpt_base_url,
        })
    }

    /// The path of the setting that holds the base URL.
    pub(super) fn get_base_url_key(&self) -> Vec<&str> {
        if self.id == BUILT_IN_ID {
            vec!["openai_base_url"]
        } else {
            vec!["model_providers", &self.id, "base_url"]
        }
    }

    /// The provider's `stream_idle_timeout_ms`.
    pub(super) fn get_idle_timeout(&self, config: &Config) -> Duration {
        self.get_integer(config, "stream_idle_timeout_ms")
            .map_or(DEFAULT_IDLE_TIMEOUT, Duration::from_millis)
    }

    /// The provider's `stream_max_retries`.
    pub(super) fn get_stream_max_retries(&self, config: &Config) -> u32 {
        self.get_integer(config, "stream_max_retries")
            .unwrap_or(DEFAULT_STREAM_MAX_RETRIES)
            .min(MAX_STREAM_MAX_RETRIES)
    }

    /// Codex ignores `key` for the built-in provider.
    fn get_integer<T: TryFrom<i64>>(&self, config: &Config, key: &str) -> Option<T> {
        let item = config.get(&["model_providers", &self.id, key]);
        let value = item.filter(|_| self.id != BUILT_IN_ID)?.as_integer()?;
        value.try_into().ok()
    }
}
