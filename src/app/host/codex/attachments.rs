//! The parts of a prompt that a compaction dropped before the model had answered it.
//!
//! Codex records the prompt of a failed turn as history, and the next turn's compaction keeps only
//! its text, up to a limit.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::prompts::{TranscriptRecord, join_text, read_records};
use crate::app::session::continuation::{RESTORED_PROMPT, Tag};
use crate::store::ScopeId;

/// A part of a prompt, in the form of the app-server's `UserInput`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub(super) enum PromptPart {
    Text {
        text: String,
    },
    Image {
        #[serde(flatten)]
        source: MediaSource,
        detail: Option<String>,
    },
    Audio(MediaSource),
    Skill {
        name: String,
        path: String,
    },
    Mention {
        name: String,
        path: String,
    },
}

/// Inline data or an uploaded file. A local path is not used, since the file may be gone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(super) enum MediaSource {
    Inline { url: String },
    File { file_id: String },
}

impl PromptPart {
    /// Parses an image or audio part of a message in the model's history.
    fn parse_media(part: &Value) -> Option<Self> {
        let source = |url_key| {
            let inline = get_string(part, url_key).map(|url| MediaSource::Inline { url });
            inline.or_else(|| {
                get_string(part, "file_id").map(|file_id| MediaSource::File { file_id })
            })
        };
        match part["type"].as_str()? {
            "input_image" => Some(Self::Image {
                source: source("image_url")?,
                detail: get_string(part, "detail"),
            }),
            "input_audio" => source("audio_url").map(Self::Audio),
            _ => None,
        }
    }

    /// Parses any other part of a `UserMessage` item.
    fn parse_input(part: &Value) -> Option<Self> {
        let reference = || get_string(part, "name").zip(get_string(part, "path"));
        match part["type"].as_str()? {
            "text" => get_string(part, "text").map(|text| Self::Text { text }),
            "skill" => reference().map(|(name, path)| Self::Skill { name, path }),
            "mention" => reference().map(|(name, path)| Self::Mention { name, path }),
            _ => None,
        }
    }

    /// Whether one of the messages in `history` includes this part.
    fn is_retained_in(&self, history: &Value) -> bool {
        let mut contents = iterate_array(history).map(|message| &message["content"]);
        contents.any(|content| match self {
            Self::Text { text } => join_text(content).contains(text),
            _ => iterate_array(content).any(|part| Self::parse_media(part).as_ref() == Some(self)),
        })
    }
}

/// Hashes a prompt's attachments: the media in `history_content`, which is its message in the
/// model's history, and the skills and mentions in `item_content`, which is its `UserMessage` item.
pub(super) fn hash_attachments(history_content: &Value, item_content: &Value) -> ScopeId {
    let media = iterate_array(history_content).filter_map(PromptPart::parse_media);
    let references = (iterate_array(item_content).filter_map(PromptPart::parse_input))
        .filter(|part| !matches!(part, PromptPart::Text { .. }));
    let parts: Vec<_> = media.chain(references).collect();
    ScopeId::of(&[&json!(parts).to_string()])
}

/// Returns the dropped parts of the unanswered prompts in the transcript at `path`.
pub(super) fn read_dropped_parts(path: &Path) -> Vec<PromptPart> {
    let (mut unanswered, mut dropped) = (Vec::new(), Vec::new());
    let mut is_in_review = false;
    for record in read_records::<TranscriptRecord>(path) {
        let payload = &record.payload;
        match (record.kind.as_str(), record.get_item_type()) {
            (_, Some("EnteredReviewMode")) => is_in_review = true,
            _ if is_in_review => {
                is_in_review = !matches!(record.get_event_type(), "task_complete" | "turn_aborted");
            }
            ("compacted", _) => {
                let history = &payload["replacement_history"];
                dropped.extend(
                    unanswered
                        .extract_if(.., |part: &mut PromptPart| !part.is_retained_in(history)),
                );
            }
            ("response_item", _) if payload["role"] == "user" => {
                let content = &payload["content"];
                if join_text(content).starts_with(RESTORED_PROMPT) {
                    unanswered.append(&mut dropped);
                } else {
                    unanswered.extend(iterate_array(content).filter_map(PromptPart::parse_media));
                }
            }
            (_, Some("UserMessage")) => {
                let content = &payload["item"]["content"];
                if Tag::find(&join_text(content)).is_none() {
                    unanswered.extend(iterate_array(content).filter_map(PromptPart::parse_input));
                }
            }
            (_, None | Some("ContextCompaction" | "HookPrompt")) => {}
            // Any other item is the model's output.
            (_, Some(_)) => (unanswered, dropped) = (Vec::new(), Vec::new()),
        }
    }
    dropped
}

fn iterate_array(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn get_string(object: &Value, key: &str) -> Option<String> {
    object[key].as_str().map(str::to_owned)
}
