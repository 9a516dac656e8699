//! Claude Code's kinds of error, as evidence for the classifier.

use std::time::SystemTime;

use crate::classify::{Classifier, Reported};
use crate::{Failure, FailureClass};

/// Classifies a `StopFailure` by its `kind` and its `text`.
pub fn classify(classifier: &Classifier, kind: &str, text: &str, now: SystemTime) -> Failure {
    use FailureClass::{Auth, Capacity, InvalidRequest, Quota, RateLimit, Server, UsageLimit};
    let class = match kind {
        "overloaded" => Some(Capacity),
        "rate_limit" if text.starts_with("API Error") => Some(RateLimit),
        // Claude Code has words of its own for high load and for a plan's limits.
        "rate_limit" if classifier.error(text, now).class == Capacity => Some(Capacity),
        "rate_limit" => Some(UsageLimit),
        "server_error" => Some(Server),
        "authentication_failed"
        | "oauth_org_not_allowed"
        | "account_on_hold"
        | "verification_required"
        | "cloud_credential_error" => Some(Auth),
        "billing_error" => Some(Quota),
        "invalid_request" | "model_not_found" | "max_output_tokens" => Some(InvalidRequest),
        _ => None,
    };
    let status = None;
    classifier.reported(text, Reported { status, class }, now)
}
