//! The gate that a call waits at, if any.

use std::time::Duration;

use crate::gate::Gate;
use crate::store::{MemoryStore, ScopeId, Store};

/// An outage [gate](crate::gate) for [calls](crate::Retry::gate) to share.
///
/// Retries wait at it. First attempts pass, unless it is made a circuit breaker by
/// [`holding_first_tries`](Self::holding_first_tries) or [`failing_fast`](Self::failing_fast).
#[derive(Debug, Clone)]
#[must_use]
pub struct SharedGate<S, F = NoRefusal> {
    gate_config: GateConfig<S>,
    refusal: F,
}

/// A gate together with its store.
#[derive(Debug, Clone)]
pub struct GateConfig<S> {
    store: S,
    id: ScopeId,
    min_probe_interval: Option<Duration>,
    pub(super) is_breaker: bool,
}

/// Marks a call without a gate.
#[derive(Debug, Clone, Copy)]
pub struct NoGate;

/// Marks a gate that rejects no first attempt.
#[derive(Debug, Clone, Copy)]
pub struct NoRefusal;

/// [`NoGate`] or a [`SharedGate`].
pub trait Gating {
    /// The store that holds the gate.
    type Store: Store;
    /// Builds the error for a first attempt that the gate rejects.
    type Refusal;

    /// The gate, if there is one.
    fn get_config(&self) -> Option<&GateConfig<Self::Store>>;

    /// Splits it into the gate's configuration and its refusal.
    fn open(self) -> (Option<GateConfig<Self::Store>>, Self::Refusal);
}

/// The error, if any, for a first attempt at a tripped gate.
pub trait Refusal<E> {
    /// `None` if the attempt is to wait.
    fn error(self, next_probe_in: Duration) -> Option<E>;
}

impl<S: Store> SharedGate<S> {
    /// The gate `id` in `store`. No budget in that store may have the same id.
    pub fn new(store: S, id: ScopeId) -> Self {
        let gate_config = GateConfig {
            store,
            id,
            min_probe_interval: None,
            is_breaker: false,
        };
        Self {
            gate_config,
            refusal: NoRefusal,
        }
    }

    /// Also queues first attempts after five consecutive failures. The retry timeout bounds that
    /// wait.
    pub fn holding_first_tries(mut self) -> Self {
        self.gate_config.is_breaker = true;
        self
    }

    /// Rejects first attempts after five consecutive failures, except for one probe per interval.
    ///
    /// `error` gets the time until the next probe. The reason is [`GiveUp::Shut`](crate::GiveUp::Shut).
    pub fn failing_fast<E, F: FnOnce(Duration) -> E>(self, error: F) -> SharedGate<S, F> {
        SharedGate {
            gate_config: self.holding_first_tries().gate_config,
            refusal: error,
        }
    }
}

impl<S, F> SharedGate<S, F> {
    /// Sets the minimum interval between two probes. See [`Gate::with_gap`].
    pub fn with_gap(mut self, min_probe_interval: Duration) -> Self {
        self.gate_config.min_probe_interval = Some(min_probe_interval);
        self
    }
}

impl<S: Store> GateConfig<S> {
    pub(super) fn gate(&self) -> Gate<'_, S> {
        let gate = Gate::new(&self.store, self.id);
        self.min_probe_interval
            .map_or(gate, |gap| gate.with_gap(gap))
    }

    #[cfg(feature = "tokio")]
    pub(super) fn may_block(&self) -> bool {
        self.store.may_block()
    }
}

impl Gating for NoGate {
    type Store = MemoryStore;
    type Refusal = NoRefusal;

    #[inline]
    fn get_config(&self) -> Option<&GateConfig<MemoryStore>> {
        None
    }

    fn open(self) -> (Option<GateConfig<MemoryStore>>, NoRefusal) {
        (None, NoRefusal)
    }
}

impl<S: Store, F> Gating for SharedGate<S, F> {
    type Store = S;
    type Refusal = F;

    fn get_config(&self) -> Option<&GateConfig<S>> {
        Some(&self.gate_config)
    }

    fn open(self) -> (Option<GateConfig<S>>, F) {
        (Some(self.gate_config), self.refusal)
    }
}

impl<E> Refusal<E> for NoRefusal {
    fn error(self, _: Duration) -> Option<E> {
        None
    }
}

impl<E, F: FnOnce(Duration) -> E> Refusal<E> for F {
    fn error(self, next_probe_in: Duration) -> Option<E> {
        Some(self(next_probe_in))
    }
}
