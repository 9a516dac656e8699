//! The hook's payload, against a plain reading of the same JSON.
#![no_main]

use std::mem::discriminant;
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use secondwind::app::disk::Dirs;
use secondwind::app::disk::settings::Settings;
use secondwind::app::host::hook::{Intake, Received};
use secondwind::app::session::{Event, Prompt, Role};
use secondwind::app::text::{from_json, printable, to_json};
use serde_json::Value;

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings::from_variables(&|_| None));

fn receive(bytes: &[u8]) -> Option<Received> {
    let nowhere = || "/nonexistent".into();
    let dirs = Dirs {
        home: nowhere(),
        config: nowhere(),
        data: nowhere(),
        state: nowhere(),
        cache: nowhere(),
    };
    match Intake::from_payload(bytes, &dirs, &SETTINGS)? {
        Intake::Event(received) => Some(*received),
        Intake::Slash(_) => None,
    }
}

fuzz_target!(|bytes: &[u8]| {
    let received = receive(bytes);
    // Some valid payloads have no `Value`, such as one with a lone surrogate in an unused field.
    let Ok(json) = from_json::<Value>(bytes) else {
        return;
    };

    let printed = to_json(&json).unwrap();
    assert_eq!(
        printable(&printed),
        printed,
        "printed JSON needs no escaping"
    );
    let Some(Received { turn, event, .. }) = received else {
        return;
    };
    let respelt = receive(printed.as_bytes()).expect("spelling does not matter");
    assert_eq!(
        (&respelt.turn, discriminant(&respelt.event)),
        (&turn, discriminant(&event))
    );

    let has = |key: &str| json[key].as_str().is_some_and(|id| !id.trim().is_empty());
    assert!(has("session_id"));
    match event {
        Event::Answered(_) => {
            assert!(turn.role == Role::Main && json["agent_id"].is_null());
            assert!(has("prompt_id") || has("turn_id") && json["stop_hook_active"].is_boolean());
            assert_ne!(turn.scope(), turn.text_scope());
        }
        Event::RequestFailed(_) => assert!(has("turn_id") && json["status"] == "failed"),
        Event::TurnLost(..) => {
            assert!(json["hook_event_name"] == "StopFailure" && json["agent_id"].is_null())
        }
        Event::Prompt(Prompt::Tagged(_)) => {
            assert!(
                json["prompt"]
                    .as_str()
                    .unwrap()
                    .trim()
                    .starts_with("[secondwind]")
            );
        }
        _ => {}
    }
});
