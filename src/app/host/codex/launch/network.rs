//! The proxy and certificate settings that Codex would use.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use super::NoRelay;

const LOOPBACK: &str = "127.0.0.1";

/// The environment, under Codex's `.env` file.
#[derive(Debug, Default)]
pub struct Network {
    dotenv: BTreeMap<String, String>,
}

impl Network {
    /// Reads the `.env` in `codex_home`. Like Codex, it skips bad lines and Codex's own variables.
    pub fn read(codex_home: &Path) -> Self {
        let lines = dotenvy::from_path_iter(codex_home.join(".env"))
            .into_iter()
            .flatten();
        // An unreadable file gives the same error for ever.
        let lines = lines.take_while(|line| !matches!(line, Err(dotenvy::Error::Io(_))));
        let is_allowed = |name: &str| !name.to_ascii_uppercase().starts_with("CODEX_");
        Self {
            dotenv: lines
                .flatten()
                .filter(|(name, _)| is_allowed(name))
                .collect(),
        }
    }

    /// The proxy for URLs of `scheme`.
    pub fn proxy(&self, scheme: &str) -> Option<String> {
        self.either_case(&format!("{scheme}_proxy"))
            .or_else(|| self.either_case("all_proxy"))
    }

    /// The hosts that are reached without it.
    pub fn no_proxy(&self) -> Option<String> {
        self.either_case("no_proxy")
    }

    /// A file of certificates to trust beside the system's.
    pub fn certificates(&self) -> Option<PathBuf> {
        let file = self.variable("CODEX_CA_CERTIFICATE");
        file.or_else(|| self.variable("SSL_CERT_FILE"))
            .map(PathBuf::from)
    }

    /// The `NO_PROXY` that Codex needs to reach the relay directly, unless it already would.
    pub(super) fn no_proxy_for_relay(&self) -> Result<Option<String>, NoRelay> {
        let exempt = self.no_proxy();
        let mut hosts = exempt.iter().flat_map(|hosts| hosts.split(','));
        // macOS and Windows can also name a proxy in the system's settings.
        let may_use_proxy = self.proxy("http").is_some() || !cfg!(target_os = "linux");
        if !may_use_proxy || hosts.any(|host| host.trim() == LOOPBACK) {
            return Ok(None);
        }
        if self.dotenv.contains_key("NO_PROXY") {
            return Err(NoRelay::Proxied);
        }
        Ok(Some(exempt.map_or(LOOPBACK.to_owned(), |hosts| {
            format!("{hosts},{LOOPBACK}")
        })))
    }

    fn either_case(&self, name: &str) -> Option<String> {
        self.variable(&name.to_ascii_uppercase())
            .or_else(|| self.variable(name))
    }

    fn variable(&self, name: &str) -> Option<String> {
        let value = self
            .dotenv
            .get(name)
            .cloned()
            .or_else(|| env::var(name).ok());
        value.filter(|value| !value.is_empty())
    }
}
