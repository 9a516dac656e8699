//! What the model's newest reply amounts to, according to the end of a transcript.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::Deserialize;
use serde_json::Value;

use super::{Line, Tail, text};
use crate::app::session::continuation::Tag;
use crate::classify::ResponseOutput;

/// Tools that put a decision to the user, or end the work on a goal. The asynchronous ones are
/// recognised by the message that they deliver, since a script can call them too.
const HANDOFF_TOOLS: [&str; 4] = [
    "request_user_input",
    "request_permissions",
    "request_plugin_install",
    "update_goal",
];

/// Whether the model may end its turn without text after a call to `tool_name`.
pub fn is_handoff_tool(tool_name: &str) -> bool {
    HANDOFF_TOOLS.contains(&tool_name)
}

/// Whether any sentence of `message` ends in a question mark.
///
/// An ASCII one must end a word, which excludes a URL's query and most code.
pub fn contains_question(message: &str) -> bool {
    const CLOSING_CHARACTERS: [char; 11] = ['*', '_', ')', ']', '"', '\'', '”', '“', '’', '»', '!'];
    message.contains(['？', '؟'])
        || (message.split_whitespace())
            .any(|word| word.trim_end_matches(CLOSING_CHARACTERS).ends_with('?'))
}

impl Tail {
    /// The output of the request that has just failed, if it finished any item.
    ///
    /// Records up to `previous_failure_time` belong to earlier requests.
    pub fn find_request_output(
        &self,
        previous_failure_time: Option<SystemTime>,
    ) -> Option<ResponseOutput> {
        let is_from_this_request = |line: &Line<Value>| {
            let time = jiff::Timestamp::deserialize(&line.timestamp)
                .ok()
                .map(|time| UNIX_EPOCH + time.as_duration().unsigned_abs());
            // Codex writes a request's token count after the hook for that request has returned.
            !matches!(
                line.payload["type"].as_str(),
                Some("token_count" | "task_started")
            ) && time
                .zip(previous_failure_time)
                .is_none_or(|(time, previous)| time > previous)
        };
        let Line { payload, .. } = (self.newest_first().take_while(is_from_this_request))
            .find(|line| line.kind == "response_item")?;
        match (payload["type"].as_str()?, payload["role"].as_str()) {
            ("message", Some("assistant")) => Some(ResponseOutput::from_message(
                &text(&payload["content"]),
                payload["phase"].as_str(),
            )),
            (kind, _) if kind == "reasoning" || kind.ends_with("_call") => {
                Some(ResponseOutput::Other)
            }
            _ => None,
        }
    }

    /// Whether the model has handed control to the user since the user's last message.
    ///
    /// An asynchronous message stays open while the model does other work. A question in text, a
    /// [handoff tool](is_handoff_tool) or a declined approval counts only if it is the newest of
    /// its kind.
    pub fn is_awaiting_user(&self) -> bool {
        let (mut has_later_message, mut has_later_call) = (false, false);
        for Line { kind, payload, .. } in self.newest_first::<Value>() {
            // Older transcripts have an event's fields in the payload, and newer ones in an item.
            let event = payload.get("item").unwrap_or(&payload);
            let message = || text(event.get("content").unwrap_or(&event["message"]));
            match (kind.as_str(), event["type"].as_str().unwrap_or_default()) {
                ("event_msg", "UserMessage" | "user_message")
                    if Tag::find(&message()).is_none() =>
                {
                    return false;
                }
                ("event_msg", _) if event["delivery"] == "async" => return true,
                ("event_msg", _) if event["status"] == "declined" && !has_later_call => {
                    return true;
                }
                ("response_item", "message") if event["role"] == "assistant" => {
                    let message = message();
                    if !has_later_message && contains_question(&message) {
                        return true;
                    }
                    has_later_message |= !message.trim().is_empty();
                }
                ("response_item", item_type) if item_type.ends_with("_call") => {
                    if !has_later_call && event["name"].as_str().is_some_and(is_handoff_tool) {
                        return true;
                    }
                    has_later_call = true;
                }
                _ => {}
            }
        }
        false
    }
}
