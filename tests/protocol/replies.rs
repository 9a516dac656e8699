//! Messages that the real Codex cannot be made to send.

use std::assert_matches;
use std::process::Command;

use secondwind::app::host::codex::hooks;
use secondwind::app::host::codex::protocol::{
    CodexErrorInfo, GoalGet, GoalStatus, ItemKind, Notification, ThreadLoadedList, TurnStatus,
};
use secondwind::app::host::codex::rpc::{Client, Incoming, RefusalCause, RpcError};
use serde_json::{Value, json};

/// A server that greets, and then gives every request the members of `response`.
fn answering(response: &Value) -> Client {
    const SCRIPT: &str = r#"read -r _; echo '{"id":1,"result":{}}'; read -r _; id=1
        while read -r _; do id=$((id + 1)); printf '{"id":%s,%s\n' "$id" "${0#?}"; done"#;
    Client::spawn(Command::new("sh").args(["-c", SCRIPT, &response.to_string()])).unwrap()
}

fn notification(method: &str, params: Value) -> Result<Notification, RpcError> {
    let (method, id) = (method.to_owned(), None);
    Incoming { method, params, id }.notification()
}

#[test]
fn a_reply_that_does_not_fit_is_an_error() {
    let mut client = answering(&json!({"result": {"data": [{"handlers": []}]}}));
    let error = hooks::list(&mut client).unwrap_err();
    assert_matches!(error, RpcError::Misfit { .. });
    assert!(
        error
            .to_string()
            .contains("hooks/list: missing field `hooks`"),
        "{error}"
    );
}

#[test]
fn a_listing_that_never_ends_is_an_error() {
    let mut client = answering(&json!({"result": {"data": ["a"], "nextCursor": "again"}}));
    assert_matches!(
        client.all(&ThreadLoadedList {}),
        Err(RpcError::Misfit { .. })
    );
}

#[test]
fn an_overloaded_server_is_worth_another_try() {
    let mut client = answering(&json!({"error": {"code": -32001, "message": "Later."}}));
    let error = client.request(&ThreadLoadedList {}).unwrap_err();
    assert_matches!(
        error,
        RpcError::Refused {
            cause: RefusalCause::Overloaded,
            ..
        }
    );
    assert!(error.is_busy());
}

#[test]
fn what_is_new_to_us_reads_as_other() {
    let mut client = answering(&json!({"result": {"goal": {"status": "dreaming"}}}));
    let goal = client.request(&GoalGet { thread_id: "t" }).unwrap().goal;
    assert_eq!(goal.unwrap().status, GoalStatus::Other);
    assert_matches!(
        notification("turn/dreamt", json!({"of": 1})),
        Ok(Notification::Other)
    );

    for info in [json!("eclipse"), json!({"eclipse": {"total": true}})] {
        let turn = json!({
            "id": "1", "status": "dreaming", "items": [{"id": "2", "type": "dream", "of": 1}],
            "error": {"message": "Dark.", "codexErrorInfo": info},
        });
        let Ok(Notification::TurnCompleted { turn }) =
            notification("turn/completed", json!({"turn": turn}))
        else {
            panic!("not read as the end of a turn");
        };
        assert_eq!(turn.status, TurnStatus::Other);
        assert_matches!(turn.items[0].kind, ItemKind::Other);
        assert_eq!(
            turn.error.unwrap().codex_error_info,
            Some(CodexErrorInfo::Other(info))
        );
    }
}

#[test]
fn what_we_know_is_never_mistaken_for_other() {
    let without_text = json!({"item": {"id": "1", "type": "agentMessage"}});
    for (method, params) in [
        ("item/completed", without_text),
        ("turn/completed", json!({})),
    ] {
        assert_matches!(notification(method, params), Err(RpcError::Misfit { .. }));
    }
}
