//! A review job: each part is retried by itself, and their conclusions make one.

use super::judge::Reading;
use super::run::Run;
use super::{Answer, Backend, Conclusion, Driver, Fault, Observer, Resolution, Subject};
use crate::app::review::{AnsweredPart, Assessment, PendingPart, ReviewPlan};
use crate::app::session::Reason;
use crate::drift::{self, Outcome, Pin, Pinned, Repository, Span};
use crate::store::Store;
use crate::{Clock, FailureClass};

/// What the parts of one review share.
#[derive(Debug)]
pub struct ReviewJob {
    plan: ReviewPlan,
    pinned: Pinned,
    span: Span,
}

/// How the review of one part ended.
pub type PartConclusion = Conclusion<Result<AnsweredPart, Resolution>>;

impl ReviewJob {
    /// Prepares the review of `plan`, whose change was read after `pin` was made.
    ///
    /// With `may_freeze`, a change of one part is judged by its diff alone, so later edits to the
    /// repository do not make the review stale.
    pub fn new(
        plan: ReviewPlan,
        pin: Pin,
        may_freeze: bool,
        repository: &impl Repository,
    ) -> Result<Self, drift::Error> {
        let span = pin.span(repository)?;
        let pinned = Pinned::new(pin);
        let pinned = match plan.get_part(0).filter(|part| part.get_part_count() == 1) {
            Some(only_part) if may_freeze => pinned.with_diff(only_part.get_diff().to_owned()),
            Some(_) => pinned,
            // The first verification records the tracked files, which every part must compare with.
            None => pinned.verify(repository)?.release(),
        };
        Ok(Self { plan, pinned, span })
    }

    /// The parts to review.
    pub const fn get_plan(&self) -> &ReviewPlan {
        &self.plan
    }

    /// Merges the `conclusions` of the parts that were started, each with its part's index.
    pub fn conclude(&self, mut conclusions: Vec<(usize, PartConclusion)>) -> Conclusion {
        conclusions.sort_by_key(|(index, _)| *index);
        let mut merged = Conclusion::from(Resolution::Cancelled);
        let (mut answers, mut stale_answers, mut failures) = (Vec::new(), Vec::new(), Vec::new());
        for (index, part) in conclusions {
            merged.attempts += part.attempts;
            merged.retries += part.retries;
            merged.retried_class = part.retried_class.or(merged.retried_class);
            merged.model = merged.model.or(part.model.clone());
            match part.resolution {
                Ok(answer) => answers.push(answer),
                Err(resolution) => {
                    if let Resolution::Stale { assessment, .. } = &resolution {
                        stale_answers.push((index, (**assessment).clone()));
                    }
                    failures.push((resolution, part.model, part.is_untouched));
                }
            }
        }
        let uncovered = match self.plan.check_coverage(answers, stale_answers) {
            Ok(covered) => {
                merged.resolution = Resolution::Completed(Answer::Review(covered));
                merged.is_untouched = false;
                return merged;
            }
            Err(uncovered) => uncovered,
        };
        // With no failure, a part is missing only because a cancel came before its start.
        if let Some(worst) = failures
            .into_iter()
            .min_by_key(|(end, ..)| rank_failure(end))
        {
            (merged.resolution, merged.model, merged.is_untouched) = worst;
        }
        if let Resolution::Stale { assessment, fault } = &mut merged.resolution {
            match uncovered.assessment.clone() {
                Some(whole) if uncovered.is_fully_answered => **assessment = whole,
                _ => merged.resolution = fault.clone().into(),
            }
        }
        merged.uncovered = Some(uncovered);
        merged
    }
}

impl PartConclusion {
    /// Whether the parts that have not started would end in the same way, or too late to matter.
    pub fn should_stop_review(&self) -> bool {
        let Err(resolution) = &self.resolution else {
            return false;
        };
        match resolution {
            Resolution::Failed { fault, gave_up } => {
                fault.failure.class == FailureClass::StateDrift
                    || matches!(gave_up, None | Some(Reason::Patience))
            }
            Resolution::Completed(_) | Resolution::Stale { .. } | Resolution::Cancelled => true,
        }
    }
}

/// The review ends as its lowest-ranked failure does, so one that a rerun cannot cure is not hidden.
fn rank_failure(resolution: &Resolution) -> u8 {
    match resolution.fault() {
        None => 0,
        Some(Fault { failure, .. }) if failure.class == FailureClass::StateDrift => 2,
        Some(Fault { failure, .. }) if failure.is_transient() => 3,
        Some(_) => 1,
    }
}

impl<B: Backend, C: Clock, O: Observer, G: Store> Driver<'_, B, C, O, G> {
    /// Reviews one `part` of `job`. `count_lines` measures a file that a finding names.
    pub fn review(
        self,
        repository: &impl Repository,
        job: &ReviewJob,
        part: PendingPart<'_>,
        count_lines: impl Fn(&str) -> Option<u32>,
    ) -> PartConclusion {
        let mut pinned = job.pinned.clone();
        Run::conclude(self, |run, mut next| {
            let reviewed = loop {
                let (reviewing, attempted) = pinned.verify(repository)?.start_with(|proof| {
                    let subject = Subject {
                        proof,
                        span: &job.span,
                        part,
                    };
                    run.attempt(next, |backend, turn| backend.review(turn, subject))
                });
                let read = |message: &str| match Assessment::parse(message, reviewing.pin()) {
                    Ok(assessment) => Reading::Certain(assessment),
                    Err(error) => Reading::Unfit(error.to_string()),
                };
                match run.settle(attempted?, read)? {
                    Ok(mut assessment) => {
                        assessment.resolve_locations(&count_lines);
                        break reviewing.finish(assessment);
                    }
                    Err(retry) => (pinned, next) = (reviewing.release(), retry),
                }
            };
            match reviewed.conclude(repository) {
                Outcome::Current(current) => Ok(part.answer(current)),
                Outcome::Stale(stale) => Err(Resolution::Stale {
                    assessment: Box::new(stale.findings),
                    fault: stale.cause.into(),
                }),
            }
        })
    }
}
