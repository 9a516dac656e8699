//! The files in `0.1.0`, which that release wrote, beside what it printed of them.
//!
//! `.ci/upgrade --fixtures` writes them again. Its pins are in `tests/reviews`.

use std::fs;
use std::path::{Path, PathBuf};

use secondwind::FailureClass;
use secondwind::store::SqliteStore;
use serde_json::Value;

use crate::old::{continues, copy};
use crate::rig::Rig;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/upgrade/0.1.0")
        .join(name)
}

fn printed(name: &str) -> Value {
    serde_json::from_slice(&fs::read(fixture(name)).unwrap()).unwrap()
}

/// A home with the fixtures in it, and its state directory.
fn old_home() -> (Rig, PathBuf) {
    let rig = Rig::new(&fs::read_to_string(fixture("config.toml")).unwrap(), []);
    let state = rig.sandbox.home().join(".local/state/secondwind");
    copy(&fixture("state"), &state);
    (rig, state)
}

/// Objects may have gained keys, and nothing else may differ.
#[track_caller]
pub(crate) fn assert_keeps(new: &Value, old: &Value, place: &str) {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            for (key, old) in old {
                let place = format!("{place}.{key}");
                assert_keeps(
                    new.get(key).unwrap_or_else(|| panic!("{place} is gone")),
                    old,
                    &place,
                );
            }
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            for (new, old) in new.iter().zip(old) {
                assert_keeps(new, old, place);
            }
        }
        _ => assert_eq!(new, old, "{place}"),
    }
}

#[test]
fn job_records_and_the_journal_read_as_they_did() {
    let (rig, _) = old_home();
    let old = printed("status.json");
    assert_keeps(&rig.json(&["status", "--all"]), &old, "status");

    let jobs = old["jobs"].as_array().unwrap();
    assert_eq!(jobs.len(), 3);
    for job in jobs.iter().filter(|job| job["status"] == "completed") {
        let result = rig.succeed(&["result", job["id"].as_str().unwrap()]);
        assert!(
            result.contains(job["output"].as_str().unwrap().trim()),
            "{result}"
        );
    }
}

#[test]
fn the_journal_takes_new_outcomes_after_its_old_ones() {
    let (rig, _) = old_home();
    assert!(continues(&rig, rig.command(&["hook"]), "new"));
    let (new, old) = (rig.json(&["status"]), printed("status.json"));
    let (_, older) = new["recent"].as_array().unwrap().split_first().unwrap();
    assert_keeps(&older.into(), &old["recent"], "recent");
}

#[test]
fn the_retry_store_keeps_each_budget() {
    let (_rig, state) = old_home();
    let records = SqliteStore::new(state.join("retries.sqlite3"))
        .records()
        .unwrap();
    let mut budgets: Vec<_> = records
        .iter()
        .map(|(_, it)| (it.retries, it.class))
        .collect();
    budgets.sort_by_key(|(retries, _)| *retries);
    assert_eq!(
        budgets,
        [1, 2].map(|retries| (retries, FailureClass::Stream))
    );
}

#[test]
fn each_setting_means_what_it_did() {
    let (rig, _) = old_home();
    let doctor = rig.json(&["doctor"]);
    for old in printed("settings.json").as_array().unwrap() {
        let mut settings = doctor["settings"].as_array().unwrap().iter();
        let new = settings.find(|new| new["key"] == old["key"]).unwrap();
        assert_keeps(new, old, old["key"].as_str().unwrap());
    }
}
