//! Starts one turn, and follows it to its end.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::prompt::{self, Asked};
use super::sandbox::SandboxStatus;
use super::watch::Watch;
use super::{OpenThread, Setup, review_prompt};
use crate::FailureClass;
use crate::app::disk::records::Unarchived;
use crate::app::host::codex::models;
use crate::app::host::codex::protocol::{
    CodexReviewTarget, ReviewStart, TurnInterrupt, TurnStart, UserInput,
};
use crate::app::host::codex::rpc::{Client, RpcError};
use crate::app::job::{Ending, Fault, Flaw, NAP, Subject, Task, Turn, TurnReport};
use crate::app::review;

/// How long an interrupted turn gets to end in good order, before its server is given up.
const INTERRUPT_GRACE: Duration = Duration::from_secs(30);

/// The same once the job is cancelled, when someone is waiting for it to end.
const CANCEL_GRACE: Duration = Duration::from_secs(5);

/// How long to listen for a message that has already been sent.
const GLANCE: Duration = Duration::from_millis(1);

impl OpenThread {
    pub(super) fn run(
        &mut self,
        setup: &Setup<'_>,
        turn: Turn<'_>,
        subject: Option<&Subject<'_>>,
    ) -> TurnReport {
        let mut client = match self.client.take().map_or_else(|| self.restart(setup), Ok) {
            Ok(client) => client,
            Err(error) => return ending(error).into(),
        };
        let started = self.try_run(&mut client, setup, turn, subject);
        let report = started.unwrap_or_else(|error| ending(error).into());
        if matches!(report.ending, Ending::Lost(_)) {
            return report;
        }
        // A model sticks to its thread, even in a later job. Codex does not store a change that is
        // made during a turn, so the user's model is put back only now.
        if self.is_on_backup {
            client.wind_down_if_cancelled();
            if let Err(error) = models::select(&mut client, &self.thread.id, &self.thread.primary) {
                log::warn!("cannot take a job's thread off the backup: {error}");
                // This server ends, and the next turn's restart sets the model.
                return report;
            }
            self.is_on_backup = false;
        }
        self.client = Some(client);
        report
    }

    /// Fails only if the turn cannot be started.
    fn try_run(
        &mut self,
        client: &mut Client,
        setup: &Setup<'_>,
        Turn {
            input,
            selection,
            rejection,
        }: Turn<'_>,
        subject: Option<&Subject<'_>>,
    ) -> Result<TurnReport, RpcError> {
        let (thread_id, task) = (&self.thread.id, &setup.spec.task);
        self.is_on_backup = *selection != self.thread.primary;
        if self.is_on_backup {
            models::select(client, thread_id, selection)?;
        }
        // A reviewer that is asked for the first time has seen nothing of an earlier one's work.
        if self.asked == Asked::NotYet {
            self.heard.sandbox = SandboxStatus::default();
        }
        // Codex's own review runs in a child thread that cannot be continued, and that ignores the
        // thread's model when `review_model` is set. A prompted review stands in for both cases.
        let review = setup.review.zip(subject);
        let native = review.filter(|_| {
            setup.spec.native_review().is_some()
                && input.is_from_start()
                && !(self.is_on_backup && self.has_review_model)
        });
        let mut watch = Watch::new(setup, thread_id, &mut self.heard);
        // Sub-agents may have failed during the wait, and are resumed with the others.
        while watch.has_sub_agents_to_resume()
            && let Some(message) = client.next(GLANCE)?
        {
            watch.hear(client, &message)?;
        }
        let started = if let Some((review, subject)) = native {
            // Codex's other targets give the reviewer no diff.
            let instructions = review_prompt::describe_part(review, subject);
            let target = &CodexReviewTarget::Custom { instructions };
            client.request(&ReviewStart { thread_id, target })?
        } else {
            let output_schema = match task {
                Task::Exec(exec) => exec.output_schema.clone(),
                Task::Review(_) => Some(review::schema()),
            };
            let advice = (watch.ask_to_resume_sub_agents())
                .or_else(|| rejection.map(|reason| format!("The reason: {reason}.")));
            let text = prompt::message(&input, self.asked, advice, || match review {
                Some((review, subject)) => review_prompt::build_task(review, subject),
                None => (setup.spec.exec()).map_or_default(|exec| exec.prompt.clone()),
            });
            client.request(&TurnStart {
                thread_id,
                input: text
                    .as_deref()
                    .map(|text| UserInput::Text { text })
                    .as_slice(),
                output_schema: output_schema.as_ref(),
                ..TurnStart::default()
            })?
        };
        self.is_stored = true;
        if self.is_ours {
            let (thread_id, turn_id) = (thread_id.clone(), started.turn.id.clone());
            (setup.lease.records)
                .note_unarchived(setup.get_thread_key(), &Unarchived { thread_id, turn_id });
        }

        watch.begin(started.turn.id, native.is_some());
        let followed = follow(client, setup, &mut watch)
            .and_then(|ending| wait_for_sub_agents(client, setup, &mut watch, ending));
        let ending = followed.unwrap_or_else(|error| Ending::Lost(error.into()));
        if native.is_none() && (watch.took_input() || self.asked != Asked::NotYet) {
            self.asked = if watch.left_nothing() {
                Asked::Last
            } else {
                Asked::Earlier
            };
        }
        let mut report = watch.report(ending);
        // A frozen review is of its diff alone, so it needs no sandbox.
        if subject.is_some_and(|subject| subject.proof.diff().is_none())
            && matches!(report.ending, Ending::Answered(_))
            && let Some(error) = (self.heard.sandbox).find_error(client, setup.spec.workspace())
        {
            report.flaw = Some(Flaw::SandboxFailed(error));
        }
        Ok(report)
    }
}

