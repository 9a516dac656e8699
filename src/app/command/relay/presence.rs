//! How a hook learns that a relay has already dealt with a thread's failure.
//!
//! The variable alone would not do: a Codex that the model starts inherits it, and a resumed thread
//! can use another provider.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use crate::app::host::codex::launch::RELAY_VARIABLE;
use crate::store::ScopeId;

/// A thread's hash follows this path. Whoever asks must know the thread's id, so it needs no secret.
pub(super) const PATH: &str = "/serves/";

const TIMEOUT: Duration = Duration::from_secs(5);

/// Whether the requests of the thread `thread_id` go through a relay. It starts no runtime.
pub fn serves(thread_id: &str) -> bool {
    let address = std::env::var(RELAY_VARIABLE)
        .ok()
        .and_then(|text| text.parse::<SocketAddr>().ok());
    address
        .filter(|address| address.ip().is_loopback())
        .is_some_and(|address| {
            ask(address, ScopeId::of(&[thread_id]))
                .inspect_err(|error| log::warn!("cannot reach the relay: {error}"))
                .unwrap_or(false)
        })
}

fn ask(address: SocketAddr, thread: ScopeId) -> io::Result<bool> {
    const YES: [u8; 12] = *b"HTTP/1.1 204";
    let mut relay = TcpStream::connect_timeout(&address, TIMEOUT)?;
    relay.set_read_timeout(Some(TIMEOUT))?;
    relay
        .write_all(format!("GET {PATH}{thread} HTTP/1.1\r\nhost: {address}\r\n\r\n").as_bytes())?;
    let mut status = [0; YES.len()];
    relay.read_exact(&mut status)?;
    Ok(status == YES)
}
