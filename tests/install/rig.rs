//! A provider, and a throwaway home with Codex in it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::provider::{Provider, Reply};
use secondwind::app::command::drill::sandbox::Sandbox;
use secondwind::app::command::drill::session::{LiveThread, Owner};
use secondwind::os::run;
use serde_json::{Value, json};

use crate::processes;
use crate::wait::eventually;

/// A wait long enough for a test to act in.
pub(crate) const ROOMY: &str = "base_delay = 10\njitter = 0\n";

pub(crate) struct Rig {
    pub(crate) provider: Provider,
    pub(crate) sandbox: Sandbox,
}

impl Rig {
    pub(crate) fn new<const N: usize>(settings: &str, script: [Reply; N]) -> Self {
        let provider = Provider::playing(script).unwrap();
        // Short, since Codex puts a socket in the home, and not in /tmp, which it distrusts.
        let parent = if cfg!(unix) {
            "/var/tmp".into()
        } else {
            env::temp_dir()
        };
        let sandbox = Sandbox::new(&parent, &codex(), &provider).unwrap();
        sandbox.write_settings(settings).unwrap();
        Self { provider, sandbox }
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(binary());
        command.args(arguments);
        command
    }

    #[track_caller]
    pub(crate) fn succeed(&self, arguments: &[&str]) -> String {
        run(&mut self.command(arguments)).unwrap()
    }

    #[track_caller]
    pub(crate) fn json(&self, arguments: &[&str]) -> Value {
        let output = self.command(arguments).arg("--json").output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }

    /// The directory that `install` fills.
    pub(crate) fn installed(&self) -> PathBuf {
        let data = if cfg!(unix) { ".local/share" } else { "" };
        self.sandbox.home().join(data).join("secondwind/install")
    }

    /// Waits until no hook or follower is left that could still do anything.
    pub(crate) fn settle(&self) {
        eventually("the plugin to rest", || {
            processes::is_resting(&self.sandbox).then_some(())
        });
    }

    /// A thread that has been given a task.
    pub(crate) fn start(&self, owner: Owner) -> LiveThread {
        let mut thread = LiveThread::start(&self.sandbox, owner, json!({})).unwrap();
        thread.prompt("Do the task.").unwrap();
        thread
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        processes::kill_all(&self.sandbox);
    }
}

/// The binary under test. Under Wine its path has no drive until it is resolved.
pub(crate) fn binary() -> PathBuf {
    dunce::canonicalize(env!("CARGO_BIN_EXE_secondwind")).unwrap()
}

/// The pinned Codex, or the one that `SECONDWIND_TEST_CODEX` names.
pub(crate) fn codex() -> PathBuf {
    let pinned = || CODEX.fetch(Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap();
    env::var_os("SECONDWIND_TEST_CODEX").map_or_else(pinned, PathBuf::from)
}

/// Waits until one of the thread's turns has completed.
pub(crate) fn await_success(thread: &mut LiveThread) {
    while thread.turn_end(|_| {}).unwrap()["status"] != "completed" {}
}

pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}
