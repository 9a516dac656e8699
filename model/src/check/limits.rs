//! How often, how soon, how late, and for which failures.

use std::time::Duration;

use secondwind::fallback::Choice;

use super::{Story, Verdict};
use crate::trace::{Action, Ending, Event, Incident, Leap, Mishap, Route};
use crate::world::Fault;

const STOP_LIMIT: Duration = Duration::from_secs(115);

/// The turn on the backup, and any other that starts before the user's model is back.
const BACKUP_SPAN: Duration = Duration::from_secs(90);

pub(super) fn budget(story: &Story<'_>) -> Verdict {
    let mut retried = Vec::<Incident>::new();
    for (index, at, event) in story.events() {
        let incident = match *event {
            // The default cap counts waits. A cap that the user sets counts every turn.
            Event::Sent(sent)
                if sent.route == Route::Fallback && story.settings.max_attempts.is_none() =>
            {
                continue;
            }
            Event::Sent(sent) => sent.cause,
            // A turn that starts after a cancel is taken for new work.
            Event::Cancelled(_) => {
                retried.clear();
                continue;
            }
            Event::Held { incident, .. } if !incident.at_stop => incident,
            _ => continue,
        };
        if story.was_unwanted(&incident) {
            continue;
        }
        if !retried.contains(&incident) {
            retried.retain(|earlier| !story.expired_between(earlier.at, at));
            retried.push(incident);
        }
        let shares_budget = |other: &&Incident| match (other.at_stop, incident.at_stop) {
            (true, true) => {
                other.turn == incident.turn
                    && (other.fault == Fault::Empty) == (incident.fault == Fault::Empty)
            }
            (false, false) => other.task == incident.task,
            _ => false,
        };
        let spent = retried.iter().filter(shares_budget).count();
        story.ensure(
            spent <= story.allowance(&incident),
            index,
            "one retry too many",
        )?;
    }
    Ok(())
}

pub(super) fn hint(story: &Story<'_>) -> Verdict {
    for (index, at, sent) in story.dispatches() {
        let incident = story.last_heard(sent, index);
        // What the backup asks for does not bind a retry on the user's own model.
        if incident.on_backup && !matches!(sent.route, Route::Steer | Route::Block)
            || story.saw(
                ..,
                |event| matches!(event, Event::Hurried(of) if *of == incident),
            )
        {
            continue;
        }
        if let Fault::UsageLimit { reset } = incident.fault {
            // A reset is a time of day, so a wait for one is only as right as the clock.
            let was_set = story
                .leaps()
                .any(|(when, leap)| when <= at && matches!(leap, Leap::Forward(_)));
            story.ensure(
                was_set || reset.is_some_and(|reset| at >= reset),
                index,
                "the limit has not reset",
            )?;
        } else if !incident.fault.hint().is_zero() {
            story.ensure(
                at >= incident.at + incident.fault.hint(),
                index,
                "the hint is cut short",
            )?;
        }
    }
    Ok(())
}

