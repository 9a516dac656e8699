//! Sub-agents and reviews, in the real terminal.

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::provider::{ModelRequest, Provider, Reply};
use secondwind::app::command::drill::session::{LiveThread, Owner};
use serde_json::{Value, json};

use crate::supersede::prompt_after;
use crate::terminal::Terminal;
use crate::world::{QUICK, SLOW, World, each, eventually, outages, step, turn_end};

const PROMPT: &str = "Delegate it.";
const ASKED: &str = "that same agent a follow-up";

/// A model of Codex's own catalogue, which has the `collaboration` tools.
const COLLABORATING: &str = "gpt-6-sol";

fn call(name: &'static str, arguments: Value) -> Reply {
    Reply::Call(name, arguments, Box::new(Reply::Nothing))
}

fn is_parent(request: &ModelRequest) -> bool {
    request.count(PROMPT) > 0
}

/// A parent that spawns one child, resumes it when asked, and otherwise does `meanwhile`.
fn family(settings: &str, spawn: Reply, meanwhile: Reply, child: Vec<Reply>) -> World {
    let (mut spawn, mut meanwhile, mut child) = (Some(spawn), Some(meanwhile), child.into_iter());
    let mut has_resumed = false;
    let provider = Provider::answering(move |request| {
        if !is_parent(request) {
            return child.next().unwrap_or_else(|| Reply::say("Child done."));
        }
        if request.count(ASKED) > 0 && !std::mem::replace(&mut has_resumed, true) {
            return call(
                "collaboration.followup_task",
                json!({"target": "/root/kid", "message": "Go on."}),
            );
        }
        assert!(
            has_resumed || request.count("Agent errored") == 0,
            "the parent might spawn another"
        );
        (spawn.take().or_else(|| meanwhile.take())).unwrap_or_else(|| Reply::say("Parent done."))
    });
    World::on(CODEX, settings, provider.unwrap())
}

fn spawn_kid() -> Reply {
    call(
        "collaboration.spawn_agent",
        json!({"task_name": "kid", "message": "Child task.", "fork_turns": "none"}),
    )
}

fn await_child_saved(world: &World) -> Vec<String> {
    eventually("the child's recovery", || {
        (world.status()["totals"]["saved"] == 1).then_some(())
    });
    world.outcomes()
}

fn child_requests(world: &World) -> Vec<ModelRequest> {
    world
        .requests()
        .into_iter()
        .filter(|request| !is_parent(request))
        .collect()
}

#[test]
fn a_sub_agent_that_takes_a_steer_goes_on_in_its_own_turn() {
    let spawn = call(
        "multi_agent_v1.spawn_agent",
        json!({"message": "Child task."}),
    );
    let child = vec![step(), Reply::capacity(), Reply::Cut, Reply::Cut];
    let world = family(QUICK, spawn, Reply::say("Idle."), child);
    let _terminal = Terminal::open(&world.sandbox, &[], &[PROMPT]);
    assert_eq!(
        await_child_saved(&world),
        ["continued", "held", "continued", "saved"]
    );
    assert_eq!((world.steps(), child_requests(&world).len()), (1, 5));
}

#[test]
fn any_other_sub_agent_is_resumed_by_its_parent_and_keeps_its_work() {
    let waiting = call("collaboration.wait_agent", json!({"timeout_ms": 600_000}));
    let cases = [
        ("idle parent", (Reply::say("Idle."), &[][..])),
        ("waiting parent", (waiting.clone(), &[])),
        ("waiting parent, no daemon", (waiting, &["--no-daemon"])),
        ("no daemon", (Reply::say("Idle."), &["--no-daemon"])),
    ];
    each(cases, |(meanwhile, arguments)| {
        let note = Reply::Say(
            "Half of the child's work.".to_owned(),
            Box::new(Reply::capacity()),
        );
        let world = family(SLOW, spawn_kid(), meanwhile, vec![note]);
        let arguments = [arguments, &["-m", COLLABORATING, PROMPT]].concat();
        let _terminal = Terminal::open(&world.sandbox, &[], &arguments);
        eventually("the parent's next step", || {
            (world.requests().len() == 3).then_some(())
        });
        world.hurry();
        assert_eq!(await_child_saved(&world), ["delegated", "saved"]);
        let children = child_requests(&world);
        assert_eq!(
            (
                children.len(),
                children[1].count("Half of the child's work.")
            ),
            (2, 1)
        );
    });
}

