//! A live thread in a sandbox, driven the way Codex's own interfaces drive one.

use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use serde_json::{Value, json};

use super::sandbox::Sandbox;
use crate::app::host::codex::rpc::{Client, Incoming, RpcError, text_input};
use crate::os::{kill_tree, spawn_detached};

/// Far more than any scripted step takes, even on a busy machine.
const STEP_LIMIT: Duration = Duration::from_secs(90);

/// A live thread plays the IDE extension, since only a person's ended turn is continued.
pub const CLIENT_NAME: &str = "codex_vscode";

/// The kind of process that owns a thread.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The shared daemon, as for the terminal interface.
    Daemon,
    /// A private app-server, as for the desktop app, an IDE or `--no-daemon`.
    Private,
}

/// A thread, and the process that owns it. Dropping it stops that process.
#[derive(Debug)]
pub struct LiveThread {
    client: Client,
    /// The thread's id.
    pub thread: String,
    /// How long a turn is waited for.
    pub turn_limit: Duration,
    /// Once this is set, waiting for a turn times out.
    pub stop: Arc<AtomicBool>,
    _daemon: Option<Daemon>,
}

#[derive(Debug)]
struct Daemon(Child);

impl LiveThread {
    /// Starts `owner` and a thread in it, with the `thread/start` parameters `settings`.
    pub fn start(sandbox: &Sandbox, owner: Owner, settings: Value) -> Result<Self, RpcError> {
        Self::start_as(CLIENT_NAME, sandbox, owner, settings)
    }

    /// The same as [`start`](Self::start), as the client `name`.
    pub fn start_as(
        name: &str,
        sandbox: &Sandbox,
        owner: Owner,
        settings: Value,
    ) -> Result<Self, RpcError> {
        let (mut client, daemon) = match owner {
            Owner::Private => (Client::spawn_as(name, &mut sandbox.host())?, None),
            Owner::Daemon => {
                let daemon = Daemon(spawn_detached(
                    sandbox.host().args(["app-server", "--listen", "unix://"]),
                    Stdio::null(),
                )?);
                (connect(name, sandbox)?, Some(daemon))
            }
        };
        client.timeout = STEP_LIMIT;
        let started = client.call("thread/start", settings)?;
        let thread = started["thread"]["id"]
            .as_str()
            .ok_or_else(|| io::Error::other("the thread has no id"))?
            .to_owned();
        Ok(Self {
            client,
            thread,
            turn_limit: STEP_LIMIT,
            stop: Arc::default(),
            _daemon: daemon,
        })
    }

    /// Calls `method` on the thread.
    pub fn call(&mut self, method: &str, params: Value) -> Result<Value, RpcError> {
        self.client.call_on(&self.thread, method, params)
    }

    /// Sends the user's `text`, and returns the id of the turn that takes it.
    pub fn prompt(&mut self, text: &str) -> Result<Value, RpcError> {
        Ok(self.call("turn/start", json!({"input": text_input(text)}))?["turn"]["id"].clone())
    }

    /// Shows `watch` each of the thread's events until a turn ends, and returns that turn.
    pub fn turn_end(&mut self, mut watch: impl FnMut(&Incoming)) -> Result<Value, RpcError> {
        let deadline = Instant::now() + self.turn_limit;
        while Instant::now() < deadline && !self.stop.load(Ordering::Relaxed) {
            let Some(event) = self.client.next(Duration::from_millis(200))? else {
                continue;
            };
            if event.params["threadId"] == self.thread {
                watch(&event);
                if event.method == "turn/completed" {
                    return Ok(event.params["turn"].clone());
                }
            }
        }
        Err(RpcError::TimedOut("the turn".to_owned()))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        kill_tree(&mut self.0);
    }
}

fn connect(name: &str, sandbox: &Sandbox) -> Result<Client, RpcError> {
    let deadline = Instant::now() + STEP_LIMIT;
    loop {
        match Client::daemon_as(name, &sandbox.codex_home()) {
            Err(_) if Instant::now() < deadline => thread::sleep(Duration::from_millis(25)),
            outcome => return outcome,
        }
    }
}
