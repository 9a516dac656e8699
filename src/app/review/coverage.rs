//! The coverage machine: a change has a verdict only when each of its parts has been answered.
//!
//! ```text
//! ReviewPlan --get_part--> PendingPart --answer--> AnsweredPart
//!     |                                                 |
//!     `------------------ check_coverage <--------------'--> Covered | Uncovered
//! ```

use std::collections::HashSet;

use super::{Assessment, FileCoverage, FileStatus, Part, split_change};
use crate::drift::{Change, Current, FileContent};

/// The largest diff in one prompt: about 30,000 tokens.
pub const PART_BYTES_MAX: usize = 128 << 10;

/// A change, split into parts that each fit one prompt.
#[derive(Debug)]
pub struct ReviewPlan {
    /// Each file, with the status that it has once every part is answered.
    files: Vec<FileCoverage>,
    parts: Vec<Part>,
}

/// A part that a reviewer has yet to answer.
#[derive(Debug, Clone, Copy)]
pub struct PendingPart<'a> {
    plan: &'a ReviewPlan,
    index: usize,
}

/// Proof that a part was answered while its pin held. Only [`PendingPart::answer`] makes one.
#[derive(Debug)]
pub struct AnsweredPart {
    index: usize,
    assessment: Assessment,
}

/// The verdict on a whole change. Only [`ReviewPlan::check_coverage`] makes one.
#[derive(Debug, Clone, PartialEq)]
pub struct Covered {
    assessment: Assessment,
    files: Vec<FileCoverage>,
}

/// What is known of a change that has a part with no current answer.
#[derive(Debug, Clone, PartialEq)]
pub struct Uncovered {
    /// The merged answers of the other parts, if there are any.
    pub assessment: Option<Assessment>,
    /// Each changed file. Those in a part with no answer are unavailable.
    pub files: Vec<FileCoverage>,
    /// Whether every part has an answer, although some are stale.
    pub is_fully_answered: bool,
}

impl ReviewPlan {
    /// Splits `change` into parts of at most `bytes_max` bytes.
    ///
    /// A change with no text gets one empty part, so that the reviewer still judges its file list.
    pub fn new(change: &Change, bytes_max: usize) -> Self {
        let mut parts = split_change(change, bytes_max);
        if parts.is_empty() {
            parts.push(Part::default());
        }
        let files = list_files(change);
        Self { files, parts }
    }

    /// How many parts there are. It is at least 1.
    pub fn get_part_count(&self) -> usize {
        self.parts.len()
    }

    /// The part at `index`, if there is one.
    pub fn get_part(&self, index: usize) -> Option<PendingPart<'_>> {
        (index < self.parts.len()).then_some(PendingPart { plan: self, index })
    }

    /// Merges `answers` into a verdict if there is one for every part.
    ///
    /// `stale_answers` are by part index. They are kept in the error, and never count as coverage.
    pub fn check_coverage(
        &self,
        answers: Vec<AnsweredPart>,
        stale_answers: Vec<(usize, Assessment)>,
    ) -> Result<Covered, Box<Uncovered>> {
        let current: HashSet<_> = answers.iter().map(|answer| answer.index).collect();
        let is_covered = (0..self.parts.len()).all(|index| current.contains(&index));
        let answers = answers.into_iter();
        let mut answers: Vec<_> = (answers.map(|answer| (answer.index, answer.assessment)))
            .chain(stale_answers)
            .collect();
        answers.sort_by_key(|(index, _)| *index);
        let (answered, assessments): (HashSet<_>, Vec<_>) = answers.into_iter().unzip();
        let files = self.mark_unanswered_files(&answered);
        match Assessment::merge(assessments) {
            Some(assessment) if is_covered => Ok(Covered { assessment, files }),
            assessment => Err(Box::new(Uncovered {
                assessment,
                files,
                is_fully_answered: answered.len() == self.parts.len(),
            })),
        }
    }

    fn mark_unanswered_files(&self, answered: &HashSet<usize>) -> Vec<FileCoverage> {
        let unanswered: HashSet<_> = (self.parts.iter().enumerate())
            .filter(|(index, _)| !answered.contains(index))
            .flat_map(|(_, part)| &part.paths)
            .collect();
        let mut files = self.files.clone();
        for file in (files.iter_mut()).filter(|file| unanswered.contains(&file.path)) {
            file.status = FileStatus::Unavailable;
            file.reason = Some("the reviewer did not answer the part that holds it".to_owned());
        }
        files
    }
}

/// Each file of `change`, with the status that it has after a successful review.
pub fn list_files(change: &Change) -> Vec<FileCoverage> {
    let files = change.files.iter().map(|file| {
        let (status, reason) = match &file.content {
            FileContent::Text(_) => (FileStatus::Reviewed, None),
            FileContent::Excluded => (FileStatus::Excluded, None),
            FileContent::Binary => (FileStatus::Binary, None),
            FileContent::Unavailable(reason) => (FileStatus::Unavailable, Some(reason.clone())),
        };
        let path = file.path.clone();
        FileCoverage {
            path,
            status,
            reason,
        }
    });
    files.collect()
}

impl<'a> PendingPart<'a> {
    /// Its index in the plan.
    pub const fn get_index(self) -> usize {
        self.index
    }

    /// How many parts the plan has.
    pub fn get_part_count(self) -> usize {
        self.plan.get_part_count()
    }

    /// The diff that its prompt must hold.
    pub fn get_diff(self) -> &'a str {
        &self.plan.parts[self.index].diff
    }

    /// Every changed file, in this part or not.
    pub fn get_changed_files(self) -> &'a [FileCoverage] {
        &self.plan.files
    }

    /// Accepts the reviewer's `assessment`, which the drift machine has found current.
    pub fn answer(self, assessment: Current<Assessment>) -> AnsweredPart {
        AnsweredPart {
            index: self.index,
            assessment: assessment.into_findings(),
        }
    }
}

impl Covered {
    /// The merged assessment, and each changed file.
    pub fn into_parts(self) -> (Assessment, Vec<FileCoverage>) {
        (self.assessment, self.files)
    }
}
