//! The retry machine as tower middleware.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::budget::{Budget, Own, Shared};
use super::builder::CallOptions;
use super::gating::{Gating, NoGate};
use super::run::CallState;
use super::{SharedGate, trace};
use crate::retry::{GiveUp, Policy};
use crate::store::{ScopeId, Store};
use crate::{AsyncClock, Failure, SystemClock};

/// A [`tower::retry::Policy`]. Each request has its own budget, unless it is [shared](Self::shared).
///
/// tower calls a policy only after an attempt, and always retries when the backoff ends. So a
/// deadline is not rechecked after the backoff, and first attempts are never queued. Stores are
/// called on the executor's thread.
///
/// ```
/// use secondwind::{Failure, Policy, TowerPolicy};
///
/// let classify = |outcome: &Result<u16, std::io::Error>| Failure::from_status(*outcome.as_ref().ok()?);
/// let layer = tower::retry::RetryLayer::new(TowerPolicy::new(Policy::default(), classify));
/// ```
#[derive(Clone)]
pub struct TowerPolicy<Classify, C: AsyncClock = SystemClock, B: Budget = Own, G: Gating = NoGate> {
    policy: Policy,
    classify: Classify,
    clock: C,
    budget: B,
    gate: G,
    // tower clones the policy for each request, so this stays `None` in the original.
    state: Option<SharedCallState<B::Store, G::Store, C>>,
    retries: u32,
}

/// A [`TowerPolicy`] that repeats only the requests that its [filter](TowerPolicy::when) accepts.
#[derive(Debug, Clone)]
pub struct FilteredTowerPolicy<P, F> {
    policy: P,
    is_replay_safe: F,
}

/// The wait before a retry.
type Backoff = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Shared between the policy and its backoff future, which both run steps.
type SharedCallState<S, G, C> = Arc<Mutex<CallState<S, G, C>>>;

impl<Classify> TowerPolicy<Classify> {
    /// Retries by `policy` whatever response or error `classify` calls a transient failure.
    pub fn new(policy: Policy, classify: Classify) -> Self {
        Self::from_parts(policy, classify, SystemClock, Own, NoGate)
    }
}

impl<Classify, C: AsyncClock, B: Budget, G: Gating> TowerPolicy<Classify, C, B, G> {
    /// Waits on `clock`.
    pub fn with_clock<T: AsyncClock>(self, clock: T) -> TowerPolicy<Classify, T, B, G> {
        TowerPolicy::from_parts(self.policy, self.classify, clock, self.budget, self.gate)
    }

    /// Charges the retries of all requests to one budget. See
    /// [`Retry::shared`](crate::Retry::shared).
    pub fn shared<S: Store>(
        self,
        store: S,
        scope: ScopeId,
    ) -> TowerPolicy<Classify, C, Shared<S>, G> {
        let budget = Shared { store, scope };
        TowerPolicy::from_parts(self.policy, self.classify, self.clock, budget, self.gate)
    }

    /// Makes retries wait at `gate`.
    pub fn gate<S: Store>(self, gate: SharedGate<S>) -> TowerPolicy<Classify, C, B, SharedGate<S>> {
        TowerPolicy::from_parts(self.policy, self.classify, self.clock, self.budget, gate)
    }

    /// Retries a transient failure only if `is_replay_safe` accepts the request and its outcome.
    ///
    /// Use it for a service with non-idempotent requests. It comes last in the builder chain.
    pub fn when<Request, Response, E, F>(self, is_replay_safe: F) -> FilteredTowerPolicy<Self, F>
    where
        Classify: FnMut(&Result<Response, E>) -> Option<Failure>,
        F: FnMut(&Request, &Result<Response, E>) -> bool,
    {
        FilteredTowerPolicy {
            policy: self,
            is_replay_safe,
        }
    }

    fn from_parts(policy: Policy, classify: Classify, clock: C, budget: B, gate: G) -> Self {
        Self {
            policy,
            classify,
            clock,
            budget,
            gate,
            state: None,
            retries: 0,
        }
    }

    fn open(&self) -> CallState<B::Store, G::Store, C>
    where
        C: Clone,
        B: Clone,
        G: Clone,
    {
        let (budget, gate) = (self.budget.clone(), self.gate.clone());
        CallState::open(
            budget,
            gate,
            self.clock.clone(),
            &CallOptions::new(self.policy),
        )
        .0
    }
}

