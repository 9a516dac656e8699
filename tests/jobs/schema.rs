//! Validation of `--output-schema`, and of the answer against it.

use secondwind::app::command::drill::provider::Reply;
use serde_json::json;

use crate::rig::{Rig, assert_has};

const JOB: [&str; 4] = ["exec", "task", "--output-schema", "schema.json"];
const VALID_ANSWER: &str = r#"{"count": 1, "levels": ["low"]}"#;

fn create_rig_with_schema() -> Rig {
    let rig = Rig::new();
    let schema = json!({
        "type": "object", "required": ["count"], "additionalProperties": false,
        "properties": {
            "count": {"type": "integer"},
            "levels": {"type": "array", "items": {"$ref": "#/$defs/level"}},
        },
        "$defs": {"level": {"enum": ["low", "high"]}},
    });
    rig.write("schema.json", &schema.to_string());
    rig
}

#[test]
fn a_reply_that_violates_the_schema_is_no_answer() {
    let rig = create_rig_with_schema();
    for (reply, violation) in [
        ("Sorry, no.", "it is not JSON"),
        ("{}", r#""count" is a required property"#),
        (r#"{"count": "1"}"#, "at /count, the value is not of type"),
        (r#"{"count": 1, "levels": ["mid"]}"#, "at /levels/0, "),
        (r#"{"count": 1, "extra": 1}"#, "'extra' was unexpected"),
    ] {
        rig.reply(vec![Reply::say(reply); 2]);

        assert_eq!(rig.run(&JOB).exits(1).says(violation).stdout, "");
    }
}

#[test]
fn the_model_is_told_of_the_violation_and_can_correct_it() {
    let rig = create_rig_with_schema();
    rig.reply([Reply::say(r#"{"count": 1.5}"#), Reply::say(VALID_ANSWER)]);

    assert_has!(rig.json(&JOB, 0), "output": VALID_ANSWER, "attempts": 2);
    assert_eq!(rig.requests()[1].count("at /count"), 1);
}

#[test]
fn an_invalid_schema_or_an_external_reference_is_a_usage_error() {
    let rig = Rig::new();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/item.json", listener.local_addr().unwrap());
    rig.write("item.json", "{}");
    for (schema, cause) in [
        (
            json!({"properties": {"n": {"type": "int"}}}),
            "/properties/n/type",
        ),
        (json!({"pattern": "("}), "regex"),
        (json!({"$ref": "#/$defs/missing"}), "/$defs/missing"),
        (json!({"items": {"$ref": url}}), &url),
        (json!({"$ref": "item.json"}), "item.json"),
    ] {
        rig.write("schema.json", &schema.to_string());

        rig.run(&JOB)
            .exits(2)
            .says("schema.json is not")
            .says(cause);
    }

    assert!(listener.accept().is_err());
    assert!(rig.requests().is_empty());
    assert_has!(rig.json(&["status"], 0), "jobs": []);
}

#[test]
fn known_formats_are_validated_and_unknown_formats_are_ignored() {
    let rig = Rig::new();
    let schema = json!({"properties": {"id": {"format": "uuid"}, "code": {"format": "custom"}}});
    rig.write("schema.json", &schema.to_string());
    let valid_answer = r#"{"id": "01a2d67c-9d44-7c70-b989-63dcba4cb005", "code": "x"}"#;
    rig.reply([Reply::say(r#"{"id": "x"}"#), Reply::say(valid_answer)]);

    assert_has!(rig.json(&JOB, 0), "output": valid_answer, "attempts": 2);
}
