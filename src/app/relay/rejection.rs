//! A failed attempt, and how it is reported to the client.

use bytes::Bytes;
use serde_json::Value;

use super::client::Downstream;
use super::{Gone, Head, Link};
use crate::{Failure, FailureClass};

/// How much of an error's text goes into a message of the relay's.
const MAX_MESSAGE_CHARS: usize = 1000;

/// What the client would be told of a failure.
#[derive(Debug)]
pub(super) struct Rejection {
    /// The cause in words.
    pub(super) message: String,
    /// The provider's head, if one came and is still held back.
    pub(super) head: Option<Head>,
    /// The provider's own report. It is empty if there is none that the client can parse.
    body: Bytes,
    ending: Ending,
}

/// The event that ends the client's response.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// None is added: the provider's report is an error status or a `response.failed` event.
    Reported,
    /// An error that the client retries.
    Retryable,
    /// An error that the client does not retry.
    Fatal,
}

impl Ending {
    /// The client keeps its own retries for `failure`, unless it is known to be permanent.
    pub(super) fn from_failure(failure: &Failure) -> Self {
        if failure.is_transient() || failure.class == FailureClass::Unknown {
            Self::Retryable
        } else {
            Self::Fatal
        }
    }
}

impl Rejection {
    pub(super) fn new(message: &str, head: Option<Head>, body: Bytes, ending: Ending) -> Self {
        Self {
            message: message.chars().take(MAX_MESSAGE_CHARS).collect(),
            head,
            body,
            ending,
        }
    }

    /// Gives `client` the failure, as the provider sent it where that is possible.
    ///
    /// Once the response has begun, an error status can no longer be given. The client is then told
    /// to retry, and its next request meets the same failure while the status is still open.
    pub(super) async fn send(self, client: &mut Downstream<impl Link>) -> Result<(), Gone> {
        match self.head {
            Some(head) if client.has_begun() && !head.status.is_success() => {
                return client.fail(&self.message).await;
            }
            Some(head) => client.begin(head).await?,
            None => {}
        }
        if !self.body.is_empty() {
            client.write(self.body).await?;
        }
        match self.ending {
            Ending::Reported => Ok(()),
            Ending::Retryable => client.fail(&self.message).await,
            Ending::Fatal => client.fail_permanently(&self.message).await,
        }
    }
}

/// The message in a provider's `error`, or else all of its text.
pub(super) fn extract_error_message(error: &str) -> String {
    let json: Value = serde_json::from_str(error).unwrap_or_default();
    let message = json["message"]
        .as_str()
        .or(json["error"]["message"].as_str());
    message.unwrap_or(error).to_owned()
}
