//! Which reasons for giving up on a failure are true, going by the trace alone.

use std::ops::Range;
use std::time::Duration;

use secondwind::app::session::{Reason, Task};

use super::Story;
use crate::trace::{Action, Event, Incident, Leap, Mishap, Route};
use crate::world::{Client, Fault, Host};

/// The reasons that leave a failure alone by design, where nothing has gone wrong.
const BY_DESIGN: [Reason; 16] = {
    use Reason as R;
    [
        R::Permanent,
        R::Exhausted,
        R::Patience,
        R::HintTooLong,
        R::NoResetTime,
        R::RememberedCause,
        R::Silence,
        R::NoTask,
        R::Paused,
        R::Cancelled,
        R::Interrupted,
        R::Closed,
        R::HostRestarted,
        R::Superseded,
        R::OneShot,
        R::Unreachable,
    ]
};

/// The longest that a daemon takes to restart.
const DRAIN_LIMIT: Duration = Duration::from_secs(64);

/// The wait that a 401 gets before its one retry.
const SECOND_CHANCE: Duration = Duration::from_secs(5);

/// A failure, as things stood when it was given up.
pub(super) struct Case<'a> {
    story: &'a Story<'a>,
    incident: Incident,
    when: Duration,
    /// From the prompt whose budget pays for it.
    task: Range<usize>,
    /// From the first failure that counts against its patience.
    outage: Range<usize>,
    /// From the failure itself.
    aftermath: Range<usize>,
}

impl<'a> Case<'a> {
    /// `incident`, judged at the time `when` by what has happened before the entry `end`.
    pub(super) fn new(
        story: &'a Story<'a>,
        incident: Incident,
        when: Duration,
        end: usize,
    ) -> Self {
        let (start, failed) = (story.start_of(&incident), story.index_of(&incident));
        // A completed request renews nothing if its hook was hurt.
        let progress = story
            .within(start..failed)
            .rfind(|(.., event)| matches!(event, Event::Progressed));
        let renewed = progress
            .filter(|_| !story.was_hurt(start..failed))
            .map_or(start, |(index, ..)| index);
        let first = story
            .within(renewed..failed)
            .find(|(.., event)| matches!(event, Event::Failed(_)));
        Self {
            story,
            incident,
            when,
            task: start..end,
            outage: first.map_or(failed, |(index, ..)| index)..end,
            aftermath: failed..end,
        }
    }

    /// Whether a fault may have cost the failure its retry or its record.
    pub(super) fn was_hurt(&self) -> bool {
        self.story.was_hurt(self.aftermath.clone())
    }

    pub(super) fn is_left_by_design(&self) -> bool {
        BY_DESIGN.into_iter().any(|reason| self.bears_out(reason))
    }

    pub(super) fn bears_out(&self, reason: Reason) -> bool {
        let Self {
            story, incident, ..
        } = *self;
        let did = |span: &Range<usize>, action| {
            story.saw(
                span.clone(),
                |event| matches!(event, Event::User(done) if *done == action),
            )
        };
        let is_claude = story.is_claude();
        match reason {
            Reason::Permanent => self.is_permanent(),
            Reason::NoResetTime => matches!(incident.fault, Fault::UsageLimit { reset } if reset.is_none_or(|reset| reset <= self.when)),
            Reason::Exhausted => self.is_exhausted(),
            Reason::Patience => self.is_late(Duration::ZERO),
            Reason::HintTooLong if incident.at_stop => incident.fault.hint() > story.settings.max_delay,
            // A wake gives its hint in whole seconds.
            Reason::HintTooLong => self.is_late(self.hint() + Duration::from_secs(is_claude.into())),
            Reason::RememberedCause => self.failures().any(|earlier| earlier.id < incident.id && !earlier.fault.is_transient() && !earlier.fault.is_usage_limit()),
            Reason::Silence => story.saw(0..self.aftermath.start, |event| matches!(event, Event::Failed(earlier) if earlier.fault == Fault::Empty && earlier.turn == incident.turn)),
            Reason::NoTask => story.task_of(&incident) == Task::Chore,
            Reason::OneShot => story.session.is_some_and(|session| session.client == Client::Program),
            Reason::Paused => did(&self.task, Action::Pause) || story.is_paused(self.task.start),
            Reason::Cancelled => did(&self.outage, Action::Cancel),
            // A host that quits first interrupts its turn. In Claude Code, Esc only kills the hook.
            Reason::Interrupted => did(&self.task, Action::Escape) || is_claude && self.was_hurt() || self.bears_out(Reason::Closed),
            // The old daemon can close a session so late that it looks like the new one's doing.
            Reason::Closed => did(&self.task, Action::Quit) || self.bears_out(Reason::HostRestarted),
            Reason::HostRestarted => story.within(0..self.aftermath.end).any(|(index, at, event)| matches!(event, Event::Mishap(Mishap::Restart)) && incident.at <= at + DRAIN_LIMIT + story.time_lost(index..)),
            // In Claude Code, a prompt ends the wait as soon as it is queued.
            Reason::Superseded if is_claude && did(&self.aftermath, Action::Type) => true,
            Reason::Superseded if did(&self.outage, Action::Fork) => true,
            Reason::Superseded => story.was_unwanted(&incident) || story.saw(self.aftermath.clone(), |event| matches!(event, Event::Prompted { .. } | Event::TurnStarted { is_retry: false, .. })),
            Reason::Unreachable => {
                // A review is run again only while it is held. Later it could replace another turn.
                let is_off_daemon = story.session.is_some_and(|session| session.host != Host::Daemon);
                story.task_of(&incident) == Task::Review && (is_off_daemon || story.met(self.aftermath.clone(), Mishap::Misjudged))
            }
            Reason::Store => story.met(self.aftermath.clone(), Mishap::BusyStore),
            _ => false,
        }
    }

