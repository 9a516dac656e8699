//! A provider, and a throwaway home in which `codex` is secondwind's launcher.

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::provider::{ModelRequest, Provider, Reply};
use secondwind::app::command::drill::sandbox::Sandbox;
use serde_json::{Value, json};
use toml_edit::value;

use crate::processes;
use crate::wait::eventually;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_secondwind");
pub(crate) const QUICK: &str = "base_delay = 0.05\nbackoff_factor = 1\njitter = 0\n";
/// A wait that no test sits out.
pub(crate) const SLOW: &str = "base_delay = 110\nmax_delay = 110\njitter = 0\n";
pub(crate) const TASK: &str = "Do the task.";
pub(crate) const ANSWER: &str = "All finished.";
pub(crate) const STEP: &str = "echo step >> steps";

pub(crate) struct World {
    pub(crate) provider: Provider,
    pub(crate) sandbox: Sandbox,
}

impl World {
    pub(crate) fn playing(
        settings: &str,
        script: impl IntoIterator<Item = Reply, IntoIter: Send + 'static>,
    ) -> Self {
        Self::on(settings, Provider::playing(script).unwrap())
    }

    /// Codex's own retries are off, so that whatever is saved is saved by the relay.
    pub(crate) fn on(settings: &str, provider: Provider) -> Self {
        let codex = CODEX.fetch(Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap();
        let mut sandbox = Sandbox::new(Path::new("/var/tmp"), &codex, &provider).unwrap();
        sandbox.write_settings(settings).unwrap();
        sandbox.launch_through(Path::new(BINARY)).unwrap();
        let world = Self { provider, sandbox };
        world.set_provider("stream_max_retries", 0);
        world
    }

    /// Every kind of passing failure meets the first request that is `struck`. `model` answers the rest.
    pub(crate) fn with_outage(
        struck: fn(&ModelRequest) -> bool,
        mut model: impl FnMut(&ModelRequest) -> Reply + Send + 'static,
    ) -> Self {
        let mut faults = outage().into_iter();
        let provider = Provider::answering(move |request| {
            let fault = struck(request).then(|| faults.next()).flatten();
            fault.unwrap_or_else(|| model(request))
        });
        let world = Self::on(QUICK, provider.unwrap());
        world.set_provider("stream_idle_timeout_ms", 4000);
        world
    }

    /// The request that was `struck` came again after each failure, exactly as it was.
    pub(crate) fn assert_resent(&self, struck: fn(&ModelRequest) -> bool) {
        let tries: Vec<_> = self
            .provider
            .requests()
            .into_iter()
            .filter(struck)
            .collect();
        assert!(tries.len() > outage().len(), "only {} tries", tries.len());
        for again in &tries[1..=outage().len()] {
            assert_eq!(
                (&again.headers, &again.body),
                (&tries[0].headers, &tries[0].body)
            );
        }
    }

    pub(crate) fn set_provider(&self, key: &str, to: impl Into<toml_edit::Value>) {
        self.sandbox
            .configure_codex(|config| config["model_providers"]["scripted"][key] = value(to))
            .unwrap();
    }

    /// `secondwind` with `arguments`.
    pub(crate) fn secondwind(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(BINARY);
        command.args(arguments).stdin(Stdio::null());
        command
    }

    /// Runs `secondwind codex` with `arguments` to its end.
    pub(crate) fn codex(&self, arguments: &[&str]) -> Ran {
        Ran::from(
            self.secondwind(&["codex"])
                .args(arguments)
                .output()
                .unwrap(),
        )
    }

    /// Runs `secondwind` with `arguments`, and returns its output.
    pub(crate) fn succeed(&self, arguments: &[&str]) -> String {
        secondwind::os::run(&mut self.secondwind(arguments)).unwrap()
    }

    pub(crate) fn status(&self) -> Value {
        serde_json::from_str(&self.succeed(&["status", "--json"])).unwrap()
    }

    /// The wait that is running, once there is one.
    pub(crate) fn await_wait(&self) -> Value {
        eventually("a wait", || self.status()["retries"].get(0).cloned())
    }

    pub(crate) fn tries(&self) -> usize {
        self.provider.requests().len()
    }

    /// How often [`STEP`] has run.
    pub(crate) fn steps(&self) -> usize {
        let steps = fs::read_to_string(self.sandbox.repo().join("steps"));
        steps.unwrap_or_default().lines().count()
    }

    /// The contents of every file under `dir`, which is relative to the home.
    pub(crate) fn stored(&self, dir: &str) -> String {
        fn read(path: &Path) -> String {
            match fs::read_dir(path) {
                Ok(entries) => entries.map(|entry| read(&entry.unwrap().path())).collect(),
                Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned(),
            }
        }
        read(&self.sandbox.home().join(dir))
    }
}

impl Drop for World {
    fn drop(&mut self) {
        processes::kill_all(&self.sandbox);
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn assert_answered(&self) {
        assert!(
            self.code == Some(0) && self.stdout.contains(ANSWER),
            "{self:#?}"
        );
    }

    #[track_caller]
    pub(crate) fn assert_failed_with(&self, text: &str) {
        assert!(
            self.code == Some(1) && self.stderr.contains(text),
            "{self:#?}"
        );
    }
}

pub(crate) fn outage() -> [Reply; 7] {
    [
        Reply::capacity(),
        hinted("retry-after-ms", "100"),
        Reply::status(429),
        Reply::status(500),
        Reply::status(503),
        Reply::Cut,
        Reply::Silence,
    ]
}

/// A 429 with this header.
pub(crate) fn hinted(name: &'static str, hint: &str) -> Reply {
    Reply::Status(429, vec![(name, hint.to_owned())], json!({}))
}

pub(crate) fn has_stepped(request: &ModelRequest) -> bool {
    request.count("function_call_output") > 0
}

/// A forgetful model: it runs [`STEP`] again unless it sees the result.
pub(crate) fn worker(request: &ModelRequest) -> Reply {
    if has_stepped(request) {
        Reply::say(ANSWER)
    } else {
        Reply::run(STEP)
    }
}

/// The answer of a review that finds nothing.
pub(crate) fn verdict() -> Reply {
    let verdict = json!({"findings": [], "overall_correctness": "patch is correct", "overall_explanation": ANSWER, "overall_confidence_score": 1});
    Reply::say(verdict.to_string())
}
