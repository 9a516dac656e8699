//! What is never retried.

use std::time::SystemTime;

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::command::drill::session::Owner;
use serde_json::json;

use crate::world::{CONTINUATION, OWNERS, QUICK, SLOW, World, each, eventually, turn_end};

#[test]
fn permanent_failures_add_no_request() {
    let failed = |code, message: &str| Reply::Failed(code, message.to_owned());
    // Each with the requests that Codex makes by itself.
    let cases = [
        (
            "quota",
            (
                failed("insufficient_quota", "You exceeded your current quota."),
                1,
            ),
        ),
        ("auth", (Reply::status(401), 2)),
        (
            "context",
            (
                failed(
                    "context_length_exceeded",
                    "Your input exceeds the context window.",
                ),
                1,
            ),
        ),
        (
            "policy",
            (failed("cyber_policy", "This request was flagged."), 1),
        ),
        ("bad request", (Reply::status(400), 1)),
    ];
    each(cases, |(reply, own_requests)| {
        let world = World::new(QUICK, std::iter::repeat(reply));
        let mut session = world.start(Owner::Daemon);
        assert_eq!(turn_end(&mut session)["status"], "failed");
        assert_eq!(world.outcomes(), ["permanent"]);
        assert_eq!(world.requests().len(), own_requests);
    });
}

/// Repeats `reply` until the plugin stops for `reason`, and returns the request count.
fn count_requests_until_stopped(
    owner: Owner,
    reply: Reply,
    retry_count: i64,
    reason: &str,
) -> usize {
    let world = World::new(QUICK, std::iter::repeat(reply));
    world.set_provider("stream_max_retries", retry_count);
    let _session = world.start(owner);
    eventually(reason, || {
        assert!(world.requests().len() < 20, "the retries did not stop");
        let status = world.status().to_string();
        status.contains(&format!("\"{reason}\"")).then_some(())
    });
    assert_eq!(world.outcomes().last().unwrap(), reason);
    world.requests().len()
}

#[test]
fn a_complete_answer_is_bought_at_most_three_more_times() {
    let server_error = Reply::Failed("server_error", "The server had an error.".to_owned());
    // Each with its `stream_max_retries`, and the expected request count.
    let cases = [
        ("cut", (Owner::Daemon, Reply::Cut, 1, 4)),
        ("failed", (Owner::Private, server_error, 1, 4)),
        ("capacity", (Owner::Daemon, Reply::capacity(), 5, 4)),
        ("Codex's own retries", (Owner::Daemon, Reply::Cut, 2, 3)),
    ];
    each(cases, |(owner, ending, retry_count, expected)| {
        let reply = Reply::Say("It is 42.".to_owned(), Box::new(ending));
        assert_eq!(
            count_requests_until_stopped(owner, reply, retry_count, "repeated-answer"),
            expected
        );
    });
}

#[test]
fn status_200_without_a_stream_stops_at_the_ninth_request() {
    each(OWNERS, |owner| {
        let body = json!({"error": {"message": "Insufficient balance"}});
        let reply = Reply::Status(200, Vec::new(), body);
        assert_eq!(
            count_requests_until_stopped(owner, reply, 0, "empty-stream"),
            9
        );
    });
}

#[test]
fn an_interrupt_ends_the_wait_and_nothing_follows() {
    each(OWNERS, |owner| {
        let world = World::new(SLOW, [Reply::capacity()]);
        let mut session = world.open(owner);
        let turn = session.prompt("Do the task.").unwrap();
        world.await_wait();
        session
            .call("turn/interrupt", json!({"turnId": turn}))
            .unwrap();

        assert_eq!(turn_end(&mut session)["status"], "interrupted");
        assert_eq!(world.outcomes(), ["interrupted"]);
        assert_eq!(
            (world.requests().len(), &world.status()["retries"]),
            (1, &json!([]))
        );
    });
}

#[test]
fn a_message_sent_during_the_hold_wins() {
    each(OWNERS, |owner| {
        let world = World::new(SLOW, [Reply::capacity()]);
        let mut session = world.start(owner);
        world.await_wait();
        session.prompt("Do this instead.").unwrap();
        world.hurry();

        assert_eq!(turn_end(&mut session)["status"], "completed");
        world.settle();
        let request = world.last_request();
        assert_eq!(
            (
                world.requests().len(),
                request.count("Do this instead."),
                request.count(CONTINUATION)
            ),
            (2, 1, 0)
        );
    });
}

#[test]
fn nothing_runs_or_stays_queued_after_codex_exec() {
    let world = World::new(
        SLOW,
        [
            Reply::say("One."),
            Reply::capacity(),
            Reply::capacity(),
            Reply::status(429),
        ],
    );
    // `codex exec resume` can take over a thread that an interactive session began.
    let mut session = world.start(Owner::Private);
    turn_end(&mut session);
    let thread = std::mem::take(&mut session.thread);
    drop(session);

    for arguments in [
        &["exec", "resume", &thread, "Go on."][..],
        &["exec", "Task."],
        &["exec", "Task."],
    ] {
        let output = world.sandbox.host().args(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
    }
    assert_eq!(world.outcomes(), ["one-shot"; 3]);
    assert_eq!(world.requests().len(), 4);
    let queue =
        rusqlite::Connection::open(world.sandbox.codex_home().join("queue_1.sqlite")).unwrap();
    assert_eq!(
        queue.query_row("SELECT count(*) FROM queued_items", [], |row| row.get(0)),
        Ok(0)
    );
}

#[test]
fn nor_after_a_codex_exec_that_ran_on_the_daemon() {
    // The turn's start lies far back in the transcript by the time that it fails.
    let long = Reply::Item(
        json!({"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "x".repeat(1_500_000)}),
        Box::new(Reply::Cut),
    );
    let reset = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600;
    let world = World::new(
        &format!("{QUICK}resume_after_usage_limit = true"),
        [long, Reply::usage_limit(reset)],
    );
    let _daemon = world.open(Owner::Daemon);
    let output = world
        .sandbox
        .host()
        .args(["exec", "--remote", "unix://", "Task."])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(
        (world.outcomes(), world.requests().len()),
        (vec!["one-shot".to_owned()], 2)
    );
}

#[test]
fn codex_exec_has_its_own_retries_stretched() {
    let world = World::new(QUICK, vec![Reply::Cut; 3]);
    world.set_provider("stream_max_retries", 3);
    assert!(
        world
            .sandbox
            .host()
            .args(["exec", "Task."])
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(world.outcomes(), ["held", "saved"]);
}
