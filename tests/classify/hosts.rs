//! The hosts' typed errors.

use std::fs;
use std::path::Path;
use std::process::Command;

use secondwind::app::command::drill::npm::CLAUDE;
use secondwind::app::host::claude;
use secondwind::app::host::codex::protocol::TurnError;
use secondwind::classify::FailureClass::{
    Auth, Capacity, InvalidRequest, Network, Quota, RateLimit, Server, Unknown, UsageLimit,
};
use secondwind::classify::{Classifier, FailureClass};
use secondwind::os::run;
use serde_json::json;

use crate::now;

fn in_claude(kind: &str, text: &str) -> FailureClass {
    claude::classify(&Classifier::default(), kind, text, now()).class
}

/// Each Claude Code has an SDK with the same patch number, which declares its kinds of error.
#[test]
fn every_kind_of_the_pinned_claude_code_has_a_class() {
    let version = CLAUDE.version.replace("2.1.", "0.3.");
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("claude-sdk-{version}"));
    let types = prefix.join("node_modules/@anthropic-ai/claude-agent-sdk/sdk.d.ts");
    if !types.exists() {
        run(Command::new(which::which("npm").unwrap())
            .args([
                "install",
                "--no-audit",
                "--omit=optional",
                "--legacy-peer-deps",
            ])
            .args([
                &format!("@anthropic-ai/claude-agent-sdk@{version}"),
                "--prefix",
            ])
            .arg(&prefix))
        .unwrap();
    }
    let types = fs::read_to_string(types).unwrap();
    let is_declaration = |line: &&str| line.contains("type SDKAssistantMessageError =");
    let declaration = types.lines().find(is_declaration).unwrap();
    let kinds = declaration.split('\'').skip(1).step_by(2);
    let unmapped: Vec<_> = kinds
        .filter(|kind| in_claude(kind, "") == Unknown)
        .collect();
    assert_eq!(unmapped, ["unknown"]);
}

#[test]
fn claude_codes_rate_limit_kind_has_three_meanings() {
    for (text, class) in [
        (
            "You've hit your session limit · resets 3pm (UTC)",
            UsageLimit,
        ),
        ("Limit met. Try again later.", UsageLimit),
        (
            "API Error: Request rejected (429) · Rate limited",
            RateLimit,
        ),
        (
            "Opus is experiencing high load, please use /model to switch to Sonnet",
            Capacity,
        ),
    ] {
        assert_eq!(in_claude("rate_limit", text), class, "{text}");
    }
}

/// A type that is new in Codex fails the protocol's schema test, and then the match on its enum.
#[test]
fn codexs_type_and_text_decide_together() {
    let failed = |status| json!({"httpConnectionFailed": {"httpStatusCode": status}});
    let invited = "unexpected status 400 Bad Request: You can retry your request.";
    for (info, message, class) in [
        (
            json!("policyCapacityUnavailable"),
            "Try again later.",
            Capacity,
        ),
        (json!("flexUnavailable"), "", Capacity),
        (json!("usageLimitExceeded"), "Quota exceeded.", Quota),
        (json!("sandboxError"), "connection refused", InvalidRequest),
        (json!("somethingNew"), "HTTP 503", Server),
        (
            failed(None),
            "Connection failed: error sending request",
            Network,
        ),
        (
            failed(None),
            "Apply to the programme, and try again later.",
            Auth,
        ),
        (failed(Some(502)), "", Server),
        (failed(Some(400)), invited, Server),
    ] {
        let error = json!({"message": message, "codexErrorInfo": info});
        let error: TurnError = serde_json::from_value(error).unwrap();
        assert_eq!(
            error.classify(&Classifier::default(), now()).class,
            class,
            "{error:?}"
        );
    }
}
