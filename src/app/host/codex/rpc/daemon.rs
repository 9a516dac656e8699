//! WebSocket over the daemon's local socket.

use std::io;
use std::path::Path;
use std::time::Duration;

use tungstenite::{Error, Message, WebSocket};

use super::Transport;
use crate::os::{Socket, connect};

/// A daemon that is this slow to greet counts as dead, since a turn may be waiting on the answer.
pub(super) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Daemon(WebSocket<Socket>);

impl Daemon {
    pub(super) fn connect(codex_home: &Path) -> io::Result<Self> {
        let socket = connect(&codex_home.join("app-server-control/app-server-control.sock"))?;
        socket.set_read_timeout(Some(HANDSHAKE_TIMEOUT))?;
        socket.set_write_timeout(Some(HANDSHAKE_TIMEOUT))?;
        let (socket, _) = tungstenite::client("ws://localhost/", socket)
            .map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(socket))
    }
}

impl Transport for Daemon {
    fn send(&mut self, message: String) -> io::Result<()> {
        self.0
            .send(Message::text(message))
            .map_err(io::Error::other)
    }

    fn receive(&mut self, timeout: Duration) -> io::Result<Option<String>> {
        self.0
            .get_ref()
            .set_read_timeout(Some(timeout.max(Duration::from_millis(1))))?;
        match self.0.read() {
            Ok(message) => Ok(Some(message.to_text().unwrap_or_default().to_owned())),
            Err(Error::Io(error))
                if matches!(
                    error.kind(),
                    io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut
                ) =>
            {
                Ok(None)
            }
            Err(error) => Err(io::Error::other(error)),
        }
    }
}
