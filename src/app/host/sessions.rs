//! The sessions that hosts keep on disk.
//!
//! We store no session's id, so a budget's session is found by hashing the ids in their file names.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::codex::resume::{self, ResumeError, Resumption};
use super::codex::transcript::ThreadMeta;
use super::tail::find_last_id;
use super::{claude, codex};
use crate::app::disk::Dirs;
use crate::app::session::{Role, Turn};
use crate::app::text::from_json;
use crate::store::ScopeId;

/// A transcript's name ends with its session's id, which is a UUID.
const ID_LEN: usize = 36;

/// The variables in which hosts pass a session's or a thread's id to the commands that it runs.
pub const SESSION_VARIABLES: [&str; 3] = [
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    claude::SESSION_VARIABLE,
];

/// A session that a host has a transcript of.
#[derive(Debug, Clone)]
pub struct StoredSession {
    /// Its id.
    pub id: String,
    /// The name that the host shows for it.
    pub title: Option<String>,
    transcript: PathBuf,
    /// The home of the Codex that it belongs to, unless it is another host's.
    codex_home: Option<PathBuf>,
}

impl StoredSession {
    /// The sessions that have a budget which is `wanted`, under the key of each such budget.
    pub fn find(dirs: &Dirs, wanted: impl Fn(ScopeId) -> bool) -> HashMap<ScopeId, Self> {
        let codex_home = codex::install::home(dirs);
        let titles = titles(&codex_home);
        // Codex files transcripts by year, month and day, and Claude Code by project.
        let of_codex = files(&codex_home.join("sessions"), 3).map(|path| (path, Some(&codex_home)));
        let of_claude =
            files(&claude::install::home(dirs).join("projects"), 1).map(|path| (path, None));
        let mut found = HashMap::new();
        for (transcript, codex_home) in of_codex.chain(of_claude) {
            let stem = transcript.file_stem().and_then(|stem| stem.to_str());
            let Some(id) = stem.and_then(|stem| stem.get(stem.len().checked_sub(ID_LEN)?..)) else {
                continue;
            };
            for scope in Turn::lasting_scopes(id)
                .into_iter()
                .filter(|scope| wanted(*scope))
            {
                let session = Self {
                    id: id.to_owned(),
                    title: titles.get(id).cloned(),
                    transcript: transcript.clone(),
                    codex_home: codex_home.cloned(),
                };
                found.insert(scope, session);
            }
        }
        found
    }

    /// The directory that it began in.
    pub fn directory(&self) -> Option<PathBuf> {
        ThreadMeta::read(&self.transcript)?.cwd
    }

    /// The id of the root thread of its Codex session. For a sub-agent it differs from `id`.
    pub fn read_root_id(&self) -> Option<String> {
        ThreadMeta::read(&self.transcript)?.session_id
    }

    /// The budget for errors that arrive as text in its newest Codex turn.
    pub fn read_text_scope(&self) -> Option<ScopeId> {
        let turn = Turn {
            session: self.id.clone(),
            role: Role::Main,
            id: find_last_id(&self.transcript, "turn_id")?,
        };
        Some(turn.text_scope())
    }

    /// Whether [`resume`](Self::resume) would accept it.
    pub fn is_resumable(&self) -> bool {
        (self.codex_home.as_deref())
            .is_some_and(|home| resume::is_resumable(home, &self.id, &self.transcript))
    }

    /// Continues its failed turn. With `had_goal`, the failure blocked its active goal.
    pub fn resume(&self, had_goal: bool) -> Result<Resumption, ResumeError> {
        let home = self.codex_home.as_deref().ok_or(ResumeError::OtherHost)?;
        resume::resume(home, &self.id, &self.transcript, had_goal)
    }
}

/// What lies `depth` directories below `top`.
fn files(top: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let below = |directories: Vec<PathBuf>, _| {
        let entries = directories
            .iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten();
        entries.map(|entry| entry.path()).collect()
    };
    (0..=depth).fold(vec![top.to_owned()], below).into_iter()
}

/// The name of each of Codex's threads. A later line renames its thread.
fn titles(codex_home: &Path) -> HashMap<String, String> {
    #[derive(Deserialize)]
    struct Naming {
        id: String,
        thread_name: String,
    }
    let index = fs::read(codex_home.join("session_index.jsonl")).unwrap_or_default();
    let lines = index
        .split(|byte| *byte == b'\n')
        .flat_map(from_json::<Naming>);
    lines.map(|line| (line.id, line.thread_name)).collect()
}
