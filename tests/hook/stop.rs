//! The contract of the `Stop` hook, and of healthy events.

use std::fs;
use std::time::{Duration, Instant};

use secondwind::app::session::continuation;
use serde_json::{Value, json};

use crate::home::{
    CAPACITY, ERROR, Home, SESSION, TURN, event, failed_request, feed, reply, stop, with,
};
use crate::wait::eventually;

#[test]
fn an_error_as_text_is_continued_three_times_and_then_explained() {
    let home = Home::new();
    assert_eq!(
        home.hook(&stop(ERROR)),
        json!({"decision": "block", "reason": continuation::TEXT})
    );
    let again = with(stop(ERROR), "stop_hook_active", true);
    assert!(home.blocks(&again) && home.blocks(&again));
    assert_eq!(
        home.hook(&again),
        json!({"systemMessage": "secondwind gave up: all allowed retries were spent (stream)"})
    );
    assert!(home.blocks(&with(stop(ERROR), "turn_id", "the next turn")));
}

#[test]
fn a_turn_that_recovers_is_announced_and_counted() {
    let home = Home::new();
    home.hook(&stop(ERROR));
    let announcement = home.hook(&with(stop("Done."), "stop_hook_active", true));
    assert_eq!(
        announcement,
        json!({"systemMessage": "secondwind saved the turn with 1 retry (stream)"})
    );
    assert_eq!(home.json(&["status", "--json"])["totals"]["saved"], 1);
}

#[test]
fn a_turn_that_needed_both_routes_counts_once() {
    let home = Home::new();
    home.hook(&failed_request(CAPACITY));
    home.hook(&event("PostModelRequest", json!({"status": "completed"})));
    home.hook(&stop(ERROR));
    let announcement = home.hook(&with(stop("Done."), "stop_hook_active", true));
    assert_eq!(
        announcement["systemMessage"],
        "secondwind saved the turn with 2 retries (capacity)"
    );
    assert_eq!(home.json(&["status", "--json"])["totals"]["saved"], 1);
}

#[test]
fn a_turn_that_ends_during_a_wait_ends_the_wait_and_was_not_saved() {
    let home = Home::new().with("BASE_DELAY", "110");
    let waiter = home.start_hook(&failed_request(CAPACITY));
    eventually("the wait", || {
        home.json(&["status", "--json"])["retries"].get(0).cloned()
    });
    assert_eq!(
        [home.hook(&stop("Done.")), reply(waiter)],
        [Value::Null, Value::Null]
    );
}

#[test]
fn another_hook_s_continuation_is_left_alone() {
    let home = Home::new();
    assert_eq!(
        home.hook(&with(stop(ERROR), "stop_hook_active", true)),
        Value::Null
    );
    assert_eq!(home.last_reason(), "other-hook");
}

#[test]
fn healthy_events_and_invalid_payloads_print_nothing_and_create_nothing() {
    let home = Home::new();
    let payloads = [
        stop("Done."),
        stop(&format!("The log says:\n\n```\n{ERROR}\n```")),
        stop(continuation::TEXT),
        event("PostModelRequest", json!({"status": "completed"})),
        event(
            "UserPromptSubmit",
            json!({"prompt": format!("What is this? {}", continuation::TEXT)}),
        ),
        event("Interrupt", json!({})),
        with(failed_request(CAPACITY), "kind", "background_compaction"),
        with(stop(ERROR), "session_id", ""),
        with(stop(ERROR), "turn_id", " "),
        with(stop(ERROR), "turn_id", 7),
        with(stop(ERROR), "stop_hook_active", "false"),
        with(stop(ERROR), "stop_hook_active", Value::Null),
        with(stop(ERROR), "hook_event_name", "SubagentStop"),
    ];
    for payload in payloads {
        assert_eq!(
            (home.hook(&payload), home.files()),
            (Value::Null, vec![]),
            "{payload}"
        );
    }
}

