//! A job under way, and each of its turns.

use super::judge::{LapseKind, Reading, judge};
use super::recover::Setbacks;
use super::{
    Backend, Conclusion, Driver, Ending, Input, Observer, Resolution, Step, Thread, Turn,
    TurnReport,
};
use crate::Clock;
use crate::fallback::{self, Model, Work};
use crate::retry::Continued;
use crate::store::Store;

/// A job whose thread is open. A step that ends the job returns its [`Resolution`] as an error.
pub(super) struct Run<'a, B, C, O, G> {
    pub(super) driver: Driver<'a, B, C, O, G>,
    pub(super) thread: Thread,
    pub(super) work: Work,
    pub(super) setbacks: Setbacks,
    pub(super) attempts: u32,
    /// The model that the newest answer or failure is attributed to.
    pub(super) author: Option<String>,
    /// Why the newest reply was not accepted as the answer, until the next turn starts.
    pub(super) rejection: Option<String>,
}

/// The right to run one turn.
pub(super) struct Next {
    pub(super) model: Model,
    /// Every turn but the first follows a lapse, and needs a permit.
    pub(super) after: Option<(LapseKind, Continued)>,
}

/// A turn that has ended, and is yet to be judged.
pub(super) struct Attempted {
    model: Model,
    report: TurnReport,
}

impl<B: Backend, C: Clock, O: Observer, G: Store> Run<'_, B, C, O, G> {
    /// Opens the thread, runs `job` from its first turn, and sums it up however it ends.
    pub(super) fn conclude<T>(
        driver: Driver<'_, B, C, O, G>,
        job: impl FnOnce(&mut Run<'_, B, C, O, G>, Next) -> Result<T, Resolution>,
    ) -> Conclusion<Result<T, Resolution>> {
        let opened = driver.heed_cancel();
        let thread = match opened.and_then(|()| Ok(driver.backend.open()?)) {
            Ok(thread) => thread,
            Err(resolution) => return Conclusion::from(resolution).map(Err),
        };
        driver.observer.observe(Step::Opened(&thread));
        let (work, model) = fallback::begin();
        let mut run = Run {
            setbacks: Setbacks::new(driver.rules),
            driver,
            thread,
            work,
            attempts: 0,
            author: None,
            rejection: None,
        };
        let resolution = job(&mut run, Next { model, after: None });
        Conclusion {
            resolution,
            model: run.author,
            attempts: run.attempts,
            retries: run.attempts.saturating_sub(1),
            retried_class: run.setbacks.get_retried_class(),
            is_untouched: run.work.replay().is_some(),
            uncovered: None,
        }
    }

    /// Has `start` run the next turn.
    pub(super) fn attempt(
        &mut self,
        Next { model, after }: Next,
        start: impl FnOnce(&mut B, Turn<'_>) -> TurnReport,
    ) -> Result<Attempted, Resolution> {
        self.driver.heed_cancel()?;
        self.attempts += 1;
        let input = match (self.work.replay(), after) {
            (Some(replay), None) => Input::Start(replay),
            (Some(replay), Some((_, permit))) => Input::Replay(replay, permit),
            (None, Some((LapseKind::NoAnswer, permit))) => Input::Answer(permit),
            (None, Some((_, permit))) => Input::Continue(permit),
            (None, None) => unreachable!("nothing is touched before the first turn"),
        };
        let selection = model.backup().unwrap_or(&self.thread.primary);
        let rejection = self.rejection.take();
        let turn = Turn {
            input,
            selection,
            rejection: rejection.as_deref(),
        };
        self.driver.observer.observe(Step::Attempt {
            number: self.attempts,
            turn: &turn,
            on_backup: model.backup().is_some(),
        });
        let report = start(self.driver.backend, turn);
        self.driver.observer.observe(Step::Ended(&report));
        self.author = (report.rerouted_to.clone()).or_else(|| Some(selection.model.clone()));
        if report.worked || matches!(report.ending, Ending::Lost(_)) {
            self.work.touch();
        }
        (self.setbacks).take_in(&report, &model, self.driver.clock);
        Ok(Attempted { model, report })
    }

    /// The answer, as `read` makes it out, or else the turn that follows, once it is due.
    pub(super) fn settle<T>(
        &mut self,
        Attempted { model, report }: Attempted,
        read: impl FnOnce(&str) -> Reading<T>,
    ) -> Result<Result<T, Next>, Resolution> {
        let Driver { rules, clock, .. } = self.driver;
        let judged = judge(report, read, &rules.classifier, clock.now());
        // Anything that the model said is work. A provider's error in its place is not.
        let has_spoken = match &judged {
            Ok(Err(lapse)) => lapse.kind == LapseKind::NoAnswer,
            Ok(Ok(_)) | Err(Resolution::Failed { .. }) => true,
            Err(_) => false,
        };
        if has_spoken {
            self.work.touch();
            if let Some(gates) = &self.driver.gates {
                let model = &model.backup().unwrap_or(&self.thread.primary).model;
                let provider = || Some(self.thread.provider.clone());
                gates.completed(model, self.attempts > 1, provider, clock.now());
            }
        }
        Ok(match judged? {
            Ok(answer) => Ok(answer),
            Err(lapse) => Err(self.recover(model, lapse)?),
        })
    }
}
