//! Hosts at pinned versions, from their makers' npm packages.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::app::host::codex::doctor::MEASURED_VERSION;
use crate::os::run;

/// The Codex that this release was measured against.
pub const CODEX: Package = Package::codex(MEASURED_VERSION);

/// The Claude Code that this release was measured against.
pub const CLAUDE: Package = Package::new("@anthropic-ai/claude-code", "claude", "2.1.361");

/// A command-line program on npm.
#[derive(Debug, Clone, Copy)]
pub struct Package {
    name: &'static str,
    program: &'static str,
    /// Its exact version.
    pub version: &'static str,
}

impl Package {
    /// The npm package `name` at `version`, which installs `program`.
    pub const fn new(name: &'static str, program: &'static str, version: &'static str) -> Self {
        Self {
            name,
            program,
            version,
        }
    }

    /// Codex at `version`.
    pub const fn codex(version: &'static str) -> Self {
        Self::new("@openai/codex", "codex", version)
    }

    /// The program's path under `cache`. It is installed there first if it is missing.
    pub fn fetch(self, cache: &Path) -> io::Result<PathBuf> {
        let prefix = cache.join(format!("{}-{}", self.program, self.version));
        fs::create_dir_all(&prefix)?;
        let lock = File::create(prefix.join("lock"))?;
        lock.lock()?;
        let complete = prefix.join("complete");
        if !complete.exists() {
            let npm = which::which("npm")
                .map_err(|_| io::Error::other("cannot find `npm` on PATH; install Node.js"))?;
            let package = format!("{}@{}", self.name, self.version);
            run(Command::new(npm)
                .args(["install", "--no-audit", "--no-fund", &package, "--prefix"])
                .arg(&prefix))?;
            fs::write(complete, "")?;
        }
        which::which_in(
            self.program,
            Some(prefix.join("node_modules/.bin")),
            &prefix,
        )
        .map_err(io::Error::other)
    }
}
