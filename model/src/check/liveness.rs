//! What must happen. A fault excuses only the failure that it struck, and the world heals.

use std::time::Duration;

use secondwind::app::session::{Handling, Reason, Task};

use super::grounds::Case;
use super::{Story, Verdict};
use crate::trace::{Action, Conclusion, Ending, Event, Goal, Incident, Mishap};
use crate::world::{Client, Fault};

/// Covers a slow store of the turn's end, and the host's next look at its queue.
const PICKUP: Duration = Duration::from_secs(18);

/// Some of Claude Code's wakes are held back this long.
const WAKE_PACE: Duration = Duration::from_millis(2_100);

/// Covers a follower that waits in vain for its message to be picked up.
const LAST_WORD: Duration = Duration::from_mins(2);

/// Each failure that work ended with, and the index and time of that end.
fn losses<'a>(story: &'a Story<'a>) -> impl Iterator<Item = (usize, Duration, Incident)> {
    let mut open = None;
    story.events().filter_map(move |(index, at, event)| {
        match *event {
            Event::Failed(incident) => open = Some(incident),
            Event::Progressed
            | Event::Admitted(_)
            | Event::Prompted { .. }
            | Event::Retried { .. } => open = None,
            Event::Sent(sent) if sent.cause.at_stop => open = None,
            Event::TurnEnded(Ending::Failed(incident) | Ending::Garbled(incident)) => {
                open = None;
                return Some((index, at, incident));
            }
            Event::TurnEnded(_)
            | Event::Concluded {
                result: Conclusion::Failed,
                ..
            } => return Some((index, at, open.take()?)),
            _ => {}
        }
        None
    })
}

/// Whether a continuation of `incident` started a turn, or reached the model.
fn is_continued(story: &Story<'_>, incident: &Incident) -> bool {
    let mut after = story
        .within(story.index_of(incident) + 1..)
        .map(|(.., event)| event);
    // The turn that a continuation starts can fail in its compaction, before it takes its input.
    let mut has_started = false;
    after.any(|event| {
        if let Event::TurnStarted { is_retry, .. } = event {
            has_started = *is_retry;
        }
        match event {
            Event::Admitted(of) => of == incident,
            Event::Failed(next) => has_started && next.id == incident.id + 1,
            _ => false,
        }
    })
}

pub(super) fn finishes(story: &Story<'_>) -> Verdict {
    for (index, at, incident) in losses(story) {
        if is_continued(story, &incident) {
            story.demand();
            continue;
        }
        let is_slow = story.met(
            index..story.index_at(at + Duration::from_millis(1)),
            Mishap::SlowStore,
        );
        let when = at
            + story.time_lost(index..story.index_at(at + PICKUP))
            + if is_slow {
                PICKUP / 3
            } else if story.is_claude() {
                WAKE_PACE
            } else {
                Duration::ZERO
            };
        let case = Case::new(
            story,
            incident,
            when,
            story.index_at(at + PICKUP + incident.fault.hint() + story.time_lost(index..)),
        );
        story.ensure(
            case.was_hurt()
                || story.expired_between(at.saturating_sub(PICKUP), at + PICKUP)
                || case.is_left_by_design(),
            index,
            "nothing stood against a retry",
        )?;
    }
    for (index, _, event) in story.events() {
        if let Event::Concluded {
            result: Conclusion::Failed,
            ..
        } = event
        {
            story.ensure(
                losses(story).any(|(end, ..)| end == index),
                index,
                "nothing stood in the job's way",
            )?;
        }
    }
    Ok(())
}

