//! Transient failures are survived, and no work is done twice.

use std::fs;

use secondwind::app::command::drill::npm::Package;
use secondwind::app::command::drill::provider::{Provider, Reply};
use secondwind::app::command::drill::session::{LiveThread, Owner};
use serde_json::{Value, json};

use crate::world::{
    CONTINUATION, OWNERS, QUICK, SLOW, STEP, World, each, failed_turns_until_done, outages, step,
    turn_end,
};

fn relayed_error() -> Reply {
    Reply::say(
        "unexpected status 502 Bad Gateway: Unknown error, url: http://127.0.0.1:8317/v1/responses",
    )
}

fn survives_before_and_after_a_tool_call(owner: Owner) {
    let others = [
        (
            "flex",
            vec![Reply::Failed("flex_unavailable", String::new())],
        ),
        ("500", vec![Reply::status(500); 2]),
        ("error as text", vec![relayed_error()]),
    ];
    each(outages().into_iter().chain(others), |outage| {
        let world = World::new(
            QUICK,
            [outage.clone(), vec![step()], outage.clone()].concat(),
        );
        let mut session = world.start(owner);
        failed_turns_until_done(&mut session);

        assert_eq!(world.outcomes().last().unwrap(), "saved");
        assert_eq!(world.requests().len(), 2 * outage.len() + 2);
        assert_eq!(world.last_request().count(CONTINUATION), 2);
        assert_eq!(world.last_request().count("function_call_output"), 1);
        assert_eq!(world.steps(), 1);
    });
}

#[test]
fn every_outage_is_survived_on_the_daemon() {
    survives_before_and_after_a_tool_call(Owner::Daemon);
}

#[test]
fn every_outage_is_survived_without_the_daemon() {
    survives_before_and_after_a_tool_call(Owner::Private);
}

#[test]
fn a_command_in_a_stream_that_then_fails_runs_once_and_the_turn_never_ends() {
    let world = World::new(
        QUICK,
        [
            Reply::run_then(STEP, Reply::capacity()),
            Reply::Cut,
            Reply::Cut,
        ],
    );
    assert_eq!(failed_turns_until_done(&mut world.start(Owner::Daemon)), 0);
    assert_eq!(
        world.outcomes(),
        ["continued", "held", "continued", "saved"]
    );
    assert_eq!(
        (
            world.steps(),
            world.last_request().count("function_call_output")
        ),
        (1, 1)
    );
}

#[test]
fn within_one_outage_the_full_instructions_are_given_once() {
    let routes = [("steer", Owner::Daemon), ("queue", Owner::Private)];
    each(routes, |owner| {
        let outage = vec![Reply::status(429); 3];
        let world = World::new(QUICK, [outage.clone(), vec![step()], outage].concat());
        failed_turns_until_done(&mut world.start(owner));
        let request = world.last_request();
        assert_eq!(
            (
                request.count(CONTINUATION),
                request.count("First check the workspace")
            ),
            (6, 2)
        );
    });
}

#[test]
fn a_long_outage_is_survived_if_its_streams_began() {
    let create_message = |phase| {
        let content = json!([{"type": "output_text", "text": "First, the tests."}]);
        json!({"type": "message", "role": "assistant", "id": "m", "phase": phase, "content": content})
    };
    let started =
        json!({"type": "response.output_item.added", "item": create_message("final_answer")});
    let cases = [
        // Only Codex's log database has a record of this one.
        (
            "unfinished message",
            Reply::Event(started, Box::new(Reply::Cut)),
        ),
        (
            "commentary",
            Reply::Item(create_message("commentary"), Box::new(Reply::Cut)),
        ),
    ];
    each(cases, |reply| {
        let world = World::new(QUICK, vec![reply; 10]);
        let mut session = world.start(Owner::Daemon);
        assert_eq!(turn_end(&mut session)["status"], "completed");
        assert_eq!(world.requests().len(), 11);
    });
}

#[test]
fn one_answer_is_counted_once_however_many_failures_follow_it() {
    let answer = Reply::Say("It is 42.".to_owned(), Box::new(Reply::Cut));
    each([("HTTPS", false), ("WebSocket", true)], |is_websocket| {
        let world = World::new(QUICK, [vec![answer.clone()], vec![Reply::Cut; 4]].concat());
        world.set_provider("stream_max_retries", 4);
        world.set_provider("supports_websockets", is_websocket);
        let mut session = world.start(Owner::Daemon);
        assert_eq!(turn_end(&mut session)["status"], "completed");
        assert_eq!(world.outcomes()[..2], ["held", "held"]);
    });
}

#[test]
fn a_blip_costs_no_wait_and_no_message() {
    let world = World::new(SLOW, [Reply::Cut, Reply::status(502)]);
    world.set_provider("stream_max_retries", 5);
    assert_eq!(failed_turns_until_done(&mut world.start(Owner::Daemon)), 0);
    assert_eq!(world.outcomes(), [""; 0]);
    assert_eq!(world.last_request().count(CONTINUATION), 0);
}

