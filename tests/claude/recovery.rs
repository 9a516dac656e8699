//! What is retried, and what is not.

use std::sync::mpsc;
use std::{fs, iter};

use secondwind::app::command::drill::provider::{Provider, Reply};
use serde_json::json;

use crate::wait::eventually;
use crate::world::{CONTINUATION, QUICK, SLOW, World, api_error, bash, call, overloaded, submit};

const STEP: &str = "echo step >> steps";

#[test]
fn a_turn_goes_on_after_claude_code_gives_up_on_a_529() {
    let outage = iter::repeat_n(overloaded(), 3);
    let world = World::new(QUICK, iter::once(bash(STEP)).chain(outage));
    let terminal = world.start();

    terminal.await_text("saved the turn with 1 retry (capacity)");
    assert_eq!(world.continuations(), [0, 0, 0, 0, 1]);
    assert_eq!(world.last_request().count(STEP), 1);
    assert_eq!(world.last_request().count("Overloaded"), 0);
    assert_eq!(
        fs::read_to_string(world.sandbox.repo().join("steps")).unwrap(),
        "step\n"
    );
}

#[test]
fn a_turn_goes_on_after_its_stream_is_cut() {
    let world = World::new(
        QUICK,
        [Reply::Say("Half of it.".to_owned(), Box::new(Reply::Cut))],
    );
    let _terminal = world.start();

    world.await_outcome("saved");
    assert_eq!(world.continuations(), [0, 1]);
    assert_eq!(world.last_request().count("Half of it."), 1);
}

#[test]
fn a_tool_call_in_a_cut_stream_runs_once() {
    let cut = Reply::Call("Bash", json!({"command": STEP}), Box::new(Reply::Cut));
    let world = World::new(QUICK, [cut]);
    let terminal = world.start();

    terminal.await_text("Done.");
    assert_eq!(
        fs::read_to_string(world.sandbox.repo().join("steps")).unwrap(),
        "step\n"
    );
}

#[test]
fn auth_billing_and_bad_requests_are_not_retried() {
    let credit = "Your credit balance is too low to access the Anthropic API.";
    let failures = [
        (
            "auth",
            api_error(401, "authentication_error", "invalid x-api-key"),
        ),
        ("quota", api_error(400, "invalid_request_error", credit)),
        (
            "invalid-request",
            api_error(400, "invalid_request_error", "Something is amiss."),
        ),
    ];
    for (class, reply) in failures {
        let world = World::new(QUICK, iter::repeat(reply)).impatient();
        let _terminal = world.start();

        assert_eq!(world.await_outcome("permanent")["failureClass"], class);
        world.settle();
        assert_eq!(world.continuations().iter().sum::<usize>(), 0);
    }
}

#[test]
fn the_budget_spans_wakes_and_a_new_prompt_renews_it() {
    let settings = format!("{QUICK}max_attempts = 2");
    let world = World::new(&settings, iter::repeat_n(overloaded(), 4)).impatient();
    let terminal = world.start();

    terminal.await_text("secondwind stopped after 2 retries: all allowed retries were spent");
    assert_eq!(world.await_outcome("exhausted")["attempt"], 2);
    world.settle();
    assert_eq!(world.continuations(), [0, 1, 2]);

    submit(&terminal, "Try once more.");
    terminal.await_text("saved the turn with 1 retry");
}

#[test]
fn a_permanent_failure_after_a_retry_is_announced() {
    let refusal = api_error(400, "invalid_request_error", "Something is amiss.");
    let script = iter::once(overloaded()).chain(iter::repeat(refusal));
    let world = World::new(QUICK, script).impatient();
    let terminal = world.start();

    terminal.await_text("secondwind stopped after 1 retry: trying again would not help");
    assert_eq!(world.continuations().into_iter().max(), Some(1));
}

#[test]
fn an_outage_outlasts_claude_codes_limit_on_wakes() {
    let world = World::new(QUICK, iter::repeat_n(overloaded(), 14)).impatient();

    world.start().await_text("saved the turn with 14 retries");
}

#[test]
fn a_sub_agents_failure_is_left_to_its_parent() {
    let task = json!({"description": "Look", "prompt": "Look around.", "subagent_type": "general-purpose"});
    let mut delegation = Some(call("Agent", task));
    let provider = Provider::answering(move |request| match delegation.take() {
        Some(delegation) => delegation,
        None if request.count("Do the task.") == 0 => overloaded(),
        None if request.count("529") == 0 => Reply::say("Waiting."),
        None => Reply::say("The agent was lost."),
    });
    let world = World::on(QUICK, provider.unwrap()).impatient();
    let terminal = world.start();

    terminal.await_text("API Error: 529");
    terminal.await_text("The agent was lost.");
    world.settle();
    assert!(!world.has_retry_state());
}

#[test]
fn a_one_shot_run_fails_as_it_would_without_the_plugin() {
    let world = World::new(SLOW, [overloaded()]).impatient();

    assert_eq!(world.claude(&["-p", "Do the task."]).status.code(), Some(1));
    world.settle();
    assert_eq!(world.last_request().count(CONTINUATION), 0);
    assert!(!world.has_retry_state());
}

#[test]
fn a_healthy_session_leaves_no_state() {
    let world = World::new(QUICK, [bash(STEP)]);
    let terminal = world.start();

    terminal.await_text("· done");
    submit(&terminal, "Do another task.");
    eventually("the second turn", || {
        (terminal.text().matches("· done").count() == 2).then_some(())
    });
    assert_eq!(world.last_request().count("[secondwind]"), 0);
    submit(&terminal, "/exit");
    terminal.await_text("Resume this session");
    world.settle();
    assert!(!world.has_retry_state());
}

#[test]
fn a_prompt_queued_before_a_failure_is_told_to_finish_the_earlier_task() {
    const QUEUED: &str = "Then drop the old table.";
    const INSTRUCTION: &str = "finish the earlier task first";
    let (request_sender, requests) = mpsc::channel();
    let (release, released) = mpsc::channel::<()>();
    let provider = Provider::answering(move |request| {
        if request.count(QUEUED) > 0 {
            return Reply::say("Done.");
        }
        let _ = request_sender.send(());
        let _ = released.recv();
        overloaded()
    });
    let world = World::on(SLOW, provider.unwrap());
    let terminal = world.start();
    eventually("the first request", || requests.try_recv().ok());
    world.await_transcript("Do the task.");

    terminal.press(&format!("\x1b[200~{QUEUED}\x1b[201~"));
    terminal.await_text(QUEUED);
    // Ctrl-X Enter queues the prompt until the turn ends.
    terminal.press("\x18\r");
    world.await_transcript(QUEUED);
    drop(release);
    terminal.await_text("Done.");
    let requests = world.provider.requests();
    let instruction_counts: Vec<_> = requests
        .iter()
        .map(|request| request.count(INSTRUCTION))
        .collect();
    assert_eq!(instruction_counts, [0, 0, 0, 1]);
}
