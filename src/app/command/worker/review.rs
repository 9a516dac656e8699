//! Runs the parts of a review, several at a time.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{panic, thread};

use super::{Outcome, Progress, Worker};
use crate::app::disk::count_lines;
use crate::app::disk::records::JobRecord;
use crate::app::host::codex::job::{Isolation, PendingServer, ReviewSetup};
use crate::app::job::{Fault, Review, ReviewJob, Spec};
use crate::app::review::{PART_BYTES_MAX, PendingPart, ReviewPlan};
use crate::drift::GitRepository;

/// Each part has an app-server and a stream of its own, and all count against one rate limit.
const CONCURRENT_PARTS_MAX: usize = 4;

impl<P: Progress> Worker<'_, P> {
    /// Fails only if no part can be started.
    pub(super) fn run_review(
        &self,
        spec: &Spec,
        review: &Review,
        record: &Mutex<JobRecord>,
        server: Option<PendingServer>,
    ) -> Result<Outcome, Fault> {
        let pin = &review.pin;
        let repository = GitRepository::of(pin)?;
        let plan = ReviewPlan::new(&review.change, PART_BYTES_MAX);
        let job = ReviewJob::new(plan, pin.clone(), review.focus.is_some(), &repository)?;
        let isolation = Isolation::new(&repository, review, &self.lease.get_base_directory())?;

        let spawned_server = &Mutex::new(server);
        let review_part = |part: PendingPart<'_>| {
            let (part_index, part_count) = (part.get_index(), part.get_part_count());
            let labelled =
                (part_count > 1).then(|| self.progress.label_part(part_index + 1, part_count));
            let worker = Worker {
                progress: labelled.as_ref().unwrap_or(self.progress),
                ..*self
            };
            let setup = ReviewSetup {
                review,
                isolation: &isolation,
                spawned_server,
                part_index,
            };
            worker.run_thread(spec, Some(setup), record, |driver| {
                driver.review(&repository, &job, part, |path| {
                    count_lines(pin.root(), path)
                })
            })
        };
        let (next_index, is_stopped) = (AtomicUsize::new(0), AtomicBool::new(false));
        let review_parts = || {
            let mut outcomes = Vec::new();
            while !is_stopped.load(Ordering::Relaxed)
                && let index = next_index.fetch_add(1, Ordering::Relaxed)
                && let Some(part) = job.get_plan().get_part(index)
            {
                let outcome = review_part(part);
                is_stopped.fetch_or(outcome.conclusion.should_stop_review(), Ordering::Relaxed);
                outcomes.push((index, outcome));
            }
            outcomes
        };
        let thread_count = job.get_plan().get_part_count().min(CONCURRENT_PARTS_MAX);
        let outcomes: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> = (0..thread_count)
                .map(|_| scope.spawn(review_parts))
                .collect();
            let joined = threads.into_iter().map(thread::ScopedJoinHandle::join);
            joined
                .flat_map(|outcomes| outcomes.unwrap_or_else(|cause| panic::resume_unwind(cause)))
                .collect()
        });

        let (mut closed, mut awaited, mut conclusions) = (None, None, Vec::new());
        for (index, outcome) in outcomes {
            // The record names the thread of the first part.
            closed = closed.or((index == 0).then_some(outcome.closed));
            awaited = awaited.or(outcome.awaited);
            conclusions.push((index, outcome.conclusion));
        }
        Ok(Outcome {
            conclusion: job.conclude(conclusions),
            closed: closed.unwrap_or_default(),
            awaited,
        })
    }
}
