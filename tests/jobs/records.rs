//! Background jobs, and the records that all jobs leave.

use std::fs;
use std::time::{Duration, SystemTime};

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::disk::records::JobId;
use serde_json::{Value, json};

use crate::rig::{Rig, Running, assert_has, text, until};

#[test]
fn a_background_job_outlives_its_command() {
    let rig = Rig::new();
    let release = rig.reply_later();

    let ran = rig.run(&["exec", "--background", "task"]).exits(0);
    let id = ran.stdout.trim();
    rig.run(&["result", id]).exits(75).says("--wait");
    release.send(Reply::say("Later.")).unwrap();

    assert_has!(rig.json(&["status", id, "--wait"], 0), "status": "completed");
    assert_eq!(rig.run(&["result", id]).exits(0).stdout, "Later.\n");
    assert!(rig.run(&["status"]).exits(0).stdout.starts_with(id));
}

#[test]
fn cancel_stops_the_job_that_it_names_and_no_other() {
    for arguments in [
        &["exec", "task", "--background"][..],
        &["review", "--background"],
    ] {
        let rig = Rig::dirty();
        rig.reply([Reply::Hang]);
        let job = rig.json(arguments, 0);
        let id = text(&job, "id");
        until("the request", || rig.requests().len() == 1);

        assert_has!(rig.json(&["cancel"], 0), "cancelled": 0);
        assert_has!(rig.json(&["status", id], 0), "status": "running");
        assert_has!(rig.json(&["cancel", id], 0), "status": "cancelled", "retryable": false, "resumable": true);
        rig.run(&["result", id]).exits(130);
    }
}

#[test]
fn an_unknown_id_is_a_usage_error() {
    let rig = Rig::new();
    for command in ["status", "result", "cancel", "logs"] {
        for id in ["job-1a2d67c9e8a3f9b", "0badcafe", "../../etc"] {
            rig.run(&[command, id])
                .exits(2)
                .says("`secondwind status` lists them");
        }
    }
}

#[test]
fn without_codex_a_job_still_leaves_a_record() {
    assert_has!(job_without_codex(&Rig::new()), "status": "failed", "attempts": 0, "resumable": false);
}

#[test]
fn old_records_are_pruned_unless_a_newer_version_wrote_them() {
    let rig = Rig::new();
    let record = job_without_codex(&rig);
    let long_ago = SystemTime::now() - Duration::from_hours(31 * 24);
    let old = plant(&rig, long_ago, record);
    let foreign = json!({"version": 2, "status": "running"});
    let newer = plant(&rig, long_ago - Duration::from_secs(1), foreign);
    let bytes = || fs::read(rig.jobs_dir().join(format!("{newer}.json"))).unwrap();
    let before = bytes();
    rig.run(&["status", &old]).exits(0);

    job_without_codex(&rig);

    rig.run(&["status", &old]).exits(2);
    rig.run(&["cancel", &newer])
        .exits(1)
        .says("newer secondwind");
    assert_eq!(
        rig.json(&["status"], 0)["jobs"].as_array().unwrap().len(),
        2
    );
    assert_eq!(bytes(), before);
}

#[test]
fn status_reads_only_the_newest_records() {
    let rig = Rig::new();
    let record = job_without_codex(&rig);
    let ago = |minutes| SystemTime::now() - Duration::from_mins(minutes);
    for minutes in 1..30 {
        plant(&rig, ago(minutes), record.clone());
    }
    let damaged = plant(&rig, ago(30), json!({}));

    let newest = rig.run(&["status", "--json"]).exits(0);
    let all = rig
        .run(&["status", "--json", "--all"])
        .exits(0)
        .says(&damaged);

    assert_eq!(newest.stderr, "");
    assert_eq!(newest.json()["jobs"][0], record);
    assert_eq!(
        [newest, all].map(|ran| ran.json()["jobs"].as_array().unwrap().len()),
        [20, 30]
    );
}

#[cfg(unix)]
#[test]
fn records_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let rig = Rig::new();
    let record = job_without_codex(&rig);

    let file = rig.jobs_dir().join(format!("{}.json", text(&record, "id")));
    let log = rig
        .jobs_dir()
        .with_file_name("job-logs")
        .join(text(&record, "id"));
    let modes = [rig.jobs_dir(), file, log.join("log"), log]
        .map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600, 0o600, 0o700]);
}

#[test]
fn records_that_cannot_be_listed_are_not_taken_for_none() {
    let rig = Rig::new();
    fs::create_dir_all(rig.jobs_dir().parent().unwrap()).unwrap();
    fs::write(rig.jobs_dir(), "").unwrap();

    rig.run(&["status", "--wait"]).exits(1).says("cannot use");
}

fn job_without_codex(rig: &Rig) -> Value {
    let ran = Running::start(rig.command(&["exec", "task", "--json"]).env("PATH", "")).finish();
    ran.exits(1).says("npm install").json()
}

fn plant(rig: &Rig, created: SystemTime, mut record: Value) -> String {
    let id = JobId::new(created).to_string();
    record["id"] = id.as_str().into();
    fs::write(
        rig.jobs_dir().join(format!("{id}.json")),
        record.to_string(),
    )
    .unwrap();
    id
}
