//! What a job does when its turn fails.

use std::net::{TcpListener, TcpStream};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use secondwind::app::command::drill::provider::Reply;
use serde_json::json;
use toml_edit::value;

use crate::rig::{BINARY, Rig, assert_has, findings, text, until, with_enough_time};

const CONTINUATION: &str = "[secondwind]";

#[test]
fn an_untouched_turn_is_replayed_as_the_same_request() {
    let rig = Rig::new();
    rig.reply([Reply::status(502), Reply::Cut]);

    rig.run(&["exec", "task"]).exits(0).says("retrying in");

    let requests = rig.requests();
    assert_eq!(requests.len(), 3);
    assert_eq!(requests[2].body["input"], requests[0].body["input"]);
}

#[test]
fn a_command_that_has_only_started_makes_the_turn_touched() {
    let rig = Rig::new();
    rig.settings("max_attempts = 1");
    // Codex stops waiting for the command, and it is still running when the job ends.
    let call = json!({"cmd": "echo x >> log; sleep 60", "yield_time_ms": 250});
    rig.reply([
        Reply::Call("exec_command", call, Box::new(Reply::capacity())),
        Reply::capacity(),
    ]);

    let record = rig.json(&["exec", "the task"], 75);

    assert_has!(record, "status": "failed", "failureClass": "capacity", "attempts": 2,
        "retryable": false, "resumable": true, "gaveUp": "exhausted");
    let continued = &rig.requests()[1];
    assert_eq!(
        (continued.count("the task\""), continued.count(CONTINUATION)),
        (1, 1)
    );
    assert_eq!(continued.model(), rig.requests()[0].model());
    let advice = format!("secondwind exec resume {}", text(&record, "threadId"));
    rig.run(&["result", text(&record, "id")])
        .exits(75)
        .says("failed (capacity)")
        .says(&advice);
    rig.run(&["exec", "resume", text(&record, "threadId")])
        .exits(0);
    assert_eq!(rig.requests()[2].count("echo x >> log"), 1);
}

#[test]
fn a_permanent_failure_is_not_retried() {
    let rig = Rig::new();
    rig.reply([Reply::status(401)]);

    assert_has!(rig.json(&["exec", "task"], 1), "failureClass": "auth", "attempts": 1, "retryable": false);
}

#[test]
fn an_error_delivered_as_the_answer_is_a_failure_and_not_work() {
    let rig = Rig::new();
    rig.settings("fallback_model = 'none'\nmax_attempts = 1");
    let error = "Selected model is at capacity. Please try a different model.";
    rig.reply([Reply::say(error), Reply::say(error)]);

    assert_has!(rig.json(&["exec", "task"], 75),
        "failureClass": "capacity", "attempts": 2, "output": null, "errorMessage": error, "retryable": true);
}

#[test]
fn an_unreachable_provider_is_not_waited_for_for_ever() {
    let rig = Rig::new();
    rig.settings("max_attempts = 1");
    // The near end of a connection refuses others, and keeps its port from any other test.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connection = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let closed = connection.local_addr().unwrap();
    rig.configure(|config| {
        config["model_providers"]["scripted"]["base_url"] = value(format!("http://{closed}/v1"));
    });

    assert_has!(rig.json(&["exec", "task"], 75), "failureClass": "network", "attempts": 2, "retryable": true);
}

#[test]
fn a_stalled_turn_is_retried() {
    for arguments in [&["exec", "task"][..], &["review"]] {
        let record = with_enough_time(|seconds| {
            let rig = Rig::dirty();
            rig.settings(&format!("stall_timeout = {seconds}\nmax_attempts = 1"));
            rig.reply([Reply::Hang, Reply::Hang]);
            let record = rig.json(arguments, 75);
            (rig.requests().len() == 2).then_some(record)
        });

        assert_has!(record,
            "failureClass": "stalled", "attempts": 2, "retryable": true, "gaveUp": "exhausted");
    }
}

