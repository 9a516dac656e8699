//! Live sessions and the backup model.

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::command::drill::session::Owner;
use secondwind::app::host::codex::rpc::text_input;
use serde_json::json;
use toml_edit::value;

use crate::world::{QUICK, World, each, eventually, failed_turns_until_done};

const OWN: &str = "scripted-model";

fn models(world: &World) -> Vec<String> {
    world
        .requests()
        .iter()
        .map(|request| request.model().to_owned())
        .collect()
}

fn with_backup(script: Vec<Reply>) -> World {
    World::new(&format!("{QUICK}fallback_model = 'spare'"), script)
}

#[test]
fn after_two_failed_retries_one_announced_turn_runs_on_the_backup() {
    let world = with_backup(vec![Reply::capacity(); 3]);
    let mut session = world.start(Owner::Daemon);
    failed_turns_until_done(&mut session);
    assert_eq!(
        world.last_request().count("runs on the backup model spare"),
        1
    );

    world.settle();
    session.prompt("Next.").unwrap();
    failed_turns_until_done(&mut session);
    assert_eq!(models(&world), [OWN, OWN, OWN, "spare", OWN]);
}

#[test]
fn a_session_resumed_after_the_backup_s_turn_is_on_the_user_s_model() {
    let world = with_backup(vec![Reply::capacity(); 3]);
    let mut session = world.start(Owner::Daemon);
    failed_turns_until_done(&mut session);
    world.settle();
    let thread = std::mem::take(&mut session.thread);
    drop(session);

    let mut later = world.open(Owner::Private);
    later.thread = thread;
    assert_eq!(
        later.call("thread/resume", json!({})).unwrap()["model"],
        OWN
    );
    assert_eq!(world.last_request().model(), "spare");
}

#[test]
fn a_backup_that_does_not_exist_leads_back_to_the_primary_for_good() {
    let world = with_backup(
        [
            vec![Reply::capacity(); 3],
            vec![Reply::status(400)],
            vec![Reply::capacity(); 3],
        ]
        .concat(),
    );
    failed_turns_until_done(&mut world.start(Owner::Daemon));
    assert_eq!(models(&world), [OWN, OWN, OWN, "spare", OWN, OWN, OWN, OWN]);
}

#[test]
fn a_model_that_the_user_picks_meanwhile_stands() {
    let world = with_backup(
        [
            vec![Reply::capacity(); 3],
            vec![Reply::run("until [ -e go ]; do sleep 0.1; done")],
        ]
        .concat(),
    );
    let mut session = world.start(Owner::Daemon);
    eventually("the backup's turn", || {
        (world.requests().len() == 4).then_some(())
    });
    world.settle();
    session
        .call("thread/settings/update", json!({"model": "picked"}))
        .unwrap();
    std::fs::write(world.sandbox.repo().join("go"), "").unwrap();
    failed_turns_until_done(&mut session);

    session.prompt("Next.").unwrap();
    failed_turns_until_done(&mut session);
    assert_eq!(world.last_request().model(), "picked");
}

#[test]
fn with_no_backup_chosen_the_model_never_changes() {
    let world = World::new(QUICK, vec![Reply::capacity(); 4]);
    assert_eq!(failed_turns_until_done(&mut world.start(Owner::Daemon)), 0);
    assert_eq!(models(&world), [OWN; 5]);
}

#[test]
fn the_fallback_turn_keeps_plan_mode_and_its_effort() {
    let world = with_backup(vec![Reply::capacity(); 3]);
    let mut session = world.open(Owner::Daemon);
    let mode = json!({"mode": "plan", "settings": {"model": OWN, "reasoning_effort": "high"}});
    let turn = json!({"input": text_input("Plan the task."), "collaborationMode": mode});
    session.call("turn/start", turn).unwrap();
    failed_turns_until_done(&mut session);

    let request = world.last_request();
    assert_eq!(request.model(), "spare");
    assert_eq!(request.body["reasoning"]["effort"], "high");
    let input = request.body["input"].to_string();
    let (_, newest_mode) = input.rsplit_once("<collaboration_mode>#").unwrap();
    assert!(newest_mode.starts_with(" Plan Mode"), "{newest_mode}");
}

/// A model of Codex's catalogue with a context window of 500,000 tokens.
const LISTED_PRIMARY: &str = "gpt-6.2-sol";

/// The fallback model, the history's size in tokens, and the expected model of the last request.
const COMPACTION_CASES: [(&str, (&str, u64, &str)); 3] = [
    ("another comp_hash", ("gpt-5.5", 10, LISTED_PRIMARY)),
    ("history too long", ("gpt-6-sol", 300_000, LISTED_PRIMARY)),
    ("compatible", ("gpt-6-sol", 10, "gpt-6-sol")),
];

/// Runs `run_task` through one completed request and three failures, for each of [`COMPACTION_CASES`].
fn assert_fallback_without_compaction(run_task: fn(&World)) {
    each(COMPACTION_CASES, |(fallback, token_count, expected)| {
        let usage =
            json!({"input_tokens": token_count, "output_tokens": 0, "total_tokens": token_count});
        let completed =
            json!({"type": "response.completed", "response": {"id": "first", "usage": usage}});
        let call = Reply::Call(
            "exec_command",
            json!({"cmd": "true"}),
            Box::new(Reply::Event(completed, Box::new(Reply::Cut))),
        );
        let settings = format!("{QUICK}fallback_model = '{fallback}'");
        let world = World::new(&settings, [vec![call], vec![Reply::capacity(); 3]].concat());
        (world.sandbox)
            .configure_codex(|config| config["model"] = value(LISTED_PRIMARY))
            .unwrap();
        run_task(&world);
        assert_eq!(
            models(&world),
            [&[LISTED_PRIMARY; 4][..], &[expected]].concat()
        );
        if expected == LISTED_PRIMARY {
            assert_eq!(world.last_request().count("backup model"), 0);
        }
    });
}

#[test]
fn a_session_skips_a_fallback_model_that_forces_a_compaction() {
    assert_fallback_without_compaction(|world| {
        failed_turns_until_done(&mut world.start(Owner::Daemon));
    });
}

#[test]
fn a_job_skips_a_fallback_model_that_forces_a_compaction() {
    assert_fallback_without_compaction(|world| {
        let output = world.secondwind(&["exec", "task"]);
        assert!(output.status.success(), "{output:?}");
    });
}
