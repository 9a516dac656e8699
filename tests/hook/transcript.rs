//! The opt-in fallback to the transcript, for a `Stop` that has no message.

use secondwind::app::session::continuation;
use serde_json::{Value, json};

use crate::home::{ERROR, Home, TURN, stop, with};

fn event(payload: &Value) -> String {
    json!({"type": "event_msg", "payload": payload}).to_string()
}

fn message(role: &str, text: &str) -> String {
    json!({"type": "response_item", "payload": {"type": "message", "role": role, "content": [{"text": text}]}}).to_string()
}

fn started(turn: &str) -> String {
    event(&json!({"type": "task_started", "turn_id": turn}))
}

fn continues(home: &Home, records: &[String]) -> bool {
    let path = home.write("transcript.jsonl", records.join("\r\n"));
    let silent = with(stop(""), "last_assistant_message", Value::Null);
    home.hook(&with(silent, "transcript_path", path.to_str()))["reason"] == continuation::TEXT
}

fn opted_in() -> Home {
    Home::new().with("TRANSCRIPT_FALLBACK", "1")
}

#[test]
fn the_turn_s_last_words_are_found_only_when_asked_for() {
    let endings = [
        message("assistant", ERROR),
        event(&json!({"type": "agent_message", "message": ERROR})),
        event(&json!({"type": "error", "message": ERROR})),
        event(
            &json!({"type": "item_completed", "turn_id": TURN, "item": {"type": "AgentMessage", "content": [{"text": ERROR}]}}),
        ),
    ];
    for ending in endings {
        let records = [
            started(TURN),
            ending,
            event(&json!({"type": "token_count"})),
            r#"{"half a rec"#.to_owned(),
        ];
        assert!(continues(&opted_in(), &records));
        assert!(!continues(&Home::new(), &records));
    }
}

#[test]
fn the_user_s_text_older_turns_and_superseded_errors_do_not_count() {
    let tool_call =
        json!({"type": "response_item", "payload": {"type": "function_call"}}).to_string();
    let transcripts = [
        vec![started(TURN), message("user", ERROR)],
        vec![
            started(TURN),
            event(&json!({"type": "user_message", "message": ERROR})),
        ],
        vec![started("older"), message("assistant", ERROR), started(TURN)],
        vec![
            message("assistant", ERROR),
            event(&json!({"type": "task_complete", "turn_id": "older"})),
        ],
        vec![
            started(TURN),
            message("assistant", ERROR),
            message("user", "<hook_prompt>Go on.</hook_prompt>"),
        ],
        vec![started(TURN), message("assistant", ERROR), tool_call],
        vec![
            started(TURN),
            message("assistant", ERROR),
            message("assistant", "Done."),
        ],
    ];
    for records in transcripts {
        assert!(!continues(&opted_in(), &records), "{records:#?}");
    }
}

#[test]
fn only_the_tail_is_read() {
    let records = [
        message("assistant", ERROR),
        event(&json!({"type": "token_count", "padding": "x".repeat(5000)})),
    ];
    assert!(continues(&opted_in(), &records));
    assert!(!continues(
        &opted_in().with("TRANSCRIPT_TAIL_BYTES", "4096"),
        &records
    ));
}

#[test]
fn a_fifo_is_not_opened() {
    let home = opted_in();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(home.path("fifo"))
            .status()
            .unwrap()
            .success()
    );
    assert!(!home.blocks(&with(
        stop(""),
        "transcript_path",
        home.path("fifo").to_str()
    )));
}
