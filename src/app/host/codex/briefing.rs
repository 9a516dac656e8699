//! What a hook tells its follower. It goes through a pipe, since arguments are public.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use super::thread::{CodexThread, Whereabouts};
use crate::app::host::hook::{Channel, Received};
use crate::app::session::{Event, Handover};
use crate::os::spawn_detached;

#[derive(Serialize, Deserialize)]
struct Briefing {
    place: Whereabouts,
    handover: Handover,
}

/// Starts `program` as the follower of the turn at `place`.
pub(super) fn spawn(program: &Path, place: Whereabouts, handover: Handover) -> io::Result<()> {
    let briefing = serde_json::to_vec(&Briefing { place, handover })?;
    let pipe = spawn_detached(Command::new(program).arg("follow"), Stdio::piped())?.stdin;
    pipe.map_or(Ok(()), |mut pipe| pipe.write_all(&briefing))
}

pub(in crate::app::host) fn receive(bytes: &[u8]) -> Option<Received> {
    let Briefing { place, handover } = serde_json::from_slice(bytes)
        .inspect_err(|error| log::warn!("cannot read the follower's briefing: {error}"))
        .ok()?;
    Some(Received {
        turn: place.turn.clone(),
        event: Event::Follow(handover),
        thread: Box::new(CodexThread::new(place)),
        channel: Channel::Remark,
        relay_id: None,
    })
}
