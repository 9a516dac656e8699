//! A fork, or a prompt that is repeated in another session, supersedes the original's retry.

use std::time::{Duration, SystemTime};

use super::budget::Budget;
use super::continuation::TAKEN_OVER;
use super::{
    Audience, Flag, Handover, IndexedTask, PromptFingerprint, Reason, Reply, Role, Thread,
};
use crate::retry::{Phase, Record};
use crate::store::{ScopeId, Store};

/// The host records a prompt as soon as its hooks have returned, unless one of them blocks it.
const PROMPT_RECORD_TIMEOUT: Duration = Duration::from_secs(30);

const CANCELLED_NOTICE: &str =
    "secondwind cancelled the retry of this task in the original session";

const SAME_TEXT_NOTICE: &str = "secondwind cancels the retry of this task in the original session, unless the attachments differ";

impl<S: Store> Budget<'_, S> {
    /// Adds this budget's task to the index, before the backoff of its failure.
    ///
    /// A program's task is left out: it may run one prompt in many sessions, and awaits each result.
    pub(super) fn index_task(&self, thread: &mut dyn Thread) {
        if (self.turn.role == Role::Review && !thread.is_review())
            || thread.standing().audience != Audience::Person
        {
            return;
        }
        let session = self.turn.session_scope();
        let task = IndexedTask::new(self.scope.id(), session, thread.read_task_prompts());
        if let Err(error) = self.recovery.tasks.insert(&task) {
            log::warn!("cannot index the task, so no other session can supersede it: {error}");
        }
    }

    /// Cancels the retries that this user prompt takes over from other sessions.
    pub(super) fn supersede_other_sessions(&self, thread: &mut dyn Thread) -> Reply {
        let tasks = self.list_other_sessions_tasks();
        if tasks.is_empty() {
            return Reply::Nothing;
        }
        let Some(origin) = thread.read_prompt_origin() else {
            return Reply::Nothing;
        };
        let (mut superseded, others): (Vec<_>, Vec<_>) =
            (tasks.into_iter()).partition(|task| task.is_superseded_by(&origin));
        superseded.retain(|task| self.supersede(task.scope()));
        let is_comparing = self.start_comparison(others, origin.fingerprint, thread);
        let notice = match (superseded.is_empty(), is_comparing) {
            (true, false) => return Reply::Nothing,
            (true, true) => SAME_TEXT_NOTICE,
            (false, _) => CANCELLED_NOTICE,
        };
        if thread.is_review() {
            return Reply::Notice(notice.to_owned());
        }
        Reply::Brief {
            notice: Some(notice.to_owned()),
            note: TAKEN_OVER,
        }
    }

    /// Starts a follower if any of `tasks` is retrying the text of `prompt`, and returns whether it did.
    fn start_comparison(
        &self,
        mut tasks: Vec<IndexedTask>,
        prompt: PromptFingerprint,
        thread: &mut dyn Thread,
    ) -> bool {
        tasks.retain(|task| task.has_same_text(&prompt) && self.has_retry(task.scope()));
        for task in &tasks {
            if let Err(error) = self.recovery.flags.raise(task.scope(), Flag::Comparing) {
                log::warn!(
                    "the original session's retry will not wait for the comparison: {error}"
                );
            }
        }
        !tasks.is_empty()
            && thread.spawn_follower(&Handover::compare_attachments(prompt, self.now()))
    }

    /// Delays a retry that is due until a follower has decided whether it is superseded.
    pub(super) fn wait_for_comparison(&self) {
        let is_decided = || (!self.is_up(Flag::Comparing)).then_some(());
        if self.poll(PROMPT_RECORD_TIMEOUT, is_decided).is_none() {
            self.lower(Flag::Comparing);
        }
    }

    /// Waits until the host has recorded `prompt`, which arrived at `arrival_time`, and cancels the
    /// retries of other sessions that have both its text and its attachments.
    pub(super) fn supersede_if_repeated(
        &self,
        prompt: PromptFingerprint,
        arrival_time: SystemTime,
        thread: &mut dyn Thread,
    ) {
        let read_hash = || thread.read_attachments_hash(arrival_time);
        let prompt = (self.poll(PROMPT_RECORD_TIMEOUT, read_hash))
            .map_or(prompt, |hash| prompt.with_attachments(hash));
        for task in self.list_other_sessions_tasks() {
            if task.is_repeated_by(&prompt) {
                self.supersede(task.scope());
            }
            if task.has_same_text(&prompt) {
                self.recovery.flags.lower(task.scope(), Flag::Comparing);
            }
        }
    }

    fn list_other_sessions_tasks(&self) -> Vec<IndexedTask> {
        let mut tasks = self.recovery.tasks.list();
        tasks.retain(|task| !task.is_in_session(self.turn.session_scope()));
        tasks
    }

    /// Whether the budget `id` has a retry, or may have one that the store is too busy to show.
    fn has_retry(&self, id: ScopeId) -> bool {
        let budget = self.recovery.budget(self.turn, id, self.scope.policy());
        budget.is_up(Flag::Failing)
            && (budget.record()).map_or(true, |record| record.as_ref().is_some_and(is_failing))
    }

    /// Cancels the retry of the budget `id`, and returns whether it had one.
    fn supersede(&self, id: ScopeId) -> bool {
        let flags = self.recovery.flags;
        if !flags.is_up(id, Flag::Failing) {
            return false;
        }
        // Set first, since the original's hook reads it as soon as it sees the cancellation.
        if let Err(error) = flags.raise(id, Flag::Superseded) {
            log::warn!("the original session's turn will not be interrupted: {error}");
        }
        match self.recovery.cancel_if(id, Reason::Superseded, is_failing) {
            Ok(record) => record.is_some(),
            Err(error) => {
                log::warn!("cannot cancel the original session's retry: {error}");
                // Without this flag, its continuation is vetoed on arrival.
                flags.lower(id, Flag::Known)
            }
        }
    }

    /// Interrupts a turn whose task was superseded. Otherwise the host's own retry would resume it.
    pub(super) fn interrupt_if_superseded(&self, thread: &mut dyn Thread) {
        let is_cancelled = |record: Record| record.phase == Phase::Cancelled;
        if self.is_up(Flag::Superseded) && self.record().ok().flatten().is_some_and(is_cancelled) {
            thread.interrupt_turn();
        }
    }
}

/// The request of an admitted retry is in flight, and must not be retried if it fails.
fn is_failing(record: &Record) -> bool {
    record.is_pending() || record.phase == Phase::Admitted
}
