//! The directory of job records, which only its owner can enter.
//!
//! A job is `ID.json`. While it is active there is also `ID.lock`, which its worker holds, and
//! there may be `ID.spare`, `ID.snapshot`, and the requests `ID.cancel` and `ID.hurry`. Its log is
//! `ID` in the directory `job-logs` beside this one, and a note of its thread is in `job-threads`.

mod id;
mod lease;
mod log;
mod record;
mod unarchived;

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub use self::log::{LogReader, LogWriter};
pub use id::JobId;
pub use lease::Lease;
pub use record::{BackupFailure, JobRecord, Kind, Status};
pub(crate) use unarchived::{ThreadKey, Unarchived};

use self::log::found;
use crate::FailureClass;
use crate::app::disk::Dirs;
use crate::app::disk::settings::Settings;
use crate::app::job::{Fault, Spec};
use crate::clock::between;
use crate::os::{create_private_dir, replace_file};

const RECORD: &str = "json";
const LOCK: &str = "lock";
const CANCEL: &str = "cancel";
const HURRY: &str = "hurry";
const SPARE: &str = "spare";
const SNAPSHOT: &str = "snapshot";

/// A finished job is kept until it is this old, or this many newer ones exist.
const AGE_MAX: Duration = Duration::from_hours(30 * 24);
const COUNT_MAX: usize = 10_000;

/// Why a record cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum RecordsError {
    /// No record has this id.
    #[error("there is no job or retry {0:?}; `secondwind status` lists them")]
    NotFound(String),
    /// The record's format is one that this program does not know.
    #[error("{0} was written by a newer secondwind; upgrade to read it")]
    Newer(JobId),
    /// The file is not a record.
    #[error("the record of {0} is damaged: {1}")]
    Damaged(JobId, serde_json::Error),
    /// The file system failed.
    #[error("cannot use {path:?}: {cause}")]
    Io {
        /// The file or directory.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
}

/// The user's job records. Making this value touches no file.
#[derive(Debug, Clone)]
pub struct Records {
    dir: PathBuf,
    logs: PathBuf,
    threads: PathBuf,
    bases: PathBuf,
}

impl Records {
    /// The records that every shell sees, so never those in a host's plugin directory.
    pub fn new(dirs: &Dirs, settings: &Settings) -> Self {
        let state = settings.state_dir.as_ref().unwrap_or(&dirs.state);
        Self {
            dir: state.join("jobs"),
            logs: state.join("job-logs"),
            threads: state.join("job-threads"),
            bases: state.join("job-bases"),
        }
    }

    /// Records a new job as queued, and clears out old ones.
    pub fn create(&self, spec: &Spec) -> Result<(Lease, JobRecord), RecordsError> {
        create_private_dir(&self.dir).map_err(failed(&self.dir))?;
        let now = SystemTime::now();
        self.prune(now);
        let lease = Lease::take(self, JobId::new(now))?;
        let record = JobRecord::new(lease.id(), spec);
        self.write(&record)?;
        lease.set_room_aside();
        Ok((lease, record))
    }

    /// Takes up a job that its creator still holds.
    pub fn adopt(&self, id: JobId) -> Result<(Lease, JobRecord), RecordsError> {
        Ok((Lease::take(self, id)?, self.read(id)?))
    }

    /// A job's record. If its worker is gone, the job is first marked as failed.
    pub fn get(&self, id: JobId) -> Result<JobRecord, RecordsError> {
        let record = self.read(id)?;
        if !record.is_active() {
            return Ok(record);
        }
        // Opened only to read, so that this works where the state is read-only or the disk is full.
        let path = self.path(id, LOCK);
        let lock = found(File::open(&path)).map_err(failed(&path))?;
        match lock.as_ref().map_or(Ok(()), File::try_lock) {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(record),
            Err(TryLockError::Error(cause)) => return Err(failed(&path)(cause)),
        }
        // The worker may have finished in good order just now.
        let mut record = self.read(id)?;
        if record.is_active() {
            let message = "the job's process ended before the job did";
            record.abort(Fault::new(FailureClass::Unknown, message).into());
        }
        if let Err(error) = self.close(&record) {
            ::log::warn!("cannot mark {id} as ended: {error}");
        }
        Ok(record)
    }

    /// The newest `count` jobs and every active one, newest first. No other record is read.
    pub fn recent(
        &self,
        count: usize,
    ) -> Result<impl Iterator<Item = Result<JobRecord, RecordsError>>, RecordsError> {
        let newest_first = self.index()?.into_iter().rev().enumerate();
        Ok(newest_first
            .filter(move |(rank, (_, is_locked))| *rank < count || *is_locked)
            .map(|(_, (id, _))| self.get(id))
            .filter(|record| !matches!(record, Err(RecordsError::NotFound(_)))))
    }

    /// Starts a job's log.
    pub fn log_writer(&self, id: JobId) -> LogWriter {
        LogWriter::new(self.log_dir(id))
    }

