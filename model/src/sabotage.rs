//! Deliberate defects, which show that each checker can fail.

use crate::Invariant;

/// A defect in what the drivers are given: their policy, a port, or the events that reach them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sabotage {
    /// The policy allows more retries than the settings do.
    GenerousBudget,
    /// Every sleep ends early.
    HastyClock,
    /// The policy has more patience than the settings do.
    EndlessPatience,
    /// Every error is classified as transient.
    Optimism,
    /// Every continuation is sent twice.
    Echo,
    /// Every continuation is admitted.
    OpenGate,
    /// A program seems to be a person.
    Gatecrasher,
    /// The turn is let fail, and a follower does the waiting.
    UnseenWait,
    /// A continuation for a new turn comes late, and lands in whichever turn is running.
    Barge,
    /// Any message with our words is taken for ours.
    Possessive,
    /// Every turn seems to have failed, as soon as a follower looks.
    Doomsayer,
    /// The journal keeps nothing.
    Amnesia,
    /// No goal seems active.
    HiddenGoal,
    /// The store forgets that the backup was used.
    ForgottenFallback,
    /// Every goal seems active.
    EagerGoal,
    /// A prompt is never told of the failure before it.
    Silence,
    /// A job is not told of the work that its turns do.
    ConcealedWork,
    /// A review's pin is checked against a copy that never changes.
    BlindGuard,
    /// The later parts of a review are answered without a request.
    SkippedPart,
    /// The policy never retries.
    NeverRetry,
    /// A driver's sleep never ends.
    Coma,
    /// A fork does not name its original session.
    HiddenFork,
    /// A review's prompt seems to be one of the main thread.
    HiddenReview,
    /// A sub-agent's hook does not see an Esc in its parent.
    IgnoredEscape,
}

impl Sabotage {
    /// Each sabotage, with the invariant that it breaks.
    pub const ALL: [(Self, Invariant); 27] = [
        (Self::GenerousBudget, Invariant::WithinBudget),
        (Self::HastyClock, Invariant::NotBeforeHint),
        (Self::EndlessPatience, Invariant::NotAfterDeadline),
        (Self::Optimism, Invariant::NoPermanentRetry),
        (Self::Echo, Invariant::OneContinuation),
        (Self::OpenGate, Invariant::UserHasLastWord),
        (Self::Gatecrasher, Invariant::ToldMeansOwned),
        (Self::UnseenWait, Invariant::ToldMeansOwned),
        (Self::UnseenWait, Invariant::OneChild),
        (Self::Barge, Invariant::UserWorkSurvives),
        (Self::Possessive, Invariant::UserWorkSurvives),
        (Self::Doomsayer, Invariant::RecordIsTrue),
        (Self::Amnesia, Invariant::LossIsRecorded),
        (Self::HiddenGoal, Invariant::GoalSurvives),
        (Self::HastyClock, Invariant::SilenceIsPaced),
        (Self::ForgottenFallback, Invariant::OneFallback),
        (Self::EagerGoal, Invariant::OnlyOwnGoal),
        (Self::Silence, Invariant::CutShortIsTold),
        (Self::ConcealedWork, Invariant::NoReplayOfWork),
        (Self::ConcealedWork, Invariant::RetryableIsSafe),
        (Self::BlindGuard, Invariant::CurrentMeansPinned),
        (Self::SkippedPart, Invariant::VerdictCoversChange),
        (Self::NeverRetry, Invariant::WorkFinishes),
        (Self::HiddenFork, Invariant::ToldMeansOwned),
        (Self::HiddenReview, Invariant::UserWorkSurvives),
        (Self::IgnoredEscape, Invariant::UserHasLastWord),
        (Self::Coma, Invariant::ProcessesEnd),
    ];
}
