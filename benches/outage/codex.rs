//! Sessions of the real Codex on one daemon, with the plugin and its default settings.

use std::path::Path;
use std::time::Duration;

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::provider::{Provider, Reply};
use secondwind::app::command::drill::sandbox::Sandbox;
use secondwind::app::command::drill::session::{LiveThread, Owner};
use serde_json::json;

use crate::OUTAGE;

pub(crate) const SESSIONS: usize = 8;

pub(crate) fn sandbox(provider: &Provider) -> Sandbox {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let sandbox = Sandbox::new(scratch, &CODEX.fetch(scratch).unwrap(), provider).unwrap();
    sandbox
        .install_plugin(Path::new(env!("CARGO_BIN_EXE_secondwind")))
        .unwrap();
    sandbox
}

/// The first session starts the daemon, and the others find it running.
pub(crate) fn sessions(
    sandbox: &Sandbox,
    model: impl Fn(usize) -> String,
) -> [LiveThread; SESSIONS] {
    std::array::from_fn(|index| {
        let settings = json!({"model": model(index)});
        let mut session = LiveThread::start(sandbox, Owner::Daemon, settings).unwrap();
        session.turn_limit = Duration::from_mins(10);
        session
    })
}

/// The requests during a capacity outage, first tries included, and the mean lag after it.
pub(crate) fn outage(has_gate: bool) -> (u32, Duration) {
    let mut began = None;
    let provider = Provider::answering(move |request| {
        if request.at < *began.get_or_insert(request.at) + OUTAGE {
            Reply::capacity()
        } else {
            Reply::say("Done.")
        }
    })
    .unwrap();
    let sandbox = sandbox(&provider);
    // A session that has a model to itself waits alone, just as it would with no gate.
    let mut sessions = sessions(&sandbox, |index| {
        format!("model-{}", if has_gate { 0 } else { index })
    });
    // An identical prompt would supersede the retry of an earlier session.
    for (index, session) in sessions.iter_mut().enumerate() {
        session.prompt(&format!("Do task {index}.")).unwrap();
    }
    for session in &mut sessions {
        while session.turn_end(|_| {}).unwrap()["status"] != "completed" {}
    }

    let requests = provider.requests();
    let back = requests[0].at + OUTAGE;
    let (during, after): (Vec<_>, Vec<_>) = requests.iter().partition(|request| request.at < back);
    assert_eq!(after.len(), SESSIONS, "each session is served once");
    let lag: Duration = after.iter().map(|request| request.at - back).sum();
    (
        during.len().try_into().unwrap(),
        lag / after.len().try_into().unwrap(),
    )
}
