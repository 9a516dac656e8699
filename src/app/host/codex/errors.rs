//! Codex's typed errors, as evidence for the classifier.

use std::time::SystemTime;

use super::protocol::{CodexErrorInfo, TurnError};
use crate::classify::{Classifier, Reported};
use crate::{Failure, FailureClass};

impl TurnError {
    /// Classifies the error by its text and its type.
    pub fn classify(&self, classifier: &Classifier, now: SystemTime) -> Failure {
        let text = match &self.additional_details {
            Some(details) => &format!("{details}\n{}", self.message),
            None => &self.message,
        };
        let info = self.codex_error_info.as_ref();
        let reported = Reported {
            status: info.and_then(CodexErrorInfo::status),
            class: info.and_then(|info| class(info, classifier.error(text, now).class)),
        };
        let mut failure = classifier.reported(text, reported, now);
        // A gateway may describe its spending limit in the words of a usage limit.
        if (reported.class, failure.class) == (Some(FailureClass::Quota), FailureClass::UsageLimit)
        {
            failure = classifier.reported("", reported, now);
        }
        failure
    }
}

/// The class that a type stands for, given the class of the error's `words`.
fn class(info: &CodexErrorInfo, words: FailureClass) -> Option<FailureClass> {
    use CodexErrorInfo as Info;
    use FailureClass::{
        Auth, Capacity, Context, InvalidRequest, Network, Policy, Quota, RateLimit, Server, Stream,
        UsageLimit,
    };
    Some(match info {
        _ if info.status().is_some() => return None,
        Info::ServerOverloaded | Info::FlexUnavailable | Info::PolicyCapacityUnavailable => {
            Capacity
        }
        Info::RateLimitExceeded => RateLimit,
        Info::InternalServerError => Server,
        Info::ResponseStreamDisconnected(_) => Stream,
        Info::ResponseStreamConnectionFailed(_) => Network,
        // Codex words a failed connection itself. Any other text is a provider's refusal, such
        // as `access_program_not_enabled`.
        Info::HttpConnectionFailed(_) if matches!(words, Network | Stream) => words,
        Info::HttpConnectionFailed(_) | Info::Unauthorized => Auth,
        Info::UsageLimitExceeded => UsageLimit,
        Info::SessionBudgetExceeded
        | Info::ApiKeySpendLimitExceeded
        | Info::GatewaySpendLimitExceeded
        | Info::ProjectSpendLimitExceeded
        | Info::OrganizationSpendLimitExceeded => Quota,
        Info::ContextWindowExceeded => Context,
        Info::BadRequest
        | Info::ModelNotFound
        | Info::ThreadRollbackFailed
        | Info::SandboxError
        | Info::ActiveTurnNotSteerable {} => InvalidRequest,
        Info::CyberPolicy
        | Info::BioPolicy
        | Info::MisalignmentPolicyViolation
        | Info::TooManyDenials
        | Info::InferenceHookDenied => Policy,
        Info::ResponseTooManyFailedAttempts(_) | Info::Untyped | Info::Other(_) => return None,
    })
}
