//! Our types fit the schema that Codex generates, and the check notices when they do not.

use std::fs;
use std::process::Command;

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::host::codex::protocol::CodexErrorInfo;
use secondwind::app::host::codex::protocol::schema::{complaint, generate, mismatches};
use serde_json::{Value, json};

use crate::rig::{Rig, VERSIONS};

fn pinned_schema() -> Value {
    generate(&mut Rig::new(CODEX, Vec::new()).sandbox.host()).unwrap()
}

fn findings(schema: &Value) -> Vec<String> {
    mismatches(schema).iter().map(ToString::to_string).collect()
}

fn renamed(schema: &Value, name: &str) -> Value {
    let text = schema
        .to_string()
        .replace(&format!("\"{name}\""), "\"renamed\"");
    serde_json::from_str(&text).unwrap()
}

#[test]
fn the_pinned_codex_has_all_that_our_types_name() {
    assert_eq!(findings(&pinned_schema()), [""; 0]);
}

#[test]
fn every_covered_codex_fits() {
    for codex in VERSIONS {
        let rig = Rig::new(codex, Vec::new());
        assert_eq!(
            complaint(&mut rig.sandbox.host(), false).unwrap(),
            None,
            "{}",
            codex.version
        );
    }
}

#[test]
fn every_error_type_of_the_pinned_codex_has_a_variant() {
    let schema = pinned_schema();
    let info = &schema["definitions"]["v2"]["CodexErrorInfo"];
    let mut samples = Vec::new();
    let mut unions = vec![info];
    while let Some(member) = unions.pop() {
        unions.extend(
            ["oneOf", "anyOf"]
                .iter()
                .filter_map(|key| member[key].as_array())
                .flatten(),
        );
        samples.extend(member["enum"].as_array().cloned().unwrap_or_default());
        samples.extend(member["required"][0].as_str().map(|name| json!({name: {}})));
    }
    assert!(
        samples.contains(&json!("other")) && samples.contains(&json!({"httpConnectionFailed": {}}))
    );
    for sample in samples {
        let read = serde_json::from_value(sample).unwrap();
        assert!(!matches!(read, CodexErrorInfo::Other(_)), "{read:?}");
    }
}

#[test]
fn a_renamed_method_field_or_variant_is_found() {
    let schema = pinned_schema();
    for (name, finding) in [
        ("turn/steer", "turn/steer is missing"),
        ("expectedTurnId", "turn/steer.expectedTurnId is missing"),
        ("outputSchema", "turn/start.outputSchema is missing"),
        (
            "uncommittedChanges",
            "review/start.target.uncommittedChanges is missing",
        ),
        (
            "decline",
            "mcpServer/elicitation/request answer.action.decline is missing",
        ),
        (
            "trustStatus",
            "hooks/list reply.data.hooks.trustStatus is missing",
        ),
        (
            "originator",
            "thread/read reply.thread.originator is no longer sent",
        ),
        (
            "serverOverloaded",
            "turn/start reply.turn.error.codexErrorInfo.serverOverloaded is no longer sent",
        ),
        (
            "turn/completed",
            "notification.turn/completed is no longer sent",
        ),
        (
            "exitCode",
            "notification.item/completed.params.item.commandExecution.exitCode is no longer sent",
        ),
    ] {
        let found = findings(&renamed(&schema, name));
        assert!(
            found.iter().any(|found| found == finding),
            "{name}: {found:#?}"
        );
    }
}

#[test]
fn a_changed_type_is_found_and_an_addition_is_not() {
    let schema = pinned_schema();
    let changes: [(&str, Value, &[&str]); 7] = [
        (
            "/Model/properties/hidden",
            json!({"type": "string"}),
            &["model/list reply.data.hidden has another type"],
        ),
        (
            "/Model/properties/hidden",
            json!({"type": ["boolean", "null"]}),
            &["model/list reply.data.hidden has another type"],
        ),
        (
            "/TurnInterruptParams/properties/turnId",
            json!({"type": "integer"}),
            &["turn/interrupt.turnId has another type"],
        ),
        (
            "/ThreadReadParams/required",
            json!(["threadId", "includeTurns"]),
            &["thread/read.includeTurns is needed but not always sent"],
        ),
        (
            "/ThreadQueueDeleteResponse/required",
            json!([]),
            &["thread/queue/delete reply.deleted is needed but not always sent"],
        ),
        (
            "/TurnStatus/enum",
            json!(["completed", "interrupted", "failed", "inProgress", "new"]),
            &[],
        ),
        (
            "/Model/properties/description",
            json!({"type": "integer"}),
            &[],
        ),
    ];
    for (place, change, expected) in changes {
        let mut edited = schema.clone();
        *edited["definitions"]["v2"].pointer_mut(place).unwrap() = change;
        assert_eq!(findings(&edited), expected, "{place}");
    }
}

#[test]
fn the_complaint_is_one_line_and_spares_an_older_codex() {
    let directory = tempfile::tempdir().unwrap();
    let complain = |schema: &Value, is_newer| {
        let file = directory
            .path()
            .join("codex_app_server_protocol.schemas.json");
        fs::write(&file, schema.to_string()).unwrap();
        // The fifth argument is the one after `--out`.
        let mut codex = Command::new("sh");
        complaint(codex.args(["-c", r#"cp "$0" "$5""#]).arg(file), is_newer).unwrap()
    };
    let lacking = renamed(&pinned_schema(), "review_model");
    assert_eq!(complain(&lacking, false), None);
    assert_eq!(
        complain(&lacking, true).unwrap(),
        "config/read reply.config.review_model is no longer sent"
    );
    let line = complain(&json!({}), false).unwrap();
    assert!(
        line.starts_with("account/login/start is missing; ") && line.ends_with(" more"),
        "{line}"
    );
}
