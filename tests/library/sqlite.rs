//! The SQLite store's file: missing, corrupt, newer, locked, and in format 1.

use std::assert_matches;
use std::fs;
use std::path::PathBuf;

use rusqlite::Connection;
use rusqlite::config::DbConfig;
use secondwind::gate::Gate;
use secondwind::retry::{Scope, Ticket};
use secondwind::store::{ScopeId, SqliteStore, Store, StoreError};
use secondwind::{GiveUp, Policy};
use serde_json::Value;
use tempfile::TempDir;

use crate::fixture::{
    CONSTANT_BACKOFF, ID, TRANSIENT, at, complete_wait, create_expiring_record, retry,
};

pub(crate) const CORRUPT_CONTENT: &str = "Whatever this file once was, it is not a database now.";

/// A store of format 1, as SQL. Every later release must read it.
const FORMAT_1: &str = r#"
    CREATE TABLE scopes (id BLOB PRIMARY KEY, expires INTEGER NOT NULL, record TEXT NOT NULL) WITHOUT ROWID;
    CREATE INDEX scopes_by_expiry ON scopes (expires);
    INSERT INTO scopes VALUES (
        x'0707070707070707070707070707070707070707070707070707070707070707',
        3710000000000,
        json('{
            "retries": 1, "streak": 1, "reports": 1, "class": "server", "phase": "due",
            "due": {"secs_since_epoch": 110, "nanos_since_epoch": 0},
            "expires": {"secs_since_epoch": 3710, "nanos_since_epoch": 0},
            "run": 5, "stage": "primary", "epoch": 9, "ticket": 9,
            "outage": {
                "since": {"secs_since_epoch": 100, "nanos_since_epoch": 0},
                "waited": {"secs": 10, "nanos": 0},
                "awaited_reset": false
            }
        }')
    );
    PRAGMA user_version = 1;
"#;

/// A store in a directory of its own.
pub(crate) struct TempStore {
    pub(crate) store: SqliteStore,
    directory: TempDir,
}

impl TempStore {
    pub(crate) fn new() -> Self {
        let directory = TempDir::new().unwrap();
        let store = SqliteStore::new(directory.path().join("retries.db"));
        Self { store, directory }
    }

    /// Runs `sql` as another program would.
    pub(crate) fn execute(&self, sql: &str) -> Connection {
        let connection = Connection::open(self.store.path()).unwrap();
        connection.execute_batch(sql).unwrap();
        connection
    }

    pub(crate) fn get_backup_path(&self) -> PathBuf {
        self.directory.path().join("retries.corrupt")
    }

    fn claim(&self) -> Result<u32, GiveUp> {
        let failed = Scope::new(&self.store, ID, &CONSTANT_BACKOFF).fail(TRANSIENT, Ticket(1));
        Ok(failed.claim(at(200))?.number())
    }

    /// The database and its write-ahead log.
    fn read_files(&self) -> [Vec<u8>; 2] {
        ["db", "db-wal"]
            .map(|end| fs::read(self.store.path().with_extension(end)).unwrap_or_default())
    }
}

/// Whether `superset` equals `subset`, apart from fields that `subset` lacks.
fn is_json_superset(superset: &Value, subset: &Value) -> bool {
    match subset.as_object() {
        Some(fields) => fields
            .iter()
            .all(|(name, subset)| is_json_superset(&superset[name], subset)),
        None => superset == subset,
    }
}

#[test]
fn reading_and_first_time_successes_create_no_file() {
    let temp_store = TempStore::new();
    assert_eq!(
        (temp_store.store.load(ID), temp_store.store.records()),
        (Ok(None), Ok(vec![]))
    );
    let retry = Policy::default().retry(|| Ok::<_, ()>(1));
    assert_eq!(retry.shared(&temp_store.store, ID).call(), Ok(1));
    assert_eq!(fs::read_dir(&temp_store.directory).unwrap().count(), 0);
}

#[test]
fn a_missing_directory_allows_no_retry() {
    let temp_store = TempStore::new();
    fs::remove_dir(&temp_store.directory).unwrap();
    assert_matches!(
        temp_store.claim(),
        Err(GiveUp::Store(StoreError::Unavailable(_)))
    );
}

#[test]
fn every_field_of_the_first_release_is_still_read_and_written() {
    let (written, pinned) = (TempStore::new(), TempStore::new());
    let scope = Scope::new(&written.store, ID, &CONSTANT_BACKOFF);
    let (failed, _) = scope.report(TRANSIENT, Ticket(9), 5, at(100)).unwrap();
    complete_wait(failed, 100).hand_over(at(110)).unwrap();
    pinned.execute(FORMAT_1);

    let query = "SELECT record FROM scopes";
    let text: String = pinned
        .execute("")
        .query_row(query, [], |row| row.get(0))
        .unwrap();
    for temp_store in [&pinned, &written] {
        let record = serde_json::to_value(temp_store.store.load(ID).unwrap()).unwrap();
        assert!(
            is_json_superset(&record, &text.parse().unwrap()),
            "{record}"
        );
    }
    assert_eq!(pinned.claim(), Ok(2));
    let id = written
        .execute("")
        .pragma_query_value(None, "application_id", |row| row.get(0));
    assert_eq!(id, Ok(0x7377_4c92), "later releases know the file by this");
}

