//! The two connections of one request: to its client, and to the provider.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};

use crate::fallback::Replay;
use crate::retry::Continued;

/// The start of a response.
#[derive(Debug, Clone, Default)]
pub struct Head {
    /// Its status.
    pub status: StatusCode,
    /// Its headers.
    pub headers: HeaderMap,
}

/// What comes from the provider: a head, then data, then the end. It can break at any point.
#[derive(Debug)]
pub enum Arrival {
    /// The status and headers.
    Head(Head),
    /// A piece of the body.
    Data(Bytes),
    /// The body is complete.
    End,
    /// The connection failed, for this cause.
    Broken(String),
}

/// The client has hung up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the client has hung up")]
pub struct Gone;

/// Carries one request, which leaves for the provider at the first [`receive`](Self::receive).
#[expect(
    async_fn_in_trait,
    reason = "no caller is generic over a link and spawns it"
)]
pub trait Link {
    /// The provider's next move, or `None` if it makes none `within` this time.
    async fn receive(&mut self, within: Duration) -> Result<Option<Arrival>, Gone>;

    /// Closes the connection to the provider.
    fn hang_up(&mut self);

    /// Sends the very same request again.
    fn send_again(&mut self, replay: Replay<'_>, permit: Continued);

    /// Starts the client's response. It is called once.
    fn respond(&mut self, head: Head);

    /// Adds to the body of the client's response.
    async fn write(&mut self, bytes: Bytes) -> Result<(), Gone>;

    /// Ends the client's response as broken.
    async fn break_off(&mut self);

    /// Lets `span` pass.
    async fn sleep(&mut self, span: Duration) -> Result<(), Gone>;

    /// The time since the request came, on a clock that never jumps.
    fn elapsed(&self) -> Duration;
}
