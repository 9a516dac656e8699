//! Codex's transcript of a thread: one JSON record per line.

mod reply;

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use memchr::{memmem, memrchr};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::protocol::CodexReviewTarget;

pub use reply::{contains_question, is_handoff_tool};

/// The first record includes the model's instructions, which run to tens of kilobytes.
const MAX_FIRST_RECORD_BYTES: u64 = 1 << 20;

/// Enough for the few records that follow a turn's end, or an error as long as a web page.
const RECENT_BYTES: u32 = 256 * 1024;

/// Enough for a long answer, or for the work that followed a question to the user.
const EXTENDED_BYTES: u32 = 4 << 20;

/// How long a transcript must not grow before its pending writes are taken to be done.
const QUIET_PERIOD: Duration = Duration::from_millis(300);

/// Bounds that wait, since a running command can keep the transcript growing.
const QUIET_PERIOD_COUNT_MAX: u32 = 5;

/// How a thread began.
#[derive(Debug, Default, Deserialize)]
pub struct ThreadMeta {
    /// Its id.
    pub id: Option<String>,
    /// The id of its session's root thread.
    pub session_id: Option<String>,
    /// What started it: a name, or an object for a thread that another one started.
    #[serde(default)]
    source: Value,
    /// When it began.
    pub timestamp: Option<jiff::Timestamp>,
    /// The name of the client that began it.
    pub originator: Option<String>,
    /// The label that this client gave it.
    pub thread_source: Option<String>,
    /// The name by which its parent addresses a sub-agent.
    pub agent_path: Option<String>,
    /// The directory that it began in.
    pub cwd: Option<PathBuf>,
    /// The id of its provider.
    pub model_provider: Option<String>,
}

/// The last thing said in a turn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LastWords {
    /// Codex reported an error.
    Error(String),
    /// The assistant wrote a message.
    Message(String),
    /// The assistant has written nothing since the user, a hook or a tool did.
    Nothing,
}

/// How a turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// Without an error.
    Completed,
    /// With one.
    Failed,
    /// It was stopped.
    Interrupted,
}

/// Where a turn came from.
#[derive(Debug, Deserialize)]
pub(super) struct Attribution {
    pub(super) turn_trigger: Option<String>,
}

/// The records that bound a turn.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Boundary {
    TaskStarted {
        turn_id: String,
        turn_attribution: Option<Attribution>,
    },
    TaskComplete {
        turn_id: String,
        error: Option<IgnoredAny>,
    },
    TurnAborted {
        turn_id: String,
    },
}

/// The end of a transcript.
#[derive(Debug, Default)]
pub struct Tail(Vec<u8>);

#[derive(Deserialize)]
struct Line<P> {
    /// Parsed on demand, so that a malformed value does not hide the record.
    #[serde(default)]
    timestamp: Value,
    #[serde(rename = "type")]
    kind: String,
    payload: P,
}

impl ThreadMeta {
    /// Reads the first record of the transcript at `path`.
    pub fn read(path: &Path) -> Option<Self> {
        let mut line = Vec::new();
        BufReader::new(open(path)?.take(MAX_FIRST_RECORD_BYTES))
            .read_until(b'\n', &mut line)
            .ok()?;
        let record: Line<Self> = crate::app::text::from_json(&line).ok()?;
        (record.kind == "session_meta").then_some(record.payload)
    }

    /// Whether another thread started it.
    pub(super) fn is_child(&self) -> bool {
        self.source.is_object() && self.source.get("custom").is_none()
    }

    pub(super) fn is_review(&self) -> bool {
        self.source["subagent"] == "review"
    }
}

impl Boundary {
    /// The turn, and how it ended if this is its end.
    fn split(self) -> (String, Option<Ending>) {
        match self {
            Self::TaskStarted { turn_id, .. } => (turn_id, None),
            Self::TaskComplete {
                turn_id,
                error: None,
            } => (turn_id, Some(Ending::Completed)),
            Self::TaskComplete { turn_id, .. } => (turn_id, Some(Ending::Failed)),
            Self::TurnAborted { turn_id } => (turn_id, Some(Ending::Interrupted)),
        }
    }
}

impl Tail {
    /// Reads the last `bytes` of the transcript at `path`. It is empty if they cannot be read.
    pub fn read(path: &Path, bytes: u32) -> Self {
        let read = || {
            let file = open(path)?;
            before(&file, file.metadata().ok()?.len(), bytes.into()).map(Self)
        };
        read().unwrap_or_default()
    }

    /// The end of the transcript at `path`, which holds how its newest turns ended.
    pub fn recent(path: &Path) -> Self {
        Self::read(path, RECENT_BYTES)
    }

    /// A longer end of the transcript at `path`, for events that are too rare for its cost to matter.
    ///
    /// Codex starts a hook while the request's items are still being written, and marks no end of
    /// them, so this first waits until the file stops growing.
    pub fn read_extended(path: &Path) -> Self {
        let get_length = || path.metadata().ok().map(|metadata| metadata.len());
        for _ in 0..QUIET_PERIOD_COUNT_MAX {
            let Some(length) = get_length() else { break };
            std::thread::sleep(QUIET_PERIOD);
            if get_length() == Some(length) {
                break;
            }
        }
        Self::read(path, EXTENDED_BYTES)
    }

    /// How `turn` ended, if it has.
    pub fn ending_of(&self, turn: &str) -> Option<Ending> {
        self.boundaries()
            .find_map(|(id, ending)| ending.filter(|_| id == turn))
    }

    /// How the newest turn ended, if it has.
    pub fn newest_ending(&self) -> Option<Ending> {
        self.boundaries().next()?.1
    }

