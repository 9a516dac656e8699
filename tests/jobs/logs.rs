//! Following a job, and bounding its time.

use secondwind::app::command::drill::provider::Reply;
use serde_json::Value;

use crate::rig::{Rig, Running, assert_has, text, until, with_enough_time};

#[test]
fn the_log_is_what_the_foreground_showed() {
    let rig = Rig::new();
    rig.settings("fallback_model = 'none'\nmax_attempts = 99\npatience = 'soon'");
    rig.reply([
        Reply::run(r"printf '::error::\033[2J\n'; echo '##[error]'; seq 5000; exit 3"),
        Reply::status(502),
    ]);

    let ran = rig.run(&["exec", "task", "--json"]).exits(0);

    let record = ran.json();
    assert_has!(record["tokenUsage"], "inputTokens": 2, "outputTokens": 2);
    let log = rig.run(&["logs", text(&record, "id")]).exits(0).stdout;
    assert_eq!(log, format!("{}secondwind: completed\n", ran.stderr));
    assert!(!log.contains("##["), "{log}");
    for part in [
        "max_attempts",
        "patience",
        "\n$ ",
        "\n  | ::error::\\u{1b}[2J\n",
        "bytes left out]",
        "  | 5000\n  exit code 3\n",
        "retrying in",
        "tokens: 1 in",
    ] {
        assert!(log.contains(part), "no {part:?} in {log}");
    }
}

#[test]
fn a_log_is_followed_to_the_job_s_end() {
    let rig = Rig::new();
    rig.reply([Reply::run("echo early")]);
    let release = rig.reply_later();
    let job = rig.json(&["exec", "task", "--background"], 0);
    let id = text(&job, "id");
    until("the command", || {
        rig.run(&["logs", id]).stdout.contains("| early")
    });

    let follower = Running::start(&mut rig.command(&["logs", id, "--follow"]));
    release.send(Reply::status(403)).unwrap();

    let shown = follower.finish().exits(1).stdout;
    assert!(shown.contains("failed (auth)"), "{shown}");
    assert_eq!(shown, rig.run(&["logs", id]).exits(0).stdout);
}

/// The record of a job that got `reply`, and had printed `news` when its time ran out.
fn timed_out(prepare: fn(&Rig), reply: &Reply, news: &str) -> Value {
    with_enough_time(|seconds| {
        let rig = Rig::new();
        prepare(&rig);
        rig.reply([reply.clone()]);
        let timeout = format!("{seconds}s");

        let ran = rig.run(&["exec", "task", "--json", "--timeout", &timeout]);

        let record = ran.json();
        assert_has!(record, "status": "failed", "failureClass": "stalled");
        assert!(text(&record, "errorMessage").contains(&format!("--timeout of {seconds} s")));
        ran.exits(75).stderr.contains(news).then_some(record)
    })
}

#[test]
fn a_timeout_ends_a_turn_or_a_wait() {
    let patient = |rig: &Rig| rig.slow_settings("fallback_model = 'none'");
    // Codex gives this warning once the turn is under way.
    let in_turn = (Reply::Hang, "warning: Model metadata");
    for (reply, news) in [in_turn, (Reply::status(502), "retrying in")] {
        assert_has!(timed_out(patient, &reply, news), "retryable": true, "retryAfterMs": 115_000);
    }
    Rig::new()
        .run(&["exec", "task", "--timeout", "soon"])
        .exits(2)
        .says("such as 90s");
}

#[test]
fn a_timeout_during_codex_s_own_wait_names_the_failure_and_keeps_its_hint() {
    let retrying = |rig: &Rig| {
        rig.configure(|config| {
            config["model_providers"]["scripted"]["stream_max_retries"] = toml_edit::value(1);
        });
    };
    let message = "Rate limit reached. Please try again in 50s.";
    let reply = Reply::Failed("rate_limit_exceeded", message.into());

    let record = timed_out(retrying, &reply, "codex: ");

    assert_has!(record, "retryAfterMs": 50_000);
    assert!(text(&record, "errorMessage").contains("Codex was retrying (rate-limit)"));
}

#[test]
fn a_timeout_ends_status_and_leaves_the_job_running() {
    let rig = Rig::new();
    rig.reply([Reply::Hang]);
    let job = rig.json(&["exec", "task", "--background"], 0);
    let id = text(&job, "id");
    until("the request", || rig.requests().len() == 1);

    assert_has!(rig.json(&["status", id, "--wait", "--timeout", "0.2"], 75), "status": "running");
    rig.run(&["status", "--wait", "--timeout", "0.2"]).exits(75);

    rig.settings("this is not TOML");
    assert_has!(rig.json(&["cancel", id], 0), "status": "cancelled");
}

#[test]
fn a_timeout_during_a_backoff_is_recorded_in_the_journal() {
    let status = with_enough_time(|seconds| {
        let rig = Rig::new();
        rig.slow_settings("fallback_model = 'none'");
        rig.reply([Reply::status(502)]);
        let ran = rig.run(&["exec", "task", "--timeout", &seconds.to_string()]);
        (ran.exits(75).stderr.contains("retrying in")).then(|| rig.json(&["status"], 0))
    });

    assert_has!(status["totals"], "givenUp": 1);
    assert_has!(status["recent"][0], "reason": "timeout", "failureClass": "server");
}
