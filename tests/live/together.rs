//! What one session learns from its own past and from the others.

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::command::drill::session::Owner;

use crate::world::{QUICK, SLOW, World, failed_turns_until_done, step, turn_end};

#[test]
fn a_healthy_session_s_request_ends_the_wait_for_its_model_alone() {
    let world = World::new(SLOW, [Reply::capacity()]);
    let mut waiter = world.start(Owner::Daemon);
    world.await_wait();
    let exec = |model| {
        let output = world
            .sandbox
            .host()
            .args(["exec", "-m", model, "Hello."])
            .output()
            .unwrap();
        assert!(output.status.success());
    };
    exec("another-model");
    assert!(world.await_wait()["firesInMs"].as_u64() > Some(10_000));
    exec("scripted-model");
    assert_eq!(failed_turns_until_done(&mut waiter), 0);
}

#[test]
fn a_404_that_codex_cures_is_no_give_up() {
    let world = World::new(QUICK, [Reply::status(404)]);
    assert_eq!(failed_turns_until_done(&mut world.start(Owner::Daemon)), 0);
    assert_eq!(world.outcomes(), [""; 0]);
}

#[test]
fn a_401_in_a_thread_that_has_worked_gets_one_more_try() {
    let world = World::new(
        QUICK,
        [step()]
            .into_iter()
            .chain(std::iter::repeat(Reply::status(401))),
    );
    assert_eq!(
        turn_end(&mut world.start(Owner::Daemon))["status"],
        "failed"
    );
    assert_eq!(world.outcomes(), ["continued", "permanent"]);
    assert_eq!(world.requests().len(), 5);
}

#[test]
fn a_429_after_a_refusal_is_taken_for_that_refusal() {
    let world = World::new(QUICK, [Reply::status(401), Reply::status(429)]);
    assert_eq!(
        turn_end(&mut world.start(Owner::Daemon))["status"],
        "failed"
    );
    assert_eq!(world.outcomes(), ["remembered-cause"]);
}
