//! A real Codex in a throwaway home, and turns to run in it.

use std::path::Path;
use std::time::Duration;

use secondwind::app::command::drill::npm::{CODEX, Package};
use secondwind::app::command::drill::provider::{ModelRequest, Provider, Reply};
use secondwind::app::command::drill::sandbox::Sandbox;
use secondwind::app::host::codex::protocol::{
    Notification, ThreadStart, TurnInfo, TurnStart, UserInput,
};
use secondwind::app::host::codex::rpc::Client;

/// Far more than any step takes, even on a busy machine.
pub(crate) const STEP_LIMIT: Duration = Duration::from_secs(90);

/// The oldest Codex that is covered, the last whose hook payloads lack ids, and the pinned one.
pub(crate) const VERSIONS: [Package; 3] =
    [Package::codex("0.165.0"), Package::codex("0.169.0"), CODEX];

pub(crate) const TASK: &[UserInput<'_>] = &[UserInput::Text {
    text: "Do the task.",
}];

pub(crate) struct Rig {
    pub(crate) provider: Provider,
    pub(crate) sandbox: Sandbox,
}

impl Rig {
    pub(crate) fn new(codex: Package, script: Vec<Reply>) -> Self {
        let program = codex.fetch(Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap();
        let provider = Provider::playing(script).unwrap();
        // Short, since older releases put a socket in the home.
        let sandbox = Sandbox::new(Path::new("/var/tmp"), &program, &provider).unwrap();
        Self { provider, sandbox }
    }

    pub(crate) fn private_server(&self) -> Client {
        Client::spawn(&mut self.sandbox.host()).unwrap()
    }

    pub(crate) fn last_request(&self) -> ModelRequest {
        self.provider.requests().pop().unwrap()
    }
}

pub(crate) fn start_thread(client: &mut Client) -> String {
    client.request(&ThreadStart::default()).unwrap().thread.id
}

pub(crate) fn task(thread_id: &str) -> TurnStart<'_> {
    TurnStart {
        thread_id,
        input: TASK,
        ..TurnStart::default()
    }
}

/// Reads every notification up to the end of a turn.
pub(crate) fn turn_end(client: &mut Client) -> (TurnInfo, Vec<Notification>) {
    let mut heard = Vec::new();
    loop {
        let message = client.next(STEP_LIMIT).unwrap().unwrap();
        match message.notification().unwrap() {
            Notification::TurnCompleted { turn } => return (turn, heard),
            other => heard.push(other),
        }
    }
}

pub(crate) fn run_task(client: &mut Client, thread_id: &str) -> (TurnInfo, Vec<Notification>) {
    client.request(&task(thread_id)).unwrap();
    turn_end(client)
}
