//! The name of a job.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::RecordsError;
use crate::clock::{between, later};

const RANDOM_BITS: u32 = 16;

/// `job-` and 15 hex digits: the millisecond of creation, then chance. Newer ids sort later.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct JobId(u64);

impl JobId {
    /// A new id for a job created at `now`.
    pub fn new(now: SystemTime) -> Self {
        let millis = u64::try_from(between(SystemTime::UNIX_EPOCH, now).as_millis());
        Self(millis.unwrap_or_default() << RANDOM_BITS | fastrand::u64(..1 << RANDOM_BITS))
    }

    pub(crate) fn created(self) -> SystemTime {
        let millis = Duration::from_millis(self.0 >> RANDOM_BITS);
        later(SystemTime::UNIX_EPOCH, millis)
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "job-{:015x}", self.0)
    }
}

impl FromStr for JobId {
    type Err = RecordsError;

    fn from_str(text: &str) -> Result<Self, RecordsError> {
        let digits = text.strip_prefix("job-");
        let id = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
        id.map(Self)
            .ok_or_else(|| RecordsError::NotFound(text.to_owned()))
    }
}

impl TryFrom<String> for JobId {
    type Error = RecordsError;

    fn try_from(text: String) -> Result<Self, RecordsError> {
        text.parse()
    }
}

impl From<JobId> for String {
    fn from(id: JobId) -> Self {
        id.to_string()
    }
}