    /// Reads a job's log from its start.
    pub fn log_reader(&self, id: JobId) -> LogReader {
        LogReader::new(self.log_dir(id))
    }

    /// Asks a job's worker to stop.
    pub fn request_cancel(&self, id: JobId) -> Result<(), RecordsError> {
        self.request(id, CANCEL)
    }

    /// Asks a job's worker to end the wait that it is in.
    pub fn request_retry(&self, id: JobId) -> Result<(), RecordsError> {
        self.request(id, HURRY)
    }

    /// Whether a job's worker has been asked to stop.
    pub fn is_cancel_requested(&self, id: JobId) -> bool {
        self.path(id, CANCEL).exists()
    }

    /// Whether a hurry was requested. Each request is told of once.
    pub(crate) fn take_hurry(&self, id: JobId) -> bool {
        fs::remove_file(self.path(id, HURRY)).is_ok()
    }

    fn request(&self, id: JobId, extension: &str) -> Result<(), RecordsError> {
        let path = self.path(id, extension);
        fs::write(&path, "").map_err(failed(&path))
    }

    /// Replaces the record in one step, so that no reader sees half of it.
    pub(crate) fn write(&self, record: &JobRecord) -> Result<(), RecordsError> {
        let path = self.path(record.id, RECORD);
        replace_file(&path, |file| file.write_all(&serde_json::to_vec(record)?))
            .map_err(failed(&path))
    }

    fn read(&self, id: JobId) -> Result<JobRecord, RecordsError> {
        let path = self.path(id, RECORD);
        let bytes = fs::read(&path).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => RecordsError::NotFound(id.to_string()),
            _ => failed(&path)(cause),
        })?;
        let damaged = |cause| RecordsError::Damaged(id, cause);
        let json: serde_json::Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        if json["version"].as_u64() > Some(record::VERSION.into()) {
            return Err(RecordsError::Newer(id));
        }
        serde_json::from_value(json).map_err(damaged)
    }

    /// Stores a job's last record, and removes all else that the job had.
    fn close(&self, record: &JobRecord) -> Result<(), RecordsError> {
        // First, so that a job that is seen to be over has left no copy of the repository.
        let _ = fs::remove_dir_all(self.path(record.id, SNAPSHOT));
        let _ = fs::remove_dir_all(self.get_base_directory(record.id));
        self.write(record)?;
        self.remove_working_files(record.id);
        Ok(())
    }

    /// Also settles the jobs of dead workers, whose snapshots can be large.
    fn prune(&self, now: SystemTime) {
        // If the directory cannot be read, the write that follows will say so.
        let jobs = self.index().unwrap_or_default();
        for (rank, (id, is_locked)) in jobs.into_iter().rev().enumerate() {
            let is_old = rank >= COUNT_MAX || between(id.created(), now) > AGE_MAX;
            if !(is_old || is_locked) {
                continue;
            }
            let is_over = match self.get(id) {
                Ok(record) => !record.is_active(),
                Err(error) => !matches!(error, RecordsError::Newer(_)),
            };
            if is_old && is_over {
                self.remove_working_files(id);
                let _ = fs::remove_dir_all(self.log_dir(id));
                let _ = fs::remove_file(self.path(id, RECORD));
            }
        }
    }

    /// Every job, and whether it has a lock file.
    fn index(&self) -> Result<BTreeMap<JobId, bool>, RecordsError> {
        let mut jobs = BTreeMap::new();
        let entries = found(fs::read_dir(&self.dir)).map_err(failed(&self.dir))?;
        for entry in entries.into_iter().flatten() {
            let name = entry.map_err(failed(&self.dir))?.file_name();
            if let Some((stem, extension)) = name.to_str().and_then(|name| name.split_once('.'))
                && let Ok(id) = stem.parse()
            {
                *jobs.entry(id).or_default() |= extension == LOCK;
            }
        }
        Ok(jobs)
    }

    /// A file that stays behind does no harm, and goes when its job is pruned.
    fn remove_working_files(&self, id: JobId) {
        for extension in [CANCEL, HURRY, SPARE, LOCK] {
            let _ = fs::remove_file(self.path(id, extension));
        }
    }

    /// Creates the directory that holds each running review's base, and returns it.
    pub(crate) fn create_bases_directory(&self) -> io::Result<&Path> {
        create_private_dir(&self.bases).map(|()| &*self.bases)
    }

    fn get_base_directory(&self, id: JobId) -> PathBuf {
        self.bases.join(id.to_string())
    }

    fn log_dir(&self, id: JobId) -> PathBuf {
        self.logs.join(id.to_string())
    }

    fn path(&self, id: JobId, extension: &str) -> PathBuf {
        self.dir.join(format!("{id}.{extension}"))
    }
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> RecordsError {
    |cause| RecordsError::Io {
        path: path.to_owned(),
        cause,
    }
}
