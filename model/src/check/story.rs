//! The part of a trace that concerns one session or job, and the questions that checkers ask of it.

use std::cell::Cell;
use std::ops::RangeBounds;
use std::time::Duration;

use secondwind::app::disk::settings::Settings;
use secondwind::app::session::Task;

use super::Verdict;
use crate::trace::{Action, Dispatch, Entry, Event, Incident, Leap, Mishap};
use crate::world::{Actor, Fault, Host, LONGEST_STALL, Plan, SessionPlan};

/// An event, with its index in the trace and its time.
type Line<'a> = (usize, Duration, &'a Event);

pub(super) struct Story<'a> {
    pub(super) settings: &'a Settings,
    /// A job has none.
    pub(super) session: Option<&'a SessionPlan>,
    /// Whether the checker at work has had anything to judge.
    pub(super) was_demanded: Cell<bool>,
    trace: &'a [Entry],
    lines: Vec<Line<'a>>,
}

impl<'a> Story<'a> {
    pub(super) fn new(plan: &'a Plan, trace: &'a [Entry], actor: usize) -> Self {
        let own = trace
            .iter()
            .enumerate()
            .filter(|(_, entry)| entry.actor.is_none_or(|own| own == actor));
        Self {
            settings: &plan.settings,
            session: match &plan.actors[actor] {
                Actor::Session(session) => Some(session),
                Actor::Job(_) | Actor::ReviewPart => None,
            },
            was_demanded: Cell::new(false),
            trace,
            lines: own
                .map(|(index, entry)| (index, entry.at, &entry.event))
                .collect(),
        }
    }

    /// Notes that the invariant had a chance to break.
    pub(super) fn demand(&self) {
        self.was_demanded.set(true);
    }

    pub(super) fn ensure(&self, holds: bool, entry: usize, complaint: &'static str) -> Verdict {
        self.demand();
        if holds {
            Ok(())
        } else {
            Err((entry, complaint))
        }
    }

