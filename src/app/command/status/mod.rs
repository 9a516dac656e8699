//! What is waiting and what has happened, across every directory of state.

mod caller;
mod control;
mod waits;
mod whose;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::SystemTime;

pub use caller::CallingSession;
pub use control::{Control, ControlError, Revival};
use jiff::Timestamp;
use serde::Serialize;
pub use waits::ListedWait;
pub use whose::Whose;

use crate::FailureClass;
use crate::app::disk::Dirs;
use crate::app::disk::settings::{Settings, SettingsError};
use crate::app::disk::state::{State, Totals};
use crate::app::host::codex::doctor::OffInDaemon;
use crate::app::host::sessions::StoredSession;
use crate::app::session::{Entry, Handling, Reason};
use crate::store::{ScopeId, StoreError};

const RECENT_SHOWN: usize = 10;

/// The retries of live sessions.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    /// The waits that are running, soonest first.
    pub retries: Vec<ListedWait>,
    /// The newest outcomes, newest first.
    pub recent: Vec<PastOutcome>,
    /// The totals.
    pub totals: Totals,
    /// Whether recovery is paused for all sessions.
    pub all_paused: bool,
    /// The sessions for which it is paused one by one.
    pub paused: Vec<Whose>,
    /// What else has switched retrying off.
    pub switched_off: Vec<String>,
    /// Why some state could not be read.
    pub problems: Vec<String>,
    /// What is omitted because the caller is a session. `None` for any other caller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted: Option<OmittedCounts>,
}

/// How many entries belong to other sessions and projects than the caller's.
#[derive(Debug, Default, Clone, Copy, Serialize)]
pub struct OmittedCounts {
    /// Waiting retries.
    pub retries: usize,
    /// Outcomes in the journal.
    pub recent: usize,
    /// Paused sessions.
    pub paused: usize,
    /// Jobs.
    pub jobs: usize,
}

/// An outcome in the journal.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PastOutcome {
    /// Its session.
    #[serde(flatten)]
    pub whose: Whose,
    /// When it happened.
    pub at: Timestamp,
    failure_class: FailureClass,
    attempt: u32,
    #[serde(flatten)]
    outcome: Handling,
    /// What happened.
    #[serde(skip)]
    pub entry: Entry,
}

impl Overview {
    /// Reads every directory that a hook has written to.
    pub fn gather(dirs: &Dirs, settings: &Settings) -> Self {
        Self::gather_for(dirs, settings, None)
    }

    /// The same as [`gather`](Self::gather), but with a `caller`, other sessions are only counted.
    pub fn gather_for(dirs: &Dirs, settings: &Settings, caller: Option<&CallingSession>) -> Self {
        let mut overview = Self::default();
        for state in State::all(dirs, settings) {
            if let Err(error) = overview.add(&state) {
                overview
                    .problems
                    .push(format!("{}: {error}", state.dir().display()));
            }
        }
        (overview.paused, overview.all_paused) = Control { dirs, settings }.pauses();
        overview.omitted = caller.map(|caller| overview.omit_other_sessions(dirs, caller));
        overview.retries.sort_by_key(|wait| wait.fires_in_ms);
        overview.recent.sort_by_key(|past| Reverse(past.entry.at));
        overview.recent.truncate(RECENT_SHOWN);

        whose::identify(dirs, overview.iter_budgets().collect());
        overview
    }

    /// The wait with this id, or this session's.
    pub fn find(self, id: &str) -> Option<ListedWait> {
        self.retries
            .into_iter()
            .find(|wait| whose::is_named(wait.whose.scope, id))
    }

    /// Notes what has switched retrying off. It asks the daemon, so it is not for polling.
    pub fn check_switches(
        &mut self,
        dirs: &Dirs,
        settings: &Settings,
        broken: Option<&SettingsError>,
    ) {
        let by_settings = settings
            .is_off()
            .then(|| "max_attempts is 0, so nothing is retried".to_owned());
        let by_file =
            broken.map(|error| format!("nothing is retried until this is fixed: {error}"));
        let by_daemon = OffInDaemon::find(dirs).map(|off| off.to_string());
        self.switched_off = [by_file, by_settings, by_daemon]
            .into_iter()
            .flatten()
            .collect();
    }

    /// The sessions whose newest outcome left work unfinished that [`Control::revive`] can continue.
    pub fn find_resumable(&self, dirs: &Dirs) -> Vec<&PastOutcome> {
        let mut has_newer: HashSet<_> = self.retries.iter().map(|wait| wait.whose.scope).collect();
        let is_unfinished = |past: &&PastOutcome| {
            has_newer.insert(past.whose.scope)
                && matches!(past.outcome, Handling::Stopped(reason) if reason != Reason::Superseded)
        };
        let mut unfinished: Vec<_> = self.recent.iter().filter(is_unfinished).collect();
        let sessions = StoredSession::find(dirs, |scope| {
            unfinished.iter().any(|past| past.whose.scope == scope)
        });
        unfinished.retain(|past| {
            sessions
                .get(&past.whose.scope)
                .is_some_and(StoredSession::is_resumable)
        });
        unfinished
    }

    fn iter_budgets(&mut self) -> impl Iterator<Item = &mut Whose> {
        let waiting = self.retries.iter_mut().map(|wait| &mut wait.whose);
        let past = self.recent.iter_mut().map(|past| &mut past.whose);
        waiting.chain(past).chain(&mut self.paused)
    }

    fn omit_other_sessions(&mut self, dirs: &Dirs, caller: &CallingSession) -> OmittedCounts {
        let candidates = self.iter_budgets().map(|budget| budget.scope).collect();
        let own_scopes = caller.find_own_scopes(dirs, &candidates);
        let is_other = |budget: &Whose| !own_scopes.contains(&budget.scope);
        OmittedCounts {
            retries: self
                .retries
                .extract_if(.., |wait| is_other(&wait.whose))
                .count(),
            recent: self
                .recent
                .extract_if(.., |past| is_other(&past.whose))
                .count(),
            paused: self
                .paused
                .extract_if(.., |budget| is_other(budget))
                .count(),
            jobs: 0,
        }
    }

    fn add(&mut self, state: &State<'_>) -> Result<(), StoreError> {
        let totals = state.journal.totals()?;
        self.totals.saved = self.totals.saved.saturating_add(totals.saved);
        self.totals.given_up = self.totals.given_up.saturating_add(totals.given_up);

        let waits = waits::running(state);
        let mut has_newer: HashSet<_> = waits
            .iter()
            .flatten()
            .map(|wait| wait.whose.scope)
            .collect();
        // A step on the way is news only until the next one, or an outage would bury every ending.
        let is_news = |(scope, entry): &(ScopeId, Entry)| {
            has_newer.insert(*scope)
                || matches!(entry.outcome, Handling::Saved | Handling::Stopped(_))
        };
        let news = state.journal.entries()?.into_iter().filter(is_news);
        self.recent.extend(news.map(|(scope, entry)| PastOutcome {
            whose: Whose::new(scope),
            at: timestamp(entry.at),
            failure_class: entry.class,
            attempt: entry.retries,
            outcome: entry.outcome,
            entry,
        }));
        self.retries.extend(waits?);
        Ok(())
    }
}

/// `time`, to the second.
fn timestamp(time: SystemTime) -> Timestamp {
    let exact = Timestamp::try_from(time);
    exact
        .and_then(|exact| Timestamp::from_second(exact.as_second()))
        .unwrap_or(Timestamp::MAX)
}
