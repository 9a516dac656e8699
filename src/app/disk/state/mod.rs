//! The directory of retry state. It holds hashes, counts, classes and times, and no ids or text.

mod flags;
mod journal;
mod notify;
mod tasks;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

pub use journal::{JournalFile, Totals};

use crate::SystemClock;
use crate::app::disk::settings::Settings;
use crate::app::disk::{Dirs, env_path};
use crate::app::session::{Gates, Recovery, SessionRules};
use crate::os::create_private_dir;
use crate::store::{ScopeId, SqliteStore};

/// Lists the directories that hosts gave their hooks, for commands that run outside a host.
const REGISTRY: &str = "stores";

const STORE: &str = "retries.sqlite3";

/// However short the waits, probes of one outage need be no further apart than this.
const PROBE_GAP_MAX: Duration = Duration::from_secs(2);

/// One directory of retry state. Making this value touches no file.
#[derive(Debug)]
pub struct State<'a> {
    dir: PathBuf,
    /// The directory that every host and job knows, which holds the gates and the pauses.
    shared: PathBuf,
    gates: SqliteStore,
    settings: &'a Settings,
    /// The budgets.
    pub store: SqliteStore,
    /// The outcomes.
    pub journal: JournalFile<'a>,
}

impl<'a> State<'a> {
    /// The directory that this process writes to.
    pub fn current(dirs: &Dirs, settings: &'a Settings) -> Self {
        let dir = (settings.state_dir.clone())
            .or_else(|| env_path("PLUGIN_DATA"))
            .or_else(|| env_path("CLAUDE_PLUGIN_DATA"))
            .unwrap_or_else(|| dirs.state.clone());
        Self::at(dir, dirs, settings)
    }

    /// The current directory, and every other that a hook has written to.
    pub fn all(dirs: &Dirs, settings: &'a Settings) -> Vec<Self> {
        let entries = fs::read_dir(dirs.state.join(REGISTRY))
            .into_iter()
            .flatten()
            .flatten();
        let registered = entries
            .filter_map(|entry| fs::read_to_string(entry.path()).ok())
            .map(PathBuf::from);
        let mut found: Vec<_> = (registered
            .chain([Self::current(dirs, settings).dir, dirs.state.clone()]))
        .filter_map(|dir| dunce::canonicalize(dir).ok())
        .collect();
        found.sort();
        found.dedup();
        found
            .into_iter()
            .map(|dir| Self::at(dir, dirs, settings))
            .collect()
    }

    fn at(dir: PathBuf, dirs: &Dirs, settings: &'a Settings) -> Self {
        let shared = settings.state_dir.as_ref().unwrap_or(&dirs.state).clone();
        let store = SqliteStore::new(dir.join(STORE));
        let journal = JournalFile::new(dir.join("journal.sqlite3"), &settings.notify);
        Self {
            dir,
            gates: SqliteStore::new(shared.join(STORE)),
            shared,
            settings,
            store,
            journal,
        }
    }

    /// The directory's path.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Readies the directory for a failure.
    pub fn create(&self) -> io::Result<()> {
        create_private_dir(&self.dir.join(flags::DIRECTORY))?;
        // Only `status` and `cancel` depend on this, so recovery goes on without it.
        if self.dir != self.shared
            && let Err(error) = self.register()
        {
            log::warn!("`status` will not find {}: {error}", self.dir.display());
        }
        Ok(())
    }

    /// The outage gates, which are the same for every directory.
    pub fn gates(&self) -> Gates<'_, SqliteStore> {
        Gates {
            store: &self.gates,
            flags: self,
            probe_gap: self.settings.base_delay.min(PROBE_GAP_MAX),
        }
    }

    /// Recovery on the system's clock and these files.
    pub fn recovery<'s>(&'s self, rules: &'s SessionRules) -> Recovery<'s, SqliteStore> {
        Recovery {
            rules,
            store: &self.store,
            gates: self.gates(),
            flags: self,
            tasks: self,
            journal: &self.journal,
            clock: &SystemClock,
        }
    }

    fn register(&self) -> io::Result<()> {
        let path = std::path::absolute(&self.dir)?;
        let path = path.to_str().ok_or(io::ErrorKind::InvalidFilename)?;
        let registry = self.shared.join(REGISTRY);
        let entry = registry.join(ScopeId::of(&[path]).to_string());
        if !fs::read_to_string(&entry).is_ok_and(|known| known == path) {
            create_private_dir(&registry)?;
            fs::write(entry, path)?;
        }
        Ok(())
    }
}
