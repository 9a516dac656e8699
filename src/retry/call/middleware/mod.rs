//! The retry machine as reqwest middleware.

mod peek;
mod replay;

use std::error::Error as _;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use http::Extensions;
use reqwest::{Request, Response, StatusCode};
use reqwest_middleware::{Error, Middleware, Next};

use super::budget::{Budget, Own, Shared};
use super::gating::{Gating, NoGate, Refusal};
use super::run::CallState;
use super::{Retry, RetryError, SharedGate};
use crate::classify::Classifier;
use crate::retry::Policy;
use crate::store::{ScopeId, Store};
use crate::{Clock, Failure, FailureClass, TokioClock};

/// Middleware for `reqwest-middleware`, which retries by status, headers and body together.
///
/// A non-idempotent request, such as a POST or a PATCH, is retried only if no connection was made,
/// after a 429, or if it has an `Idempotency-Key` header. For a model API, lift that restriction
/// with [`retry_non_idempotent`](Self::retry_non_idempotent).
///
/// A 409 is not retried, and a request whose body is a stream is sent once. When it stops, the
/// caller gets the last response whole, with the [`GiveUp`](crate::GiveUp) among its extensions.
///
/// ```
/// use secondwind::{Policy, RetryMiddleware};
///
/// fn retrying(client: reqwest::Client) -> reqwest_middleware::ClientWithMiddleware {
///     let middleware = RetryMiddleware::new(Policy::default());
///     reqwest_middleware::ClientBuilder::new(client).with(middleware).build()
/// }
/// ```
#[derive(Debug, Clone)]
pub struct RetryMiddleware<B = Own, G = NoGate> {
    policy: Policy,
    classifier: Arc<Classifier>,
    retries_non_idempotent: bool,
    budget: B,
    gate: G,
}

/// A failed attempt. `outcome` is returned to the caller if no retry follows.
struct FailedAttempt {
    outcome: Result<Response, Error>,
    failure: Failure,
}

/// Adapts a gate's refusal to a [`FailedAttempt`].
struct RefusalAdapter<R>(R);

impl RetryMiddleware {
    /// Retries by `policy`. Each request has its own budget.
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            classifier: Arc::default(),
            retries_non_idempotent: false,
            budget: Own,
            gate: NoGate,
        }
    }
}

impl<B, G> RetryMiddleware<B, G> {
    /// Classifies by `classifier`, which may have patterns of your own.
    #[must_use]
    pub fn with_classifier(mut self, classifier: Classifier) -> Self {
        self.classifier = Arc::new(classifier);
        self
    }

    /// Retries every method after any transient failure, although the server may have processed
    /// the request. Use it where a duplicate has no side effect, as with a model API.
    #[must_use]
    pub fn retry_non_idempotent(mut self) -> Self {
        self.retries_non_idempotent = true;
        self
    }

    /// Charges the retries of all requests to one budget. See [`Retry::shared`].
    pub fn shared<S: Store>(self, store: S, scope: ScopeId) -> RetryMiddleware<Shared<S>, G> {
        RetryMiddleware {
            policy: self.policy,
            classifier: self.classifier,
            retries_non_idempotent: self.retries_non_idempotent,
            budget: Shared { store, scope },
            gate: self.gate,
        }
    }

    /// Makes requests wait at `gate`. All of the client's requests share it, whatever their host.
    pub fn gate<S: Store, F>(self, gate: SharedGate<S, F>) -> RetryMiddleware<B, SharedGate<S, F>> {
        RetryMiddleware {
            policy: self.policy,
            classifier: self.classifier,
            retries_non_idempotent: self.retries_non_idempotent,
            budget: self.budget,
            gate,
        }
    }

    async fn classify_outcome(
        &self,
        request: &Request,
        outcome: Result<Response, Error>,
    ) -> Result<Response, Box<FailedAttempt>> {
        let (outcome, failure) = match outcome {
            Ok(response) if Failure::from_status(response.status().as_u16()).is_none() => {
                return Ok(response);
            }
            // The same request would conflict again, or overwrite the write that it conflicted with.
            Ok(response) if response.status() == StatusCode::CONFLICT => {
                let failure = Failure::new(FailureClass::InvalidRequest);
                (Ok(response), Some(failure))
            }
            Ok(response) => {
                let (body, response) = peek::read_body_prefix(response).await;
                let (status, headers) = (response.status().as_u16(), response.headers());
                let failure = self
                    .classifier
                    .response(status, headers, body, TokioClock.now());
                (Ok(response), failure)
            }
            Err(error) => {
                let failure = self.classify_transport_error(&error);
                (Err(error), failure)
            }
        };
        let mut failure = failure.unwrap_or(Failure::new(FailureClass::Unknown));
        failure.vetoed |=
            !(self.retries_non_idempotent || replay::is_replay_safe(request, &outcome));
        Err(Box::new(FailedAttempt { outcome, failure }))
    }

    /// A request without a response is a network failure, unless a TLS configuration error caused
    /// it.
    fn classify_transport_error(&self, error: &Error) -> Option<Failure> {
        let Error::Reqwest(error) = error else {
            return None;
        };
        // The top-level message contains the URL, which must not be matched against patterns.
        let is_tls_config_error = std::iter::successors(error.source(), |&cause| cause.source())
            .map(|cause| self.classifier.error(&cause.to_string(), TokioClock.now()))
            .any(|failure| failure.class == FailureClass::TlsConfig);
        let has_no_response = error.is_request() || error.is_timeout();
        (has_no_response && !is_tls_config_error).then(|| Failure::new(FailureClass::Network))
    }
}

#[async_trait::async_trait]
impl<B, G> Middleware for RetryMiddleware<B, G>
where
    B: Budget<Store: Send + 'static> + Clone + Send + Sync + 'static,
    G: Gating<Store: Send + 'static, Refusal: Refusal<Error> + Send>
        + Clone
        + Send
        + Sync
        + 'static,
{
    async fn handle(
        &self,
        request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Result<Response, Error> {
        if request.try_clone().is_none() {
            return next.run(request, extensions).await;
        }
        // Each attempt uses a copy of `extensions`, and the caller gets the last attempt's copy.
        let latest = Mutex::new(extensions.clone());
        let send = || {
            let (mut copy, next) = (extensions.clone(), next.clone());
            let (request, latest) = (&request, &latest);
            async move {
                let attempt = request
                    .try_clone()
                    .expect("`request.try_clone()` succeeded before the first attempt");
                let outcome = next.run(attempt, &mut copy).await;
                *latest.lock().unwrap_or_else(PoisonError::into_inner) = copy;
                self.classify_outcome(request, outcome).await
            }
        };
        let Retry { hooks, options, .. } = self
            .policy
            .retry(send)
            .classify(|attempt| attempt.failure.clone());
        let (state, refusal) =
            CallState::open(self.budget.clone(), self.gate.clone(), TokioClock, &options);
        let outcome = hooks.start(state, RefusalAdapter(refusal)).await;
        *extensions = latest.into_inner().unwrap_or_else(PoisonError::into_inner);
        outcome.or_else(|RetryError { last, reason, .. }| {
            let mut response = last.outcome?;
            response.extensions_mut().insert(reason);
            Ok(response)
        })
    }
}

impl<R: Refusal<Error>> Refusal<Box<FailedAttempt>> for RefusalAdapter<R> {
    fn error(self, next_probe_in: Duration) -> Option<Box<FailedAttempt>> {
        Some(Box::new(FailedAttempt {
            outcome: Err(self.0.error(next_probe_in)?),
            failure: Failure::new(FailureClass::Network),
        }))
    }
}
