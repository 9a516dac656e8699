//! Reads Codex's configuration, and derives the overrides of a job's thread from it.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::secrets;
use crate::FailureClass;
use crate::app::host::codex::protocol::{ConfigLayerSource, ConfigRead, ConfigReport, RpcRequest};
use crate::app::host::codex::rpc::Client;
use crate::app::job::Fault;

/// Keys of Codex's configuration, with their values.
pub(super) type Overrides = Map<String, Value>;

/// Reads the effective configuration and its layers. Its secrets are redacted from here on.
pub(super) fn read_config(client: &mut Client, cwd: &Path) -> Result<Value, Fault> {
    let request = ConfigRead {
        cwd: Some(&cwd.to_string_lossy()),
        include_layers: true,
    };
    // Codex's schema does not describe its providers, so they are read without types.
    let report = client.call(ConfigRead::METHOD, json!(request))?;
    secrets::conceal_configured(&report["config"]);
    Ok(report)
}

/// Returns the `config` parameter with which a task starts or resumes its thread.
pub(super) fn build_thread_config(report: &Value) -> Result<Overrides, Fault> {
    let report = ConfigReport::deserialize(report).map_err(|error| {
        let message = format!("cannot read Codex's settings: {error}");
        Fault::new(FailureClass::Unknown, message)
    })?;
    // A stored thread's settings take precedence over the server's `-c` flags, but not over the
    // same keys in the request. Codex then applies each one, or refuses the request.
    let mut overrides: Map<_, _> = (report.layers.iter().flatten())
        .filter(|layer| layer.name == ConfigLayerSource::SessionFlags)
        .filter_map(|layer| layer.config.as_object().cloned())
        .flatten()
        .collect();
    let config = &report.config;
    // Codex's default, or the thread's stored value, may be its auto-reviewer, which can approve a
    // sandbox escape. With `user` each request reaches the job, which declines it.
    let reviewer = config.approvals_reviewer.as_deref().unwrap_or("user");
    overrides.insert("approvals_reviewer".into(), reviewer.into());
    Ok(overrides)
}
