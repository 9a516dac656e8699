//! The transcript's tail: whatever came before, the newest records have the last word.
#![no_main]

use libfuzzer_sys::fuzz_target;
use secondwind::app::host::codex::transcript::{LastWords, Tail};
use serde_json::{Value, json};

fuzz_target!(|bytes: &[u8]| {
    let then = |kind: &str, payload: Value| {
        let record = json!({"type": kind, "payload": payload}).to_string();
        Tail::from([bytes, b"\n", record.as_bytes()].concat())
    };
    let text = String::from_utf8_lossy(bytes);
    let message =
        |role: &str| json!({"type": "message", "role": role, "content": [{"text": text}]});

    let whole = Tail::from(bytes.to_vec());
    whole.newest_ending();
    if let Some(cut) = bytes.iter().position(|byte| *byte == b'\n') {
        let words = Tail::from(bytes[cut..].to_vec()).last_words("t");
        assert!(
            words.is_none() || words == whole.last_words("t"),
            "a shorter tail finds nothing new"
        );
    }

    assert_eq!(
        then("response_item", message("user")).last_words("t"),
        Some(LastWords::Nothing),
        "the user's text never counts"
    );
    let next_turn = then("event_msg", json!({"type": "task_started", "turn_id": "t"}));
    assert_eq!(
        (next_turn.last_words("t"), next_turn.newest_ending()),
        (None, None),
        "nor do older turns"
    );
    assert_eq!(next_turn.ending_of("t"), whole.ending_of("t"));
    if !text.trim().is_empty() {
        assert_eq!(
            then("response_item", message("assistant")).last_words("t"),
            Some(LastWords::Message(text.to_string()))
        );
    }
});
