//! The processes that secondwind starts.

use std::process::{Command, Stdio};
use std::thread;

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::command::drill::session::Owner;
use secondwind::os::{run, shield};

use crate::rig::{Rig, await_success, binary};
use crate::wait::eventually;

const QUICK: &str = "base_delay = 0.1\njitter = 0\n";

/// The binary, run by a shell that leaves it a second copy of its output pipe.
fn through_shell(rig: &Rig, arguments: &str) -> Command {
    let (shell, flag, script) = if cfg!(unix) {
        ("sh", "-c", format!(r#""$BINARY" {arguments} 3>&1"#))
    } else {
        ("pwsh", "-Command", format!("& $env:BINARY {arguments}"))
    };
    let mut command = rig.sandbox.command(shell);
    // This gives PowerShell a console of its own. Without any, it does nothing.
    shield(&mut command)
        .args([flag, &script])
        .env("BINARY", binary());
    command
}

#[test]
fn whoever_captures_a_background_job_s_id_does_not_wait_for_the_job() {
    let rig = Rig::new(
        "base_delay = 110\nmax_delay = 110\nfallback_model = false",
        [Reply::capacity()],
    );
    let id = run(&mut through_shell(
        &rig,
        "exec --background --skip-git-repo-check task",
    ))
    .unwrap();
    let id = id.trim();
    let status = rig.json(&["status", id])["status"].clone();
    assert!(status == "queued" || status == "running", "{status}");
    rig.succeed(&["cancel", id]);
}

#[test]
fn a_background_job_gets_through_an_outage() {
    let rig = Rig::new(QUICK, [Reply::capacity(), Reply::capacity()]);
    let id = rig.succeed(&["exec", "--background", "--skip-git-repo-check", "task"]);
    rig.succeed(&["status", id.trim(), "--wait"]);
    assert_eq!(rig.succeed(&["result", id.trim()]).trim(), "Done.");
}

/// Codex waits for the hook's pipes, so a follower that held them would wait for Codex in vain.
#[test]
fn a_failure_that_codex_retries_itself_does_not_freeze_the_turn() {
    let rig = Rig::new(QUICK, [Reply::status(502)]);
    rig.sandbox.install_plugin(&binary()).unwrap();
    await_success(&mut rig.start(Owner::Private));
    assert_eq!(rig.provider.requests().len(), 2);
}

#[test]
fn the_hook_continues_a_turn_whose_answer_is_an_error() {
    let error = "stream disconnected before completion: stream closed before response.completed";
    let rig = Rig::new(QUICK, [Reply::say(error)]);
    rig.sandbox.install_plugin(&binary()).unwrap();
    await_success(&mut rig.start(Owner::Private));
    assert_eq!(rig.provider.requests().len(), 2);
}

#[test]
fn codex_gets_through_an_outage_behind_the_relay_and_keeps_its_exit_code() {
    let rig = Rig::new(
        QUICK,
        [Reply::capacity(), Reply::say("Done."), Reply::status(400)],
    );
    let exec = ["codex", "exec", "--skip-git-repo-check", "task"];
    assert_eq!(rig.succeed(&exec).trim(), "Done.");
    assert_eq!(rig.command(&exec).output().unwrap().status.code(), Some(1));
}

#[test]
fn codex_does_not_outlive_a_launcher_that_is_killed() {
    let rig = Rig::new("", [Reply::Hang]);
    let mut exec = rig.command(&["codex", "exec", "--skip-git-repo-check", "task"]);
    exec.stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut launcher = exec.spawn().unwrap();
    eventually("a request", || rig.provider.requests().pop());
    launcher.kill().unwrap();
    // The output ends only when the last process that holds it has gone.
    let output = thread::spawn(|| launcher.wait_with_output());
    eventually("Codex to end", || output.is_finished().then_some(()));
}
