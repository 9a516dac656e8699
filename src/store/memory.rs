//! A store for the threads of one process.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::SystemTime;

use super::{Record, ScopeId, Store, StoreError};

type Records = BTreeMap<ScopeId, Record>;

/// A store in memory. Clones share it. It allocates nothing until it is written to or cloned.
#[derive(Debug, Default)]
pub struct MemoryStore(OnceLock<Arc<Mutex<Records>>>);

impl MemoryStore {
    /// An empty store.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    fn get_shared_records(&self) -> &Arc<Mutex<Records>> {
        self.0.get_or_init(Arc::default)
    }

    fn lock_records(&self) -> MutexGuard<'_, Records> {
        self.get_shared_records()
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Clone for MemoryStore {
    fn clone(&self) -> Self {
        Self(Arc::clone(self.get_shared_records()).into())
    }
}

impl Store for MemoryStore {
    fn load(&self, id: ScopeId) -> Result<Option<Record>, StoreError> {
        Ok(self
            .0
            .get()
            .and_then(|_| self.lock_records().get(&id).cloned()))
    }

    fn swap(
        &self,
        id: ScopeId,
        old: Option<&Record>,
        new: Option<&Record>,
    ) -> Result<bool, StoreError> {
        let mut records = self.lock_records();
        if records.get(&id) != old {
            return Ok(false);
        }
        match new {
            Some(record) => records.insert(id, record.clone()),
            None => records.remove(&id),
        };
        Ok(true)
    }

    fn expired(&self, now: SystemTime) -> Result<Vec<(ScopeId, Record)>, StoreError> {
        let records = self.lock_records();
        let expired = records.iter().filter(|(_, record)| record.expires <= now);
        Ok(expired.map(|(id, record)| (*id, record.clone())).collect())
    }

    fn may_block(&self) -> bool {
        false
    }
}
