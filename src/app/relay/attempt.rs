//! One try of a request: its response is held back until it shows output, and watched to its end.
//!
//! Reasoning is passed on as it comes, but has no side effects, so it does not prevent a retry.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::header::CONTENT_ENCODING;

use super::client::{Downstream, HEARTBEAT};
use super::document::Document;
use super::rejection::{Ending, Rejection, extract_error_message};
use super::{Arrival, Gone, Head, Link, Scanner, StreamEvent, StreamEventKind};
use crate::classify::{Classifier, Reported, ResponseOutput};
use crate::fallback::Work;
use crate::{Clock, Failure, FailureClass};

/// The most of a response that is held back. Past it, the response is passed on unread.
pub const MAX_HELD_BYTES: usize = 32 << 20;

/// Codex's own message for a body that ends without a final event.
const STREAM_CLOSED_MESSAGE: &str = "stream closed before response.completed";

/// What kind of request it is, and how long it may take.
#[derive(Debug, Clone, Copy)]
pub struct RequestTerms {
    /// Whether its response is a stream of events.
    pub streams: bool,
    /// Whether someone watches a status line. Only a stream can show one.
    pub shows_countdown: bool,
    /// How long the provider may send nothing at all before its output begins. The client waits
    /// equally long for the head of a stream.
    pub max_silence: Duration,
    /// How long it may send no output, keep-alive events or not.
    pub max_stall: Duration,
    /// How many consecutive failed responses the client retries by itself.
    pub client_max_retries: u32,
}

/// How a try ended.
#[derive(Debug)]
pub(super) enum TryEnd {
    /// The model finished. The client has all but these last bytes.
    Finished(Bytes),
    /// The provider ended the response early for this reason. The client has all but these last bytes.
    Incomplete(String, Bytes),
    /// The response is compressed or too large to judge. The client has all but these bytes so far.
    Unreadable(Bytes),
    Failed(Failure, ResponseOutput, Rejection),
}

pub(super) struct RequestTry<'a, L> {
    client: &'a mut Downstream<L>,
    work: &'a mut Work,
    terms: RequestTerms,
    classifier: &'a Classifier,
    clock: &'a dyn Clock,
    head: Option<Head>,
    /// What came before the first output, and has not been passed on with reasoning.
    held: BytesMut,
    /// What the provider has delivered. `None` until an item is finished or the body has ended.
    output: Option<ResponseOutput>,
    /// The newest error event and its bytes, held back until it is clear that the response goes on.
    error: Option<(String, Bytes)>,
    scanner: Scanner,
    last_arrival: Duration,
    last_output: Duration,
}

impl<'a, L: Link> RequestTry<'a, L> {
    pub(super) fn new(
        client: &'a mut Downstream<L>,
        work: &'a mut Work,
        terms: RequestTerms,
        classifier: &'a Classifier,
        clock: &'a dyn Clock,
    ) -> Self {
        let now = client.link.elapsed();
        Self {
            client,
            work,
            terms,
            classifier,
            clock,
            head: None,
            held: BytesMut::new(),
            output: None,
            error: None,
            scanner: Scanner::default(),
            last_arrival: now,
            last_output: now,
        }
    }

    pub(super) async fn watch(mut self) -> Result<TryEnd, Gone> {
        let head = match self.receive().await? {
            Arrival::Head(head) => head,
            Arrival::Broken(cause) => return Ok(self.broken(FailureClass::Network, &cause)),
            Arrival::Data(_) | Arrival::End => {
                return Ok(self.broken(FailureClass::Network, "no response"));
            }
        };
        let is_compressed =
            (head.headers.get(CONTENT_ENCODING)).is_some_and(|name| name != "identity");
        let is_stream = self.terms.streams && head.status.is_success();
        self.head = Some(head);
        match (is_stream, is_compressed) {
            (true, true) => self.unreadable().await,
            (true, false) => self.watch_events().await,
            (false, _) => self.read_whole().await,
        }
    }

