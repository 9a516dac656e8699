//! Sending a continuation, and taking one back.

use std::time::Duration;

use super::budget::Budget;
use super::continuation::{Continuation, Tag};
use super::follow::Duty;
use super::incident::Incident;
use super::route::Situation;
use super::{Delivery, Flag, Handling, Reason, Role, Thread, Via};
use crate::retry::{Continued, Due, Phase, Record, Resumed, Scope, Ticket};
use crate::store::Store;
use crate::{Failure, FailureClass};

/// A host that restarts refuses calls for up to a minute, and then resumes the held turn itself.
const BUSY_TRIES: u32 = 150;
const BUSY_NAP: Duration = Duration::from_secs(1);

/// Why a message has not gone.
enum Unsent {
    /// The host would not take it this way, so another may be tried.
    Refused(Continued),
    Stopped(Reason),
}

impl From<Reason> for Unsent {
    fn from(reason: Reason) -> Self {
        Self::Stopped(reason)
    }
}

impl From<Unsent> for Reason {
    fn from(unsent: Unsent) -> Self {
        match unsent {
            Unsent::Refused(_) => Self::Unreachable,
            Unsent::Stopped(reason) => reason,
        }
    }
}

impl<S: Store> Budget<'_, S> {
    /// Sends the continuation of a held turn. If a steer is refused, the turn is let go instead.
    pub(super) fn continue_work(
        &self,
        incident: &Incident<'_>,
        permit: Continued,
        via: Via,
        situation: Situation,
        thread: &mut dyn Thread,
    ) -> Result<(), Reason> {
        let message = incident.continuation(&permit);
        match via {
            Via::Steer => match (
                self.send(permit, via, &message, thread),
                situation.after_the_end(),
            ) {
                (Err(Unsent::Refused(permit)), Ok(via)) => {
                    self.continue_work(incident, permit, via, situation, thread)
                }
                (sent, _) => Ok(sent?),
            },
            Via::Review => Ok(self.send(permit, via, &message, thread)?),
            Via::Queue | Via::Parent => {
                // The follower comes first, so that no kill can leave a message behind.
                if !self.hand_over(incident, Duty::SeeOff { via, models: None }, thread) {
                    return Err(Reason::Unreachable);
                }
                self.send_followed(permit, via, &message, thread)
            }
        }
    }

    /// Sends a message that a follower watches. If no reply comes, that finds out whether it arrived.
    pub(super) fn send_followed(
        &self,
        permit: Continued,
        via: Via,
        message: &Continuation,
        thread: &mut dyn Thread,
    ) -> Result<(), Reason> {
        match self
            .send(permit, via, message, thread)
            .map_err(Reason::from)
        {
            Err(Reason::Unconfirmed) => Ok(()),
            sent => sent,
        }
    }

    /// The retry of a failure that has been reported, claimed and waited for if it has not been.
    pub(super) fn take_up<'s>(
        &'s self,
        scope: Scope<'s, S>,
        failure: Failure,
        ticket: Ticket,
    ) -> Result<Due<'s, S>, Reason> {
        let class = failure.class;
        match scope.resume(failure, ticket, self.now())? {
            Resumed::Due(due) => Ok(due),
            Resumed::Failed(failed) => self.wait_out(failed, class, None),
        }
    }

    /// Sends `message`, again and again while the host is busy.
    fn send(
        &self,
        mut permit: Continued,
        via: Via,
        message: &Continuation,
        thread: &mut dyn Thread,
    ) -> Result<(), Unsent> {
        let (flag, handling) = match via {
            Via::Steer => (Some(Flag::Steered), Handling::Continued),
            Via::Queue if message.backup.is_some() => (Some(Flag::Queued), Handling::Backup),
            Via::Queue => (Some(Flag::Queued), Handling::Queued),
            Via::Parent => (Some(Flag::ForParent), Handling::Delegated),
            Via::Review => (None, Handling::Restarted),
        };
        if matches!(self.turn.role, Role::SubAgent(_)) {
            thread.objection().map_or(Ok(()), Err)?;
        }
        if via == Via::Parent {
            let session = self.turn.session_scope();
            self.recovery
                .flags
                .raise(session, Flag::ChildStopped)
                .map_err(Reason::from)?;
        }
        let (flags, id) = (self.recovery.flags, self.message_id(message.tag));
        flag.map_or(Ok(()), |flag| flags.raise(id, flag))
            .map_err(Reason::from)?;
        // Recorded first, since a new review ends this process along with the old one.
        self.note(self.entry(message.class, message.retry, handling));
        let mut tries = 1..=BUSY_TRIES;
        let unsent = loop {
            permit = match thread.send(permit, via, message) {
                Delivery::Accepted => return Ok(()),
                Delivery::Unknown => return Err(Reason::Unconfirmed.into()),
                Delivery::Busy(permit) if tries.next().is_some() => permit,
                Delivery::Busy(permit) | Delivery::Refused(permit) => {
                    break Unsent::Refused(permit);
                }
            };
            thread.disconnect();
            self.recovery.clock.sleep(BUSY_NAP);
            if self.is_on_its_way(message.tag) == Some(false) {
                break Reason::Superseded.into();
            }
        };
        flag.map(|flag| flags.lower(id, flag));
        self.lower(Flag::Recalled);
        Err(unsent)
    }

    /// Whether the message `tag` is still wanted and has not arrived. `None` if the store is busy.
    pub(super) fn is_on_its_way(&self, tag: Tag) -> Option<bool> {
        Some(
            !self.is_up(Flag::Unrecorded)
                && self
                    .record()
                    .ok()?
                    .is_some_and(|record| sent_tag(&record) == Some(tag)),
        )
    }

    /// Takes back the continuation of `record`, if it is still in a queue.
    pub(super) fn withdraw_pending(&self, record: &Record, thread: &mut dyn Thread) {
        if let Some(tag) = sent_tag(record) {
            self.withdraw(tag, thread);
        }
    }

    /// Takes a message back, and tells whether it was still in a queue. One that has left keeps
    /// its flag, so that it is known as ours when it arrives.
    pub(super) fn withdraw(&self, tag: Tag, thread: &mut dyn Thread) -> bool {
        let (flags, id) = (self.recovery.flags, self.message_id(tag));
        let is_back = [Flag::Queued, Flag::ForParent]
            .into_iter()
            .any(|flag| flags.is_up(id, flag) && thread.withdraw(tag) && flags.lower(id, flag));
        if is_back {
            self.lower(Flag::Recalled);
        }
        is_back
    }
}

pub(super) fn message(
    permit: &Continued,
    ticket: Ticket,
    class: FailureClass,
    is_reminder: bool,
) -> Continuation {
    Continuation {
        tag: ticket.into(),
        class,
        retry: permit.number(),
        is_reminder,
        backup: None,
    }
}

/// The tag of the continuation that `record` says is on its way.
pub(super) fn sent_tag(record: &Record) -> Option<Tag> {
    (record.phase == Phase::Sent).then(|| record.ticket.into())
}
