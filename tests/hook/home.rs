//! An empty home in which to run the binary.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use serde_json::{Value, json};

pub(crate) const ERROR: &str =
    "stream disconnected before completion: stream closed before response.completed";
pub(crate) const CAPACITY: &str = "Selected model is at capacity. Please try a different model.";
pub(crate) const SESSION: &str = "01a2d657-be13-72a3-81a1-86b063691861";
pub(crate) const TURN: &str = "01a2d657-bf30-7bd1-9a06-710c9018505d";

pub(crate) struct Home {
    root: tempfile::TempDir,
    env: Vec<(String, String)>,
}

impl Home {
    /// Waits take no time, unless a test sets otherwise.
    pub(crate) fn new() -> Self {
        Self {
            root: tempfile::tempdir().unwrap(),
            env: Vec::new(),
        }
        .with("BASE_DELAY", "0")
        .with("JITTER", "0")
    }

    pub(crate) fn with(mut self, setting: &str, value: &str) -> Self {
        self.env
            .push((format!("CODEX_AUTO_RETRY_{setting}"), value.to_owned()));
        self
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub(crate) fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub(crate) fn store(&self) -> PathBuf {
        self.path("plugin data/retries.sqlite3")
    }

    /// The binary, as a plain shell runs it.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_secondwind"));
        command
            .args(arguments)
            .env_clear()
            .env("HOME", self.root.path())
            .envs(self.env.clone());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    pub(crate) fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_slice(&self.run(arguments).stdout).unwrap()
    }

    /// The hook, as a host runs it, waiting for its payload.
    pub(crate) fn idle_hook(&self) -> Child {
        self.command(&["hook"])
            .env("PLUGIN_DATA", self.path("plugin data"))
            .spawn()
            .unwrap()
    }

    pub(crate) fn start_hook(&self, payload: &Value) -> Child {
        feed(self.idle_hook(), payload.to_string().as_bytes())
    }

    pub(crate) fn hook(&self, payload: &Value) -> Value {
        reply(self.start_hook(payload))
    }

    pub(crate) fn blocks(&self, payload: &Value) -> bool {
        self.hook(payload)["decision"] == "block"
    }

    /// The reason of the newest outcome.
    pub(crate) fn last_reason(&self) -> Value {
        self.json(&["status", "--json"])["recent"][0]["reason"].clone()
    }

    /// How many flags are up.
    pub(crate) fn flags(&self) -> usize {
        fs::read_dir(self.path("plugin data/flags")).map_or(0, Iterator::count)
    }

    /// Every file in the home.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let (mut files, mut dirs) = (Vec::new(), vec![self.path("")]);
        while let Some(dir) = dirs.pop() {
            for path in fs::read_dir(dir)
                .unwrap()
                .map(|entry| entry.unwrap().path())
            {
                if path.is_dir() {
                    dirs.push(path);
                } else {
                    files.push(path);
                }
            }
        }
        files
    }
}

pub(crate) fn feed(mut child: Child, input: &[u8]) -> Child {
    child.stdin.take().unwrap().write_all(input).unwrap();
    child
}

/// The JSON that the hook printed, or null. It must exit with 0, and remark on nothing but a give-up.
pub(crate) fn reply(hook: Child) -> Value {
    let output = hook.wait_with_output().unwrap();
    let remark = String::from_utf8_lossy(&output.stderr);
    let is_give_up =
        ["secondwind stopped", "secondwind did not"].map(|start| remark.starts_with(start));
    assert!(
        output.status.success() && (remark.is_empty() || is_give_up.contains(&true)),
        "{output:?}"
    );
    if output.stdout.is_empty() {
        Value::Null
    } else {
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

pub(crate) fn event(name: &str, mut fields: Value) -> Value {
    fields["hook_event_name"] = name.into();
    fields["session_id"] = SESSION.into();
    fields["turn_id"] = TURN.into();
    fields
}

pub(crate) fn stop(message: &str) -> Value {
    event(
        "Stop",
        json!({"stop_hook_active": false, "last_assistant_message": message}),
    )
}

pub(crate) fn failed_request(error: &str) -> Value {
    event(
        "PostModelRequest",
        json!({"status": "failed", "error": error, "attempt_number": 1}),
    )
}

pub(crate) fn with(mut payload: Value, key: &str, value: impl Into<Value>) -> Value {
    payload[key] = value.into();
    payload
}
