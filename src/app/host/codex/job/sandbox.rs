//! Detects a reviewer whose sandbox cannot start, and who therefore cannot read around the diff.

use std::path::Path;

use super::narrate::clip;
use crate::app::host::codex::protocol::{CommandExec, ItemKind, SandboxPolicy};
use crate::app::host::codex::rpc::Client;

/// How the errors of Codex's sandbox launchers begin.
const LAUNCHER_PREFIXES: [&str; 2] = ["bwrap: ", "sandbox-exec: "];

/// What the reviewer's tool calls have shown of its sandbox.
#[derive(Default)]
pub(super) enum SandboxStatus {
    /// No tool was called, so the answer does not depend on the sandbox.
    #[default]
    Unused,
    /// A tool was called, and no command has succeeded.
    Unproven,
    /// The launcher failed with this error, and no command has succeeded.
    Failed(String),
    Working,
}

impl SandboxStatus {
    /// A command that cannot be spawned leaves no item, so its call is the only evidence.
    pub(super) fn record_tool_call(&mut self) {
        if matches!(self, Self::Unused) {
            *self = Self::Unproven;
        }
    }

    pub(super) fn record_item(&mut self, item: &ItemKind) {
        let ItemKind::CommandExecution {
            aggregated_output,
            exit_code,
            ..
        } = item
        else {
            return;
        };
        let output = aggregated_output.as_deref().unwrap_or_default().trim();
        let is_launcher_error = (LAUNCHER_PREFIXES.iter()).any(|prefix| output.starts_with(prefix));
        match self {
            Self::Working => {}
            _ if *exit_code == Some(0) => *self = Self::Working,
            _ if is_launcher_error => *self = Self::Failed(clip(output)),
            _ => self.record_tool_call(),
        }
    }

    /// Why the sandbox cannot start in `cwd`, if the reviewer needed it. A command can fail in a
    /// working sandbox, as a search with no match does, so Codex is asked to run one that cannot.
    pub(super) fn find_error(&self, client: &mut Client, cwd: &Path) -> Option<String> {
        match self {
            Self::Unused | Self::Working => return None,
            Self::Failed(error) => return Some(error.clone()),
            Self::Unproven => {}
        }
        match client.request(&CommandExec {
            command: &["git", "--version"],
            cwd,
            sandbox_policy: SandboxPolicy::ReadOnly,
        }) {
            Ok(result) => (result.exit_code != 0).then(|| clip(result.stderr.trim())),
            Err(error) => Some(error.to_string()),
        }
    }
}
