//! Keeps jobs' threads out of the user's way.
//!
//! Codex takes any app-server's thread for an interactive one, so `codex resume --last` would open
//! it in place of the user's session. It passes over archived threads.

use crate::app::disk::records::{Records, ThreadKey, Unarchived};
use crate::app::host::codex::protocol::{ItemsView, ThreadArchive, TurnsList};
use crate::app::host::codex::rpc::{Client, RpcError};

/// Archives the thread of `job`. If that fails, a later job tries again.
pub(super) fn own(client: &mut Client, records: &Records, job: ThreadKey, thread_id: &str) {
    match client.request(&ThreadArchive { thread_id }) {
        Ok(_) => records.forget_unarchived(job),
        Err(error) => log::warn!("cannot archive the thread of {job}: {error}"),
    }
}

/// Archives the threads that ended jobs have left behind, as one does that is killed.
///
/// Codex refuses while another process has the thread open.
pub(super) fn strays(client: &mut Client, records: &Records) {
    for (job, stray) in records.unarchived() {
        match is_as_left(client, &stray) {
            Ok(true) => own(client, records, job, &stray.thread_id),
            // The user has gone on with it, so it is now a session of theirs.
            Ok(false) => records.forget_unarchived(job),
            // It may be in another `CODEX_HOME`.
            Err(error) => log::warn!("cannot read the thread of {job}: {error}"),
        }
    }
}

fn is_as_left(client: &mut Client, stray: &Unarchived) -> Result<bool, RpcError> {
    let newest = client.request(&TurnsList {
        thread_id: &stray.thread_id,
        limit: 1,
        items_view: ItemsView::NotLoaded,
    })?;
    Ok(newest.data.iter().all(|turn| turn.id == stray.turn_id))
}
