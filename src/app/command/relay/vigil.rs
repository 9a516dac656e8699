//! How other processes tell a relay's wait from one that a killed relay left in the store.
//!
//! The relay locks a file for the wait, and removes it afterwards. So a file that is there, and
//! is not locked, has lost its relay.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use crate::FailureClass;
use crate::app::disk::state::State;
use crate::app::session::{Entry, Journal};
use crate::os::{create_private_dir, remove_older_than};
use crate::retry::Record;
use crate::store::ScopeId;

const DIRECTORY: &str = "relayed";

/// Longer than any wait.
const AGE_MAX: Duration = Duration::from_hours(31 * 24);

/// The journal of one request, which holds the lock from the request's first wait to its end.
pub(super) struct Vigil<'a> {
    state: &'a State<'a>,
    path: PathBuf,
    lock: OnceCell<Option<File>>,
}

impl<'a> Vigil<'a> {
    /// Touches no file.
    pub(super) fn new(state: &'a State<'a>, thread: ScopeId, turn: u64) -> Self {
        Self {
            state,
            path: path(state, thread, turn),
            lock: OnceCell::new(),
        }
    }

    fn take_lock(&self) -> io::Result<File> {
        let directory = self.state.dir().join(DIRECTORY);
        create_private_dir(&directory)?;
        remove_older_than(&directory, AGE_MAX);
        let file = File::create(&self.path)?;
        file.try_lock()?;
        Ok(file)
    }

    fn remove_file(&self) {
        if let Err(error) = fs::remove_file(&self.path) {
            log::debug!("cannot remove {}: {error}", self.path.display());
        }
    }
}

impl Journal for Vigil<'_> {
    fn waiting(&self, class: FailureClass, delay: Duration) {
        self.lock.get_or_init(|| {
            let lock = self.take_lock().inspect_err(|error| {
                log::warn!("cannot lock {}: {error}", self.path.display());
                // Left unlocked, it would hide a wait that is running.
                self.remove_file();
            });
            lock.ok()
        });
        self.state.journal.waiting(class, delay);
    }

    fn record(&self, scope: ScopeId, entry: Entry) {
        self.state.journal.record(scope, entry);
    }

    fn correct(&self, scope: ScopeId, entry: Entry) {
        self.state.journal.correct(scope, entry);
    }

    fn last(&self, scope: ScopeId) -> Option<Entry> {
        self.state.journal.last(scope)
    }
}

impl Drop for Vigil<'_> {
    fn drop(&mut self) {
        if let Some(Some(_)) = self.lock.get() {
            self.remove_file();
        }
    }
}

/// Whether `record` was left by a relay that has been killed.
pub(in crate::app::command) fn is_orphan(
    state: &State<'_>,
    scope: ScopeId,
    record: &Record,
) -> bool {
    File::open(path(state, scope, record.run)).is_ok_and(|file| file.try_lock_shared().is_ok())
}

/// The turn is in the name, so that a file left behind says nothing of the thread's later waits.
fn path(state: &State<'_>, thread: ScopeId, turn: u64) -> PathBuf {
    (state.dir().join(DIRECTORY)).join(format!("{thread}.{turn:016x}"))
}