#[test]
fn a_healthy_event_opens_no_database() {
    let home = Home::new();
    // Opening a corrupt file would set it aside.
    home.write(
        "plugin data/retries.sqlite3",
        "not a database, and long enough to have had a header",
    );
    let prompt = event("UserPromptSubmit", json!({"prompt": "Hello."}));
    for payload in [
        stop("Done."),
        event("PostModelRequest", json!({"status": "completed"})),
        prompt,
    ] {
        home.hook(&payload);
    }
    assert_eq!(home.files(), [home.store()]);
}

#[test]
fn a_permanent_error_as_text_is_not_continued() {
    let home = Home::new();
    assert_eq!(
        home.hook(&stop(
            "unexpected status 401 Unauthorized: bad key, url: http://127.0.0.1/v1/responses"
        )),
        Value::Null
    );
    assert_eq!(home.last_reason(), "permanent");
    assert_eq!(home.flags(), 0);
}

#[test]
fn a_hint_is_a_minimum_and_one_that_does_not_fit_costs_no_attempt() {
    let home = Home::new().with("MAX_ATTEMPTS", "1");
    let hinted = |hint| {
        stop(&format!(
            "stream disconnected before completion: Rate limit is exceeded. Try again in {hint} seconds."
        ))
    };
    assert!(!home.blocks(&hinted(61)));
    assert_eq!(
        (home.last_reason(), home.flags()),
        ("hint-too-long".into(), 0)
    );

    let started = Instant::now();
    assert!(home.blocks(&hinted(1)));
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[test]
fn no_attempts_turns_everything_off() {
    let home = Home::new().with("MAX_ATTEMPTS", "0");
    assert_eq!(
        [
            home.hook(&stop(ERROR)),
            home.hook(&failed_request(CAPACITY))
        ],
        [Value::Null, Value::Null]
    );
    assert_eq!(home.files(), [] as [std::path::PathBuf; 0]);
}

#[test]
fn a_continuation_that_we_did_not_send_is_the_user_s_prompt() {
    let prompt = format!("{} (capacity, retry 1, #00c0de)", continuation::TEXT);
    assert_eq!(
        Home::new().hook(&event("UserPromptSubmit", json!({"prompt": prompt}))),
        Value::Null
    );
}

#[test]
fn a_payload_with_a_byte_order_mark_and_crlf_works() {
    let payload = format!("\u{feff}{:#}\r\n", stop(ERROR)).replace('\n', "\r\n");
    let home = Home::new();
    assert_eq!(
        reply(feed(home.idle_hook(), payload.as_bytes()))["decision"],
        "block"
    );
}

#[test]
fn state_holds_no_id_and_no_text_and_spares_the_python_plugin_s_files() {
    let home = Home::new();
    let theirs = ["state.json", "state-v2.sqlite3"]
        .map(|name| home.write(&format!("plugin data/{name}"), "theirs"));
    home.hook(&stop(ERROR));
    home.hook(&failed_request(CAPACITY));

    assert!(home.files().contains(&home.store()));
    for file in home.files() {
        let seen = format!(
            "{} {}",
            file.display(),
            String::from_utf8_lossy(&fs::read(&file).unwrap())
        );
        for secret in [SESSION, TURN, "disconnected", "Selected model"] {
            assert!(!seen.contains(secret), "{secret} in {}", file.display());
        }
    }
    assert_eq!(
        theirs.map(|path| fs::read_to_string(path).unwrap()),
        ["theirs"; 2]
    );
}

#[test]
fn a_turn_that_follows_a_give_up_with_no_prompt_was_not_saved() {
    let home = Home::new();
    home.hook(&failed_request(CAPACITY));
    assert_eq!(home.last_reason(), "unreachable");
    assert_eq!(
        home.hook(&with(stop("Done."), "turn_id", "a shell command's")),
        Value::Null
    );
    assert_eq!(home.json(&["status", "--json"])["totals"]["saved"], 0);
}
