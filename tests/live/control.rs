//! `retry`, `pause` and `unpause`, and the four ways in which a wait is called off.

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::provider::{ModelRequest, Provider, Reply};
use secondwind::app::command::drill::session::{LiveThread, Owner};
use serde_json::json;

use crate::terminal::Terminal;
use crate::world::{
    BINARY, CONTINUATION, OWNERS, QUICK, SLOW, World, each, eventually, failed_turns_until_done,
    step, turn_end, turn_shows,
};

fn said(world: &World, arguments: &[&str]) -> String {
    let output = world.secondwind(arguments);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// A session whose one failure was cancelled during its wait.
fn given_up(world: &World, mut session: LiveThread) -> LiveThread {
    session.prompt("Do the task.").unwrap();
    world.await_wait();
    said(world, &["cancel"]);
    assert_eq!(turn_end(&mut session)["status"], "failed");
    world.settle();
    session
}

#[test]
fn retry_ends_a_wait_and_says_if_that_cuts_a_hint_short() {
    let limited = Reply::Failed(
        "rate_limit_exceeded",
        "Rate limit reached. Please try again in 100s.".to_owned(),
    );
    let world = World::new(SLOW, [Reply::capacity(), limited]);
    world.set_provider("stream_max_retries", 0);
    let mut session = world.start(Owner::Daemon);
    assert!(!world.hurry().contains("although"));
    assert!(
        world
            .hurry()
            .contains("although the provider asked to wait")
    );
    assert_eq!(failed_turns_until_done(&mut session), 0);
}

#[test]
fn retry_lists_work_that_was_given_up_and_continues_it_by_id() {
    each(OWNERS, |owner| {
        let world = World::new(SLOW, [step(), Reply::capacity()]);
        let mut session = given_up(&world, world.open(owner));
        let id = world.status()["recent"][0]["id"]
            .as_str()
            .unwrap()
            .to_owned();
        assert!(said(&world, &["retry"]).contains(&id));
        assert_eq!(world.requests().len(), 2);

        said(&world, &["retry", &id]);
        assert_eq!(turn_end(&mut session)["status"], "completed");
        assert_eq!(
            (world.steps(), world.last_request().count(CONTINUATION)),
            (1, 1)
        );
        let again = world.secondwind(&["retry", &id]);
        assert!(String::from_utf8_lossy(&again.stderr).contains("nothing to continue"));
    });
}

#[test]
fn retry_finishes_a_closed_session_with_its_sandbox_and_approvals() {
    let world = World::new(SLOW, [Reply::capacity(), Reply::say("All finished.")]);
    let settings = json!({"sandbox": "read-only", "approvalPolicy": "on-request"});
    let session = given_up(
        &world,
        LiveThread::start(&world.sandbox, Owner::Private, settings).unwrap(),
    );
    let thread = session.thread.clone();
    drop(session);

    assert_eq!(said(&world, &["retry", &thread]), "All finished.\n");
    // Codex would add new instructions if either had changed.
    assert_eq!(world.last_request().count("<permissions instructions>"), 1);
    assert_eq!(
        world.last_request().count("`sandbox_mode` is `read-only`"),
        1
    );
}

#[test]
fn a_pause_ends_the_wait_shows_in_status_and_lasts_until_unpause() {
    each([("one", true), ("all", false)], |by_id| {
        let world = World::new(SLOW, vec![Reply::capacity(); 3]);
        let mut session = world.start(Owner::Daemon);
        let wait = world.await_wait();
        let id: Vec<_> = wait["id"].as_str().filter(|_| by_id).into_iter().collect();
        said(&world, &[&["pause"], &id[..]].concat());
        assert_eq!(turn_end(&mut session)["status"], "failed");
        assert!(said(&world, &["status"]).contains("Paused"));

        session.prompt("Again.").unwrap();
        assert!(turn_shows(&mut session, "recovery is paused"));
        assert_eq!(world.outcomes(), ["paused"; 2]);

        said(&world, &[&["unpause"], &id[..]].concat());
        session.prompt("Once more.").unwrap();
        world.hurry();
        assert_eq!(turn_end(&mut session)["status"], "completed");
    });
}

#[test]
fn quitting_during_a_wait_ends_it_and_nothing_runs_later() {
    let world = World::new(SLOW, [Reply::status(429)]);
    let terminal = Terminal::open(&world.sandbox, &[], &["--no-daemon", "Deploy."]);
    world.await_wait();
    terminal.await_text("secondwind is waiting to retry");
    terminal.submit("/quit");
    terminal.await_text("codex resume");
    assert_eq!(
        (world.outcomes(), world.requests().len()),
        (vec!["closed".to_owned()], 1)
    );
}

#[test]
fn a_session_that_is_resumed_after_a_give_up_hears_of_it() {
    let settings = format!("{QUICK}max_attempts = 1");
    let script = [
        Reply::capacity(),
        Reply::capacity(),
        Reply::say("All finished."),
    ];
    let world = World::new(&settings, script);
    let terminal = Terminal::open(&world.sandbox, &[], &["--no-daemon", "Deploy."]);
    eventually("the give-up", || {
        (world.status()["totals"]["givenUp"] == 1).then_some(())
    });
    terminal.submit("/quit");
    terminal.await_text("codex resume");
    world.settle();

    let resume = ["--no-daemon", "resume", "--last", "Go on."];
    Terminal::open(&world.sandbox, &[], &resume).await_text("All finished.");
    assert_eq!(world.last_request().count("cut the previous turn short"), 1);
}

#[test]
fn the_work_goes_on_after_a_daemon_restart() {
    // A short wait ends while the daemon drains, and a long one outlasts the daemon.
    each([("short", true), ("long", false)], |ends_while_draining| {
        let world = World::new(
            SLOW,
            [step(), Reply::capacity(), Reply::say("All finished.")],
        );
        let terminal = Terminal::open(&world.sandbox, &[], &["Do the task."]);
        let thread = eventually("the session", || {
            world.await_wait()["session"].as_str().map(str::to_owned)
        });
        let restart = ["app-server", "daemon", "restart"];
        let mut restart = world
            .sandbox
            .host()
            .args(restart)
            .stderr(std::process::Stdio::null())
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        if ends_while_draining {
            world.await_draining(&thread);
            world.hurry();
        }
        restart.wait().unwrap();
        terminal.await_text("All finished.");
        // A hook that outlives the old daemon queues its message, and the new one runs that.
        let outcomes = world.outcomes();
        let has = |outcome: &str| outcomes.iter().any(|name| name == outcome);
        let is_saved_by_us = ends_while_draining && has("queued") && has("saved");
        assert!(has("host-restarted") || is_saved_by_us, "{outcomes:?}");
        assert_eq!((world.steps(), world.requests().len()), (1, 3));
    });
}

#[test]
fn a_broken_settings_file_is_named_in_the_session() {
    let world = World::new(QUICK, [Reply::capacity()]);
    world.sandbox.write_settings("patience = 2h").unwrap();
    let terminal = Terminal::open(&world.sandbox, &[], &["--no-daemon", "Do the task."]);
    terminal.await_text("secondwind retries nothing until this is fixed");
    terminal.await_text("at capacity");
    assert_eq!(world.requests().len(), 1);
}

#[test]
fn retry_continues_an_interrupted_session_exactly_if_it_lists_it() {
    each(OWNERS, |owner| {
        let world = World::new(SLOW, [Reply::capacity()]);
        let mut session = world.open(owner);
        let turn = session.prompt("Do the task.").unwrap();
        let id = world.await_wait()["id"].as_str().unwrap().to_owned();
        let interrupt = json!({"turnId": turn});
        session.call("turn/interrupt", interrupt).unwrap();
        assert_eq!(turn_end(&mut session)["status"], "interrupted");
        world.settle();

        let is_listed = said(&world, &["retry"]).contains(&id);
        let is_accepted = world.secondwind(&["retry", &id]).status.success();
        let is_on_daemon = matches!(owner, Owner::Daemon);
        assert_eq!([is_listed, is_accepted], [is_on_daemon; 2]);
        if is_on_daemon {
            assert_eq!(turn_end(&mut session)["status"], "completed");
            assert_eq!(world.last_request().count(CONTINUATION), 1);
        }
        // Neither a finished session nor a refused one is listed.
        assert!(!said(&world, &["retry"]).contains(&id));
    });
}

#[test]
fn commands_inside_a_session_disclose_no_other_session_or_project() {
    const SECRET: &str = "acquisition";
    let commands = [
        "status",
        "status --all --json",
        "doctor",
        "retry",
        "retry --json",
        "cancel",
    ];
    let script = commands
        .map(|command| format!("'{BINARY}' {command}"))
        .join("; ");
    let replies = [
        Reply::say("The job is done."),
        Reply::capacity(),
        Reply::capacity(),
        Reply::capacity(),
        Reply::Call(
            "exec_command",
            json!({"cmd": script, "yield_time_ms": 30_000}),
            Box::new(Reply::Nothing),
        ),
    ];
    let world = World::new(SLOW, replies);
    let other_project = world.sandbox.home().join(SECRET);
    std::fs::create_dir(&other_project).unwrap();
    let directory = other_project.to_str().unwrap();
    said(
        &world,
        &["exec", "--skip-git-repo-check", "-C", directory, SECRET],
    );
    // On the same model, the calling session's first response would end the other session's wait.
    let settings = json!({"cwd": directory, "model": "other-model"});
    let open_other =
        || LiveThread::start(&world.sandbox, Owner::Private, settings.clone()).unwrap();
    let cancelled = given_up(&world, open_other());
    let mut own = given_up(&world, world.open(Owner::Private));
    let mut waiting = open_other();
    waiting.prompt("Do the task.").unwrap();
    let wait = world.await_wait();

    let outside = said(&world, &["status"]);
    assert_eq!(outside.matches(SECRET).count(), 3, "{outside}");
    let mut by_id = world.sandbox.command(BINARY);
    by_id
        .env("CLAUDE_CODE_SESSION_ID", "another-session")
        .args(["status", "--json", wait["id"].as_str().unwrap()]);
    let by_id: serde_json::Value = serde_json::from_slice(&by_id.output().unwrap().stdout).unwrap();
    assert_eq!(
        json!([by_id["attempt"], by_id["directory"]]),
        json!([1, null])
    );

    own.prompt("Show the status.").unwrap();
    assert_eq!(turn_end(&mut own)["status"], "completed");
    let has_output = |request: &&ModelRequest| request.count("Other sessions and projects") > 0;
    let requests = world.requests();
    let request = requests.iter().find(has_output).unwrap();
    for expected in [
        "1 waiting retry, 1 past outcome, 1 job",
        "it was cancelled (capacity)  repo",
        "retrying now",
    ] {
        assert!(
            request.count(expected) > 0,
            "{expected}: {}",
            request.body["input"]
        );
    }
    for private in [SECRET, &cancelled.thread, &waiting.thread] {
        assert_eq!(request.count(private), 0, "{private}");
    }
}

#[test]
fn status_inside_a_session_shows_its_wait_after_an_error_sent_as_text() {
    let error = "stream disconnected before completion: stream closed before response.completed";
    let world = World::new(SLOW, [Reply::say(error)]);
    let session = world.start(Owner::Private);
    assert_wait_is_shown_only_in(&world, &session);
}

fn assert_wait_is_shown_only_in(world: &World, session: &LiveThread) {
    world.await_wait();
    for (caller, expected) in [(session.thread.as_str(), true), ("another-session", false)] {
        let mut status = world.sandbox.command(BINARY);
        let output = status
            .env("CODEX_THREAD_ID", caller)
            .arg("status")
            .output()
            .unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert_eq!(text.contains("retry 1 at"), expected, "{text}");
    }
}

#[test]
fn the_shell_escape_shows_its_own_wait_and_counts_another() {
    let world = World::new(SLOW, vec![Reply::capacity(); 2]);
    let other = world.start(Owner::Private);
    world.await_wait();
    let terminal = Terminal::open(&world.sandbox, &[], &["--no-daemon", "Deploy."]);
    eventually("both waits", || world.status()["retries"].get(1).map(drop));
    std::os::unix::fs::symlink(BINARY, world.sandbox.repo().join("secondwind")).unwrap();
    terminal.press("!");
    terminal.submit("./secondwind status");
    terminal.await_text("Other sessions and projects: 1 waiting retry");
    terminal.await_text("capacity, retry 1 at");
    assert!(!terminal.text().contains(&other.thread));
}

#[test]
fn status_inside_a_session_shows_the_wait_of_its_sub_agent() {
    let task = json!({"message": "Child task."});
    let mut spawn = Some(Reply::Call(
        "multi_agent_v1.spawn_agent",
        task,
        Box::new(Reply::Nothing),
    ));
    let provider = Provider::answering(move |request| match request.count("Do the task.") {
        0 => Reply::capacity(),
        _ => spawn.take().unwrap_or_else(|| Reply::say("Idle.")),
    });
    let world = World::on(CODEX, SLOW, provider.unwrap());
    let session = world.start(Owner::Daemon);
    assert_wait_is_shown_only_in(&world, &session);
}
