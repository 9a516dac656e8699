//! A versioned SQLite file that creates, migrates and repairs itself.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::Type;
use rusqlite::{Connection, Error, ErrorCode, Row, TransactionBehavior};

use super::{ScopeId, StoreError};

/// Writes take well under a millisecond, so a lock held this long is assumed to be stuck.
const BUSY_TIMEOUT: Duration = Duration::from_millis(1500);

#[derive(Debug, Clone)]
pub(crate) struct Database {
    path: PathBuf,
    schema: &'static str,
    migrations: &'static [&'static str],
}

enum DatabaseError {
    Corrupt(Error),
    Other(StoreError),
}

impl Database {
    /// `schema` creates format 1. Files are recognised by its text, so it must never change.
    /// The first of the `migrations` turns format 1 into 2, and so on. Those that a file lacks run
    /// in one transaction, when it is next opened.
    pub(crate) fn new(
        path: PathBuf,
        schema: &'static str,
        migrations: &'static [&'static str],
    ) -> Self {
        Self {
            path,
            schema,
            migrations,
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Runs a query that changes nothing. A file that does not exist reads as empty.
    pub(crate) fn read<T: Default>(
        &self,
        query: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        if !self.path.exists() {
            return Ok(T::default());
        }
        self.run(&|connection| query(connection))
    }

    /// Runs `change` in a transaction that holds the write lock from its start.
    pub(crate) fn write<T>(
        &self,
        change: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        self.run(&|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let outcome = change(&transaction)?;
            transaction.commit().map(|()| outcome)
        })
    }

    fn run<T>(
        &self,
        operation: &dyn Fn(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let attempt = || operation(&mut self.open()?).map_err(DatabaseError::from);
        let mut outcome = attempt();
        if matches!(outcome, Err(DatabaseError::Corrupt(_))) {
            // Recheck under the lock, or two processes would each erase the other's new records.
            let _repair = self.lock_for_repair()?;
            outcome = attempt();
            if matches!(outcome, Err(DatabaseError::Corrupt(_))) {
                outcome = self.back_up_and_reset().and_then(|()| attempt());
            }
        }
        outcome.map_err(|error| match error {
            DatabaseError::Corrupt(error) => StoreError::unavailable(error),
            DatabaseError::Other(error) => error,
        })
    }

    fn open(&self) -> Result<Connection, DatabaseError> {
        let mut connection = self.connect()?;
        // The journal alone survives a killed process. A flush would only protect against power
        // loss, at several times the cost of the whole hook.
        connection.pragma_update(None, "synchronous", "OFF")?;
        // One transaction, so that a partly initialised file is never observed.
        if self.read_format(&*connection.transaction()?)? < self.get_latest_format() {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let scripts = [&self.schema].into_iter().chain(self.migrations);
            for script in scripts.skip(self.read_format(&transaction)? as usize) {
                // A failed script must not count as corruption, which would reset the file.
                (transaction.execute_batch(script))
                    .map_err(|error| DatabaseError::Other(StoreError::unavailable(error)))?;
            }
            transaction.pragma_update(None, "application_id", self.compute_application_id())?;
            transaction.pragma_update(None, "user_version", self.get_latest_format())?;
            transaction.commit()?;
        }
        Ok(connection)
    }

    /// The file's format version, or 0 if it is empty. Fails for a foreign or newer database.
    fn read_format(&self, connection: &Connection) -> Result<u32, DatabaseError> {
        let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        let format = pragma("user_version")?.cast_unsigned();
        let is_owned = match pragma("application_id")? {
            // Release 0.1.0 set no id, so its files are known by their tables.
            0 => {
                let query = "SELECT sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*'";
                let mut query = connection.prepare(query)?;
                let mut objects = query.query_map([], |row| row.get::<_, String>(0))?;
                objects.try_fold(true, |all, sql| {
                    sql.map(|sql| all && format > 0 && self.schema.contains(&sql))
                })?
            }
            id => id == self.compute_application_id(),
        };
        if !is_owned {
            Err(DatabaseError::Other(StoreError::Foreign))
        } else if format > self.get_latest_format() {
            Err(DatabaseError::Other(StoreError::Newer(format)))
        } else {
            Ok(format)
        }
    }

    fn get_latest_format(&self) -> u32 {
        self.migrations.iter().fold(1, |format, _| format + 1)
    }

    /// Differs between schemas, so that no file is mistaken for a corrupt one of another schema.
    fn compute_application_id(&self) -> i32 {
        let [high, low, ..] = ScopeId::of(&[self.schema]).0;
        i32::from_be_bytes([b's', b'w', high, low])
    }

    /// Backs up the file and empties it in place. A new file would share its journal's name with
    /// the old one, and a process that still had that open would treat it as a hot journal.
    fn back_up_and_reset(&self) -> Result<(), DatabaseError> {
        self.verify_ownership()?;
        self.back_up_files()
            .map_err(|error| DatabaseError::Other(StoreError::unavailable(error)))?;
        let connection = self.connect()?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, true)?;
        Ok(connection.execute_batch("VACUUM")?)
    }

    /// Fails if the corrupt database belongs to another program, which must not be reset.
    fn verify_ownership(&self) -> Result<(), DatabaseError> {
        const HEADER_BYTES: u64 = 100;
        if fs::metadata(&self.path).is_ok_and(|file| file.len() < HEADER_BYTES) {
            return Ok(());
        }
        let connection = self.connect()?;
        // With this, SQLite reads what it can of a corrupt file.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA, true)?;
        match self.read_format(&connection) {
            Err(DatabaseError::Corrupt(error))
                if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) =>
            {
                Ok(())
            }
            format => format.map(drop),
        }
    }

    /// Copies the file with its write-ahead log, which holds the newest rows if there is one.
    fn back_up_files(&self) -> io::Result<()> {
        let copy = self.path.with_extension("corrupt");
        fs::copy(&self.path, &copy)?;
        let [log, log_copy] = [&self.path, &copy].map(|path| {
            let mut log = path.clone().into_os_string();
            log.push("-wal");
            PathBuf::from(log)
        });
        if log.exists() {
            fs::copy(log, log_copy)?;
        } else if log_copy.exists() {
            fs::remove_file(log_copy)?;
        }
        Ok(())
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let connection = Connection::open(&self.path)?;
        // Closing would otherwise move another program's write-ahead log into its file.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.busy_timeout(BUSY_TIMEOUT).map(|()| connection)
    }

    fn lock_for_repair(&self) -> Result<File, StoreError> {
        const MAX_ATTEMPTS: u32 = 300;
        let lock =
            File::create(self.path.with_extension("repair")).map_err(StoreError::unavailable)?;
        for _ in 0..MAX_ATTEMPTS {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) => std::thread::sleep(BUSY_TIMEOUT / MAX_ATTEMPTS),
                Err(TryLockError::Error(error)) => return Err(StoreError::unavailable(error)),
            }
        }
        Err(StoreError::Busy)
    }
}

