//! Flags, which tell a healthy event that the store holds nothing for it, without opening the store.

use std::io;

use crate::store::ScopeId;

/// What a flag says of the budget, message, model or session that it is raised for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flag {
    /// The store has a record of this budget.
    Known,
    /// No request has completed since this budget's last failure.
    Failing,
    /// The thread's goal was active at that failure, so only the failure can have blocked it.
    Goal,
    /// The user has written into the failing turn. If it goes on, it has a budget of its own.
    Addressed,
    /// Our queued message began this turn. A prompt that lost the race for that comes after one request.
    Ahead,
    /// The newest failure was a compaction's, so the turn's own prompt may be still to come.
    Compacting,
    /// The retry was called off after it had left, and may yet begin a turn.
    Recalled,
    /// A prompt in another session has taken this budget's task over.
    Superseded,
    /// A prompt in another session has the text of this budget's task, and a follower is comparing
    /// their attachments.
    Comparing,
    /// The store was too busy to hear of the newest failure, so its record is of an older one.
    Unrecorded,
    /// The thread is set to the backup model, and a follower will set it back.
    Switched,
    /// This message is on its way into the running turn.
    Steered,
    /// This message is in the thread's queue.
    Queued,
    /// This message is on its way to a sub-agent's parent.
    ForParent,
    /// A sub-agent of this session has stopped, and its parent has not heard from us yet.
    ChildStopped,
    /// Someone is waiting for this model.
    Down,
    /// The user has paused recovery for this session, or under [`ScopeId::default`] for all.
    Paused,
}

/// Flags that all processes share. Each call is one atomic step.
pub trait Flags {
    /// Raises `flag`.
    fn raise(&self, id: ScopeId, flag: Flag) -> io::Result<()>;

    /// Lowers `flag`, and tells whether it was up.
    fn lower(&self, id: ScopeId, flag: Flag) -> bool;

    /// Whether `flag` is up.
    fn is_up(&self, id: ScopeId, flag: Flag) -> bool;

    /// Whether the user has paused recovery for `session`.
    fn is_paused(&self, session: ScopeId) -> bool {
        [ScopeId::default(), session]
            .into_iter()
            .any(|id| self.is_up(id, Flag::Paused))
    }
}

/// Lowers the flags of the budget `id`, and tells whether it was known.
pub(super) fn forget(flags: &dyn Flags, id: ScopeId) -> bool {
    let was_known = flags.lower(id, Flag::Known);
    if was_known {
        for flag in [
            Flag::Failing,
            Flag::Goal,
            Flag::Addressed,
            Flag::Ahead,
            Flag::Compacting,
            Flag::Recalled,
            Flag::Superseded,
            Flag::Comparing,
            Flag::Unrecorded,
        ] {
            flags.lower(id, flag);
        }
    }
    was_known
}
