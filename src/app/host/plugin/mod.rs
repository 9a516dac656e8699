//! What `install` and `doctor` need of any program that runs the plugin.

mod checks;
mod files;

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{fmt, fs, io};

pub use checks::{Check, Checks};
pub use files::{PluginFile, installed_files};
pub(super) use files::{embed, fault_in_copy};

use crate::app::disk::{Dirs, env_path};

/// The name of the plugin's marketplace, in every host.
pub const MARKETPLACE: &str = "secondwind";
/// The plugin's name at its marketplace.
pub const PLUGIN_ID: &str = "secondwind@secondwind";

/// What never changes about a host.
#[derive(Debug)]
pub struct Profile {
    /// Its name on our command line.
    pub name: &'static str,
    /// The variable that moves its home, the directory of its own files.
    pub home_variable: &'static str,
    /// Its home when that variable is unset, under the user's.
    pub default_home: &'static str,
    /// The file in its home that lists the user's plugins.
    pub settings_file: &'static str,
    /// Its `plugin` subcommand that installs a plugin or refreshes it.
    pub add_command: &'static str,
    /// The plugin as it is in the repository.
    pub files: &'static [PluginFile],
    /// Whether it stops running the hooks when the plugin's files change, until the user agrees.
    pub distrusts_changes: bool,
    /// What is left for the user to do after `install`.
    pub next_step: &'static str,
}

/// A program that runs the plugin.
pub trait Host: fmt::Debug + Sync {
    /// What never changes about it.
    fn profile(&self) -> &'static Profile;

    /// Its executable. The error says how to get one.
    fn program(&self) -> io::Result<PathBuf>;

    /// The line that makes its shell run `words`, if they can be quoted.
    fn shell_line(&self, words: &[&str]) -> Option<String>;

    /// What stops it from taking any plugin, and how to lift that.
    fn obstacle(&self, _program: &Path) -> Option<String> {
        None
    }

    /// Checks it and its copy of the plugin. The plugin is missed only where it is `wanted`.
    fn examine(&self, dirs: &Dirs, wanted: bool, checks: &mut Checks);
}

impl Profile {
    /// The home that this process's environment names.
    pub fn home(&self, dirs: &Dirs) -> PathBuf {
        env_path(self.home_variable).unwrap_or_else(|| dirs.home.join(self.default_home))
    }

    /// Whether the plugin has been added in `home`, even if it is switched off there.
    pub fn has_plugin(&self, home: &Path) -> bool {
        let settings = fs::read(home.join(self.settings_file)).unwrap_or_default();
        // Searched and not parsed, so that a mistake elsewhere in the file does not hide it.
        String::from_utf8_lossy(&settings)
            .split(['"', '\''])
            .any(|key| key == PLUGIN_ID)
    }

    /// The host's `program`, where it reads and changes nothing but its current home.
    pub fn command(&self, program: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        // In the user's home directory, a host would take its default home for a project's settings.
        command.args(arguments).current_dir("/");
        if let Some(home) = env_path(self.home_variable).and_then(|it| path::absolute(it).ok()) {
            command.env(self.home_variable, home);
        }
        command
    }
}