impl<Classify, C, B, G> TowerPolicy<Classify, C, B, G>
where
    C: AsyncClock<Delay: Send> + Clone + Send + 'static,
    B: Budget<Store: Send + 'static> + Clone,
    G: Gating<Store: Send + 'static> + Clone,
{
    fn schedule_retry<Response, E>(
        &mut self,
        outcome: &Result<Response, E>,
        is_replay_safe: impl FnOnce() -> bool,
    ) -> Option<Backoff>
    where
        Classify: FnMut(&Result<Response, E>) -> Option<Failure>,
    {
        let Some(mut failure) = (self.classify)(outcome) else {
            match &self.state {
                _ if outcome.is_err() => {}
                Some(state) => lock(state).record_success(),
                None if B::IS_SHARED || self.gate.get_config().is_some() => {
                    self.open().record_success();
                }
                None => {}
            }
            return None;
        };
        failure.vetoed |= !is_replay_safe();
        // A retry whose claim was invalidated was still sent, so it must count.
        if !self.policy.allows_retry_after(self.retries) && failure.is_transient() {
            trace::log_give_up(&GiveUp::Exhausted, self.retries);
            return None;
        }
        let state = (self.state.take()).unwrap_or_else(|| Arc::new(Mutex::new(self.open())));
        let claimed = lock(&state).fail(failure);
        let claimed = claimed.inspect_err(|reason| trace::log_give_up(reason, self.retries));
        let notice = claimed.ok()?;
        trace::log_retry(notice);
        self.retries += 1;
        self.state = Some(Arc::clone(&state));
        let clock = self.clock.clone();
        Some(Box::pin(async move {
            let (mut interval, mut remaining) = (Duration::ZERO, notice.delay);
            loop {
                let next = lock(&state).poll(interval);
                interval = match next {
                    Ok(Some(interval)) => interval,
                    // tower retries even after an invalidated claim, so sleep the full delay.
                    Err(_) if !remaining.is_zero() => remaining,
                    _ => break,
                };
                let delay = clock.delay(interval);
                delay.await;
                remaining = remaining.saturating_sub(interval);
            }
        }))
    }
}

impl<Request, Response, E, Classify, C, B, G> tower::retry::Policy<Request, Response, E>
    for TowerPolicy<Classify, C, B, G>
where
    Request: Clone,
    Classify: FnMut(&Result<Response, E>) -> Option<Failure>,
    C: AsyncClock<Delay: Send> + Clone + Send + 'static,
    B: Budget<Store: Send + 'static> + Clone,
    G: Gating<Store: Send + 'static> + Clone,
{
    type Future = Backoff;

    fn retry(&mut self, _: &mut Request, outcome: &mut Result<Response, E>) -> Option<Backoff> {
        self.schedule_retry(outcome, || true)
    }

    fn clone_request(&mut self, request: &Request) -> Option<Request> {
        Some(request.clone())
    }
}

impl<Request, Response, E, Classify, C, B, G, F> tower::retry::Policy<Request, Response, E>
    for FilteredTowerPolicy<TowerPolicy<Classify, C, B, G>, F>
where
    Request: Clone,
    Classify: FnMut(&Result<Response, E>) -> Option<Failure>,
    F: FnMut(&Request, &Result<Response, E>) -> bool,
    C: AsyncClock<Delay: Send> + Clone + Send + 'static,
    B: Budget<Store: Send + 'static> + Clone,
    G: Gating<Store: Send + 'static> + Clone,
{
    type Future = Backoff;

    fn retry(
        &mut self,
        request: &mut Request,
        outcome: &mut Result<Response, E>,
    ) -> Option<Backoff> {
        self.policy
            .schedule_retry(outcome, || (self.is_replay_safe)(request, outcome))
    }

    fn clone_request(&mut self, request: &Request) -> Option<Request> {
        Some(request.clone())
    }
}

impl<Classify, C: AsyncClock, B: Budget, G: Gating> std::fmt::Debug
    for TowerPolicy<Classify, C, B, G>
{
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (f.debug_struct("TowerPolicy").field("policy", &self.policy)).finish_non_exhaustive()
    }
}

fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
