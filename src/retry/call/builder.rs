//! The options of one retried call.

use std::time::{Duration, SystemTime};

use super::SharedGate;
use super::budget::{Own, Shared};
use super::gating::NoGate;
use crate::retry::Policy;
use crate::store::{ScopeId, Store};
use crate::{Clock, Failure, FailureClass, SystemClock};

/// An operation to retry. Configure it, then [`call`](Self::call) or
/// [`call_async`](Self::call_async).
#[derive(Debug)]
#[must_use = "nothing runs until `call` or `call_async`"]
pub struct Retry<Op, Classify, Notify, C = SystemClock, B = Own, G = NoGate> {
    pub(super) hooks: Hooks<Op, Classify, Notify>,
    pub(super) clock: C,
    pub(super) budget: B,
    pub(super) gate: G,
    pub(super) options: CallOptions,
}

/// The caller's closures.
#[derive(Debug)]
pub(super) struct Hooks<Op, Classify, Notify> {
    pub(super) operation: Op,
    pub(super) classify: Classify,
    pub(super) notify: Notify,
}

#[derive(Debug)]
pub(super) struct CallOptions {
    pub(super) policy: Policy,
    pub(super) deadline: Option<SystemTime>,
    pub(super) seed: Option<u64>,
}

/// A scheduled retry, reported before its backoff starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notice {
    /// The retry's number within the budget, from 1.
    pub retry: u32,
    /// The backoff delay. A gate may lengthen or shorten it.
    pub delay: Duration,
    /// The class of the failure.
    pub class: FailureClass,
}

/// A `Result`, or a future of one. It names the error type early, so that closures need not.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a `Result` nor a future of one")]
pub trait Fallible<const IS_FUTURE: bool> {
    /// The error of an attempt.
    type Error;
}

impl<T, E> Fallible<false> for Result<T, E> {
    type Error = E;
}

impl<T, E, F: Future<Output = Result<T, E>>> Fallible<true> for F {
    type Error = E;
}

impl Policy {
    /// Prepares to retry `operation`, which returns a `Result` or a future of one.
    ///
    /// Every error is retried, unless [`when`](Retry::when) or [`classify`](Retry::classify) says
    /// otherwise. A call that succeeds first time allocates nothing.
    #[inline]
    pub fn retry<Op, R, E, const IS_FUTURE: bool>(
        self,
        operation: Op,
    ) -> Retry<Op, impl FnMut(&E) -> Failure, impl FnMut(&E, Notice)>
    where
        Op: FnMut() -> R,
        R: Fallible<IS_FUTURE, Error = E>,
    {
        Retry {
            hooks: Hooks {
                operation,
                classify: |_: &E| Failure::new(FailureClass::Server),
                notify: |_: &E, _| {},
            },
            clock: SystemClock,
            budget: Own,
            gate: NoGate,
            options: CallOptions::new(self),
        }
    }
}

impl CallOptions {
    #[inline]
    pub(super) fn new(policy: Policy) -> Self {
        Self {
            policy,
            deadline: None,
            seed: None,
        }
    }
}

impl<Op, Classify, Notify> Hooks<Op, Classify, Notify> {
    pub(super) fn map_operation<T>(self, map: impl FnOnce(Op) -> T) -> Hooks<T, Classify, Notify> {
        Hooks {
            operation: map(self.operation),
            classify: self.classify,
            notify: self.notify,
        }
    }
}

impl<Op, Classify, Notify, C, B, G> Retry<Op, Classify, Notify, C, B, G> {
    /// Retries only the errors that `is_transient` accepts.
    pub fn when<E>(
        self,
        mut is_transient: impl FnMut(&E) -> bool,
    ) -> Retry<Op, impl FnMut(&E) -> Failure, Notify, C, B, G>
    where
        Classify: FnMut(&E) -> Failure,
    {
        self.classify(move |error: &E| {
            Failure::new(if is_transient(error) {
                FailureClass::Server
            } else {
                FailureClass::Unknown
            })
        })
    }

    /// Uses `classify` to get each error's class and `Retry-After` delay.
    ///
    /// See [`classify::response`](crate::classify::response) and [`classify::error`](crate::classify::error).
    pub fn classify<E, F>(self, classify: F) -> Retry<Op, F, Notify, C, B, G>
    where
        Classify: FnMut(&E) -> Failure,
        F: FnMut(&E) -> Failure,
    {
        Retry {
            hooks: Hooks {
                operation: self.hooks.operation,
                classify,
                notify: self.hooks.notify,
            },
            clock: self.clock,
            budget: self.budget,
            gate: self.gate,
            options: self.options,
        }
    }

    /// Calls `notify` before each wait.
    pub fn notify<E, F>(self, notify: F) -> Retry<Op, Classify, F, C, B, G>
    where
        Notify: FnMut(&E, Notice),
        F: FnMut(&E, Notice),
    {
        Retry {
            hooks: Hooks {
                operation: self.hooks.operation,
                classify: self.hooks.classify,
                notify,
            },
            clock: self.clock,
            budget: self.budget,
            gate: self.gate,
            options: self.options,
        }
    }

    /// Waits on `clock`, such as a [`SimulatedClock`](crate::SimulatedClock).
    pub fn clock<T: Clock>(self, clock: T) -> Retry<Op, Classify, Notify, T, B, G> {
        Retry {
            hooks: self.hooks,
            clock,
            budget: self.budget,
            gate: self.gate,
            options: self.options,
        }
    }

    /// Charges retries to the budget `scope` in `store`, shared by all calls with that `scope`.
    ///
    /// A successful call refunds the retries that it used, or one if it used none, so even a
    /// first-attempt success reads the store. Backoff grows with each round of retries, regardless
    /// of the number of callers, and is reset by any caller's success.
    pub fn shared<T: Store>(
        self,
        store: T,
        scope: ScopeId,
    ) -> Retry<Op, Classify, Notify, C, Shared<T>, G> {
        Retry {
            hooks: self.hooks,
            clock: self.clock,
            budget: Shared { store, scope },
            gate: self.gate,
            options: self.options,
        }
    }

    /// Queues retries at `gate`, so that calls that share it probe one at a time and recover
    /// together.
    pub fn gate<T: Store, F>(
        self,
        gate: SharedGate<T, F>,
    ) -> Retry<Op, Classify, Notify, C, B, SharedGate<T, F>> {
        Retry {
            hooks: self.hooks,
            clock: self.clock,
            budget: self.budget,
            gate,
            options: self.options,
        }
    }

    /// Starts no retry after `deadline`. An attempt that is running is not interrupted.
    pub fn deadline(mut self, deadline: SystemTime) -> Self {
        self.options.deadline = Some(deadline);
        self
    }

    /// Seeds the jitter, which makes it deterministic.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = Some(seed);
        self
    }
}
