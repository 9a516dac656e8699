//! A provider, a throwaway home with the plugin in it, and ways to look at both.

use std::path::Path;
use std::process::Output;
use std::{fs, thread};

use secondwind::app::command::drill::npm::{CODEX, Package};
use secondwind::app::command::drill::provider::{ModelRequest, Provider, Reply};
use secondwind::app::command::drill::sandbox::Sandbox;
use secondwind::app::command::drill::session::{LiveThread, Owner};
use secondwind::app::command::status::Overview;
use secondwind::app::disk::Dirs;
use secondwind::app::disk::settings::{Settings, SettingsFile};
use secondwind::app::disk::state::State;
use secondwind::app::host::codex::rpc::{Client, text_input};
use secondwind::app::session::Entry;
use serde_json::{Value, json};
use toml_edit::value;

use crate::processes;
pub(crate) use crate::texts::{CONTINUATION, QUICK, SLOW};
pub(crate) use crate::wait::eventually;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_secondwind");

pub(crate) struct World {
    pub(crate) provider: Provider,
    pub(crate) sandbox: Sandbox,
}

impl World {
    pub(crate) fn new(
        settings: &str,
        script: impl IntoIterator<Item = Reply, IntoIter: Send + 'static>,
    ) -> Self {
        Self::on(CODEX, settings, Provider::playing(script).unwrap())
    }

    pub(crate) fn on(codex: Package, settings: &str, provider: Provider) -> Self {
        let world = Self::bare(codex, provider);
        world.sandbox.write_settings(settings).unwrap();
        world.sandbox.install_plugin(Path::new(BINARY)).unwrap();
        world
    }

    /// Without the plugin. Codex retries once by itself, where it would five times.
    pub(crate) fn bare(codex: Package, provider: Provider) -> Self {
        let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
        // Short, since older releases put a socket in the home, and not in /tmp, which Codex distrusts.
        let sandbox = Sandbox::new(
            Path::new("/var/tmp"),
            &codex.fetch(scratch).unwrap(),
            &provider,
        )
        .unwrap();
        let world = Self { provider, sandbox };
        world.set_provider("stream_max_retries", 1);
        world
    }

    pub(crate) fn set_provider(&self, key: &str, to: impl Into<toml_edit::Value>) {
        self.sandbox
            .configure_codex(|config| config["model_providers"]["scripted"][key] = value(to))
            .unwrap();
    }

    /// A thread that has been given a task.
    pub(crate) fn start(&self, owner: Owner) -> LiveThread {
        let mut session = self.open(owner);
        session.prompt("Do the task.").unwrap();
        session
    }

    pub(crate) fn open(&self, owner: Owner) -> LiveThread {
        LiveThread::start(&self.sandbox, owner, json!({})).unwrap()
    }

    pub(crate) fn secondwind(&self, arguments: &[&str]) -> Output {
        self.sandbox
            .command(BINARY)
            .args(arguments)
            .output()
            .unwrap()
    }

    /// What `status` shows, read in this process so that it can be polled.
    pub(crate) fn status(&self) -> Value {
        json!(Overview::gather(&self.dirs(), &default_settings()))
    }

    pub(crate) fn requests(&self) -> Vec<ModelRequest> {
        self.provider.requests()
    }

    pub(crate) fn last_request(&self) -> ModelRequest {
        self.requests().pop().unwrap()
    }

    /// The wait that is running, once there is one.
    pub(crate) fn await_wait(&self) -> Value {
        eventually("a wait", || self.status()["retries"].get(0).cloned())
    }

    /// Ends the next wait with `retry`, and returns what that said.
    pub(crate) fn hurry(&self) -> String {
        let wait = self.await_wait();
        let said = self
            .secondwind(&["retry", wait["id"].as_str().unwrap()])
            .stdout;
        let is_over = || self.status()["retries"][0]["attempt"] != wait["attempt"];
        eventually("the wait's end", || is_over().then_some(()));
        String::from_utf8(said).unwrap()
    }

