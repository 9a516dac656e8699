//! Races, kills, bad input and broken surroundings.

use std::os::unix::net::UnixListener;
use std::time::Duration;
use std::{fs, thread};

use rusqlite::Connection;
use serde_json::Value;

use crate::home::{CAPACITY, ERROR, Home, failed_request, feed, reply, stop, with};

/// Starts 64 hooks, releases them together, and counts those that continue the turn.
fn race(home: &Home) -> usize {
    let payload = stop(ERROR).to_string();
    let hooks: Vec<_> = (0..64).map(|_| home.idle_hook()).collect();
    let hooks: Vec<_> = hooks
        .into_iter()
        .map(|hook| feed(hook, payload.as_bytes()))
        .collect();
    hooks
        .into_iter()
        .map(reply)
        .filter(|reply| reply["decision"] == "block")
        .count()
}

#[test]
fn racing_processes_get_exactly_the_allowed_attempts() {
    assert_eq!(race(&Home::new()), 3);
    assert_eq!(race(&Home::new().with("MAX_ATTEMPTS", "10")), 10);
}

#[test]
fn a_corrupt_store_is_set_aside_once_and_rebuilt() {
    let home = Home::new();
    let garbage = "garbage ".repeat(1000);
    home.write("plugin data/retries.sqlite3", &garbage);
    assert_eq!(race(&home), 3);
    assert_eq!(
        fs::read_to_string(home.store().with_extension("corrupt")).unwrap(),
        garbage
    );
}

#[test]
fn a_process_killed_at_any_point_leaves_a_usable_store_and_no_extra_attempt() {
    for round in 0..12 {
        let home = Home::new();
        let mut continued = 0;
        for step in 0..6 {
            let mut hook = home.start_hook(&stop(ERROR));
            thread::sleep(Duration::from_micros(round * 700 + step * 450));
            hook.kill().unwrap();
            continued += usize::from(
                String::from_utf8_lossy(&hook.wait_with_output().unwrap().stdout).contains("block"),
            );
        }
        continued += (0..4).filter(|_| home.blocks(&stop(ERROR))).count();
        assert!(continued <= 3);
        assert!(home.blocks(&with(stop(ERROR), "turn_id", "the next turn")));
        assert!(!home.store().with_extension("corrupt").exists());
    }
}

#[test]
fn malformed_and_oversized_input_is_ignored() {
    let home = Home::new();
    let oversized = with(stop(ERROR), "padding", "x".repeat(17 << 20)).to_string();
    let nested = format!(r#"{{"session_id":{}"#, "[".repeat(1 << 20));
    for input in [
        b"",
        &b"null"[..],
        b"[]",
        b"{\"session_id\":",
        b"\xff\xfe\0",
        nested.as_bytes(),
        oversized.as_bytes(),
    ] {
        assert_eq!(reply(feed(home.idle_hook(), input)), Value::Null);
    }
    assert_eq!(home.files(), [] as [std::path::PathBuf; 0]);
}

#[test]
fn a_locked_store_means_no_retry_until_it_is_free() {
    let home = Home::new();
    home.hook(&stop(ERROR));
    let lock = Connection::open(home.store()).unwrap();
    lock.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_eq!(home.hook(&stop(ERROR)), Value::Null);
    drop(lock);
    assert_eq!(home.last_reason(), "store");
    assert!(home.blocks(&stop(ERROR)));
}

#[test]
fn a_read_only_store_means_no_retry() {
    let home = Home::new();
    home.hook(&stop(ERROR));
    // Permissions do not bind root. SQLite also treats a write version above 2 as read-only.
    let mut bytes = fs::read(home.store()).unwrap();
    bytes[18] = 3;
    fs::write(home.store(), &bytes).unwrap();
    assert_eq!(home.hook(&stop(ERROR)), Value::Null);
    assert_eq!(
        (home.last_reason(), fs::read(home.store()).unwrap()),
        ("store".into(), bytes)
    );
}

#[test]
fn a_state_directory_that_cannot_be_made_means_no_retry() {
    let home = Home::new();
    home.write("plugin data", "a file in the way");
    assert_eq!(
        [
            home.hook(&stop(ERROR)),
            home.hook(&failed_request(CAPACITY))
        ],
        [Value::Null, Value::Null]
    );
}

#[test]
fn a_store_from_a_newer_release_is_left_untouched_and_reported() {
    let home = Home::new();
    home.hook(&stop(ERROR));
    Connection::open(home.store())
        .unwrap()
        .pragma_update(None, "user_version", 2)
        .unwrap();
    let before = fs::read(home.store()).unwrap();
    assert_eq!(home.hook(&stop(ERROR)), Value::Null);
    assert!(String::from_utf8_lossy(&home.run(&["doctor"]).stdout).contains("upgrade secondwind"));
    assert_eq!(fs::read(home.store()).unwrap(), before);
}

#[test]
fn a_daemon_that_is_gone_or_silent_does_not_hang_the_turn() {
    for listening in [false, true] {
        let home = Home::new();
        let socket = home.write(".codex/app-server-control/app-server-control.sock", "");
        fs::remove_file(&socket).unwrap();
        let _daemon = listening.then_some(UnixListener::bind(&socket).unwrap());
        assert_eq!(home.hook(&failed_request(CAPACITY)), Value::Null);
        assert_eq!(home.last_reason(), "unreachable");
    }
}

#[test]
fn a_request_that_is_reported_twice_is_retried_once() {
    let home = Home::new();
    let request = with(failed_request(CAPACITY), "request_id", "r1");
    home.hook(&request);
    home.hook(&request);
    assert_eq!(
        home.json(&["status", "--json"])["recent"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}
