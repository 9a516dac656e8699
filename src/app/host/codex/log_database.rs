//! Codex's log database: the only record of output that began but was never finished.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{env, fs, thread};

use rusqlite::{Connection, OpenFlags};
use toml_edit::DocumentMut;

/// Codex writes its buffered log rows every ten seconds.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(12);

const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Codex logs under this target when an output item starts, and when it finishes.
const OUTPUT_TARGET: &str = "codex_core::stream_events_utils";

/// Whether Codex logged model output for `thread_id` after `start_time`.
///
/// Blocks until the rows up to `end_time` are written, for at most [`FLUSH_TIMEOUT`] after it.
pub(super) fn has_logged_output(
    codex_home: &Path,
    thread_id: &str,
    start_time: SystemTime,
    end_time: SystemTime,
) -> rusqlite::Result<bool> {
    let path = find_directory(codex_home).join("logs_2.sqlite");
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut statement = connection.prepare(
        "SELECT ifnull(max(target = ?2), 0), ifnull(max(ts + ts_nanos / 1e9 > ?4), 0) FROM logs \
         WHERE thread_id = ?1 AND ts + ts_nanos / 1e9 > ?3",
    )?;
    let [start_seconds, end_seconds] = [start_time, end_time]
        .map(|time| (time.duration_since(UNIX_EPOCH).unwrap_or_default()).as_secs_f64());
    let deadline =
        Instant::now() + FLUSH_TIMEOUT.saturating_sub(end_time.elapsed().unwrap_or_default());
    loop {
        let (has_output, is_flushed): (bool, bool) = statement.query_row(
            (thread_id, OUTPUT_TARGET, start_seconds, end_seconds),
            |row| row.try_into(),
        )?;
        if has_output || is_flushed || Instant::now() >= deadline {
            return Ok(has_output);
        }
        thread::sleep(POLL_INTERVAL);
    }
}

/// The directory of Codex's databases: `sqlite_home`, `CODEX_SQLITE_HOME`, or else `codex_home`.
fn find_directory(codex_home: &Path) -> PathBuf {
    let read_setting = || {
        let config = fs::read_to_string(codex_home.join("config.toml")).ok()?;
        let config: DocumentMut = config.parse().ok()?;
        Some(codex_home.join(config.get("sqlite_home")?.as_str()?))
    };
    read_setting()
        .or_else(|| env::var_os("CODEX_SQLITE_HOME").map(PathBuf::from))
        .unwrap_or_else(|| codex_home.to_owned())
}
