//! `doctor` names each fault, with its fix.

use std::fs;
use std::process::Stdio;

use secondwind::app::command::drill::npm::{CODEX, Package};
use secondwind::app::command::drill::provider::Provider;
use secondwind::app::host::codex::rpc::Client;
use secondwind::os::run;
use serde_json::{Value, json};

use crate::world::{World, eventually};

/// Each check that is not in order, as "name: finding -> fix".
fn faults(world: &World) -> Vec<String> {
    let output = world.secondwind(&["doctor", "--json"]);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["ok"], output.status.success());
    let checks = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| !check["fix"].is_null());
    checks
        .map(|check| {
            format!(
                "{}: {} -> {}",
                check["name"], check["finding"], check["fix"]
            )
            .replace('"', "")
        })
        .collect()
}

#[track_caller]
fn assert_one_fault(world: &World, words: [&str; 2]) {
    let faults = faults(world);
    assert!(
        faults.len() == 1 && words.iter().all(|word| faults[0].contains(word)),
        "{faults:#?}"
    );
}

#[test]
fn each_step_of_setting_up_is_pointed_out() {
    let world = World::bare(CODEX, Provider::playing([]).unwrap());
    assert_one_fault(&world, ["not installed", "secondwind install"]);
    world.secondwind(&["install"]);
    assert_one_fault(&world, ["not trusted", "/hooks"]);
    world.sandbox.trust_hooks().unwrap();
    assert_eq!(faults(&world), [""; 0]);

    world.sandbox.write_settings("max_attempts = 99").unwrap();
    assert_one_fault(&world, ["max_attempts", "clamped"]);
    world.sandbox.write_settings("max_attempts = ").unwrap();
    assert_one_fault(&world, ["nothing is retried", "not valid TOML"]);
    world.sandbox.write_settings("").unwrap();

    world.secondwind(&["pause"]);
    assert_one_fault(&world, ["paused", "secondwind unpause"]);
    world.secondwind(&["unpause"]);

    let binary = world
        .sandbox
        .home()
        .join(".local/share/secondwind/install/secondwind");
    fs::write(binary, "an older release").unwrap();
    assert_one_fault(&world, ["stale", "secondwind install"]);
    world.secondwind(&["install"]);

    let rival = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "python3 auto_retry.py"}]}]}});
    fs::write(
        world.sandbox.codex_home().join("hooks.json"),
        rival.to_string(),
    )
    .unwrap();
    assert_one_fault(&world, ["hooks.json", "remove"]);
}

#[test]
fn an_old_codex_is_pointed_out() {
    let world = World::on(
        Package::codex("0.150.1"),
        "",
        Provider::playing([]).unwrap(),
    );
    assert_one_fault(&world, ["0.150.1", "npm install"]);
}

#[test]
fn a_feature_that_the_plugin_needs_is_pointed_out() {
    let world = World::new("", []);
    for feature in ["hooks", "plugins"] {
        let switch = |to| run(world.sandbox.host().args(["features", to, feature])).unwrap();
        let fix = format!("codex features enable {feature}");
        switch("disable");
        assert_one_fault(&world, ["feature is off", &fix]);
        assert!(String::from_utf8_lossy(&world.secondwind(&["install"]).stderr).contains(&fix));
        switch("enable");
    }
    assert_eq!(faults(&world), [""; 0]);
}

#[test]
fn retrying_that_is_off_in_the_daemon_s_environment_is_pointed_out() {
    let world = World::new("", []);
    let mut daemon = world.sandbox.host();
    daemon.args(["app-server", "--listen", "unix://"]);
    daemon.env("CODEX_AUTO_RETRY_MAX_ATTEMPTS", "0");
    let mut daemon = daemon.stderr(Stdio::null()).spawn().unwrap();
    eventually("the daemon", || {
        Client::daemon(&world.sandbox.codex_home()).ok()
    });
    assert_one_fault(
        &world,
        ["CODEX_AUTO_RETRY_MAX_ATTEMPTS=0", "daemon restart"],
    );
    drop(world);
    daemon.wait().unwrap();
}

#[test]
fn a_codex_whose_protocol_has_changed_is_pointed_out() {
    let world = World::new("", []);
    let wrapper = world.sandbox.bin().join("codex");
    let script = format!(
        r#"#!/bin/sh
'{}' "$@" || exit
if [ "$2" = generate-json-schema ]; then sed -i.old 's|"turn/steer"|"turn/nudge"|' "$5"/*.json; fi"#,
        world.sandbox.host().get_program().display()
    );
    fs::write(&wrapper, script).unwrap();
    run(world.sandbox.command("chmod").arg("+x").arg(wrapper)).unwrap();
    assert_one_fault(&world, ["does not fit", "turn/steer"]);
}
