//! One turn on the backup model, and the way back.

use std::time::Duration;

use super::budget::{Budget, hasty};
use super::follow::Duty;
use super::incident::Incident;
use super::{Audience, FailedRequest, Flag, Reach, Reason, Reply, Standing, Task, Thread, Via};
use crate::fallback::{Backup, Candidate, Choice, Model, Selection, Setback, Stage};
use crate::retry::{Due, Phase, Record, Scope};
use crate::store::Store;
use crate::{Failure, FailureClass};

/// A turn stores its model, and a client sends its queued prompt, just after our message arrives.
const SETTLING_TIME: Duration = Duration::from_secs(1);

/// One turn on the backup model.
pub(super) struct Switch {
    backup: Backup,
    /// The model for the turns after it.
    own: Selection,
}

impl Switch {
    pub(super) fn is_immediate(&self) -> bool {
        self.backup.grounds().is_immediate()
    }
}

/// Returns `catalogue` without the models in `excluded`, or `None` if `choice` names one of those.
pub(crate) fn exclude_models(
    mut catalogue: Vec<Candidate>,
    excluded: &[String],
    choice: &Choice,
) -> Option<Vec<Candidate>> {
    if let Choice::Named(name) = choice
        && excluded.contains(name)
    {
        log::warn!("the fallback model {name} is not used: switching to it forces a compaction");
        return None;
    }
    catalogue.retain(|candidate| !excluded.contains(&candidate.model));
    Some(catalogue)
}

impl<S: Store> Budget<'_, S> {
    /// The move to the backup that this failure calls for, if any. It takes a new turn on the daemon.
    pub(super) fn find_backup(
        &self,
        incident: &Incident<'_>,
        record: &Record,
        reach: Reach,
        thread: &mut dyn Thread,
    ) -> Option<Switch> {
        let Standing { audience, task, .. } = incident.standing;
        if (audience, task) != (Audience::Person, Task::Prompt) || reach == Reach::Queue {
            return None;
        }
        let mut own = None;
        let models = || {
            let is_the_failed =
                |own: &Selection| Some(&own.model) == incident.request.model.as_ref();
            own = thread.next_model().filter(is_the_failed);
            let primary = own.clone()?;
            let excluded = thread.list_compacting_models(&primary.model);
            let choice = &self.recovery.rules.backup;
            Some((
                primary,
                exclude_models(thread.catalogue(), &excluded, choice)?,
            ))
        };
        let setback = Setback::new(&incident.failure, record.streak);
        match Model::after(record.stage).next(setback, &self.recovery.rules.backup, models) {
            Model::Backup(backup) => Some(Switch { backup, own: own? }),
            Model::Primary(_) | Model::Spent(_) => None,
        }
    }

    /// Queues the continuation, with the thread set to the backup until its turn has begun.
    pub(super) fn switch(
        &self,
        incident: &Incident<'_>,
        due: Due<'_, S>,
        switch: &Switch,
        thread: &mut dyn Thread,
    ) -> Result<Reply, Reason> {
        let permit = due.proceed_to(Stage::Backup, self.now())?;
        let model = &switch.backup.selection().model;
        self.raise(Flag::Switched)?;
        // The follower comes first, so that no kill can leave the thread on the backup.
        let duty = Duty::SeeOff {
            via: Via::Queue,
            models: Some((switch.own.clone(), model.clone())),
        };
        if !self.hand_over(incident, duty, thread) {
            self.lower(Flag::Switched);
            return Err(Reason::Unreachable);
        }
        let mut message = incident.continuation(&permit);
        message.backup = thread.switch_to(&switch.backup).then(|| model.clone());
        if message.backup.is_none() {
            // If the move failed, the next failure must not be taken for the backup's.
            self.lower(Flag::Switched);
        }
        self.send_followed(permit, Via::Queue, &message, thread)?;
        Ok(message.backup.map_or(Reply::Nothing, |model| {
            Reply::Notice(format!(
                "secondwind goes on with the backup model {model}, for one turn"
            ))
        }))
    }

    /// The same with no wait, since the failure was the other model's alone.
    pub(super) fn switch_at_once(
        &self,
        incident: &Incident<'_>,
        switch: &Switch,
        thread: &mut dyn Thread,
    ) -> Result<Reply, Reason> {
        let policy = hasty(self.scope.policy());
        let scope = Scope::new(self.scope.store(), self.scope.id(), &policy);
        let due = self.take_up(
            scope,
            Failure::new(FailureClass::RateLimit),
            incident.request.ticket,
        )?;
        self.switch(incident, due, switch, thread)
    }

    /// Whether `request`, which came after the failure in `before`, went to the backup.
    pub(super) fn is_on_backup(
        &self,
        before: &Record,
        request: &FailedRequest,
        thread: &mut dyn Thread,
    ) -> bool {
        if before.stage != Stage::Backup {
            return false;
        }
        // The move may have failed, or its turn ended unheard, so the host has the last word.
        let is_switched = self.is_up(Flag::Switched);
        let Some((next, used)) = thread.next_model().zip(request.model.as_ref()) else {
            return false;
        };
        if is_switched {
            // The user's own model is not back yet.
            next.model == *used
                && before.run != self.turn.run()
                && matches!(before.phase, Phase::Sent | Phase::Admitted)
        } else {
            next.model != *used
        }
    }

    /// A model sticks to its thread. Any that the user has chosen meanwhile stands.
    pub(super) fn restore_model(&self, own: &Selection, backup: &str, thread: &mut dyn Thread) {
        let restore = |thread: &mut dyn Thread| {
            let chosen = thread.next_model().filter(|next| next.model != backup);
            thread.restore_model(chosen.as_ref().unwrap_or(own));
        };
        restore(thread);
        self.lower(Flag::Switched);
        thread.disconnect();
        self.recovery.clock.sleep(SETTLING_TIME);
        if !self.is_up(Flag::Switched) {
            restore(thread);
        }
    }
}
