//! What the client has been sent so far, and what it can still be sent.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};
use serde_json::json;

use super::{Arrival, Gone, Head, Link, notice};

/// A response that has begun gets an event this often, or its client would give up on it.
pub(super) const HEARTBEAT: Duration = Duration::from_millis(500);

/// The client's side of an exchange.
#[derive(Debug)]
pub(super) struct Downstream<L> {
    pub(super) link: L,
    /// When it was last written to. `None` while the status is still open.
    last_write: Option<Duration>,
    /// When the response must begin, even with no head from the provider.
    head_deadline: Option<Duration>,
    /// The status line that is showing, and how many came before it.
    status: Option<(String, u32)>,
}

impl<L: Link> Downstream<L> {
    /// `head_timeout` is how long the client waits for the head of an event stream.
    pub(super) fn new(link: L, head_timeout: Option<Duration>) -> Self {
        Self {
            // Half of it leaves a margin for the upload of the request and for a slow machine.
            head_deadline: head_timeout.map(|timeout| link.elapsed().saturating_add(timeout / 2)),
            link,
            last_write: None,
            status: None,
        }
    }

    /// Whether the response has begun as an event stream, so that no other status can be given.
    pub(super) fn has_begun(&self) -> bool {
        self.last_write.is_some()
    }

    /// Begins the response with the provider's `head`, or passes on what still can be.
    pub(super) async fn begin(&mut self, mut head: Head) -> Result<(), Gone> {
        if self.has_begun() {
            return self.write(notice::late_headers(&head.headers)).await;
        }
        // The relay may add events, or drop some.
        head.headers.remove(CONTENT_LENGTH);
        self.link.respond(head);
        self.last_write = Some(self.link.elapsed());
        Ok(())
    }

    pub(super) async fn write(&mut self, bytes: Bytes) -> Result<(), Gone> {
        self.last_write = Some(self.link.elapsed());
        self.link.write(bytes).await
    }

    /// Fails the response with `message`, where the provider's own answer is missing or comes too late.
    pub(super) async fn fail(&mut self, message: &str) -> Result<(), Gone> {
        if self.has_begun() {
            return self.write(notice::failed(message)).await;
        }
        let head = head(StatusCode::BAD_GATEWAY, "application/json");
        self.begin(head).await?;
        let body = json!({"error": {"message": message}});
        self.write(body.to_string().into()).await
    }

    /// Fails the response with `message`, so that the client does not retry.
    pub(super) async fn fail_permanently(&mut self, message: &str) -> Result<(), Gone> {
        self.ensure_stream_begun().await?;
        self.write(notice::build_fatal_event(message)).await
    }

    /// Writes the provider's reasoning, whose item replaces the one that holds the status line.
    pub(super) async fn write_reasoning(&mut self, bytes: Bytes) -> Result<(), Gone> {
        self.status = None;
        self.write(bytes).await
    }

    async fn ensure_stream_begun(&mut self) -> Result<(), Gone> {
        if self.has_begun() {
            return Ok(());
        }
        self.begin(head(StatusCode::OK, "text/event-stream")).await
    }

    /// Shows `text` as the status line.
    async fn show(&mut self, text: String) -> Result<(), Gone> {
        self.ensure_stream_begun().await?;
        let index = match &self.status {
            Some((shown, _)) if *shown == text => return Ok(()),
            Some((_, index)) => index.saturating_add(1),
            None => self.write(notice::open_status()).await.map(|()| 0)?,
        };
        self.write(notice::status(index, &text)).await?;
        self.status = Some((text, index));
        Ok(())
    }

    /// Puts the client's usual status line back.
    pub(super) async fn clear_status(&mut self) -> Result<(), Gone> {
        if self.status.is_some() {
            self.show("Working".to_owned()).await?;
        }
        Ok(())
    }

    /// Lets `span` pass, with `status` showing.
    pub(super) async fn idle(
        &mut self,
        status: Option<String>,
        span: Duration,
    ) -> Result<(), Gone> {
        if let Some(status) = status {
            self.show(status).await?;
        }
        self.keep_alive().await?;
        self.link.sleep(span).await
    }

    /// Passes on whatever else the provider sends, unread, and tells whether that ended cleanly.
    pub(super) async fn pass_rest(&mut self) -> Result<bool, Gone> {
        loop {
            match self.link.receive(Duration::from_hours(1)).await? {
                Some(Arrival::Head(head)) => self.link.respond(head),
                Some(Arrival::Data(piece)) => self.write(piece).await?,
                Some(Arrival::End) => return Ok(true),
                Some(Arrival::Broken(_)) => return Ok(false),
                None => {}
            }
        }
    }

    /// The same, where only a broken response can tell the client that something is missing.
    pub(super) async fn pass_unread(&mut self) -> Result<(), Gone> {
        if !self.pass_rest().await? {
            self.link.break_off().await;
        }
        Ok(())
    }

    pub(super) async fn keep_alive(&mut self) -> Result<(), Gone> {
        if (self.head_deadline).is_some_and(|deadline| self.link.elapsed() >= deadline) {
            self.ensure_stream_begun().await?;
        }
        let is_due = |last| self.link.elapsed() >= last + HEARTBEAT;
        if self.last_write.is_some_and(is_due) {
            self.write(notice::keep_alive()).await?;
        }
        Ok(())
    }
}

fn head(status: StatusCode, content_type: &'static str) -> Head {
    let headers = [(CONTENT_TYPE, HeaderValue::from_static(content_type))];
    Head {
        status,
        headers: headers.into_iter().collect(),
    }
}
