//! A failed request, judged by what came before it in its thread.

use super::budget::Budget;
use super::continuation::Continuation;
use super::send::message;
use super::{FailedRequest, Flag, GateKey, Handling, Reason, Role, Standing, Thread};
use crate::classify::{Circumstances, History, ResponseOutput, Revision};
use crate::retry::{Continued, Failed, Phase, Record};
use crate::store::Store;
use crate::{Failure, FailureClass};

/// A failed request, in the light of what came before it.
pub(super) struct Incident<'r> {
    pub(super) request: &'r FailedRequest,
    pub(super) standing: Standing,
    /// The failure to act on.
    pub(super) failure: Failure,
    /// Why that is not the request's own.
    pub(super) revision: Option<Revision>,
    provider: Option<String>,
    /// The request went to the backup model.
    pub(super) on_backup: bool,
    /// A continuation had arrived, and no request has ended since.
    pub(super) was_continued: bool,
}

impl<'r> Incident<'r> {
    pub(super) fn new(request: &'r FailedRequest, thread: &mut dyn Thread) -> Self {
        Self {
            request,
            standing: thread.standing(),
            failure: request.failure.clone(),
            revision: None,
            provider: thread.provider(),
            on_backup: false,
            was_continued: false,
        }
    }

    /// The message for the retry that `permit` allows.
    pub(super) fn continuation(&self, permit: &Continued) -> Continuation {
        message(
            permit,
            self.request.ticket,
            self.failure.class,
            self.was_continued,
        )
    }

    fn gate_key(&self) -> Option<GateKey<'_>> {
        Some(GateKey {
            provider: self.provider.as_deref()?,
            model: self.request.model.as_deref()?,
        })
    }

    /// The gate to wait at, if the failure is one that others are likely to share.
    pub(super) fn gate(&self) -> Option<GateKey<'_>> {
        let is_outage = self.failure.is_transient() && self.revision.is_none() && !self.on_backup;
        self.gate_key().filter(|_| is_outage)
    }
}

/// What the request of `incident` had delivered. `before` is the record of the previous failure.
fn find_output(
    incident: &Incident<'_>,
    before: Option<&Record>,
    thread: &mut dyn Thread,
) -> ResponseOutput {
    let request = incident.request;
    let previous_failure_time = before.and_then(|before| before.reported);
    // A compaction's output is not part of the thread.
    if !request.is_compaction
        && let Some(output) = thread.find_request_output(previous_failure_time)
    {
        return output;
    }
    // The host's log also shows unfinished output. Reading it can block, so it is read only for
    // the failure that would exceed the limit.
    let mut has_unfinished_output = || {
        let before = before?;
        let mut history = before.history;
        history.record_output(ResponseOutput::EmptyStream, request.is_host_retry);
        let limits = [before.history, history].map(|history| history.find_exceeded_limit());
        Some(
            limits == [None, Some(Revision::EmptyStream)]
                && thread.has_logged_output(before.outage?.since, previous_failure_time?),
        )
    };
    match request.output {
        ResponseOutput::EmptyStream
            if incident.on_backup || has_unfinished_output() == Some(true) =>
        {
            ResponseOutput::Other
        }
        output => output,
    }
}

impl<'a, S: Store> Budget<'a, S> {
    /// The record, unless this turn began with no continuation of ours while one was still to come.
    /// Then it is someone else's doing, as when the user resumes a goal, and inherits nothing.
    pub(super) fn record_unless_overtaken(
        &self,
        thread: &mut dyn Thread,
    ) -> Result<Option<Record>, Reason> {
        if self.is_up(Flag::Addressed) {
            // The flag is read again, in case another hook has since put a newer failure in the record.
            let is_replaced =
                |record: &Record| record.run == self.turn.run() && self.is_up(Flag::Addressed);
            if let Some(record) = self
                .scope
                .reset_if(self.now(), is_replaced)?
                .filter(is_replaced)
            {
                self.note_replaced(&record);
            }
            self.lower(Flag::Addressed);
        }
        let is_overtaken = |record: &Record| {
            record.run != self.turn.run()
                && matches!(record.phase, Phase::Failed | Phase::Waiting | Phase::Due)
        };
        match self.scope.reset_if(self.now(), is_overtaken)? {
            Some(record) if is_overtaken(&record) => {
                let reason = if thread.standing().follows_restart {
                    Reason::HostRestarted
                } else {
                    Reason::Superseded
                };
                self.note_on(&record, Handling::Stopped(reason));
                Ok(None)
            }
            // A host that restarts refuses our message, and then resumes the work by itself.
            Some(record)
                if record.phase == Phase::Sent
                    && record.run != self.turn.run()
                    && thread.standing().follows_restart =>
            {
                self.scope.reset_if(self.now(), |now| *now == record)?;
                self.withdraw_pending(&record, thread);
                self.note_on(&record, Handling::Stopped(Reason::HostRestarted));
                Ok(None)
            }
            record => Ok(record),
        }
    }

