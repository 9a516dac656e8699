//! Which failures are waited out, for how long, and what Codex is told of the rest.

use std::iter;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant, SystemTime};

use secondwind::app::command::drill::provider::{Provider, Reply};
use secondwind::app::command::drill::session::{LiveThread, Owner};
use serde_json::json;

use crate::wait::eventually;
use crate::world::{
    ANSWER, BINARY, QUICK, Ran, SLOW, STEP, TASK, World, has_stepped, hinted, worker,
};

fn unix_time_in(seconds: u64) -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + seconds
}

fn start_exec(world: &World) -> Child {
    let mut exec = world.secondwind(&["codex", "exec", TASK]);
    exec.stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn finish(exec: Child) -> Ran {
    exec.wait_with_output().unwrap().into()
}

#[test]
fn a_permanent_failure_reaches_codex_at_once_and_with_its_meaning() {
    let status = |status, message: &str| {
        Reply::Status(status, Vec::new(), json!({"error": {"message": message}}))
    };
    let too_long = Reply::Failed("context_length_exceeded", "Too long.".into());
    let warning = json!({"type": "error", "error": {"code": "context_length_exceeded"}});
    let cases = [
        (Reply::Event(warning, Box::new(too_long)), "context window"),
        (
            status(401, "Incorrect API key provided"),
            "401 Unauthorized: Incorrect API key",
        ),
        (status(500, "Insufficient balance"), "high demand"),
        (
            Reply::usage_limit(unix_time_in(3600)),
            "hit your usage limit",
        ),
    ];
    for (reply, shown) in cases {
        let world = World::playing(SLOW, [reply]);
        world.codex(&["exec", TASK]).assert_failed_with(shown);
        assert_eq!(world.tries(), 1, "{shown}");
    }
}

#[test]
fn the_last_failure_reaches_codex_and_its_own_retries_get_no_more() {
    let world = World::playing(
        &format!("{QUICK}max_attempts = 3"),
        iter::repeat(Reply::status(503)),
    );
    world.set_provider("stream_max_retries", 2);
    world
        .codex(&["exec", TASK])
        .assert_failed_with("503 Service Unavailable: scripted");
    assert_eq!(world.tries(), 1 + 3 + 2);
    assert_eq!(world.status()["totals"]["givenUp"], 1);
}

#[test]
fn a_rate_limit_that_follows_a_refused_key_is_not_waited_for() {
    let world = World::playing(SLOW, [Reply::status(401), Reply::status(429)]);
    world.set_provider("stream_max_retries", 1);
    world.codex(&["exec", TASK]).assert_failed_with("429");
}

#[test]
fn a_hint_in_a_header_is_never_cut_short() {
    let world = World::playing(QUICK, [hinted("retry-after", "2"), Reply::say(ANSWER)]);
    world.codex(&["exec", TASK]).assert_answered();
    let tries = world.provider.requests();
    assert!(tries[1].at - tries[0].at >= Duration::from_secs(2));
}

#[test]
fn a_usage_limit_is_waited_for_if_the_user_opted_in() {
    let mut reset = None;
    let provider =
        Provider::answering(
            move |_| match *reset.get_or_insert_with(|| unix_time_in(3)) {
                reset if unix_time_in(0) < reset => Reply::usage_limit(reset),
                _ => Reply::say(ANSWER),
            },
        );
    let world = World::on(
        &format!("{QUICK}resume_after_usage_limit = true"),
        provider.unwrap(),
    );
    world.codex(&["exec", TASK]).assert_answered();
    assert_eq!(world.tries(), 2);
}

#[test]
fn a_failure_after_output_is_left_to_codex_and_the_command_runs_once() {
    for ending in [Reply::capacity(), Reply::Cut] {
        let mut broken = Some(Reply::run_then(STEP, ending));
        let provider =
            Provider::answering(move |request| broken.take().unwrap_or_else(|| worker(request)));
        let world = World::on("base_delay = 1\njitter = 0", provider.unwrap());
        world.set_provider("stream_max_retries", 1);
        world.codex(&["exec", TASK]).assert_answered();
        let tries = world.provider.requests();
        assert_eq!((tries.len(), world.steps()), (2, 1));
        assert!(has_stepped(&tries[1]) && tries[1].at - tries[0].at >= Duration::from_secs(1));
    }
}

#[test]
fn a_stream_that_opens_and_then_hangs_is_sent_again() {
    let world = World::playing(QUICK, [Reply::Hang, Reply::say(ANSWER)]);
    world.set_provider("stream_idle_timeout_ms", 3000);
    world.codex(&["exec", TASK]).assert_answered();
}

#[test]
fn a_backoff_longer_than_codex_s_idle_timeout_does_not_end_the_request() {
    let world = World::playing(QUICK, [hinted("retry-after", "7"), Reply::say(ANSWER)]);
    world.set_provider("stream_idle_timeout_ms", 6000);
    world.codex(&["exec", TASK]).assert_answered();
}

#[test]
fn status_shows_the_wait_and_cancel_ends_it() {
    let world = World::playing(SLOW, iter::repeat(Reply::status(503)));
    world.set_provider("stream_max_retries", 1);
    let exec = start_exec(&world);
    assert_eq!(world.await_wait()["failureClass"], "server");
    world.succeed(&["cancel"]);
    finish(exec).assert_failed_with("503 Service Unavailable");
    assert_eq!(world.tries(), 2, "Codex's own retry is not held either");
}

#[test]
fn nothing_is_retried_while_recovery_is_paused() {
    let world = World::playing(
        QUICK,
        [Reply::capacity(), Reply::capacity(), Reply::say(ANSWER)],
    );
    world.succeed(&["pause"]);
    world
        .codex(&["exec", TASK])
        .assert_failed_with("at capacity");
    world.succeed(&["unpause"]);
    world.codex(&["exec", TASK]).assert_answered();
}

#[test]
fn a_request_that_succeeds_ends_another_process_s_wait() {
    let world = World::playing(
        SLOW,
        iter::once(Reply::capacity()).chain(iter::repeat(Reply::say(ANSWER))),
    );
    let waiting = start_exec(&world);
    world.await_wait();
    world.codex(&["exec", TASK]).assert_answered();
    eventually("the retry", || (world.tries() == 3).then_some(()));
    finish(waiting).assert_answered();
}

#[test]
fn the_plugin_adds_no_retries_to_the_relay_s() {
    let world = World::playing(
        &format!("{QUICK}max_attempts = 2"),
        iter::repeat(Reply::capacity()),
    );
    world.sandbox.install_plugin(Path::new(BINARY)).unwrap();
    let mut thread = LiveThread::start(&world.sandbox, Owner::Private, json!({})).unwrap();
    thread.prompt(TASK).unwrap();
    assert_eq!(thread.turn_end(|_| {}).unwrap()["status"], "failed");
    // The turn waits for its hook, which would have left a record of its own by now.
    assert_eq!(world.stored(".codex/plugins/data"), "");
    assert_eq!(world.tries(), 1 + 2);
}

#[test]
fn the_plugin_keeps_a_thread_that_goes_round_the_relay() {
    let world = World::playing(QUICK, [Reply::capacity(), Reply::say(ANSWER)]);
    world.sandbox.install_plugin(Path::new(BINARY)).unwrap();
    let direct = json!({"name": "direct", "base_url": format!("{}/v1", world.provider.url())});
    let settings = json!({"modelProvider": "direct", "config": {"model_providers.direct": direct}});
    let mut thread = LiveThread::start(&world.sandbox, Owner::Private, settings).unwrap();
    thread.prompt(TASK).unwrap();
    assert_eq!(thread.turn_end(|_| {}).unwrap()["status"], "failed");
    assert_ne!(world.stored(".codex/plugins/data"), "");
}

#[test]
#[ignore = "long"]
fn an_outage_of_ten_minutes_is_survived_with_the_default_settings() {
    let mut since = None;
    let provider = Provider::answering(move |request| {
        let is_down = has_stepped(request)
            && since.get_or_insert_with(Instant::now).elapsed() < Duration::from_mins(10);
        if is_down {
            Reply::capacity()
        } else {
            worker(request)
        }
    });
    let world = World::on("", provider.unwrap());
    world.codex(&["exec", TASK]).assert_answered();
    assert_eq!(world.steps(), 1);
}

#[test]
fn a_store_that_is_unusable_from_the_start_costs_one_line_and_no_retry() {
    let script = [Reply::capacity(), Reply::say(ANSWER)];
    let world = World::playing(
        QUICK,
        script.into_iter().chain(iter::repeat(Reply::capacity())),
    );
    let file = world.sandbox.home().join("not-a-directory");
    std::fs::write(&file, "").unwrap();
    let exec = || {
        let mut exec = world.secondwind(&["codex", "exec", TASK]);
        exec.env("CODEX_AUTO_RETRY_STATE_DIR", &file)
            .env("CODEX_AUTO_RETRY_MAX_ATTEMPTS", "2");
        Ran::from(exec.output().unwrap())
    };

    let ran = exec();
    ran.assert_answered();
    assert_eq!(ran.stderr.matches("will not see its waits").count(), 1);

    // The budget holds in memory too.
    exec().assert_failed_with("capacity");
    assert_eq!(world.tries(), 2 + 3);
}

#[test]
fn a_store_that_becomes_unusable_costs_no_retry() {
    let state = tempfile::tempdir().unwrap();
    let store = state.path().join("retries.sqlite3");
    let mut has_failed = false;
    let provider = Provider::answering(move |_| {
        if std::mem::replace(&mut has_failed, true) {
            return Reply::say(ANSWER);
        }
        std::fs::remove_file(&store).unwrap();
        std::fs::create_dir(&store).unwrap();
        Reply::capacity()
    });
    let world = World::on(QUICK, provider.unwrap());
    let mut exec = world.secondwind(&["codex", "exec", TASK]);
    exec.env("CODEX_AUTO_RETRY_STATE_DIR", state.path());

    Ran::from(exec.output().unwrap()).assert_answered();
    assert_eq!(world.tries(), 2);
}
