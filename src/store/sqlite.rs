//! A store that processes share.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::{Connection, params};

use super::database::{Database, from_json, readable, to_json};
use super::{Record, ScopeId, Store, StoreError};
use crate::clock::between;

const SCHEMA: &str = "
    CREATE TABLE scopes (id BLOB PRIMARY KEY, expires INTEGER NOT NULL, record TEXT NOT NULL) WITHOUT ROWID;
    CREATE INDEX scopes_by_expiry ON scopes (expires);
";

/// A store in a SQLite file, which survives any process being killed at any point.
///
/// A corrupt file is copied to `*.corrupt` and rebuilt empty. Another program's database, and a
/// store that a later release wrote, are left untouched. A record that cannot be decoded counts as
/// missing. Writes are not flushed, so a power cut may lose the last of them.
#[derive(Debug, Clone)]
pub struct SqliteStore(Database);

impl SqliteStore {
    /// The store at `path`. The first write creates the file; its directory must exist.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(Database::new(path.into(), SCHEMA, &[]))
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The record of every scope, expired or not.
    pub fn records(&self) -> Result<Vec<(ScopeId, Record)>, StoreError> {
        let mut records = self.select_expiring_by(i64::MAX)?;
        records.retain(|(_, record)| record.gate.is_none());
        Ok(records)
    }

    /// The id of every [gate](crate::gate::Gate), expired or not.
    pub fn gates(&self) -> Result<Vec<ScopeId>, StoreError> {
        let records = self.select_expiring_by(i64::MAX)?.into_iter();
        Ok(records
            .filter_map(|(id, record)| record.gate.map(|_| id))
            .collect())
    }

    fn select_expiring_by(&self, nanos: i64) -> Result<Vec<(ScopeId, Record)>, StoreError> {
        self.0.read(|connection| {
            let mut query =
                connection.prepare("SELECT id, record FROM scopes WHERE expires <= ?1")?;
            query
                .query_map([nanos], |row| {
                    Ok((ScopeId(row.get(0)?), from_json(row, 1)?))
                })?
                .filter_map(|row| readable(row).transpose())
                .collect()
        })
    }
}

impl Store for SqliteStore {
    fn load(&self, id: ScopeId) -> Result<Option<Record>, StoreError> {
        self.0.read(|connection| select_record(connection, id))
    }

    fn swap(
        &self,
        id: ScopeId,
        old: Option<&Record>,
        new: Option<&Record>,
    ) -> Result<bool, StoreError> {
        self.0.write(|connection| {
            if select_record(connection, id)?.as_ref() != old {
                return Ok(false);
            }
            match new {
                Some(record) => connection.execute(
                    "INSERT OR REPLACE INTO scopes VALUES (?1, ?2, ?3)",
                    params![id.0, to_unix_nanos(record.expires), to_json(record)?],
                ),
                None => connection.execute("DELETE FROM scopes WHERE id = ?1", [id.0]),
            }?;
            Ok(true)
        })
    }

    fn expired(&self, now: SystemTime) -> Result<Vec<(ScopeId, Record)>, StoreError> {
        self.select_expiring_by(to_unix_nanos(now))
    }
}

fn select_record(connection: &Connection, id: ScopeId) -> rusqlite::Result<Option<Record>> {
    let query = "SELECT record FROM scopes WHERE id = ?1";
    readable(connection.query_row(query, [id.0], |row| from_json(row, 0)))
}

fn to_unix_nanos(time: SystemTime) -> i64 {
    i64::try_from(between(SystemTime::UNIX_EPOCH, time).as_nanos()).unwrap_or(i64::MAX)
}
