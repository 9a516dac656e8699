//! What only a client that runs threads of its own needs.

mod approval;
mod notification;
mod raw;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::approval::*;
pub use self::notification::*;
pub use self::raw::*;
use super::{Accepted, Page, ThreadInfo, ThreadOpened, ThreadOverrides, requests};

requests! {
    "account/login/start": Login<'_> => Accepted,
    "thread/start": ThreadStart<'_> => ThreadOpened,
    "thread/list": ThreadList<'_> => Page<ThreadInfo>,
    "thread/archive": ThreadArchive<'_> => Accepted,
    "thread/unarchive": ThreadUnarchive<'_> => Accepted,
}

/// Signs the server in. It has no `Debug`, so that the key cannot reach a log.
#[derive(Serialize, JsonSchema)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum Login<'a> {
    /// With an API key.
    ApiKey {
        /// The key.
        api_key: &'a str,
    },
}

/// Starts a thread, and subscribes to it.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadStart<'a> {
    /// Its working directory, in place of the server's.
    pub cwd: Option<&'a str>,
    /// Whether to keep it off the disk, so that it is never listed and cannot be resumed.
    pub ephemeral: bool,
    /// A label for it. Its `source` is `vscode` whatever this says.
    pub thread_source: Option<&'a str>,
    /// Whether to hear each [`RawItem`] and [`RawResponse`].
    pub experimental_raw_events: bool,
    /// Its settings.
    #[serde(flatten)]
    pub overrides: ThreadOverrides<'a>,
}

/// Asks for stored threads, newest first.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadList<'a> {
    /// The directory that they ran in.
    pub cwd: &'a str,
    /// How many make a page.
    pub limit: u32,
    /// What "newest" goes by.
    pub sort_key: ThreadSortKey,
    /// The kinds of process that began them.
    pub source_kinds: &'a [SourceKind],
    /// The ids of their providers. An empty list matches every provider.
    pub model_providers: &'a [&'a str],
    /// Whether to list the archived ones in place of the others.
    pub archived: bool,
}

/// What a listing of threads is sorted by.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ThreadSortKey {
    /// Their last change.
    UpdatedAt,
}

/// A [`SessionSource`](super::SessionSource) to list threads by.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum SourceKind {
    /// The terminal.
    Cli,
    /// The IDE extension, or any other client of an app-server.
    Vscode,
    /// `codex exec`.
    Exec,
    /// An app-server that was started as such a source.
    AppServer,
}

/// Closes a thread, and takes it out of listings.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadArchive<'a> {
    /// The thread.
    pub thread_id: &'a str,
}

/// Undoes [`ThreadArchive`].
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadUnarchive<'a> {
    /// The thread.
    pub thread_id: &'a str,
}
