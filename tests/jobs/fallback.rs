//! The backup model.

use secondwind::app::command::drill::provider::Reply;
use serde_json::json;
use toml_edit::value;

use crate::rig::{PRIMARY, Rig, assert_has, findings, text};

fn with_backup() -> Rig {
    let rig = Rig::dirty();
    rig.settings("fallback_model = 'backup'");
    rig
}

#[test]
fn capacity_on_an_untouched_turn_moves_it_to_the_backup_for_one_turn() {
    let rig = with_backup();
    rig.reply([Reply::capacity(), Reply::run("true")]);

    let ran = rig
        .run(&["exec", "task", "--json"])
        .exits(0)
        .says("the backup model backup");

    assert!(!ran.stderr.contains("retrying in"), "{ran:?}");
    let record = ran.json();
    assert_has!(record, "model": "backup", "requestedModel": PRIMARY, "attempts": 2);
    let thread = text(&record, "threadId");
    rig.run(&["exec", "resume", thread, "more"]).exits(0);
    assert_eq!(rig.models(), [PRIMARY, "backup", "backup", PRIMARY]);
    assert!(
        rig.requests()
            .iter()
            .all(|request| request.count(thread) > 0)
    );
}

#[test]
fn with_no_backup_chosen_one_is_discovered() {
    let rig = Rig::new();
    rig.settings("");
    rig.reply([Reply::capacity()]);

    let record = rig.json(&["exec", "task"], 0);

    assert_ne!(record["model"], PRIMARY);
    assert_eq!(rig.models(), [PRIMARY, text(&record, "model")]);
}

#[test]
fn a_backup_that_does_not_exist_leads_back_to_the_primary() {
    let rig = with_backup();
    let unknown = json!({"error": {"code": "model_not_found", "message": "The model `backup` does not exist."}});
    rig.reply([
        Reply::capacity(),
        Reply::Status(404, Vec::new(), unknown),
        Reply::capacity(),
    ]);

    let record = rig.json(&["exec", "task"], 0);

    assert_has!(record, "model": PRIMARY, "attempts": 4, "onBackup": false);
    assert_has!(record["backupFailure"], "model": "backup", "failureClass": "invalid-request");
    assert_eq!(rig.models(), [PRIMARY, "backup", PRIMARY, PRIMARY]);
}

#[test]
fn a_wait_after_the_backup_failed_names_the_user_s_model() {
    let rig = Rig::new();
    rig.slow_settings("fallback_model = 'backup'");
    rig.reply(vec![Reply::capacity(); 2]);
    let job = rig.json(&["exec", "task", "--background"], 0);

    let waiting = rig.await_wait(text(&job, "id"), 2);

    rig.run(&["cancel", text(&job, "id")]).exits(0);
    assert_has!(waiting, "model": PRIMARY);
    assert_has!(waiting["backupFailure"], "model": "backup");
}

#[test]
fn a_touched_turn_moves_to_a_chosen_backup_after_two_failed_retries() {
    let rig = with_backup();
    rig.reply([Reply::run("echo x >> log")]);
    rig.reply(vec![Reply::capacity(); 3]);

    assert_has!(rig.json(&["exec", "task"], 0), "model": "backup");
    assert_eq!(rig.models(), [PRIMARY, PRIMARY, PRIMARY, PRIMARY, "backup"]);
    assert_eq!(rig.read("log"), "x\n");
}

#[test]
fn turning_retries_off_turns_the_backup_off() {
    let rig = Rig::new();
    rig.settings("fallback_model = 'backup'\nmax_attempts = 0");
    rig.reply([Reply::capacity()]);

    assert_has!(rig.json(&["exec", "task"], 75), "attempts": 1, "retryable": true);
}

#[test]
fn a_review_falls_back_too() {
    let rig = with_backup();
    rig.reply([Reply::capacity(), findings(&rig.path("a.txt"))]);

    let record = rig.json(&["review"], 0);

    assert_has!(record, "model": "backup", "requestedModel": PRIMARY, "attempts": 2);
    assert!(text(&record, "output").contains("Off by one"));
    assert_eq!(rig.models(), [PRIMARY, "backup"]);
    let thread = text(&record, "threadId");
    assert!(
        rig.requests()
            .iter()
            .all(|request| request.count(thread) > 0)
    );
}

#[test]
fn codex_s_review_model_is_the_primary_and_does_not_hold_back_the_backup() {
    let rig = with_backup();
    rig.configure(|config| config["review_model"] = value("reviewer"));
    rig.reply([Reply::capacity()]);
    rig.reply(vec![findings(&rig.path("a.txt")); 2]);

    assert_has!(rig.json(&["review"], 0), "model": "backup", "requestedModel": "reviewer");
    assert_has!(rig.json(&["review", "-m", "named"], 0), "model": "named");
    assert_eq!(rig.models(), ["reviewer", "backup", "named"]);
}

#[test]
fn a_named_model_moves_only_to_a_chosen_backup() {
    let rig = Rig::dirty();
    rig.settings("");
    for arguments in [
        &["exec", "task", "-m", "named"][..],
        &["exec", "task", "-c", "model=named"],
        &["exec", "task", "--fallback-model", "none"],
        &["exec", "task", "-m", "named", "--fallback-model", "chosen"],
        &["review", "-m", "named", "--fallback-model", "chosen"],
    ] {
        rig.reply([Reply::capacity(), findings(&rig.path("a.txt"))]);
        rig.run(arguments).exits(0);
    }

    let retried: Vec<_> = rig.models().into_iter().skip(1).step_by(2).collect();
    assert_eq!(retried, ["named", "named", PRIMARY, "chosen", "chosen"]);
}

#[test]
fn a_limit_on_one_model_moves_to_a_chosen_backup_once() {
    let rig = with_backup();
    let headers = vec![
        ("x-codex-active-limit", "spark".to_owned()),
        ("x-spark-limit-name", "Spark".to_owned()),
        ("x-spark-primary-used-percent", "100".to_owned()),
    ];
    let limit = Reply::Status(
        429,
        headers,
        json!({"error": {"type": "usage_limit_reached"}}),
    );
    rig.reply([
        Reply::run("true"),
        limit.clone(),
        Reply::say("Done."),
        limit.clone(),
        limit,
    ]);

    assert_has!(rig.json(&["exec", "task"], 0), "model": "backup", "attempts": 2);
    assert_has!(rig.json(&["exec", "task"], 1), "model": PRIMARY, "failureClass": "usage-limit", "attempts": 2);
}
