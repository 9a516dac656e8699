//! Codex's real terminal interface.

use secondwind::app::command::drill::provider::Reply;

use crate::terminal::Terminal;
use crate::world::{CONTINUATION, QUICK, SLOW, World, each, outages, step};

fn finishes_with_no_keystroke(arguments: &[&str], route: &str) {
    each(outages(), |outage| {
        let requests = outage.len() + 2;
        let world = World::new(
            QUICK,
            [vec![step()], outage, vec![Reply::say("All finished.")]].concat(),
        );
        let terminal = Terminal::open(&world.sandbox, &[], arguments);
        terminal.await_text("All finished.");
        terminal.await_text("secondwind saved the turn");
        assert!(world.outcomes().contains(&route.to_owned()));
        assert_eq!(
            (
                world.steps(),
                world.requests().len(),
                world.last_request().count(CONTINUATION)
            ),
            (1, requests, 1)
        );
    });
}

#[test]
fn a_task_finishes_through_every_outage() {
    finishes_with_no_keystroke(&["Do the task."], "continued");
}

#[test]
fn a_task_finishes_through_every_outage_with_no_daemon() {
    finishes_with_no_keystroke(&["--no-daemon", "Do the task."], "queued");
}

#[test]
fn the_wait_shows_and_esc_ends_it() {
    let world = World::new(SLOW, [Reply::capacity()]);
    let terminal = Terminal::open(&world.sandbox, &[], &["Do the task."]);
    world.await_wait();
    terminal.await_text("secondwind is waiting to retry");
    terminal.press("\x1b");
    terminal.await_text("interrupted");
    assert_eq!(world.outcomes(), ["interrupted"]);
    assert_eq!(world.requests().len(), 1);
}
