//! Decides whether a failed request can be sent again without taking effect twice.

use reqwest::{Request, Response, StatusCode, Url};
use reqwest_middleware::Error;

const IDEMPOTENCY_KEY: &str = "idempotency-key";

/// Whether `request` is idempotent, or `outcome` proves that the server did not process it.
pub(super) fn is_replay_safe(request: &Request, outcome: &Result<Response, Error>) -> bool {
    let has_key = (request.headers().get(IDEMPOTENCY_KEY)).is_some_and(|key| !key.is_empty());
    let was_not_processed = match outcome {
        // After a redirect, the 429 can be the response to a later request than the one that took effect.
        Ok(response) => {
            response.status() == StatusCode::TOO_MANY_REQUESTS
                && strip_fragment(response.url()) == strip_fragment(request.url())
        }
        Err(error) => error.is_connect(),
    };
    request.method().is_idempotent() || has_key || was_not_processed
}

fn strip_fragment(url: &Url) -> &str {
    let text = url.as_str();
    text.split_once('#').map_or(text, |(resource, _)| resource)
}
