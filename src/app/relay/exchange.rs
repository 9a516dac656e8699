//! One request, from its first try to the end of its client's response.

use std::time::Duration;

use http::StatusCode;

use super::attempt::{RequestTerms, RequestTry, TryEnd};
use super::client::{Downstream, HEARTBEAT};
use super::rejection::Rejection;
use super::{Gone, Link, TurnBudget, notice};
use crate::app::session::{Handling, Reason};
use crate::classify::{Classifier, ResponseOutput};
use crate::retry::{Continued, Progress};
use crate::store::Store;
use crate::{Failure, FailureClass, fallback};

/// A terminal hides its status line as it draws an answer's lines, and a failure brings it back.
/// So the failure must come after the last of them.
const DRAWING_TIME: Duration = Duration::from_millis(500);

/// A request that may be sent again.
pub struct Exchange<'a, S> {
    /// What kind of request it is, and how long it may take.
    pub terms: RequestTerms,
    /// Judges its failures.
    pub classifier: &'a Classifier,
    /// Pays for its retries.
    pub budget: TurnBudget<'a, S>,
}

impl<S: Store> Exchange<'_, S> {
    /// Gives the client of `link` one response, however many tries that takes.
    pub async fn run(mut self, link: impl Link) -> Result<(), Gone> {
        self.budget.resolve_pending_outcome();
        // A client that disconnects to add a message starts its retry count again.
        let result = self.respond(link).await;
        result.inspect_err(|Gone| self.budget.reset_client_failure_count())
    }

    async fn respond(&mut self, link: impl Link) -> Result<(), Gone> {
        let head_timeout = self.terms.streams.then_some(self.terms.max_silence);
        let mut client = Downstream::new(link, head_timeout);
        // The request is the client's own retry, so it is sent however its wait ends.
        if let Some(failure) = self.budget.take_deferred()
            && let Err(reason) = self.wait(&mut client, &failure, Handling::Held).await?
        {
            self.budget.stopped(failure.class, reason);
        }

        let (mut work, _) = fallback::begin();
        loop {
            client.clear_status().await?;
            let attempt = RequestTry::new(
                &mut client,
                &mut work,
                self.terms,
                self.classifier,
                self.budget.clock,
            );
            let (failure, rejection) = match attempt.watch().await? {
                TryEnd::Finished(last) => {
                    // A client may exit as soon as it has the last event, and the relay with it.
                    self.budget.finished();
                    client.write(last).await?;
                    return client.pass_rest().await.map(drop);
                }
                TryEnd::Incomplete(reason, last) => {
                    self.record_incomplete_response(&reason);
                    client.write(last).await?;
                    return client.pass_rest().await.map(drop);
                }
                TryEnd::Unreadable(so_far) => {
                    client.write(so_far).await?;
                    return client.pass_unread().await;
                }
                TryEnd::Failed(failure, output, rejection) => {
                    (self.budget.judge(failure, output), rejection)
                }
            };
            client.link.hang_up();
            let retried = match work.replay() {
                Some(replay) => {
                    let permit = self.wait(&mut client, &failure, Handling::Resent).await?;
                    permit.map(|permit| client.link.send_again(replay, permit))
                }
                // Only the client knows what it made of the output, so the next request is its own.
                // The wait comes then, since a status line is hidden under half an answer.
                None => match self.budget.defer(&failure) {
                    Ok(()) => {
                        if self.budget.count_client_failure() > self.terms.client_max_retries {
                            self.budget.stopped(failure.class, Reason::Exhausted);
                        } else {
                            self.budget
                                .set_pending_outcome(failure.class, Reason::Interrupted);
                        }
                        if self.terms.shows_countdown {
                            client.idle(None, DRAWING_TIME).await?;
                        }
                        return client.fail(&rejection.message).await;
                    }
                    refused => refused,
                },
            };
            if let Err(reason) = retried {
                return self.give_up(&mut client, &failure, reason, rejection).await;
            }
        }
    }

    /// Records the loss of the turn to a `response.incomplete` event with `reason`.
    fn record_incomplete_response(&self, reason: &str) {
        // The request reached the model, so later failures must not be attributed to a refusal.
        (self.budget).judge(Failure::new(FailureClass::Unknown), ResponseOutput::Other);
        // Codex retries only a filtered response.
        if reason != "content_filter" {
            self.budget
                .stopped(FailureClass::Unknown, Reason::Permanent);
        } else if self.budget.count_client_failure() > self.terms.client_max_retries {
            self.budget.stopped(FailureClass::Policy, Reason::Permanent);
        } else {
            self.budget
                .set_pending_outcome(FailureClass::Policy, Reason::Permanent);
        }
    }

    /// Records that the relay does not retry `failure` for `reason`, and reports it to `client`.
    async fn give_up(
        &self,
        client: &mut Downstream<impl Link>,
        failure: &Failure,
        reason: Reason,
        rejection: Rejection,
    ) -> Result<(), Gone> {
        let will_retry = self.budget.count_client_failure() <= self.terms.client_max_retries;
        let status = rejection.head.as_ref().map(|head| head.status);
        // The client may renew a rejected token, and then the turn is not lost.
        if will_retry && reason == Reason::Permanent && status == Some(StatusCode::UNAUTHORIZED) {
            self.budget.set_pending_outcome(failure.class, reason);
        } else {
            self.budget.stopped(failure.class, reason);
        }
        match self.budget.find_exceeded_limit() {
            // The client's own retries would exceed the limit too.
            Some(limit) => {
                let message = format!("{limit} ({})", rejection.message);
                client.fail_permanently(&message).await
            }
            None => rejection.send(client).await,
        }
    }

    /// Claims a retry and waits until it is due.
    async fn wait(
        &mut self,
        client: &mut Downstream<impl Link>,
        failure: &Failure,
        handling: Handling,
    ) -> Result<Result<Continued, Reason>, Gone> {
        let (number, waiting) = match self.budget.start_wait(failure) {
            Ok(claim) => claim,
            Err(reason) => return Ok(Err(reason)),
        };
        let mut progress = self.budget.poll(waiting, Duration::ZERO);
        loop {
            let (waiting, left) = match progress {
                Ok(Progress::Pending(waiting, left)) => (waiting, left),
                Ok(Progress::Due(due)) => {
                    return Ok(self.budget.proceed(due, failure.class, handling));
                }
                Err(reason) => return Ok(Err(reason)),
            };
            let started = client.link.elapsed();
            let status = (self.terms.shows_countdown)
                .then(|| notice::countdown(failure.class, number, left));
            if client.idle(status, left.min(HEARTBEAT)).await.is_err() {
                self.budget.abandon(waiting, failure.class, number);
                return Err(Gone);
            }
            let slept = client.link.elapsed().saturating_sub(started);
            progress = self.budget.poll(waiting, slept);
        }
    }
}

/// Carries a request that is never sent again, and its response as it comes.
pub async fn pass_through(link: impl Link) -> Result<(), Gone> {
    Downstream::new(link, None).pass_unread().await
}
