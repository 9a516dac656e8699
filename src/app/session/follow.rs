//! The follower: a detached process that watches how a turn ends once its hook has let it go.
//!
//! It waits out no outage. That is done before, while the turn is visibly alive.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::budget::{Budget, hasty};
use super::continuation::Tag;
use super::incident::Incident;
use super::send::message;
use super::{
    Entry, Flag, Handling, Outlook, PromptFingerprint, Reason, Reply, Task, Thread, TurnEnd, Via,
};
use crate::fallback::{Model, Selection};
use crate::retry::{Phase, Record, Scope, Ticket};
use crate::store::Store;
use crate::{Failure, FailureClass};

/// A turn that is let go ends once its running commands have, or after a hint that its host obeys.
const TURN_END_LIMIT: Duration = Duration::from_hours(1);

/// The owner of a thread looks at its queue as a turn ends, and every ten seconds.
const PICKUP_LIMIT: Duration = Duration::from_secs(30);

/// A parent may be deep in work of its own before it resumes its sub-agent, and a compaction
/// may take minutes.
const ARRIVAL_LIMIT: Duration = Duration::from_mins(10);

/// A prompt that was queued behind a turn can close its budget before the turn's end is stored.
const STORING_LIMIT: Duration = Duration::from_secs(10);

/// What a hook tells its follower.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handover {
    ticket: Ticket,
    class: FailureClass,
    hint: Option<Duration>,
    duty: Duty,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Duty {
    /// The host should retry. If the turn fails all the same, continue it at once.
    StandBy { via: Via, is_reminder: bool },
    /// A continuation is on its way. Take it back if it is no longer wanted, and then put the
    /// user's own model back in the backup's place.
    SeeOff {
        via: Via,
        models: Option<(Selection, String)>,
    },
    /// No retry follows. Record that if the turn fails.
    Witness(Entry),
    /// Another session is retrying the text of `prompt`. Supersede it if the attachments match too.
    CompareAttachments {
        prompt: PromptFingerprint,
        arrival_time: SystemTime,
    },
}

/// What a follower finds when it looks at its turn.
enum Sighting {
    Ended(TurnEnd),
    /// The turn has got past the failure.
    Past,
    /// The budget has been closed.
    Closed,
}

impl Handover {
    /// Has a follower compare the attachments of `prompt`. It has no failure, so no ticket is read.
    pub(super) fn compare_attachments(prompt: PromptFingerprint, arrival_time: SystemTime) -> Self {
        Self {
            ticket: Ticket(0),
            class: FailureClass::Unknown,
            hint: None,
            duty: Duty::CompareAttachments {
                prompt,
                arrival_time,
            },
        }
    }

    /// Has a follower confirm the delivery of the queued continuation `ticket`.
    pub(super) fn confirm_queued(ticket: Ticket, class: FailureClass) -> Self {
        Self {
            ticket,
            class,
            hint: None,
            duty: Duty::SeeOff {
                via: Via::Queue,
                models: None,
            },
        }
    }
}

