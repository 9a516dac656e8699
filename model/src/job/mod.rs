//! A headless job: the shipping driver, between a simulated app-server and a repository in use.

mod backend;
mod review;
mod workspace;

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use secondwind::app::job::{self, Driver, Observer, Resolution, Rules};
use secondwind::app::session::{Entry, Handling};
use secondwind::{Clock, FailureClass};

use self::backend::AppServer;
use self::workspace::{Checkout, Workspace};
use crate::trace::{Action, Conclusion, Event, Incident};
use crate::world::{JobPlan, Life, Process, World};

/// Starts a job, and the user who may cancel it. The parts of a review are the actors from `actor` on.
pub(crate) fn open(world: &Rc<World>, actor: usize, plan: JobPlan) {
    let actors = actor..actor + plan.get_actor_count();
    let cancelled = Rc::new(Cell::new(false));
    if let Some(delay) = plan.cancel_after {
        let (cancelled, actors) = (Rc::clone(&cancelled), actors.clone());
        world.spawn(Some(actor), Life::Steady, move |process| {
            process.pause(delay);
            for actor in actors {
                process.world.log(Some(actor), Event::User(Action::Cancel));
            }
            cancelled.set(true);
        });
    }
    // A job's own death would leave nothing to judge.
    world.spawn(Some(actor), Life::Steady, move |process| {
        process.pause(process.world.dice.millis(0..=6_000));
        if let Some(scenario) = &plan.review {
            let checkout = Checkout::new(&scenario.request, plan.edits, actors);
            return review::start_review(process, scenario, checkout, cancelled);
        }
        let conclusion = Job::new(process, &cancelled, None).drive(|driver| driver.exec(None));
        log_conclusion(
            process,
            Some(&conclusion.resolution),
            conclusion.is_retryable(),
        );
    });
}

/// Logs how a task or a part ended. A part that was answered has no `resolution`.
fn log_conclusion(process: &Process<'_>, resolution: Option<&Resolution>, retryable: bool) {
    if let Some(Resolution::Failed {
        gave_up: Some(reason),
        ..
    }) = resolution
    {
        // The checkers read only the reason.
        let entry = Entry {
            at: process.now(),
            class: FailureClass::Unknown,
            retries: 0,
            outcome: Handling::Stopped(*reason),
        };
        process.log(Event::Journal(entry, None));
    }
    let result = match resolution {
        None | Some(Resolution::Completed(_)) => Conclusion::Completed,
        Some(Resolution::Stale { .. }) => Conclusion::Stale,
        Some(Resolution::Failed { fault, .. })
            if fault.failure.class == FailureClass::StateDrift =>
        {
            Conclusion::Drifted
        }
        Some(Resolution::Failed { .. }) => Conclusion::Failed,
        Some(Resolution::Cancelled) => Conclusion::Cancelled,
    };
    process.log(Event::Concluded { result, retryable });
}

/// One thread of a job.
struct Job<'a> {
    process: &'a Process<'a>,
    cancelled: &'a Cell<bool>,
    workspace: Option<&'a Workspace<'a>>,
    /// The newest failure, and whether a wait has followed it.
    failure: Cell<Option<Incident>>,
    has_waited: Cell<bool>,
}

impl<'a> Job<'a> {
    fn new(
        process: &'a Process<'a>,
        cancelled: &'a Cell<bool>,
        workspace: Option<&'a Workspace<'a>>,
    ) -> Self {
        Self {
            process,
            cancelled,
            workspace,
            failure: Cell::new(None),
            has_waited: Cell::new(false),
        }
    }

    fn drive<T>(
        &'a self,
        run: impl FnOnce(Driver<'_, AppServer<'a>, Self, Self, Process<'a>>) -> T,
    ) -> T {
        let world = self.process.world;
        let rules = Rules::from(&world.plan.settings);
        run(Driver {
            backend: &mut AppServer::new(self),
            clock: self,
            observer: self,
            gates: Some(self.process.gates()),
            rules: &Rules {
                policy: world.issue(rules.policy),
                ..rules
            },
            seed: world.dice.bits(),
        })
    }

    /// Lets `span` pass, during which the user may edit the repository.
    fn pass(&self, span: Duration) {
        self.workspace.into_iter().for_each(Workspace::maybe_edit);
        self.process.pause(span);
    }
}

impl Clock for Job<'_> {
    fn now(&self) -> SystemTime {
        self.process.now()
    }

    fn sleep(&self, duration: Duration) {
        self.pass(Duration::ZERO);
        self.process.sleep(duration);
    }
}

impl Observer for Job<'_> {
    fn observe(&self, step: job::Step<'_>) {
        if let job::Step::Waiting { delay, .. } = step {
            self.has_waited.set(true);
            self.process.log(Event::Waiting(delay));
        }
    }

    fn is_cancelled(&self) -> bool {
        self.process.step();
        self.cancelled.get()
    }
}
