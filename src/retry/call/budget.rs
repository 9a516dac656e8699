//! Where the retries of a call are counted.

use std::time::Duration;

use crate::retry::Policy;
use crate::store::{MemoryStore, ScopeId, Store};

/// A budget that is opened lazily, to keep the success path cheap.
pub trait Budget {
    /// The store that holds the retry count.
    type Store: Store;

    /// Whether other calls share the budget, so that this call's success must be recorded.
    const IS_SHARED: bool;

    /// The store, the scope in it, and `policy` as it applies there.
    fn open(self, policy: Policy) -> (Self::Store, ScopeId, Policy);
}

/// A budget that is private to one call.
#[derive(Debug, Clone, Copy)]
pub struct Own;

/// A budget that is shared with other calls.
#[derive(Debug, Clone)]
pub struct Shared<S> {
    pub(super) store: S,
    pub(super) scope: ScopeId,
}

impl Budget for Own {
    type Store = MemoryStore;

    const IS_SHARED: bool = false;

    fn open(self, policy: Policy) -> (MemoryStore, ScopeId, Policy) {
        // The record must not expire during the call, however slow the attempts are.
        let policy = policy.with_ttl(Duration::MAX);
        (MemoryStore::new(), ScopeId::default(), policy)
    }
}

impl<S: Store> Budget for Shared<S> {
    type Store = S;

    const IS_SHARED: bool = true;

    fn open(self, policy: Policy) -> (S, ScopeId, Policy) {
        (self.store, self.scope, policy)
    }
}