    /// Whether this turn was begun by the retry in `record`, which was called off too late for that.
    fn is_recalled(&self, record: &Record, thread: &mut dyn Thread) -> bool {
        let is_child = matches!(self.turn.role, Role::SubAgent(_));
        (record.phase, is_child) == (Phase::Cancelled, false)
            && record.run != self.turn.run()
            && self.is_up(Flag::Recalled)
            && !self.withdraw(record.ticket.into(), thread)
    }

    /// Revises the failure by the record of those `before` it, and returns their history with it added.
    fn judge(
        &self,
        incident: &mut Incident<'_>,
        before: Option<&Record>,
        thread: &mut dyn Thread,
    ) -> History {
        let request = incident.request;
        let mut history = before.map_or_default(|before| before.history);
        if let Some(before) = before {
            incident.was_continued = before.phase == Phase::Admitted;
            incident.on_backup = self.is_on_backup(before, request, thread);
        }
        let output = find_output(incident, before, thread);
        history.record_output(output, request.is_host_retry);
        if incident.on_backup {
            // Whatever is wrong with the backup says nothing about the user's own model, but its
            // answers are billed too.
            incident.revision = history.find_exceeded_limit();
            incident.failure = Failure::new(match incident.revision {
                Some(_) => FailureClass::Unknown,
                None => FailureClass::Capacity,
            });
        } else if request.outlook.goes_on() && !request.failure.is_transient() {
            history.note(&request.failure);
        } else {
            let previous = incident
                .gate_key()
                .zip(before.and_then(|before| before.reported));
            let circumstances = Circumstances {
                has_worked: !request.failure.is_transient() && thread.has_worked(),
                others_succeeded: previous.is_some_and(|(key, time)| {
                    self.recovery.gates.succeeded_since(&key, time, self.now())
                }),
            };
            (incident.failure, incident.revision) =
                history.revise(request.failure.clone(), circumstances);
        }
        history
    }

    /// Judges the failure by what came before it, and enters it in the store.
    pub(super) fn report(
        &self,
        incident: &mut Incident<'_>,
        thread: &mut dyn Thread,
    ) -> Result<(Failed<'a, S>, Record), Reason> {
        let (request, run) = (incident.request, self.turn.run());
        // This comes before the turn's prompt, which would otherwise see to an old record.
        if request.is_compaction
            && let Some(old) = self.record()?
            && (old.phase == Phase::Admitted && old.run != run)
        {
            self.renew_if_stale(&old);
        }
        self.open()?;
        let newest = self.record_unless_overtaken(thread)?;
        let is_recalled = (newest.as_ref()).is_some_and(|newest| self.is_recalled(newest, thread));
        let before = newest.filter(|before| before.carries_into(run));
        let history = self.judge(incident, before.as_ref(), thread);
        // The record is all that knows of an earlier message, so that goes back before it is replaced.
        if let Some(before) = (before.as_ref()).filter(|before| before.ticket != request.ticket) {
            self.withdraw_pending(before, thread);
        }
        let reported = self.enter(incident.failure.clone(), history, request.ticket)?;
        self.lower(Flag::Unrecorded);
        if is_recalled {
            self.scope.cancel(self.now())?;
            self.lower(Flag::Recalled);
            return Err(Reason::Cancelled);
        }
        if request.is_compaction {
            self.raise(Flag::Compacting)?;
        } else {
            self.lower(Flag::Compacting);
        }
        if let Some(before) = &before {
            self.expect_after_compaction(before, thread);
        }
        self.lower(Flag::Goal);
        Ok(reported)
    }
}
