//! A wake that is no longer wanted when it arrives never reaches the model.

use secondwind::app::command::drill::provider::Reply;

use crate::terminal::Terminal;
use crate::world::{QUICK, World, bash, overloaded, submit, until_file};

const DROPPED: &str = "secondwind dropped its retry";

/// A session whose turn has failed, and whose wake is on its way until the test releases it.
fn overtaken(then: impl IntoIterator<Item = Reply>) -> (World, Terminal) {
    let script: Vec<_> = [overloaded()].into_iter().chain(then).collect();
    let world = World::new(QUICK, script).impatient();
    world.delay_wakes();
    let terminal = world.start();
    world.await_delayed_wake();
    (world, terminal)
}

fn assert_dropped(world: &World, terminal: &Terminal) {
    world.release_wakes();
    terminal.await_text(DROPPED);
    assert_eq!(world.continuations().iter().sum::<usize>(), 0);
}

#[test]
fn a_prompt_that_overtakes_the_wake_follows_the_unfinished_work() {
    let (world, terminal) = overtaken([]);

    submit(&terminal, "Commit it.");
    terminal.await_text("Done.");
    assert_eq!(
        world.last_request().count("First finish the earlier task"),
        1
    );
    assert_dropped(&world, &terminal);
}

#[test]
fn of_two_wakes_that_arrive_together_only_the_newer_is_heard() {
    let (world, terminal) = overtaken([overloaded()]);

    std::fs::remove_file(world.sandbox.repo().join("delayed")).unwrap();
    submit(&terminal, "Commit it.");
    world.await_delayed_wake();
    world.release_wakes();
    terminal.await_text("saved the turn with 1 retry");
    assert_eq!(world.continuations(), [0, 0, 1]);
}

#[test]
fn a_late_wake_is_kept_out_of_a_running_turn() {
    let (world, terminal) = overtaken([bash(&until_file("go"))]);

    submit(&terminal, "Do something else.");
    terminal.await_text("until [");
    world.release_wakes();
    world.await_transcript("secondwind is retrying");
    std::fs::write(world.sandbox.repo().join("go"), "").unwrap();
    terminal.await_text("Done.");
    assert_dropped(&world, &terminal);
}

#[test]
fn the_session_after_a_clear_is_not_woken() {
    let (world, terminal) = overtaken([]);

    submit(&terminal, "/clear");
    world.await_outcome("closed");
    assert_dropped(&world, &terminal);
}

#[test]
fn a_wake_is_dropped_after_a_cancel() {
    let (world, terminal) = overtaken([]);

    world.succeed(&["cancel"]);
    assert_dropped(&world, &terminal);
}

#[test]
fn a_wake_is_dropped_once_retrying_is_switched_off() {
    let (world, terminal) = overtaken([]);

    world.sandbox.write_settings("max_attempts = 0").unwrap();
    assert_dropped(&world, &terminal);
}
