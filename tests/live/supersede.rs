//! Forks and repeated prompts, which supersede the retry of the original session.

use std::sync::{Arc, Barrier};
use std::{fs, iter};

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::provider::{Provider, Reply};
use secondwind::app::command::drill::session::{LiveThread, Owner};
use serde_json::json;

use crate::terminal::Terminal;
use crate::world::{QUICK, SLOW, World, each, eventually, failed_turns_until_done, step, turn_end};

const PROMPT: &str = "Deploy it.";
const NOTE: &str = "cut short this task in another session";

/// Replies with `failures` first. After those, each session deploys once and then answers.
fn create_world(failures: Vec<Reply>) -> World {
    let mut failures = failures.into_iter();
    let provider = Provider::answering(move |request| match failures.next() {
        Some(failure) => failure,
        None if request.count("function_call_output") > 0 => Reply::say("Deployed."),
        None => step(),
    });
    let world = World::on(CODEX, SLOW, provider.unwrap());
    world.set_provider("stream_max_retries", 5);
    world
}

/// Runs `command`, which is `/fork` or `/new`, and sends `prompt` to the resulting session.
pub(crate) fn prompt_after(terminal: &Terminal, command: &str, prompt: &str) {
    terminal.submit(command);
    terminal.await_text("Use current Git worktree");
    terminal.press("\r");
    eventually("the new session", || {
        let screen = terminal.text();
        let is_ready = screen.contains("Ask Codex") && screen.contains("~/repo");
        (is_ready && !screen.contains("esc to interrupt")).then_some(())
    });
    terminal.press(&format!("\x1b[200~{prompt}\x1b[201~"));
    terminal.await_text(prompt);
    // Codex ignores Enter until the session has started.
    eventually("the prompt's submission", || {
        terminal.press("\r");
        terminal.text().contains("Ask Codex").then_some(())
    });
}

fn assert_single_deploy(world: &World, terminal: &Terminal, failure_count: usize) {
    terminal.await_text("Deployed.");
    terminal.await_text("the retry of this task in the original session");
    assert_eq!(world.outcomes(), ["superseded"]);
    assert_eq!(world.steps(), 1);
    assert_eq!(world.requests().len(), failure_count + 2);
    assert_eq!(world.last_request().count(NOTE), 1);
}

#[test]
fn a_prompt_in_a_fork_supersedes_the_original_s_retry() {
    let cases = [
        ("steer", vec![Reply::capacity()]),
        // Codex has retries left, so releasing the hold would resume the original.
        ("hold", vec![Reply::Cut; 3]),
    ];
    each(cases, |failures| {
        let failure_count = failures.len();
        let world = create_world(failures);
        let terminal = Terminal::open(&world.sandbox, &[], &[PROMPT]);
        world.await_wait();
        prompt_after(&terminal, "/fork", "Go on.");
        assert_single_deploy(&world, &terminal, failure_count);
    });
}

#[test]
fn the_same_prompt_after_new_supersedes_the_original_s_retry() {
    let world = create_world(vec![Reply::capacity()]);
    let terminal = Terminal::open(&world.sandbox, &[], &[PROMPT]);
    world.await_wait();
    prompt_after(&terminal, "/new", PROMPT);
    assert_single_deploy(&world, &terminal, 1);
}

#[test]
fn the_same_prompt_after_quit_supersedes_the_original_s_retry() {
    let world = create_world(vec![Reply::capacity()]);
    let original = Terminal::open(&world.sandbox, &[], &[PROMPT]);
    world.await_wait();
    original.submit("/quit");
    original.await_text("Any running work continues");
    let terminal = Terminal::open(&world.sandbox, &[], &[PROMPT]);
    assert_single_deploy(&world, &terminal, 1);
}

#[test]
fn the_same_prompt_in_another_terminal_supersedes_the_original_s_retry() {
    let error_as_text = Reply::say("Selected model is at capacity. Please try a different model.");
    let cases = [
        ("daemon", (Reply::capacity(), &[PROMPT][..])),
        ("no daemon", (Reply::capacity(), &["--no-daemon", PROMPT])),
        ("error as text", (error_as_text, &[PROMPT])),
    ];
    each(cases, |(failure, arguments)| {
        let world = create_world(vec![failure]);
        let _original = Terminal::open(&world.sandbox, &[], arguments);
        world.await_wait();
        let terminal = Terminal::open(&world.sandbox, &[], &[PROMPT]);
        assert_single_deploy(&world, &terminal, 1);
    });
}

#[test]
fn a_superseded_retry_whose_request_is_in_flight_is_not_retried_again() {
    let barrier = Arc::new(Barrier::new(2));
    let provider_barrier = Arc::clone(&barrier);
    let delayed_failure = iter::once_with(move || {
        provider_barrier.wait();
        provider_barrier.wait();
        Reply::capacity()
    });
    let world = World::new(QUICK, iter::once(Reply::capacity()).chain(delayed_failure));
    let mut original = world.start(Owner::Private);
    assert_eq!(turn_end(&mut original)["status"], "failed");
    barrier.wait();
    let mut other = world.start(Owner::Private);
    eventually("the cancellation", || {
        (world.status()["recent"][0]["reason"] == "superseded").then_some(())
    });
    barrier.wait();
    turn_end(&mut other);
    assert_eq!(turn_end(&mut original)["status"], "failed");
    assert_eq!(world.outcomes(), ["queued", "superseded"]);
    assert_eq!(world.requests().len(), 3);
}

