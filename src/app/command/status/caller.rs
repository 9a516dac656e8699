//! The host session that runs this command. Its model reads the output, so other sessions' titles,
//! directories and job prompts must stay out of it.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

use super::Whose;
use crate::app::disk::Dirs;
use crate::app::disk::records::JobRecord;
use crate::app::host::sessions::{SESSION_VARIABLES, StoredSession};
use crate::app::session::Turn;
use crate::store::ScopeId;

/// The Codex or Claude Code session that started this process.
#[derive(Debug)]
pub struct CallingSession {
    /// More than one for a sub-agent, or for a host that another host started.
    ids: Vec<String>,
    project_root: Option<PathBuf>,
}

impl CallingSession {
    /// Reads the environment. Returns `None` in a shell that no session started.
    pub fn detect() -> Option<Self> {
        let values = SESSION_VARIABLES.into_iter().flat_map(env::var);
        let ids: Vec<_> = values.filter(|id| !id.is_empty()).collect();
        (!ids.is_empty()).then(|| Self {
            ids,
            project_root: (dunce::canonicalize(".").ok())
                .map(|directory| find_project_root(&directory).to_owned()),
        })
    }

    /// Whether `job` ran in the project of the working directory.
    pub fn is_project_job(&self, job: &JobRecord) -> bool {
        self.project_root.as_deref() == Some(find_project_root(Path::new(&job.cwd)))
    }

    /// Whether `budget` belongs to this session or to one of its sub-agents.
    pub fn owns_budget(&self, dirs: &Dirs, budget: &Whose) -> bool {
        self.find_own_scopes(dirs, &HashSet::from([budget.scope]))
            .contains(&budget.scope)
    }

    /// Returns this session's scopes, and those of `candidates` that belong to its sub-agents.
    pub(super) fn find_own_scopes(
        &self,
        dirs: &Dirs,
        candidates: &HashSet<ScopeId>,
    ) -> HashSet<ScopeId> {
        let mut own_scopes: HashSet<_> = (self.ids.iter())
            .flat_map(|id| Turn::lasting_scopes(id))
            .collect();
        if candidates.is_subset(&own_scopes) {
            return own_scopes;
        }
        let sessions = StoredSession::find(dirs, |scope| {
            own_scopes.contains(&scope) || candidates.contains(&scope)
        });
        for (scope, session) in sessions {
            if self.ids.contains(&session.id) {
                own_scopes.extend(session.read_text_scope());
            } else if session
                .read_root_id()
                .is_some_and(|id| self.ids.contains(&id))
            {
                own_scopes.insert(scope);
            }
        }
        own_scopes
    }
}

/// The root of the git repository that contains `directory`, or else `directory` itself.
fn find_project_root(directory: &Path) -> &Path {
    // Codex's sandbox can leave an empty `.git` directory, which is no repository.
    let is_root = |path: &&Path| path.join(".git").is_file() || path.join(".git/HEAD").exists();
    directory.ancestors().find(is_root).unwrap_or(directory)
}
