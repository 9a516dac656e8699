//! Codex's real terminal interface.

use secondwind::app::command::drill::provider::Reply;
use serde_json::json;

use crate::terminal::Terminal;
use crate::wait::eventually;
use crate::world::{ANSWER, QUICK, SLOW, TASK, World, has_stepped, verdict, worker};

#[test]
fn a_task_finishes_and_the_countdown_is_stored_nowhere() {
    let world = World::with_outage(has_stepped, worker);
    let terminal = Terminal::open(&world.sandbox, &[], &[TASK]);
    terminal.await_text(ANSWER);
    terminal.submit("And again.");
    let next = eventually("the next prompt", || {
        world
            .provider
            .requests()
            .pop()
            .filter(|request| request.count("And again.") > 0)
    });
    world.assert_resent(has_stepped);
    assert_eq!(world.steps(), 1);
    for record in [
        next.body.to_string(),
        world.stored(".codex/sessions"),
        terminal.text(),
    ] {
        assert!(record.contains(ANSWER));
        for trace in ["retry 1 in", "rs_secondwind", "Reconnecting"] {
            assert!(!record.contains(trace), "{trace}");
        }
    }
}

#[test]
fn a_review_finishes() {
    let world = World::with_outage(|_| true, |_| verdict());
    let terminal = Terminal::open(&world.sandbox, &[], &[]);
    terminal.await_text("scripted-model");
    terminal.submit("/review the code");
    terminal.await_text(ANSWER);
    world.assert_resent(|_| true);
}

#[test]
fn the_cause_shows_with_a_live_countdown_and_esc_ends_it() {
    let world = World::playing(SLOW, [Reply::capacity(), Reply::say(ANSWER)]);
    let terminal = Terminal::open(&world.sandbox, &[], &[TASK]);
    let seconds_left = || {
        let screen = terminal.text();
        let (_, rest) = screen.split_once("Model at capacity: retry 1 in ")?;
        rest.split_once(" s")?.0.parse::<u32>().ok()
    };
    let first = eventually("the countdown", seconds_left);
    eventually("it to move", || seconds_left().filter(|left| *left < first));
    terminal.press("\x1b");
    terminal.await_text("interrupted");
    eventually("the wait to end", || {
        (world.status()["retries"] == json!([])).then_some(())
    });
    assert_eq!(world.tries(), 1);
    terminal.submit("Try once more.");
    terminal.await_text(ANSWER);
}

#[test]
fn a_status_that_comes_after_the_countdown_keeps_its_meaning() {
    let limit = Reply::usage_limit(4_000_000_000);
    let world = World::playing(QUICK, [Reply::capacity(), limit.clone(), limit]);
    world.set_provider("stream_max_retries", 1);
    let terminal = Terminal::open(&world.sandbox, &[], &[TASK]);
    terminal.await_text("hit your usage limit");
    assert_eq!(world.tries(), 3);
}

#[test]
fn the_countdown_is_no_part_of_the_reasoning_that_follows() {
    let text = "**Planning**\n\nA real thought.";
    let item = |summary| json!({"type": "reasoning", "id": "rs_1", "summary": summary});
    let events = [
        json!({"type": "response.output_item.added", "item": item(json!([]))}),
        json!({"type": "response.reasoning_summary_part.added", "item_id": "rs_1", "summary_index": 0}),
        json!({"type": "response.reasoning_summary_text.delta", "item_id": "rs_1", "summary_index": 0, "delta": text}),
        json!({"type": "response.output_item.done", "item": item(json!([{"type": "summary_text", "text": text}]))}),
    ];
    let reply = events.into_iter().rfold(Reply::say(ANSWER), |rest, event| {
        Reply::Event(event, Box::new(rest))
    });
    let world = World::playing(QUICK, [Reply::capacity(), reply]);
    let terminal = Terminal::open(&world.sandbox, &[], &[TASK]);
    terminal.await_text(ANSWER);
    // Ctrl-T shows the whole transcript, reasoning included.
    terminal.press("\x14");
    terminal.await_text("A real thought.");
    assert!(!terminal.text().contains("retry 1 in"));
}

#[test]
fn capacity_in_the_middle_of_an_answer_is_waited_out_in_view() {
    let item = json!({"type": "message", "role": "assistant", "id": "m1", "content": []});
    let start = json!({"type": "response.output_item.added", "item": item});
    let delta = json!({"type": "response.output_text.delta", "delta": "Half of a\nthought"});
    let broken = Reply::Event(
        start,
        Box::new(Reply::Event(delta, Box::new(Reply::capacity()))),
    );
    let world = World::playing(SLOW, [broken, Reply::say(ANSWER)]);
    world.set_provider("stream_max_retries", 1);
    let terminal = Terminal::open(&world.sandbox, &[], &[TASK]);
    terminal.await_text("Model at capacity: retry 1");
    world.succeed(&["retry"]);
    terminal.await_text(ANSWER);
}

#[test]
fn a_message_typed_during_the_countdown_is_no_interruption() {
    let world = World::playing(SLOW, [Reply::capacity(), Reply::say(ANSWER)]);
    let terminal = Terminal::open(&world.sandbox, &[], &[TASK]);
    terminal.await_text("Model at capacity: retry 1");
    terminal.submit("And be brief.");
    terminal.await_text(ANSWER);

    let status = world.succeed(&["status"]);
    assert!(
        status.contains("Turns saved: 1. Given up: 0.") && !status.contains("interrupted"),
        "{status}"
    );
    assert!(!world.succeed(&["retry"]).contains("Not finished"));
}
