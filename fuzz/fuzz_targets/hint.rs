//! Wait hints: whatever surrounds one, it is read exactly and the largest wins.

#![no_main]

use std::time::{Duration, SystemTime};

use libfuzzer_sys::fuzz_target;
use secondwind::classify::{self, Failure, FailureClass};

const NOW: SystemTime = SystemTime::UNIX_EPOCH;

fuzz_target!(|text: &str| {
    let hint = classify::wait_hint(text, NOW);
    assert!(hint.is_none_or(|hint| hint.subsec_nanos() % 1_000_000 == 0));

    // The text also picks the number, so that the fuzzer varies both.
    let millis = text
        .bytes()
        .take(4)
        .fold(0, |number, byte| number << 8 | u64::from(byte));
    let (minutes, seconds, fraction) = (millis / 60_000, millis / 1000 % 60, millis % 1000);
    let expected = hint.max(Some(Duration::from_millis(millis)));
    for added in [
        format!("Try again in {minutes}m{seconds}.{fraction:03}s."),
        format!("retry-after-ms: {millis}"),
    ] {
        assert_eq!(
            classify::wait_hint(&format!("{text}\n;\n{added}"), NOW),
            expected
        );
    }

    // A real header never asks for more than the same header quoted in an error.
    let header = Failure::new(FailureClass::Server).with_header("retry-after", text, NOW);
    let quoted = classify::wait_hint(&format!("retry-after: {}", text.trim()), NOW);
    assert!(header.retry_after <= quoted);
});
