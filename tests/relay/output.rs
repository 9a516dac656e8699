//! Failures under status 200: after reasoning, after an answer, or in a body that is no event stream.

use std::{fs, iter};

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::command::drill::session::{LiveThread, Owner};
use serde_json::{Value, json};

use crate::terminal::Terminal;
use crate::wait::eventually;
use crate::wire::{Wire, answered, response};
use crate::world::{ANSWER, QUICK, SLOW, TASK, World};

/// Appends the notify command's event to a file in the home directory.
const NOTIFY: &str = r#"notify = ["sh", "-c", 'echo "$SECONDWIND_EVENT" >> "$HOME/notified"']"#;

/// Codex's default `stream_max_retries`.
const CODEX_RETRY_COUNT: i64 = 5;

fn prepend_events(events: Vec<Value>, ending: Reply) -> Reply {
    (events.into_iter()).rfold(ending, |rest, event| Reply::Event(event, Box::new(rest)))
}

/// A reasoning item with the summary `text`, followed by `ending`.
fn build_reasoning(text: &str, is_finished: bool, ending: Reply) -> Reply {
    let build_item = |summary| json!({"type": "reasoning", "id": "rs_1", "summary": summary});
    let mut events = vec![
        json!({"type": "response.output_item.added", "item": build_item(json!([]))}),
        json!({"type": "response.reasoning_summary_part.added", "item_id": "rs_1", "summary_index": 0}),
        json!({"type": "response.reasoning_summary_text.delta", "item_id": "rs_1", "summary_index": 0, "delta": text}),
    ];
    if is_finished {
        let item = build_item(json!([{"type": "summary_text", "text": text}]));
        events.push(json!({"type": "response.output_item.done", "item": item}));
    }
    prepend_events(events, ending)
}

fn build_partial_answer(ending: Reply) -> Reply {
    let item = json!({"type": "message", "role": "assistant", "id": "m1", "content": []});
    let events = vec![
        json!({"type": "response.output_item.added", "item": item}),
        json!({"type": "response.output_text.delta", "delta": "Half"}),
    ];
    prepend_events(events, ending)
}

/// An environment with Codex's default retries, whose provider answers `bodies` under status 200
/// and then succeeds.
fn serve_bodies(mut bodies: impl Iterator<Item = String> + Send + 'static) -> (World, Wire) {
    let upstream = Wire::plain(move |_| {
        (bodies.next()).map_or_else(answered, |body| response(200, &[], &body))
    });
    let world = World::playing(&format!("{QUICK}{NOTIFY}"), []);
    world.set_provider("base_url", format!("http://{}/v1", upstream.address));
    world.set_provider("stream_max_retries", CODEX_RETRY_COUNT);
    (world, upstream)
}

/// The journal has one give-up, for `expected_reason`, and the notify command has run.
#[track_caller]
fn assert_gave_up(world: &World, expected_reason: &str) {
    let status = world.status();
    assert_eq!(status["totals"]["givenUp"], 1, "{status}");
    assert_eq!(status["recent"][0]["reason"], expected_reason, "{status}");
    eventually("the notify command", || {
        let events = fs::read_to_string(world.sandbox.home().join("notified")).ok();
        events.filter(|events| events == "gave-up\n")
    });
}

#[test]
fn failures_after_reasoning_are_retried_and_leave_nothing_in_the_history() {
    let failures =
        (0..8).map(|index| build_reasoning("Discarded.", index % 2 == 0, Reply::capacity()));
    let success = build_reasoning("Retained.", true, Reply::say(ANSWER));
    let world = World::playing(QUICK, failures.chain([success]));
    world.codex(&["exec", TASK]).assert_answered();
    assert_eq!(
        (world.tries(), &world.status()["totals"]["saved"]),
        (9, &json!(1))
    );
    let transcript = world.stored(".codex/sessions");
    assert!(transcript.contains("Retained.") && !transcript.contains("Discarded."));
}

#[test]
fn reasoning_is_displayed_before_the_response_ends() {
    let world = World::playing(
        SLOW,
        [build_reasoning("**Weighing options**", false, Reply::Hang)],
    );
    Terminal::open(&world.sandbox, &[], &[TASK]).await_text("Weighing options");
}

#[test]
fn the_countdown_is_displayed_after_each_attempt_s_reasoning() {
    let failure = build_reasoning("**Weighing options**", true, Reply::capacity());
    let world = World::playing(SLOW, [failure.clone(), failure, Reply::say(ANSWER)]);
    let terminal = Terminal::open(&world.sandbox, &[], &[TASK]);
    for retry_number in [1, 2] {
        terminal.await_text(&format!("Model at capacity: retry {retry_number}"));
        world.succeed(&["retry"]);
    }
    terminal.await_text(ANSWER);
}

#[test]
fn codex_s_last_failure_after_output_is_recorded_while_codex_still_runs() {
    let failures = iter::repeat(build_partial_answer(Reply::capacity()));
    let world = World::playing(&format!("{QUICK}{NOTIFY}"), failures);
    world.set_provider("stream_max_retries", 2);
    let mut thread = LiveThread::start(&world.sandbox, Owner::Private, json!({})).unwrap();
    thread.prompt(TASK).unwrap();
    assert_eq!(thread.turn_end(|_| {}).unwrap()["status"], "failed");
    assert_eq!(world.tries(), 3);
    assert_gave_up(&world, "exhausted");
}

