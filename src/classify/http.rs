//! Failures from an HTTP response's status, headers and body.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use super::{Classifier, Failure, FailureClass, Reported, hint};

impl Classifier {
    /// Classifies an HTTP response by its status, headers and body together. A status below 400
    /// gives `None`.
    ///
    /// A permanent cause in the body beats a transient status. The hint is the longest wait that
    /// a header or the body asks for, or the time until a usage limit resets.
    ///
    /// `headers` can be a `&http::HeaderMap`, or any pairs of name and value. `body` must not be
    /// compressed, and its start is enough.
    ///
    /// ```
    /// use secondwind::classify::{Classifier, FailureClass};
    /// use std::time::SystemTime;
    ///
    /// let body = r#"{"error": {"code": "insufficient_quota"}}"#;
    /// let headers = [("Retry-After", "2")];
    /// let failure = Classifier::default().response(429, headers, body, SystemTime::now());
    /// assert_eq!(failure.map(|failure| failure.class), Some(FailureClass::Quota));
    /// ```
    pub fn response(
        &self,
        status: u16,
        headers: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>,
        body: impl AsRef<[u8]>,
        now: SystemTime,
    ) -> Option<Failure> {
        Failure::from_status(status)?;
        let reported = Reported {
            status: Some(status),
            class: None,
        };
        let mut failure = self.reported(&String::from_utf8_lossy(body.as_ref()), reported, now);
        let mut limits = Limits::default();
        for (name, value) in headers {
            let value = str::from_utf8(value.as_ref()).unwrap_or_default().trim();
            failure = failure.with_header(name.as_ref(), value, now);
            if failure.class == FailureClass::UsageLimit {
                let name = name.as_ref().to_ascii_lowercase();
                limits.0.insert(name, value.to_owned());
            }
        }
        Some(failure.with_hint(limits.until_reset(now)))
    }
}

/// The headers of a response that hit a usage limit, by their lower-case names.
#[derive(Default)]
struct Limits(HashMap<String, String>);

impl Limits {
    /// Providers report every window of a plan, so only those that are spent count.
    fn until_reset(&self, now: SystemTime) -> Option<Duration> {
        let number = |name: String| self.0.get(&name)?.parse::<f64>().ok();
        let resets = self.0.iter().filter_map(|(name, value)| {
            let (window, detail) = name.split_once("-reset")?;
            let is_spent = matches!(window, "anthropic-ratelimit-unified" | "x-ratelimit")
                && detail.is_empty()
                || number(format!("{window}-used-percent")) >= Some(100.0)
                || number(format!("{window}-remaining{detail}")) == Some(0.0);
            is_spent.then(|| hint::reset(value, now))?
        });
        resets.max().map(Duration::from_millis)
    }
}

impl Failure {
    /// The failure that an HTTP status stands for, or `None` below 400.
    ///
    /// 408, 409, 429 and every 5xx are transient. Every other 4xx is permanent.
    pub fn from_status(status: u16) -> Option<Self> {
        let class = match status {
            ..400 => return None,
            401 | 403 | 407 => FailureClass::Auth,
            402 => FailureClass::Quota,
            429 => FailureClass::RateLimit,
            499 => FailureClass::Cancelled,
            529 => FailureClass::Capacity,
            408 | 409 | 500..600 => FailureClass::Server,
            400..500 => FailureClass::InvalidRequest,
            600.. => FailureClass::Unknown,
        };
        Some(Self::by_rule(class, "http-status"))
    }

    /// The same failure, with what a response header says about trying again.
    ///
    /// It reads `retry-after` (seconds or an HTTP-date), `retry-after-ms` and `x-should-retry`,
    /// in any letter case. Other headers and unreadable values change nothing.
    ///
    /// ```
    /// use secondwind::classify::Failure;
    /// use std::time::{Duration, SystemTime};
    ///
    /// let failure = Failure::from_status(429)
    ///     .map(|failure| failure.with_header("Retry-After", "35", SystemTime::now()));
    /// assert_eq!(failure.and_then(|f| f.retry_after), Some(Duration::from_secs(35)));
    /// ```
    #[must_use]
    pub fn with_header(mut self, name: &str, value: &str, now: SystemTime) -> Self {
        let value = value.trim();
        if name.eq_ignore_ascii_case("retry-after") {
            self.with_hint(hint::retry_after(value, now).map(Duration::from_millis))
        } else if name.eq_ignore_ascii_case("retry-after-ms") {
            self.with_hint(hint::count(value, hint::MILLISECOND).map(Duration::from_millis))
        } else {
            self.vetoed |=
                name.eq_ignore_ascii_case("x-should-retry") && value.eq_ignore_ascii_case("false");
            self
        }
    }
}
