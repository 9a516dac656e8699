//! A model request has ended. If it failed, the hook that hears of it is holding the turn.

use std::time::Duration;

use super::budget::Budget;
use super::follow::Duty;
use super::incident::Incident;
use super::route::{Route, Situation};
use super::{FailedRequest, Flag, Handling, Reach, Reason, Reply, Role, Thread};
use crate::fallback::Model;
use crate::retry::{Failed, Record};
use crate::store::Store;
use crate::{Failure, FailureClass};

/// The host's own first retries of an outage pass with no added wait, so a blip costs nothing.
const BLIP_RETRIES: u32 = 2;

/// A longer hint makes a failure no blip, so that its wait is counted and can be seen.
const BLIP_HINT_MAX: Duration = Duration::from_secs(2);

impl<'a, S: Store> Budget<'a, S> {
    pub(super) fn request_completed(&self, model: Option<&str>, thread: &mut dyn Thread) -> Reply {
        let is_known = self.is_up(Flag::Known);
        // The goal's flag goes first, so that no kill leaves it up for a later failure.
        let had_failed = is_known && {
            self.lower(Flag::Goal);
            self.lower(Flag::Failing)
        };
        if let Some(model) = model {
            (self.recovery.gates).completed(model, had_failed, || thread.provider(), self.now());
        }
        if self.turn.role == Role::Review {
            self.end_main_thread_outage();
        }
        if !had_failed {
            if is_known {
                self.lower(Flag::Ahead);
            }
            return Reply::Nothing;
        }
        let Ok(Some(record)) = self.record_unless_overtaken(thread) else {
            return Reply::Nothing;
        };
        // Retrying had stopped, so someone else began this turn, and it inherits no budget.
        if !record.carries_into(self.turn.run()) {
            self.close();
            return Reply::Nothing;
        }
        if let Err(error) = self.scope.progress(self.now()) {
            log::warn!("cannot note a completed request: {error}");
        }
        self.withdraw_pending(&record, thread);
        // No event tells of a child thread's answer, so its first success counts for that.
        if self.turn.role != Role::Main && self.close().is_some() && record.retries > 0 {
            self.note_on(&record, Handling::Saved);
        }
        Reply::Nothing
    }

    /// Waits inside the turn, then sees to it that the work goes on by the best route there is.
    pub(super) fn request_failed(&self, request: &FailedRequest, thread: &mut dyn Thread) -> Reply {
        let mut incident = Incident::new(request, thread);
        let recovered = (self.report(&mut incident, thread))
            .and_then(|(failed, record)| self.recover(&incident, failed, &record, thread));
        recovered.unwrap_or_else(|reason| {
            self.give_up(&incident, reason.revised(incident.revision), thread)
        })
    }

    fn recover(
        &self,
        incident: &Incident<'_>,
        failed: Failed<'a, S>,
        record: &Record,
        thread: &mut dyn Thread,
    ) -> Result<Reply, Reason> {
        let Incident {
            request,
            failure,
            standing,
            ..
        } = incident;
        self.heed_pause()?;
        let reach = if request.outlook.ends() {
            thread.reach()
        } else {
            Reach::Queue
        };
        let switch = match self.find_backup(incident, record, reach, thread) {
            Some(switch) if switch.is_immediate() => {
                return self.switch_at_once(incident, &switch, thread);
            }
            switch => switch,
        };
        self.refuse_permanent(failure)?;
        let is_brief = failure.retry_after.is_none_or(|hint| hint <= BLIP_HINT_MAX);
        let situation = Situation {
            outlook: request.outlook,
            standing: *standing,
            reach,
            is_blip: incident.on_backup
                || (is_brief && record.streak == 0 && record.reports <= BLIP_RETRIES),
            changes_model: incident.on_backup || switch.is_some(),
        };
        let route = situation.route();
        log::info!("{failure:?} in {situation:?}: {route:?}");
        let wait = |thread: &mut dyn Thread| {
            thread.disconnect();
            self.wait_out(failed, failure.class, incident.gate().as_ref())
        };
        match route {
            Route::GiveUp(reason) => return Err(reason),
            Route::LeaveToHost => {}
            Route::Hold => {
                wait(thread)?.hand_over(self.now())?;
                self.note(self.entry(failure.class, record.retries + 1, Handling::Held));
            }
            Route::Send(via) => {
                let due = wait(thread)?;
                // The user may have chosen another model during the wait.
                if let Some(switch) =
                    switch.and_then(|_| self.find_backup(incident, record, reach, thread))
                {
                    return self.switch(incident, due, &switch, thread);
                }
                let permit = due.proceed_to(Model::after(record.stage).stage(), self.now())?;
                self.continue_work(incident, permit, via, situation, thread)?;
                return Ok(Reply::Nothing);
            }
        }
        // The outlook can be wrong, so a follower stands by even where the host should retry.
        let duty = match situation.after_the_end() {
            Ok(via) => Duty::StandBy {
                via,
                is_reminder: incident.was_continued,
            },
            Err(reason) => Duty::Witness(self.refusal(failure.class, reason)),
        };
        self.hand_over(incident, duty, thread);
        Ok(Reply::Nothing)
    }

    fn refuse_permanent(&self, failure: &Failure) -> Result<(), Reason> {
        let is_awaited =
            failure.class == FailureClass::UsageLimit && self.scope.policy().awaits_resets();
        match (failure.is_transient(), is_awaited, failure.retry_after) {
            (true, ..) | (_, true, Some(_)) => Ok(()),
            (_, true, None) => Err(Reason::NoResetTime),
            _ => Err(Reason::Permanent),
        }
    }

    /// Makes no retry. The host may yet cure the failure, so a follower records it if the turn fails.
    fn give_up(&self, incident: &Incident<'_>, reason: Reason, thread: &mut dyn Thread) -> Reply {
        let FailedRequest {
            ticket, outlook, ..
        } = *incident.request;
        if reason.is_recorded_by_its_cause() {
            return Reply::Nothing;
        }
        if reason == Reason::Store {
            // Otherwise the follower of an older failure would take this one for its own.
            let _ = self.raise(Flag::Unrecorded);
        }
        // A message whose reply was lost may still arrive, and is wanted.
        if !matches!(reason, Reason::Unconfirmed | Reason::Store) {
            self.scope.give_up(ticket, self.now());
        }
        let entry = self.refusal(incident.failure.class, reason);
        if !self.hand_over(incident, Duty::Witness(entry), thread) {
            self.note(entry);
        }
        match (reason, entry.class) {
            _ if outlook.goes_on() => Reply::Nothing,
            (Reason::Permanent, FailureClass::UsageLimit) if !self.scope.policy().awaits_resets() => {
                Reply::Notice("secondwind did not wait for the limit to reset. With `resume_after_usage_limit = true` in its settings, it would".to_owned())
            }
            // The host's own error says all there is to say of an ordinary permanent failure.
            (Reason::Permanent, _) => Reply::Nothing,
            _ => Reply::Notice(format!("secondwind {entry}")),
        }
    }
}
