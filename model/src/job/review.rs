//! A review: its parts run side by side, each as an actor of its own, on one repository.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::rc::Rc;

use secondwind::app::job::{Answer, PartConclusion, Resolution, ReviewJob};
use secondwind::app::review::{Finding, ReviewPlan};
use secondwind::drift::{Change, ChangedFile, Diff, Error, FileContent, Repository};

use super::workspace::{Checkout, Workspace};
use super::{Job, log_conclusion};
use crate::trace::Event;
use crate::world::{Life, Process, Reading, ReviewScenario};

/// What the processes of one review share.
struct SharedReview {
    checkout: Checkout,
    job: ReviewJob,
    is_cancelled: Rc<Cell<bool>>,
    is_stopped: Cell<bool>,
    running_count: Cell<usize>,
    conclusions: RefCell<Vec<(usize, PartConclusion)>>,
}

/// Reads the change, and starts a process for each part.
pub(super) fn start_review(
    process: &Process<'_>,
    scenario: &ReviewScenario,
    checkout: Checkout,
    is_cancelled: Rc<Cell<bool>>,
) {
    let workspace = Workspace::new(process, &checkout);
    let job = match prepare_job(&workspace, scenario) {
        Ok(job) => job,
        Err(error) => return log_conclusion(process, Some(&error.into()), true),
    };
    let review = Rc::new(SharedReview {
        checkout,
        job,
        is_cancelled,
        is_stopped: Cell::new(false),
        running_count: Cell::new(scenario.part_count),
        conclusions: RefCell::default(),
    });
    for (index, actor) in review.checkout.actors.clone().enumerate() {
        let review = Rc::clone(&review);
        process
            .world
            .spawn(Some(actor), Life::Steady, move |process| {
                if index > 0 {
                    process.pause(process.world.dice.millis(0..=6_000));
                }
                if !review.is_stopped.get() {
                    review.run_part(process, index);
                }
                review.running_count.update(|count| count - 1);
                if review.running_count.get() == 0 {
                    review.log_merge(process);
                }
            });
    }
}

/// The title of the one finding that a reviewer reports in the part at `index`.
pub(super) fn get_finding_title(index: usize) -> String {
    format!("part {index}")
}

fn prepare_job(workspace: &Workspace<'_>, scenario: &ReviewScenario) -> Result<ReviewJob, Error> {
    let mut pin = workspace.checkout.pin.clone();
    let view = workspace.view();
    let Diff::Text(diff) = view.diff(&pin.span(&view)?, usize::MAX)? else {
        unreachable!("no diff is larger than the address space");
    };
    // Files of one size, which is also the limit, make one part each.
    let files = (0..scenario.part_count).map(|index| ChangedFile {
        path: index.to_string(),
        content: FileContent::Text(format!("{index}{diff}")),
    });
    let change = Change {
        files: files.collect(),
    };
    let plan = ReviewPlan::new(&change, diff.len() + 1);
    assert_eq!(plan.get_part_count(), scenario.part_count);
    if scenario.reading == Reading::Snapshot {
        workspace.checkout.is_copying.set(true);
        let copy;
        (pin, copy) = pin.snapshot(&view, Path::new("/snapshot"))?;
        workspace.hand_over(&copy);
    }
    ReviewJob::new(
        plan,
        pin,
        scenario.reading == Reading::Frozen,
        &workspace.view(),
    )
}

impl SharedReview {
    fn run_part(&self, process: &Process<'_>, index: usize) {
        let workspace = Workspace::new(process, &self.checkout);
        let part = self.job.get_plan().get_part(index);
        let part = part.expect("each actor has a part");
        let conclusion = Job::new(process, &self.is_cancelled, Some(&workspace))
            .drive(|driver| driver.review(&workspace.view(), &self.job, part, |_| Some(1)));
        let failure = conclusion.resolution.as_ref().err();
        let is_retryable = failure.is_some_and(|end| end.is_retryable(conclusion.is_untouched));
        log_conclusion(process, failure, is_retryable);
        self.is_stopped
            .update(|is_stopped| is_stopped || conclusion.should_stop_review());
        self.conclusions.borrow_mut().push((index, conclusion));
    }

    fn log_merge(&self, process: &Process<'_>) {
        let merged = self.job.conclude(self.conclusions.take());
        let (has_verdict, assessment) = match merged.resolution {
            Resolution::Completed(Answer::Review(covered)) => (true, Some(covered.into_parts().0)),
            _ => (
                false,
                merged.uncovered.and_then(|uncovered| uncovered.assessment),
            ),
        };
        let findings = assessment.map_or_default(|assessment| assessment.findings);
        for (index, actor) in self.checkout.actors.clone().enumerate() {
            let is_own = |finding: &Finding| finding.title == get_finding_title(index);
            let event = Event::PartsMerged {
                has_verdict,
                has_own_finding: findings.iter().any(is_own),
            };
            process.world.log(Some(actor), event);
        }
    }
}
