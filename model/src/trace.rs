//! What really happened. The world writes it, and the checkers read nothing else.

use std::time::Duration;

use secondwind::app::session::{self, Task};

use crate::world::Fault;

pub(crate) type Trace = Vec<Entry>;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Entry {
    /// True time, which neither a clock jump nor a suspend disturbs.
    pub(crate) at: Duration,
    /// The session that it belongs to, unless it concerns the whole machine.
    pub(crate) actor: Option<usize>,
    pub(crate) event: Event,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Event {
    Mishap(Mishap),
    Leapt(Leap),
    /// A process was still running at the horizon.
    Overran,
    End,

    User(Action),
    /// `secondwind cancel` or `pause` called off the retry of this failure.
    Cancelled(Incident),
    /// `secondwind retry` ended the wait for this failure.
    Hurried(Incident),
    /// The client took the newest failure for final, and ran the task elsewhere.
    Redone,
    /// The host took in a message of the user's, with a note about a failure or without.
    Prompted {
        turn: u32,
        is_told: bool,
    },
    /// A reviewer got its prompt, with a note about the main thread's failure or without.
    ReviewPrompted {
        is_told: bool,
    },

    TurnStarted {
        turn: u32,
        task: Task,
        on_backup: bool,
        /// It is our doing.
        is_retry: bool,
    },
    Progressed,
    Failed(Incident),
    /// Codex retries by itself.
    Retried {
        fell_to_https: bool,
    },
    TurnEnded(Ending),
    Goal(Goal),
    /// The goal starts its next turn.
    GoalGoesOn,

    /// A driver announced a wait.
    Waiting(Duration),
    /// A hook slept over this failure, before it sent anything or returned.
    Held {
        incident: Incident,
        since: Duration,
        until: Duration,
    },
    /// The hook that heard of this failure has returned.
    Released(Incident),
    Sent(Dispatch),
    /// The continuation of this failure went to the model.
    Admitted(Incident),
    Vetoed {
        is_the_user_s: bool,
    },
    Dequeued,
    GoalRestored {
        was: Goal,
    },
    /// A line of the journal, and the failure that its writer was told of.
    Journal(session::Entry, Option<Incident>),

    /// A job's turn begins.
    Attempt {
        from_start: bool,
        on_backup: bool,
    },
    /// A work item has started.
    Touched,
    /// The repository was edited, which `moves` what the review is of or does not.
    Edited {
        edit: Edit,
        moves: bool,
    },
    /// An edit that may spoil a snapshot, or come just too early or too late to.
    EditedDuringCopy(Edit),
    /// The model read what it is to review, and that was the pinned state or was not.
    Read {
        is_pinned: bool,
        is_frozen: bool,
    },
    /// A review has ended. The trace of each part gets one.
    PartsMerged {
        has_verdict: bool,
        has_own_finding: bool,
    },
    Concluded {
        result: Conclusion,
        retryable: bool,
    },
}

/// One failed request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Incident {
    pub(crate) id: u32,
    pub(crate) at: Duration,
    pub(crate) fault: Fault,
    pub(crate) on_backup: bool,
    /// It is the `Stop` hook that hears of it, with a budget for each turn.
    pub(crate) at_stop: bool,
    pub(crate) turn: u32,
    /// Counts what a budget belongs to: a prompt, or one turn of a goal.
    pub(crate) task: u32,
    /// Counts runs of failures with no completed request and no new task between them.
    pub(crate) outage: u32,
}

/// One continuation, as it leaves a driver.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Dispatch {
    pub(crate) route: Route,
    /// The failure that the driver was told of.
    pub(crate) cause: Incident,
    /// When the driver last slept. Nothing can stop a process from being held up after that.
    pub(crate) woke: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    Steer,
    Backup,
    Queue,
    /// A sub-agent's parent is asked to resume it.
    Parent,
    /// The host's review is run again.
    Review,
    /// The `Stop` hook blocks the end of the turn.
    Block,
    /// Claude Code is woken.
    Wake,
    /// A job's next turn, on the user's own model.
    Retry,
    /// A job's immediate replay on the backup.
    Fallback,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edit {
    Write,
    Commit,
    MoveBase,
    DeleteBase,
}

/// What a job told its caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Conclusion {
    Completed,
    Stale,
    Drifted,
    Failed,
    Cancelled,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Finished,
    Failed(Incident),
    /// It ended with a relay's error, or with nothing, for an answer.
    Garbled(Incident),
    Interrupted,
    /// All its input was vetoed.
    Vetoed,
    /// The process that ran it is gone.
    Lost,
    /// We started a review in its place.
    Replaced,
    /// A review that the user had queued started in its place.
    Displaced,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    Absent,
    Active,
    Paused,
    BlockedByModel,
    BlockedByFailure,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Type,
    Queue,
    /// Sends our last message again.
    Resend,
    Review,
    /// Queues a review with Tab.
    QueueReview,
    /// Forks the session, and sends a prompt in the fork.
    Fork,
    Compact,
    Escape,
    Quit,
    Cancel,
    /// `secondwind retry`.
    Hurry,
    Pause,
    Unpause,
    PauseGoal,
    ResumeGoal,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mishap {
    Killed,
    /// The app-server of a job is gone.
    LostBackend,
    Stalled,
    BusyStore,
    LostRequest,
    LostReply,
    DuplicateHook,
    /// Another process wrote to the store between a read and its write.
    LostRace,
    /// The hook was wrong about whether Codex would retry.
    Misjudged,
    FailedCompaction,
    /// The daemon begins to restart.
    Restart,
    /// The end of a turn takes seconds to be stored.
    SlowStore,
}

impl Mishap {
    /// Whether it may cost a turn. No mishap may cost safety.
    pub(crate) fn is_destructive(self) -> bool {
        matches!(
            self,
            Self::Killed | Self::BusyStore | Self::LostRequest | Self::LostReply
        )
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Leap {
    /// The machine sleeps: true time and the wall clock move on, and timers do not.
    Suspend(Duration),
    Forward(Duration),
    Back(Duration),
}
