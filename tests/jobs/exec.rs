//! `exec` as a stand-in for `codex exec`.

use std::fs::{self, File};
use std::process::Stdio;

use secondwind::app::command::drill::provider::{ModelRequest, Reply};
use serde_json::json;
use toml_edit::value;

use crate::rig::{PRIMARY, Rig, Running, assert_has, text};

#[test]
fn the_answer_goes_to_stdout_and_progress_to_stderr() {
    let rig = Rig::new();
    rig.reply([Reply::run("echo x >> log"), Reply::say("All \x1b[2Jdone.")]);

    let ran = rig
        .run(&["exec", "-o", "answer", "task"])
        .exits(0)
        .says("echo x >> log");

    assert_eq!(ran.stdout, "All \x1b[2Jdone.\n");
    assert_eq!(rig.read("answer"), "All \x1b[2Jdone.");
    assert_has!(rig.json(&["status"], 0)["jobs"][0],
        "kind": "exec", "status": "completed", "model": PRIMARY, "requestedModel": PRIMARY,
        "attempts": 1, "output": "All \x1b[2Jdone.", "errorMessage": null, "failureClass": null,
        "retryable": false, "resumable": true, "retryAfterMs": null, "stale": false);
}

#[test]
fn piped_input_is_the_prompt_or_is_appended_to_it() {
    let rig = Rig::new();
    rig.write("input", "\u{feff}piped words\n");
    for arguments in [&["exec"][..], &["exec", "summarise"]] {
        let input = File::open(rig.path("input")).unwrap();
        Running::start(rig.command(arguments).stdin(input))
            .finish()
            .exits(0);
    }

    let prompts: Vec<_> = rig.requests().iter().map(last_input).collect();
    assert_eq!(
        prompts,
        [
            "piped words\n",
            "summarise\n\n<stdin>\npiped words\n</stdin>"
        ]
    );
}

#[test]
fn model_directory_config_and_schema_reach_codex() {
    let rig = Rig::new();
    fs::create_dir(rig.path("sub")).unwrap();
    let schema = json!({"type": "object", "properties": {"n": {"type": "number"}}});
    rig.write("schema.json", &format!("\u{feff}{schema:#}\r\n"));
    rig.reply([Reply::run("echo here > mark"), Reply::say("{}")]);

    let flags = [
        "-m",
        "other",
        "-C",
        "sub",
        "-c",
        "model_reasoning_effort=high",
        "--output-schema",
        "schema.json",
    ];
    rig.run(&[&["exec", "task"], &flags[..]].concat()).exits(0);

    let request = &rig.requests()[0];
    assert_eq!(request.model(), "other");
    assert_eq!(request.body["reasoning"]["effort"], "high");
    assert_eq!(request.body["text"]["format"]["schema"], schema);
    assert_eq!(rig.read("sub/mark"), "here\n");
}

#[test]
fn permissions_are_those_of_codex_exec_and_no_trust_is_saved() {
    let rig = Rig::new();
    rig.configure(|config| {
        config.retain(|key, _| !["sandbox_mode", "approval_policy", "projects"].contains(&key));
    });
    let config = || fs::read_to_string(rig.sandbox.codex_home().join("config.toml")).unwrap();
    let before = config();

    let writing = ["exec", "-s", "workspace-write", "task"];
    for arguments in [&["exec", "task"][..], &writing] {
        Running::start(rig.sandbox.host().args(arguments).stdin(Stdio::null()))
            .finish()
            .exits(0);
        rig.run(arguments).exits(0);
    }
    rig.run(&["exec", "resume", "--last", "-s", "workspace-write"])
        .exits(0);

    let granted: Vec<_> = rig.requests().iter().map(permissions).collect();
    assert_eq!(granted[0], granted[1]);
    assert_eq!(granted[2], granted[3]);
    assert_ne!(granted[0], granted[2]);
    assert_eq!(config(), before);
}

