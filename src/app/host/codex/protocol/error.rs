//! Why a turn failed.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// The error of a turn, or of one of its requests.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    /// The text that the user sees.
    pub message: String,
    /// Its type.
    pub codex_error_info: Option<CodexErrorInfo>,
    /// The cause, where the message only says that Codex is reconnecting.
    pub additional_details: Option<String>,
}

/// The type that Codex gives an error.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CodexErrorInfo {
    /// The thread no longer fits in the model's context.
    ContextWindowExceeded,
    /// The session's budget is spent.
    SessionBudgetExceeded,
    /// The plan's usage limit is reached, or the quota is spent.
    UsageLimitExceeded,
    /// The API key's spending limit is reached.
    ApiKeySpendLimitExceeded,
    /// The project's spending limit is reached.
    ProjectSpendLimitExceeded,
    /// The organisation's spending limit is reached.
    OrganizationSpendLimitExceeded,
    /// A gateway's spending limit is reached. The message is the gateway's own.
    GatewaySpendLimitExceeded,
    /// A rate limit, reported inside the stream.
    RateLimitExceeded,
    /// The flex tier has no capacity.
    FlexUnavailable,
    /// The model is at capacity.
    ServerOverloaded,
    /// The provider has no such model.
    ModelNotFound,
    /// The provider answered `policy_capacity_unavailable`.
    PolicyCapacityUnavailable,
    /// Refused under the provider's cybersecurity policy.
    CyberPolicy,
    /// Refused under the provider's biology policy.
    BioPolicy,
    /// Stopped under the provider's misalignment policy.
    MisalignmentPolicyViolation,
    /// Too many actions were denied.
    TooManyDenials,
    /// A policy hook denied the request.
    InferenceHookDenied,
    /// Status 500, or a fault inside Codex.
    InternalServerError,
    /// The credentials were refused.
    Unauthorized,
    /// The request was refused as invalid.
    BadRequest,
    /// The thread could not be rolled back.
    ThreadRollbackFailed,
    /// The sandbox failed.
    SandboxError,
    /// An unexpected status, or no connection.
    HttpConnectionFailed(HttpDetails),
    /// The stream could not be opened.
    ResponseStreamConnectionFailed(HttpDetails),
    /// The stream broke off.
    ResponseStreamDisconnected(HttpDetails),
    /// Codex's own retries ran out, as they do at once on a bare 429.
    ResponseTooManyFailedAttempts(HttpDetails),
    /// The running turn is a review or a compaction, which takes no input.
    ActiveTurnNotSteerable {},
    /// Codex has no type for it. A cut stream and a 400 are among these.
    #[serde(rename = "other")]
    Untyped,
    /// One that is new to us, as Codex sent it.
    #[serde(untagged)]
    Other(Value),
}

/// What Codex knows of a failed HTTP exchange.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HttpDetails {
    /// The status, if a response came.
    pub http_status_code: Option<u16>,
}

impl CodexErrorInfo {
    /// The provider's HTTP status, where Codex passes it on.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::HttpConnectionFailed(details)
            | Self::ResponseStreamConnectionFailed(details)
            | Self::ResponseStreamDisconnected(details)
            | Self::ResponseTooManyFailedAttempts(details) => details.http_status_code,
            _ => None,
        }
    }
}
