//! The events that the relay itself writes into a response.
//!
//! The countdown is the summary of a reasoning item that is never finished. A client shows such a
//! summary as its status line, and stores only finished items.

use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;
use serde_json::{Map, Value, json};

use crate::FailureClass;

const ITEM: &str = "rs_secondwind";

/// Headers that a client acts on, and that it also accepts in an event.
const LATE_HEADERS: [&str; 2] = ["openai-model", "x-codex-turn-state"];

/// Resets the client's idle time-out, which a comment would not.
pub(super) fn keep_alive() -> Bytes {
    event(&json!({"type": "keepalive"}))
}

/// Opens the item that [`status`] writes to.
pub(super) fn open_status() -> Bytes {
    let item = json!({"type": "reasoning", "id": ITEM, "summary": []});
    event(&json!({"type": "response.output_item.added", "item": item}))
}

/// Shows `text` as the status line, in place of the `index` texts before it.
pub(super) fn status(index: u32, text: &str) -> Bytes {
    let part = json!({"type": "response.reasoning_summary_part.added", "item_id": ITEM, "summary_index": index});
    let delta = json!({"type": "response.reasoning_summary_text.delta", "item_id": ITEM, "summary_index": index, "delta": format!("**{text}**")});
    [event(&part), event(&delta)].concat().into()
}

/// The status line while retry `number` is `left` away.
pub(super) fn countdown(class: FailureClass, number: u32, left: Duration) -> String {
    let cause = match class {
        FailureClass::Capacity => "Model at capacity",
        FailureClass::RateLimit => "Rate limited",
        FailureClass::UsageLimit => "Usage limit reached",
        FailureClass::Network => "Provider unreachable",
        FailureClass::Stream => "Response broke off",
        _ => "Provider error",
    };
    let left = match left.as_millis().div_ceil(1000) {
        seconds @ ..120 => format!("{seconds} s"),
        seconds => format!("{} min", seconds.div_ceil(60)),
    };
    format!("{cause}: retry {number} in {left}")
}

/// Ends the response with an error that a client retries by itself.
pub(super) fn failed(message: &str) -> Bytes {
    build_failed_event("server_error", message)
}

/// Ends the response with an error that a client does not retry. For this code, Codex shows
/// `message` unchanged.
pub(super) fn build_fatal_event(message: &str) -> Bytes {
    build_failed_event("invalid_prompt", message)
}

fn build_failed_event(code: &str, message: &str) -> Bytes {
    let error = json!({"code": code, "message": message});
    event(&json!({"type": "response.failed", "response": {"error": error}}))
}

/// Carries headers that came after the response had begun.
pub(super) fn late_headers(headers: &HeaderMap) -> Bytes {
    let entry = |name: &str| Some((name.to_owned(), headers.get(name)?.to_str().ok()?.into()));
    let headers: Map<_, _> = LATE_HEADERS.into_iter().filter_map(entry).collect();
    event(&json!({"type": "response.metadata", "headers": headers}))
}

fn event(data: &Value) -> Bytes {
    let name = data["type"].as_str().unwrap_or_default();
    format!("event: {name}\ndata: {data}\n\n").into()
}
