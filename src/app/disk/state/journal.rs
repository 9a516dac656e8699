//! The newest outcomes, and running totals.

use std::path::PathBuf;
use std::time::Duration;

use rusqlite::{Connection, params};
use serde::Serialize;

use super::notify;
use crate::FailureClass;
use crate::app::session::{Entry, Handling, Journal};
use crate::clock::between;
use crate::store::database::{Database, from_json, readable, to_json};
use crate::store::{ScopeId, StoreError};

const SCHEMA: &str = "
    CREATE TABLE entries (number INTEGER PRIMARY KEY, scope BLOB NOT NULL, entry TEXT NOT NULL);
    CREATE TABLE totals (saved INTEGER NOT NULL, given_up INTEGER NOT NULL);
    INSERT INTO totals VALUES (0, 0);
";

const KEPT_ENTRIES: u32 = 500;

/// A wait from this length up runs the notify command.
const LONG_WAIT: Duration = Duration::from_mins(2);

/// Two followers of one turn can both see it fail, and one line says it all.
const REPEAT_WINDOW: Duration = Duration::from_millis(500);

/// The journal in its SQLite file.
#[derive(Debug)]
pub struct JournalFile<'a> {
    database: Database,
    notify: &'a [String],
}

/// Counts over the journal's whole life.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    /// Turns that finished after retries.
    pub saved: u32,
    /// Turns that were lost to a failure.
    pub given_up: u32,
}

impl<'a> JournalFile<'a> {
    pub(super) fn new(path: PathBuf, notify: &'a [String]) -> Self {
        Self {
            database: Database::new(path, SCHEMA, &[]),
            notify,
        }
    }

    /// The entries that are kept, newest first.
    pub fn entries(&self) -> Result<Vec<(ScopeId, Entry)>, StoreError> {
        self.database.read(|connection| {
            let mut query =
                connection.prepare("SELECT scope, entry FROM entries ORDER BY number DESC")?;
            query
                .query_map([], |row| Ok((ScopeId(row.get(0)?), from_json(row, 1)?)))?
                .filter_map(|row| readable(row).transpose())
                .collect()
        })
    }

    /// The totals.
    pub fn totals(&self) -> Result<Totals, StoreError> {
        self.database.read(|connection| {
            let totals = |row: &rusqlite::Row<'_>| {
                Ok(Totals {
                    saved: row.get(0)?,
                    given_up: row.get(1)?,
                })
            };
            connection.query_row("SELECT saved, given_up FROM totals", [], totals)
        })
    }
}

impl Journal for JournalFile<'_> {
    fn waiting(&self, class: FailureClass, delay: Duration) {
        if delay >= LONG_WAIT {
            let minutes = delay.as_secs().div_ceil(60);
            notify::run(
                self.notify,
                "long-wait",
                &format!("secondwind is waiting {minutes} min to retry ({class})"),
            );
        }
    }

    fn correct(&self, scope: ScopeId, entry: Entry) {
        let update = "UPDATE entries SET entry = ?2 WHERE number = (SELECT max(number) FROM entries WHERE scope = ?1)";
        let write = |connection: &Connection| {
            connection.execute(update, params![scope.0, to_json(&entry)?])
        };
        if let Err(error) = self.database.write(write) {
            log::warn!("cannot write to the journal: {error}");
        }
    }

    fn last(&self, scope: ScopeId) -> Option<Entry> {
        self.database
            .read(|connection| last(connection, scope))
            .ok()?
    }

    fn record(&self, scope: ScopeId, entry: Entry) {
        let gave_up = matches!(entry.outcome, Handling::Stopped(reason) if reason.is_news());
        let is_new = self.database.write(|connection| {
            let repeats = |old: Entry| {
                Entry {
                    at: entry.at,
                    ..old
                } == entry
                    && between(old.at, entry.at) < REPEAT_WINDOW
            };
            if last(connection, scope)?.is_some_and(repeats) {
                return Ok(false);
            }
            connection.execute(
                "INSERT INTO entries (scope, entry) VALUES (?1, ?2)",
                params![scope.0, to_json(&entry)?],
            )?;
            connection.execute(
                "DELETE FROM entries WHERE number <= last_insert_rowid() - ?1",
                [KEPT_ENTRIES],
            )?;
            let counts = [entry.outcome == Handling::Saved, gave_up];
            connection.execute(
                "UPDATE totals SET saved = saved + ?1, given_up = given_up + ?2",
                counts,
            )?;
            Ok(true)
        });
        let is_new = is_new.inspect_err(|error| log::warn!("cannot write to the journal: {error}"));
        if gave_up && is_new.unwrap_or(true) {
            notify::run(self.notify, "gave-up", &format!("secondwind {entry}"));
        }
    }
}

fn last(connection: &Connection, scope: ScopeId) -> rusqlite::Result<Option<Entry>> {
    let query = "SELECT entry FROM entries WHERE scope = ?1 ORDER BY number DESC LIMIT 1";
    readable(connection.query_row(query, [scope.0], |row| from_json(row, 0)))
}
