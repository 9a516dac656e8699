//! The retry loop, shared by the blocking and async drivers.

use std::future::ready;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::budget::Budget;
use super::builder::Hooks;
use super::gating::{Gating, Refusal};
use super::run::{CallState, check_breaker};
use super::{Notice, Retry, RetryError, trace};
use crate::retry::GiveUp;
use crate::store::Store;
use crate::{AsyncClock, Clock, Failure};

/// Executes the steps and sleeps of a [`CallState`].
pub(super) trait Stepper<S: Store, G: Store, C: Clock> {
    async fn step<A: Send + 'static, T: Send + 'static>(
        &mut self,
        step: fn(&mut CallState<S, G, C>, A) -> T,
        argument: A,
    ) -> T;

    async fn sleep(&mut self, duration: Duration);
}

/// Executes steps on the calling thread, and sleeps through `F`.
struct InlineStepper<S: Store, G: Store, C: Clock, F>(CallState<S, G, C>, F);

/// Why a call left the fast path of a first-attempt success.
pub(super) enum SlowPath<E> {
    /// The gate rejected the first attempt. Holds the time until the next probe.
    Shut(Duration),
    Failed(E),
}

impl<Op, Classify, Notify, C: Clock, B: Budget, G: Gating> Retry<Op, Classify, Notify, C, B, G> {
    /// Runs the operation until it succeeds or retrying stops, and blocks during the waits.
    #[inline]
    pub fn call<T, E>(mut self) -> Result<T, RetryError<E>>
    where
        Op: FnMut() -> Result<T, E>,
        Classify: FnMut(&E) -> Failure,
        Notify: FnMut(&E, Notice),
        G::Refusal: Refusal<E>,
    {
        let slow_path = match check_breaker(self.gate.get_config(), &self.clock) {
            Some(next_probe_in) => SlowPath::Shut(next_probe_in),
            None => match (self.hooks.operation)() {
                Ok(value) => return Ok(self.record_success(value)),
                Err(error) => SlowPath::Failed(error),
            },
        };
        let (state, refusal) = CallState::open(self.budget, self.gate, self.clock, &self.options);
        let driver = InlineStepper(state, |clock: &C, duration| {
            clock.sleep(duration);
            ready(())
        });
        let hooks = (self.hooks).map_operation(|mut operation| move || ready(operation()));
        let call = pin!(hooks.recover(driver, refusal, slow_path));
        match call.poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(outcome) => outcome,
            Poll::Pending => unreachable!("every future of a blocking call is ready"),
        }
    }

    /// Runs the operation's futures until one succeeds or retrying stops, on any executor.
    ///
    /// Stores are called on the executor's thread, so they should not block. With the feature
    /// `tokio`, `call_tokio` moves blocking ones off the worker.
    #[inline]
    #[expect(
        clippy::manual_async_fn,
        reason = "an `async fn` would hold `self` twice, and copy it on the first poll"
    )]
    pub fn call_async<T, E, F>(mut self) -> impl Future<Output = Result<T, RetryError<E>>>
    where
        Op: FnMut() -> F,
        F: Future<Output = Result<T, E>>,
        Classify: FnMut(&E) -> Failure,
        Notify: FnMut(&E, Notice),
        C: AsyncClock,
        G::Refusal: Refusal<E>,
    {
        async move {
            let slow_path = match check_breaker(self.gate.get_config(), &self.clock) {
                Some(next_probe_in) => SlowPath::Shut(next_probe_in),
                None => match (self.hooks.operation)().await {
                    Ok(value) => return Ok(self.record_success(value)),
                    Err(error) => SlowPath::Failed(error),
                },
            };
            // Boxed, so that the future of a call that succeeds stays small.
            let recovery = {
                let (state, refusal) =
                    CallState::open(self.budget, self.gate, self.clock, &self.options);
                Box::pin(
                    self.hooks
                        .recover(InlineStepper(state, C::delay), refusal, slow_path),
                )
            };
            recovery.await
        }
    }

    /// Ends a call whose first attempt succeeded.
    #[inline]
    fn record_success<T>(self, value: T) -> T {
        if B::IS_SHARED || self.gate.get_config().is_some() {
            let (state, _) = CallState::open(self.budget, self.gate, self.clock, &self.options);
            state.record_success();
        }
        value
    }
}

impl<Op, Classify, Notify> Hooks<Op, Classify, Notify> {
    /// Alternates backoffs and attempts until the call succeeds or retrying stops.
    pub(super) async fn recover<T, E, F, S: Store, G: Store, C: Clock>(
        mut self,
        mut driver: impl Stepper<S, G, C>,
        refusal: impl Refusal<E>,
        slow_path: SlowPath<E>,
    ) -> Result<T, RetryError<E>>
    where
        Op: FnMut() -> F,
        F: Future<Output = Result<T, E>>,
        Classify: FnMut(&E) -> Failure,
        Notify: FnMut(&E, Notice),
    {
        let mut retries = 0;
        let mut outcome = match slow_path {
            SlowPath::Failed(error) => Err(error),
            SlowPath::Shut(next_probe_in) => {
                if let Some(last) = refusal.error(next_probe_in) {
                    let reason = GiveUp::Shut(next_probe_in);
                    trace::log_give_up(&reason, retries);
                    return Err(RetryError {
                        last,
                        reason,
                        retries,
                    });
                }
                driver
                    .step(|state, ()| state.queue_first_attempt(), ())
                    .await;
                // A first attempt has no claim that could be invalidated.
                let _ = wait(&mut driver).await;
                (self.operation)().await
            }
        };
        loop {
            let last = match outcome {
                Ok(value) => {
                    driver.step(|state, ()| state.record_success(), ()).await;
                    return Ok(value);
                }
                Err(error) => error,
            };
            let failure = (self.classify)(&last);
            let waited = match driver.step(CallState::fail, failure).await {
                Ok(notice) => {
                    (self.notify)(&last, notice);
                    trace::log_retry(notice);
                    wait(&mut driver).await
                }
                Err(reason) => Err(reason),
            };
            if let Err(reason) = waited {
                trace::log_give_up(&reason, retries);
                return Err(RetryError {
                    last,
                    reason,
                    retries,
                });
            }
            drop(last);
            retries += 1;
            outcome = (self.operation)().await;
        }
    }
}

/// Sleeps until the next attempt may be made.
async fn wait<S: Store, G: Store, C: Clock>(
    driver: &mut impl Stepper<S, G, C>,
) -> Result<(), GiveUp> {
    let mut slept = Duration::ZERO;
    while let Some(interval) = driver.step(CallState::poll, slept).await? {
        driver.sleep(interval).await;
        slept = interval;
    }
    Ok(())
}

impl<S: Store, G: Store, C: Clock, F, D> Stepper<S, G, C> for InlineStepper<S, G, C, F>
where
    F: Fn(&C, Duration) -> D,
    D: Future<Output = ()>,
{
    #[expect(
        clippy::unused_async_trait_impl,
        reason = "the step must run when polled, not when the future is created"
    )]
    async fn step<A, T>(&mut self, step: fn(&mut CallState<S, G, C>, A) -> T, argument: A) -> T {
        step(&mut self.0, argument)
    }

    async fn sleep(&mut self, duration: Duration) {
        let delay = (self.1)(&self.0.clock, duration);
        delay.await;
    }
}
