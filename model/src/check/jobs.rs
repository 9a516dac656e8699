//! What a job may run again, and what it may tell its caller.

use super::{Story, Verdict};
use crate::trace::{Conclusion, Event};

pub(super) fn replay(story: &Story<'_>) -> Verdict {
    let mut is_touched = false;
    for (index, _, event) in story.events() {
        match *event {
            Event::Touched => is_touched = true,
            Event::Attempt {
                from_start: true, ..
            } => story.ensure(!is_touched, index, "work had begun")?,
            Event::Attempt { .. } => {
                story.ensure(is_touched, index, "there is no work to go on with")?;
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn retryable(story: &Story<'_>) -> Verdict {
    let (mut may_have_worked, mut may_pass) = (false, false);
    for (index, _, event) in story.events() {
        match *event {
            Event::Touched => may_have_worked = true,
            Event::Failed(incident) if !incident.on_backup => {
                may_pass = incident.fault.is_transient();
            }
            Event::Concluded { result, retryable } => {
                let is_safe = match result {
                    Conclusion::Failed => may_pass && !may_have_worked,
                    // A review changes nothing, and a new one gets a new pin.
                    Conclusion::Stale | Conclusion::Drifted => true,
                    Conclusion::Completed | Conclusion::Cancelled => false,
                };
                story.ensure(
                    retryable == is_safe,
                    index,
                    "it disagrees with what the job did",
                )?;
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn current(story: &Story<'_>) -> Verdict {
    let mut is_copy_at_risk = false;
    let (mut has_moved, mut is_overdue, mut saw_other) = (false, false, false);
    for (index, _, event) in story.events() {
        match *event {
            Event::Edited { moves, .. } => has_moved |= moves,
            Event::EditedDuringCopy(_) => is_copy_at_risk = true,
            // A move before the failure or the wait's end is older than the next turn's check.
            Event::Failed(_) => is_overdue = has_moved,
            Event::Sent(sent) => {
                let moved_in_wait = |(_, at, event): (_, _, &Event)| {
                    at < sent.woke && matches!(event, Event::Edited { moves: true, .. })
                };
                is_overdue |= story.events().any(moved_in_wait);
            }
            Event::Attempt { .. } => {
                story.ensure(!is_overdue, index, "a turn starts on a pin that moved")?;
            }
            Event::Read { is_pinned, .. } => saw_other |= !is_pinned,
            Event::Concluded {
                result: Conclusion::Completed,
                ..
            } => {
                story.ensure(!saw_other, index, "the model read something else")?;
            }
            Event::Concluded {
                result: Conclusion::Stale | Conclusion::Drifted,
                ..
            } => {
                story.ensure(has_moved || is_copy_at_risk, index, "nothing moved")?;
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn check_coverage(story: &Story<'_>) -> Verdict {
    let (mut was_read, mut conclusion) = (false, None);
    for (index, _, event) in story.events() {
        match *event {
            Event::Read { .. } => was_read = true,
            Event::Concluded { result, .. } => conclusion = Some(result),
            Event::PartsMerged {
                has_verdict,
                has_own_finding,
            } => {
                let is_current = was_read && conclusion == Some(Conclusion::Completed);
                story.ensure(
                    is_current || !has_verdict,
                    index,
                    "this part has no current answer",
                )?;
                let was_answered =
                    matches!(conclusion, Some(Conclusion::Completed | Conclusion::Stale));
                story.ensure(
                    has_own_finding == was_answered,
                    index,
                    "the findings differ from the answers",
                )?;
            }
            _ => {}
        }
    }
    Ok(())
}
