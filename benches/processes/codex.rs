//! What is measured with the real Codex and a scripted provider.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::provider::{Provider, Reply};
use secondwind::app::command::drill::sandbox::Sandbox;
use secondwind::app::command::drill::session::{LiveThread, Owner};
use secondwind::app::disk::records::JobId;
use secondwind::os::run;
use serde_json::{Value, json};

use crate::race::{BINARY, median, race};

pub(crate) fn sandbox(provider: &Provider) -> Sandbox {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    Sandbox::new(scratch, &CODEX.fetch(scratch).unwrap(), provider).unwrap()
}

pub(crate) fn exec() {
    let provider = Provider::playing([]).unwrap();
    let sandbox = sandbox(&provider);
    let exec = |mut program: std::process::Command| {
        program
            .args(["exec", "Say that you are done."])
            .stdin(Stdio::null());
        program
    };
    race(
        "`exec`, no failure",
        21,
        |_| exec(sandbox.command(BINARY)),
        "`codex exec`",
        |_| exec(sandbox.host()),
    );
}

pub(crate) fn status() {
    let provider = Provider::playing([]).unwrap();
    let sandbox = sandbox(&provider);
    let mut record: Value = serde_json::from_str(
        &run(sandbox.command(BINARY).args(["exec", "--json", "Go."])).unwrap(),
    )
    .unwrap();
    let jobs = sandbox.home().join(".local/state/secondwind/jobs");
    let mut written = 1;
    for count in [1_000, 10_000] {
        for age in written..count {
            let id = JobId::new(SystemTime::now() - Duration::from_secs(age));
            record["id"] = json!(id);
            fs::write(jobs.join(format!("{id}.json")), record.to_string()).unwrap();
        }
        written = count;
        let command = |program, argument: &dyn AsRef<std::ffi::OsStr>| {
            let mut command = sandbox.command(program);
            command.arg(argument);
            command
        };
        race(
            &format!("`status`: {count} records"),
            51,
            |_| command(BINARY, &"status"),
            "`ls` of them",
            |_| command("ls", &jobs),
        );
    }
}

/// With no wait, the gap between two requests bounds the time from a wait's end to the next one.
pub(crate) fn resume() {
    const FAILURES: usize = 21;
    for (route, owner) in [("steer", Owner::Daemon), ("queue", Owner::Private)] {
        let provider = Provider::playing(vec![Reply::capacity(); FAILURES]).unwrap();
        let sandbox = sandbox(&provider);
        sandbox
            .write_settings("base_delay = 0\njitter = 0")
            .unwrap();
        sandbox.install_plugin(Path::new(BINARY)).unwrap();
        let mut session = LiveThread::start(&sandbox, owner, json!({})).unwrap();
        session.prompt("Go.").unwrap();
        while session.turn_end(|_| {}).unwrap()["status"] != "completed" {}
        let gaps = provider
            .requests()
            .windows(2)
            .map(|pair| pair[1].at - pair[0].at)
            .collect();
        println!(
            "| failure to next request, no wait: {route} | {:.2?} | | | |",
            median(gaps)
        );
    }
}
