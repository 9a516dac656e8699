//! What the classifier concludes.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

/// The cause of a failure, as far as it matters for trying again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum FailureClass {
    /// The model is overloaded.
    Capacity,
    /// Too many requests or tokens in a short window.
    RateLimit,
    /// The provider or a gateway failed.
    Server,
    /// A response broke off.
    Stream,
    /// The provider could not be reached.
    Network,
    /// A plan's allowance is spent until it resets.
    UsageLimit,
    /// Credit or a billing quota is spent.
    Quota,
    /// The credentials were refused.
    Auth,
    /// The input does not fit the model's context window.
    Context,
    /// The request itself is wrong.
    InvalidRequest,
    /// The provider refused the content or the account.
    Policy,
    /// A certificate is not trusted.
    TlsConfig,
    /// The user stopped the work.
    Cancelled,
    /// No rule knows this error.
    Unknown,
    /// The repository moved under a review.
    StateDrift,
    /// A job's turn was silent for too long.
    Stalled,
}

impl FailureClass {
    /// Every class.
    pub const ALL: [Self; 16] = [
        Self::Capacity,
        Self::RateLimit,
        Self::Server,
        Self::Stream,
        Self::Network,
        Self::UsageLimit,
        Self::Quota,
        Self::Auth,
        Self::Context,
        Self::InvalidRequest,
        Self::Policy,
        Self::TlsConfig,
        Self::Cancelled,
        Self::Unknown,
        Self::StateDrift,
        Self::Stalled,
    ];

    /// Whether the same request may succeed after a short wait.
    pub const fn is_transient(self) -> bool {
        matches!(
            self,
            Self::Capacity | Self::RateLimit | Self::Server | Self::Stream | Self::Network
        )
    }

    /// The name used in JSON, settings and stored state.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Capacity => "capacity",
            Self::RateLimit => "rate-limit",
            Self::Server => "server",
            Self::Stream => "stream",
            Self::Network => "network",
            Self::UsageLimit => "usage-limit",
            Self::Quota => "quota",
            Self::Auth => "auth",
            Self::Context => "context",
            Self::InvalidRequest => "invalid-request",
            Self::Policy => "policy",
            Self::TlsConfig => "tls-config",
            Self::Cancelled => "cancelled",
            Self::Unknown => "unknown",
            Self::StateDrift => "state-drift",
            Self::Stalled => "stalled",
        }
    }

    /// The class with this [`name`](Self::name), in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|class| class.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for FailureClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A classified failure. It holds none of the error's text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    /// The cause.
    pub class: FailureClass,
    /// The least time that the server asked us to wait.
    pub retry_after: Option<Duration>,
    /// The server forbade a retry (`x-should-retry: false`).
    pub vetoed: bool,
    /// The name of the rule that decided the class.
    pub rule: Cow<'static, str>,
}

impl Failure {
    /// A failure whose class the caller already knows.
    pub const fn new(class: FailureClass) -> Self {
        Self {
            class,
            retry_after: None,
            vetoed: false,
            rule: Cow::Borrowed("caller"),
        }
    }

    /// The same failure, with a wait hint. The larger of two hints wins.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<Option<Duration>>) -> Self {
        self.retry_after = self.retry_after.max(hint.into());
        self
    }

    /// Whether trying again is both allowed and worthwhile.
    pub const fn is_transient(&self) -> bool {
        self.class.is_transient() && !self.vetoed
    }
}
