//! A [`Policy`] as it is written in a file of settings.

use std::time::Duration;

use humantime_serde::Serde;
use serde::{Deserialize, Serialize};

use super::Policy;

type OptionalDuration = Option<Serde<Duration>>;

/// Each field is named for its setter, and may be left out.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename = "Policy")]
pub(super) struct PolicyFile {
    base: OptionalDuration,
    factor: Option<f64>,
    max_delay: OptionalDuration,
    jitter: OptionalDuration,
    full_jitter: Option<bool>,
    max_hint: OptionalDuration,
    max_retries: Option<u32>,
    patience: OptionalDuration,
    sleep_excused: Option<bool>,
    max_reset_wait: OptionalDuration,
    ttl: OptionalDuration,
    refill: Option<bool>,
}

impl From<PolicyFile> for Policy {
    fn from(file: PolicyFile) -> Self {
        let to_duration = |duration: OptionalDuration| duration.map(Serde::into_inner);
        let defaults = to_duration(file.base).map_or_else(Self::default, Self::exponential);
        let policy = Self {
            max_delay: to_duration(file.max_delay).unwrap_or(defaults.max_delay),
            jitter: to_duration(file.jitter).unwrap_or(defaults.jitter),
            has_full_jitter: file.full_jitter.unwrap_or(defaults.has_full_jitter),
            max_hint: to_duration(file.max_hint).unwrap_or(defaults.max_hint),
            max_retries: file.max_retries.unwrap_or(defaults.max_retries),
            retry_timeout: to_duration(file.patience),
            excludes_suspend: file.sleep_excused.unwrap_or(defaults.excludes_suspend),
            max_reset_wait: to_duration(file.max_reset_wait),
            ttl: to_duration(file.ttl).unwrap_or(defaults.ttl),
            refills: file.refill.unwrap_or(defaults.refills),
            ..defaults
        };
        policy.with_factor(file.factor.unwrap_or(defaults.factor))
    }
}

impl From<Policy> for PolicyFile {
    fn from(policy: Policy) -> Self {
        Self {
            base: Some(policy.base.into()),
            factor: Some(policy.factor),
            max_delay: Some(policy.max_delay.into()),
            jitter: Some(policy.jitter.into()),
            full_jitter: Some(policy.has_full_jitter),
            max_hint: Some(policy.max_hint.into()),
            max_retries: Some(policy.max_retries),
            patience: policy.retry_timeout.map(Serde::from),
            sleep_excused: Some(policy.excludes_suspend),
            max_reset_wait: policy.max_reset_wait.map(Serde::from),
            ttl: Some(policy.ttl.into()),
            refill: Some(policy.refills),
        }
    }
}