#[test]
fn codex_s_later_retries_are_stretched_and_its_last_is_steered() {
    let world = World::new(QUICK, vec![Reply::Cut; 6]);
    world.set_provider("stream_max_retries", 5);
    assert_eq!(failed_turns_until_done(&mut world.start(Owner::Daemon)), 0);
    assert_eq!(
        world.outcomes(),
        ["held", "held", "held", "continued", "saved"]
    );
    assert_eq!(world.last_request().count(CONTINUATION), 1);
}

#[test]
fn off_the_daemon_codex_obeys_retry_after_and_our_message_is_taken_back() {
    let hinted = Reply::Status(429, vec![("retry-after", "2".into())], json!({}));
    let world = World::new(QUICK, [hinted]);
    let mut session = world.start(Owner::Private);
    assert_eq!(failed_turns_until_done(&mut session), 0);
    world.settle();
    let requests = world.requests();
    assert!(requests[1].at - requests[0].at >= std::time::Duration::from_secs(2));
    assert_eq!((requests.len(), requests[1].count(CONTINUATION)), (2, 0));
    assert_eq!(
        session.call("thread/queue/list", json!({})).unwrap()["data"],
        json!([])
    );
}

#[test]
fn a_turn_that_codex_was_expected_to_retry_is_continued_all_the_same() {
    let world = World::new(SLOW, [Reply::Cut]);
    world.set_provider("stream_max_retries", 5);
    // The hook reads the user's configuration, and cannot see a thread's own.
    let settings = json!({"config": {"model_providers.scripted.stream_max_retries": 0}});
    let mut session = LiveThread::start(&world.sandbox, Owner::Daemon, settings).unwrap();
    session.prompt("Do the task.").unwrap();
    assert_eq!(failed_turns_until_done(&mut session), 1);
    assert_eq!(world.outcomes(), ["queued", "saved"]);
}

#[test]
fn websocket_sessions_recover_and_still_fall_back_to_https() {
    let world = World::new(
        QUICK,
        [vec![Reply::capacity()], vec![Reply::Cut; 6]].concat(),
    );
    world.set_provider("supports_websockets", true);
    failed_turns_until_done(&mut world.start(Owner::Daemon));

    let transports: Vec<_> = world
        .requests()
        .iter()
        .map(|request| request.over_websocket)
        .collect();
    assert_eq!(
        transports,
        [true, true, true, false, false, false, false, false]
    );
    // On HTTPS a cut stream does not show which transport it was, so that turn is let go.
    assert_eq!(
        world.outcomes(),
        [
            "continued",
            "held",
            "queued",
            "held",
            "continued",
            "held",
            "queued",
            "saved"
        ]
    );
}

#[test]
fn sandbox_approvals_model_and_directory_stay_as_they_were() {
    each(OWNERS, |owner| {
        let world = World::new(
            QUICK,
            [Reply::capacity(), Reply::say("One."), Reply::status(429)],
        );
        let cwd = world.sandbox.repo().join("inner");
        fs::create_dir(&cwd).unwrap();
        let settings = json!({"cwd": cwd, "sandbox": "read-only", "approvalPolicy": "on-request", "model": "chosen"});
        let mut session = LiveThread::start(&world.sandbox, owner, settings).unwrap();
        for prompt in ["First.", "Second."] {
            session.prompt(prompt).unwrap();
            failed_turns_until_done(&mut session);
        }

        let after = session.call("thread/resume", json!({})).unwrap();
        let kept: Vec<&Value> = vec![
            &after["cwd"],
            &after["sandbox"]["type"],
            &after["approvalPolicy"],
            &after["model"],
        ];
        assert_eq!(
            json!(kept),
            json!([cwd, "readOnly", "on-request", "chosen"])
        );
        assert!(
            world
                .requests()
                .iter()
                .all(|request| request.model() == "chosen")
        );
        assert_eq!(world.last_request().count("<permissions instructions>"), 1);
    });
}

#[test]
fn on_codex_0_150_an_error_as_text_recovers() {
    let provider = Provider::playing([step(), relayed_error()]).unwrap();
    let world = World::on(Package::codex("0.150.1"), QUICK, provider);
    assert_eq!(
        turn_end(&mut world.start(Owner::Private))["status"],
        "completed"
    );
    assert_eq!(
        (
            world.steps(),
            world.requests().len(),
            world.last_request().count(CONTINUATION)
        ),
        (1, 3, 1)
    );
}

#[test]
fn on_codex_0_169_hard_failures_recover() {
    each(OWNERS, |owner| {
        let provider =
            Provider::playing([Reply::capacity(), step(), Reply::Cut, Reply::Cut]).unwrap();
        let world = World::on(Package::codex("0.169.0"), QUICK, provider);
        failed_turns_until_done(&mut world.start(owner));
        assert_eq!(
            (
                world.steps(),
                world.requests().len(),
                world.last_request().count(CONTINUATION)
            ),
            (1, 5, 2)
        );
    });
}
