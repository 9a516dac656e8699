//! Prompts that are queued behind a turn that fails, in the real terminal.

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::provider::{ModelRequest, Provider, Reply};
use secondwind::app::command::drill::session::Owner;
use secondwind::app::host::codex::rpc::Client;
use serde_json::json;

use crate::terminal::Terminal;
use crate::world::{CONTINUATION, QUICK, SLOW, World, each, eventually, step};

const NEXT: &str = "Commit and push.";
const FINISH_FIRST: &str = "First finish the earlier task";

/// Starts a task that fails, and queues `NEXT` with Tab during its first wait.
fn queue_behind(world: &World, arguments: &[&str]) -> Terminal {
    let terminal = Terminal::open(&world.sandbox, &[], &[arguments, &["Migrate."]].concat());
    world.await_wait();
    terminal.queue(NEXT);
    terminal
}

/// Work that is still unfinished when the queued prompt comes, should our message start its turn first.
fn slow_step() -> Reply {
    Reply::run("sleep 3")
}

fn first_with(world: &World, text: &str) -> ModelRequest {
    eventually(text, || {
        world
            .requests()
            .into_iter()
            .find(|request| request.count(text) > 0)
    })
}

#[test]
fn a_queued_prompt_waits_until_the_failed_work_is_finished() {
    each(
        [("429", Reply::status(429)), ("capacity", Reply::capacity())],
        |failure| {
            let world = World::new(
                SLOW,
                [
                    failure,
                    step(),
                    Reply::say("Migrated."),
                    Reply::say("Pushed."),
                ],
            );
            let terminal = queue_behind(&world, &[]);
            world.hurry();
            terminal.await_text("Pushed.");
            let queued: Vec<_> = world
                .requests()
                .iter()
                .map(|request| request.count(NEXT))
                .collect();
            assert_eq!((queued, world.steps()), (vec![0, 0, 0, 1], 1));
            assert!(!terminal.text().contains('■'), "no error is shown");
        },
    );
}

#[test]
fn off_the_daemon_a_queued_prompt_carries_the_order_to_finish_first() {
    let world = World::new(SLOW, [Reply::status(429), slow_step()]);
    let terminal = queue_behind(&world, &["--no-daemon"]);
    world.hurry();
    assert_eq!(first_with(&world, NEXT).count(FINISH_FIRST), 1);
    terminal.await_text("secondwind saved the turn");
    world.settle();
    assert!(!terminal.text().contains("Blocked by hook"));
}

fn is_review(request: &ModelRequest) -> bool {
    request.count("overall_correctness") > 0
}

fn is_compaction(request: &ModelRequest) -> bool {
    request.count("COMPACTION") > 0
}

/// Fails the task's first request. The task then hangs until a review or a compaction has run, so
/// it finishes only if it is continued after that command.
fn create_command_world(settings: &str, command_failures: Vec<Reply>) -> World {
    let mut command_failures = command_failures.into_iter();
    let (mut has_failed, mut has_command_run) = (false, false);
    let provider = Provider::answering(move |request| {
        if is_review(request) || is_compaction(request) {
            has_command_run = true;
            (command_failures.next()).unwrap_or_else(|| Reply::say("Command done."))
        } else if !std::mem::replace(&mut has_failed, true) {
            Reply::capacity()
        } else if has_command_run {
            Reply::say("Migrated.")
        } else {
            Reply::Hang
        }
    });
    World::on(CODEX, settings, provider.unwrap())
}

fn assert_continued_after_command(world: &World) {
    eventually("the task's answer", || {
        (world.status()["totals"]["saved"] == 1).then_some(())
    });
    assert_eq!(world.outcomes().last().unwrap(), "saved");
    assert!(world.last_request().count(CONTINUATION) > 0);
    for review in world.requests().iter().filter(|request| is_review(request)) {
        assert_eq!(review.count("[secondwind]"), 0);
    }
}

#[test]
fn a_task_continues_after_a_command_that_was_queued_with_tab() {
    let cases = [("review", "/review the locking"), ("compact", "/compact")];
    each(cases, |command| {
        let world = create_command_world(SLOW, Vec::new());
        let terminal = Terminal::open(&world.sandbox, &[], &["--no-daemon", "Migrate."]);
        world.await_wait();
        terminal.queue(command);
        world.hurry();
        terminal.await_text("Migrated.");
        assert_continued_after_command(&world);
    });
}