    /// Whether the newest request that completed went to `model`.
    pub(super) fn has_answered_on(&self, model: &str) -> bool {
        let has_usage = |line: &Line<Value>| {
            line.payload["type"] == "token_count" && line.payload["info"].is_object()
        };
        let mut from_the_answer = self
            .newest_first::<Value>()
            .skip_while(|line| !has_usage(line));
        // A turn that is too long to have its settings in view is the one that runs.
        from_the_answer.next().is_some()
            && (from_the_answer.find(|line| line.kind == "turn_context"))
                .is_none_or(|line| line.payload["model"] == model)
    }

    /// What the newest review looks at.
    pub(super) fn review_target(&self) -> Option<CodexReviewTarget> {
        let entered = self
            .newest_first::<Value>()
            .find(|line| line.payload["item"]["type"] == "EnteredReviewMode")?;
        CodexReviewTarget::deserialize(&entered.payload["item"]["target"]).ok()
    }

    /// What `turn` said last, if the tail shows that.
    pub fn last_words(&self, turn: &str) -> Option<LastWords> {
        for Line { kind, payload, .. } in self.newest_first::<Value>() {
            if payload["turn_id"].as_str().is_some_and(|id| id != turn) {
                return None;
            }
            let item = &payload["item"];
            let words = match (kind.as_str(), payload["type"].as_str().unwrap_or_default()) {
                ("event_msg", "error") => return Some(LastWords::Error(text(&payload["message"]))),
                ("event_msg", "agent_message") => text(&payload["message"]),
                ("event_msg", "item_completed") if item["type"] == "AgentMessage" => {
                    text(&item["content"])
                }
                ("response_item", "message") if payload["role"] == "assistant" => {
                    text(&payload["content"])
                }
                ("event_msg", "task_complete") if payload["turn_id"] == turn => continue,
                ("response_item", "reasoning") => continue,
                ("event_msg", "item_completed") if item["type"] == "Reasoning" => continue,
                // A plan is an answer, although the event leaves it out.
                ("event_msg", "item_completed") if item["type"] == "Plan" => return None,
                ("response_item", _) | ("event_msg", "item_completed" | "user_message") => {
                    return Some(LastWords::Nothing);
                }
                ("turn_context", _)
                | ("event_msg", "task_started" | "task_complete" | "turn_aborted") => return None,
                _ => continue,
            };
            if !words.trim().is_empty() {
                return Some(LastWords::Message(words));
            }
        }
        None
    }

    fn boundaries(&self) -> impl Iterator<Item = (String, Option<Ending>)> {
        self.newest_first()
            .map(|line: Line<Boundary>| line.payload.split())
    }

    /// A record that the tail cuts in two, or that is still being written, does not parse.
    fn newest_first<P: DeserializeOwned>(&self) -> impl Iterator<Item = Line<P>> {
        self.0
            .rsplit(|byte| *byte == b'\n')
            .filter_map(|line| crate::app::text::from_json(line).ok())
    }
}

impl From<Vec<u8>> for Tail {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }
}

/// Where `turn` came from, if the transcript at `path` says.
pub(super) fn attribution(path: &Path, turn: &str) -> Option<Attribution> {
    let start_of_turn = |stretch: Vec<u8>| {
        // Few records start a turn, so the others are not parsed.
        memmem::rfind_iter(&stretch, "\"task_started\"").find_map(|at| {
            let start = memrchr(b'\n', &stretch[..at]).map_or(0, |end| end + 1);
            let line = stretch[start..].split(|byte| *byte == b'\n').next()?;
            match crate::app::text::from_json::<Line<Boundary>>(line)
                .ok()?
                .payload
            {
                Boundary::TaskStarted {
                    turn_id,
                    turn_attribution,
                } if turn_id == turn => Some(turn_attribution),
                _ => None,
            }
        })
    };
    stretches(path).find_map(start_of_turn)?
}

/// Whether the thread may have a goal. Setting one leaves a `thread_goal_updated` record, a
/// `create_goal` call or a `goal_objective` in the transcript at `path`.
pub fn may_have_goal(path: &Path) -> bool {
    stretches(path).any(|stretch| {
        let is_in_a_name =
            |at: usize| stretch[..at].ends_with(b"_") || stretch[at..].starts_with(b"goal_");
        memmem::find_iter(&stretch, "goal").any(is_in_a_name)
    })
}

/// A whole transcript in little memory, from its end. A short record is whole in some stretch.
fn stretches(path: &Path) -> impl Iterator<Item = Vec<u8>> {
    const STRETCH_BYTES: u64 = 64 << 10;
    const STRIDE_BYTES: usize = 60 << 10;
    open(path).into_iter().flat_map(|file| {
        let len = file.metadata().map_or(0, |metadata| metadata.len());
        let ends = (1..=len).rev().step_by(STRIDE_BYTES);
        ends.map_while(move |end| before(&file, end, STRETCH_BYTES))
    })
}

/// Up to `len` bytes that come just before the offset `end`.
fn before(mut file: &File, end: u64, len: u64) -> Option<Vec<u8>> {
    let len = len.min(end);
    file.seek(SeekFrom::Start(end - len)).ok()?;
    let mut bytes = vec![0; len.try_into().ok()?];
    file.read_exact(&mut bytes).ok().map(|()| bytes)
}

/// Only a regular file, since opening a FIFO would hang the turn.
fn open(path: &Path) -> Option<File> {
    path.is_file().then(|| File::open(path).ok())?
}

/// A string, or the text of a list of parts.
fn text(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts
            .iter()
            .filter_map(|part| part["text"].as_str())
            .collect(),
        _ => content.as_str().unwrap_or_default().to_owned(),
    }
}
