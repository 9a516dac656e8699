//! Each of Codex's surfaces outlives every kind of passing failure, and sees none of them.

use std::path::Path;

use secondwind::app::command::drill::npm::Package;
use secondwind::app::command::drill::provider::{ModelRequest, Reply};
use secondwind::app::command::drill::session::{LiveThread, Owner};
use serde_json::{Value, json};
use toml_edit::value;

use crate::world::{ANSWER, Ran, STEP, TASK, World, has_stepped, verdict, worker};

#[test]
fn exec_prints_the_same_events_as_with_no_outage() {
    let kinds = |world: &World| {
        let ran = world.codex(&["exec", "--json", "--color", "never", TASK]);
        ran.assert_answered();
        let events = ran
            .stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap());
        events
            .map(|event: Value| format!("{} {}", event["type"], event["item"]["type"]))
            .collect::<Vec<_>>()
    };
    let (struck, healthy) = (
        World::with_outage(has_stepped, worker),
        World::with_outage(|_| false, worker),
    );
    assert_eq!(kinds(&struck), kinds(&healthy));
    struck.assert_resent(has_stepped);
    assert_eq!(struck.steps(), 1);
    assert_eq!(struck.status()["totals"]["saved"], 1);
    assert_eq!(healthy.status()["recent"], json!([]));
}

#[test]
fn exec_resume() {
    let is_second = |request: &ModelRequest| request.count("And again.") > 0;
    let world = World::with_outage(is_second, worker);
    world.codex(&["exec", TASK]).assert_answered();
    world
        .codex(&["exec", "resume", "--last", "And again."])
        .assert_answered();
    world.assert_resent(is_second);
    assert_eq!(world.steps(), 1);
}

#[test]
fn exec_review() {
    let world = World::with_outage(|_| true, |_| verdict());
    world
        .codex(&["exec", "review", "--uncommitted"])
        .assert_answered();
    world.assert_resent(|_| true);
}

#[test]
fn an_app_server_shows_no_error_and_no_countdown() {
    let world = World::with_outage(has_stepped, worker);
    let mut thread = LiveThread::start(&world.sandbox, Owner::Private, json!({})).unwrap();
    thread.prompt(TASK).unwrap();
    let mut methods = Vec::new();
    let turn = thread
        .turn_end(|event| methods.push(event.method.clone()))
        .unwrap();
    assert_eq!(turn["status"], "completed");
    assert!(
        !methods
            .iter()
            .any(|method| method == "error" || method.contains("reasoning")),
        "{methods:?}"
    );
    world.assert_resent(has_stepped);
    assert_eq!(world.steps(), 1);
}

#[test]
fn a_compaction() {
    let compacts = |request: &ModelRequest| request.count("CHECKPOINT COMPACTION") > 0;
    let mut first = Some(Reply::run("yes | head -c 90000"));
    let world = World::with_outage(compacts, move |_| {
        first.take().unwrap_or_else(|| Reply::say(ANSWER))
    });
    let limit = |config: &mut toml_edit::DocumentMut| {
        config["model_auto_compact_token_limit"] = value(2000);
    };
    world.sandbox.configure_codex(limit).unwrap();
    world.codex(&["exec", TASK]).assert_answered();
    world.assert_resent(compacts);
}

#[test]
fn a_default_sub_agent() {
    let is_child = |request: &ModelRequest| request.headers.contains_key("x-openai-subagent");
    let call = |name, arguments| Reply::Call(name, arguments, Box::new(Reply::Nothing));
    let mut spawn = Some(call(
        "collaboration.spawn_agent",
        json!({"task_name": "child", "message": "Child task.", "fork_turns": "none"}),
    ));
    let world = World::with_outage(is_child, move |request| match spawn.take() {
        Some(spawn) => spawn,
        None if is_child(request) && has_stepped(request) => Reply::say("The child is done."),
        None if is_child(request) => Reply::run(STEP),
        None if request.count("The child is done.") > 0 => Reply::say(ANSWER),
        None => call("collaboration.wait_agent", json!({"timeout_ms": 60_000})),
    });
    world
        .codex(&["exec", "--enable", "multi_agent_v2", TASK])
        .assert_answered();
    world.assert_resent(is_child);
    assert_eq!(world.steps(), 1);
}

#[test]
fn the_approval_reviewer() {
    let is_reviewer = |request: &ModelRequest| {
        request
            .headers
            .get("x-openai-subagent")
            .is_some_and(|name| name == "guardian")
    };
    let world = World::with_outage(is_reviewer, move |request| {
        if is_reviewer(request) {
            Reply::say(json!({"outcome": "allow", "risk_level": "low", "user_authorization": "high", "rationale": "Harmless."}).to_string())
        } else if has_stepped(request) {
            Reply::say(ANSWER)
        } else {
            let escalated = json!({"cmd": STEP, "sandbox_permissions": "require_escalated", "justification": "Needed."});
            Reply::Call("exec_command", escalated, Box::new(Reply::Nothing))
        }
    });
    world
        .codex(&["exec", "--approve-for-me", TASK])
        .assert_answered();
    world.assert_resent(is_reviewer);
    assert_eq!(world.steps(), 1);
}

#[test]
fn the_oldest_codex_that_is_supported() {
    let world = World::with_outage(has_stepped, worker);
    let oldest = Package::codex("0.165.0")
        .fetch(Path::new(env!("CARGO_TARGET_TMPDIR")))
        .unwrap();
    let mut exec = world.secondwind(&["codex", "exec", TASK]);
    let ran = Ran::from(exec.env("SECONDWIND_CODEX_PATH", oldest).output().unwrap());
    ran.assert_answered();
    assert!(ran.stderr.contains("v0.165.0"));
    world.assert_resent(has_stepped);
    let session = &world.provider.requests()[0].headers["session-id"];
    assert_eq!(&world.status()["recent"][0]["session"], session);
}
