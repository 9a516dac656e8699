//! Memory that takes over from a store on disk, so that a full or read-only disk ends no retrying.

use std::cell::OnceCell;
use std::time::SystemTime;

use crate::retry::Record;
use crate::store::{MemoryStore, ScopeId, SqliteStore, Store, StoreError};

/// Empty until the store on disk fails, and used in its place from then on.
#[derive(Debug, Default)]
pub(super) struct Spare(OnceCell<MemoryStore>);

/// A store on disk, with its spare.
pub(super) struct WithSpare<'a> {
    disk: &'a SqliteStore,
    spare: &'a Spare,
}

impl Spare {
    pub(super) fn behind<'a>(&'a self, disk: &'a SqliteStore) -> WithSpare<'a> {
        WithSpare { disk, spare: self }
    }

    /// Takes over if `error` is one that lasts. Another process's lock does not.
    pub(super) fn take_over(&self, error: &StoreError) -> Option<&MemoryStore> {
        (*error != StoreError::Busy).then(|| {
            log::warn!("keeping retries in memory from now on: {error}");
            self.0.get_or_init(MemoryStore::new)
        })
    }
}

impl WithSpare<'_> {
    fn with<T>(&self, act: impl Fn(&dyn Store) -> Result<T, StoreError>) -> Result<T, StoreError> {
        match self.spare.0.get() {
            Some(memory) => act(memory),
            None => {
                act(self.disk).or_else(|error| act(self.spare.take_over(&error).ok_or(error)?))
            }
        }
    }
}

impl Store for WithSpare<'_> {
    fn load(&self, id: ScopeId) -> Result<Option<Record>, StoreError> {
        self.with(|store| store.load(id))
    }

    fn swap(
        &self,
        id: ScopeId,
        old: Option<&Record>,
        new: Option<&Record>,
    ) -> Result<bool, StoreError> {
        self.with(|store| store.swap(id, old, new))
    }

    fn expired(&self, now: SystemTime) -> Result<Vec<(ScopeId, Record)>, StoreError> {
        self.with(|store| store.expired(now))
    }
}
