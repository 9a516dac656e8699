//! The errors that the real Codex renders for each plan and error code, with their class and hint.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::provider::{Provider, Reply};
use secondwind::app::command::drill::sandbox::Sandbox;
use secondwind::app::host::codex::protocol::schema::generate;
use secondwind::app::host::codex::protocol::{RateLimits, TurnError};
use secondwind::app::host::codex::reset::with_known_reset;
use secondwind::app::host::codex::rpc::{Client, text_input};
use secondwind::classify::FailureClass::{
    Auth, Capacity, Context, InvalidRequest, Policy, Quota, RateLimit, Server, Stream, UsageLimit,
};
use secondwind::classify::{Classifier, Failure, FailureClass};
use serde_json::{Value, json};
use toml_edit::value;

const EVENT_TIMEOUT: Duration = Duration::from_secs(90);

/// An app-server that makes no retries, and whose provider sends the replies of `reply_sender`.
struct CodexRenderer {
    client: Client,
    reply_sender: mpsc::Sender<Reply>,
    sandbox: Sandbox,
    _provider: Provider,
}

impl CodexRenderer {
    fn start() -> Self {
        let (reply_sender, replies) = mpsc::channel();
        let provider = Provider::playing(replies).unwrap();
        let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let sandbox = Sandbox::new(scratch, &CODEX.fetch(scratch).unwrap(), &provider).unwrap();
        sandbox
            .configure_codex(|config| {
                config["model_providers"]["scripted"]["stream_max_retries"] = value(0);
            })
            .unwrap();
        // Codex writes a reset time in its local zone, which must be that of this process.
        let zone = std::env::var_os("TZ").map(|zone| ("TZ", zone));
        Self {
            client: Client::spawn(sandbox.host().envs(zone)).unwrap(),
            reply_sender,
            sandbox,
            _provider: provider,
        }
    }

    /// The error of a turn, in a new thread, whose request gets `reply`.
    fn render_error(&mut self, reply: Reply) -> TurnError {
        self.reply_sender.send(reply).unwrap();
        let started = self.client.call("thread/start", json!({})).unwrap();
        let thread_id = started["thread"]["id"].as_str().unwrap();
        let input = json!({"input": text_input("Do the task.")});
        self.client.call_on(thread_id, "turn/start", input).unwrap();
        loop {
            let event = self.client.next(EVENT_TIMEOUT).unwrap().unwrap();
            if event.method == "turn/completed" {
                return serde_json::from_value(event.params["turn"]["error"].clone()).unwrap();
            }
        }
    }
}

/// The verdict of a hook, which gets only the text of `error`, and that of a job, which also gets its type.
fn classify_in_hook_and_job(error: &TurnError, now: SystemTime) -> [Failure; 2] {
    let classifier = Classifier::default();
    [
        classifier.error(&error.message, now),
        error.classify(&classifier, now),
    ]
    .map(|failure| with_known_reset(failure, RateLimits::default(), &error.message, now))
}

fn create_response(status: u16, error: &Value) -> Reply {
    Reply::Status(status, Vec::new(), json!({"error": error}))
}