impl<S: Store> Budget<'_, S> {
    /// Leaves the rest to a follower, and tells whether one has started.
    pub(super) fn hand_over(
        &self,
        incident: &Incident<'_>,
        duty: Duty,
        thread: &mut dyn Thread,
    ) -> bool {
        let may_block_goal = incident.standing.task == Task::Prompt
            && incident.request.outlook != Outlook::Reconnects;
        // Nothing would lower the flag of a budget that could not be opened.
        if may_block_goal && self.is_up(Flag::Known) && thread.has_active_goal() {
            // Without the flag the goal stays blocked, which the user can see and undo.
            let _ = self.raise(Flag::Goal);
        }
        thread.spawn_follower(&Handover {
            ticket: incident.request.ticket,
            class: incident.failure.class,
            hint: incident.failure.retry_after,
            duty,
        })
    }

    pub(super) fn follow(&self, handover: &Handover, thread: &mut dyn Thread) -> Reply {
        let ticket = handover.ticket;
        let followed = match &handover.duty {
            Duty::StandBy { via, is_reminder } => {
                self.stand_by(handover, *via, *is_reminder, thread)
            }
            Duty::SeeOff { via, models } => {
                let seen_off = self.see_off(ticket, *via, thread);
                if let Some((own, backup)) = models {
                    self.restore_model(own, backup, thread);
                }
                seen_off
            }
            Duty::CompareAttachments {
                prompt,
                arrival_time,
            } => {
                self.supersede_if_repeated(*prompt, *arrival_time, thread);
                Ok(())
            }
            Duty::Witness(entry) => {
                self.witness(ticket, *entry, thread);
                Ok(())
            }
        };
        if let Err(reason) = followed
            && !reason.is_recorded_by_its_cause()
        {
            self.abandon(ticket, handover.class, reason);
        }
        Reply::Nothing
    }

    fn witness(&self, ticket: Ticket, entry: Entry, thread: &mut dyn Thread) {
        // Of two hooks for one failure, the other may have retried it.
        let has_sent = matches!(
            entry.outcome,
            Handling::Stopped(Reason::Unconfirmed | Reason::Unreachable)
        );
        let is_retried = || {
            let record = self.poll(STORING_LIMIT, || self.record().ok()).flatten();
            record.is_some_and(|record| record.ticket == ticket && record.phase == Phase::Sent)
        };
        let has_failed = (self.await_end(ticket, thread)).is_some_and(|end| end != TurnEnd::Other);
        if has_failed && (has_sent || !is_retried()) {
            self.scope.give_up(ticket, self.now());
            self.note(Entry {
                at: self.now(),
                ..entry
            });
        }
    }

    /// How the turn ends, unless it gets past the failure `ticket` first.
    fn await_end(&self, ticket: Ticket, thread: &mut dyn Thread) -> Option<TurnEnd> {
        let is_past = |record: &Record| {
            record.ticket != ticket || matches!(record.phase, Phase::Admitted | Phase::Recovered)
        };
        let mut look = |is_patient: bool| {
            // In this order, so that a newer failure that ended the turn is seen with the end.
            let end = thread.turn_end();
            let record = self.record();
            match record {
                Ok(Some(record)) if record.run == self.turn.run() && is_past(&record) => {
                    Some(Sighting::Past)
                }
                Ok(None) if end.is_none() && !is_patient => Some(Sighting::Closed),
                _ => end.map(Sighting::Ended),
            }
        };
        let mut seen = self.poll(TURN_END_LIMIT, || look(false))?;
        if matches!(seen, Sighting::Closed) {
            seen = self.poll(STORING_LIMIT, || look(true))?;
        }
        let Sighting::Ended(end) = seen else {
            return None;
        };
        // A compaction that the host's own retry has cured ends its turn with no event.
        if end == TurnEnd::Other
            && self
                .record()
                .is_ok_and(|record| record.is_some_and(|record| is_unsent(&record, ticket)))
        {
            self.close();
        }
        Some(end)
    }

    fn stand_by(
        &self,
        handover: &Handover,
        via: Via,
        is_reminder: bool,
        thread: &mut dyn Thread,
    ) -> Result<(), Reason> {
        let Handover {
            ticket,
            class,
            hint,
            ..
        } = *handover;
        match self.await_end(ticket, thread) {
            Some(TurnEnd::Failed) => {}
            Some(TurnEnd::Lost)
                if self
                    .record()?
                    .is_some_and(|record| is_unsent(&record, ticket)) =>
            {
                return Err(Reason::Unreachable);
            }
            _ => return Ok(()),
        }
        // A newer failure or prompt shows in the flags even when the store was too busy to hear of it.
        if self.is_up(Flag::Unrecorded) || !self.is_up(Flag::Known) {
            return Err(Reason::Superseded);
        }
        let stage = self.record()?.ok_or(Reason::Superseded)?.stage;
        let policy = hasty(self.scope.policy());
        let scope = Scope::new(self.scope.store(), self.scope.id(), &policy);
        let due = self.take_up(scope, Failure::new(class).with_hint(hint), ticket)?;
        let permit = due.proceed_to(Model::after(stage).stage(), self.now())?;
        let message = message(&permit, ticket, class, is_reminder);
        self.send_followed(permit, via, &message, thread)?;
        self.see_off(ticket, via, thread)
    }

    /// Watches a continuation until it has arrived, so that it cannot lie in wait for a later session.
    fn see_off(&self, ticket: Ticket, via: Via, thread: &mut dyn Thread) -> Result<(), Reason> {
        let tag = Tag::from(ticket);
        thread.disconnect();
        let is_settled = || self.is_on_its_way(tag) == Some(false);
        let end = self.poll(TURN_END_LIMIT, || {
            if is_settled() {
                Some(None)
            } else {
                thread.turn_end().map(Some)
            }
        });
        let limit = if via == Via::Parent && end != Some(Some(TurnEnd::Lost)) {
            ARRIVAL_LIMIT
        } else {
            PICKUP_LIMIT
        };
        let await_arrival = || self.poll(limit, || is_settled().then_some(()));
        let mut settled = await_arrival();
        // A review or another command that the user queued can run before the message.
        while settled.is_none() && via == Via::Queue && thread.is_session_busy() {
            let is_over = || (is_settled() || !thread.is_session_busy()).then_some(());
            if self.poll(TURN_END_LIMIT, is_over).is_none() {
                break;
            }
            settled = await_arrival();
        }
        // A message that has left the queue is in a turn that compacts before it takes its input.
        match (self.withdraw(tag, thread), settled, via) {
            (_, None, Via::Parent) => Err(thread.objection().unwrap_or(Reason::ChildThread)),
            (true, None, _) => Err(Reason::Unreachable),
            (false, None, _) => self
                .poll(ARRIVAL_LIMIT, || is_settled().then_some(()))
                .ok_or(Reason::Unconfirmed),
            _ => Ok(()),
        }
    }
}

fn is_unsent(record: &Record, ticket: Ticket) -> bool {
    record.ticket == ticket && matches!(record.phase, Phase::Failed | Phase::Due)
}
