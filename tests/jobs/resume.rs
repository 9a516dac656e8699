//! The settings of a resumed thread.

use std::process::Stdio;

use secondwind::app::command::drill::provider::{ModelRequest, Reply};
use serde_json::json;
use toml_edit::value;

use crate::rig::{Rig, Running, assert_has, text};

/// Runs a job with `flags`, and returns the id of its thread.
fn create_thread(rig: &Rig, flags: &[&str]) -> String {
    let record = rig.json(&[&["exec", "task"], flags].concat(), 0);
    text(&record, "threadId").to_owned()
}

/// The newest of Codex's instructions about the sandbox and approvals in `request`.
fn get_current_permissions(request: &ModelRequest) -> String {
    let input = request.body["input"].to_string();
    let (before, _) = input.rsplit_once("</permissions instructions>").unwrap();
    let (_, permissions) = before.rsplit_once("<permissions instructions>").unwrap();
    permissions.to_owned()
}

#[test]
fn another_provider_is_refused_before_any_request() {
    let rig = Rig::new();
    rig.configure(|config| {
        config["model_providers"]["other"] = config["model_providers"]["scripted"].clone();
    });
    let thread = create_thread(&rig, &[]);

    rig.run(&["exec", "resume", &thread, "-c", "model_provider=other"])
        .exits(1)
        .says("from `scripted` to `other`");

    assert_eq!(rig.requests().len(), 1);
    rig.run(&["exec", "resume", "--last", "-c", "model_provider=scripted"])
        .exits(0);
    let archived = rig.sandbox.codex_home().join("archived_sessions");
    assert_eq!(archived.read_dir().unwrap().count(), 1);
}

#[test]
fn config_overrides_have_the_effect_that_they_have_in_codex_exec() {
    let rig = Rig::new();
    let initial_flags = ["-s", "read-only", "-c", "model_reasoning_effort=high"];
    for overrides in [
        &["-c", "model=other", "-c", "model_reasoning_effort=low"][..],
        &[
            "-c",
            "sandbox_mode=workspace-write",
            "-c",
            "approval_policy=on-request",
        ],
        &["-c", "sandbox_workspace_write.network_access=true"],
    ] {
        let run_codex = |arguments: &[&str]| {
            let mut codex = rig.sandbox.host();
            Running::start(codex.args(arguments).stdin(Stdio::null()))
                .finish()
                .exits(0);
        };
        let get_last_settings = || {
            let request = rig.requests().pop().unwrap();
            let effort = request.body["reasoning"]["effort"].clone();
            (
                request.model().to_owned(),
                effort,
                get_current_permissions(&request),
            )
        };
        let [plain, ours] = [(); 2].map(|()| create_thread(&rig, &initial_flags));
        run_codex(&["unarchive", &plain]);
        run_codex(&[&["exec", "resume", &plain, "go"], overrides].concat());
        let expected = get_last_settings();

        rig.run(&[&["exec", "resume", &ours, "go"], overrides].concat())
            .exits(0);

        assert_eq!(get_last_settings(), expected, "{overrides:?}");
    }
}

#[test]
fn the_auto_reviewer_decides_only_if_the_configuration_names_it() {
    let arguments = json!({"cmd": "echo x >> log", "sandbox_permissions": "require_escalated",
        "justification": "please"});
    let escape = Reply::Call("exec_command", arguments, Box::new(Reply::Nothing));
    let rig = Rig::answering(move |request| {
        let last_item = request.body["input"].as_array().unwrap().last().unwrap();
        if request.headers.contains_key("x-openai-subagent") {
            Reply::say(r#"{"outcome": "allow"}"#)
        } else if last_item["role"] == "user" {
            escape.clone()
        } else {
            Reply::say("Done.")
        }
    });
    rig.configure(|config| {
        config["sandbox_mode"] = value("workspace-write");
        config["approval_policy"] = value("on-request");
    });
    let thread = create_thread(&rig, &["-c", "approvals_reviewer=auto_review"]);
    assert_eq!(rig.read("log"), "x\n");

    // The thread has stored the auto-reviewer, as a session does that gets it by default.
    let ran = rig.run(&["exec", "resume", &thread, "again", "--json"]);

    assert_has!(ran.exits(0).says("declined").json(), "output": "Done.");
    assert_eq!(rig.read("log"), "x\n");
}

#[test]
fn sandbox_overrides_change_only_the_keys_that_they_name() {
    for is_mode_configured in [false, true] {
        let rig = Rig::new();
        rig.configure(|config| {
            config["sandbox_mode"] = value("workspace-write");
            if !is_mode_configured {
                config.remove("sandbox_mode");
                let repository = rig.sandbox.repo();
                config["projects"][repository.to_str().unwrap()]["trust_level"] = value("trusted");
            }
        });
        let directory = rig.sandbox.home().join("extra-root");
        std::fs::create_dir(&directory).unwrap();
        let roots = format!(
            "sandbox_workspace_write.writable_roots={}",
            json!([directory])
        );
        let thread = create_thread(&rig, &["-c", &roots]);
        for (setting, expected) in [
            ("sandbox_workspace_write.network_access=true", (true, true)),
            (
                "sandbox_workspace_write.network_access=false",
                (false, true),
            ),
            ("sandbox_workspace_write.writable_roots=[]", (false, false)),
            (&roots, (false, true)),
        ] {
            rig.run(&["exec", "resume", &thread, "go", "-c", setting])
                .exits(0);

            let permissions = get_current_permissions(&rig.requests().pop().unwrap());
            let has_network = permissions.contains("Network access is enabled");
            let actual = (has_network, permissions.contains("extra-root"));
            assert_eq!(
                actual, expected,
                "{is_mode_configured}, {setting}: {permissions}"
            );
        }
    }
}

#[test]
fn a_sandbox_override_is_refused_for_a_thread_without_a_sandbox() {
    let rig = Rig::new();
    let thread = create_thread(&rig, &["-s", "danger-full-access"]);

    rig.run(&[
        "exec",
        "resume",
        &thread,
        "-c",
        "sandbox_workspace_write.network_access=false",
    ])
    .exits(1)
    .says("-s workspace-write");

    assert_eq!(rig.requests().len(), 1);
}

#[test]
fn last_selects_the_newest_thread_of_any_provider() {
    let rig = Rig::new();
    rig.configure(|config| {
        config["model_providers"]["other"] = config["model_providers"]["scripted"].clone();
    });
    create_thread(&rig, &[]);
    let newest = create_thread(&rig, &["-c", "model_provider=other"]);

    assert_has!(rig.json(&["exec", "resume", "--last", "go"], 0), "threadId": newest);
}

#[test]
fn effort_and_instructions_are_applied_and_the_model_is_kept() {
    let rig = Rig::new();
    let thread = create_thread(&rig, &["-m", "other"]);
    let overrides = [
        "-c",
        "model_reasoning_effort=low",
        "-c",
        "developer_instructions=Use tabs.",
    ];

    rig.run(&[&["exec", "resume", &thread, "go"][..], &overrides].concat())
        .exits(0);

    let request = rig.requests().pop().unwrap();
    assert_eq!((request.model(), request.count("Use tabs.")), ("other", 1));
    assert_eq!(request.body["reasoning"]["effort"], "low");
}
