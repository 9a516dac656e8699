//! `explain`, `status`, `cancel` and the notify command, from a plain shell.

use std::fs;

use serde_json::{Value, json};

use crate::home::{CAPACITY, ERROR, Home, SESSION, failed_request, feed, reply, stop, with};
use crate::wait::eventually;

#[test]
fn explain_reads_both_channels_from_an_argument_or_standard_input() {
    let home = Home::new();
    let text = "Rate limit reached for the model. Please try again in 1m9.6s.";
    let verdict = reply(feed(
        home.command(&["explain", "--json"]).spawn().unwrap(),
        text.as_bytes(),
    ));
    assert_eq!(
        json!([
            verdict["failureClass"],
            verdict["transient"],
            verdict["retryAfterMs"]
        ]),
        json!(["rate-limit", true, 69_600])
    );
    assert_eq!(
        home.json(&[
            "explain",
            "--message",
            "--json",
            "I fixed the 429 handling."
        ]),
        json!({"failureClass": null, "transient": false, "retryAfterMs": null, "rule": null})
    );
    assert!(
        home.run(&["explain", CAPACITY])
            .stdout
            .starts_with(b"capacity: transient")
    );
}

#[test]
fn cancel_ends_one_wait_or_all() {
    let home = Home::new()
        .with("BASE_DELAY", "110")
        .with("MAX_DELAY", "110");
    let payloads = [
        stop(ERROR),
        failed_request(CAPACITY),
        with(failed_request(CAPACITY), "session_id", "another"),
    ];
    let hooks = payloads.map(|payload| home.start_hook(&payload));
    let waits = || {
        home.json(&["status", "--json"])["retries"]
            .as_array()
            .unwrap()
            .clone()
    };
    let first = eventually("three waits", || {
        Some(waits()).filter(|waits| waits.len() == 3)
    })
    .remove(0);
    let id = first["id"].as_str().unwrap();
    assert!(String::from_utf8_lossy(&home.run(&["status"]).stdout).contains(id));

    assert!(home.run(&["cancel", id]).status.success());
    assert_eq!(waits().len(), 2);
    assert!(home.run(&["cancel"]).status.success());
    assert_eq!((waits().len(), home.last_reason()), (0, "cancelled".into()));
    assert_eq!(hooks.map(reply), [Value::Null, Value::Null, Value::Null]);
}

/// A hook in a wait that no test sits out.
fn waiting(home: &Home) -> std::process::Child {
    let hook = home.start_hook(&failed_request(CAPACITY));
    eventually("the wait", || {
        home.json(&["status", "--json"])["retries"].get(0).cloned()
    });
    hook
}

#[test]
fn cancel_works_with_a_broken_settings_file_and_status_names_it() {
    let home = Home::new().with("BASE_DELAY", "110");
    let hook = waiting(&home);
    home.write(".config/secondwind/config.toml", "patience = = 2");
    assert!(
        String::from_utf8_lossy(&home.run(&["status"]).stdout).contains("nothing is retried until")
    );
    assert_eq!(home.json(&["cancel", "--json"]), json!({"cancelled": 1}));
    assert_eq!(reply(hook), Value::Null);
}

#[test]
fn waiting_for_a_wait_can_time_out() {
    let home = Home::new().with("BASE_DELAY", "110");
    let hook = waiting(&home);
    let waited = home.run(&["status", SESSION, "--wait", "--timeout", "1s"]);
    assert_eq!(waited.status.code(), Some(75));
    home.run(&["cancel", SESSION]);
    assert_eq!(reply(hook), Value::Null);
}

#[test]
fn cancel_fails_while_the_store_is_locked_and_says_that_the_retry_stands() {
    let home = Home::new().with("BASE_DELAY", "110");
    let hook = waiting(&home);
    let lock = rusqlite::Connection::open(home.store()).unwrap();
    lock.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let refused = home.run(&["cancel"]);
    assert_eq!(refused.status.code(), Some(75));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("may still run"));
    drop(lock);
    assert!(home.run(&["cancel"]).status.success());
    assert_eq!(reply(hook), Value::Null);
}

#[test]
fn the_notify_command_hears_of_a_long_wait_and_of_giving_up() {
    let home = Home::new().with("MAX_ATTEMPTS", "1");
    let log = home.path("notified");
    let notify = json!([
        "/bin/sh",
        "-c",
        r#"echo "$SECONDWIND_EVENT: $1" >> "$0""#,
        log
    ]);
    home.write(
        ".config/secondwind/config.toml",
        format!("notify = {notify}"),
    );
    let logged = |line: &str| {
        eventually(line, || {
            fs::read_to_string(&log)
                .ok()
                .filter(|log| log.contains(line))
        })
    };

    home.hook(&stop(ERROR));
    home.hook(&stop(ERROR));
    logged("gave-up: secondwind stopped after 1 retry: all allowed retries were spent (stream)");
    let mut hook = home.start_hook(&failed_request(&format!("{CAPACITY} Retry-After: 290")));
    assert_eq!(
        logged("long-wait: secondwind is waiting 5 min to retry (capacity)")
            .lines()
            .count(),
        2
    );
    hook.kill().unwrap();
    hook.wait().unwrap();
}

#[test]
fn the_steps_of_an_outage_do_not_bury_an_ending() {
    let home = Home::new().with("MAX_ATTEMPTS", "10");
    home.hook(&failed_request(
        "Quota exceeded. Check your plan and billing details.",
    ));
    for _ in 0..10 {
        home.hook(&stop(ERROR));
    }
    let recent = home.json(&["status", "--json"])["recent"].take();
    let summary = |past: &Value| json!([past["outcome"], past["attempt"]]);
    let recent: Vec<_> = recent.as_array().unwrap().iter().map(summary).collect();
    assert_eq!(json!(recent), json!([["continued", 10], ["stopped", 0]]));
}

#[test]
fn the_journal_is_bounded() {
    let home = Home::new();
    home.hook(&stop(ERROR));
    let journal = rusqlite::Connection::open(home.path("plugin data/journal.sqlite3")).unwrap();
    for _ in 0..10 {
        journal
            .execute(
                "INSERT INTO entries (scope, entry) SELECT scope, entry FROM entries",
                [],
            )
            .unwrap();
    }
    home.hook(&stop(ERROR));
    assert_eq!(
        journal.query_row("SELECT count(*) FROM entries", [], |row| row.get(0)),
        Ok(500)
    );
}
