//! Jobs whose processes are held back, interrupted or killed.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, SystemTime};

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::disk::records::JobId;

use crate::rig::{
    HEEDING_HANG_UPS, PRIMARY, Rig, Running, assert_has, commentary, findings, text, until,
};

/// A command that tells its process group, and then runs for longer than any test.
const ENDLESS: &str = "ps -o pgid= -p $$ > ../command; sleep 300";

/// A job whose `codex` notes its pid and its parent's, and waits while the file `hold` exists.
fn job(rig: &Rig, arguments: &[&str]) -> Running {
    let bin = rig.sandbox.bin();
    let script = "#!/bin/sh\necho $PPID > ~/worker\necho $$ > ~/server\n\
        while [ -e ~/hold ]; do sleep 0.05; done\nexec \"$REAL_CODEX\" \"$@\"\n";
    // Written by a child, since a file that another thread's fork holds open cannot be run.
    let write = ["-c", "printf %s \"$0\" > codex", script];
    assert!(
        Command::new("sh")
            .args(write)
            .current_dir(&bin)
            .status()
            .unwrap()
            .success()
    );
    fs::set_permissions(bin.join("codex"), fs::Permissions::from_mode(0o700)).unwrap();
    let mut command = rig.command(arguments);
    Running::start(command.arg("--json").env("REAL_CODEX", &rig.codex))
}

fn noted(rig: &Rig, name: &str) -> String {
    let file = format!("../{name}");
    until(name, || rig.read(&file).ends_with('\n'));
    rig.read(&file).trim().to_owned()
}

fn signal(name: &str, target: &str) {
    assert!(
        Command::new("kill")
            .args(["-s", name, "--", target])
            .status()
            .unwrap()
            .success()
    );
}

fn is_running(group: &str) -> bool {
    let listing = Command::new("ps")
        .args(["-A", "-o", "pgid=", "-o", "stat="])
        .output()
        .unwrap();
    let listing = String::from_utf8(listing.stdout).unwrap();
    let mut processes = listing
        .lines()
        .filter_map(|line| line.trim().split_once(' '));
    processes.any(|(pgid, state)| pgid == group && !state.contains('Z'))
}

#[test]
fn a_commit_while_a_review_is_queued_is_drift_and_the_provider_hears_nothing() {
    let rig = Rig::dirty();
    rig.write("../hold", "");
    let queued = job(&rig, &["review", "--background"])
        .finish()
        .exits(0)
        .json();
    let id = text(&queued, "id");
    noted(&rig, "server");
    assert_has!(rig.json(&["status", id], 0), "status": "queued");

    rig.commit();
    fs::remove_file(rig.path("../hold")).unwrap();

    let record = rig.json(&["status", id, "--wait"], 75);
    assert_has!(record, "failureClass": "state-drift", "retryable": true, "attempts": 0);
    assert!(text(&record, "errorMessage").contains("HEAD moved"));
    assert!(rig.requests().is_empty());
}

#[test]
fn ctrl_c_interrupts_the_turn_and_leaves_no_child() {
    let rig = Rig::new();
    rig.reply([Reply::run(ENDLESS), Reply::Hang]);
    let running = job(&rig, &["exec", "task"]);
    let command = noted(&rig, "command");
    assert!(is_running(&command));

    signal("INT", &running.child.id().to_string());

    assert_has!(running.finish().exits(130).json(), "status": "cancelled", "resumable": true);
    until("the children to end", || {
        !is_running(&command) && !is_running(&noted(&rig, "server"))
    });
}

#[test]
fn a_job_is_cancelled_even_if_codex_never_starts() {
    let rig = Rig::new();
    rig.write("../hold", "");
    let running = job(&rig, &["exec", "task"]);
    let server = noted(&rig, "server");

    signal("TERM", &running.child.id().to_string());

    assert_has!(running.finish().exits(130).json(), "status": "cancelled", "attempts": 0);
    until("the server to end", || !is_running(&server));
}

/// Kills the app-server once it has stored `text`, which it does some time after it has sent it.
fn kill_server_after(rig: &Rig, text: &str) {
    let sessions = rig.sandbox.codex_home().join("sessions");
    until("the transcript", || {
        let mut grep = Command::new("grep");
        grep.args(["-rqsF", text]).arg(&sessions);
        grep.status().unwrap().success()
    });
    signal("KILL", &format!("-{}", noted(rig, "server")));
}

#[test]
fn an_app_server_that_dies_is_restarted_and_its_thread_continued() {
    let rig = Rig::new();
    rig.reply([
        Reply::run("echo x >> log"),
        commentary("Halfway.", Reply::Hang),
    ]);
    let running = job(&rig, &["exec", "the task", "-s", "workspace-write"]);
    running.await_text("> Halfway.");

    kill_server_after(&rig, "Halfway.");

    let ran = running.finish().exits(0).says("the app-server exited");
    assert_has!(ran.json(), "output": "Done.", "attempts": 2);
    assert_has!(ran.json()["tokenUsage"], "inputTokens": 2);
    let continued = &rig.requests()[2];
    let counts = ["the task\"", "echo x >> log", "[secondwind]"].map(|text| continued.count(text));
    assert_eq!((counts, &*rig.read("log")), ([1; 3], "x\n"));
    assert_eq!(continued.count("danger-full-access"), 0);
}

