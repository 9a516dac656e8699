//! Calls on tokio: its timer, its blocking pool, and per-attempt timeouts.

use std::panic::resume_unwind;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use tokio::time::error::Elapsed;
use tokio::time::timeout;

use super::budget::Budget;
use super::builder::Hooks;
use super::drive::{SlowPath, Stepper};
use super::gating::{Gating, Refusal};
use super::run::CallState;
use super::{Notice, Retry, RetryError};
use crate::store::Store;
use crate::{AsyncClock, Failure, FailureClass, SystemClock, TokioClock};

/// A call whose attempts each have a [timeout](Retry::timeout).
#[derive(Debug)]
#[must_use = "nothing runs until `call_tokio`"]
pub struct Timed<R, F> {
    retry: R,
    limit: Duration,
    error: F,
}

/// The error of an attempt that had a timeout.
struct TimedError<E> {
    error: E,
    timed_out: bool,
}

/// Runs steps that may block on tokio's blocking pool. Holds `None` only while one runs there.
struct OffloadingStepper<S: Store + Send + 'static, G: Store + Send + 'static>(
    Option<CallState<S, G, TokioClock>>,
);

impl<Op, Classify, Notify, B, G> Retry<Op, Classify, Notify, SystemClock, B, G>
where
    B: Budget<Store: Send + 'static>,
    G: Gating<Store: Send + 'static>,
{
    /// The same as [`call_async`](Self::call_async), made for tokio.
    ///
    /// It waits on tokio's timer, so paused time works. A store that
    /// [may block](Store::may_block) is called on the pool for blocking work, so pass it by value
    /// or in an `Arc`.
    pub async fn call_tokio<T, E, F>(self) -> Result<T, RetryError<E>>
    where
        Op: FnMut() -> F,
        F: Future<Output = Result<T, E>>,
        Classify: FnMut(&E) -> Failure,
        Notify: FnMut(&E, Notice),
        G::Refusal: Refusal<E>,
    {
        let (state, refusal) = CallState::open(self.budget, self.gate, TokioClock, &self.options);
        self.hooks.start(state, refusal).await
    }

    /// Drops an attempt that takes longer than `limit`. It is retried as a network failure, unless
    /// [`when`](Self::when) or [`classify`](Self::classify) rejects its error.
    ///
    /// `error` makes its error; `Into::into` does for `io::Error`, `anyhow::Error` and
    /// `Box<dyn Error>`. This comes last, just before `call_tokio`.
    pub fn timeout<E, F>(self, limit: Duration, error: F) -> Timed<Self, F>
    where
        Classify: FnMut(&E) -> Failure,
        F: Fn(Elapsed) -> E,
    {
        Timed {
            retry: self,
            limit,
            error,
        }
    }
}

impl<Op, Classify, Notify, B, G, M> Timed<Retry<Op, Classify, Notify, SystemClock, B, G>, M>
where
    B: Budget<Store: Send + 'static>,
    G: Gating<Store: Send + 'static>,
{
    /// See [`Retry::call_tokio`].
    pub async fn call_tokio<T, E, F>(self) -> Result<T, RetryError<E>>
    where
        Op: FnMut() -> F,
        F: Future<Output = Result<T, E>>,
        Classify: FnMut(&E) -> Failure,
        Notify: FnMut(&E, Notice),
        G::Refusal: Refusal<E>,
        M: Fn(Elapsed) -> E,
    {
        let Self {
            retry,
            limit,
            error,
        } = self;
        let Hooks {
            mut operation,
            mut classify,
            mut notify,
        } = retry.hooks;
        let error = &error;
        let hooks = Hooks {
            operation: move || {
                let timed = timeout(limit, operation());
                async move {
                    let outcome = timed.await;
                    let timed_out = outcome.is_err();
                    let outcome = outcome.unwrap_or_else(|elapsed| Err(error(elapsed)));
                    outcome.map_err(|error| TimedError { error, timed_out })
                }
            },
            classify: move |last: &TimedError<E>| {
                let mut failure = classify(&last.error);
                if last.timed_out && failure.class.is_transient() {
                    failure.class = FailureClass::Network;
                }
                failure
            },
            notify: move |last: &TimedError<E>, notice| notify(&last.error, notice),
        };
        let (state, refusal) =
            CallState::open(retry.budget, retry.gate, TokioClock, &retry.options);
        let outcome = hooks.start(state, NotTimedOut(refusal)).await;
        outcome.map_err(
            |RetryError {
                 last,
                 reason,
                 retries,
             }| RetryError {
                last: last.error,
                reason,
                retries,
            },
        )
    }
}

/// A refusal at the gate, in a call with a timeout.
struct NotTimedOut<R>(R);

impl<E, R: Refusal<E>> Refusal<TimedError<E>> for NotTimedOut<R> {
    fn error(self, next_probe_in: Duration) -> Option<TimedError<E>> {
        let error = self.0.error(next_probe_in)?;
        Some(TimedError {
            error,
            timed_out: false,
        })
    }
}

impl<Op, Classify, Notify> Hooks<Op, Classify, Notify> {
    pub(super) async fn start<T, E, F, S, G>(
        mut self,
        state: CallState<S, G, TokioClock>,
        refusal: impl Refusal<E>,
    ) -> Result<T, RetryError<E>>
    where
        Op: FnMut() -> F,
        F: Future<Output = Result<T, E>>,
        Classify: FnMut(&E) -> Failure,
        Notify: FnMut(&E, Notice),
        S: Store + Send + 'static,
        G: Store + Send + 'static,
    {
        let is_breaker = state.is_breaker();
        let mut driver = OffloadingStepper(Some(state));
        let rejection = if is_breaker {
            driver.step(|state, ()| state.enter(), ()).await
        } else {
            None
        };
        let slow_path = match rejection {
            Some(next_probe_in) => SlowPath::Shut(next_probe_in),
            None => match (self.operation)().await {
                Ok(value) => {
                    driver.step(|state, ()| state.record_success(), ()).await;
                    return Ok(value);
                }
                Err(error) => SlowPath::Failed(error),
            },
        };
        Box::pin(self.recover(driver, refusal, slow_path)).await
    }
}

impl<S: Store + Send + 'static, G: Store + Send + 'static> Stepper<S, G, TokioClock>
    for OffloadingStepper<S, G>
{
    async fn step<A: Send + 'static, T: Send + 'static>(
        &mut self,
        step: fn(&mut CallState<S, G, TokioClock>, A) -> T,
        argument: A,
    ) -> T {
        if let Some(state) = self.0.as_mut().filter(|state| !state.may_block()) {
            return step(state, argument);
        }
        // The state stays wrapped, so that this type's `Drop` runs if the caller is cancelled.
        let mut moved = Self(self.0.take());
        let task =
            spawn_blocking(move || (moved.0.as_mut().map(|state| step(state, argument)), moved));
        match task.await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok((Some(outcome), returned)) => {
                *self = returned;
                outcome
            }
            Err(Ok(panic)) => resume_unwind(panic),
            // The runtime is shutting down, and is about to drop this task too.
            _ => std::future::pending().await,
        }
    }

    async fn sleep(&mut self, duration: Duration) {
        TokioClock.delay(duration).await;
    }
}

impl<S: Store + Send + 'static, G: Store + Send + 'static> Drop for OffloadingStepper<S, G> {
    /// Refunding a retry writes to the store, which may block.
    fn drop(&mut self) {
        if let Some(state) = self
            .0
            .take_if(|state| state.is_waiting() && state.may_block())
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn_blocking(move || drop(state));
        }
    }
}
