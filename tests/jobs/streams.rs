//! Responses with status 200 that never complete.

use secondwind::app::command::drill::provider::Reply;
use serde_json::json;
use toml_edit::value;

use crate::rig::{Rig, assert_has, commentary};

/// A provider that always gives `reply`, and a Codex that retries it `stream_max_retries` times.
fn create_failing_rig(reply: Reply, stream_max_retries: i64) -> Rig {
    let rig = Rig::answering(move |_| reply.clone());
    rig.settings("fallback_model = 'none'\nmax_delay = 0.05\nmax_attempts = 10");
    rig.configure(|config| {
        config["model_providers"]["scripted"]["stream_max_retries"] = value(stream_max_retries);
    });
    rig
}

fn answer_then(ending: Reply) -> Reply {
    Reply::Say("The answer.".into(), Box::new(ending))
}

#[test]
fn a_complete_answer_is_requested_at_most_three_more_times() {
    for (ending, stream_max_retries) in [(Reply::Cut, 0), (Reply::Cut, 1), (Reply::capacity(), 0)] {
        let rig = create_failing_rig(answer_then(ending), stream_max_retries);

        assert_has!(rig.json(&["exec", "task"], 1), "gaveUp": "repeated-answer",
            "retryable": false, "resumable": true, "lastMessage": "The answer.");
        assert_eq!(rig.requests().len(), 4);
    }
}

#[test]
fn a_complete_answer_from_the_fallback_model_counts_too() {
    let rig = create_failing_rig(answer_then(Reply::capacity()), 0);
    rig.settings("fallback_model = 'backup'");

    assert_has!(rig.json(&["exec", "task"], 1), "gaveUp": "repeated-answer");
    let models = rig.models();
    assert_eq!((models.len(), &*models[3]), (4, "backup"));
}

#[test]
fn an_error_body_with_status_200_ends_the_job_early_and_is_not_retryable() {
    let body = json!({"error": {"message": "Insufficient balance"}});
    let rig = create_failing_rig(Reply::Status(200, Vec::new(), body), 2);

    let ran = rig.run(&["exec", "task", "--json"]).exits(1);

    assert_has!(ran.says("the balance").json(), "gaveUp": "empty-stream", "retryable": false);
    assert_eq!(rig.requests().len(), 9);
}

#[test]
fn a_stream_that_is_cut_after_partial_output_is_retried_past_both_limits() {
    let rig = create_failing_rig(commentary("Looking.", Reply::Cut), 0);

    assert_has!(rig.json(&["exec", "task"], 75), "gaveUp": "exhausted", "attempts": 11);
}

#[test]
fn a_preamble_without_a_phase_does_not_count_as_an_answer() {
    let reply = Reply::Say(
        "I will run the tests first.".into(),
        Box::new(Reply::capacity()),
    );
    let rig = create_failing_rig(reply, 0);

    assert_has!(rig.json(&["exec", "task"], 75), "gaveUp": "exhausted", "attempts": 11);
}

#[test]
fn codex_s_own_retries_are_interrupted_at_the_answer_limit() {
    // Codex waits for this hint, so the interruption does not race with its next request.
    let message = "Rate limit reached. Please try again in 20s.";
    let last_ending = Reply::Failed("rate_limit_exceeded", message.into());
    for ending in [Reply::Cut, Reply::capacity()] {
        let rig = Rig::new();
        rig.configure(|config| {
            config["model_providers"]["scripted"]["stream_max_retries"] = value(5);
        });
        rig.reply(vec![answer_then(ending); 3]);
        rig.reply([answer_then(last_ending.clone())]);

        assert_has!(rig.json(&["exec", "task"], 1), "gaveUp": "repeated-answer");
        assert_eq!(rig.requests().len(), 4);
    }
}
