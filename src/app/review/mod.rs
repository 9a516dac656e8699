//! What a reviewer found, and the formats that it is printed in.

mod answer;
mod assessment;
mod coverage;
mod files;
mod finding;
mod format;
mod parts;

pub use answer::{NotAReview, schema};
pub use assessment::{Assessment, Correctness};
pub use coverage::{
    AnsweredPart, Covered, PART_BYTES_MAX, PendingPart, ReviewPlan, Uncovered, list_files,
};
pub use files::{FileCoverage, FileStatus};
pub use finding::{Finding, Location, Priority};
pub use format::{Format, Report, disarm, stale_notice};
pub use parts::{Part, split_change};