#[test]
fn a_command_in_the_background_does_not_hide_a_stall() {
    for arguments in [&["exec", "task"][..], &["review"]] {
        let ran = with_enough_time(|seconds| {
            let rig = Rig::dirty();
            rig.settings(&format!("stall_timeout = {seconds}\nmax_attempts = 1"));
            let serve = "while sleep 0.1; do echo serving; done";
            rig.reply([run_for(serve, 250), Reply::Hang]);
            rig.reply([Reply::run("git diff"), findings(&rig.path("a.txt"))]);
            // Any other stall is the machine's.
            Some(rig.run(arguments)).filter(|ran| {
                ran.stderr.matches("stalled: ").count() == 1 && rig.requests().len() == 4
            })
        });

        ran.exits(0).says("continuing");
    }
}

#[test]
fn a_completed_request_renews_patience_in_codex_s_own_review() {
    let ran = with_enough_time(|seconds| {
        let rig = Rig::dirty();
        rig.settings(&format!("fallback_model = 'none'\npatience = {seconds}"));
        rig.reply([
            Reply::status(502),
            run_for(&format!("sleep {seconds}; sleep 1; git diff"), 30_000),
            Reply::status(502),
            findings(&rig.path("a.txt")),
        ]);
        Some(rig.run(&["review", "--json"])).filter(|ran| ran.json()["gaveUp"] != "patience")
    });

    assert_has!(ran.exits(0).json(), "attempts": 3);
}

#[test]
fn a_last_transient_failure_with_no_hint_suggests_a_wait() {
    let rig = Rig::new();
    rig.settings("max_attempts = 0");
    rig.reply([Reply::status(502)]);

    let ran = rig
        .run(&["exec", "task", "--json"])
        .exits(75)
        .says("wait 1m; it is safe");

    assert_has!(ran.json(), "retryAfterMs": 60_000);
}

#[test]
fn a_refusal_in_a_thread_that_has_worked_gets_one_retry() {
    let rig = Rig::new();
    rig.reply([Reply::run("true"), Reply::status(401), Reply::status(401)]);

    let ran = rig
        .run(&["exec", "task", "--json"])
        .exits(1)
        .says("gets one retry");

    assert_has!(ran.json(), "failureClass": "auth", "attempts": 2, "gaveUp": "permanent");
}

#[test]
fn a_refusal_that_codex_retried_is_not_forgotten_behind_a_rate_limit() {
    let rig = Rig::new();
    rig.configure(|config| config["model_providers"]["scripted"]["stream_max_retries"] = value(1));
    rig.reply([Reply::status(401), Reply::status(429)]);

    assert_has!(rig.json(&["exec", "task"], 1),
        "failureClass": "auth", "revision": "remembered-cause", "gaveUp": "remembered-cause", "attempts": 1, "retryable": false);
}

#[test]
fn a_wait_ends_on_request() {
    let rig = Rig::new();
    rig.settings("resume_after_usage_limit = true");
    rig.reply([usage_limit(Duration::from_hours(1)).0]);
    let job = rig.json(&["exec", "task", "--background"], 0);
    let id = text(&job, "id");
    rig.await_wait(id, 1);

    rig.run(&["retry", id]).exits(0);

    assert_has!(rig.json(&["status", id, "--wait"], 0), "attempts": 2);
}

#[test]
fn a_running_command_is_not_silence() {
    let (record, log) = with_enough_time(|seconds| {
        let rig = Rig::new();
        rig.settings(&format!("stall_timeout = {seconds}"));
        let slow = format!("sleep {seconds}; sleep 1; echo x > log");
        rig.reply([run_for(&slow, 30_000)]);
        let record = rig.json(&["exec", "task"], 0);
        (record["attempts"] == 1).then(|| (record, rig.read("log")))
    });

    assert_has!(record, "output": "Done.");
    assert_eq!(log, "x\n");
}

/// A command that Codex waits for, until it leaves it in the background after `millis`.
fn run_for(command: &str, millis: u32) -> Reply {
    let call = json!({"cmd": command, "yield_time_ms": millis});
    Reply::Call("exec_command", call, Box::new(Reply::Nothing))
}