    async fn watch_events(mut self) -> Result<TryEnd, Gone> {
        loop {
            match self.receive().await? {
                Arrival::Data(piece) => self.scanner.push(&piece),
                Arrival::Broken(cause) => return Ok(self.ended_early(Some(&cause))),
                Arrival::End | Arrival::Head(_) => return Ok(self.ended_early(None)),
            }
            while let Some(StreamEvent { kind, bytes }) = self.scanner.next_event() {
                match kind {
                    StreamEventKind::Idle if self.head.is_some() || !self.held.is_empty() => {
                        self.held.extend_from_slice(&bytes);
                    }
                    StreamEventKind::Idle => self.client.write(bytes).await?,
                    StreamEventKind::Reasoning => {
                        self.flush_held().await?;
                        self.client.write_reasoning(bytes).await?;
                        self.last_output = self.client.link.elapsed();
                    }
                    // If a failure comes next, this item stays out of the thread's history.
                    StreamEventKind::ReasoningDone if self.work.replay().is_some() => {
                        self.held.extend_from_slice(&bytes);
                        self.last_output = self.client.link.elapsed();
                    }
                    StreamEventKind::Output | StreamEventKind::ReasoningDone => {
                        self.write_output(bytes).await?;
                    }
                    StreamEventKind::OutputDone { is_answer } => {
                        self.output = Some(if is_answer {
                            ResponseOutput::CompleteAnswer
                        } else {
                            ResponseOutput::Other
                        });
                        self.write_output(bytes).await?;
                    }
                    StreamEventKind::EndMarker if self.work.replay().is_some() => {}
                    // Output without items is in another API's format, and ends with this marker.
                    StreamEventKind::EndMarker => {
                        if self.error.is_none() {
                            self.output.get_or_insert(ResponseOutput::CompleteAnswer);
                        }
                    }
                    StreamEventKind::Finished => {
                        self.release().await?;
                        let last = [bytes, self.scanner.into_rest()].concat();
                        return Ok(TryEnd::Finished(last.into()));
                    }
                    StreamEventKind::Incomplete(reason) => {
                        self.release().await?;
                        let last = [bytes, self.scanner.into_rest()].concat();
                        return Ok(TryEnd::Incomplete(reason, last.into()));
                    }
                    StreamEventKind::Error(error) => self.error = Some((error, bytes)),
                    StreamEventKind::Failed(error) => {
                        return Ok(self.reject_failed_event(&error, bytes));
                    }
                }
            }
            if self.held.len() + self.scanner.pending() > MAX_HELD_BYTES {
                return self.unreadable().await;
            }
        }
    }

    async fn write_output(&mut self, bytes: Bytes) -> Result<(), Gone> {
        self.release().await?;
        self.client.write(bytes).await?;
        self.last_output = self.client.link.elapsed();
        Ok(())
    }

    /// Reads a response that is no stream: an error, or the answer to a request that wants none.
    async fn read_whole(mut self) -> Result<TryEnd, Gone> {
        let is_success = (self.head.as_ref()).is_some_and(|head| head.status.is_success());
        while self.held.len() <= MAX_HELD_BYTES {
            match self.receive().await? {
                Arrival::Data(piece) => self.held.extend_from_slice(&piece),
                Arrival::Broken(cause) if is_success => {
                    self.head = None;
                    return Ok(self.broken(FailureClass::Stream, &cause));
                }
                _ if is_success => {
                    self.release_head().await?;
                    return Ok(TryEnd::Finished(self.held.freeze()));
                }
                // The status alone says enough, if the body of an error breaks off.
                _ => return Ok(self.refused()),
            }
        }
        if is_success {
            self.unreadable().await
        } else {
            Ok(self.refused())
        }
    }

    /// The provider's next move. Silence for too long counts as a broken connection.
    async fn receive(&mut self) -> Result<Arrival, Gone> {
        loop {
            let mut deadline = self.last_output.saturating_add(self.terms.max_stall);
            // Once output has begun, the client's own idle time-out is in charge.
            if self.work.replay().is_some() {
                self.client.keep_alive().await?;
                deadline = deadline.min(self.last_arrival.saturating_add(self.terms.max_silence));
            }
            let now = self.client.link.elapsed();
            if now >= deadline {
                let seconds = now.saturating_sub(self.last_output).as_secs();
                return Ok(Arrival::Broken(format!(
                    "the provider sent no output for {seconds} s"
                )));
            }
            let within = deadline.saturating_sub(now).min(HEARTBEAT);
            if let Some(arrival) = self.client.link.receive(within).await? {
                self.last_arrival = self.client.link.elapsed();
                return Ok(arrival);
            }
        }
    }

    /// Passes on all that was held back. From here on the request is never sent again.
    async fn release(&mut self) -> Result<(), Gone> {
        self.work.touch();
        self.flush_held().await
    }

    /// Passes on all that was held back, and still allows a retry.
    async fn flush_held(&mut self) -> Result<(), Gone> {
        self.release_head().await?;
        if !self.held.is_empty() {
            self.client.write(self.held.split().freeze()).await?;
        }
        if let Some((_, bytes)) = self.error.take() {
            self.client.write(bytes).await?;
        }
        Ok(())
    }

    async fn release_head(&mut self) -> Result<(), Gone> {
        match self.head.take() {
            Some(head) => self.client.begin(head).await,
            None => Ok(()),
        }
    }

    async fn unreadable(mut self) -> Result<TryEnd, Gone> {
        log::warn!("a response is compressed or too large, so it is passed on unread");
        self.release().await?;
        Ok(TryEnd::Unreadable(self.scanner.into_rest()))
    }

    /// The connection failed. That is of the class `likely`, unless `cause` names a permanent one.
    fn broken(self, likely: FailureClass, cause: &str) -> TryEnd {
        let reported = Reported {
            class: Some(likely),
            ..Reported::default()
        };
        let failure = self.classifier.reported(cause, reported, self.clock.now());
        self.rejection(failure, cause, Bytes::new(), Ending::Retryable)
    }