fn create_usage_limit(plan: &Value, resets_at: u64, headers: &[(&'static str, &str)]) -> Reply {
    let error = json!({"type": "usage_limit_reached", "plan_type": plan, "resets_at": resets_at});
    let headers = headers.iter().map(|&(name, text)| (name, text.to_owned()));
    Reply::Status(429, headers.collect(), json!({"error": error}))
}

/// The start of the current minute, and the same as a Unix time.
fn get_current_minute() -> (SystemTime, u64) {
    let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 60 * 60;
    (
        SystemTime::UNIX_EPOCH + Duration::from_secs(seconds),
        seconds,
    )
}

#[test]
fn the_usage_limit_of_every_plan_has_its_reset_time() {
    let mut codex = CodexRenderer::start();
    let schema = generate(&mut codex.sandbox.host()).unwrap();
    let plans = schema["definitions"]["v2"]["PlanType"]["enum"].as_array();
    let plans = plans.unwrap();
    assert!(plans.contains(&json!("plus")) && plans.contains(&json!("pro")));
    let promotion = [("x-codex-promo-message", "Out of credits? Add funds")];
    let model_limit = [
        ("x-codex-active-limit", "spark"),
        ("x-spark-limit-name", "Spark"),
        ("x-spark-primary-used-percent", "100"),
    ];
    let plus = json!("plus");
    // A reset today is written as a time, and a later one with its date.
    let cases = plans.iter().map(|plan| (plan, 120, &[][..])).chain([
        (&plus, 3 * 86_400, &[][..]),
        (&plus, 120, &promotion),
        (&plus, 120, &model_limit),
    ]);
    for (plan, delay_seconds, headers) in cases {
        let (now, unix_time) = get_current_minute();
        let reply = create_usage_limit(plan, unix_time + delay_seconds, headers);
        let error = codex.render_error(reply);
        // The text has no seconds, so the hint is the end of its minute.
        let expected_hint = Duration::from_secs(delay_seconds + 60);
        for failure in classify_in_hook_and_job(&error, now) {
            assert_eq!(
                (failure.class, failure.retry_after),
                (UsageLimit, Some(expected_hint)),
                "{error:?}"
            );
            let is_model_limit = failure.rule == "model-usage-limit";
            assert_eq!(is_model_limit, headers == model_limit, "{error:?}");
        }
    }
}

/// Asserts the class and hint of each reply, in a hook and in a job.
fn assert_classes(cases: impl IntoIterator<Item = (Reply, FailureClass, Option<Duration>)>) {
    let mut codex = CodexRenderer::start();
    let mut mismatches = Vec::new();
    for (reply, class, hint) in cases {
        let error = codex.render_error(reply);
        let actual = classify_in_hook_and_job(&error, SystemTime::now())
            .map(|failure| (failure.class, failure.retry_after));
        if actual != [(class, hint); 2] {
            mismatches.push(format!("expected {class}, got {actual:?} for {error:?}"));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn every_error_code_in_a_stream_has_its_class() {
    // With an empty message, Codex supplies its own.
    let codes = [
        ("server_is_overloaded", Capacity),
        ("policy_capacity_unavailable", Capacity),
        ("flex_unavailable", Capacity),
        ("rate_limit_exceeded", RateLimit),
        ("slow_down", RateLimit),
        ("usage_not_included", UsageLimit),
        ("insufficient_quota", Quota),
        ("credit_balance_exhausted", Quota),
        ("api_key_spend_limit_exceeded", Quota),
        ("project_spend_limit_exceeded", Quota),
        ("organization_spend_limit_exceeded", Quota),
        ("budget_reached", Quota),
        ("access_program_not_enabled", Auth),
        ("daybreak_red_strong_session_required", Auth),
        ("context_length_exceeded", Context),
        ("model_not_found", InvalidRequest),
        ("invalid_audio", InvalidRequest),
        ("content_policy_violation", Policy),
        ("cyber_policy", Policy),
        ("bio_policy", Policy),
        ("misalignment_policy_violation", Policy),
        ("inference_hook_denied", Policy),
    ];
    let cases = codes.map(|(code, class)| (Reply::Failed(code, String::new()), class, None));
    let with_hint = Reply::Failed("rate_limit_exceeded", "Try again in 1.5s.".to_owned());
    assert_classes(cases.into_iter().chain([
        (with_hint, RateLimit, Some(Duration::from_millis(1500))),
        (Reply::Cut, Stream, None),
    ]));
}

#[test]
fn every_http_error_has_its_class() {
    let statuses = [
        (401, Auth),
        (402, Quota),
        (403, Auth),
        (404, InvalidRequest),
        (408, Server),
        (413, InvalidRequest),
        (429, RateLimit),
        // Codex describes every 500 as high demand.
        (500, Capacity),
        (502, Server),
        (503, Server),
        (504, Server),
        (529, Capacity),
    ];
    let spend_limit = json!({"type": "usage_limit_reached", "code": "spend_limit_reached"});
    let bodies = [
        (429, spend_limit, Quota),
        (429, json!({"type": "usage_limit_reached"}), UsageLimit),
        (429, json!({"type": "insufficient_quota"}), Quota),
        (503, json!({"code": "server_is_overloaded"}), Capacity),
        (503, json!({"code": "slow_down"}), RateLimit),
        (
            400,
            json!({"type": "invalid_request_error"}),
            InvalidRequest,
        ),
    ];
    let resets_at = get_current_minute().1 + 600;
    let workspace_limits = [
        "workspace_owner_credits_depleted",
        "workspace_member_credits_depleted",
        "workspace_owner_usage_limit_reached",
        "workspace_member_usage_limit_reached",
    ]
    .map(|kind| {
        let headers = [("x-codex-rate-limit-reached-type", kind)];
        let reply = create_usage_limit(&json!("team"), resets_at, &headers);
        (reply, Quota, None)
    });
    let statuses = statuses.map(|(status, class)| (Reply::status(status), class, None));
    let bodies = bodies.map(|(status, body, class)| (create_response(status, &body), class, None));
    assert_classes(statuses.into_iter().chain(bodies).chain(workspace_limits));
}

#[test]
fn a_gateway_spend_limit_is_a_quota_whatever_its_message() {
    let mut codex = CodexRenderer::start();
    for message in ["Please try again later.", "Monthly limit reached."] {
        let body = json!({"type": "usage_limit_reached", "code": "spend_limit_reached", "message": message});
        let error = codex.render_error(create_response(429, &body));
        let failure = error.classify(&Classifier::default(), SystemTime::now());
        assert_eq!(failure.class, Quota, "{error:?}");
    }
}

#[test]
fn the_retry_after_header_of_a_final_429_is_the_hint() {
    let mut codex = CodexRenderer::start();
    let headers = vec![("retry-after", "600".to_owned())];
    let before_request = SystemTime::now();
    let error = codex.render_error(Reply::Status(429, headers, json!({})));
    // Codex rounds the deadline up to a second, and the hint is rounded up to a millisecond.
    let latest = before_request.elapsed().unwrap() + Duration::from_secs(602);
    for failure in classify_in_hook_and_job(&error, before_request) {
        assert_eq!(failure.class, RateLimit, "{error:?}");
        let expected = Some(Duration::from_secs(599))..Some(latest);
        assert!(expected.contains(&failure.retry_after), "{error:?}");
    }
}
