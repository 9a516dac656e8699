//! The state machine of one call over its budget and its gate.
//!
//! A [`CallState`] owns its stores and never sleeps, so a driver may run any step on any thread.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime};

use super::Notice;
use super::budget::Budget;
use super::builder::CallOptions;
use super::gating::{GateConfig, Gating};
use crate::clock::{between, later};
use crate::gate::{Entry, Gate, Turn, WaiterState};
use crate::retry::states::CallCounters;
use crate::retry::waiting::DetachedWait;
use crate::retry::{GiveUp, Policy, Progress, Scope, Ticket};
use crate::store::{ScopeId, Store};
use crate::{Clock, Failure};

/// Bounds each sleep, so that a cancellation or a system suspend is detected.
const POLL_INTERVAL: Duration = Duration::from_secs(10);

/// The state of one call. Dropping it during a backoff refunds the retry.
#[derive(Debug)]
pub(super) struct CallState<S: Store, G: Store, C: Clock> {
    store: S,
    id: ScopeId,
    policy: Policy,
    gate_config: Option<GateConfig<G>>,
    pub(super) clock: C,
    deadline: Option<SystemTime>,
    seed: Option<u64>,
    first_failure: Option<SystemTime>,
    counters: CallCounters,
    wait: Option<CallWait>,
}

#[derive(Debug)]
enum CallWait {
    /// The first attempt is queued at the gate. Holds the remaining timeout.
    FirstAttempt(WaiterState, Duration),
    Retry(DetachedWait),
}

/// The duration to sleep before the next poll, or `None` if the next attempt may start.
pub(super) type NextSleep = Option<Duration>;

impl<S: Store, G: Store, C: Clock> CallState<S, G, C> {
    /// Returns the state, and the refusal for a first attempt that the gate rejects.
    pub(super) fn open<T: Gating<Store = G>>(
        budget: impl Budget<Store = S>,
        gating: T,
        clock: C,
        options: &CallOptions,
    ) -> (Self, T::Refusal) {
        let (store, id, policy) = budget.open(options.policy);
        let (gate_config, refusal) = gating.open();
        let state = Self {
            store,
            id,
            policy,
            gate_config,
            clock,
            deadline: options.deadline,
            seed: options.seed,
            first_failure: None,
            counters: CallCounters::default(),
            wait: None,
        };
        (state, refusal)
    }

    /// The time until the next probe, if the gate rejects the first attempt.
    #[cfg(feature = "tokio")]
    pub(super) fn enter(&self) -> Option<Duration> {
        check_breaker(self.gate_config.as_ref(), &self.clock)
    }

    /// Queues the first attempt at a tripped gate. Poll next.
    pub(super) fn queue_first_attempt(&mut self) {
        let now = self.clock.now();
        let until_deadline = self.deadline.map(|deadline| between(now, deadline));
        let limit = self
            .policy
            .retry_timeout
            .into_iter()
            .chain(until_deadline)
            .min();
        if let Some(Entry::Shut(shut)) = self.gate().map(|gate| gate.enter(now))
            && let Ok(queued) = shut.queue(now)
        {
            let limit = limit.unwrap_or(Duration::MAX);
            self.wait = Some(CallWait::FirstAttempt(queued.detach(), limit));
        }
    }

    /// Claims a retry of an attempt that failed. Poll next.
    #[cold]
    pub(super) fn fail(&mut self, failure: Failure) -> Result<Notice, GiveUp> {
        // A veto forbids repeating this request, and is still evidence of an outage.
        let is_transient = failure.class.is_transient();
        let claimed = self.claim(failure);
        if let Some(gate) = self.gate().filter(|_| is_transient && claimed.is_err()) {
            // A failure that is not recorded only delays tripping the breaker.
            let _ = gate.failed(self.clock.now());
        }
        claimed
    }

    /// Counts `slept` towards the running wait.
    pub(super) fn poll(&mut self, slept: Duration) -> Result<NextSleep, GiveUp> {
        let (wait, now) = (self.wait.take(), self.clock.now());
        let (wait, remaining) = match (wait, self.gate()) {
            (Some(CallWait::Retry(detached)), gate) => {
                match detached.resume(self.scope(), gate).poll(slept, now)? {
                    Progress::Pending(waiting, remaining) => {
                        (CallWait::Retry(waiting.detach()), remaining)
                    }
                    Progress::Due(due) => {
                        self.counters = due.proceed(self.clock.now())?.add_retry(self.counters);
                        return Ok(None);
                    }
                }
            }
            (Some(CallWait::FirstAttempt(waiter_state, limit)), Some(gate)) => {
                let limit = limit.saturating_sub(slept);
                match waiter_state.attach(gate).poll(slept, now) {
                    Turn::Wait(queued, remaining) if !limit.is_zero() => (
                        CallWait::FirstAttempt(queued.detach(), limit),
                        remaining.min(limit),
                    ),
                    Turn::Wait(queued, _) => {
                        queued.leave(now);
                        return Ok(None);
                    }
                    Turn::Go(_) => return Ok(None),
                }
            }
            _ => return Ok(None),
        };
        self.wait = Some(wait);
        Ok(Some(remaining.min(
            self.gate().map_or(POLL_INTERVAL, Gate::poll_interval),
        )))
    }