#[test]
fn a_sub_agent_survives_every_outage() {
    each(outages(), |outage| {
        let requests = outage.len() + 1;
        let world = family(QUICK, spawn_kid(), Reply::say("Idle."), outage);
        let model = json!({"model": COLLABORATING});
        let mut session = LiveThread::start(&world.sandbox, Owner::Daemon, model).unwrap();
        session.prompt(PROMPT).unwrap();
        await_child_saved(&world);
        assert_eq!(child_requests(&world).len(), requests);
    });
}

#[test]
fn a_parent_that_the_user_interrupted_is_not_woken() {
    let world = family(SLOW, spawn_kid(), Reply::Hang, vec![Reply::capacity()]);
    let terminal = Terminal::open(&world.sandbox, &[], &["-m", COLLABORATING, PROMPT]);
    world.await_wait();
    eventually("the parent's next step", || {
        (world.requests().len() == 3).then_some(())
    });
    terminal.press("\x1b");
    terminal.await_text("interrupted");
    world.secondwind(&["retry"]);
    assert_eq!(
        (world.outcomes(), world.requests().len()),
        (vec!["interrupted".to_owned()], 3)
    );
}

/// Waits for the parent's second request, interrupts its turn, and has it answer another prompt.
fn interrupt_and_prompt(world: &World, terminal: &Terminal) {
    eventually("the parent's next step", || {
        (world.requests().len() == 3).then_some(())
    });
    terminal.press("\x1b");
    terminal.await_text("interrupted");
    terminal.submit("Do something else.");
    terminal.await_text("Parent done.");
}

fn assert_child_not_resumed(world: &World, expected_outcomes: &[&str]) {
    assert_eq!(world.outcomes(), expected_outcomes);
    assert_eq!(child_requests(world).len(), 1);
    assert_eq!(world.last_request().count(ASKED), 0);
}

#[test]
fn a_sub_agent_is_not_resumed_after_esc_and_a_new_request() {
    let steerable = call(
        "multi_agent_v1.spawn_agent",
        json!({"message": "Child task."}),
    );
    let cases = [
        ("parent", (spawn_kid(), &["-m", COLLABORATING, PROMPT][..])),
        ("steer", (steerable, &[PROMPT])),
    ];
    each(cases, |(spawn, arguments)| {
        let world = family(SLOW, spawn, Reply::Hang, vec![Reply::capacity()]);
        let terminal = Terminal::open(&world.sandbox, &[], arguments);
        world.await_wait();
        // The completed request ends the sub-agent's backoff.
        interrupt_and_prompt(&world, &terminal);
        assert_child_not_resumed(&world, &["interrupted"]);
    });
}

#[test]
fn esc_withdraws_a_queued_order_to_resume_a_sub_agent() {
    let mut parent = [spawn_kid(), Reply::Hang].into_iter();
    let provider = Provider::answering(move |request| {
        if is_parent(request) {
            parent.next().unwrap_or_else(|| Reply::say("Parent done."))
        } else {
            Reply::capacity()
        }
    });
    let world = World::on(CODEX, SLOW, provider.unwrap());
    let arguments = ["--no-daemon", "-m", COLLABORATING, PROMPT];
    let terminal = Terminal::open(&world.sandbox, &[], &arguments);
    world.hurry();
    eventually("the queued order", || {
        (world.status()["recent"][0]["outcome"] == "delegated").then_some(())
    });
    interrupt_and_prompt(&world, &terminal);
    assert_child_not_resumed(&world, &["delegated", "interrupted"]);
}

