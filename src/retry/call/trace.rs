//! The events of the feature `tracing`. They omit error messages, which may contain secrets.

#![cfg_attr(not(feature = "tracing"), expect(unused_variables))]

use super::Notice;
use crate::retry::GiveUp;

pub(super) fn log_retry(notice: Notice) {
    #[cfg(feature = "tracing")]
    tracing::info!(
        target: "secondwind",
        retry = notice.retry,
        delay = ?notice.delay,
        class = notice.class.name(),
        "retrying"
    );
}

pub(super) fn log_give_up(reason: &GiveUp, retries: u32) {
    #[cfg(feature = "tracing")]
    if matches!(reason, GiveUp::Permanent | GiveUp::Shut(_)) {
        // Debug level: these are ordinary errors, and a tripped gate produces many.
        tracing::debug!(target: "secondwind", retries, %reason, "not retrying");
    } else {
        tracing::warn!(target: "secondwind", retries, %reason, "giving up");
    }
}
