//! The app-server that runs a job's turns.

use secondwind::FailureClass;
use secondwind::app::job::{self, Backend, Ending, Subject, Thread, Turn, TurnReport};
use secondwind::fallback::{Candidate, Selection};

use super::Job;
use super::review::get_finding_title;
use crate::Sabotage;
use crate::trace::{Dispatch, Event, Incident, Mishap, Route};
use crate::world::{Fault, PRIMARY};

/// An answer with one finding, whose title names the part.
fn build_review_answer(subject: &Subject<'_>) -> String {
    let title = get_finding_title(subject.part.get_index());
    format!(
        r#"{{"findings":[{{"title":"{title}","body":"A bug."}}],"overall_correctness":"patch is incorrect"}}"#
    )
}

pub(super) struct AppServer<'a> {
    job: &'a Job<'a>,
    turns: u32,
    outage: u32,
    requests_left: u32,
}

impl<'a> AppServer<'a> {
    pub(super) fn new(job: &'a Job<'a>) -> Self {
        let requests_left = job.process.world.dice.number(1..=4);
        Self {
            job,
            turns: 0,
            outage: 0,
            requests_left,
        }
    }

    fn run(&mut self, turn: &Turn<'_>, subject: Option<&Subject<'_>>) -> TurnReport {
        let on_backup = turn.selection.model != PRIMARY;
        self.turns += 1;
        self.log_attempt(turn.input.is_from_start(), on_backup);
        let mut report = TurnReport::from(Ending::Cancelled);
        loop {
            if let Some(ending) = self.request(subject, on_backup, &mut report) {
                return TurnReport { ending, ..report };
            }
        }
    }

    fn log_attempt(&self, from_start: bool, on_backup: bool) {
        let process = self.job.process;
        if let Some(cause) = self.job.failure.get() {
            let route = match (on_backup, from_start && !self.job.has_waited.get()) {
                (true, true) => Route::Fallback,
                (true, false) => Route::Backup,
                (false, _) => Route::Retry,
            };
            let woke = process.woke.get();
            process.log(Event::Sent(Dispatch { route, cause, woke }));
        }
        self.job.has_waited.set(false);
        process.log(Event::Attempt {
            from_start,
            on_backup,
        });
    }

    /// Makes one model request, and returns the turn's ending if it was the last.
    fn request(
        &mut self,
        subject: Option<&Subject<'_>>,
        on_backup: bool,
        report: &mut TurnReport,
    ) -> Option<Ending> {
        let (job, process) = (self.job, self.job.process);
        let (world, dice) = (process.world, &process.world.dice);
        job.pass(dice.millis(50..=600));
        if job.cancelled.get() {
            return Some(Ending::Cancelled);
        }
        if process.meets(Mishap::LostBackend, world.plan.faults.kill * 4) {
            process.log(Event::Touched);
            self.log_failure(Fault::StreamCut, on_backup);
            let fault = job::Fault::new(FailureClass::Unknown, "the app-server exited");
            return Some(Ending::Lost(fault));
        }
        let fault = world
            .request(on_backup)
            .or_else(|| dice.percent(1).then_some(Fault::Silence));
        if fault.is_none_or(|fault| {
            matches!(fault, Fault::StreamCut | Fault::Silence) && dice.percent(50)
        }) {
            process.log(Event::Touched);
            job.pass(dice.millis(500..=3_000));
            if let Some((workspace, subject)) = job.workspace.zip(subject) {
                workspace.read(subject);
            }
            if fault.is_none() && self.requests_left == 1 {
                return Some(Ending::Answered(
                    subject.map_or_else(|| "Done.".to_owned(), build_review_answer),
                ));
            }
            report.worked = !world.suffers(Sabotage::ConcealedWork);
        }
        if let Some(fault) = fault {
            return Some(self.fail(fault, on_backup));
        }
        process.log(Event::Progressed);
        report.progressed = true;
        self.requests_left -= 1;
        self.outage += 1;
        None
    }

    fn log_failure(&self, fault: Fault, on_backup: bool) {
        let process = self.job.process;
        let incident = Incident {
            id: self.turns,
            at: process.world.time(),
            fault,
            on_backup,
            at_stop: false,
            turn: self.turns,
            task: 0,
            outage: self.outage,
        };
        process.log(Event::Failed(incident));
        self.job.failure.set(Some(incident));
    }

    fn fail(&self, fault: Fault, on_backup: bool) -> Ending {
        self.log_failure(fault, on_backup);
        let message = fault.text(false).into_owned();
        if fault.is_relayed() {
            return Ending::Answered(message);
        }
        let failure = self.job.process.world.classify_ending(fault);
        Ending::Failed(job::Fault { failure, message })
    }
}

impl Backend for AppServer<'_> {
    fn open(&mut self) -> Result<Thread, job::Fault> {
        self.job.pass(self.job.process.world.dice.millis(20..=200));
        let primary = Selection {
            model: PRIMARY.to_owned(),
            effort: None,
        };
        Ok(Thread {
            id: "thread".to_owned(),
            provider: "provider".to_owned(),
            primary,
        })
    }

    fn catalogue(&mut self) -> Vec<Candidate> {
        self.job.process.step();
        self.job.process.world.plan.catalogue()
    }

    fn exec(&mut self, turn: Turn<'_>) -> TurnReport {
        self.run(&turn, None)
    }

    fn review(&mut self, turn: Turn<'_>, subject: Subject<'_>) -> TurnReport {
        if subject.part.get_index() > 0 && self.job.process.world.suffers(Sabotage::SkippedPart) {
            return Ending::Answered(build_review_answer(&subject)).into();
        }
        self.run(&turn, Some(&subject))
    }
}
