//! Finds and opens the thread that a job is to go on with.

mod overrides;

use super::Setup;
use crate::FailureClass;
use crate::app::host::codex::protocol::{
    SourceKind, ThreadArchive, ThreadInfo, ThreadList, ThreadOpened, ThreadOverrides,
    ThreadSortKey, ThreadUnarchive,
};
use crate::app::host::codex::rpc::{Client, RpcError};
use crate::app::job::{Fault, Resume};

/// The number of threads in each page of a listing.
const PAGE_SIZE: u32 = 100;

/// What the newest job on a thread has left there.
pub(crate) struct PastJob {
    pub(crate) is_review: bool,
    /// The user's own model, if the job was cut off with the thread still set to the backup.
    pub(crate) model_to_restore: Option<String>,
}

/// The resumed thread, and whether it is one that jobs keep archived.
pub(super) fn open<'a>(
    client: &mut Client,
    setup: &Setup<'a>,
    which: &Resume,
    mut overrides: ThreadOverrides<'a>,
) -> Result<(ThreadOpened, bool), Fault> {
    let cwd = &*setup.spec.directory.to_string_lossy();
    let thread_id = &match which {
        Resume::Thread(id) => id.clone(),
        Resume::Last => last(client, setup, cwd)?.ok_or_else(|| {
            let message = format!("no thread has run in {cwd}; give a thread's id");
            Fault::new(FailureClass::InvalidRequest, message)
        })?,
    };
    let past = setup.past_jobs.get(thread_id);
    let restored = past.and_then(|past| past.model_to_restore.as_deref());
    if !(overrides.config.as_ref()).is_some_and(|config| config.contains_key("model")) {
        overrides.model = overrides.model.or(restored);
    }
    let was_archived = match client.request(&ThreadUnarchive { thread_id }) {
        Ok(_) => true,
        Err(RpcError::Refused { .. }) => false,
        Err(error) => return Err(error.into()),
    };
    let opened = overrides::resume_thread(client, thread_id, cwd, overrides);
    // Left unarchived, the thread would count as a session of the user's from here on.
    if opened.is_err()
        && was_archived
        && let Err(error) = client.request(&ThreadArchive { thread_id })
    {
        log::warn!("cannot archive thread {thread_id} again: {error}");
    }
    Ok((opened?, was_archived))
}

/// The newest of the user's sessions and `exec` jobs in `cwd`.
fn last(client: &mut Client, setup: &Setup<'_>, cwd: &str) -> Result<Option<String>, RpcError> {
    let mut find_newest = |archived: bool, updated_at_min: i64| {
        let listing = ThreadList {
            cwd,
            limit: PAGE_SIZE,
            sort_key: ThreadSortKey::UpdatedAt,
            source_kinds: &[
                SourceKind::Cli,
                SourceKind::Vscode,
                SourceKind::Exec,
                SourceKind::AppServer,
            ],
            model_providers: &[],
            archived,
        };
        // An archived thread that no job used is one that the user has put away.
        let is_eligible = |thread: &ThreadInfo| {
            (setup.past_jobs.get(&thread.id)).map_or(!archived, |job| !job.is_review)
        };
        // A thread older than `updated_at_min` ends the search, and loses the comparison below.
        client.find_entry(&listing, |thread| {
            thread.updated_at < updated_at_min || is_eligible(thread)
        })
    };
    let active = find_newest(false, i64::MIN)?;
    let updated_at_min = active.as_ref().map_or(i64::MIN, |thread| thread.updated_at);
    let candidates = [active, find_newest(true, updated_at_min)?]
        .into_iter()
        .flatten();
    // The times are whole seconds. Within one, the thread that was made later has the greater id.
    let last = candidates.max_by(|a, b| (a.updated_at, &a.id).cmp(&(b.updated_at, &b.id)));
    Ok(last.map(|thread| thread.id))
}
