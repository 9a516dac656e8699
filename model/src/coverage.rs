//! How often the worlds reached each route, fault and outcome, and demanded each invariant.

use std::collections::BTreeMap;
use std::fmt;

use secondwind::app::session::{Handling, Reason};

use crate::trace::{Action, Conclusion, Dispatch, Ending, Event, Goal, Leap, Mishap, Route};
use crate::world::Fault;
use crate::{Invariant, Run};

type Situation = (&'static str, fn(&Event) -> bool);

macro_rules! situations {
    ($($name:literal => $event:pat $(if $guard:expr)?,)*) => {
        &[$(($name, |event| matches!(event, $event $(if $guard)?))),*]
    };
}

const SITUATIONS: &[Situation] = situations! {
    "route: steer" => Event::Sent(Dispatch { route: Route::Steer, .. }),
    "route: backup" => Event::Sent(Dispatch { route: Route::Backup, .. }),
    "route: queue" => Event::Sent(Dispatch { route: Route::Queue, .. }),
    "route: blocked stop" => Event::Sent(Dispatch { route: Route::Block, .. }),
    "route: parent" => Event::Sent(Dispatch { route: Route::Parent, .. }),
    "route: review again" => Event::Sent(Dispatch { route: Route::Review, .. }),
    "route: after an empty reply" => Event::Sent(sent) if sent.cause.fault == Fault::Empty,
    "route: wake" => Event::Sent(Dispatch { route: Route::Wake, .. }),
    "route: held" => Event::Held { .. },
    "route: after a hint" => Event::Sent(sent) if !sent.cause.fault.hint().is_zero(),
    "route: after a usage limit" => Event::Sent(sent) if sent.cause.fault.is_usage_limit(),
    "route: back from a missing backup" => Event::Sent(sent) if sent.cause.fault == Fault::NoSuchModel,
    "route: vetoed" => Event::Vetoed { .. },
    "route: dequeued" => Event::Dequeued,
    "host: retry" => Event::Retried { fell_to_https: false },
    "host: fall to HTTPS" => Event::Retried { fell_to_https: true },
    "host: misjudged" => Event::Mishap(Mishap::Misjudged),
    "host: failed compaction" => Event::Mishap(Mishap::FailedCompaction),
    "host: restart in a turn" => Event::Journal(entry, _) if entry.outcome == Handling::Stopped(Reason::HostRestarted),
    "host: slow store" => Event::Mishap(Mishap::SlowStore),
    "goal: restored" => Event::GoalRestored { .. },
    "goal: paused" => Event::Goal(Goal::Paused),
    "goal: blocked by the model" => Event::Goal(Goal::BlockedByModel),
    "user: interrupted" => Event::TurnEnded(Ending::Interrupted),
    "user: cancelled" => Event::Cancelled(_),
    "user: ended a wait" => Event::Hurried(_),
    "user: ran the task elsewhere" => Event::Redone,
    "user: sent our message again" => Event::User(Action::Resend),
    "user: queued a prompt" => Event::User(Action::Queue),
    "user: queued a review that displaced a turn" => Event::TurnEnded(Ending::Displaced),
    "user: forked the session" => Event::User(Action::Fork),
    "user: told of a cut" => Event::Prompted { is_told: true, .. },
    "job: retry" => Event::Sent(Dispatch { route: Route::Retry, .. }),
    "job: immediate fallback" => Event::Sent(Dispatch { route: Route::Fallback, .. }),
    "job: touched turn continued" => Event::Attempt { from_start: false, on_backup: false },
    "job: touched turn on the backup" => Event::Attempt { from_start: false, on_backup: true },
    "job: silent turn" => Event::Failed(incident) if incident.fault == Fault::Silence,
    "job: frozen diff" => Event::Read { is_frozen: true, .. },
    "job: moved under the reviewer" => Event::Read { is_pinned: false, .. },
    "job: edit during a snapshot" => Event::EditedDuringCopy(_),
    "job: harmless edit" => Event::Edited { moves: false, .. },
    "job: completed" => Event::Concluded { result: Conclusion::Completed, .. },
    "job: findings kept with no verdict" => Event::PartsMerged { has_verdict: false, has_own_finding: true },
    "job: stale" => Event::Concluded { result: Conclusion::Stale, .. },
    "job: drifted" => Event::Concluded { result: Conclusion::Drifted, .. },
    "job: cancelled" => Event::Concluded { result: Conclusion::Cancelled, .. },
    "job: retryable" => Event::Concluded { result: Conclusion::Failed, retryable: true },
    "job: not retryable" => Event::Concluded { result: Conclusion::Failed, retryable: false },
    "fault: lost app-server" => Event::Mishap(Mishap::LostBackend),
    "fault: kill" => Event::Mishap(Mishap::Killed),
    "fault: stall" => Event::Mishap(Mishap::Stalled),
    "fault: busy store" => Event::Mishap(Mishap::BusyStore),
    "fault: lost race" => Event::Mishap(Mishap::LostRace),
    "fault: lost request" => Event::Mishap(Mishap::LostRequest),
    "fault: lost reply" => Event::Mishap(Mishap::LostReply),
    "fault: duplicate hook" => Event::Mishap(Mishap::DuplicateHook),
    "fault: suspend" => Event::Leapt(Leap::Suspend(_)),
    "fault: clock forward" => Event::Leapt(Leap::Forward(_)),
    "fault: clock back" => Event::Leapt(Leap::Back(_)),
    "outcome: saved" => Event::Journal(entry, _) if entry.outcome == Handling::Saved,
    "stop: permanent" => event if stops(event, Reason::Permanent),
    "stop: exhausted" => event if stops(event, Reason::Exhausted),
    "stop: patience" => event if stops(event, Reason::Patience),
    "stop: hint too long" => event if stops(event, Reason::HintTooLong),
    "stop: no reset time" => event if stops(event, Reason::NoResetTime),
    "stop: one-shot run" => event if stops(event, Reason::OneShot),
    "stop: unreachable" => event if stops(event, Reason::Unreachable),
    "stop: empty twice" => event if stops(event, Reason::Silence),
    "stop: no task" => event if stops(event, Reason::NoTask),
    "stop: paused" => event if stops(event, Reason::Paused),
    "stop: closed" => event if stops(event, Reason::Closed),
    "stop: remembered cause" => event if stops(event, Reason::RememberedCause),
    "stop: unconfirmed" => event if stops(event, Reason::Unconfirmed),
};

fn stops(event: &Event, reason: Reason) -> bool {
    matches!(event, Event::Journal(entry, _) if entry.outcome == Handling::Stopped(reason))
}

/// For each situation and each invariant, the number of worlds that reached or demanded it.
#[derive(Debug)]
pub struct Coverage {
    situations: [u64; SITUATIONS.len()],
    demands: BTreeMap<Invariant, u64>,
}

impl Coverage {
    /// Counts `run`.
    pub fn add(&mut self, run: &Run) {
        for (worlds, (_, reaches)) in self.situations.iter_mut().zip(SITUATIONS) {
            *worlds += u64::from(run.trace.iter().any(|entry| reaches(&entry.event)));
        }
        for (invariant, worlds) in &mut self.demands {
            *worlds += u64::from(run.demanded.contains(invariant));
        }
    }

    /// Each situation's name, and the number of worlds that reached it.
    pub fn situations(&self) -> impl Iterator<Item = (&'static str, u64)> {
        SITUATIONS
            .iter()
            .map(|(name, _)| *name)
            .zip(self.situations)
    }

    /// Each invariant, and the number of worlds in which it had a chance to break.
    pub fn demands(&self) -> impl Iterator<Item = (Invariant, u64)> {
        self.demands
            .iter()
            .map(|(invariant, worlds)| (*invariant, *worlds))
    }
}

impl Default for Coverage {
    fn default() -> Self {
        Self {
            situations: [0; _],
            demands: Invariant::all().map(|invariant| (invariant, 0)).collect(),
        }
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, worlds) in self.situations() {
            writeln!(f, "{worlds:9}  {name}")?;
        }
        self.demands()
            .try_for_each(|(invariant, worlds)| writeln!(f, "{worlds:9}  demanded: {invariant:?}"))
    }
}
