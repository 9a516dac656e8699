//! Splits a stream of the Responses API into its server-sent events, and tells what each one is.

use std::borrow::Cow;

use bytes::{Bytes, BytesMut};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::classify::ResponseOutput;

/// One whole event.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StreamEvent {
    /// What it means for a retry.
    pub kind: StreamEventKind,
    /// Its exact bytes, up to and including the blank line.
    pub bytes: Bytes,
}

/// What an event means for a retry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StreamEventKind {
    /// It holds nothing that the model made, so it can be dropped.
    Idle,
    /// Reasoning in progress. A client shows it, but neither stores it nor acts on it.
    Reasoning,
    /// A finished reasoning item, which a client adds to the thread's history.
    ReasoningDone,
    /// The model's output, or an event that is unknown and so may be.
    Output,
    /// Output that finishes an item, or the text of one.
    OutputDone {
        /// Whether the item is a final message, as opposed to commentary or a tool call.
        is_answer: bool,
    },
    /// The `[DONE]` marker with which gateways end a stream, whatever its outcome.
    EndMarker,
    /// The model has finished.
    Finished,
    /// The provider has ended the response early for this reason, which the client treats as an error.
    Incomplete(String),
    /// An error, which is JSON. A more exact [`Failed`](Self::Failed) may follow, or even output.
    Error(String),
    /// The response has failed with this error, which is JSON.
    Failed(String),
}

/// Finds events in a body, however it is cut into pieces. It looks at each byte once.
#[derive(Debug, Default)]
pub struct Scanner {
    pending: BytesMut,
    /// How much of `pending` is known to hold no end of an event.
    scanned: usize,
    line_has_text: bool,
    /// The last byte scanned was a carriage return, so a line feed next is the same line end.
    after_return: bool,
}

impl Scanner {
    /// Adds the next piece of the body.
    pub fn push(&mut self, piece: &[u8]) {
        self.pending.extend_from_slice(piece);
    }

    /// The next event, if all of it has come.
    pub fn next_event(&mut self) -> Option<StreamEvent> {
        while let Some(offset) = memchr::memchr2(b'\n', b'\r', &self.pending[self.scanned..]) {
            let is_return = self.pending[self.scanned + offset] == b'\r';
            let completes_pair = self.after_return && offset == 0 && !is_return;
            let is_blank = offset == 0 && !self.line_has_text && !completes_pair;
            self.scanned += offset + 1;
            self.line_has_text = false;
            self.after_return = is_return;
            if is_return && self.pending.get(self.scanned) == Some(&b'\n') {
                self.scanned += 1;
                self.after_return = false;
            }
            if is_blank {
                let length = std::mem::take(&mut self.scanned);
                let bytes = self.pending.split_to(length).freeze();
                let kind = kind(&bytes);
                return Some(StreamEvent { kind, bytes });
            }
        }
        if self.scanned < self.pending.len() {
            self.scanned = self.pending.len();
            self.line_has_text = true;
            self.after_return = false;
        }
        None
    }

    /// How many bytes have been given out in no event yet.
    pub fn pending(&self) -> usize {
        self.pending.len()
    }

    /// Those bytes.
    pub fn into_rest(self) -> Bytes {
        self.pending.freeze()
    }
}

/// The fields that decide an event's kind. The rest is skipped unparsed.
#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(rename = "type", borrow, default)]
    name: Cow<'a, str>,
    error: Option<IgnoredAny>,
    #[serde(borrow)]
    item: Option<ItemOutline<'a>>,
}

#[derive(Default, Deserialize)]
struct ItemOutline<'a> {
    #[serde(rename = "type", borrow, default)]
    name: Cow<'a, str>,
    phase: Option<String>,
}

fn kind(event: &[u8]) -> StreamEventKind {
    let data = data(event);
    match data.trim_ascii() {
        b"" => return StreamEventKind::Idle,
        b"[DONE]" => return StreamEventKind::EndMarker,
        _ => {}
    }
    let Ok(Outline { name, error, item }) = serde_json::from_slice(&data) else {
        return StreamEventKind::Output;
    };
    let item = item.unwrap_or_default();
    match &*name {
        "response.created"
        | "response.queued"
        | "response.in_progress"
        | "response.metadata"
        | "codex.response.metadata"
        | "codex.rate_limits"
        | "keepalive"
        | "ping" => StreamEventKind::Idle,
        "response.completed" => StreamEventKind::Finished,
        "response.incomplete" => {
            match parse_event(&data)["response"]["incomplete_details"]["reason"].as_str() {
                // The client asked for this, and treats it as a completion.
                Some("interrupted") => StreamEventKind::Finished,
                reason => StreamEventKind::Incomplete(reason.unwrap_or("unknown").to_owned()),
            }
        }
        "response.failed" => StreamEventKind::Failed(error_in(&data)),
        "error" => StreamEventKind::Error(error_in(&data)),
        // Gateways send a bare error object.
        "" if error.is_some() => StreamEventKind::Error(error_in(&data)),
        "response.output_item.added" if item.name == "reasoning" => StreamEventKind::Reasoning,
        "response.output_item.done" if item.name == "reasoning" => StreamEventKind::ReasoningDone,
        "response.output_item.done" => StreamEventKind::OutputDone {
            is_answer: item.name == "message" && {
                let event = parse_event(&data);
                let parts = event["item"]["content"].as_array().into_iter().flatten();
                let text: String = parts.filter_map(|part| part["text"].as_str()).collect();
                is_answer(&text, item.phase.as_deref())
            },
        },
        "response.output_text.done" => StreamEventKind::OutputDone {
            is_answer: is_answer(
                parse_event(&data)["text"].as_str().unwrap_or_default(),
                None,
            ),
        },
        name if name.starts_with("response.reasoning") => StreamEventKind::Reasoning,
        _ => StreamEventKind::Output,
    }
}

fn is_answer(text: &str, phase: Option<&str>) -> bool {
    ResponseOutput::from_message(text, phase) == ResponseOutput::CompleteAnswer
}

fn parse_event(data: &[u8]) -> Value {
    serde_json::from_slice(data).unwrap_or_default()
}

fn error_in(data: &[u8]) -> String {
    let event = parse_event(data);
    // The response echoes the prompt, whose words must not be taken for the cause.
    let error = match event.get("response") {
        Some(response) => &response["error"],
        None => event.get("error").unwrap_or(&event),
    };
    error.to_string()
}

/// The event's `data` lines, joined.
fn data(event: &[u8]) -> Cow<'_, [u8]> {
    let mut start = 0;
    let lines = memchr::memchr2_iter(b'\n', b'\r', event)
        .map(|end| &event[std::mem::replace(&mut start, end + 1)..end]);
    let mut values = lines.filter_map(|line| {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        line.strip_prefix(b"data:")
    });
    let first = Cow::Borrowed(values.next().unwrap_or_default());
    values.fold(first, |mut data, value| {
        data.to_mut().push(b'\n');
        data.to_mut().extend_from_slice(value);
        data
    })
}