#[test]
fn an_unrelated_session_leaves_the_retry_pending() {
    let cases = [
        ("another prompt", ("Update the docs.", false)),
        ("another directory", (PROMPT, true)),
    ];
    each(cases, |(prompt, is_other_directory)| {
        let world = World::new(SLOW, [Reply::capacity()]);
        let mut original = world.open(Owner::Daemon);
        original.prompt(PROMPT).unwrap();
        world.await_wait();
        let directory = world.sandbox.repo().join("other");
        fs::create_dir(&directory).unwrap();
        let settings = json!({"cwd": is_other_directory.then_some(directory)});
        let mut other = LiveThread::start(&world.sandbox, Owner::Private, settings).unwrap();
        other.prompt(prompt).unwrap();
        assert_eq!(failed_turns_until_done(&mut original), 0);
        assert_eq!(world.outcomes(), ["continued", "saved"]);
    });
}

#[test]
fn a_repeated_follow_up_supersedes_the_retry_only_if_it_states_a_task() {
    let specific = "Run the database migration, then deploy to staging.";
    let cases = [
        ("generic", ("Continue.", &["continued", "saved"][..])),
        ("specific", (specific, &["superseded"])),
    ];
    each(cases, |(prompt, expected)| {
        let world = World::new(
            SLOW,
            [Reply::say("A."), Reply::say("B."), Reply::capacity()],
        );
        let [mut original, mut other] = [Owner::Daemon, Owner::Private].map(|owner| {
            let mut session = world.start(owner);
            turn_end(&mut session);
            session
        });
        original.prompt(prompt).unwrap();
        world.await_wait();
        other.prompt(prompt).unwrap();
        turn_end(&mut other);
        turn_end(&mut original);
        assert_eq!(world.outcomes(), expected);
    });
}

#[test]
fn a_question_in_a_side_conversation_leaves_the_retry_pending() {
    let world = World::new(SLOW, [Reply::capacity(), Reply::say("Side answer.")]);
    let terminal = Terminal::open(&world.sandbox, &[], &[PROMPT]);
    world.await_wait();
    terminal.submit("/side What does it deploy?");
    terminal.await_text("Side answer.");
    eventually("the original's answer", || {
        (world.status()["totals"]["saved"] == 1).then_some(())
    });
}

/// Writes a GIF of one pixel whose red component is `red`, and returns its path.
fn write_image(world: &World, name: &str, red: u8) -> String {
    let header = b"GIF89a\x01\0\x01\0\x80\0\0";
    let rest = b"\0\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
    let path = world.sandbox.repo().join(name);
    fs::write(&path, [&header[..], &[red], rest].concat()).unwrap();
    path.to_str().unwrap().to_owned()
}

#[test]
fn the_same_text_supersedes_the_retry_only_with_the_same_attachments() {
    let cases = [
        ("different images", ([Some(0), Some(255)], false)),
        ("image added", ([None, Some(0)], false)),
        ("image omitted", ([Some(0), None], false)),
        ("same image in another file", ([Some(0), Some(0)], true)),
    ];
    each(cases, |([original_red, other_red], is_superseded)| {
        let world = World::new(SLOW, [Reply::capacity()]);
        let start_session = |owner, name, red: Option<u8>| {
            let image = red
                .map(|red| json!({"type": "localImage", "path": write_image(&world, name, red)}));
            let text = json!({"type": "text", "text": PROMPT});
            let input: Vec<_> = image.into_iter().chain([text]).collect();
            let mut session = world.open(owner);
            session.call("turn/start", json!({"input": input})).unwrap();
            session
        };
        let mut original = start_session(Owner::Daemon, "original.gif", original_red);
        world.await_wait();
        let mut other = start_session(Owner::Private, "other.gif", other_red);
        turn_end(&mut other);
        if is_superseded {
            assert_eq!(turn_end(&mut original)["status"], "interrupted");
            assert_eq!(world.outcomes(), ["superseded"]);
        } else {
            assert_eq!(turn_end(&mut original)["status"], "completed");
            assert_eq!(world.outcomes(), ["continued", "saved"]);
        }
    });
}

#[test]
fn the_same_review_after_new_supersedes_the_original_s_rerun() {
    let world = World::new(SLOW, [Reply::capacity(), Reply::say("Reviewed.")]);
    let terminal = Terminal::idle(&world.sandbox);
    terminal.submit("/review the locking");
    world.await_wait();
    prompt_after(&terminal, "/new", "/review the locking");
    terminal.await_text("cancelled the retry of this task");
    terminal.await_text("Reviewed.");
    assert_eq!(world.outcomes(), ["superseded"]);
    assert_eq!(world.requests().len(), 2);
    assert_eq!(world.last_request().count("[secondwind]"), 0);
}

#[test]
fn another_review_leaves_the_rerun_pending() {
    let world = World::new(SLOW, [Reply::capacity()]);
    let start_review = |instructions| {
        let mut session = world.open(Owner::Daemon);
        let target = json!({"type": "custom", "instructions": instructions});
        session
            .call("review/start", json!({"target": target}))
            .unwrap();
        session
    };
    let _original = start_review("the locking");
    world.await_wait();
    turn_end(&mut start_review("the cache"));
    eventually("the rerun", || (world.requests().len() == 3).then_some(()));
    assert_eq!(world.outcomes()[0], "restarted");
}
