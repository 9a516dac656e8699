//! Starts a job's app-server, as `codex exec` would configure it.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use toml_edit::InlineTable;

use crate::app::disk::env_path;
use crate::app::disk::records::Records;
use crate::app::host::codex::protocol::Login;
use crate::app::host::codex::rpc::{Client, RpcError, ServerChild};
use crate::app::host::codex::{JOB_VARIABLE, program};
use crate::drift::clear_git_variables;

/// An app-server that is starting, and has no client yet. It ends when this is dropped.
pub struct PendingServer {
    child: ServerChild,
    /// `codex exec` reads it from `CODEX_API_KEY`, and the app-server does not.
    api_key: Option<String>,
}

impl PendingServer {
    /// Spawns a server to review the tree at `root`, with the `key=value` overrides in `config`.
    ///
    /// It does not depend on the change, so it can start while git reads that.
    pub fn spawn_for_review(
        records: &Records,
        root: &Path,
        config: &[String],
    ) -> Result<Self, RpcError> {
        // A server reads the project settings of its working directory, so it gets none of the change's.
        let directory = records.create_bases_directory()?;
        // Otherwise a broken settings file in the change would keep its skills from being listed.
        let untrusted = InlineTable::from_iter([("trust_level", "untrusted")]);
        let projects = InlineTable::from_iter([(&*root.to_string_lossy(), untrusted)]);
        let mut codex = build_command(
            directory,
            &[&[format!("projects={projects}")], config].concat(),
        )?;
        // A git hook's variables would show the reviewer another repository or index than was pinned.
        clear_git_variables(&mut codex);
        Self::spawn(codex)
    }

    pub(super) fn spawn_for_task(directory: &Path, config: &[String]) -> Result<Self, RpcError> {
        Self::spawn(build_command(directory, config)?)
    }

    fn spawn(mut codex: Command) -> Result<Self, RpcError> {
        let api_key = std::env::var("CODEX_API_KEY").unwrap_or_default();
        let api_key = Some(api_key.trim().to_owned()).filter(|key| !key.is_empty());
        if api_key.is_some() {
            codex.args(["-c", "cli_auth_credentials_store=ephemeral"]);
        }
        let child = ServerChild::spawn(&mut codex)?;
        Ok(Self { child, api_key })
    }

    /// Waits for the server, and signs it in. Every call times out once `cancelled` is set.
    pub(super) fn connect(self, cancelled: &Arc<AtomicBool>) -> Result<Client, RpcError> {
        let mut client = Client::connect_child(self.child, Arc::clone(cancelled))?;
        if let Some(api_key) = &self.api_key {
            client.request(&Login::ApiKey { api_key })?;
        }
        Ok(client)
    }
}

pub(super) fn build_command(directory: &Path, config: &[String]) -> std::io::Result<Command> {
    let mut codex = Command::new(program().map_err(std::io::Error::other)?);
    codex.current_dir(directory).env(JOB_VARIABLE, "1");
    if let Some(home) = env_path("CODEX_HOME").and_then(|home| std::path::absolute(home).ok()) {
        codex.env("CODEX_HOME", home);
    }
    // Left to itself, Codex waits for an unreachable provider for ever.
    codex.args(["-c", "features.unbounded_connection_retries=false"]);
    codex.args(config.iter().map(|setting| format!("--config={setting}")));
    Ok(codex)
}