fn usage_limit(wait: Duration) -> (Reply, SystemTime) {
    let reset = (UNIX_EPOCH.elapsed().unwrap() + wait).as_secs();
    (
        Reply::usage_limit(reset),
        UNIX_EPOCH + Duration::from_secs(reset),
    )
}

#[test]
fn a_usage_limit_is_reported_with_its_reset() {
    let rig = Rig::new();
    rig.reply([usage_limit(Duration::from_hours(1)).0]);

    let record = rig.json(&["exec", "task"], 1);

    assert_has!(record, "failureClass": "usage-limit", "attempts": 1);
    assert!((3_500_000..=3_601_000).contains(&record["retryAfterMs"].as_u64().unwrap()));
}

#[test]
fn on_request_a_usage_limit_is_waited_out_once() {
    let (record, resets, requests) = with_enough_time(|seconds| {
        let rig = Rig::new();
        rig.settings("resume_after_usage_limit = true");
        let (sender, times) = std::sync::mpsc::channel();
        for sender in [sender.clone(), sender] {
            rig.reply_with(move || {
                let (reply, reset) = usage_limit(Duration::from_secs(seconds));
                sender.send((reset, SystemTime::now())).unwrap();
                reply
            });
        }
        let record = rig.json(&["exec", "task"], 1);
        let (resets, requests): (Vec<_>, Vec<_>) = times.try_iter().unzip();
        // A reset that has passed when the job hears of it is no known reset.
        (record["gaveUp"] != "no-reset-time").then_some((record, resets, requests))
    });

    assert_has!(record, "failureClass": "usage-limit", "attempts": 2);
    assert!(requests[1] >= resets[0]);
}

#[test]
fn a_long_wait_and_giving_up_run_the_notify_command() {
    let rig = Rig::new();
    let notify = "notify = ['sh', '-c', 'echo $SECONDWIND_EVENT >> events']";
    rig.settings(&format!("resume_after_usage_limit = true\n{notify}"));
    let quota = Reply::Failed(
        "insufficient_quota",
        "You exceeded your current quota.".to_owned(),
    );
    rig.reply([usage_limit(Duration::from_hours(1)).0, quota]);

    let job = rig.json(&["exec", "task", "--background"], 0);
    until("the long wait", || rig.read("events") == "long-wait\n");
    assert_has!(rig.json(&["cancel", text(&job, "id")], 0), "status": "cancelled", "attempts": 1);
    assert_has!(rig.json(&["exec", "task"], 1), "failureClass": "quota", "attempts": 1);

    until("giving up", || rig.read("events") == "long-wait\ngave-up\n");
}

#[test]
fn with_the_plugin_installed_only_the_job_retries() {
    let rig = Rig::new();
    rig.sandbox.install_plugin(BINARY.as_ref()).unwrap();
    rig.settings("fallback_model = 'none'\nmax_attempts = 1");
    let error = Reply::say("Selected model is at capacity. Please try a different model.");
    rig.reply([error, Reply::capacity()]);

    assert_has!(rig.json(&["exec", "task"], 75), "attempts": 2);

    assert_eq!(rig.requests().len(), 2);
    assert_eq!(rig.requests()[1].count(CONTINUATION), 0);
}

#[test]
fn only_a_job_that_completes_after_a_retry_counts_as_saved() {
    let rig = Rig::new();
    rig.run(&["exec", "no failure"]).exits(0);
    rig.reply([Reply::capacity(), Reply::capacity(), Reply::say("Done.")]);
    rig.run(&["exec", "saved"]).exits(0);
    rig.reply([Reply::status(400)]);
    rig.run(&["exec", "given up"]).exits(1);

    let status = rig.run(&["status"]).exits(0).stdout;

    for expected in [
        "Turns saved: 1",
        "Given up: 1",
        "saved the turn with 2 retries (capacity)",
    ] {
        assert!(status.contains(expected), "{status}");
    }
}