#[test]
fn a_sub_agent_spawned_after_esc_is_still_resumed() {
    let mut has_hung = false;
    let mut child = [Reply::capacity()].into_iter();
    let mut parent = [spawn_kid()].into_iter();
    let provider = Provider::answering(move |request| {
        if !std::mem::replace(&mut has_hung, true) {
            Reply::Hang
        } else if is_parent(request) {
            parent.next().unwrap_or_else(|| Reply::say("Idle."))
        } else {
            child.next().unwrap_or_else(|| Reply::say("Child done."))
        }
    });
    let world = World::on(CODEX, QUICK, provider.unwrap());
    let terminal = Terminal::open(&world.sandbox, &[], &["-m", COLLABORATING, "Wait."]);
    eventually("the first request", || world.requests().pop());
    terminal.press("\x1b");
    terminal.await_text("interrupted");
    terminal.submit(PROMPT);
    eventually("the order to resume", || {
        (world.last_request().count(ASKED) > 0).then_some(())
    });
}

#[test]
fn a_prompt_in_a_fork_supersedes_the_retry_of_the_original_s_sub_agent() {
    let waiting = call("collaboration.wait_agent", json!({"timeout_ms": 600_000}));
    let world = family(SLOW, spawn_kid(), waiting, vec![Reply::capacity()]);
    let terminal = Terminal::open(&world.sandbox, &[], &["-m", COLLABORATING, PROMPT]);
    world.await_wait();
    eventually("the parent's next step", || {
        (world.requests().len() == 3).then_some(())
    });
    prompt_after(&terminal, "/fork", "Go on.");
    terminal.await_text("Parent done.");
    assert_child_not_resumed(&world, &["superseded"]);
    assert_eq!(world.requests().len(), 4);
}

#[test]
fn a_review_is_held_and_then_run_again_before_a_queued_prompt() {
    let verdict = json!({"findings": [], "overall_correctness": "patch is correct", "overall_explanation": "Nothing is amiss.", "overall_confidence_score": 1});
    let script = [
        Reply::capacity(),
        Reply::Cut,
        Reply::Cut,
        Reply::say(verdict.to_string()),
    ];
    let world = World::new(SLOW, script);
    let terminal = Terminal::idle(&world.sandbox);
    terminal.submit("/review the locking");
    world.await_wait();
    terminal.queue("Fix what it found.");
    for _ in 0..3 {
        world.hurry();
    }
    terminal.await_text("<< Code review finished >>");
    assert_eq!(
        await_child_saved(&world),
        ["restarted", "held", "restarted", "saved"]
    );
    let counts = |text| {
        world
            .requests()
            .iter()
            .map(|request| request.count(text))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [counts("the locking"), counts("Fix what")],
        [[1; 4], [0; 4]]
    );
    // Codex hands a queued prompt back to the composer whenever a review is replaced.
    terminal.await_text("› Fix what it found.");
}

#[test]
fn a_review_is_replaced_in_every_outage_before_its_failure_shows() {
    each(outages(), |outage| {
        let world = World::new(QUICK, outage);
        let commit = [
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@example.com",
            "commit",
            "--allow-empty",
            "-m",
            "First",
        ];
        assert!(
            world
                .sandbox
                .command("git")
                .args(commit)
                .output()
                .unwrap()
                .status
                .success()
        );
        let mut session = world.open(Owner::Daemon);
        session
            .call(
                "review/start",
                json!({"target": {"type": "baseBranch", "branch": "main"}}),
            )
            .unwrap();
        assert_eq!(
            [(); 2].map(|()| turn_end(&mut session)["status"].take()),
            ["interrupted", "completed"]
        );
        assert_eq!(world.last_request().count("against the base branch"), 1);
    });
}

#[test]
fn a_review_s_budget_spans_its_reruns() {
    let world = World::new(
        &format!("{QUICK}max_attempts = 2"),
        std::iter::repeat(Reply::capacity()),
    );
    let terminal = Terminal::idle(&world.sandbox);
    terminal.submit("/review the locking");
    terminal.await_text("all allowed retries were spent");
    assert_eq!(world.outcomes(), ["restarted", "restarted", "exhausted"]);
}
