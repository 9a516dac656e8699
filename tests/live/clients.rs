//! Whoever has been told of a failure owns it: only a person's ended turn is continued.

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::command::drill::session::{LiveThread, Owner};
use serde_json::json;

use crate::terminal::Terminal;
use crate::world::{QUICK, SLOW, World, each, step, turn_end};

fn program(world: &World, name: &str, owner: Owner) -> LiveThread {
    LiveThread::start_as(name, &world.sandbox, owner, json!({})).unwrap()
}

fn assert_abandoned(world: &World, mut session: LiveThread, requests: usize) {
    session.prompt("Deploy.").unwrap();
    assert_eq!(turn_end(&mut session)["status"], "failed");
    assert_eq!(world.outcomes(), ["one-shot"]);
    assert_eq!(
        session.call("thread/queue/list", json!({})).unwrap()["data"],
        json!([])
    );
    assert_eq!(
        (world.requests().len(), &world.status()["totals"]["givenUp"]),
        (requests, &json!(1))
    );
}

#[test]
fn a_program_s_failed_turn_is_not_continued_and_it_is_told_at_once() {
    let cases = [
        ("Python SDK", ("codex_python_sdk", Reply::capacity())),
        ("ACP adapter", ("codex-acp", Reply::status(429))),
    ];
    each(cases, |(name, failure)| {
        let world = World::new(SLOW, [failure]);
        assert_abandoned(&world, program(&world, name, Owner::Private), 1);
    });
}

#[test]
#[ignore = "needs .ci/clients"]
fn the_python_sdk_reruns_a_failed_task_and_it_deploys_once() {
    let script = "
import sys, time
from openai_codex import Codex, CodexConfig
with Codex(CodexConfig(codex_bin=sys.argv[1])) as codex:
    abandoned = codex.thread_start()
    try:
        abandoned.run('Deploy.')
    except Exception:
        codex.thread_start().run('Deploy.')
    # Long enough for Codex to look at the abandoned thread's queue.
    time.sleep(12)";
    let world = World::new(
        QUICK,
        [Reply::capacity(), step(), Reply::say("Deployed."), step()],
    );
    let python = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("clients/venv/bin/python");
    let mut python = world.sandbox.command(python);
    python
        .args(["-c", script])
        .arg(world.sandbox.host().get_program());
    assert!(python.status().unwrap().success());
    assert_eq!(
        (world.outcomes(), world.steps()),
        (vec!["one-shot".to_owned()], 1)
    );
}

#[test]
fn a_program_that_resumes_the_terminal_s_thread_is_still_a_program() {
    let world = World::new(SLOW, [Reply::say("First answer."), Reply::capacity()]);
    let terminal = Terminal::open(&world.sandbox, &[], &["--no-daemon", "Hello."]);
    terminal.await_text("First answer.");
    terminal.submit("/quit");
    terminal.await_text("codex resume");

    let mut session = program(&world, "codex_python_sdk", Owner::Private);
    let listed = session
        .call("thread/list", json!({"sourceKinds": ["cli"]}))
        .unwrap();
    listed["data"][0]["id"]
        .as_str()
        .unwrap()
        .clone_into(&mut session.thread);
    session.call("thread/resume", json!({})).unwrap();
    assert_abandoned(&world, session, 2);
}

#[test]
fn a_program_on_the_daemon_is_steered_before_it_hears_of_the_failure() {
    let world = World::new(QUICK, [Reply::capacity(), step()]);
    let mut session = program(&world, "codex_python_sdk", Owner::Daemon);
    session.prompt("Deploy.").unwrap();
    assert_eq!(turn_end(&mut session)["status"], "completed");
    assert_eq!(world.steps(), 1);
}

#[test]
fn a_profile_named_like_a_command_is_still_the_terminal() {
    let world = World::new(QUICK, [Reply::capacity(), Reply::say("All finished.")]);
    std::fs::write(world.sandbox.codex_home().join("review.config.toml"), "").unwrap();
    let terminal = Terminal::open(&world.sandbox, &[], &["-p", "review", "Do the task."]);
    terminal.await_text("All finished.");
}
