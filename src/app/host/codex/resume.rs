//! Going on, at the user's request, with work that was given up.

use std::path::Path;

use super::link::{RETRY_ID, SessionLink};
use super::protocol::{QueueStart, ThreadOverrides, ThreadResume};
use super::rpc::RpcError;
use super::transcript::{Ending, Tail, ThreadMeta};
use crate::app::session::continuation;

/// What became of a request to go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resumption {
    /// The session is open, and has been told to go on.
    Told,
    /// The session is closed. A job can finish its work.
    Closed,
}

/// Why a session's work cannot be continued.
#[derive(Debug, thiserror::Error)]
pub enum ResumeError {
    /// Its newest turn ended well.
    #[error("its last turn did not fail, so there is nothing to continue")]
    Finished,
    /// It is open, and its newest turn has not failed.
    #[error("the session is open, and its last turn has not failed; go on in the session itself")]
    InUse,
    /// It is a sub-agent or a review.
    #[error("it is a child thread; ask its parent session to resume it")]
    Child,
    /// It belongs to a host that takes no message from outside.
    #[error("only the session itself can go on; send it a prompt")]
    OtherHost,
    /// Codex could not be reached.
    #[error(transparent)]
    Codex(#[from] RpcError),
}

/// Continues the session `id` if it is open. With `had_goal`, the failure blocked its active goal.
pub fn resume(
    codex_home: &Path,
    id: &str,
    transcript: &Path,
    had_goal: bool,
) -> Result<Resumption, ResumeError> {
    let mut link = SessionLink::new(codex_home.to_owned(), id.to_owned());
    let ending = read_unfinished_ending(transcript)?;
    if !is_open(&mut link, id)? {
        return Ok(Resumption::Closed);
    }
    if !accepts_continuation(&mut link, ending) {
        return Err(ResumeError::InUse);
    }
    // An active goal starts a turn by itself, but only in the process that is told of it.
    if had_goal && link.restore_goal() && link.is_on_daemon() {
        return Ok(Resumption::Told);
    }
    link.enqueue(RETRY_ID, continuation::TEXT)?;
    if ending == Some(Ending::Interrupted) {
        let start = QueueStart {
            thread_id: id,
            queued_submission_id: None,
        };
        // The refusal is harmless if the continuation has already left the queue.
        if let Err(error) = link.request(&start)
            && link.dequeue(&[RETRY_ID.to_owned()])?
        {
            return Err(error.into());
        }
    }
    Ok(Resumption::Told)
}

/// Whether [`resume`] would accept the session `id`. It sends the session no input.
pub fn is_resumable(codex_home: &Path, id: &str, transcript: &Path) -> bool {
    let mut link = SessionLink::new(codex_home.to_owned(), id.to_owned());
    read_unfinished_ending(transcript).is_ok_and(|ending| {
        accepts_continuation(&mut link, ending) || matches!(is_open(&mut link, id), Ok(false))
    })
}

/// Returns how the newest turn ended, unless it completed or the thread is a child.
fn read_unfinished_ending(transcript: &Path) -> Result<Option<Ending>, ResumeError> {
    if ThreadMeta::read(transcript).is_some_and(|meta| meta.is_child()) {
        return Err(ResumeError::Child);
    }
    match Tail::recent(transcript).newest_ending() {
        Some(Ending::Completed) => Err(ResumeError::Finished),
        ending => Ok(ending),
    }
}

/// Whether an open session can be continued after `ending`. An interrupt pauses the queue, and only
/// the process that owns the thread can start it again.
fn accepts_continuation(link: &mut SessionLink, ending: Option<Ending>) -> bool {
    ending == Some(Ending::Failed) || (ending == Some(Ending::Interrupted) && link.is_on_daemon())
}

/// Codex lets one process at a time load a thread, so trying is the way to find out.
fn is_open(link: &mut SessionLink, thread_id: &str) -> Result<bool, RpcError> {
    if link.is_on_daemon() {
        return Ok(true);
    }
    let overrides = ThreadOverrides::default();
    match link.request(&ThreadResume {
        thread_id,
        exclude_turns: true,
        cwd: None,
        overrides,
    }) {
        Ok(_) => Ok(false),
        Err(RpcError::Refused { message, .. }) if message.contains("active writer") => Ok(true),
        Err(error) => Err(error),
    }
}
