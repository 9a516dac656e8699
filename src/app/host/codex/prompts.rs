//! The prompts and turns in a transcript, read oldest first. Only failures and their retries need this.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::attachments::hash_attachments;
use crate::app::session::continuation::Tag;
use crate::store::ScopeId;

/// How much of the end of a file is read. A prompt with images takes several megabytes.
const WINDOW_BYTES: u64 = 32 << 20;

/// The `thread_source` of a side conversation, which is a fork that does not take over the task.
const SIDE_CONVERSATION: &str = "tui_side_chat";

/// One line of a transcript.
#[derive(Deserialize)]
pub(super) struct TranscriptRecord {
    timestamp: Option<Timestamp>,
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) payload: Value,
}

/// A prompt of the user's.
pub(super) struct UserPrompt {
    pub(super) text: String,
    /// Whether no history precedes it.
    pub(super) starts_conversation: bool,
    pub(super) attachments_hash: ScopeId,
    pub(super) turn_id: Option<String>,
    /// When Codex recorded it.
    pub(super) record_time: Option<Timestamp>,
}

/// A session's position relative to its history, when a prompt arrives.
#[derive(Default)]
pub(super) struct Lineage {
    /// Whether the session has no history, of its own or inherited.
    pub(super) is_empty: bool,
    /// The original session, if this is a fork that has had no prompt yet.
    pub(super) forked_from: Option<String>,
    /// Whether another thread started this one.
    pub(super) is_child: bool,
}

/// One line of the terminal's `history.jsonl`.
#[derive(Deserialize)]
struct HistoryEntry {
    session_id: String,
    ts: i64,
    text: String,
}

impl TranscriptRecord {
    /// The type of the event, or an empty string for any other record.
    pub(super) fn get_event_type(&self) -> &str {
        let event_type = self.payload["type"].as_str();
        (event_type.filter(|_| self.kind == "event_msg")).unwrap_or_default()
    }

    /// The type of the item that the record completes.
    pub(super) fn get_item_type(&self) -> Option<&str> {
        let item_type = self.payload["item"]["type"].as_str();
        item_type.filter(|_| self.get_event_type() == "item_completed")
    }

    /// The text of a user message, joined as it is for hooks. `None` for a continuation.
    fn get_prompt_text(&self) -> Option<String> {
        let text = match (self.get_event_type(), self.get_item_type()) {
            (_, Some("UserMessage")) => join_text(&self.payload["item"]["content"]),
            ("user_message", _) => self.payload["message"].as_str()?.to_owned(),
            _ => return None,
        };
        Tag::find(&text).is_none().then_some(text)
    }

    fn is_abort(&self, reason: &str) -> bool {
        self.get_event_type() == "turn_aborted" && self.payload["reason"] == reason
    }
}

/// Joins the text parts of a message's `content`.
pub(super) fn join_text(content: &Value) -> String {
    let parts = content.as_array().into_iter().flatten();
    parts.filter_map(|part| part["text"].as_str()).collect()
}

/// Parses the last [`WINDOW_BYTES`] of the JSON Lines file at `path`, skipping malformed lines.
pub(super) fn read_records<T: DeserializeOwned>(path: &Path) -> impl Iterator<Item = T> + use<T> {
    let open = || {
        // Opening a FIFO would block the turn.
        let mut file = path.is_file().then(|| File::open(path).ok())??;
        let offset = file.metadata().ok()?.len().saturating_sub(WINDOW_BYTES);
        file.seek(SeekFrom::Start(offset)).ok()?;
        Some(BufReader::new(file.take(WINDOW_BYTES)).split(b'\n'))
    };
    (open().into_iter().flatten().map_while(Result::ok))
        .filter_map(|line| crate::app::text::from_json(&line).ok())
}

/// Reads the transcript at `path` up to its first prompt.
pub(super) fn read_lineage(path: &Path) -> Lineage {
    let mut lineage = Lineage::default();
    for record in read_records::<TranscriptRecord>(path) {
        if record.kind == "session_meta" {
            let meta = &record.payload;
            let is_side =
                meta["attached_thread"] == true || meta["thread_source"] == SIDE_CONVERSATION;
            let original = meta["forked_from_id"].as_str();
            lineage = Lineage {
                is_empty: original.is_none(),
                forked_from: original.filter(|_| !is_side).map(str::to_owned),
                is_child: !meta["source"]["subagent"].is_null(),
            };
        } else if record.get_prompt_text().is_some() {
            (lineage.is_empty, lineage.forked_from) = (false, None);
            break;
        }
    }
    lineage
}

