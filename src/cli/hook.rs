//! `hook`, and the follower that it spawns.

use std::io::{self, Read};

use secondwind::app::command::hook;
use secondwind::app::host::MAX_PAYLOAD_BYTES;
use secondwind::app::host::hook::Output;

use super::exit::{Exit, eprint, print_json, read_limited};

pub(super) fn event() -> Exit {
    // Even a bug must not break the host's turn.
    let reply = std::panic::catch_unwind(|| hook::handle(&input()?));
    match reply.ok().flatten() {
        Some(Output::Json(reply)) => drop(print_json(&reply)),
        Some(Output::Remark(line)) => eprint(line),
        Some(Output::Wake(text)) => {
            eprint(text);
            // Claude Code's signal to wake the session happens to be the code of a usage error.
            return Exit::Usage;
        }
        None => {}
    }
    Exit::Done
}

pub(super) fn follow() -> Exit {
    hook::follow(&input().unwrap_or_default());
    Exit::Done
}

fn input() -> Option<Vec<u8>> {
    let payload = read_limited(io::stdin().lock(), MAX_PAYLOAD_BYTES, "the payload").ok();
    if payload.is_none() {
        // A host whose write is cut off reports a broken hook, so the rest is read and dropped.
        let _ = io::copy(&mut io::stdin().lock().take(1 << 28), &mut io::sink());
    }
    payload
}