#[test]
fn a_request_for_approval_is_declined() {
    let rig = Rig::new();
    rig.configure(|config| config["approval_policy"] = value("on-request"));
    let call = json!({"cmd": "echo x > log", "sandbox_permissions": "require_escalated", "justification": "please"});
    rig.reply([Reply::Call("exec_command", call, Box::new(Reply::Nothing))]);

    rig.run(&["exec", "-s", "read-only", "task"])
        .exits(0)
        .says("declined");

    assert!(!rig.path("log").exists());
}

#[test]
fn an_api_key_in_the_environment_signs_in_without_being_stored() {
    let rig = Rig::new();
    rig.configure(|config| {
        config["model_providers"]["scripted"]["requires_openai_auth"] = value(true);
    });
    let stored = rig.sandbox.codex_home().join("auth.json");
    fs::write(&stored, r#"{"OPENAI_API_KEY":"stored-key"}"#).unwrap();

    Running::start(
        rig.command(&["exec", "task"])
            .env("CODEX_API_KEY", "given-key"),
    )
    .finish()
    .exits(0);

    assert_eq!(
        rig.requests()[0]
            .headers
            .get("authorization")
            .map(String::as_str),
        Some("Bearer given-key")
    );
    assert_eq!(
        fs::read_to_string(stored).unwrap(),
        r#"{"OPENAI_API_KEY":"stored-key"}"#
    );
}

#[test]
fn a_thread_is_continued_by_id_or_as_the_last_one() {
    let rig = Rig::new();
    let first = rig.json(&["exec", "step one"], 0);
    let thread = text(&first, "threadId");

    for arguments in [
        &["exec", "resume", thread, "step two"][..],
        &["exec", "--thread", thread, "step three"],
        &["exec", "resume", "--last", "step four"],
    ] {
        assert_has!(rig.json(arguments, 0), "threadId": thread);
    }

    let last = &rig.requests()[3];
    let steps = ["step one", "step two", "step three", "step four"];
    assert_eq!(steps.map(|step| last.count(step)), [1; 4]);
}

#[test]
fn a_thread_that_does_not_exist_fails_with_a_record() {
    let rig = Rig::new();
    for which in ["--last", "01a2d67c-9d44-7c70-b989-63dcba4cb005"] {
        assert_has!(rig.json(&["exec", "resume", which], 1),
            "failureClass": "invalid-request", "attempts": 0, "resumable": false);
    }
}

#[test]
fn a_prompt_that_codex_refuses_leaves_no_thread_to_resume() {
    let rig = Rig::new();
    rig.write("input", &"x".repeat(2 << 20));
    let input = File::open(rig.path("input")).unwrap();

    let ran = Running::start(rig.command(&["exec", "--json"]).stdin(input)).finish();

    assert_has!(ran.exits(1).json(), "failureClass": "invalid-request", "resumable": false);
}

#[test]
fn mistakes_are_refused_before_a_job_exists() {
    let rig = Rig::new();
    rig.write("broken.json", "{");
    let outside = tempfile::tempdir().unwrap();
    fs::create_dir(outside.path().join(".git")).unwrap();
    let outside = outside.path().to_str().unwrap();

    for (arguments, remedy) in [
        (&["exec"][..], "give a prompt"),
        (&["exec", "task", "-C", "missing"], "cannot run in missing"),
        (&["exec", "task", "-C", outside], "--skip-git-repo-check"),
        (
            &["exec", "task", "-o", "missing/answer"],
            "a directory that exists",
        ),
        (
            &["exec", "task", "--output-schema", "broken.json"],
            "not a JSON Schema",
        ),
    ] {
        rig.run(arguments).exits(2).says(remedy);
    }

    assert_has!(rig.json(&["status"], 0), "jobs": [], "retries": []);
    rig.run(&["exec", "task", "-C", outside, "--skip-git-repo-check"])
        .exits(0);
}

fn last_input(request: &ModelRequest) -> String {
    let input = request.body["input"].as_array().unwrap();
    text(&input.last().unwrap()["content"][0], "text").to_owned()
}

/// What Codex tells the model about its sandbox and approvals.
pub(crate) fn permissions(request: &ModelRequest) -> String {
    let input = request.body["input"].to_string();
    let (_, rest) = input.split_once("<permissions instructions>").unwrap();
    rest.split_once("</permissions instructions>")
        .unwrap()
        .0
        .to_owned()
}
