//! Whether a continuation was still wanted, and whether it harmed anyone's work.

use secondwind::app::session::Task;

use super::{Story, Verdict};
use crate::trace::{Action, Ending, Event, Goal, Incident, Mishap, Route};
use crate::world::Client;

pub(super) fn once(story: &Story<'_>) -> Verdict {
    let (mut sent, mut admitted) = (Vec::new(), Vec::new());
    for (index, _, event) in story.events() {
        let (earlier, incident, complaint) = match event {
            Event::Sent(dispatch) => (&mut sent, &dispatch.cause, "a second one was sent"),
            Event::Admitted(incident) => {
                (&mut admitted, incident, "a second one reached the model")
            }
            // The host has discarded that continuation, so it may be sent again.
            Event::TurnEnded(Ending::Displaced) => {
                (sent, admitted) = (Vec::new(), Vec::new());
                continue;
            }
            _ => continue,
        };
        story.ensure(!earlier.contains(&incident.id), index, complaint)?;
        earlier.push(incident.id);
    }
    Ok(())
}

pub(super) fn last_word(story: &Story<'_>) -> Verdict {
    for (index, at, event) in story.events() {
        if let Event::Sent(sent) = event
            && story.task_of(&sent.cause) == Task::SubAgent
        {
            let mut own_turn = (story.within(0..index)).skip_while(
                |(.., event)| !matches!(event, Event::TurnStarted { turn, .. } if *turn == sent.cause.turn),
            );
            let has_escaped = own_turn.any(|(_, at, event)| {
                at < sent.woke && matches!(event, Event::User(Action::Escape))
            });
            story.ensure(!has_escaped, index, "the user has interrupted its parent")?;
        }
        match event {
            Event::Attempt { .. }
                if story.saw(0..index, |event| {
                    matches!(event, Event::User(Action::Cancel))
                }) =>
            {
                story.ensure(false, index, "the job was cancelled")?;
            }
            // These pass no prompt hook, so a cancel must come before the driver's last look.
            Event::Sent(sent)
                if matches!(sent.route, Route::Block | Route::Review | Route::Parent) =>
            {
                let is_cancelled = story.events().any(|(_, at, event)| {
                    at < sent.woke && matches!(event, Event::Cancelled(of) if *of == sent.cause)
                });
                story.ensure(!is_cancelled, index, "the wait was cancelled")?;
            }
            Event::Admitted(incident) if story.task_of(incident) == Task::Prompt => {
                let since = story.index_of(incident)..index;
                let is_overruled = story.saw(since.clone(), |event| match event {
                    Event::Prompted { turn, .. } => *turn != incident.turn,
                    Event::TurnEnded(ending) => {
                        *ending == Ending::Interrupted && !story.is_claude()
                    }
                    _ => false,
                });
                story.ensure(
                    !is_overruled,
                    index,
                    "the user has written or pressed Esc since",
                )?;
                // Claude Code has no event for Esc, which shows only in a wait that it has cut short.
                let wait = story
                    .within(since.clone())
                    .find(|(.., event)| matches!(event, Event::Waiting(_)));
                let was_cut_short = wait.is_some_and(|(began, ..)| {
                    story.saw(began..index, |event| {
                        matches!(event, Event::TurnEnded(Ending::Interrupted))
                    })
                });
                story.ensure(
                    !was_cut_short,
                    index,
                    "the user has pressed Esc during the wait",
                )?;
                // A cancel also covers the failures of Codex's own further retries.
                let covers = |of: &Incident| {
                    (of.turn, of.outage) == (incident.turn, incident.outage)
                        && !story.expired_between(of.at, at)
                };
                let is_cancelled = story.saw(
                    0..index,
                    |event| matches!(event, Event::Cancelled(of) if !of.at_stop && covers(of)),
                );
                story.ensure(!is_cancelled, index, "the retry was cancelled")?;
                let has_gone_on = story.within(since.clone()).any(|(index, _, event)| {
                    matches!(event, Event::Progressed) && !story.is_in_review(index)
                });
                story.ensure(
                    !has_gone_on || story.met(since, Mishap::Killed),
                    index,
                    "the work had gone on without it",
                )?;
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn ownership(story: &Story<'_>) -> Verdict {
    match story.session {
        Some(session) if !matches!(session.client, Client::Parent { .. }) => {
            not_redone(story, "its owner has run the task elsewhere")
        }
        _ => Ok(()),
    }
}

pub(super) fn one_child(story: &Story<'_>) -> Verdict {
    match story.session {
        Some(session) if matches!(session.client, Client::Parent { .. }) => {
            not_redone(story, "the parent has spawned another")
        }
        _ => Ok(()),
    }
}

/// Once a client has taken a failure for final, nothing continues it.
fn not_redone(story: &Story<'_>, complaint: &'static str) -> Verdict {
    let mut failed = None;
    for (index, _, event) in story.events() {
        match event {
            Event::Failed(incident) => failed = Some(incident),
            Event::Redone => {
                let is_continued = story.saw(
                    index..,
                    |event| matches!(event, Event::Admitted(of) if Some(of) == failed),
                );
                story.ensure(!is_continued, index, complaint)?;
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn harmless(story: &Story<'_>) -> Verdict {
    // Whether the turn holds work that no failure has stopped.
    let mut is_at_work = false;
    for (index, _, event) in story.events() {
        match *event {
            Event::TurnStarted { is_retry, .. } => is_at_work = !is_retry,
            Event::Prompted { .. } | Event::Progressed => is_at_work = true,
            Event::Failed(_) => is_at_work = false,
            Event::Vetoed { is_the_user_s } => {
                story.ensure(!is_the_user_s, index, "the user's own message was vetoed")?;
            }
            Event::ReviewPrompted { is_told } => {
                story.ensure(
                    !is_told,
                    index,
                    "a reviewer was told to finish another task",
                )?;
            }
            Event::TurnEnded(Ending::Vetoed | Ending::Replaced) => {
                story.ensure(!is_at_work, index, "we ended a turn that was at work")?;
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn goal(story: &Story<'_>) -> Verdict {
    let mut is_ours = false;
    for (index, _, event) in story.events() {
        match *event {
            Event::Goal(goal) => is_ours = goal == Goal::BlockedByFailure,
            Event::Progressed if !story.is_in_review(index) => is_ours = false,
            Event::GoalRestored { .. } => {
                story.ensure(is_ours, index, "this outage did not block it")?;
            }
            _ => {}
        }
    }
    Ok(())
}