    fn failures(&self) -> impl Iterator<Item = &Incident> {
        self.story
            .within(self.outage.clone())
            .filter_map(|(.., event)| match event {
                Event::Failed(incident) if incident.id <= self.incident.id => Some(incident),
                _ => None,
            })
    }

    fn is_permanent(&self) -> bool {
        match self.incident.fault {
            Fault::UsageLimit { .. } if self.story.awaits_resets() => {
                self.failures()
                    .filter(|other| other.fault.is_usage_limit())
                    .count()
                    > 1
                    || self.bears_out(Reason::NoResetTime)
            }
            fault => !self.story.is_transient(fault),
        }
    }

    fn is_exhausted(&self) -> bool {
        let Self {
            story, incident, ..
        } = *self;
        let count = |is_meant: fn(&Event) -> bool| {
            story
                .within(self.task.clone())
                .filter(|(.., event)| is_meant(event))
                .count()
        };
        let retries = count(|event| match event {
            Event::Sent(sent) => sent.route == Route::Fallback,
            event => matches!(event, Event::Waiting(_) | Event::Mishap(Mishap::Killed)),
        });
        // A job gives errors that come as text the same three retries as the `Stop` hook does.
        let is_text_spent = story.session.is_none()
            && incident.fault.is_relayed()
            && count(|event| matches!(event, Event::Failed(text) if text.fault.is_relayed())) > 3;
        // It also starts a new app-server only three times.
        let has_no_restart_left =
            count(|event| matches!(event, Event::Mishap(Mishap::LostBackend))) > 3;
        retries >= story.allowance(&incident) || has_no_restart_left || is_text_spent
    }

    /// The longest wait that the provider has asked for. One on the user's model outlasts the backup's turn.
    fn hint(&self) -> Duration {
        let own = |incident: &Incident| {
            if incident.fault == Fault::Auth {
                SECOND_CHANCE
            } else {
                incident.fault.hint()
            }
        };
        let binding = self
            .failures()
            .filter(|other| self.incident.on_backup || **other == self.incident);
        binding.map(own).max().unwrap_or_default()
    }

    /// Whether a wait of at least `hint` would not fit into patience.
    fn is_late(&self, hint: Duration) -> bool {
        let Self {
            story, incident, ..
        } = *self;
        if incident.at_stop {
            return false;
        }
        let since = self.failures().next().map_or(incident.at, |first| first.at);
        let (mut elapsed, settings) = (self.when.saturating_sub(since), story.settings);
        for (_, at, event) in story
            .within(self.outage.clone())
            .filter(|(_, at, _)| *at <= self.when)
        {
            // A sleep during a wait costs no patience.
            let is_in_wait = || {
                story.saw(self.outage.clone(), |event| matches!(event, Event::Held { since, until, .. } if *since < at && at < *until))
            };
            match *event {
                Event::Leapt(Leap::Suspend(span))
                    if span > Duration::from_secs(1)
                        && is_in_wait()
                        && !story.was_hurt(self.outage.clone()) =>
                {
                    elapsed = elapsed.saturating_sub(span);
                }
                Event::Leapt(Leap::Forward(span)) => elapsed += span,
                _ => {}
            }
        }
        // The shortest wait is half the base delay, and ends up to a second before patience does.
        elapsed + hint.max(settings.base_delay / 2) + Duration::from_millis(1_200)
            > settings.patience
    }
}
