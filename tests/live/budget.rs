//! Retrying always stops.

use std::iter::repeat;
use std::time::Duration;

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::command::drill::session::Owner;
use sysinfo::Signal;

use crate::processes;
use crate::world::{QUICK, World, failed_turns_until_done, step, turn_end, turn_shows};

#[test]
fn the_budget_spans_new_turns_and_a_new_prompt_renews_it() {
    let world = World::new(
        &format!("{QUICK}max_attempts = 2"),
        repeat(Reply::status(429)),
    );
    let mut session = world.open(Owner::Private);
    for prompts in 1..=2 {
        session.prompt("Do the task.").unwrap();
        let turns: std::collections::HashSet<_> = (0..3)
            .map(|_| turn_end(&mut session)["id"].to_string())
            .collect();
        assert_eq!(world.outcomes().last().unwrap(), "exhausted");
        assert_eq!((turns.len(), world.requests().len()), (3, 3 * prompts));
    }
}

#[test]
fn an_endless_outage_outlasts_patience_and_the_next_prompt_says_so() {
    let world = World::new(
        "base_delay = 0.5\njitter = 0\npatience = 3",
        repeat(Reply::capacity()),
    );
    let mut session = world.start(Owner::Daemon);
    assert_eq!(turn_end(&mut session)["status"], "failed");
    assert_eq!(world.outcomes().last().unwrap(), "patience");
    assert_eq!(world.status()["totals"]["givenUp"], 1);

    session.prompt("What happened?").unwrap();
    assert!(turn_shows(&mut session, "the outage outlasted patience"));
}

#[test]
fn a_wait_that_the_machine_sleeps_through_still_gets_its_try() {
    let world = World::new(
        "base_delay = 3\njitter = 0\npatience = 5",
        [Reply::capacity()],
    );
    let mut session = world.start(Owner::Daemon);
    world.await_wait();
    processes::signal_ours(&world.sandbox, Signal::Stop);
    std::thread::sleep(Duration::from_secs(6));
    processes::signal_ours(&world.sandbox, Signal::Continue);
    assert_eq!(turn_end(&mut session)["status"], "completed");
}

#[test]
fn progress_renews_patience() {
    // The waits add up to more than patience, and no outage comes near it.
    let script = [
        [Reply::capacity(), step()],
        [Reply::capacity(), step()],
        [Reply::capacity(), step()],
        [Reply::capacity(), step()],
    ];
    let world = World::new("base_delay = 2\njitter = 0\npatience = 6", script.concat());
    assert_eq!(failed_turns_until_done(&mut world.start(Owner::Daemon)), 0);
    assert_eq!(world.steps(), 4);
}