    /// Waits until the daemon refuses to change `thread`, as it does while it restarts.
    pub(crate) fn await_draining(&self, thread: &str) {
        eventually("the drain", || {
            let steer = json!({"expectedTurnId": "none", "input": text_input("Hello.")});
            let refusal = Client::daemon(&self.sandbox.codex_home()).ok()?.call_on(
                thread,
                "turn/steer",
                steer,
            );
            refusal.is_err_and(|error| error.is_busy()).then_some(())
        });
    }

    /// Waits until no hook or follower is left that could still do anything.
    pub(crate) fn settle(&self) {
        eventually("the plugin to rest", || {
            processes::is_resting(&self.sandbox).then_some(())
        });
    }

    /// The journal's outcomes, oldest first, with a stop given as its reason.
    pub(crate) fn outcomes(&self) -> Vec<String> {
        self.settle();
        let settings = default_settings();
        let states = State::all(&self.dirs(), &settings);
        let entries = states
            .iter()
            .flat_map(|state| state.journal.entries().unwrap());
        let name = |(_, entry): (_, Entry)| {
            let outcome = json!(entry.outcome);
            let name = outcome["reason"].as_str().or(outcome["outcome"].as_str());
            name.unwrap().to_owned()
        };
        entries.rev().map(name).collect()
    }

    /// How often the command of [`step`] has run.
    pub(crate) fn steps(&self) -> usize {
        fs::read_to_string(self.sandbox.repo().join("steps"))
            .unwrap_or_default()
            .lines()
            .count()
    }

    fn dirs(&self) -> Dirs {
        let home = self.sandbox.home().to_owned();
        Dirs {
            state: home.join(".local/state/secondwind"),
            home,
            ..Dirs::find().unwrap()
        }
    }
}

fn default_settings() -> Settings {
    Settings::resolve(&SettingsFile::default(), &|_| None)
}

impl Drop for World {
    fn drop(&mut self) {
        if thread::panicking() {
            // A timeout alone does not say whether the hook gave up, or Codex lost the retry.
            let request_count = self.requests().len();
            eprintln!(
                "after {request_count} requests, the status is {}",
                self.status()
            );
        }
        processes::kill_all(&self.sandbox);
    }
}

pub(crate) const STEP: &str = "echo step >> steps";

pub(crate) fn step() -> Reply {
    Reply::run(STEP)
}

pub(crate) fn turn_end(session: &mut LiveThread) -> Value {
    session.turn_end(|_| {}).unwrap()
}

/// Waits for a turn to end, and tells whether any of its events held `text`.
pub(crate) fn turn_shows(session: &mut LiveThread, text: &str) -> bool {
    let mut events = String::new();
    session
        .turn_end(|event| events += &event.params.to_string())
        .unwrap();
    events.contains(text)
}

/// Waits for a turn to complete, and returns how many failed before it.
pub(crate) fn failed_turns_until_done(session: &mut LiveThread) -> usize {
    std::iter::repeat_with(|| turn_end(session))
        .take_while(|turn| turn["status"] != "completed")
        .count()
}

/// Runs the cases side by side, since each spends its time waiting for Codex.
pub(crate) fn each<T: Send>(
    cases: impl IntoIterator<Item = (&'static str, T)>,
    check: impl Fn(T) + Sync,
) {
    thread::scope(|scope| {
        for (name, case) in cases {
            thread::Builder::new()
                .name(name.to_owned())
                .spawn_scoped(scope, || check(case))
                .unwrap();
        }
    });
}

/// Each kind of failed request, just often enough to end a turn that Codex is left alone with.
pub(crate) fn outages() -> [(&'static str, Vec<Reply>); 4] {
    [
        ("capacity", vec![Reply::capacity()]),
        ("429", vec![Reply::status(429)]),
        ("502", vec![Reply::status(502); 2]),
        ("cut stream", vec![Reply::Cut; 2]),
    ]
}

pub(crate) const OWNERS: [(&str, Owner); 2] =
    [("daemon", Owner::Daemon), ("private", Owner::Private)];