    /// Records a successful attempt in the gate and the budget.
    pub(super) fn record_success(&self) {
        // A failed write only delays other callers, so it must not fail this call.
        let now = self.clock.now();
        let _ = self.gate().map(|gate| gate.succeeded(now));
        let _ = self.scope().succeeded(self.counters.retries, now);
    }

    #[cfg(feature = "tokio")]
    pub(super) fn may_block(&self) -> bool {
        self.store.may_block() || self.gate_config.as_ref().is_some_and(GateConfig::may_block)
    }

    #[cfg(feature = "tokio")]
    pub(super) fn is_breaker(&self) -> bool {
        self.gate_config
            .as_ref()
            .is_some_and(|gate_config| gate_config.is_breaker)
    }

    #[cfg(feature = "tokio")]
    pub(super) fn is_waiting(&self) -> bool {
        self.wait.is_some()
    }

    fn claim(&mut self, failure: Failure) -> Result<Notice, GiveUp> {
        let (class, now) = (failure.class, self.clock.now());
        let seed = self.seed.unwrap_or_else(|| RandomState::new().hash_one(()));
        let ticket = Ticket(seed ^ u64::from(self.counters.retries).reverse_bits());
        let deadline = self.compute_call_deadline(&failure, now);
        let failed = self.scope().fail(failure, ticket);
        let claimed = failed
            .before(deadline)
            .with_counters(self.counters)
            .claim(now)?;
        // Other calls can refill a shared budget, so the per-call count guarantees termination.
        if !self.policy.allows_retry_after(self.counters.retries) {
            claimed.roll_back(now);
            return Err(GiveUp::Exhausted);
        }
        let notice = Notice {
            retry: claimed.number(),
            delay: claimed.delay(),
            class,
        };
        let waiting = claimed.wait(self.clock.now())?.at(self.gate(), now);
        self.wait = Some(CallWait::Retry(waiting.detach()));
        Ok(notice)
    }

    /// Other calls' successes reset the shared retry timeout, so the call also tracks its own.
    fn compute_call_deadline(&mut self, failure: &Failure, now: SystemTime) -> Option<SystemTime> {
        if !failure.is_transient() || self.policy.excludes_suspend {
            // Neither a usage-limit wait nor an excluded suspend counts towards the retry timeout.
            self.first_failure = None;
            return self.deadline;
        }
        let since = *self.first_failure.get_or_insert(now);
        let timeout_deadline = self
            .policy
            .retry_timeout
            .map(|retry_timeout| later(since, retry_timeout));
        timeout_deadline.into_iter().chain(self.deadline).min()
    }

    fn scope(&self) -> Scope<'_, S> {
        Scope::new(&self.store, self.id, &self.policy)
    }

    fn gate(&self) -> Option<Gate<'_, G>> {
        self.gate_config.as_ref().map(GateConfig::gate)
    }
}

impl<S: Store, G: Store, C: Clock> Drop for CallState<S, G, C> {
    fn drop(&mut self) {
        match (self.wait.take(), self.gate()) {
            (Some(CallWait::Retry(detached)), gate) => {
                detached
                    .resume(self.scope(), gate)
                    .roll_back(self.clock.now());
            }
            (Some(CallWait::FirstAttempt(waiter_state, _)), Some(gate)) => {
                waiter_state.attach(gate).leave(self.clock.now());
            }
            _ => {}
        }
    }
}

/// The time until the next probe, if `gate_config` is a circuit breaker that rejects a first
/// attempt.
#[inline]
pub(super) fn check_breaker(
    gate_config: Option<&GateConfig<impl Store>>,
    clock: &impl Clock,
) -> Option<Duration> {
    match gate_config
        .filter(|gate_config| gate_config.is_breaker)?
        .gate()
        .enter(clock.now())
    {
        Entry::Open(_) => None,
        Entry::Shut(shut) => Some(shut.next_probe_in()),
    }
}
