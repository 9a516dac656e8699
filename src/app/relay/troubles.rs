//! What the relay remembers of failed requests, from one request of a turn to the next.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::SystemTime;

use crate::Failure;
use crate::app::session::Entry;
use crate::classify::{Circumstances, History, ResponseOutput, Revision};
use crate::store::ScopeId;

/// The newest turn of each thread that has had a failure. It keeps healthy requests out of the store.
#[derive(Debug, Default)]
pub struct Troubles(RefCell<BTreeMap<ScopeId, (u64, Trouble)>>);

#[derive(Debug, Default)]
pub(super) struct Trouble {
    /// When a request last failed, unless one has finished since.
    pub(super) failed_at: Option<SystemTime>,
    pub(super) history: History,
    /// The credentials that `history` is of.
    credentials: u64,
    /// Why the newest failure was taken for another kind.
    pub(super) revision: Option<Revision>,
    /// A failure after output, which the client's own retry is to wait out.
    pub(super) deferred: Option<Failure>,
    /// The journal's line for a wait that the client hung up on.
    pub(super) interruption: Option<Entry>,
    /// Consecutive failed responses that the client has received.
    pub(super) client_failure_count: u32,
    /// The session and its journal entry, to be recorded if the turn sends no further request.
    pub(super) pending_outcome: Option<(ScopeId, Entry)>,
    /// The journal already tells that retrying has stopped in this outage.
    pub(super) is_given_up: bool,
    /// The journal already counts this turn as saved.
    pub(super) is_saved: bool,
}

impl Troubles {
    /// Removes the journal entries, each with its session, of turns whose client did not retry a
    /// failed response. Call it when the client has exited.
    pub fn take_pending_outcomes(&self) -> Vec<(ScopeId, Entry)> {
        let mut troubles = self.0.borrow_mut();
        let states = troubles.values_mut();
        states
            .filter_map(|(_, state)| state.pending_outcome.take())
            .collect()
    }

    /// Removes the pending outcome of `thread`, and returns it unless it belongs to `current_turn`.
    pub(super) fn take_previous_turn_outcome(
        &self,
        thread: ScopeId,
        current_turn: u64,
    ) -> Option<(ScopeId, Entry)> {
        let mut troubles = self.0.borrow_mut();
        let (turn, state) = troubles.get_mut(&thread)?;
        state
            .pending_outcome
            .take()
            .filter(|_| *turn != current_turn)
    }

    /// Makes room for a failure in `turn`, and tells whether it is the turn's first.
    pub(super) fn open(&self, thread: ScopeId, turn: u64) -> bool {
        let is_first = self.update(thread, turn, |_| ()).is_none();
        if is_first {
            self.0
                .borrow_mut()
                .insert(thread, (turn, Trouble::default()));
        }
        is_first
    }

    /// Applies `change`, if `turn` has had a failure.
    pub(super) fn update<T>(
        &self,
        thread: ScopeId,
        turn: u64,
        change: impl FnOnce(&mut Trouble) -> T,
    ) -> Option<T> {
        let mut troubles = self.0.borrow_mut();
        let (newest, trouble) = troubles.get_mut(&thread)?;
        (*newest == turn).then(|| change(trouble))
    }
}

impl Trouble {
    /// `failure`, in the light of those that the same `credentials` met before it.
    pub(super) fn revise(
        &mut self,
        failure: Failure,
        output: ResponseOutput,
        credentials: u64,
        others_succeeded: bool,
    ) -> Failure {
        // A token that has been renewed does not answer for the old one's refusal.
        if std::mem::replace(&mut self.credentials, credentials) != credentials {
            self.history = History::default();
        }
        // Every request passes through the relay, so no retry of the client's is a hidden cost.
        self.history.record_output(output, false);
        // The client gives its own second chances, so none is added here.
        let circumstances = Circumstances {
            has_worked: false,
            others_succeeded,
        };
        let (failure, revision) = self.history.revise(failure, circumstances);
        self.revision = revision;
        failure
    }

    /// A request has finished. Tells whether that ends an outage.
    pub(super) fn close(&mut self) -> bool {
        self.history = History::default();
        self.is_given_up = false;
        self.client_failure_count = 0;
        self.failed_at.take().is_some()
    }
}
