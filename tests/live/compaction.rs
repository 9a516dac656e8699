//! Compactions that fail.

use std::sync::{Arc, Barrier};
use std::{fs, iter};

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::provider::{Provider, Reply};
use secondwind::app::command::drill::session::{LiveThread, Owner};
use serde_json::json;
use toml_edit::value;

use crate::supersede::prompt_after;
use crate::terminal::Terminal;
use crate::world::{
    OWNERS, QUICK, SLOW, World, each, eventually, failed_turns_until_done, outages, turn_end,
};

fn cramped(script: impl IntoIterator<Item = Reply, IntoIter: Send + 'static>) -> World {
    let world = World::new(QUICK, script);
    limit_context(&world);
    world
}

fn limit_context(world: &World) {
    let limit = |config: &mut toml_edit::DocumentMut| {
        config["model_auto_compact_token_limit"] = value(20_000);
    };
    world.sandbox.configure_codex(limit).unwrap();
}

/// An answer that fills the context, so that the next turn begins by compacting.
fn filling_answer() -> Reply {
    let usage = json!({"input_tokens": 90_000, "output_tokens": 1, "total_tokens": 90_001});
    let completed =
        json!({"type": "response.completed", "response": {"id": "full", "usage": usage}});
    Reply::Say(
        "First answer.".to_owned(),
        Box::new(Reply::Event(completed, Box::new(Reply::Cut))),
    )
}

fn filled(owner: Owner, then: &[Reply]) -> (World, LiveThread) {
    let world = cramped([&[filling_answer()], then].concat());
    let mut session = world.start(owner);
    turn_end(&mut session);
    (world, session)
}

#[test]
fn one_in_the_middle_of_a_turn_is_continued_in_a_new_turn() {
    let world = cramped(vec![
        Reply::run("yes | head -c 900000"),
        Reply::capacity(),
        Reply::capacity(),
    ]);
    world
        .sandbox
        .configure_codex(|config| config["model_auto_compact_token_limit"] = value(2000))
        .unwrap();
    assert_eq!(failed_turns_until_done(&mut world.start(Owner::Daemon)), 2);
    assert_eq!(world.requests()[1].count("COMPACTION"), 1);
    assert_eq!(world.outcomes(), ["queued", "queued", "saved"]);
}

#[test]
fn one_at_the_start_of_a_turn_is_retried_and_the_prompt_is_answered() {
    let world = cramped(vec![
        filling_answer(),
        Reply::capacity(),
        Reply::status(429),
        Reply::say("Summary."),
        Reply::say("Second answer."),
    ]);
    let terminal = Terminal::open(&world.sandbox, &[], &["Do the task."]);
    terminal.await_text("Worked for");
    terminal.submit("And the second task.");
    terminal.await_text("Second answer.");
    terminal.await_text("secondwind saved the turn");
    assert_eq!(world.outcomes(), ["queued", "queued", "saved"]);
    assert_eq!(world.last_request().count("And the second task."), 1);
    assert!(!terminal.text().contains("Blocked by hook"));
}

/// A GIF of one pixel.
const IMAGE: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\xff\xff\xff\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

fn write_image(world: &World) -> String {
    let path = world.sandbox.repo().join("pixel.gif");
    fs::write(&path, IMAGE).unwrap();
    path.to_str().unwrap().to_owned()
}

/// Asserts that the task took one request, and that it contains `text` once.
fn assert_task_request_contains(world: &World, text: &str) {
    eventually("the task's answer", || {
        (world.status()["totals"]["saved"] == 1).then_some(())
    });
    world.settle();
    let requests = world.requests().into_iter().skip(1);
    let counts: Vec<_> = (requests.filter(|request| request.count("COMPACTION") == 0))
        .map(|request| request.count(text))
        .collect();
    assert_eq!(counts, [1]);
}

#[test]
fn the_prompt_s_image_reaches_the_model_after_a_failed_compaction() {
    let cases = [
        ("daemon", (Owner::Daemon, vec![Reply::capacity()])),
        ("private", (Owner::Private, vec![Reply::capacity()])),
        ("two failures", (Owner::Daemon, vec![Reply::capacity(); 2])),
        (
            "host retry",
            (Owner::Daemon, vec![Reply::capacity(), Reply::Cut]),
        ),
    ];
    each(cases, |(owner, failures)| {
        let (world, mut session) = filled(owner, &failures);
        let image = json!({"type": "localImage", "path": write_image(&world)});
        let input = json!([image, {"type": "text", "text": "Describe it."}]);
        session.call("turn/start", json!({"input": input})).unwrap();
        assert_task_request_contains(&world, "data:image/");
        assert_eq!(world.last_request().count("Describe it."), 1);
    });
}

#[test]
fn an_image_pasted_in_the_terminal_reaches_the_model_after_a_failed_compaction() {
    let world = cramped([filling_answer(), Reply::capacity()]);
    let terminal = Terminal::open(&world.sandbox, &[], &["Do the task."]);
    terminal.await_text("Worked for");
    terminal.press(&format!("\x1b[200~'{}'\x1b[201~", write_image(&world)));
    terminal.await_text("[Image #1]");
    terminal.submit("Describe it.");
    assert_task_request_contains(&world, "data:image/");
}

