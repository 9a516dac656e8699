//! What follows a turn that ended without the answer.

use std::time::{Duration, SystemTime};

use super::judge::{Lapse, LapseKind};
use super::run::{Next, Run};
use super::{Backend, NAP, Observer, Resolution, Rules, Step, TurnReport};
use crate::app::session::{GateKey, Reason, exclude_models};
use crate::classify::{Circumstances, History, ResponseOutput, Revision};
use crate::clock::nap;
use crate::fallback::{Model, Setback};
use crate::gate::Gate;
use crate::retry::call::{Budget as _, Own};
use crate::retry::{Continued, Failed, Scope, Ticket};
use crate::store::{MemoryStore, ScopeId, Store};
use crate::{Clock, Failure, FailureClass, GiveUp, Policy};

/// An error sent as text may be a true answer, so completed requests do not renew its retries.
/// The user's own cap replaces this one.
const TEXT_RETRIES: u32 = 3;

/// The work itself may be what ends the host, as when it runs out of memory.
const RESTARTS: u32 = 3;

/// Silence can be meant, so the model is asked for its answer only once.
const REMINDERS: u32 = 1;

/// What the retry machine is told of a lapse that is worth a retry although its class is not.
const WORTH_A_RETRY: Failure = Failure::new(FailureClass::Stream);

/// What a job remembers of its failures.
pub(super) struct Setbacks {
    budget: Allowance,
    /// The kind of each lapse so far.
    kinds: Vec<LapseKind>,
    /// The newest lapse on the user's own model.
    own: Option<Considered>,
    history: History,
    /// Whether a request has completed on the user's own model.
    has_worked: bool,
}

/// A lapse, in the light of what happened before it.
struct Considered {
    /// As the user should see it.
    lapse: Lapse,
    /// The failure to act on.
    failure: Failure,
    revision: Option<Revision>,
    at: SystemTime,
}

/// Retries that are counted in memory, for as long as the job lasts.
struct Allowance {
    store: MemoryStore,
    id: ScopeId,
    policy: Policy,
}

impl Allowance {
    fn new(policy: Policy) -> Self {
        let (store, id, policy) = Own.open(policy);
        Self { store, id, policy }
    }

    fn scope(&self) -> Scope<'_, MemoryStore> {
        Scope::new(&self.store, self.id, &self.policy)
    }
}

impl Setbacks {
    pub(super) fn new(rules: &Rules) -> Self {
        Self {
            budget: Allowance::new(rules.policy),
            kinds: Vec::new(),
            own: None,
            history: History::default(),
            has_worked: false,
        }
    }

    /// Notes what happened in a turn on `model`, before its ending.
    pub(super) fn take_in(&mut self, report: &TurnReport, model: &Model, clock: &impl Clock) {
        if report.progressed {
            // A store in memory does not fail.
            let _ = self.budget.scope().progress(clock.now());
            self.history = History::default();
        }
        for (index, output) in report.failed_outputs.iter().enumerate() {
            // An answer is billed on any model, but the backup's empty stream may be its own fault.
            let output = match output {
                ResponseOutput::EmptyStream if model.backup().is_some() => ResponseOutput::Other,
                output => *output,
            };
            self.history.record_output(output, index > 0);
        }
        if model.backup().is_none() {
            self.has_worked |= report.progressed;
            (report.retried.iter()).for_each(|failure| self.history.note(failure));
        }
    }

    /// The class of the newest failure that was retried, unless the job then gave up.
    pub(super) fn get_retried_class(&self) -> Option<FailureClass> {
        self.own.as_ref().map(|own| own.lapse.fault.failure.class)
    }

    /// Whether the output of the failed requests rules out another retry.
    fn has_exceeded_output_limit(&self) -> bool {
        self.history.find_exceeded_limit().is_some()
    }