/// Returns the prompts of the newest turn that has any, and whether a turn has since ended
/// without an error.
pub(super) fn read_newest_prompts(path: &Path) -> (Vec<UserPrompt>, bool) {
    let mut prompts = Vec::new();
    // A prompt's message in the model's history precedes its `UserMessage` item.
    let mut history_content = Value::Null;
    let (mut starts_conversation, mut is_new_turn, mut is_finished) = (false, false, false);
    for mut record in read_records::<TranscriptRecord>(path) {
        if record.kind == "session_meta" {
            starts_conversation = record.payload["forked_from_id"].is_null();
        }
        match record.get_event_type() {
            "task_started" => is_new_turn = true,
            "task_complete" => is_finished |= record.payload["error"].is_null(),
            _ => is_finished |= record.is_abort("interrupted"),
        }
        if let Some(text) = record.get_prompt_text() {
            if is_new_turn {
                prompts.clear();
            }
            prompts.push(UserPrompt {
                text,
                starts_conversation,
                attachments_hash: hash_attachments(
                    &history_content,
                    &record.payload["item"]["content"],
                ),
                turn_id: record.payload["turn_id"].as_str().map(str::to_owned),
                record_time: record.timestamp,
            });
            (starts_conversation, is_new_turn, is_finished) = (false, false, false);
        } else if record.kind == "response_item" && record.payload["role"] == "user" {
            history_content = record.payload["content"].take();
        }
    }
    (prompts, is_finished)
}

/// Returns what the terminal submitted to `session` for a turn that started at `start_time`.
///
/// A turn that is compacting has not written its prompt to the transcript yet.
pub(super) fn read_submitted_prompt(
    codex_home: &Path,
    session: &str,
    start_time: Timestamp,
) -> Option<UserPrompt> {
    const MAX_SUBMIT_DELAY_SECONDS: i64 = 5;
    let earliest = start_time.as_second() - MAX_SUBMIT_DELAY_SECONDS;
    let entry = read_records::<HistoryEntry>(&codex_home.join("history.jsonl"))
        .filter(|entry| entry.session_id == session && entry.ts >= earliest)
        .last()?;
    Some(UserPrompt {
        text: entry.text,
        starts_conversation: false,
        // The history omits attachments, so a repetition that has any does not match.
        attachments_hash: hash_attachments(&Value::Null, &Value::Null),
        turn_id: None,
        record_time: None,
    })
}

/// Returns when the turn `turn_id` started.
pub(super) fn read_start_time(path: &Path, turn_id: &str) -> Option<Timestamp> {
    let is_start = |record: &TranscriptRecord| {
        record.get_event_type() == "task_started" && record.payload["turn_id"] == turn_id
    };
    read_records(path).find(is_start)?.timestamp
}

/// Returns the size of the history in tokens, as of the newest completed request.
pub(super) fn read_token_count(path: &Path) -> u64 {
    (read_records::<TranscriptRecord>(path))
        .filter_map(|record| record.payload["info"]["last_token_usage"]["total_tokens"].as_u64())
        .last()
        .unwrap_or(0)
}

/// Returns when the user last interrupted a turn.
pub(super) fn read_last_interrupt_time(path: &Path) -> Option<Timestamp> {
    let interrupts = read_records::<TranscriptRecord>(path);
    (interrupts.filter(|record| record.is_abort("interrupted")))
        .last()?
        .timestamp
}

/// Returns the id of the newest turn that has ended, if another turn replaced it.
pub(super) fn read_replaced_turn_id(path: &Path) -> Option<String> {
    let is_end = |record: &TranscriptRecord| {
        matches!(record.get_event_type(), "task_complete" | "turn_aborted")
    };
    let end = read_records(path).filter(is_end).last()?;
    let turn_id = end.payload["turn_id"].as_str()?;
    end.is_abort("replaced").then(|| turn_id.to_owned())
}
