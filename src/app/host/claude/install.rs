//! Claude Code as a host of the plugin.

use std::io;
use std::path::PathBuf;

use super::doctor;
use crate::app::disk::Dirs;
use crate::app::host::plugin::{Checks, Host, Profile, embed};

const PROFILE: Profile = Profile {
    name: "claude",
    home_variable: "CLAUDE_CONFIG_DIR",
    default_home: ".claude",
    settings_file: "settings.json",
    add_command: "install",
    files: embed![
        ".claude-plugin/marketplace.json",
        "plugins/claude/.claude-plugin/plugin.json",
        "plugins/claude/hooks/hooks.json",
        "plugins/claude/commands/cancel.md",
        "plugins/claude/commands/exec.md",
        "plugins/claude/commands/result.md",
        "plugins/claude/commands/review.md",
        "plugins/claude/commands/setup.md",
        "plugins/claude/commands/status.md",
    ],
    distrusts_changes: false,
    next_step: "Start `claude`, or run /reload-plugins in it. Its commands begin with /secondwind:",
};

/// Claude Code's own directory.
pub fn home(dirs: &Dirs) -> PathBuf {
    PROFILE.home(dirs)
}

/// Claude Code.
#[derive(Debug)]
pub struct Claude;

impl Host for Claude {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn program(&self) -> io::Result<PathBuf> {
        which::which("claude").map_err(|_| {
            io::Error::other(
                "cannot find `claude` on PATH; install it with `npm install -g @anthropic-ai/claude-code`",
            )
        })
    }

    /// Claude Code runs its commands in Bash, on Windows too.
    fn shell_line(&self, words: &[&str]) -> Option<String> {
        shlex::try_join(words.iter().copied()).ok()
    }

    fn examine(&self, dirs: &Dirs, wanted: bool, checks: &mut Checks) {
        if wanted {
            doctor::examine(dirs, checks);
        }
    }
}
