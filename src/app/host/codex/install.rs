//! Codex as a host of the plugin.

use std::io;
use std::path::{Path, PathBuf};

use super::doctor;
use crate::app::disk::Dirs;
use crate::app::host::plugin::{Checks, Host, Profile, embed};
use crate::os;

const PROFILE: Profile = Profile {
    name: "codex",
    home_variable: "CODEX_HOME",
    default_home: ".codex",
    settings_file: "config.toml",
    add_command: "add",
    files: embed![
        ".agents/plugins/marketplace.json",
        "plugins/codex/.codex-plugin/plugin.json",
        "plugins/codex/hooks/codex.json",
        "plugins/codex/skills/secondwind/SKILL.md",
    ],
    distrusts_changes: true,
    next_step: "One step is yours: start Codex, or restart it, and trust the secondwind hooks when it asks (or in /hooks).\n\
                Until then Codex does not run them. `secondwind doctor` checks it.",
};

/// Codex's own directory.
pub fn home(dirs: &Dirs) -> PathBuf {
    PROFILE.home(dirs)
}

/// The installed binary under Codex's name, which runs Codex through the relay. It is not on `PATH`.
pub fn launcher(dirs: &Dirs) -> PathBuf {
    let name = format!("codex{}", std::env::consts::EXE_SUFFIX);
    dirs.data.join("launcher").join(name)
}

/// Codex.
#[derive(Debug)]
pub struct Codex;

impl Host for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn program(&self) -> io::Result<PathBuf> {
        super::program().map_err(io::Error::other)
    }

    fn shell_line(&self, words: &[&str]) -> Option<String> {
        os::shell_line(words)
    }

    fn obstacle(&self, program: &Path) -> Option<String> {
        let feature = doctor::disabled_feature(program)?;
        Some(format!(
            "Codex's {feature} feature is off; run `codex features enable {feature}`"
        ))
    }

    fn examine(&self, dirs: &Dirs, wanted: bool, checks: &mut Checks) {
        doctor::examine(dirs, wanted, checks);
    }
}
