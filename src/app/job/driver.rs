//! What one thread of a job needs, and a task from its start to its resolution.

use std::time::Duration;

use super::judge::Reading;
use super::run::Run;
use super::{Answer, Backend, Conclusion, Observer, OutputSchema, Resolution};
use crate::app::session::Gates;
use crate::classify::Classifier;
use crate::fallback::Choice;
use crate::store::Store;
use crate::{Clock, Policy};

/// The settings that govern a job's attempts.
#[derive(Debug, Clone)]
pub struct Rules {
    /// The schedule of retries.
    pub policy: Policy,
    /// The user's cap on turns after the first. A turn on the backup counts.
    pub max_retries: Option<u32>,
    /// The wait to suggest after a last transient failure that came with no hint.
    pub suggested_wait: Duration,
    /// The user's choice of backup model.
    pub backup: Choice,
    /// Tells a provider's error from an answer.
    pub classifier: Classifier,
}

/// Everything that one job needs.
pub struct Driver<'a, B, C, O, G> {
    /// Runs the turns.
    pub backend: &'a mut B,
    /// The time.
    pub clock: &'a C,
    /// Hears of progress, and can cancel.
    pub observer: &'a O,
    /// Where the job's waits take turns with those of others.
    pub gates: Option<Gates<'a, G>>,
    /// The settings.
    pub rules: &'a Rules,
    /// Decides the jitter.
    pub seed: u64,
}

impl<B: Backend, C: Clock, O: Observer, G: Store> Driver<'_, B, C, O, G> {
    /// Runs a task. With `output_schema`, a reply is the answer exactly when it is valid.
    pub fn exec(self, output_schema: Option<&OutputSchema>) -> Conclusion {
        let read = |message: &str| match output_schema.map(|schema| schema.validate(message)) {
            None => Reading::Plausible(message.to_owned()),
            Some(Ok(())) => Reading::Certain(message.to_owned()),
            Some(Err(flaw)) => {
                Reading::Unfit(format!("the reply does not fit --output-schema: {flaw}"))
            }
        };
        Run::conclude(self, |run, mut next| {
            loop {
                let attempted = run.attempt(next, B::exec)?;
                match run.settle(attempted, read)? {
                    Ok(answer) => return Ok(Answer::Text(answer)),
                    Err(retry) => next = retry,
                }
            }
        })
        .map(|result| result.map_or_else(|ended| ended, Resolution::Completed))
    }

    pub(super) fn heed_cancel(&self) -> Result<(), Resolution> {
        if self.observer.is_cancelled() {
            return Err(Resolution::Cancelled);
        }
        Ok(())
    }
}
