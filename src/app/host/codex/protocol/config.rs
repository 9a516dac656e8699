//! The server itself: how a connection starts, its settings and its process.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Accepted, requests};

requests! {
    "initialize": Initialize<'_> => Accepted,
    "config/read": ConfigRead<'_> => ConfigReport,
    "server/diagnostics": ServerDiagnostics => Diagnostics,
}

/// The first request on a connection.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::app::host::codex) struct Initialize<'a> {
    client_info: ClientInfo<'a>,
    capabilities: Capabilities,
}

#[derive(Debug, Serialize, JsonSchema)]
struct ClientInfo<'a> {
    name: &'a str,
    title: &'a str,
    version: &'a str,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Capabilities {
    experimental_api: bool,
}

impl<'a> Initialize<'a> {
    /// Codex acts on the `name`. The title always says who we are.
    pub(in crate::app::host::codex) fn named(name: &'a str) -> Self {
        Self {
            client_info: ClientInfo {
                name,
                title: env!("CARGO_PKG_NAME"),
                version: env!("CARGO_PKG_VERSION"),
            },
            capabilities: Capabilities {
                experimental_api: true,
            },
        }
    }
}

/// Asks for the settings in force.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigRead<'a> {
    /// The directory whose project settings count too.
    pub cwd: Option<&'a str>,
    /// Whether the reply lists each layer.
    pub include_layers: bool,
}

/// The reply to [`ConfigRead`].
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ConfigReport {
    /// The settings, from all their layers.
    pub config: CodexConfig,
    /// The layers, if they were requested.
    pub layers: Option<Vec<ConfigLayer>>,
}

/// The settings from one source.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ConfigLayer {
    /// The source.
    pub name: ConfigLayerSource,
    /// Its settings, by their keys in `config.toml`.
    pub config: Value,
}

/// The source of a [`ConfigLayer`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ConfigLayerSource {
    /// The server's `-c` flags.
    SessionFlags,
    /// Any other.
    #[serde(other)]
    Other,
}

/// Codex's settings. One that is not set is `None`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct CodexConfig {
    /// The model of Codex's own review.
    pub review_model: Option<String>,
    /// Who decides on requests for approval: `user`, or Codex's auto-reviewer.
    pub approvals_reviewer: Option<String>,
    /// The sandbox, as `--sandbox` names it.
    pub sandbox_mode: Option<String>,
}

/// Asks the server about itself.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ServerDiagnostics {}

/// The reply to [`ServerDiagnostics`].
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Diagnostics {
    /// Its process.
    pub process: ServerProcess,
}

/// The process of a server.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ServerProcess {
    /// Its pid.
    pub id: u32,
}