    pub(super) fn events(&self) -> impl DoubleEndedIterator<Item = Line<'a>> + Clone {
        self.lines.iter().copied()
    }

    pub(super) fn within(
        &self,
        span: impl RangeBounds<usize>,
    ) -> impl DoubleEndedIterator<Item = Line<'a>> + Clone {
        let span = (span.start_bound().cloned(), span.end_bound().cloned());
        let start = self
            .lines
            .partition_point(|(index, ..)| !(span.0, std::ops::Bound::Unbounded).contains(index));
        let count = self.lines[start..].partition_point(|(index, ..)| span.contains(index));
        self.lines[start..start + count].iter().copied()
    }

    pub(super) fn saw(
        &self,
        span: impl RangeBounds<usize>,
        is_meant: impl Fn(&Event) -> bool,
    ) -> bool {
        self.within(span).any(|(.., event)| is_meant(event))
    }

    pub(super) fn met(&self, span: impl RangeBounds<usize>, mishap: Mishap) -> bool {
        self.saw(
            span,
            |event| matches!(event, Event::Mishap(met) if *met == mishap),
        )
    }

    /// Whether a process, a message or a write was lost.
    pub(super) fn was_hurt(&self, span: impl RangeBounds<usize>) -> bool {
        self.saw(
            span,
            |event| matches!(event, Event::Mishap(mishap) if mishap.is_destructive()),
        )
    }

    /// Whether `incident` is a compaction's, in a turn whose input was then vetoed.
    pub(super) fn was_unwanted(&self, incident: &Incident) -> bool {
        let failed = self.index_of(incident);
        let mut rest_of_turn = self
            .within(failed..)
            .take_while(|(.., event)| !matches!(event, Event::TurnEnded(_)));
        self.met(failed.saturating_sub(1)..failed, Mishap::FailedCompaction)
            && rest_of_turn.any(|(.., event)| matches!(event, Event::Vetoed { .. }))
    }

    /// Whether one of two hooks for `incident` may have given up while the other retried.
    pub(super) fn had_hurt_twin(&self, incident: &Incident) -> bool {
        let since = self.index_of(incident);
        self.met(since..since + 3, Mishap::DuplicateHook) && self.met(since.., Mishap::BusyStore)
    }

    /// Whether one was hurt, or the host restarted, or the user took recovery in hand.
    pub(super) fn was_hindered(&self, span: std::ops::Range<usize>) -> bool {
        use Action::{Cancel, Escape, Fork, Hurry, Pause, Quit};
        self.is_paused(span.start)
            || self.was_hurt(span.clone())
            || self.met(0..span.end, Mishap::Restart)
            || self.saw(span, |event| {
                matches!(
                    event,
                    Event::User(Cancel | Escape | Fork | Hurry | Pause | Quit)
                )
            })
    }

    pub(super) fn is_paused(&self, index: usize) -> bool {
        let newest = self
            .within(0..index)
            .rfind(|(.., event)| matches!(event, Event::User(Action::Pause | Action::Unpause)));
        matches!(newest, Some((.., Event::User(Action::Pause))))
    }

    pub(super) fn dispatches(&self) -> impl Iterator<Item = (usize, Duration, &'a Dispatch)> {
        self.events().filter_map(|(index, at, event)| match event {
            Event::Sent(sent) => Some((index, at, sent)),
            _ => None,
        })
    }

    pub(super) fn leaps(&self) -> impl Iterator<Item = (Duration, Leap)> {
        self.events().filter_map(|(_, at, event)| match event {
            Event::Leapt(leap) => Some((at, *leap)),
            _ => None,
        })
    }

    pub(super) fn index_of(&self, incident: &Incident) -> usize {
        let found = self
            .events()
            .find(|(.., event)| matches!(event, Event::Failed(other) if other.id == incident.id));
        found.expect("every failure is in the trace").0
    }

    /// The index of the first entry after the time `at`.
    pub(super) fn index_at(&self, at: Duration) -> usize {
        self.trace.partition_point(|entry| entry.at <= at)
    }

    /// Whether the newest turn to start before the entry `index` is a review.
    pub(super) fn is_in_review(&self, index: usize) -> bool {
        let started =
            (self.within(0..index)).rfind(|(.., event)| matches!(event, Event::TurnStarted { .. }));
        matches!(
            started,
            Some((
                ..,
                Event::TurnStarted {
                    task: Task::Review,
                    ..
                }
            ))
        )
    }

    pub(super) fn task_of(&self, incident: &Incident) -> Task {
        let started = self.events().find_map(|(.., event)| match *event {
            Event::TurnStarted { turn, task, .. } if turn == incident.turn => Some(task),
            _ => None,
        });
        started.unwrap_or(Task::Prompt)
    }

    /// Where the newest turn before `incident` begins whose prompt surely got a budget of its own.
    /// A prompt that comes on the heels of a retry may inherit one.
    pub(super) fn start_of(&self, incident: &Incident) -> usize {
        let (mut start, mut fresh_turn, mut retried) = (0, None, None);
        if self.task_of(incident) != Task::Prompt {
            return start;
        }
        for (index, at, event) in self.within(0..self.index_of(incident)) {
            match event {
                Event::Sent(_) | Event::Waiting(_) | Event::Held { .. } => {
                    retried = Some((index, at));
                }
                // A compaction that fails before the prompt is heard of goes on any budget that was left open.
                Event::Mishap(Mishap::FailedCompaction) if self.was_hindered(0..index) => {
                    fresh_turn = None;
                }
                Event::TurnStarted { is_retry, .. } => {
                    let is_long_ago = |(sent, then)| {
                        at > then + Duration::from_secs(45) + self.time_lost(0..index)
                            || self.saw(sent..index, |event| matches!(event, Event::Progressed))
                                && !self.was_hurt(sent..index)
                    };
                    fresh_turn = (!is_retry && retried.is_none_or(is_long_ago)).then_some(index);
                }
                Event::Prompted { .. } => start = fresh_turn.unwrap_or(start),
                _ => {}
            }
        }
        start
    }

    /// The newest failure of its turn that a hook lived to deal with, when `sent` left at `index`.
    pub(super) fn last_heard(&self, sent: &Dispatch, index: usize) -> Incident {
        let heard = self
            .within(0..index)
            .rev()
            .find_map(|(.., event)| match *event {
                Event::Released(other)
                    if other.turn == sent.cause.turn && other.id > sent.cause.id =>
                {
                    Some(other)
                }
                _ => None,
            });
        heard.unwrap_or(sent.cause)
    }

    /// The most time that can have passed unseen by a driver, or been taken from its clock.
    pub(super) fn time_lost(&self, span: impl RangeBounds<usize>) -> Duration {
        let lost = |(.., event): Line<'_>| match *event {
            Event::Leapt(Leap::Suspend(span) | Leap::Back(span)) => span,
            Event::Mishap(Mishap::Stalled | Mishap::BusyStore) => LONGEST_STALL,
            _ => Duration::ZERO,
        };
        self.within(span).map(lost).sum()
    }

    /// The budget that the manual promises for the kind of `incident`.
    pub(super) fn allowance(&self, incident: &Incident) -> usize {
        match (incident.fault, self.settings.max_attempts) {
            (Fault::Empty, _) => 1,
            (_, Some(cap)) => cap as usize,
            _ if incident.at_stop => 3,
            _ => 100,
        }
    }

    /// Whether a driver can tell that `fault` will pass. Codex gives hooks only an error's text.
    pub(super) fn is_transient(&self, fault: Fault) -> bool {
        fault.is_transient()
            && !(fault == Fault::Opaque
                && self
                    .session
                    .is_some_and(|session| session.host != Host::Claude))
    }

    pub(super) fn is_claude(&self) -> bool {
        self.session
            .is_some_and(|session| session.host == Host::Claude)
    }

    pub(super) fn awaits_resets(&self) -> bool {
        self.settings.resume_after_usage_limit && !self.is_claude()
    }

    /// Whether time leapt past the state's time to live between two instants. A scope is then
    /// forgotten by design, with all that it had counted. A job's never is.
    pub(super) fn expired_between(&self, start: Duration, end: Duration) -> bool {
        // A record is stamped with a time that was read a moment before it is written.
        let start = start.saturating_sub(Duration::from_secs(2));
        self.session.is_some()
            && self.leaps().any(|(at, leap)| match leap {
                Leap::Suspend(span) => {
                    span >= self.settings.state_ttl && at <= end && at + span >= start
                }
                Leap::Forward(span) => span >= self.settings.state_ttl && at <= end && at >= start,
                Leap::Back(_) => false,
            })
    }
}
