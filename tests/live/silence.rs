//! Replies with no words.

use std::time::Duration;

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::command::drill::session::Owner;
use serde_json::json;

use crate::terminal::Terminal;
use crate::world::{QUICK, SLOW, World, each, eventually, step, turn_end, turn_shows};

const NUDGE: &str = "Your last reply was empty";

#[test]
fn an_empty_reply_is_continued_at_once() {
    let reasoning = json!({"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Hm."}]});
    let cases = [
        ("no items", Reply::Nothing),
        ("empty text", Reply::say("")),
        (
            "reasoning",
            Reply::Item(reasoning, Box::new(Reply::Nothing)),
        ),
    ];
    each(cases, |silence| {
        let world = World::new(SLOW, [step(), silence, Reply::say("All finished.")]);
        let terminal = Terminal::open(&world.sandbox, &[], &["--no-daemon", "Do the task."]);
        terminal.await_text("All finished.");
        assert_eq!((world.steps(), world.last_request().count(NUDGE)), (1, 1));
    });
}

#[test]
fn a_second_one_is_taken_as_meant_and_recorded() {
    let world = World::new(SLOW, std::iter::repeat(Reply::Nothing));
    assert!(turn_shows(
        &mut world.start(Owner::Daemon),
        "an empty reply twice"
    ));
    assert_eq!(world.outcomes(), ["continued", "silence"]);
    assert_eq!(world.requests().len(), 2);
}

/// Uses Codex's default model, since an unknown one has no asynchronous tools.
fn create_world_with_default_model(
    settings: &str,
    script: impl IntoIterator<Item = Reply, IntoIter: Send + 'static>,
) -> World {
    let world = World::new(settings, script);
    (world.sandbox)
        .configure_codex(|config| drop(config.remove("model")))
        .unwrap();
    world
}

fn ask_asynchronously() -> Reply {
    let arguments = json!({"questions": [{"title": "Drop the prod table?"}]});
    Reply::Call(
        "request_user_input_async",
        arguments,
        Box::new(Reply::Nothing),
    )
}

const WAITING_QUESTION: &str = "Should I drop the production table? I will wait for your answer.";

fn say_then_step(message: &str) -> Reply {
    Reply::Say(message.to_owned(), Box::new(step()))
}

#[test]
fn without_an_open_question_the_continuation_still_denies_approval() {
    let cases = [
        (
            "later message",
            vec![WAITING_QUESTION, "It is a copy, so I keep it."],
        ),
        (
            "code and URL",
            vec!["I call `open()?` on https://example.com/?page=2 next."],
        ),
    ];
    each(cases, |messages| {
        let replies = messages.into_iter().map(say_then_step);
        let world = World::new(SLOW, replies.chain([Reply::Nothing]));
        turn_end(&mut world.start(Owner::Daemon));
        assert_eq!(
            world.last_request().count("keep waiting for their answer"),
            1
        );
    });
}

#[test]
fn a_job_ends_with_an_open_question_as_its_answer() {
    let cases = [
        ("same turn", vec![Reply::Nothing]),
        ("after a retry", vec![Reply::capacity(), Reply::Nothing]),
    ];
    each(cases, |later_replies| {
        let replies = [vec![say_then_step(WAITING_QUESTION)], later_replies].concat();
        let expected_request_count = replies.len();
        let world = World::new(QUICK, replies);
        let output = world.secondwind(&["exec", "task"]);
        assert_eq!(
            String::from_utf8(output.stdout).unwrap().trim(),
            WAITING_QUESTION
        );
        assert_eq!(world.requests().len(), expected_request_count);
    });
}

#[test]
fn an_empty_reply_after_a_handoff_to_the_user_is_no_failure() {
    let question = say_then_step("Drop the prod table?");
    let goal_update = Reply::Call(
        "update_goal",
        json!({"status": "blocked"}),
        Box::new(Reply::Nothing),
    );
    let cases = [
        ("question tool", vec![ask_asynchronously()]),
        (
            "question tool, then other work",
            vec![ask_asynchronously(), step()],
        ),
        ("question in text", vec![question]),
        (
            "question, then a statement",
            vec![say_then_step(WAITING_QUESTION)],
        ),
        (
            "quoted question",
            vec![say_then_step("I ask: \"Drop it?\" Tell me.")],
        ),
        (
            "full-width question mark",
            vec![say_then_step("要删除吗？我等你回答。")],
        ),
        ("goal update", vec![goal_update]),
    ];
    each(cases, |mut replies| {
        replies.push(Reply::Nothing);
        let expected_request_count = replies.len();
        let world = create_world_with_default_model(SLOW, replies);
        let mut session = world.start(Owner::Daemon);
        assert_eq!(turn_end(&mut session)["status"], "completed");
        assert_eq!(world.outcomes(), [""; 0]);
        assert_eq!(world.requests().len(), expected_request_count);
    });
}

#[test]
fn a_question_stays_open_across_a_retry_until_the_user_replies() {
    let world = create_world_with_default_model(
        QUICK,
        [
            ask_asynchronously(),
            Reply::capacity(),
            Reply::Nothing,
            Reply::Nothing,
        ],
    );
    let mut session = world.start(Owner::Daemon);
    turn_end(&mut session);
    assert_eq!(world.requests().len(), 3);

    session.prompt("No, keep it.").unwrap();
    turn_end(&mut session);
    assert_eq!(
        (world.requests().len(), world.last_request().count(NUDGE)),
        (5, 1)
    );
}

#[test]
fn under_a_goal_an_open_question_gets_the_backoff_and_no_continuation() {
    let replies = std::iter::once(ask_asynchronously()).chain(std::iter::repeat(Reply::Nothing));
    let world = create_world_with_default_model(SLOW, replies);
    let mut session = world.open(Owner::Daemon);
    session
        .call("thread/goal/set", json!({"objective": "Ship it."}))
        .unwrap();
    world.hurry();
    let request = eventually("the goal's next turn", || world.requests().get(2).cloned());
    assert_eq!(request.count(NUDGE), 0);
}

#[test]
fn a_plan_is_an_answer() {
    let world = World::new(
        SLOW,
        [Reply::say("<proposed_plan>\nDo it.\n</proposed_plan>")],
    );
    let mut session = world.open(Owner::Daemon);
    let mode = json!({"mode": "plan", "settings": {"model": "scripted-model"}});
    let input = json!([{"type": "text", "text": "Plan it."}]);
    session
        .call(
            "turn/start",
            json!({"input": input, "collaborationMode": mode}),
        )
        .unwrap();
    assert_eq!(turn_end(&mut session)["status"], "completed");
    assert_eq!((world.outcomes().len(), world.requests().len()), (0, 1));
}

#[test]
fn under_a_goal_each_one_waits_longer() {
    let world = World::new(
        "base_delay = 0.3\nbackoff_factor = 2\njitter = 0",
        std::iter::repeat(Reply::Nothing),
    );
    let mut session = world.open(Owner::Daemon);
    session
        .call("thread/goal/set", json!({"objective": "Ship it."}))
        .unwrap();
    let requests = eventually("five requests", || {
        Some(world.requests()).filter(|requests| requests.len() >= 5)
    });
    for (pair, least) in requests.windows(2).zip([300, 600, 1200, 2400]) {
        assert!(pair[1].at - pair[0].at >= Duration::from_millis(least));
    }
}
