//! Goals, persistent mode, queued prompts, usage limits, and stopping a wait from a shell.

mod persistent;

use std::time::{Duration, SystemTime};

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::command::drill::session::{LiveThread, Owner};
use secondwind::app::host::codex::rpc::text_input;
use serde_json::{Value, json};

use crate::world::{
    OWNERS, QUICK, SLOW, World, each, eventually, failed_turns_until_done, turn_end, turn_shows,
};

fn set_goal(session: &mut LiveThread, change: Value) {
    session.call("thread/goal/set", change).unwrap();
}

fn goal(session: &mut LiveThread) -> Value {
    session.call("thread/goal/get", json!({})).unwrap()["goal"]["status"].clone()
}

/// A usage limit that resets in `seconds`.
fn usage_limit(seconds: u64) -> Reply {
    Reply::usage_limit(SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + seconds)
}

#[test]
fn a_goal_is_active_after_an_outage_on_every_route() {
    let routes = [
        ("steer", (Owner::Daemon, Reply::capacity())),
        ("queue", (Owner::Private, Reply::capacity())),
    ];
    each(routes, |(owner, failure)| {
        let world = World::new(QUICK, [failure, Reply::Hang]);
        let mut session = world.open(owner);
        set_goal(&mut session, json!({"objective": "Ship it."}));
        eventually("the continuation", || {
            (world.requests().len() == 2).then_some(())
        });
        world.settle();
        assert_eq!(goal(&mut session), "active");
    });
}

#[test]
fn a_goal_that_the_model_set_is_active_after_an_outage() {
    let create = Reply::Call(
        "goals.create_goal",
        json!({"objective": "Ship it."}),
        Box::new(Reply::Nothing),
    );
    let world = World::new(QUICK, [create, Reply::status(429), Reply::Hang]);
    let mut session = world.start(Owner::Private);
    eventually("the continuation", || {
        (world.requests().len() == 3).then_some(())
    });
    world.settle();
    assert_eq!(goal(&mut session), "active");
}

#[test]
fn a_goal_that_the_user_paused_stays_paused() {
    let world = World::new(SLOW, [Reply::status(429)]);
    let mut session = world.open(Owner::Private);
    set_goal(&mut session, json!({"objective": "Ship it."}));
    world.await_wait();
    set_goal(&mut session, json!({"status": "paused"}));
    world.hurry();
    failed_turns_until_done(&mut session);
    world.settle();
    assert_eq!(goal(&mut session), "paused");
}

#[test]
fn a_goal_that_the_model_blocked_stays_blocked() {
    let block = Reply::Call(
        "goals.update_goal",
        json!({"status": "blocked"}),
        Box::new(Reply::Nothing),
    );
    let world = World::new(QUICK, [block, Reply::status(429)]);
    let mut session = world.open(Owner::Private);
    set_goal(&mut session, json!({"objective": "Ship it."}));
    assert_eq!(failed_turns_until_done(&mut session), 1);
    world.settle();
    assert_eq!(
        (goal(&mut session), world.requests().len()),
        (json!("blocked"), 3)
    );
}

#[test]
fn a_queued_prompt_waits_for_the_interrupted_work() {
    let world = World::new(SLOW, [Reply::capacity()]);
    let mut session = world.start(Owner::Daemon);
    world.await_wait();
    session
        .call(
            "thread/queue/add",
            json!({"clientUserMessageId": "later", "input": text_input("And then this.")}),
        )
        .unwrap();
    world.hurry();
    assert_eq!(
        [(); 2].map(|()| turn_end(&mut session)["status"].clone()),
        ["completed"; 2]
    );
    let queued: Vec<_> = world
        .requests()
        .iter()
        .map(|request| request.count("And then this."))
        .collect();
    assert_eq!(queued, [0, 0, 1]);
}

#[test]
fn off_the_daemon_the_interrupted_work_goes_ahead_of_the_queue() {
    let world = World::new(SLOW, [Reply::capacity()]);
    let mut session = world.start(Owner::Private);
    world.await_wait();
    let later = json!({"clientUserMessageId": "later", "input": text_input("And then this.")});
    session.call("thread/queue/add", later).unwrap();
    world.hurry();
    let endings = [(); 3].map(|()| turn_end(&mut session)["status"].clone());
    assert_eq!(endings, ["failed", "completed", "completed"]);
    let queued: Vec<_> = world
        .requests()
        .iter()
        .map(|request| request.count("And then this."))
        .collect();
    assert_eq!(queued, [0, 0, 1]);
}