#[test]
fn a_review_survives_its_app_server() {
    let rig = Rig::dirty();
    rig.reply([Reply::Hang, findings(&rig.path("a.txt"))]);
    let running = job(&rig, &["review"]);
    until("the request", || rig.requests().len() == 1);

    kill_server_after(&rig, "EnteredReviewMode");

    assert_has!(running.finish().exits(0).json(), "verdict": "incorrect", "attempts": 2);
}

#[test]
fn an_app_server_that_keeps_dying_ends_in_an_honest_record() {
    let rig = Rig::new();
    let remarks = ["First.", "Second.", "Third.", "Fourth."];
    rig.reply(remarks.map(|words| commentary(words, Reply::Hang)));
    let running = job(&rig, &["exec", "task"]);

    for words in remarks {
        kill_server_after(&rig, words);
    }

    assert_has!(running.finish().exits(1).says("the app-server exited").json(),
        "failureClass": "unknown", "attempts": 4, "retryable": false, "resumable": true);
}

#[test]
fn a_job_that_is_stopped_on_the_backup_resumes_on_the_user_s_model() {
    for name in ["KILL", "TERM"] {
        let rig = Rig::new();
        rig.reply([Reply::capacity(), commentary("Halfway.", Reply::Hang)]);
        let running = job(&rig, &["exec", "task", "--fallback-model", "backup"]);
        running.await_text("> Halfway.");

        signal(name, &running.child.id().to_string());

        running.finish();
        until("the server to end", || !is_running(&noted(&rig, "server")));
        std::fs::remove_file(rig.sandbox.bin().join("codex")).unwrap();
        assert_has!(rig.json(&["exec", "resume", "--last"], 0), "model": PRIMARY);
        assert_eq!(rig.models(), [PRIMARY, "backup", PRIMARY]);
    }
}

#[test]
fn the_log_of_a_killed_job_says_how_it_ended() {
    let rig = Rig::new();
    rig.reply([Reply::Hang]);
    let started = job(&rig, &["exec", "task", "--background"]).finish().json();
    let id = text(&started, "id");
    until("the request", || rig.requests().len() == 1);
    let follower = Running::start(&mut rig.command(&["logs", id, "--follow"]));

    signal("KILL", &noted(&rig, "worker"));

    let shown = follower.finish().exits(1).stdout;
    assert_eq!(shown.matches("secondwind: failed").count(), 1, "{shown}");
    assert_eq!(shown, rig.run(&["logs", id]).exits(0).stdout);
}

#[test]
fn a_hang_up_cancels_a_job_unless_it_runs_under_nohup() {
    for (wrapper, code) in [(HEEDING_HANG_UPS, 130), (&["nohup"], 0)] {
        let rig = Rig::new();
        let script = "echo > ../started; until [ -e ../go ]; do sleep 0.05; done";
        rig.reply([Reply::run(script)]);
        let running = Running::start(&mut rig.command_under(wrapper, &["exec", "task"]));
        noted(&rig, "started");

        signal("HUP", &running.child.id().to_string());

        if wrapper == ["nohup"] {
            rig.write("../go", "");
        }
        running.finish().exits(code);
    }
}

#[test]
fn a_killed_worker_shows_as_failed_and_its_work_stops() {
    let rig = Rig::new();
    rig.reply([Reply::run(ENDLESS), Reply::Hang]);
    let queued = job(&rig, &["exec", "task", "--background"])
        .finish()
        .exits(0)
        .json();
    let command = noted(&rig, "command");

    signal("KILL", &noted(&rig, "worker"));

    assert_has!(rig.json(&["status", text(&queued, "id"), "--wait"], 1),
        "status": "failed", "retryable": false, "resumable": true);
    until("the children to end", || {
        !is_running(&command) && !is_running(&noted(&rig, "server"))
    });
}

#[test]
fn waiting_for_all_jobs_exits_as_the_worst_of_those_that_were_active() {
    let rig = Rig::new();
    // `status` reports this record after it has read the newer ones, and before it waits.
    fs::create_dir_all(rig.jobs_dir()).unwrap();
    let damaged = JobId::new(SystemTime::now() - Duration::from_secs(60));
    fs::write(rig.jobs_dir().join(format!("{damaged}.json")), "{").unwrap();

    for (reply, expected) in [(Reply::status(400), 1), (Reply::say("Done."), 0)] {
        let release = rig.reply_later();
        let job = rig.json(&["exec", "--background", "Do it."], 0);
        let status = Running::start(&mut rig.command(&["status", "--wait"]));
        status.await_text("is damaged");
        release.send(reply).unwrap();
        let ended = status.finish().exits(expected);
        if expected != 0 {
            ended.says(&format!("{} failed", text(&job, "id")));
        }
    }
}
