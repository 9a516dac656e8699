//! How a shell steers the retries of live sessions: `cancel`, `retry`, `pause` and `unpause`.

use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use super::waits::{is_waiting, live_records};
use super::whose::{is_named, session_named};
use super::{ListedWait, Whose, whose};
use crate::app::disk::Dirs;
use crate::app::disk::settings::Settings;
use crate::app::disk::state::State;
use crate::app::host::codex::resume::{ResumeError, Resumption};
use crate::app::session::{Flag, Flags, Reason};
use crate::retry::{Record, Scope};
use crate::store::{ScopeId, StoreError};

/// The retries of every live session. An `id` names one wait or one session, and `None` all.
#[derive(Debug, Clone, Copy)]
pub struct Control<'a> {
    /// The user's directories.
    pub dirs: &'a Dirs,
    /// The user's settings.
    pub settings: &'a Settings,
}

/// Why a command had no effect, or only part of it.
#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    /// A store could not be changed.
    #[error("cannot change the retries in {}, so they may still run: {cause}; try again, or see `secondwind doctor`", dir.display())]
    Store {
        /// Its directory.
        dir: PathBuf,
        /// The cause.
        cause: StoreError,
    },
    /// A pause could not be written or removed.
    #[error("cannot change the pause: {0}; see `secondwind doctor`")]
    Pause(#[from] io::Error),
    /// No wait or session has this id.
    #[error("there is no job, retry or session {0:?}; `secondwind status` lists them")]
    NotFound(String),
    /// One session cannot be unpaused while all are paused.
    #[error("all sessions are paused; run `secondwind unpause` with no id")]
    AllPaused,
    /// The session's work cannot be continued.
    #[error("cannot continue that session: {0}")]
    Resume(#[from] ResumeError),
}

/// What became of work that had been given up.
#[derive(Debug)]
pub enum Revival {
    /// Its session is open, and has been told to go on.
    Told,
    /// Its session is closed, so a job must resume this thread in this directory.
    Closed(String, Option<PathBuf>),
}

impl Control<'_> {
    /// Calls retries off, and returns how many were waiting.
    pub fn cancel(self, id: Option<&str>) -> Result<usize, ControlError> {
        self.call_off(id, Reason::Cancelled)
    }

    /// Ends waits now, and returns them as they were.
    pub fn hurry(self, id: Option<&str>) -> Result<Vec<ListedWait>, ControlError> {
        let policy = self.settings.policy();
        let mut waits = self.each_pending(id, |state, scope| {
            let hurried = Scope::new(&state.store, scope, &policy).hurry(SystemTime::now())?;
            Ok(hurried
                .filter(is_waiting)
                .map(|record| ListedWait::new(scope, &record)))
        })?;
        whose::identify(
            self.dirs,
            waits.iter_mut().map(|wait| &mut wait.whose).collect(),
        );
        Ok(waits)
    }

    /// Goes on with the work of the session `id`, whose last turn did not finish.
    pub fn revive(self, id: &str) -> Result<Revival, ControlError> {
        let session =
            session_named(self.dirs, id).ok_or_else(|| ControlError::NotFound(id.to_owned()))?;
        let scope = ScopeId::of(&[&session.id]);
        let states = State::all(self.dirs, self.settings);
        Ok(
            match session.resume(states.iter().any(|state| state.is_up(scope, Flag::Goal)))? {
                Resumption::Told => Revival::Told,
                Resumption::Closed => Revival::Closed(session.id.clone(), session.directory()),
            },
        )
    }

    /// Switches recovery off, and returns how many waits that ended.
    pub fn pause(self, id: Option<&str>) -> Result<usize, ControlError> {
        let session = id.map(|id| self.session_id(id)).transpose()?;
        self.state()
            .raise(pause_key(session.as_deref()), Flag::Paused)?;
        self.call_off(session.as_deref(), Reason::Paused)
    }

    /// Switches recovery on again, and returns how many pauses that ended.
    pub fn unpause(self, id: Option<&str>) -> Result<usize, ControlError> {
        let (state, mut count) = (self.state(), 0);
        let paused = state.pauses();
        if id.is_some() && paused.contains(&pause_key(None)) {
            return Err(ControlError::AllPaused);
        }
        for scope in paused
            .into_iter()
            .filter(|scope| id.is_none_or(|id| is_named(*scope, id)))
        {
            if !state.lower(scope, Flag::Paused) && state.is_up(scope, Flag::Paused) {
                return Err(io::Error::from(io::ErrorKind::PermissionDenied).into());
            }
            count += 1;
        }
        if let (0, Some(id)) = (count, id) {
            self.session_id(id)?;
        }
        Ok(count)
    }

    /// The sessions that are paused one by one, and whether all are.
    pub fn pauses(self) -> (Vec<Whose>, bool) {
        let (all, each): (Vec<_>, Vec<_>) = self
            .state()
            .pauses()
            .into_iter()
            .partition(|scope| *scope == pause_key(None));
        (each.into_iter().map(Whose::new).collect(), !all.is_empty())
    }

    fn state(&self) -> State<'_> {
        State::current(self.dirs, self.settings)
    }

    fn session_id(self, id: &str) -> Result<String, ControlError> {
        let session = session_named(self.dirs, id);
        session
            .map(|session| session.id)
            .ok_or_else(|| ControlError::NotFound(id.to_owned()))
    }

    /// A retry between two waits, or on its way, is stopped as well.
    fn call_off(self, id: Option<&str>, reason: Reason) -> Result<usize, ControlError> {
        let rules = self.settings.session_rules();
        let call_off = |state: &State<'_>, scope| {
            Ok(state
                .recovery(&rules)
                .call_off(scope, reason)?
                .filter(is_waiting))
        };
        self.each_pending(id, call_off)
            .map(|ended: Vec<Record>| ended.len())
    }

    /// Applies `act` to each retry that is still to come. A store that fails does not spare the others.
    fn each_pending<T>(
        self,
        id: Option<&str>,
        act: impl Fn(&State<'_>, ScopeId) -> Result<Option<T>, StoreError>,
    ) -> Result<Vec<T>, ControlError> {
        let act_in = |state: &State<'_>| {
            let records = live_records(state)?.into_iter();
            let meant = records.filter(|(scope, record)| {
                record.is_pending() && id.is_none_or(|id| is_named(*scope, id))
            });
            meant
                .filter_map(|(scope, _)| act(state, scope).transpose())
                .collect::<Result<Vec<_>, _>>()
        };
        let by_store: Vec<_> = (State::all(self.dirs, self.settings).iter())
            .map(|state| {
                act_in(state).map_err(|cause| ControlError::Store {
                    dir: state.dir().to_owned(),
                    cause,
                })
            })
            .collect();
        Ok(by_store
            .into_iter()
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .flatten()
            .collect())
    }
}

fn pause_key(session: Option<&str>) -> ScopeId {
    session.map_or_else(ScopeId::default, |session| ScopeId::of(&[session]))
}
