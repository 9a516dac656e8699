//! Whether Codex will retry a failed request by itself.

use std::fs;
use std::path::Path;

use toml_edit::{DocumentMut, Item};

use crate::app::session::Outlook;

/// Codex retries these only if they came with `Retry-After`, and tells no hook whether they did.
/// They are taken to end the turn, since letting it end would release the prompts queued behind it.
const RETRIED_ONLY_WITH_A_HINT: [&str; 4] = [
    "Selected model is at capacity",
    "Policy-restricted capacity is unavailable",
    "Flex capacity unavailable",
    "exceeded retry limit",
];

/// What decides how often Codex tries a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ProviderRetries {
    /// Its `stream_max_retries`.
    pub retries: u32,
    /// Whether it is tried over WebSocket first, and then as often again over HTTPS.
    pub websockets: bool,
}

impl ProviderRetries {
    /// The provider `id` as the user's `config.toml` has it, or else as Codex's own is.
    ///
    /// Profiles and `-c` flags are not seen. That costs at most a less direct route.
    pub fn configured(codex_home: &Path, id: &str) -> Self {
        let config = fs::read_to_string(codex_home.join("config.toml"))
            .ok()
            .and_then(|text| text.parse::<DocumentMut>().ok());
        let provider = config
            .as_ref()
            .and_then(|config| config.get("model_providers")?.get(id));
        let setting = |key| provider.and_then(|provider| provider.get(key));
        let retries = setting("stream_max_retries")
            .and_then(Item::as_integer)
            .and_then(|count| u32::try_from(count).ok());
        Self {
            retries: retries.unwrap_or(5).min(100),
            websockets: setting("supports_websockets")
                .and_then(Item::as_bool)
                .unwrap_or(provider.is_none()),
        }
    }

    /// What follows the failure of a request with `error`, on its `attempt`th try.
    pub fn outlook(self, error: &str, attempt: Option<u32>) -> Outlook {
        if error.starts_with("You’ve hit your usage limit")
            || error.starts_with("You've hit your usage limit")
        {
            return Outlook::EndsAnyway;
        }
        if RETRIED_ONLY_WITH_A_HINT
            .iter()
            .any(|opening| error.starts_with(opening))
        {
            return Outlook::Ends;
        }
        if error.starts_with("Connection failed") {
            return Outlook::Reconnects;
        }
        // Older releases do not number their tries. If this was the last, a follower sees to it.
        let attempt = attempt.unwrap_or(0);
        let per_transport = self.retries + 1;
        // Only a URL in the error shows that the session has already moved to HTTPS.
        let on_https = !self.websockets || error.contains(", url: http");
        if attempt >= 2 * per_transport || (attempt == per_transport && on_https) {
            Outlook::Ends
        } else if attempt == per_transport {
            // A steer would keep Codex from leaving a broken WebSocket.
            Outlook::Unknown
        } else {
            Outlook::Retries
        }
    }
}
