//! A provider, a throwaway home with Claude Code and the plugin in it, and ways to look at both.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use secondwind::app::command::drill::npm::{CLAUDE, CODEX};
use secondwind::app::command::drill::provider::{ModelRequest, Provider, Reply};
use secondwind::app::command::drill::sandbox::Sandbox;
use secondwind::os::run;
use serde_json::{Value, json};

use crate::messages;
use crate::terminal::Terminal;
pub(crate) use crate::texts::{CONTINUATION, QUICK, SLOW};
use crate::wait::eventually;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_secondwind");
pub(crate) const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// What the screen shows during a wait.
pub(crate) const WAITING: &str = "secondwind is waiting to retry; Esc cancels";

pub(crate) struct World {
    pub(crate) provider: Provider,
    pub(crate) sandbox: Sandbox,
    env: Vec<(&'static str, String)>,
}

impl World {
    pub(crate) fn new(
        settings: &str,
        script: impl IntoIterator<Item = Reply, IntoIter: Send + 'static>,
    ) -> Self {
        Self::on(settings, Provider::playing(script).unwrap())
    }

    pub(crate) fn on(settings: &str, provider: Provider) -> Self {
        provider.add_endpoint(messages::ENDPOINT);
        let claude = CLAUDE.fetch(Path::new(SCRATCH)).unwrap();
        let sandbox = Sandbox::new(Path::new(SCRATCH), &claude, &provider).unwrap();
        let onboarded = json!({
            "hasCompletedOnboarding": true,
            "theme": "dark",
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {sandbox.repo().to_str().unwrap(): {"hasTrustDialogAccepted": true}},
        });
        fs::write(sandbox.home().join(".claude.json"), onboarded.to_string()).unwrap();
        sandbox.write_settings(settings).unwrap();
        let env = vec![
            ("ANTHROPIC_API_KEY", "dummy".to_owned()),
            ("ANTHROPIC_BASE_URL", provider.url()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".to_owned()),
            (
                "CLAUDE_CODE_TMPDIR",
                sandbox.home().to_str().unwrap().to_owned(),
            ),
        ];
        let world = Self {
            provider,
            sandbox,
            env,
        };
        world.succeed(&["install", "--host", "claude"]);
        world
    }

    /// Makes Claude Code give up on the first failure.
    pub(crate) fn impatient(mut self) -> Self {
        self.env.push(("CLAUDE_CODE_MAX_RETRIES", "0".to_owned()));
        self
    }

    /// Puts Codex on `PATH`, for jobs.
    pub(crate) fn add_codex(&self) {
        let codex = CODEX.fetch(Path::new(SCRATCH)).unwrap();
        std::os::unix::fs::symlink(codex, self.sandbox.bin().join("codex")).unwrap();
    }

    /// An interactive session, in which only the tools that are `allowed` run without asking.
    pub(crate) fn open(&self, allowed: &[&str]) -> Terminal {
        self.configure(|settings| settings["permissions"] = json!({"allow": allowed}));
        let env: Vec<_> = self
            .env
            .iter()
            .map(|(name, value)| (*name, value.as_str()))
            .collect();
        let terminal = Terminal::open(&self.sandbox, &env, &["--permission-mode", "default"]);
        terminal.await_text("for shortcuts");
        terminal
    }

    /// A session that has been given a task.
    pub(crate) fn start(&self) -> Terminal {
        let terminal = self.open(&["Bash", "Agent"]);
        submit(&terminal, "Do the task.");
        terminal
    }

    /// A session whose first request has failed, with a long wait running. `then` answers the rest.
    pub(crate) fn waiting(then: impl IntoIterator<Item = Reply>) -> (Self, Terminal) {
        let script: Vec<_> = [overloaded()].into_iter().chain(then).collect();
        let world = Self::new(SLOW, script).impatient();
        let terminal = world.start();
        world.await_wait();
        terminal.await_text(WAITING);
        (world, terminal)
    }

    /// Makes the installed `StopFailure` hook linger, and its wake with it, until it is released.
    pub(crate) fn delay_wakes(&self) {
        for path in self.files("hooks.json") {
            let mut file: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
            let hook = &mut file["hooks"]["StopFailure"][0]["hooks"][0];
            let Some(ours) = hook["command"].as_str() else {
                continue;
            };
            let linger = until_file("wake");
            hook["command"] =
                format!("{ours}; code=$?; touch delayed; {linger}; exit $code").into();
            hook["timeout"] = 600.into();
            fs::write(path, file.to_string()).unwrap();
        }
    }

    pub(crate) fn await_delayed_wake(&self) {
        eventually("a wake", || {
            self.sandbox.repo().join("delayed").exists().then_some(())
        });
    }

    pub(crate) fn release_wakes(&self) {
        fs::write(self.sandbox.repo().join("wake"), "").unwrap();
    }

    pub(crate) fn await_transcript(&self, text: &str) {
        let has_it =
            |path: &PathBuf| fs::read_to_string(path).is_ok_and(|rows| rows.contains(text));
        eventually(text, || self.files("*.jsonl").into_iter().find(has_it));
    }

    /// How often `text` occurs in the transcripts.
    pub(crate) fn count_in_transcripts(&self, text: &str) -> usize {
        let transcripts = self
            .files("*.jsonl")
            .into_iter()
            .flat_map(fs::read_to_string);
        transcripts.map(|rows| rows.matches(text).count()).sum()
    }

    /// Kills the process of ours that runs from this home, and gives it no time to tidy up.
    pub(crate) fn kill_hook(&self) {
        let system = sysinfo::System::new_all().unwrap();
        let is_ours = |program: &Path| {
            program.starts_with(self.sandbox.home()) && program.ends_with("secondwind")
        };
        let mut processes = system.processes().values();
        assert!(
            processes
                .find(|process| process.exe().is_some_and(is_ours))
                .unwrap()
                .kill()
        );
    }

    /// The files in the home whose names match `pattern`.
    fn files(&self, pattern: &str) -> Vec<PathBuf> {
        let mut find = Command::new("find");
        find.arg(self.sandbox.home()).args(["-name", pattern]);
        // A file that vanishes meanwhile is an error to `find`, which still lists the rest.
        let found = String::from_utf8(find.output().unwrap().stdout).unwrap();
        found.lines().map(PathBuf::from).collect()
    }

    /// Edits Claude Code's `settings.json`.
    pub(crate) fn configure(&self, edit: impl FnOnce(&mut Value)) {
        let path = self.path(".claude/settings.json");
        let mut settings = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        edit(&mut settings);
        fs::write(path, settings.to_string()).unwrap();
    }

    pub(crate) fn path(&self, in_home: &str) -> PathBuf {
        self.sandbox.home().join(in_home)
    }

    pub(crate) fn claude(&self, arguments: &[&str]) -> Output {
        self.prepare(self.sandbox.host(), arguments)
            .output()
            .unwrap()
    }

    pub(crate) fn secondwind(&self, arguments: &[&str]) -> Command {
        self.prepare(self.sandbox.command(BINARY), arguments)
    }

    pub(crate) fn succeed(&self, arguments: &[&str]) -> String {
        run(&mut self.secondwind(arguments)).unwrap()
    }

    pub(crate) fn status(&self) -> Value {
        serde_json::from_str(&self.succeed(&["status", "--json"])).unwrap()
    }

    /// The wait that is running, once there is one.
    pub(crate) fn await_wait(&self) -> Value {
        eventually("a wait", || self.status()["retries"].get(0).cloned())
    }

    /// The journal's newest entry, once it has this outcome or stops for this reason.
    pub(crate) fn await_outcome(&self, name: &str) -> Value {
        eventually(name, || {
            let newest = self.status()["recent"].get(0)?.clone();
            (newest["outcome"] == name || newest["reason"] == name).then_some(newest)
        })
    }

    /// Waits until no hook is left that could still wake the session.
    pub(crate) fn settle(&self) {
        eventually("the plugin to rest", || {
            crate::processes::is_resting(&self.sandbox).then_some(())
        });
    }

    /// How often each request holds the continuation.
    pub(crate) fn continuations(&self) -> Vec<usize> {
        let count = |request: &ModelRequest| request.count(CONTINUATION);
        self.provider.requests().iter().map(count).collect()
    }

    pub(crate) fn last_request(&self) -> ModelRequest {
        self.provider.requests().pop().unwrap()
    }

    /// Whether any hook has made a database or a flag.
    pub(crate) fn has_retry_state(&self) -> bool {
        fs::read_dir(self.path(".claude/plugins/data/secondwind-secondwind"))
            .unwrap()
            .next()
            .is_some()
    }

    fn prepare(&self, mut command: Command, arguments: &[&str]) -> Command {
        command.envs(self.env.clone()).args(arguments);
        command
    }
}

impl Drop for World {
    fn drop(&mut self) {
        crate::processes::kill_all(&self.sandbox);
    }
}

/// Pastes `text`, and sends it once it shows.
pub(crate) fn submit(terminal: &Terminal, text: &str) {
    terminal.press(&format!("\x1b[200~{text}\x1b[201~"));
    terminal.await_text(text);
    terminal.press("\r");
}

pub(crate) fn api_error(status: u16, kind: &str, message: &str) -> Reply {
    Reply::Status(
        status,
        Vec::new(),
        json!({"type": "error", "error": {"type": kind, "message": message}}),
    )
}

pub(crate) fn overloaded() -> Reply {
    api_error(529, "overloaded_error", "Overloaded")
}

pub(crate) fn call(tool: &'static str, input: Value) -> Reply {
    Reply::Call(tool, input, Box::new(Reply::Nothing))
}

pub(crate) fn bash(command: &str) -> Reply {
    call("Bash", json!({"command": command}))
}

/// A shell line that ends once the file `name` is in the repository.
pub(crate) fn until_file(name: &str) -> String {
    format!("until [ -e {name} ]; do sleep 0.1; done")
}
