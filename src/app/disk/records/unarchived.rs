//! Notes of the threads that jobs have yet to archive. A note outlives a job that is killed.

use std::io::Write;
use std::{fmt, fs};

use serde::{Deserialize, Serialize};

use super::{JobId, Records, RecordsError};
use crate::os::replace_file;

/// Names one thread of a job. A review has one for each part.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ThreadKey {
    pub(crate) job: JobId,
    pub(crate) part_index: usize,
}

impl ThreadKey {
    fn parse(name: &str) -> Option<Self> {
        let (job, part_index) = name.split_once('.').unwrap_or((name, "0"));
        Some(Self {
            job: job.parse().ok()?,
            part_index: part_index.parse().ok()?,
        })
    }
}

impl fmt::Display for ThreadKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.part_index {
            0 => write!(f, "{}", self.job),
            index => write!(f, "{}.{index}", self.job),
        }
    }
}

/// A job's thread, and how far the job has come in it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Unarchived {
    pub(crate) thread_id: String,
    /// The newest turn that the job started.
    pub(crate) turn_id: String,
}

impl Records {
    pub(crate) fn note_unarchived(&self, id: ThreadKey, thread: &Unarchived) {
        let path = self.threads.join(id.to_string());
        if let Err(error) = replace_file(&path, |file| file.write_all(&serde_json::to_vec(thread)?))
        {
            log::warn!("cannot note the thread of {id}: {error}");
        }
    }

    /// A note that stays behind only has its thread looked at again.
    pub(crate) fn forget_unarchived(&self, id: ThreadKey) {
        let _ = fs::remove_file(self.threads.join(id.to_string()));
    }

    /// The readable notes of the jobs that have ended.
    pub(crate) fn unarchived(&self) -> impl Iterator<Item = (ThreadKey, Unarchived)> {
        let entries = fs::read_dir(&self.threads).into_iter().flatten().flatten();
        entries.filter_map(|entry| {
            let id = ThreadKey::parse(entry.file_name().to_str()?)?;
            let record = self.get(id.job);
            if matches!(record, Err(RecordsError::NotFound(_))) {
                self.forget_unarchived(id);
            }
            record.ok().filter(|record| !record.is_active())?;
            let note = fs::read(entry.path()).ok()?;
            Some((id, serde_json::from_slice(&note).ok()?))
        })
    }
}
