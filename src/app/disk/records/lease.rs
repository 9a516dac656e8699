//! A worker's hold on its job.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use super::{JobId, JobRecord, LOCK, RECORD, Records, RecordsError, SNAPSHOT, SPARE, failed};
use crate::os::append_private;

/// Room for the last record of nearly any job, in case the disk fills up while it runs.
const SPARE_BYTES: usize = 128 << 10;

/// Marks a job as alive until it is dropped, or its process ends in any way.
///
/// The lock is shared, so that a worker can take it up before its parent lets go. No pid is
/// kept, so none that was reused can be mistaken for the worker's.
#[derive(Debug)]
pub struct Lease {
    pub(crate) records: Records,
    id: JobId,
    _lock: File,
}

impl Lease {
    pub(super) fn take(records: &Records, id: JobId) -> Result<Self, RecordsError> {
        let path = records.path(id, LOCK);
        let lock = File::create(&path).map_err(failed(&path))?;
        lock.lock_shared().map_err(failed(&path))?;
        Ok(Self {
            records: records.clone(),
            id,
            _lock: lock,
        })
    }

    /// The job.
    pub fn id(&self) -> JobId {
        self.id
    }

    /// The place for the job's snapshot, which is deleted when the job ends.
    pub fn snapshot_dir(&self) -> PathBuf {
        self.records.path(self.id, SNAPSHOT)
    }

    /// The directory for files from the base of a review, which is deleted when the job ends.
    pub(crate) fn get_base_directory(&self) -> PathBuf {
        self.records.get_base_directory(self.id)
    }

    /// Stores the job's last record, in the room set aside for it if there is no other.
    pub fn finish(&self, record: &JobRecord) -> Result<(), RecordsError> {
        self.records.close(record).or_else(|error| {
            self.write_into_spare(record).map_err(|_| error)?;
            self.records.remove_working_files(self.id);
            Ok(())
        })
    }

    pub(super) fn set_room_aside(&self) {
        let path = self.records.path(self.id, SPARE);
        let filled =
            append_private(&path).and_then(|mut file| file.write_all(&vec![0; SPARE_BYTES]));
        if let Err(error) = filled {
            log::warn!(
                "cannot set room aside for the last record of {}: {error}",
                self.id
            );
            let _ = fs::remove_file(path);
        }
    }

    /// Overwrites blocks that the file already has, so that no other writer can take them first.
    fn write_into_spare(&self, record: &JobRecord) -> io::Result<()> {
        let (path, json) = (
            self.records.path(self.id, SPARE),
            serde_json::to_vec(record)?,
        );
        let mut file = File::options().write(true).open(&path)?;
        file.write_all(&json)?;
        file.set_len(json.len() as u64)?;
        drop(file);
        fs::rename(path, self.records.path(self.id, RECORD))
    }
}
