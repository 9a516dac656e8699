//! The `hook` command and its follower: a host's event goes to recovery, and the reply goes back.
//!
//! Nearly every event is healthy. Those read the settings, look for a few flag files and return.

use super::relay;
use crate::app::disk::settings::Settings;
use crate::app::disk::state::State;
use crate::app::disk::{Dirs, log};
use crate::app::host::hook::{Intake, Output, Received};
use crate::app::session::{Event, Prompt, Reply};

/// Handles the event in `payload`. Whatever it cannot make sense of, it leaves alone.
pub fn handle(payload: &[u8]) -> Option<Output> {
    run(|dirs, settings| Intake::from_payload(payload, dirs, settings))
}

/// Runs a follower, from the briefing that its hook wrote.
pub fn follow(briefing: &[u8]) {
    run(|_, _| Intake::from_briefing(briefing));
}

fn run(read: impl FnOnce(&Dirs, &Settings) -> Option<Intake>) -> Option<Output> {
    let dirs = Dirs::find().ok()?;
    let (settings, broken) = Settings::salvage(&dirs);
    log::start(&dirs, &settings);
    let Received {
        turn,
        event,
        mut thread,
        channel,
        relay_id,
    } = match read(&dirs, &settings)? {
        Intake::Event(received) => *received,
        Intake::Slash(command) => return command.run(),
    };
    // Only one way in drives a given failure, or their budgets would multiply.
    if matches!(event, Event::RequestFailed(_)) && relay_id.is_some_and(|id| relay::serves(&id)) {
        return None;
    }
    let would_be_missed = matches!(event, Event::Prompt(Prompt::User) | Event::RequestFailed(_));
    let mut rules = settings.session_rules();
    rules.is_off |= broken.is_some();
    let state = State::current(&dirs, &settings);
    let reply = match (
        state.recovery(&rules).respond(&turn, event, &mut *thread),
        broken,
    ) {
        (Reply::Nothing, Some(error)) if would_be_missed => Reply::Notice(format!(
            "secondwind retries nothing until this is fixed: {error}"
        )),
        (reply, _) => reply,
    };
    channel.render(reply)
}