pub(super) fn goal_survives(story: &Story<'_>) -> Verdict {
    let mut blocked_by = None;
    let (mut newest, mut is_retried) = (None, false);
    for (index, _, event) in story.events() {
        match *event {
            Event::Failed(incident) => newest = Some(incident),
            Event::Goal(goal) => {
                (blocked_by, is_retried) =
                    (newest.filter(|_| goal == Goal::BlockedByFailure), false);
            }
            Event::Admitted(of) => is_retried |= blocked_by == Some(of),
            Event::Journal(entry, _) if matches!(entry.outcome, Handling::Stopped(_)) => {
                blocked_by = None;
            }
            Event::GoalRestored { .. } => story.demand(),
            Event::Progressed => {
                if let Some(incident) = blocked_by.take().filter(|_| is_retried) {
                    let is_excused = story.was_hindered(story.index_of(&incident)..index)
                        || story.saw(story.index_of(&incident)..index, |event| {
                            matches!(event, Event::User(Action::ResumeGoal))
                        });
                    story.ensure(
                        is_excused,
                        index,
                        "the work goes on, and its goal stays blocked",
                    )?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn told(story: &Story<'_>) -> Verdict {
    if story
        .session
        .is_none_or(|session| session.client != Client::Person)
    {
        return Ok(());
    }
    let mut cut = None;
    for (index, at, event) in story.events() {
        match *event {
            Event::TurnEnded(Ending::Failed(incident)) => {
                cut = (story.is_transient(incident.fault)
                    && story.task_of(&incident) == Task::Prompt)
                    .then_some(incident);
            }
            Event::Admitted(_) | Event::Progressed | Event::Failed(_) => cut = None,
            Event::Prompted { is_told, .. } => {
                if let Some(incident) = cut.take()
                    && !story.was_hindered(story.start_of(&incident)..index)
                    && !story.expired_between(incident.at, at)
                    && !Case::new(story, incident, at, index).bears_out(Reason::RememberedCause)
                {
                    story.ensure(is_told, index, "the prompt was told nothing")?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn recorded(story: &Story<'_>) -> Verdict {
    if story.session.is_none() {
        return Ok(());
    }
    for (index, at, incident) in
        losses(story).filter(|(.., incident)| !is_continued(story, incident))
    {
        let span =
            story.index_of(&incident)..story.index_at(at + LAST_WORD + story.time_lost(index..));
        let has_failed = story.saw(index..=index, |event| {
            matches!(
                event,
                Event::TurnEnded(Ending::Failed(_) | Ending::Garbled(_))
            )
        });
        // A turn that is ended before its hook has begun to wait was not lost to the failure.
        let was_waiting = story.saw(span.start..index, |event| {
            matches!(event, Event::Waiting(_))
        });
        // The event that closes a session names no turn, and the `Stop` hook's budget is the turn's.
        let is_out_of_sight =
            incident.at_stop && story.met(0..index, Mishap::Restart) && !has_failed;
        // Esc can kill a hook between its decision and its reply.
        let is_due = |(_, began, event): (_, Duration, &Event)| matches!(event, Event::Waiting(delay) if story.saw(story.index_at(began + *delay)..span.end, |event| matches!(event, Event::TurnEnded(Ending::Interrupted))));
        let is_cut_off =
            (story.is_claude() || incident.at_stop) && story.within(span.clone()).any(is_due);
        let is_cut_off = is_cut_off
            || story.is_claude()
                && !story.saw(span.clone(), |event| matches!(event, Event::Waiting(_)))
                && story.saw(span.clone(), |event| {
                    matches!(event, Event::TurnEnded(Ending::Interrupted))
                });
        if is_cut_off
            || is_out_of_sight
            || story.expired_between(incident.at, at + LAST_WORD)
            || story.was_hurt(span.clone())
            || !(has_failed || was_waiting)
        {
            continue;
        }
        let was_sent = story.saw(
            span.clone(),
            |event| matches!(event, Event::Journal(_, Some(of)) if *of == incident),
        );
        let is_on_record = story.saw(span.clone(), |event| match event {
            Event::Journal(entry, _) => matches!(entry.outcome, Handling::Stopped(_)),
            // The prompt, or the goal's next turn, carries the retry.
            Event::Prompted { .. }
            | Event::TurnStarted {
                is_retry: false, ..
            } => was_sent || incident.fault == Fault::Empty,
            event => {
                matches!(event, Event::User(Action::PauseGoal)) && incident.fault == Fault::Empty
            }
        });
        // One record stands for a cancel, and for the host's own retries after it.
        let was_called_off = story.saw(story.start_of(&incident)..span.start, |event| matches!(event, Event::Journal(entry, _) if matches!(entry.outcome, Handling::Stopped(Reason::Cancelled | Reason::Paused))));
        // So does one for a fork.
        let was_forked = story.within(story.start_of(&incident)..span.start).any(|(fork, _, event)| {
            matches!(event, Event::User(Action::Fork))
                && story.saw(fork..span.end, |event| matches!(event, Event::Journal(entry, None) if entry.outcome == Handling::Stopped(Reason::Superseded)))
        });
        story.ensure(
            is_on_record || was_called_off || was_forked,
            index,
            "the journal says nothing",
        )?;
    }
    Ok(())
}

pub(super) fn truthful(story: &Story<'_>) -> Verdict {
    for (index, at, event) in story.events() {
        let Event::Journal(entry, about) = *event else {
            continue;
        };
        let Handling::Stopped(reason) = entry.outcome else {
            continue;
        };
        // A hook that tells of the user, or of a turn's end, writes of the newest failure.
        let earlier = story
            .within(0..index)
            .filter_map(|(.., event)| match event {
                Event::Failed(incident) => Some(*incident),
                _ => None,
            });
        let end = story.index_at(at + Duration::from_secs(3) + story.time_lost(index..));
        let is_true = |incident| {
            let case = Case::new(story, incident, at, end);
            let span = story.start_of(&incident)..index;
            case.bears_out(reason)
                || story.expired_between(Duration::ZERO, at)
                    && matches!(reason, Reason::OtherHook | Reason::Unreachable)
                || match reason {
                    Reason::Unreachable => story.was_hindered(span),
                    Reason::Unconfirmed
                    | Reason::OtherHook
                    | Reason::ChildThread
                    | Reason::Superseded => story.was_hurt(span),
                    _ => false,
                }
        };
        let is_its_own =
            about.filter(|_| !matches!(reason, Reason::Superseded | Reason::HostRestarted));
        let is_borne_out = is_its_own.map_or_else(|| earlier.clone().any(is_true), is_true);
        story.ensure(is_borne_out, index, "that is not why")?;

        if let Some(incident) = about.filter(|_| reason.is_news()) {
            let is_lost = losses(story)
                .any(|(.., lost)| lost.turn == incident.turn && lost.id >= incident.id)
                || story.saw(story.index_of(&incident).., |event| {
                    matches!(event, Event::TurnEnded(Ending::Lost | Ending::Interrupted))
                });
            // A continuation whose turn was displaced has cured nothing.
            let displaced = (story.within(0..index))
                .rfind(|(.., event)| matches!(event, Event::TurnEnded(Ending::Displaced)));
            let is_cured = story.saw(
                displaced.map_or(0, |(index, ..)| index)..,
                |event| matches!(event, Event::Admitted(of) if *of == incident),
            );
            // A process that was kept from the news of a retry cannot know that there was one.
            let is_unaware = match reason {
                Reason::Store => story.had_hurt_twin(&incident),
                Reason::ChildThread | Reason::Unconfirmed => [Mishap::Killed, Mishap::BusyStore]
                    .into_iter()
                    .any(|mishap| story.met(story.index_of(&incident)..index, mishap)),
                _ => false,
            };
            story.ensure(
                is_unaware || is_lost && !is_cured,
                index,
                "the work went on",
            )?;
        }
    }
    Ok(())
}

pub(super) fn ends(story: &Story<'_>) -> Verdict {
    let overran = story
        .events()
        .find(|(.., event)| matches!(event, Event::Overran));
    story.ensure(
        overran.is_none(),
        overran.map_or(0, |(index, ..)| index),
        "a process outlived the horizon",
    )
}