/// How a turn ends that could not be started. Only a refusal is known to have had no effect.
fn ending(error: RpcError) -> Ending {
    match error {
        RpcError::Refused { .. } => Ending::Failed(error.into()),
        _ => Ending::Lost(error.into()),
    }
}

/// Follows the turn until it ends, or has to be interrupted.
fn follow(
    client: &mut Client,
    setup: &Setup<'_>,
    watch: &mut Watch<'_>,
) -> Result<Ending, RpcError> {
    let interruption = loop {
        if let Some(ending) = step(client, watch)? {
            return Ok(ending);
        }
        if setup.cancelled.load(Ordering::Relaxed) {
            break Ending::Cancelled;
        }
        if let Some(fault) = watch.take_answer_limit_fault() {
            break Ending::Failed(fault);
        }
        if watch.should_stop_for_sub_agent() {
            break Ending::Unanswered;
        }
        if let Some(stall) = detect_stall(setup, watch) {
            break Ending::Failed(stall);
        }
    };
    Ok(interrupt(client, setup, watch, interruption))
}

/// Withholds an `ending` that can complete the job until no sub-agent runs, or one has to be resumed.
/// The end of the job would kill them.
fn wait_for_sub_agents(
    client: &mut Client,
    setup: &Setup<'_>,
    watch: &mut Watch<'_>,
    ending: Ending,
) -> Result<Ending, RpcError> {
    let is_pending =
        |watch: &Watch<'_>| watch.has_running_sub_agents() && !watch.has_sub_agents_to_resume();
    if matches!(ending, Ending::Answered(_) | Ending::Unanswered) && is_pending(watch) {
        (setup.narrate)("secondwind: waiting for running sub-agents");
        while is_pending(watch) {
            if setup.cancelled.load(Ordering::Relaxed) {
                return Ok(Ending::Cancelled);
            }
            // The parent has no turn to interrupt, so the server is restarted.
            if let Some(stall) = detect_stall(setup, watch) {
                return Ok(Ending::Lost(stall));
            }
            step(client, watch)?;
        }
    }
    Ok(ending)
}

/// Returns a fault if the server has been silent for `stall_timeout`.
fn detect_stall(setup: &Setup<'_>, watch: &Watch<'_>) -> Option<Fault> {
    (watch.silence() >= setup.stall_timeout).then(|| {
        let seconds = setup.stall_timeout.as_secs();
        let message = format!("Codex was silent for {seconds} s (the stall_timeout setting)");
        Fault::new(FailureClass::Stalled, message)
    })
}

/// Stops the turn, which then has the `intended` ending unless it has just answered.
fn interrupt(
    client: &mut Client,
    setup: &Setup<'_>,
    watch: &mut Watch<'_>,
    intended: Ending,
) -> Ending {
    let start = Instant::now();
    let is_cancelled = || setup.cancelled.load(Ordering::Relaxed);
    let grace = || {
        if is_cancelled() {
            CANCEL_GRACE
        } else {
            INTERRUPT_GRACE
        }
    };
    let timeout = std::mem::replace(&mut client.timeout, INTERRUPT_GRACE);
    let (thread_id, turn_id) = watch.running_turn();
    // Whether it worked shows in whether the turn ends.
    let _ = client.request(&TurnInterrupt { thread_id, turn_id });
    client.timeout = timeout;
    while start.elapsed() < grace() {
        match step(client, watch) {
            Ok(None) => {}
            Ok(Some(answer @ Ending::Answered(_))) => return answer,
            Ok(Some(_)) => return intended,
            Err(_) => break,
        }
    }
    match intended {
        Ending::Cancelled => Ending::Cancelled,
        Ending::Failed(stall) => Ending::Lost(stall),
        _ => Ending::Lost(Fault::new(
            FailureClass::Stalled,
            "Codex did not stop its turn",
        )),
    }
}

/// Deals with the server's next message, if one comes soon.
fn step(client: &mut Client, watch: &mut Watch<'_>) -> Result<Option<Ending>, RpcError> {
    (client.next(NAP)?).map_or(Ok(None), |message| watch.hear(client, &message))
}