#[test]
fn gates_and_scopes_are_listed_apart() {
    let temp_store = TempStore::new();
    let gate = Gate::for_model(&temp_store.store, "provider", "model");
    gate.failed(at(0)).unwrap();
    temp_store.claim().unwrap();
    assert_eq!(temp_store.store.gates(), Ok(vec![gate.id()]));
    assert_matches!(temp_store.store.records().unwrap()[..], [(ID, _)]);
}

#[test]
fn an_id_is_the_sha_256_of_its_parts_and_their_lengths() {
    let expected = "43ee655579de01ca739b3f95c1c2d3f46d353b2c0df818064ea594506cdb2617";
    assert_eq!(ScopeId::of(&["ab", "c"]).to_string(), expected);
    assert_ne!(ScopeId::of(&["a", "bc"]).to_string(), expected);
}

#[test]
fn a_file_that_is_no_database_is_backed_up_and_counting_restarts() {
    let temp_store = TempStore::new();
    fs::write(temp_store.store.path(), CORRUPT_CONTENT).unwrap();
    assert_eq!((temp_store.claim(), temp_store.claim()), (Ok(1), Ok(2)));
    assert_eq!(
        fs::read_to_string(temp_store.get_backup_path()).unwrap(),
        CORRUPT_CONTENT
    );
}

#[test]
fn a_row_that_cannot_be_decoded_counts_as_missing_and_affects_no_other() {
    for damage in ["'{'", "x'00'", "CAST(x'ff' AS TEXT)"] {
        let temp_store = TempStore::new();
        temp_store.execute(&format!("{FORMAT_1} UPDATE scopes SET record = {damage}"));
        let (other, record) = (ScopeId::default(), create_expiring_record(at(1)));
        assert_eq!(temp_store.store.swap(other, None, Some(&record)), Ok(true));
        assert_eq!(
            temp_store.store.records(),
            Ok(vec![(other, record.clone())])
        );
        assert_eq!(temp_store.claim(), Ok(1), "{damage}");
        assert_eq!(temp_store.store.load(other), Ok(Some(record)));
        assert!(!temp_store.get_backup_path().exists());
    }
}

#[test]
fn a_corrupt_store_is_backed_up_with_what_its_log_held() {
    let temp_store = TempStore::new();
    temp_store.claim().unwrap();
    let _open = temp_store.execute("PRAGMA journal_mode = WAL; ALTER TABLE scopes RENAME TO kept");
    assert_eq!(temp_store.claim(), Ok(1));
    let copy = Connection::open(temp_store.get_backup_path()).unwrap();
    assert_eq!(
        copy.query_row("SELECT count(*) FROM kept", [], |row| row.get(0)),
        Ok(1)
    );
}

#[test]
fn another_programs_database_is_left_byte_for_byte() {
    let notes = "CREATE TABLE notes (note); INSERT INTO notes VALUES (1)";
    for setup in [
        "",
        "PRAGMA user_version = 1",
        "PRAGMA user_version = 7",
        "PRAGMA application_id = 5",
        "PRAGMA journal_mode = WAL",
        "CREATE TABLE scopes (id, expires, record); PRAGMA user_version = 1",
    ] {
        for is_cut_short in [false, true] {
            let temp_store = TempStore::new();
            let owner = temp_store.execute(&format!("{setup}; {notes}"));
            owner
                .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
                .unwrap();
            drop(owner);
            if is_cut_short {
                fs::write(temp_store.store.path(), &temp_store.read_files()[0][..4096]).unwrap();
            }
            let before = temp_store.read_files();
            assert_eq!(
                temp_store.claim(),
                Err(StoreError::Foreign.into()),
                "{setup}"
            );
            assert!(temp_store.read_files() == before, "{setup}");
        }
    }
}

#[test]
fn a_file_that_was_truncated_is_rebuilt() {
    for length in [0, 50, 5000] {
        let temp_store = TempStore::new();
        temp_store.execute(FORMAT_1);
        let bytes = fs::read(temp_store.store.path()).unwrap();
        fs::write(temp_store.store.path(), &bytes[..length]).unwrap();
        assert_eq!(temp_store.claim(), Ok(1), "{length}");
    }
}

#[test]
fn a_newer_format_allows_no_retry_and_is_left_byte_for_byte() {
    let temp_store = TempStore::new();
    temp_store.claim().unwrap();
    temp_store.execute("CREATE TABLE budgets (anything); PRAGMA user_version = 2");
    let before = fs::read(temp_store.store.path()).unwrap();

    let newer = StoreError::Newer(2);
    assert_eq!(
        temp_store
            .store
            .swap(ID, None, Some(&create_expiring_record(at(1)))),
        Err(newer.clone())
    );
    assert_eq!(temp_store.store.expired(at(1)), Err(newer.clone()));
    assert_eq!(temp_store.claim(), Err(newer.into()));
    assert_eq!(fs::read(temp_store.store.path()).unwrap(), before);
    assert!(!temp_store.get_backup_path().exists());
}

#[test]
fn a_locked_file_is_busy_and_loses_nothing() {
    let temp_store = TempStore::new();
    retry(
        Scope::new(&temp_store.store, ID, &CONSTANT_BACKOFF).fail(TRANSIENT, Ticket(9)),
        0,
    );
    let holder = temp_store.execute("BEGIN EXCLUSIVE");
    assert_eq!(temp_store.claim(), Err(StoreError::Busy.into()));
    drop(holder);
    assert_eq!(temp_store.claim(), Ok(2));
}
