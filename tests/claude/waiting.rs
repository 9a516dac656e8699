//! The user sees a wait, and can steer it.

use std::fs;

use secondwind::app::command::drill::provider::Reply;
use serde_json::json;

use crate::terminal::Terminal;
use crate::wait::eventually;
use crate::world::{QUICK, SLOW, WAITING, World, api_error, call, overloaded, submit, until_file};

const ESC: &str = "\x1b";
const INTERRUPTED: &str = "secondwind stopped at retry 1: the turn was interrupted (capacity)";

/// Checks that the wait ended for `reason`, and that nothing is left that could retry.
fn assert_stopped(world: &World, terminal: &Terminal, reason: &str) {
    world.await_outcome(reason);
    eventually("the wait to leave the screen", || {
        (!terminal.text().contains(WAITING)).then_some(())
    });
    world.settle();
    assert_eq!(world.status()["retries"], json!([]));
    assert_eq!(world.continuations().iter().sum::<usize>(), 0);
}

#[test]
fn esc_and_ctrl_c_end_the_wait() {
    for key in [ESC, "\x03"] {
        let (world, terminal) = World::waiting([]);

        terminal.press(key);
        terminal.await_text(INTERRUPTED);
        assert_stopped(&world, &terminal, "interrupted");
        assert!(!terminal.text().contains("<task-notification>"));

        submit(&terminal, "Go on.");
        terminal.await_text("Done.");
        assert_eq!(world.last_request().count("cut the previous turn short"), 1);
        assert_eq!(world.continuations(), [0, 0]);
    }
}

#[test]
fn a_prompt_after_esc_in_the_retry_s_own_turn_is_new_work() {
    let (world, terminal) = World::waiting([Reply::Hang]);

    world.succeed(&["retry"]);
    eventually("the retry", || {
        (world.continuations() == [0, 1]).then_some(())
    });
    terminal.press(ESC);
    terminal.await_text("Interrupted");
    submit(&terminal, "Do something else.");
    terminal.await_text("Done.");
    assert_eq!(world.last_request().count("finish the earlier task"), 0);
}

#[test]
fn a_rewind_ends_the_wait() {
    let (world, terminal) = World::waiting([]);

    submit(&terminal, "/rewind");
    rewind(&terminal);
    assert_stopped(&world, &terminal, "superseded");
}

#[test]
fn a_wake_that_queued_behind_the_rewind_menu_is_dropped() {
    let world = World::new(QUICK, [overloaded()]).impatient();
    world.delay_wakes();
    let terminal = world.start();
    world.await_delayed_wake();

    submit(&terminal, "/rewind");
    terminal.await_text("(current)");
    world.release_wakes();
    world.await_transcript("secondwind is retrying");
    // The user's time in the menu is what is being tested.
    std::thread::sleep(std::time::Duration::from_secs(2));
    rewind(&terminal);
    terminal.await_text(INTERRUPTED);
    assert_stopped(&world, &terminal, "interrupted");
}

/// Goes back to before the task, in the menu that is open.
fn rewind(terminal: &Terminal) {
    terminal.await_text("(current)");
    terminal.press("\x1b[A");
    eventually("the choice", || {
        (!terminal.text().contains("❯ (current)")).then_some(())
    });
    terminal.press("\r");
    terminal.await_text("Restore conversation");
    terminal.press("\r");
    eventually("the rewind", || {
        (!terminal.text().contains("API Error")).then_some(())
    });
}

#[test]
fn a_prompt_takes_the_place_of_the_retry() {
    let (world, terminal) = World::waiting([]);

    submit(&terminal, "Do something else.");
    terminal.await_text("Done.");
    assert_stopped(&world, &terminal, "superseded");
    assert_eq!(world.last_request().count("cut the previous turn short"), 1);
}

#[test]
fn clear_and_a_shell_command_end_the_wait() {
    for (mode, line) in [("", "/clear"), ("!", "echo hello")] {
        let (world, terminal) = World::waiting([]);

        terminal.press(mode);
        submit(&terminal, line);
        if mode == "!" {
            // The model is shown the command's output, in a turn that no retry began.
            terminal.await_text("· done");
        }
        assert_stopped(&world, &terminal, "superseded");
        assert_eq!(world.status()["totals"]["saved"], 0);
    }
}

