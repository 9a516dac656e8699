//! Which session a budget belongs to.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Serialize;

use crate::app::disk::Dirs;
use crate::app::host::sessions::StoredSession;
use crate::app::session::Turn;
use crate::store::ScopeId;

/// A budget, and as much of its session as can be found.
#[derive(Debug, Serialize)]
pub struct Whose {
    #[serde(skip)]
    pub(super) scope: ScopeId,
    /// The start of the budget's hash, by which commands know it.
    pub id: String,
    /// The session's id.
    pub session: Option<String>,
    /// The name that the host shows for it.
    pub title: Option<String>,
    /// The directory that it began in.
    pub directory: Option<PathBuf>,
}

impl Whose {
    pub(super) fn new(scope: ScopeId) -> Self {
        Self {
            scope,
            id: short_id(scope),
            session: None,
            title: None,
            directory: None,
        }
    }

    /// Removes the session's id, title and directory.
    pub fn anonymize(&mut self) {
        *self = Self::new(self.scope);
    }
}

/// Whether `name` is the id of `scope`, or of its session.
pub(super) fn is_named(scope: ScopeId, name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    short_id(scope) == name || Turn::lasting_scopes(&name).contains(&scope)
}

/// The session that `name` stands for: its own id, or the id of one of its budgets.
pub(super) fn session_named(dirs: &Dirs, name: &str) -> Option<StoredSession> {
    let (name, scope) = (
        name.to_ascii_lowercase(),
        ScopeId::of(&[&name.to_ascii_lowercase()]),
    );
    StoredSession::find(dirs, |each| each == scope || short_id(each) == name)
        .into_values()
        .next()
}

/// Fills in the session of each budget that a host has a transcript for.
pub(super) fn identify(dirs: &Dirs, budgets: Vec<&mut Whose>) {
    if budgets.is_empty() {
        return;
    }
    let wanted: HashSet<_> = budgets.iter().map(|whose| whose.scope).collect();
    let sessions = StoredSession::find(dirs, |scope| wanted.contains(&scope));
    for whose in budgets {
        if let Some(session) = sessions.get(&whose.scope) {
            whose.session = Some(session.id.clone());
            whose.title.clone_from(&session.title);
            whose.directory = session.directory();
        }
    }
}

fn short_id(scope: ScopeId) -> String {
    let [a, b, c, d, ..] = scope.0;
    format!("{:08x}", u32::from_be_bytes([a, b, c, d]))
}
