//! A [`Link`] between hyper's server and reqwest's client.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::header::LOCATION;
use hyper::body::Frame;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};

use super::upstream::{Prepared, describe, remove_hop_headers};
use crate::app::relay::{Arrival, Gone, Head, Link};
use crate::fallback::Replay;
use crate::retry::Continued;

/// How many pieces may wait for a slow client before the provider is slowed down too.
const BACKLOG: usize = 16;

pub(super) struct Connection {
    request: Prepared,
    provider: ResponseState,
    head: Option<oneshot::Sender<Head>>,
    body: mpsc::Sender<io::Result<Bytes>>,
    started: Instant,
}

/// How far the provider's response has come.
enum ResponseState {
    Asked(Pin<Box<dyn Future<Output = reqwest::Result<reqwest::Response>>>>),
    Answering(reqwest::Response),
    Closed,
}

/// The body of the client's response. hyper drops it when the client hangs up.
pub(super) struct Body(mpsc::Receiver<io::Result<Bytes>>);

impl Connection {
    /// Sends `request`, and returns the two halves of the client's response too.
    pub(super) fn open(request: Prepared) -> (Self, oneshot::Receiver<Head>, Body) {
        let (head_sender, head) = oneshot::channel();
        let (body_sender, body) = mpsc::channel(BACKLOG);
        let connection = Self {
            provider: ResponseState::Asked(Box::pin(request.send())),
            request,
            head: Some(head_sender),
            body: body_sender,
            started: Instant::now(),
        };
        (connection, head, Body(body))
    }
}

impl Link for Connection {
    async fn receive(&mut self, within: Duration) -> Result<Option<Arrival>, Gone> {
        tokio::select! {
            biased;
            arrival = timeout(within, self.provider.next()) => Ok(arrival.ok()),
            () = self.body.closed() => Err(Gone),
        }
    }

    fn hang_up(&mut self) {
        self.provider = ResponseState::Closed;
    }

    fn send_again(&mut self, _: Replay<'_>, _: Continued) {
        self.provider = ResponseState::Asked(Box::pin(self.request.send()));
    }

    fn respond(&mut self, head: Head) {
        if let Some(client) = self.head.take() {
            // If the client has gone, the next write says so.
            drop(client.send(head));
        }
    }

    async fn write(&mut self, bytes: Bytes) -> Result<(), Gone> {
        self.body.send(Ok(bytes)).await.map_err(|_| Gone)
    }

    async fn break_off(&mut self) {
        drop(
            self.body
                .send(Err(io::ErrorKind::ConnectionAborted.into()))
                .await,
        );
    }

    async fn sleep(&mut self, span: Duration) -> Result<(), Gone> {
        tokio::select! {
            biased;
            () = self.body.closed() => Err(Gone),
            () = sleep(span) => Ok(()),
        }
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }
}

impl ResponseState {
    /// Nothing is lost if this is dropped before it completes.
    async fn next(&mut self) -> Arrival {
        let arrival = match self {
            Self::Asked(response) => response.await.map(|mut response| {
                let mut headers = std::mem::take(response.headers_mut());
                remove_hop_headers(&mut headers);
                let status = response.status();
                // The client would follow a redirect, with its credentials, to wherever it points.
                if status.is_redirection() {
                    headers.remove(LOCATION);
                }
                *self = Self::Answering(response);
                Arrival::Head(Head { status, headers })
            }),
            Self::Answering(response) => {
                (response.chunk().await).map(|piece| piece.map_or(Arrival::End, Arrival::Data))
            }
            Self::Closed => Ok(Arrival::End),
        };
        arrival.unwrap_or_else(|error| {
            *self = Self::Closed;
            let cause = describe(error);
            log::warn!("the connection to the provider failed: {cause}");
            Arrival::Broken(cause)
        })
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        self.0.poll_recv(context).map_ok(Frame::data)
    }
}