#[test]
fn a_prompt_that_the_compaction_truncates_reaches_the_model_whole() {
    let (world, mut session) = filled(Owner::Daemon, &[Reply::capacity()]);
    let padding = "log line ".repeat(10_000);
    let prompt = format!("{padding}Find the error.{padding}");
    session.prompt(&prompt).unwrap();
    assert_task_request_contains(&world, &prompt);
}

#[test]
fn the_prompt_s_skill_is_loaded_after_a_failed_compaction() {
    let world = cramped([filling_answer(), Reply::capacity()]);
    let path = world.sandbox.codex_home().join("skills/release/SKILL.md");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let skill = "---\nname: release\ndescription: Releases.\n---\nTag before publishing.\n";
    fs::write(&path, skill).unwrap();
    let mut session = world.start(Owner::Daemon);
    turn_end(&mut session);
    let skill = json!({"type": "skill", "name": "release", "path": path});
    let input = json!([{"type": "text", "text": "Ship it."}, skill]);
    session.call("turn/start", json!({"input": input})).unwrap();
    assert_task_request_contains(&world, "Tag before publishing.");
}

#[test]
fn the_same_prompt_after_new_supersedes_a_turn_that_is_still_compacting() {
    let world = cramped([filling_answer(), Reply::capacity()]);
    world.sandbox.write_settings(SLOW).unwrap();
    let terminal = Terminal::open(&world.sandbox, &[], &["Do the task."]);
    terminal.await_text("Worked for");
    terminal.submit("Deploy it.");
    world.await_wait();
    prompt_after(&terminal, "/new", "Deploy it.");
    terminal.await_text("Done.");
    assert_eq!(world.outcomes(), ["superseded"]);
    assert_eq!(world.requests().len(), 3);
}

#[test]
fn the_task_of_a_failed_compaction_continues_although_a_review_is_queued_with_tab() {
    let mut replies = [filling_answer(), Reply::capacity()].into_iter();
    let mut has_reviewed = false;
    let provider = Provider::answering(move |request| {
        if request.count("overall_correctness") > 0 {
            has_reviewed = true;
            return Reply::say("Reviewed.");
        }
        // The task cannot finish before the review has started.
        let reply = has_reviewed.then(|| Reply::say("Migrated."));
        replies.next().or(reply).unwrap_or(Reply::Hang)
    });
    let world = World::on(CODEX, SLOW, provider.unwrap());
    limit_context(&world);
    let terminal = Terminal::open(&world.sandbox, &[], &["Do the task."]);
    terminal.await_text("Worked for");
    terminal.submit("Migrate the schema.");
    world.await_wait();
    terminal.queue("/review the locking");
    world.hurry();
    terminal.await_text("secondwind saved the turn");
    assert_eq!(world.last_request().count("Migrate the schema."), 1);
    let requests = world.requests();
    let review = (requests.iter()).find(|request| request.count("overall_correctness") > 0);
    assert_eq!(review.unwrap().count("[secondwind]"), 0);
}

#[test]
fn one_at_the_start_of_a_goal_s_turn_leaves_the_goal_active() {
    each(OWNERS, |owner| {
        let (world, mut session) = filled(
            owner,
            &[Reply::capacity(), Reply::say("Summary."), Reply::Hang],
        );
        session
            .call("thread/goal/set", json!({"objective": "Ship it."}))
            .unwrap();
        eventually("the continuation", || {
            (world.requests().len() == 4).then_some(())
        });
        world.settle();
        assert_eq!(
            session.call("thread/goal/get", json!({})).unwrap()["goal"]["status"],
            "active"
        );
    });
}

#[test]
fn one_survives_every_outage() {
    each(outages(), |outage| {
        let (world, mut session) = filled(Owner::Daemon, &outage);
        session.prompt("And the second task.").unwrap();
        assert_eq!(failed_turns_until_done(&mut session), 1);
        assert_eq!(world.last_request().count("And the second task."), 1);
    });
}

#[test]
fn a_cancel_holds_although_the_retry_has_begun_to_compact() {
    let meeting = Arc::new(Barrier::new(2));
    let other_side = Arc::clone(&meeting);
    let slow_failure = iter::once_with(move || {
        other_side.wait();
        other_side.wait();
        Reply::capacity()
    });
    let script = [filling_answer(), Reply::capacity()];
    let world = cramped(script.into_iter().chain(slow_failure));
    let mut session = world.start(Owner::Daemon);
    turn_end(&mut session);
    session.prompt("And the second task.").unwrap();
    assert_eq!(turn_end(&mut session)["status"], "failed");

    meeting.wait();
    let cancel = world.secondwind(&["cancel"]);
    meeting.wait();
    assert!(cancel.status.success());
    assert_eq!(turn_end(&mut session)["status"], "failed");
    assert_eq!(world.outcomes(), ["queued", "cancelled"]);
    assert_eq!(world.requests().len(), 3);
}

#[test]
fn one_that_the_user_asked_for_is_recorded_and_starts_no_work() {
    let (world, mut session) = filled(Owner::Daemon, &[Reply::capacity()]);
    session.call("thread/compact/start", json!({})).unwrap();
    assert_eq!(turn_end(&mut session)["status"], "failed");
    assert_eq!(
        (world.outcomes(), world.requests().len()),
        (vec!["no-task".to_owned()], 2)
    );
}