#[test]
fn a_continuation_that_a_command_replaces_is_queued_again_at_no_cost_to_the_budget() {
    let review = json!({"target": {"type": "custom", "instructions": "the locking"}});
    let compact = ("thread/compact/start", json!({}));
    let cases = [
        ("review", (("review/start", review), 0)),
        ("compact", (compact.clone(), 0)),
        ("failed compact", (compact, 1)),
    ];
    each(cases, |((method, params), failure_count)| {
        let settings = format!("{QUICK}max_attempts = {}", 1 + failure_count);
        let world = create_command_world(&settings, vec![Reply::capacity(); failure_count]);
        let mut session = world.start(Owner::Private);
        first_with(&world, CONTINUATION);
        session.call(method, params).unwrap();
        assert_continued_after_command(&world);
    });
}

#[test]
fn the_user_is_told_when_a_command_returns_a_queued_prompt_to_the_composer() {
    let review = json!({"target": {"type": "custom", "instructions": "the locking"}});
    let cases = [
        ("review", ("review/start", review)),
        ("compact", ("thread/compact/start", json!({}))),
    ];
    each(cases, |(method, params)| {
        // A fallback takes the queue route on the daemon, where a second client can send the
        // command after the continuation's turn has started. From the terminal, that is a race.
        let replies = [vec![Reply::capacity(); 3], vec![Reply::Hang]].concat();
        let world = World::new(&format!("{QUICK}fallback_model = 'spare'"), replies);
        let terminal = Terminal::open(&world.sandbox, &[], &["Migrate."]);
        first_with(&world, "runs on the backup model");
        terminal.queue(NEXT);
        let mut daemon = Client::daemon(&world.sandbox.codex_home()).unwrap();
        let status = world.status();
        let thread_id = status["recent"][0]["session"].as_str().unwrap();
        daemon.call_on(thread_id, method, params).unwrap();
        terminal.await_text("this command replaced the retry");
        terminal.await_text("secondwind saved the turn");
        assert_eq!(world.last_request().count(NEXT), 0);
        assert!(terminal.text().contains(NEXT));
    });
}

#[test]
fn a_continuation_that_a_review_replaces_during_its_own_backoff_is_queued_again() {
    let world = World::new(SLOW, [Reply::capacity(), Reply::capacity()]);
    let mut session = world.start(Owner::Private);
    world.hurry();
    eventually("the second backoff", || {
        (world.status()["retries"][0]["attempt"] == 2).then_some(())
    });
    let review = json!({"target": {"type": "custom", "instructions": "the locking"}});
    session.call("review/start", review).unwrap();
    assert_continued_after_command(&world);
}

#[test]
fn a_queued_prompt_and_the_backup_s_turn_both_run() {
    let settings = format!("{SLOW}fallback_model = 'spare'");
    let replies = [vec![Reply::capacity(); 3], vec![slow_step()]].concat();
    let world = World::new(&settings, replies);
    let terminal = queue_behind(&world, &[]);
    for _ in 0..3 {
        world.hurry();
    }
    assert_eq!(first_with(&world, NEXT).count(FINISH_FIRST), 1);
    terminal.await_text("secondwind saved the turn");
    world.settle();
    assert!(!terminal.text().contains("Blocked by hook"));

    terminal.submit("Anything else?");
    assert_eq!(
        first_with(&world, "Anything else?").model(),
        "scripted-model"
    );
}

#[test]
fn after_a_give_up_the_user_can_send_our_last_message_again() {
    let settings = "base_delay = 0.1\njitter = 0\nmax_attempts = 1";
    let world = World::new(
        settings,
        [
            Reply::capacity(),
            Reply::capacity(),
            Reply::say("All finished."),
        ],
    );
    let terminal = Terminal::open(&world.sandbox, &[], &["Do the task."]);
    terminal.await_text("all allowed retries were spent");
    world.settle();

    let input = world.last_request().body["input"].take();
    let mut texts = input
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|item| item["content"][0]["text"].as_str());
    let ours = texts.find(|text| text.contains(CONTINUATION)).unwrap();
    terminal.press(&format!("\x1b[200~{ours}\x1b[201~\r"));
    terminal.await_text("All finished.");
}
