//! `install` over an installed 0.1.0, also while that release is at work.

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::command::drill::session::Owner;
use secondwind::os::run;
use serde_json::{Value, json};

use crate::old::{continues, old, old_binary};
use crate::rig::{ROOMY, Rig, await_success, binary};
use crate::wait::eventually;

fn with_old_plugin<const N: usize>(settings: &str, script: [Reply; N]) -> Rig {
    let rig = Rig::new(settings, script);
    rig.sandbox.install_plugin(&old_binary()).unwrap();
    rig
}

/// Upgrades while the old release waits out a capacity error, which then comes once more.
#[test]
#[ignore = "needs release 0.1.0: run .ci/upgrade"]
fn a_turn_that_is_held_on_the_daemon_goes_on() {
    let failure = Reply::capacity();
    let rig = with_old_plugin(
        ROOMY,
        [Reply::run("echo step >> steps"), failure.clone(), failure],
    );
    let no_own_retries = |config: &mut toml_edit::DocumentMut| {
        config["model_providers"]["scripted"]["stream_max_retries"] = toml_edit::value(0);
    };
    rig.sandbox.configure_codex(no_own_retries).unwrap();
    let mut thread = rig.start(Owner::Daemon);
    eventually("the old release to wait", || {
        let status = run(&mut old(&rig, &["status", "--json"])).unwrap();
        serde_json::from_str::<Value>(&status).unwrap()["retries"]
            .get(0)
            .cloned()
    });
    assert!(rig.succeed(&["install"]).contains("install` again"));
    assert_eq!(
        rig.provider.requests().len(),
        2,
        "the wait ended before the upgrade"
    );

    await_success(&mut thread);
    rig.settle();
    let requests = rig.provider.requests();
    assert_eq!(requests.len(), 4);
    assert_eq!(requests[3].count("function_call_output"), 1);
    let status = rig.json(&["status"]);
    assert_eq!(
        json!([status["retries"], status["recent"][0]["outcome"]]),
        json!([[], "saved"])
    );
    rig.sandbox.install_plugin(&binary()).unwrap();
    rig.succeed(&["doctor"]);
}

#[test]
#[ignore = "needs release 0.1.0: run .ci/upgrade"]
fn an_installation_is_upgraded_and_can_then_be_removed() {
    let rig = with_old_plugin("base_delay = 0.1\njitter = 0", [Reply::capacity()]);
    assert_eq!(rig.json(&["doctor"])["ok"], false);
    rig.sandbox.install_plugin(&binary()).unwrap();
    rig.succeed(&["doctor"]);
    await_success(&mut rig.start(Owner::Daemon));

    rig.succeed(&["uninstall"]);
    assert!(!rig.installed().exists());
}

#[test]
#[ignore = "needs release 0.1.0: run .ci/upgrade"]
fn the_new_release_continues_the_budget_of_the_old_one() {
    let rig = Rig::new("base_delay = 0\njitter = 0", []);
    let hooks = [
        old(&rig, &["hook"]),
        old(&rig, &["hook"]),
        rig.command(&["hook"]),
        rig.command(&["hook"]),
    ];
    assert_eq!(
        hooks.map(|hook| continues(&rig, hook, "turn")),
        [true, true, true, false]
    );
}

#[test]
#[ignore = "needs release 0.1.0: run .ci/upgrade"]
fn a_waiting_job_of_the_old_release_can_be_seen_and_cancelled() {
    let rig = Rig::new(
        "base_delay = 110\nmax_delay = 110\nfallback_model = 'none'",
        [Reply::capacity()],
    );
    let id = run(&mut old(&rig, &["exec", "--background", "task"])).unwrap();
    let job = || rig.json(&["status", id.trim()]);
    eventually("the job to wait", || {
        job()["nextAttemptAt"].is_string().then_some(())
    });
    rig.succeed(&["cancel", id.trim()]);
    assert_eq!(job()["status"], "cancelled");
}
