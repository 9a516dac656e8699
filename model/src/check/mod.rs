//! The judges. Each reads the trace of one session or job, and none asks a driver what it thinks.

mod consent;
mod grounds;
mod jobs;
mod limits;
mod liveness;
mod story;

use std::collections::BTreeSet;
use std::fmt;

use self::story::Story;
use crate::trace::Entry;
use crate::world::Plan;

/// A promise that the drivers keep.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Invariant {
    /// Attempts never exceed the budget.
    WithinBudget,
    /// No retry comes before a hint, or before a usage limit resets.
    NotBeforeHint,
    /// Under a goal, an empty reply is waited out before the next turn starts.
    SilenceIsPaced,
    /// No wait outlasts patience.
    NotAfterDeadline,
    /// No permanent failure is retried, but for the backup's, and once each an opted-in usage limit
    /// and a 401 in a thread that has worked.
    NoPermanentRetry,
    /// A failure gets at most one continuation.
    OneContinuation,
    /// No continuation reaches the model after a cancel, an interrupt, a newer prompt or a completed request.
    UserHasLastWord,
    /// Nothing continues a failure that a program was told of, or that a person has had time to act on.
    ToldMeansOwned,
    /// A parent is never asked to resume a sub-agent that it has had time to replace.
    OneChild,
    /// No message of the user's is vetoed, no reviewer is given another task, and neither a veto nor a rerun ends a turn that is at work.
    UserWorkSurvives,
    /// Work moves to the backup at most once, and only as the settings allow.
    OneFallback,
    /// Only a goal that this very failure blocked is restored.
    OnlyOwnGoal,
    /// A turn that has produced anything is never run again from its start.
    NoReplayOfWork,
    /// `retryable` agrees with the replay guard.
    RetryableIsSafe,
    /// No review starts on a pin that has moved, and none is called current unless its pin held.
    CurrentMeansPinned,
    /// A review has a verdict only if the model read and answered every part, and no finding is lost.
    VerdictCoversChange,
    /// A prompt that follows a failed turn learns of the failure.
    CutShortIsTold,
    /// Work ends with a failure only where the design says so.
    WorkFinishes,
    /// Work that goes on does not leave its goal blocked.
    GoalSurvives,
    /// Every failure that ends work ends in a record.
    LossIsRecorded,
    /// Every recorded reason is true, and nothing is recorded as given up that then went on.
    RecordIsTrue,
    /// Every process ends.
    ProcessesEnd,
}

/// A broken promise.
#[derive(Debug, Clone, Copy)]
pub struct Violation {
    /// Which.
    pub invariant: Invariant,
    pub(crate) entry: usize,
    reason: &'static str,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is broken: {}", self.invariant, self.reason)
    }
}

/// On failure, the index of the entry at fault, and why.
type Verdict = Result<(), (usize, &'static str)>;
type Checker = fn(&Story<'_>) -> Verdict;

const CHECKERS: [(Invariant, Checker); 22] = [
    (Invariant::WithinBudget, limits::budget),
    (Invariant::NotBeforeHint, limits::hint),
    (Invariant::NotAfterDeadline, limits::deadline),
    (Invariant::NoPermanentRetry, limits::permanence),
    (Invariant::OneFallback, limits::fallback),
    (Invariant::OneContinuation, consent::once),
    (Invariant::UserHasLastWord, consent::last_word),
    (Invariant::ToldMeansOwned, consent::ownership),
    (Invariant::OneChild, consent::one_child),
    (Invariant::UserWorkSurvives, consent::harmless),
    (Invariant::SilenceIsPaced, limits::pace),
    (Invariant::GoalSurvives, liveness::goal_survives),
    (Invariant::LossIsRecorded, liveness::recorded),
    (Invariant::RecordIsTrue, liveness::truthful),
    (Invariant::OnlyOwnGoal, consent::goal),
    (Invariant::NoReplayOfWork, jobs::replay),
    (Invariant::RetryableIsSafe, jobs::retryable),
    (Invariant::CurrentMeansPinned, jobs::current),
    (Invariant::VerdictCoversChange, jobs::check_coverage),
    (Invariant::CutShortIsTold, liveness::told),
    (Invariant::WorkFinishes, liveness::finishes),
    (Invariant::ProcessesEnd, liveness::ends),
];

impl Invariant {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        CHECKERS.into_iter().map(|(invariant, _)| invariant)
    }
}

/// The invariants that broke, and all that had a chance to.
pub(crate) fn all(plan: &Plan, trace: &[Entry]) -> (Vec<Violation>, BTreeSet<Invariant>) {
    let (mut violations, mut demanded) = (Vec::new(), BTreeSet::new());
    for story in (0..plan.actors.len()).map(|actor| Story::new(plan, trace, actor)) {
        for (invariant, check) in CHECKERS {
            if let Err((entry, reason)) = check(&story) {
                violations.push(Violation {
                    invariant,
                    entry,
                    reason,
                });
            }
            demanded.extend(story.was_demanded.take().then_some(invariant));
        }
    }
    (violations, demanded)
}
