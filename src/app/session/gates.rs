//! The outage gates that sessions, jobs and the relay share.

use std::time::{Duration, SystemTime};

use super::{Flag, Flags};
use crate::gate::Gate;
use crate::retry::Waiting;
use crate::store::{ScopeId, Store};

/// What an outage is of.
#[derive(Debug, Clone, Copy)]
pub struct GateKey<'a> {
    /// The id of the model provider.
    pub provider: &'a str,
    /// The model.
    pub model: &'a str,
}

/// The gates, with a flag for each model so that a healthy request need not open their store.
pub struct Gates<'a, S> {
    /// Where the gates are kept.
    pub store: &'a S,
    /// Where their flags are.
    pub flags: &'a dyn Flags,
    /// The least time between two probes of one outage.
    pub probe_gap: Duration,
}

impl<'a, S: Store> Gates<'a, S> {
    /// Moves a wait to the gate of `key`, where a completed request ends it early.
    pub fn join<'w, T: Store>(
        &self,
        waiting: Waiting<'w, T>,
        key: &GateKey<'_>,
        now: SystemTime,
    ) -> Waiting<'w, T, S>
    where
        'a: 'w,
    {
        // Raising the flag also makes the directory that the gate's store is in.
        self.raise(key);
        let waiting = waiting.at(self.gate(key), now);
        // A success in between lowered the flag, and found nobody to release.
        self.raise(key);
        waiting
    }

    /// Notes a completed request to `model`, whose caller `had_failed` before it or not.
    ///
    /// `provider` is asked only if someone may be waiting.
    pub fn completed(
        &self,
        model: &str,
        had_failed: bool,
        provider: impl FnOnce() -> Option<String>,
        now: SystemTime,
    ) {
        // Another provider's model of the same name may have lowered the flag.
        if (self.flags.lower(flag_id(model), Flag::Down) || had_failed)
            && let Some(provider) = &provider()
            && let Err(error) = self.gate(&GateKey { provider, model }).succeeded(now)
        {
            log::warn!("cannot release the waiters for {model}: {error}");
        }
    }

    /// Whether a request on `key` has completed since a wait that began at `time`.
    pub fn succeeded_since(&self, key: &GateKey<'_>, time: SystemTime, now: SystemTime) -> bool {
        let since = |time| self.gate(key).succeeded_since(time, now).unwrap_or(false);
        // A success that lies in the future is an old one, from before the clock was set back.
        since(time) && !since(now)
    }

    fn gate(&self, key: &GateKey<'_>) -> Gate<'a, S> {
        Gate::for_model(self.store, key.provider, key.model).with_gap(self.probe_gap)
    }

    fn raise(&self, key: &GateKey<'_>) {
        if let Err(error) = self.flags.raise(flag_id(key.model), Flag::Down) {
            log::warn!("healthy sessions will not end this wait: {error}");
        }
    }
}

/// A host's events name the model but not the provider.
fn flag_id(model: &str) -> ScopeId {
    ScopeId::of(&["model", model])
}