    /// Counts a lapse, and tells whether its kind has a retry left.
    fn allow(&mut self, kind: LapseKind, rules: &Rules) -> bool {
        self.kinds.push(kind);
        let retries = match kind {
            LapseKind::Error | LapseKind::SubAgent => return true,
            LapseKind::ErrorAsText => rules.max_retries.unwrap_or(TEXT_RETRIES),
            LapseKind::Lost => RESTARTS,
            LapseKind::NoAnswer => REMINDERS,
        };
        self.kinds.iter().filter(|other| **other == kind).count() <= retries as usize
    }
}

impl<B: Backend, C: Clock, O: Observer, G: Store> Run<'_, B, C, O, G> {
    /// Readies the turn after a `lapse` on `model`, with any wait that it needs.
    pub(super) fn recover(&mut self, model: Model, lapse: Lapse) -> Result<Next, Resolution> {
        let backup = model.backup().map(|backup| backup.model.as_str());
        let (fault, kind) = (&lapse.fault, lapse.kind);
        self.driver.observer.observe(Step::Failed { fault, backup });
        self.rejection = (kind == LapseKind::NoAnswer).then(|| fault.message.clone());
        let own = match self.setbacks.own.take() {
            // Whatever is wrong with the backup says nothing about the user's own model.
            Some(own) if backup.is_some() && !self.setbacks.has_exceeded_output_limit() => {
                self.author = Some(self.thread.primary.model.clone());
                own
            }
            previous => self.consider(lapse, previous.map(|previous| previous.at)),
        };
        // The budget counts only retries that wait, so the user's cap is also applied here.
        let rules = self.driver.rules;
        let is_allowed = self.setbacks.allow(kind, rules)
            && rules.max_retries.is_none_or(|cap| self.attempts <= cap);
        match self.ready(model, &own, is_allowed) {
            Ok((model, permit)) => {
                self.setbacks.own = Some(own);
                let after = Some((kind, permit));
                Ok(Next { model, after })
            }
            Err(reason) => Err(self.give_up(own, reason)),
        }
    }

    /// `previous` is the time of the lapse before this one.
    fn consider(&mut self, mut lapse: Lapse, previous: Option<SystemTime>) -> Considered {
        let (failure, at) = (lapse.fault.failure.clone(), self.driver.clock.now());
        let (failure, revision) = match lapse.kind {
            LapseKind::ErrorAsText | LapseKind::SubAgent => (failure, None),
            LapseKind::Error if failure.class != FailureClass::Stalled => {
                let gates = self.driver.gates.as_ref().zip(previous);
                let circumstances = Circumstances {
                    has_worked: self.setbacks.has_worked,
                    others_succeeded: gates.is_some_and(|(gates, since)| {
                        gates.succeeded_since(&self.gate_key(), since, at)
                    }),
                };
                self.setbacks.history.revise(failure, circumstances)
            }
            // The stream stalled after a complete answer.
            LapseKind::Error if self.setbacks.has_exceeded_output_limit() => {
                (self.setbacks.history).revise(WORTH_A_RETRY, Circumstances::default())
            }
            LapseKind::Error | LapseKind::Lost | LapseKind::NoAnswer => (WORTH_A_RETRY, None),
        };
        if let Some(revision) = revision {
            self.driver.observer.observe(Step::Revised(revision));
            // A refusal that gets one retry is still a refusal, should that retry not be made.
            if revision != Revision::SecondChance {
                lapse.fault.failure = failure.clone();
            }
        }
        Considered {
            lapse,
            failure,
            revision,
            at,
        }
    }

    fn gate_key(&self) -> GateKey<'_> {
        GateKey {
            provider: &self.thread.provider,
            model: &self.thread.primary.model,
        }
    }

    fn ready(
        &mut self,
        model: Model,
        own: &Considered,
        is_allowed: bool,
    ) -> Result<(Model, Continued), GiveUp> {
        let Considered { lapse, failure, .. } = own;
        let (rules, now) = (self.driver.rules, self.driver.clock.now());
        let ticket = Ticket(self.driver.seed.wrapping_add(self.attempts.into()));
        let scope = self.setbacks.budget.scope();
        let (failed, record) = scope.report(failure.clone(), ticket, 0, now)?;
        if !is_allowed {
            return Err(failed.claim(now).err().unwrap_or(GiveUp::Exhausted));
        }

        // Only a failure of the thread's own model is a reason to move it to another.
        let failed_retries = match lapse.kind {
            LapseKind::Error | LapseKind::ErrorAsText => record.streak,
            LapseKind::Lost | LapseKind::NoAnswer | LapseKind::SubAgent => 0,
        };
        let setback = Setback::new(failure, failed_retries);
        let setback = (self.work.replay()).map_or(setback, |replay| setback.untouched(replay));
        let models = || {
            let (primary, backend) = (self.thread.primary.clone(), &mut *self.driver.backend);
            let excluded = backend.list_compacting_models(&primary.model);
            Some((
                primary,
                exclude_models(backend.catalogue(), &excluded, &rules.backup)?,
            ))
        };
        let model = model.next(setback, &rules.backup, models);

        let is_immediate = match &model {
            Model::Backup(backup) => backup.grounds().is_immediate(),
            Model::Primary(_) | Model::Spent(_) => lapse.kind == LapseKind::NoAnswer,
        };
        let permit = if is_immediate {
            self.at_once(ticket)
        } else {
            self.wait_out(failed, own, model.backup().is_some())
        };
        Ok((model, permit?))
    }

    /// The permit for a turn that waits for nothing, and so draws on no budget for outages.
    fn at_once(&self, ticket: Ticket) -> Result<Continued, GiveUp> {
        let now = self.driver.clock.now();
        let budget = Allowance::new(Policy::constant(Duration::ZERO));
        let claimed = budget.scope().fail(WORTH_A_RETRY, ticket).claim(now)?;
        let due = claimed.wait(now)?.finish(|| now, |left| left)?;
        due.proceed(now)
    }

    fn wait_out(
        &self,
        failed: Failed<'_, MemoryStore>,
        own: &Considered,
        is_for_backup: bool,
    ) -> Result<Continued, GiveUp> {
        let (clock, observer) = (self.driver.clock, self.driver.observer);
        let scope = self.setbacks.budget.scope();
        let claimed = failed.claim(clock.now())?;
        let delay = claimed.delay();
        let waiting = claimed.wait(clock.now())?;
        // Only a retry on the model that is down can show others whether it is back.
        let is_in_outage = !matches!(own.lapse.kind, LapseKind::Lost | LapseKind::SubAgent)
            && own.revision.is_none()
            && !is_for_backup;
        let waiting = match self.driver.gates.as_ref().filter(|_| is_in_outage) {
            Some(gates) => gates.join(waiting, &self.gate_key(), clock.now()),
            None => waiting.at(None::<Gate<'_, G>>, clock.now()),
        };
        observer.observe(Step::Waiting {
            fault: &own.lapse.fault,
            class: own.failure.class,
            delay,
        });
        // The wait learns of a cancel or a hurry from its store, which is in memory and cannot fail.
        let sleep = |left: Duration| {
            if observer.is_cancelled() {
                let _ = scope.cancel(clock.now());
            } else if observer.is_hurried() {
                let _ = scope.hurry(clock.now());
            } else {
                observer.observe(Step::Countdown(left));
                return nap(clock, left.min(NAP));
            }
            Duration::ZERO
        };
        waiting.finish(|| clock.now(), sleep)?.proceed(clock.now())
    }

    fn give_up(&self, own: Considered, reason: GiveUp) -> Resolution {
        let mut fault = own.lapse.fault;
        let (rules, failure) = (self.driver.rules, &mut fault.failure);
        let lacks_reset = failure.class == FailureClass::UsageLimit
            && rules.policy.awaits_resets()
            && failure.retry_after.is_none();
        if failure.is_transient() || failure.class == FailureClass::Stalled {
            failure.retry_after.get_or_insert(rules.suggested_wait);
        }
        let gave_up = Some(match reason {
            GiveUp::Cancelled => return Resolution::Cancelled,
            GiveUp::Permanent if lacks_reset => Reason::NoResetTime,
            reason => Reason::from(reason).revised(own.revision),
        });
        Resolution::Failed { fault, gave_up }
    }
}
