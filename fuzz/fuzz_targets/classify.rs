//! The classifier against its own promises.

#![no_main]

use std::time::SystemTime;

use libfuzzer_sys::fuzz_target;
use secondwind::classify::{self, CONTINUATION_TAG, Classifier};

const NOW: SystemTime = SystemTime::UNIX_EPOCH;

fuzz_target!(|text: &str| {
    for addition in ["insufficient_quota", "x-should-retry: false"] {
        let failure = classify::error(&format!("{text}\n{addition}"), NOW);
        assert!(!failure.is_transient(), "retried despite {addition}");
    }

    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 3);
    for quoted in [
        format!("> {}", text.replace('\n', "\n> ")),
        format!("    {}", text.replace('\n', "\n    ")),
        format!("{fence}\n{text}"),
        format!("{fence}\n{text}\n{fence}"),
        format!("{CONTINUATION_TAG} {text}"),
    ] {
        assert_eq!(classify::message(&quoted, NOW), None, "{quoted:?}");
    }

    let within = |chars| {
        Classifier::default()
            .with_scan_chars(chars)
            .message(text, NOW)
    };
    let (short, whole) = (within(64), within(usize::MAX));
    assert!(short.is_none() || whole.is_some(), "a cut made a failure");
});
