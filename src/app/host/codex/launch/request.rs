//! What Codex's requests say of themselves.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use http::header::AUTHORIZATION;
use http::{HeaderMap, Method};
use serde::Deserialize;

/// The work that a request belongs to. Older releases of Codex leave some of it empty.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Caller {
    /// Its session, which is its thread's root.
    pub session_id: String,
    /// Its thread.
    pub thread_id: String,
    /// The model that it asks for.
    pub model: Option<String>,
    /// A hash of its credentials.
    #[serde(skip)]
    pub credentials: u64,
    turn_id: String,
    request_kind: String,
    thread_source: String,
}

/// What a request asks the provider for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A step of a turn, as a stream whose events Codex shows.
    Step,
    /// A stream that Codex only waits for, such as a compaction.
    UnseenStream,
    /// A model's response in one piece.
    Whole,
    /// Anything else. It is never sent again.
    Other,
}

impl Caller {
    /// Reads a request's `headers`.
    pub fn of(headers: &HeaderMap) -> Self {
        let metadata = headers.get("x-codex-turn-metadata");
        let mut caller: Self = metadata
            .and_then(|json| serde_json::from_slice(json.as_bytes()).ok())
            .unwrap_or_default();
        for (name, id) in [
            ("session-id", &mut caller.session_id),
            ("thread-id", &mut caller.thread_id),
        ] {
            if let Some(value) = headers.get(name).and_then(|value| value.to_str().ok()) {
                value.clone_into(id);
            }
        }
        caller.credentials = hash(headers.get(AUTHORIZATION));
        caller
    }

    /// A number that identifies its turn.
    pub fn turn(&self) -> u64 {
        hash(&self.turn_id)
    }

    /// What it wants with a request to `path`, which is relative to the provider's base URL.
    pub fn purpose(&self, method: &Method, path: &str) -> Purpose {
        // No work is lost with a title, and its wait would show as a second session's.
        if method != Method::POST || self.thread_source == "thread_title" {
            return Purpose::Other;
        }
        match (path, &*self.request_kind) {
            ("/responses", "" | "turn") => Purpose::Step,
            ("/responses", _) => Purpose::UnseenStream,
            ("/responses/compact", _) => Purpose::Whole,
            _ => Purpose::Other,
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