#[test]
fn leaving_the_session_ends_the_wait() {
    let (world, terminal) = World::waiting([]);

    submit(&terminal, "/exit");
    world.await_outcome("closed");
    world.settle();
    assert_eq!(world.status()["retries"], json!([]));
    assert_eq!(world.continuations(), [0]);
}

#[test]
fn status_shows_the_wait_and_cancel_ends_it() {
    let (world, terminal) = World::waiting([]);
    let wait = eventually("the session's id", || {
        Some(world.await_wait()).filter(|wait| wait["session"].is_string())
    });
    assert_eq!(wait["failureClass"], "capacity");

    world.succeed(&["cancel", wait["id"].as_str().unwrap()]);
    terminal.await_text("secondwind stopped at retry 1: it was cancelled");
    assert_stopped(&world, &terminal, "cancelled");
}

#[test]
fn pause_ends_the_wait_and_prevents_the_next() {
    let (world, terminal) = World::waiting([overloaded()]);

    world.succeed(&["pause"]);
    terminal.await_text("secondwind stopped at retry 1: recovery is paused");
    submit(&terminal, "Try once more.");
    eventually("the second failure", || {
        (world.await_outcome("paused")["attempt"] == 0).then_some(())
    });
    assert_stopped(&world, &terminal, "paused");
}

#[test]
fn retry_cuts_a_servers_hint_short_and_says_so() {
    let limited = api_error(429, "rate_limit_error", "Please try again in 300 seconds.");
    let world = World::new(QUICK, [limited]).impatient();
    let terminal = world.start();
    world.await_wait();

    let said = world.succeed(&["retry"]);
    assert!(said.contains("asked"), "{said}");
    terminal.await_text("saved the turn with 1 retry (rate-limit)");
    assert_eq!(world.continuations(), [0, 1]);
}

#[test]
fn a_killed_hook_is_recorded_and_lets_no_wake_through() {
    let (world, terminal) = World::waiting([]);

    world.kill_hook();
    terminal.await_text(INTERRUPTED);
    assert_stopped(&world, &terminal, "interrupted");
}

#[test]
fn a_background_tasks_news_follows_the_retry() {
    let task = json!({"command": until_file("go"), "run_in_background": true});
    let world = World::new(SLOW, [call("Bash", task), overloaded()]).impatient();
    let terminal = world.start();
    world.await_wait();

    fs::write(world.sandbox.repo().join("go"), "").unwrap();
    world.await_transcript("<task-id>");
    world.succeed(&["retry"]);
    terminal.await_text("saved the turn with 1 retry");
    eventually("the news", || {
        (world.last_request().count("<task-id>") > 0).then_some(())
    });
}

/// Submits `/secondwind:status` during a wait, and waits until that wait is on screen again.
fn query_status(world: &World, terminal: &Terminal, arguments: &str, expected: &str) {
    let wake_count = || world.count_in_transcripts("Resumed-At");
    let previous_count = wake_count();
    submit(terminal, &format!("/secondwind:status {arguments}"));
    terminal.await_text(expected);
    eventually("the resuming wake", || {
        (wake_count() > previous_count).then_some(())
    });
    terminal.await_text(WAITING);
}

#[test]
fn the_status_command_shows_the_retry_and_leaves_it_scheduled() {
    let (world, terminal) = World::waiting([]);
    let scheduled = world.await_wait();

    query_status(&world, &terminal, "--all", "capacity, retry 1 at");
    query_status(&world, &terminal, "--json", r#""firesAt""#);
    assert_eq!(world.await_wait()["firesAt"], scheduled["firesAt"]);
    assert_eq!(world.continuations(), [0]);

    world.succeed(&["retry"]);
    terminal.await_text("saved the turn with 1 retry");
    assert_eq!(world.continuations(), [0, 1]);
}

#[test]
fn esc_ends_a_wait_that_was_resumed_after_the_status_command() {
    let (world, terminal) = World::waiting([]);

    query_status(&world, &terminal, "--all", "capacity, retry 1 at");
    terminal.press(ESC);
    terminal.await_text(INTERRUPTED);
    assert_stopped(&world, &terminal, "interrupted");
}

#[test]
fn status_as_a_shell_command_runs_after_the_retry() {
    let (world, terminal) = World::waiting([]);

    terminal.press("!");
    submit(&terminal, "secondwind status --all");
    world.await_transcript("secondwind status --all");
    world.succeed(&["retry"]);
    terminal.await_text("saved the turn with 1 retry");
    assert_eq!(world.continuations()[..2], [0, 1]);
}