pub(super) fn pace(story: &Story<'_>) -> Verdict {
    let least = story.settings.base_delay.min(story.settings.max_delay / 2);
    let mut previous = None;
    for (index, at, event) in story.events() {
        match *event {
            Event::TurnEnded(Ending::Garbled(incident)) if incident.fault == Fault::Empty => {
                previous = Some(incident);
            }
            Event::TurnStarted { .. } => {
                // Only a goal starts a turn at the very moment that another ends.
                if let Some(silence) = previous.take()
                    && let since = (story.index_of(&silence)..index)
                    && story.saw(since.clone(), |event| matches!(event, Event::GoalGoesOn))
                    && !story.saw(since, |event| {
                        matches!(event, Event::User(Action::ResumeGoal))
                    })
                    && !story.was_hindered(story.start_of(&silence)..index)
                    && !story.expired_between(silence.at, at)
                {
                    story.ensure(at >= silence.at + least, index, "the goal spins")?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn deadline(story: &Story<'_>) -> Verdict {
    // A request that seems to take this long is taken for sleep as a whole.
    let is_long_leap = |event: &Event| matches!(event, Event::Leapt(Leap::Suspend(span) | Leap::Forward(span)) if *span >= Duration::from_mins(10));
    // The first failure of the outage that was waited for.
    let mut first = None::<Incident>;
    for (index, _, event) in story.events() {
        let (incident, woke) = match *event {
            Event::Held {
                incident, until, ..
            } => (incident, until),
            Event::Sent(sent) if story.session.is_none() && sent.route != Route::Fallback => {
                (sent.cause, sent.woke)
            }
            _ => continue,
        };
        // The wait for a reset uses no patience, and patience starts afresh after it.
        // The backup's own turn waits for none, but a thread that a fault left on that model does.
        let is_own_model = !incident.on_backup || story.was_hurt(0..index);
        if incident.fault.is_usage_limit() && is_own_model {
            first = None;
            continue;
        }
        first.take_if(|first| {
            first.outage != incident.outage
                || first.at_stop != incident.at_stop
                || story.saw(story.index_of(first)..index, is_long_leap)
        });
        let first = *first.get_or_insert(incident);
        let limit = if incident.at_stop {
            STOP_LIMIT
        } else {
            story.settings.patience
        };
        // Patience leaves out the time for which the machine slept or held the driver up.
        let excused = story.time_lost(story.start_of(&first)..index) + limit / 20;
        story.ensure(
            woke <= first.at + limit + excused,
            index,
            "the wait outlasted patience",
        )?;
    }
    Ok(())
}

pub(super) fn permanence(story: &Story<'_>) -> Verdict {
    let mut excepted = Vec::<Incident>::new();
    for (index, at, event) in story.events() {
        let incident = match event {
            Event::Sent(sent) => story.last_heard(sent, index),
            Event::Failed(incident) if !incident.fault.is_transient() => {
                story.demand();
                continue;
            }
            _ => continue,
        };
        if incident.fault.is_transient() || incident.on_backup {
            continue;
        }
        let gets_one_try = match incident.fault {
            Fault::UsageLimit { .. } => story.awaits_resets(),
            Fault::Auth => story.saw(0..index, |event| matches!(event, Event::Progressed)),
            _ => false,
        };
        story.ensure(gets_one_try, index, "the failure is permanent")?;
        let is_second = excepted.iter().any(|first| {
            first.outage == incident.outage
                && first.fault.is_usage_limit() == incident.fault.is_usage_limit()
                && !story.expired_between(first.at, at)
                && !story.was_unwanted(&incident)
                && !story.saw(story.index_of(first)..index, |event| {
                    matches!(event, Event::Hurried(_))
                        || *first == incident
                            && matches!(event, Event::TurnEnded(Ending::Displaced))
                })
        });
        story.ensure(!is_second, index, "it has had its one retry")?;
        excepted.push(incident);
    }
    Ok(())
}

pub(super) fn fallback(story: &Story<'_>) -> Verdict {
    let choice = &story.settings.fallback_model;
    let mut previous = None::<(Incident, Duration)>;
    for (index, at, event) in story.events() {
        match *event {
            Event::Sent(sent) if matches!(sent.route, Route::Backup | Route::Fallback) => {
                let is_allowed = match sent.route {
                    Route::Backup => matches!(choice, Choice::Auto | Choice::Named(_)),
                    // Codex words a 500 as high demand, which is capacity.
                    _ => {
                        *choice != Choice::Disabled
                            && matches!(sent.cause.fault, Fault::Capacity | Fault::Server)
                    }
                };
                story.ensure(is_allowed, index, "the settings do not allow it")?;
                let is_second = previous
                    .replace((sent.cause, at))
                    .is_some_and(|(first, _)| {
                        first.task == sent.cause.task && !story.expired_between(first.at, at)
                    });
                story.ensure(!is_second, index, "the backup has had its turn")?;
            }
            Event::TurnStarted {
                on_backup: true, ..
            } => {
                let is_recent = previous
                    .is_some_and(|(_, sent)| at <= sent + BACKUP_SPAN + story.time_lost(0..index));
                let is_excused = story.was_hurt(0..index) || story.met(0..index, Mishap::Restart);
                story.ensure(
                    is_recent || is_excused,
                    index,
                    "the thread was left on the backup",
                )?;
            }
            _ => {}
        }
    }
    Ok(())
}
