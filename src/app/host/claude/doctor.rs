//! Checks Claude Code and its copy of the plugin.

use std::path::PathBuf;
use std::{fs, io};

use serde::Deserialize;
use serde_json::Value;

use super::install::{Claude, home};
use crate::app::disk::Dirs;
use crate::app::host::plugin::{Checks, Host, PLUGIN_ID, fault_in_copy};
use crate::app::text::from_json;
use crate::os::run;

const INSTALL: &str = "run `secondwind install --host claude`";

/// An entry of `claude plugin list --json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Plugin {
    id: String,
    enabled: bool,
    /// Set for a marketplace on disk, whose plugins are not run from a copy.
    read_from_folder: Option<PathBuf>,
    install_path: Option<PathBuf>,
}

pub(super) fn examine(dirs: &Dirs, checks: &mut Checks) {
    let plugins = match plugins() {
        Ok(plugins) => plugins,
        Err(error) => {
            return checks.fault(
                "claude",
                "there is no working Claude Code",
                error.to_string(),
            );
        }
    };
    let is_ours = |plugin: &Plugin| plugin.id == PLUGIN_ID && plugin.enabled;
    let Some(plugin) = plugins.into_iter().find(is_ours) else {
        return checks.fault(
            "claude",
            "the plugin is not installed, or switched off",
            INSTALL,
        );
    };
    let root = plugin.read_from_folder.or(plugin.install_path);
    let settings_file = home(dirs).join(Claude.profile().settings_file);
    let settings: Value =
        from_json(&fs::read(&settings_file).unwrap_or_default()).unwrap_or_default();
    if let Some(fault) = fault_in_copy(&Claude, dirs, &root.unwrap_or_default()) {
        checks.fault("claude", fault, INSTALL);
    } else if settings["disableAllHooks"] == true {
        checks.fault(
            "claude",
            "hooks are switched off, so neither retries nor slash commands work",
            format!("remove disableAllHooks from {}", settings_file.display()),
        );
    } else {
        checks.fine(
            "claude",
            "plugin installed; interactive sessions are covered, `claude -p` runs are not",
        );
    }
}

fn plugins() -> io::Result<Vec<Plugin>> {
    let mut list = Claude
        .profile()
        .command(&Claude.program()?, &["plugin", "list", "--json"]);
    Ok(from_json(run(&mut list)?.as_bytes())?)
}