#[test]
fn a_failure_that_codex_retries_successfully_is_no_give_up() {
    for failure in [build_partial_answer(Reply::capacity()), Reply::status(401)] {
        let world = World::playing(QUICK, [failure.clone(), failure, Reply::say(ANSWER)]);
        world.set_provider("stream_max_retries", 2);
        world.codex(&["exec", TASK]).assert_answered();
        assert_eq!(world.status()["totals"]["givenUp"], 0);
    }
}

#[test]
fn a_rejected_key_is_recorded() {
    let world = World::playing(
        &format!("{QUICK}{NOTIFY}"),
        iter::repeat(Reply::status(401)),
    );
    world.set_provider("stream_max_retries", 1);
    world.codex(&["exec", TASK]).assert_failed_with("401");
    assert_gave_up(&world, "permanent");
}

#[test]
fn a_complete_answer_is_requested_at_most_three_more_times() {
    let endings = [
        (Reply::Cut, "repeated-answer"),
        (Reply::capacity(), "repeated-answer"),
        (
            Reply::Failed("unrecognized", "Oops.".to_owned()),
            "permanent",
        ),
    ];
    for (ending, expected_reason) in endings {
        let reply = Reply::Say(ANSWER.to_owned(), Box::new(ending));
        let world = World::playing(&format!("{QUICK}{NOTIFY}"), iter::repeat(reply));
        world.set_provider("stream_max_retries", CODEX_RETRY_COUNT);
        world
            .codex(&["exec", TASK])
            .assert_failed_with("each retry is billed");
        assert_eq!(world.tries(), 4);
        assert_gave_up(&world, expected_reason);
    }
}

#[test]
fn a_permanent_cause_under_status_200_is_shown_and_not_retried() {
    let text = "Error 429: rate limit exceeded. The server is overloaded.";
    let message = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]});
    let not_streamed = "one JSON response instead of an event stream";
    let balance = json!({"error": {"message": "Insufficient balance"}});
    let key = json!({"type": "error", "error": {"code": "invalid_api_key", "message": "Incorrect API key provided"}});
    let page = "<!doctype html>\n\n<TITLE>Gateway home</TITLE><script>on(429, 'rate limit exceeded')</script>";
    let cases = [
        (
            json!({"object": "response", "error": null, "output": [message]}).to_string(),
            not_streamed,
        ),
        (
            json!({"choices": [{"message": {"content": text}}]}).to_string(),
            not_streamed,
        ),
        (format!(": keep-alive\n\n{balance}"), "Insufficient balance"),
        (
            format!("data: {balance}\n\ndata: [DONE]\n\n"),
            "Insufficient balance",
        ),
        (format!("data: {key}"), "Incorrect API key provided"),
        ("Invalid API key".to_owned(), "Invalid API key"),
        (page.to_owned(), "the HTML page \"Gateway home\""),
    ];
    for (body, expected_message) in cases {
        let (world, upstream) = serve_bodies(iter::repeat(body.clone()));
        world
            .codex(&["exec", TASK])
            .assert_failed_with(expected_message);
        assert_eq!(upstream.seen("/responses").len(), 1, "{body}");
        assert_gave_up(&world, "permanent");
    }
}

#[test]
fn a_transient_cause_under_status_200_is_retried() {
    let bodies = [
        "<html><head><title>502 Bad Gateway</title></head></html>",
        "data: {\"error\":{\"message\":\"The server is overloaded.\"}}\n\ndata: [DONE]\n\n",
        "upstream connect error or disconnect/reset before headers",
        "",
    ];
    let (world, upstream) = serve_bodies(bodies.map(str::to_owned).into_iter());
    world.set_provider("stream_max_retries", 0);
    world.codex(&["exec", TASK]).assert_answered();
    assert_eq!(upstream.seen("/responses").len(), bodies.len() + 1);
}

#[test]
fn empty_streams_stop_early_and_streams_that_began_do_not() {
    let (world, upstream) = serve_bodies(iter::repeat(String::new()));
    world
        .codex(&["exec", TASK])
        .assert_failed_with("status 200 with no output");
    assert_eq!(upstream.seen("/responses").len(), 9);
    assert_gave_up(&world, "empty-stream");

    let world = World::playing(
        QUICK,
        iter::repeat_n(Reply::Cut, 12).chain([Reply::say(ANSWER)]),
    );
    world.codex(&["exec", TASK]).assert_answered();
}

#[test]
fn a_preamble_without_a_phase_does_not_count_as_an_answer() {
    let failure = Reply::Say(
        "I will run the tests first.".into(),
        Box::new(Reply::capacity()),
    );
    let world = World::playing(
        QUICK,
        iter::repeat_n(failure, 4).chain([Reply::say(ANSWER)]),
    );
    world.set_provider("stream_max_retries", CODEX_RETRY_COUNT);
    world.codex(&["exec", TASK]).assert_answered();
}

#[test]
fn a_turn_that_is_lost_to_an_incomplete_response_is_recorded() {
    for (reason, expected_request_count) in [("max_output_tokens", 1), ("content_filter", 2)] {
        let response = json!({"id": "r1", "incomplete_details": {"reason": reason}});
        let event = json!({"type": "response.incomplete", "response": response});
        let (world, upstream) = serve_bodies(iter::repeat(format!("data: {event}\n\n")));
        world.set_provider("stream_max_retries", 1);
        world.codex(&["exec", TASK]).assert_failed_with(reason);
        assert_eq!(upstream.seen("/responses").len(), expected_request_count);
        assert_gave_up(&world, "permanent");
    }
}