#[test]
fn a_continuation_that_was_left_in_the_queue_gives_way_to_the_next() {
    let world = World::new(SLOW, [Reply::capacity()]);
    let mut session = world.start(Owner::Private);
    world.await_wait();
    let left =
        json!({"clientUserMessageId": "secondwind-retry-00c0de", "input": text_input("Left.")});
    session.call("thread/queue/add", left).unwrap();
    world.hurry();
    assert_eq!(failed_turns_until_done(&mut session), 1);
    session.prompt("Next.").unwrap();
    turn_end(&mut session);
    assert_eq!(world.last_request().count("Left."), 0);
}

#[test]
fn a_usage_limit_is_waited_out_inside_the_turn_once_when_asked() {
    each(OWNERS, |owner| {
        let settings = format!("{QUICK}resume_after_usage_limit = true");
        let world = World::new(&settings, std::iter::repeat_with(|| usage_limit(4)));
        let mut session = world.start(owner);
        world.await_wait();
        let running = session.call("thread/read", json!({})).unwrap();
        assert_eq!(running["thread"]["status"]["type"], "active");

        assert_eq!(
            [(); 2].map(|()| turn_end(&mut session)["status"].clone()),
            ["failed"; 2]
        );
        assert_eq!(world.outcomes(), ["queued", "permanent"]);
        let requests = world.requests();
        assert!(requests[1].at - requests[0].at >= Duration::from_secs(3));
        assert_eq!(requests.len(), 2);
    });
}

#[test]
fn after_a_usage_limit_the_session_names_the_setting_that_would_have_waited() {
    let world = World::new("", [usage_limit(60)]);
    assert!(turn_shows(
        &mut world.start(Owner::Daemon),
        "resume_after_usage_limit = true"
    ));
}

#[test]
fn a_limit_is_not_waited_for_by_default_or_without_a_near_reset() {
    let opted_in = "resume_after_usage_limit = 1";
    let cases = [
        ("default", ("", usage_limit(2), "permanent")),
        (
            "no reset",
            (
                opted_in,
                Reply::Status(
                    429,
                    vec![],
                    json!({"error": {"type": "usage_limit_reached"}}),
                ),
                "no-reset-time",
            ),
        ),
        (
            "next week",
            (opted_in, usage_limit(7 * 86_400), "hint-too-long"),
        ),
        (
            "billing",
            (
                opted_in,
                Reply::Failed("insufficient_quota", String::new()),
                "permanent",
            ),
        ),
    ];
    each(cases, |(settings, reply, reason)| {
        let world = World::new(settings, [reply]);
        let mut session = world.start(Owner::Daemon);
        turn_end(&mut session);
        assert_eq!(world.outcomes(), [reason]);
        assert_eq!(world.requests().len(), 1);
    });
}

#[test]
fn a_shell_sees_a_wait_with_its_session_and_cancels_it() {
    let world = World::new(SLOW, [Reply::capacity()]);
    let mut session = world.start(Owner::Daemon);
    world.await_wait();
    session
        .call("thread/name/set", json!({"name": "Fix the\u{1b} login"}))
        .unwrap();
    let listing = String::from_utf8(world.secondwind(&["status"]).stdout).unwrap();
    assert!(listing.contains(r"repo: Fix the\u{1b} login"), "{listing}");
    let status: Value =
        serde_json::from_slice(&world.secondwind(&["status", "--json"]).stdout).unwrap();
    let wait = &status["retries"][0];
    assert_eq!(
        json!([wait["session"], wait["failureClass"], wait["attempt"]]),
        json!([session.thread, "capacity", 1])
    );

    assert!(
        world
            .secondwind(&["cancel", wait["id"].as_str().unwrap()])
            .status
            .success()
    );
    assert_eq!(turn_end(&mut session)["status"], "failed");
    assert_eq!(world.outcomes(), ["cancelled"]);
    assert_eq!(world.requests().len(), 1);
}