    /// The provider answered with a status other than success.
    fn refused(mut self) -> TryEnd {
        let body = self.held.split().freeze();
        let Head { status, headers } = self.head.clone().unwrap_or_default();
        let failure =
            (self.classifier).response(status.as_u16(), &headers, &body, self.clock.now());
        let failure = failure.unwrap_or(Failure::new(FailureClass::Unknown));
        let message = format!(
            "status {status}: {}",
            extract_error_message(&String::from_utf8_lossy(&body))
        );
        self.rejection(failure, &message, body, Ending::Reported)
    }

    /// Classifies an `error` that came under a success status.
    fn classify_error(&self, error: &str) -> Failure {
        let now = self.clock.now();
        let headers = self.head.iter().flat_map(|head| &head.headers);
        headers.fold(
            self.classifier.error(error, now),
            |failure, (name, value)| {
                failure.with_header(name.as_str(), value.to_str().unwrap_or_default(), now)
            },
        )
    }

    /// The provider sent `event`, a `response.failed` with `error`.
    fn reject_failed_event(mut self, error: &str, event: Bytes) -> TryEnd {
        let (earlier_error, earlier_event) = self.error.take().unwrap_or_default();
        let error = if error == "null" {
            &earlier_error
        } else {
            error
        };
        let failure = self.classify_error(error);
        // A copy, so that a long wait does not keep the scanner's whole buffer alive.
        let report = [earlier_event, event].concat().into();
        self.rejection(
            failure,
            &extract_error_message(error),
            report,
            Ending::Reported,
        )
    }

    /// The provider sent `error` with no `response.failed`. The client ignores most such errors,
    /// so the relay adds that event after `report`.
    fn reject_error(self, error: &str, report: &[u8]) -> TryEnd {
        let failure = self.classify_error(error);
        let ending = Ending::from_failure(&failure);
        let report = Bytes::copy_from_slice(report);
        self.rejection(failure, &extract_error_message(error), report, ending)
    }

    /// The body ended with no final event, either cleanly or with `transport_error`.
    fn ended_early(mut self, transport_error: Option<&str>) -> TryEnd {
        // A gateway may omit the blank line after its last event.
        self.scanner.push(b"\n\n");
        if let Some(StreamEvent { kind, bytes }) = self.scanner.next_event() {
            match kind {
                StreamEventKind::Error(error) => self.error = Some((error, bytes)),
                StreamEventKind::Failed(error) => return self.reject_failed_event(&error, bytes),
                _ => self.held.extend_from_slice(&bytes),
            }
        }
        if let Some((error, event)) = self.error.take() {
            return self.reject_error(&error, &event);
        }
        let document = self.head.as_ref().and_then(|_| Document::parse(&self.held));
        match (document, transport_error) {
            (Some(Document::Error(error)), _) => self.reject_error(&error, &[]),
            (Some(Document::Page(title)), _) => {
                let failure = self.classify_error(&title);
                let ending = if failure.is_transient() {
                    Ending::Retryable
                } else {
                    Ending::Fatal
                };
                let message = format!(
                    "the provider sent the HTML page \"{title}\" instead of an event stream; check its base_url"
                );
                self.rejection(failure, &message, Bytes::new(), ending)
            }
            (Some(Document::Answer), None) => {
                let message = "the provider sent one JSON response instead of an event stream; configure a provider that streams";
                let failure = Failure::new(FailureClass::Unknown);
                self.rejection(failure, message, Bytes::new(), Ending::Fatal)
            }
            (Some(Document::Text(text)), None) => {
                // Text that is not itself an error may be an answer that mentions one.
                let failure = (self.classifier.message(&text, self.clock.now()))
                    .or_else(|| {
                        Some(self.classify_error(&text)).filter(|failure| !failure.is_transient())
                    })
                    .unwrap_or(Failure::new(FailureClass::Unknown));
                let ending = Ending::from_failure(&failure);
                self.rejection(failure, &text, Bytes::new(), ending)
            }
            (document, _) => {
                match (document, transport_error) {
                    (Some(Document::Answer), _) => {
                        self.output = Some(ResponseOutput::CompleteAnswer);
                    }
                    (Some(Document::Empty), None) => {
                        self.output = Some(ResponseOutput::EmptyStream);
                    }
                    _ => {}
                }
                self.broken(
                    FailureClass::Stream,
                    transport_error.unwrap_or(STREAM_CLOSED_MESSAGE),
                )
            }
        }
    }

    fn rejection(self, failure: Failure, message: &str, body: Bytes, ending: Ending) -> TryEnd {
        let rejection = Rejection::new(message, self.head, body, ending);
        TryEnd::Failed(failure, self.output.unwrap_or_default(), rejection)
    }
}
