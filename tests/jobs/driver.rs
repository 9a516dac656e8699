//! The driver alone, on a simulated clock and a repository in memory.

use std::rc::Rc;
use std::time::Duration;

use secondwind::app::job::{
    Answer, Backend, Conclusion, Driver, Ending, Fault, Observer, OutputSchema, Resolution,
    ReviewJob, Rules, Step, Subject, Thread, Turn, TurnReport,
};
use secondwind::app::review::ReviewPlan;
use secondwind::classify::Classifier;
use secondwind::drift::{Change, MemoryRepository, Pin, Request};
use secondwind::fallback::{Candidate, Choice, Selection};
use secondwind::store::MemoryStore;
use secondwind::{FailureClass, Policy, SimulatedClock};
use serde_json::json;

/// Reports what `turn` says, and calls `opening` before the first turn.
struct Scripted {
    opening: Box<dyn Fn()>,
    turn: Box<dyn FnMut() -> TurnReport>,
}

impl Backend for Scripted {
    fn open(&mut self) -> Result<Thread, Fault> {
        (self.opening)();
        let primary = Selection {
            model: "primary".to_owned(),
            effort: None,
        };
        Ok(Thread {
            id: "thread".to_owned(),
            provider: "provider".to_owned(),
            primary,
        })
    }

    fn catalogue(&mut self) -> Vec<Candidate> {
        Vec::new()
    }

    fn review(&mut self, turn: Turn<'_>, _: Subject<'_>) -> TurnReport {
        self.exec(turn)
    }

    fn exec(&mut self, _: Turn<'_>) -> TurnReport {
        (self.turn)()
    }
}

struct Unwatched;

impl Observer for Unwatched {
    fn observe(&self, _: Step<'_>) {}

    fn is_cancelled(&self) -> bool {
        false
    }
}

impl Scripted {
    fn repeating(ending: Ending, progressed: bool) -> Self {
        let report = TurnReport {
            worked: progressed,
            progressed,
            ..ending.into()
        };
        Self {
            opening: Box::new(|| ()),
            turn: Box::new(move || report.clone()),
        }
    }

    /// Waits of a minute, with patience for three and a budget for ten.
    fn drive(
        mut self,
        job: impl FnOnce(Driver<'_, Self, SimulatedClock, Unwatched, MemoryStore>) -> Conclusion,
    ) -> Conclusion {
        let policy =
            Policy::constant(Duration::from_mins(1)).with_patience(Duration::from_secs(190));
        let rules = Rules {
            policy: policy.with_max_retries(10),
            max_retries: None,
            suggested_wait: Duration::from_mins(1),
            backup: Choice::Disabled,
            classifier: Classifier::default(),
        };
        job(Driver {
            backend: &mut self,
            clock: &SimulatedClock::new(),
            observer: &Unwatched,
            gates: None,
            rules: &rules,
            seed: 0,
        })
    }
}

fn class(conclusion: &Conclusion) -> Option<FailureClass> {
    conclusion
        .resolution
        .fault()
        .map(|fault| fault.failure.class)
}

#[test]
fn a_change_while_the_thread_opens_is_drift() {
    let repository = Rc::new(MemoryRepository::new());
    repository.write("a.txt", "edited");
    let pin = Pin::for_review(&*repository, &Request::Auto).unwrap();
    let moved = Rc::clone(&repository);
    let backend = Scripted {
        opening: Box::new(move || moved.write("a.txt", "moved")),
        ..Scripted::repeating(Ending::Answered("Fine.".to_owned()), false)
    };

    let plan = ReviewPlan::new(&Change { files: Vec::new() }, 1024);
    let job = ReviewJob::new(plan, pin, true, &*repository).unwrap();

    let conclusion = backend.drive(|driver| {
        let part = job.get_plan().get_part(0).unwrap();
        job.conclude(vec![(0, driver.review(&*repository, &job, part, |_| None))])
    });

    assert_eq!(
        (class(&conclusion), conclusion.attempts),
        (Some(FailureClass::StateDrift), 0)
    );
}

#[test]
fn only_a_completed_request_renews_patience() {
    let attempts = [false, true].map(|progressed| {
        let failed = Ending::Failed(Fault::new(FailureClass::Server, "down"));
        Scripted::repeating(failed, progressed)
            .drive(|driver| driver.exec(None))
            .attempts
    });

    assert_eq!(attempts, [4, 11]);
}

#[test]
fn json_is_an_answer_when_it_has_the_shape_that_was_asked_for() {
    let error = json!({"error": {"type": "overloaded_error", "message": "Overloaded"}}).to_string();
    let [asked, other] = ["error", "verdict"].map(|field| {
        let schema = json!({"type": "object", "required": [field]});
        let schema = OutputSchema::compile(&schema).unwrap();
        Scripted::repeating(Ending::Answered(error.clone()), false)
            .drive(|driver| driver.exec(Some(&schema)))
    });

    assert_eq!(asked.resolution, Resolution::Completed(Answer::Text(error)));
    assert_eq!(class(&other), Some(FailureClass::Capacity));
}
