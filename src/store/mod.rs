//! Where retry budgets and gates are kept.
//!
//! A store is a map with an atomic compare-and-swap, and has no retry logic. The state machines are
//! implemented once, on top of it.

#[cfg(feature = "sqlite")]
pub(crate) mod database;
pub(crate) mod gate;
mod memory;
pub(crate) mod record;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

pub use memory::MemoryStore;
#[cfg(feature = "redis")]
pub use redis::RedisStore;
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;

use record::Record;

/// A map from scopes to records. Each method is atomic.
pub trait Store {
    /// The record of `id`.
    fn load(&self, id: ScopeId) -> Result<Option<Record>, StoreError>;

    /// Replaces the record of `id` with `new` if it still equals `old`, and returns whether it did.
    /// `None` represents no record.
    fn swap(
        &self,
        id: ScopeId,
        old: Option<&Record>,
        new: Option<&Record>,
    ) -> Result<bool, StoreError>;

    /// Every record whose [`expires`](Record::expires) is not after `now`.
    fn expired(&self, now: SystemTime) -> Result<Vec<(ScopeId, Record)>, StoreError>;

    /// Whether a call can wait for a disk, a network or another process.
    fn may_block(&self) -> bool {
        true
    }
}

macro_rules! forward_store {
    ($($pointer:ty),*) => {$(
        impl<S: Store + ?Sized> Store for $pointer {
            fn load(&self, id: ScopeId) -> Result<Option<Record>, StoreError> {
                (**self).load(id)
            }

            fn swap(
                &self,
                id: ScopeId,
                old: Option<&Record>,
                new: Option<&Record>,
            ) -> Result<bool, StoreError> {
                (**self).swap(id, old, new)
            }

            fn expired(&self, now: SystemTime) -> Result<Vec<(ScopeId, Record)>, StoreError> {
                (**self).expired(now)
            }

            fn may_block(&self) -> bool {
                (**self).may_block()
            }
        }
    )*};
}

forward_store!(&S, Box<S>, Rc<S>, Arc<S>);

/// Optimistic concurrency: loads the record, applies `change`, and repeats if the swap conflicts.
///
/// `change` sees an expired record as none.
pub(crate) fn update<T, E: From<StoreError>>(
    store: &impl Store,
    id: ScopeId,
    now: SystemTime,
    change: impl Fn(&mut Option<Record>) -> Result<T, E>,
) -> Result<T, E> {
    // A lost race means that another writer won, so only a broken store reaches this bound.
    for _ in 0..10_000 {
        let stored = store.load(id)?;
        let current = stored.as_ref().filter(|record| now < record.expires);
        let mut next = current.cloned();
        let outcome = change(&mut next)?;
        if next.as_ref() == current || store.swap(id, stored.as_ref(), next.as_ref())? {
            return Ok(outcome);
        }
    }
    Err(StoreError::Busy.into())
}

/// Why a store could not be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Another process kept the store locked.
    #[error("the retry store is locked by another process")]
    Busy,
    /// A later release wrote the store, so it is left untouched.
    #[error("the retry store has format {0}, which is newer than this release; upgrade secondwind")]
    Newer(u32),
    /// The file is another program's database, so it is left untouched.
    #[error(
        "the retry store's file is another program's database; give the store a file of its own"
    )]
    Foreign,
    /// Any other error, with the backend's message.
    #[error("the retry store cannot be used: {0}")]
    Unavailable(String),
}

#[cfg(any(feature = "sqlite", feature = "redis"))]
impl StoreError {
    fn unavailable(error: impl std::error::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

/// The key of a scope or a gate. It displays as hexadecimal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId(pub [u8; 32]);

impl ScopeId {
    /// The SHA-256 of `parts`, so that the store never sees the names themselves.
    pub fn of(parts: &[&str]) -> Self {
        use sha2::Digest;

        let mut hasher = sha2::Sha256::new();
        for part in parts {
            hasher.update((part.len() as u64).to_le_bytes());
            hasher.update(part);
        }
        Self(hasher.finalize().into())
    }
}

impl fmt::Display for ScopeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
