//! One task through a gateway, and what its user sees.

use std::fs;
use std::path::Path;

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::sandbox::Sandbox;
use secondwind::app::command::drill::session::{LiveThread, Owner};
use serde_json::json;
use toml_edit::value;

use crate::gateway::{Gateway, KEY};
use crate::processes;
use crate::upstream::{ANSWER, Fault, Upstream};
use crate::wait::eventually;

const BINARY: &str = env!("CARGO_BIN_EXE_secondwind");

#[derive(Clone, Copy)]
pub(crate) enum Way {
    Plugin,
    /// `secondwind codex`.
    Relay,
}

pub(crate) fn finishes_once(way: Way, gateway: &Gateway, upstream: &Upstream) {
    let settings = "base_delay = 1\nbackoff_factor = 1\njitter = 0\n";
    let mut trial = Trial::start(way, gateway, upstream, settings);
    let mut answers = 0;
    while answers == 0 {
        let turn = trial.thread.turn_end(|event| {
            let is_answer = event.params["item"]["text"] == ANSWER;
            answers += usize::from(event.method == "item/completed" && is_answer);
        });
        println!("a turn ended: {}", turn.unwrap()["error"]);
    }
    trial.settle();
    let steps = fs::read_to_string(trial.sandbox.repo().join("steps")).unwrap();
    assert_eq!((answers, steps.as_str()), (1, "step\n"));
}

/// A retry would outlast the wait for the turn's end, or the wait for the plugin to rest.
pub(crate) fn is_not_retried(way: Way, gateway: &Gateway, upstream: &Upstream) {
    fails(
        way,
        gateway,
        upstream,
        "base_delay = 110\nmax_delay = 110\n",
    );
}

/// The failure looks transient, so only the limit on retries ends it.
pub(crate) fn is_given_up(way: Way, gateway: &Gateway, upstream: &Upstream) {
    fails(
        way,
        gateway,
        upstream,
        "base_delay = 0.1\njitter = 0\nmax_attempts = 2\n",
    );
}

fn fails(way: Way, gateway: &Gateway, upstream: &Upstream, settings: &str) {
    let mut trial = Trial::start(way, gateway, upstream, settings);
    let turn = trial.thread.turn_end(|_| {}).unwrap();
    println!("the turn ended: {}", turn["error"]);
    assert_eq!(turn["status"], "failed");
    let is_reached = !upstream.provider.requests().is_empty();
    assert_eq!(is_reached, upstream.fault != Fault::GatewayLimit);
    trial.settle();
}

struct Trial {
    way: Way,
    thread: LiveThread,
    sandbox: Sandbox,
}

impl Trial {
    fn start(way: Way, gateway: &Gateway, upstream: &Upstream, settings: &str) -> Self {
        let codex = CODEX.fetch(Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap();
        let mut sandbox = Sandbox::new(Path::new("/var/tmp"), &codex, &upstream.provider).unwrap();
        sandbox.write_settings(settings).unwrap();
        sandbox
            .configure_codex(|config| {
                config["model"] = value(upstream.name());
                let provider = &mut config["model_providers"]["scripted"];
                provider["base_url"] = value(gateway.base_url(upstream));
                provider["experimental_bearer_token"] = value(&*KEY);
                provider["stream_max_retries"] = value(1);
            })
            .unwrap();
        let owner = match way {
            Way::Plugin => sandbox
                .install_plugin(Path::new(BINARY))
                .map(|()| Owner::Daemon),
            Way::Relay => sandbox
                .launch_through(Path::new(BINARY))
                .map(|()| Owner::Private),
        };
        let mut thread = LiveThread::start(&sandbox, owner.unwrap(), json!({})).unwrap();
        thread.prompt("Do the task.").unwrap();
        Self {
            way,
            thread,
            sandbox,
        }
    }

    /// Waits until nothing is left that could go on after the turn. The relay never does.
    fn settle(&self) {
        if matches!(self.way, Way::Plugin) {
            eventually("the plugin to rest", || {
                processes::is_resting(&self.sandbox).then_some(())
            });
        }
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        processes::kill_all(&self.sandbox);
    }
}
