//! What must hold of every history. They are judged from requests and pauses, never from the store.

use std::time::Duration;

use secondwind::GiveUp;

use crate::secs;
use crate::world::{End, History, NAP, Pause, Plan, Request};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Invariant {
    /// No retry leaves before its hint is over.
    HintsAreKept,
    /// While others wait too, probes are two seconds apart.
    ProbesAreSpaced,
    /// Only a success on the same model cuts a backoff short.
    OnlyASuccessWakes,
    /// The success that ends a model's outage frees all its waiters within the ramp.
    ASuccessReleasesAll,
    /// Whoever runs out of patience has tried shortly before.
    EveryoneGetsALastTry,
}

/// The invariants that `history` breaks, each with the pause that shows it.
pub(crate) fn violations(plan: &Plan, history: &History) -> Vec<(Invariant, Pause)> {
    let judge = Judge { plan, history };
    let mut last_probes = vec![None; plan.back_at.len()];
    let mut found = Vec::new();
    for pause in &history.pauses {
        let mut is_spaced = true;
        if judge.is_probe(pause) {
            let last = last_probes[judge.model(pause.caller)].replace(pause.until);
            is_spaced =
                last.is_none_or(|last| pause.until >= last + secs(2)) || judge.is_alone(pause);
        }
        let is_retry_before = |wait| pause.end == End::Retried && pause.until < pause.from + wait;
        let verdicts = [
            (
                Invariant::HintsAreKept,
                !is_retry_before(plan.callers[pause.caller].hint),
            ),
            (Invariant::ProbesAreSpaced, is_spaced),
            (
                Invariant::OnlyASuccessWakes,
                !is_retry_before(pause.backoff) || judge.saw_success(pause, pause.until),
            ),
            (
                Invariant::ASuccessReleasesAll,
                judge.is_released_in_time(pause),
            ),
            (Invariant::EveryoneGetsALastTry, judge.had_last_try(pause)),
        ];
        let broken = verdicts.into_iter().filter(|(_, holds)| !holds);
        found.extend(broken.map(|(invariant, _)| (invariant, pause.clone())));
    }
    found
}

struct Judge<'a> {
    plan: &'a Plan,
    history: &'a History,
}

impl Judge<'_> {
    fn model(&self, caller: usize) -> usize {
        self.plan.callers[caller].model
    }

    /// When requests to the model of `pause` completed, for callers that lived to tell.
    fn successes(&self, pause: &Pause) -> impl Iterator<Item = Duration> {
        let is_told = |request: &&Request| {
            let dies = self.plan.callers[request.caller].dies;
            request.is_ok && dies.is_none_or(|dies| dies > request.answered)
        };
        (self.history.requests.iter().filter(is_told))
            .filter(|request| self.model(request.caller) == self.model(pause.caller))
            .map(|request| request.answered)
    }

    fn saw_success(&self, pause: &Pause, by: Duration) -> bool {
        self.successes(pause)
            .any(|at| (pause.from..=by).contains(&at))
    }

    fn patience_left(&self, pause: &Pause, at: Duration) -> Duration {
        (pause.failing_since + self.plan.patience).saturating_sub(at)
    }

    fn is_probe(&self, pause: &Pause) -> bool {
        let is_last_try = self.patience_left(pause, pause.until) <= secs(1);
        pause.end == End::Retried && !is_last_try && !self.saw_success(pause, pause.until)
    }

    fn is_alone(&self, pause: &Pause) -> bool {
        !self.history.pauses.iter().any(|other| {
            self.model(other.caller) == self.model(pause.caller)
                && other.from < pause.until
                && other.until > pause.until
                && !self.saw_success(other, pause.until)
        })
    }

    fn is_released_in_time(&self, pause: &Pause) -> bool {
        let Some(back) = self
            .successes(pause)
            .min()
            .filter(|back| *back > pause.from)
        else {
            return true;
        };
        let hint_ends = pause.from + self.plan.callers[pause.caller].hint;
        pause.until <= hint_ends.max(back + NAP + secs(3))
    }

    /// No wait is shortened below half the base delay, so the last try can be that much early.
    fn had_last_try(&self, pause: &Pause) -> bool {
        pause.end != End::GaveUp(GiveUp::Deadline)
            || self.patience_left(pause, pause.from) <= secs(5)
    }
}