/// Reads a column that holds JSON.
pub(crate) fn from_json<T: serde::de::DeserializeOwned>(
    row: &Row<'_>,
    column: usize,
) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?)
        .map_err(|error| Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| Error::ToSqlConversionFailure(error.into()))
}

/// The row, or `None` if it is missing or undecodable, so that one bad row does not fail a query.
pub(crate) fn readable<T>(row: rusqlite::Result<T>) -> rusqlite::Result<Option<T>> {
    match row {
        Err(
            Error::QueryReturnedNoRows
            | Error::FromSqlConversionFailure(..)
            | Error::InvalidColumnType(..)
            | Error::IntegralValueOutOfRange(..)
            | Error::Utf8Error(..),
        ) => Ok(None),
        row => row.map(Some),
    }
}

impl From<Error> for DatabaseError {
    fn from(error: Error) -> Self {
        match (&error, error.sqlite_error_code()) {
            (_, Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked)) => {
                Self::Other(StoreError::Busy)
            }
            // The statements are fixed, so a plain SQL error means that a table is corrupt.
            (
                _,
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown),
            )
            | (Error::SqlInputError { .. }, _) => Self::Corrupt(error),
            _ => Self::Other(StoreError::unavailable(error)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCHEMA: &str = "CREATE TABLE notes (note TEXT); INSERT INTO notes VALUES ('1')";
    const MIGRATIONS: &[&str] = &[
        "UPDATE notes SET note = note || '2'",
        "UPDATE notes SET note = note || '3'",
    ];

    fn read_note(path: &Path, migrations: &'static [&'static str]) -> Result<String, StoreError> {
        let database = Database::new(path.into(), SCHEMA, migrations);
        database.write(|db| db.query_row("SELECT note FROM notes", [], |row| row.get(0)))
    }

    #[test]
    fn each_migration_runs_once_and_an_older_release_rejects_the_file() -> io::Result<()> {
        let directory = tempfile::tempdir()?;
        let [old, new] = ["old", "new"].map(|name| directory.path().join(name));
        assert_eq!(read_note(&old, &[]), Ok("1".into()));
        assert_eq!(read_note(&old, &MIGRATIONS[..1]), Ok("12".into()));
        for path in [&old, &old, &new] {
            assert_eq!(read_note(path, MIGRATIONS), Ok("123".into()));
        }
        assert_eq!(read_note(&old, &[]), Err(StoreError::Newer(3)));
        Ok(())
    }

    #[test]
    fn a_failed_migration_is_rolled_back() -> io::Result<()> {
        let directory = tempfile::tempdir()?;
        let path = directory.path().join("notes");
        assert_eq!(read_note(&path, &[]), Ok("1".into()));
        assert!(read_note(&path, &["DELETE FROM notes; SELECT json('{')"]).is_err());
        assert_eq!(read_note(&path, &[]), Ok("1".into()));
        Ok(())
    }
}
