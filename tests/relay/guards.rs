//! The relay carries credentials, so it sends them to one place only and keeps none.

use std::fs;

use secondwind::app::command::relay::MAX_REQUEST_BYTES;
use secondwind::app::relay::MAX_HELD_BYTES;

use crate::stand_in::OpenRelay;
use crate::wire::{Authority, Wire, answered, exchange, response};
use crate::world::{ANSWER, QUICK, SLOW, TASK, World};

fn failing_once(failure: String) -> Wire {
    let mut failure = Some(failure);
    Wire::plain(move |_| failure.take().unwrap_or_else(answered))
}

#[test]
fn only_the_secret_path_leads_anywhere_and_only_below_the_base_url() {
    let (upstream, other) = (Wire::plain(|_| answered()), Wire::plain(|_| answered()));
    let (relay, second) = (
        OpenRelay::to(&upstream, QUICK),
        OpenRelay::to(&upstream, QUICK),
    );
    assert!(relay.address.starts_with("127.0.0.1:"));
    let base = &relay.base_path;
    for target in [
        "/v1/responses".to_owned(),
        format!("{}/responses", second.base_path),
        format!("{base}/../admin"),
        format!("{base}/%2e%2e/admin"),
        format!("{base}0/responses"),
        format!("{base}@{}/responses", other.address),
    ] {
        assert!(
            relay
                .send("POST", &target, "", "")
                .starts_with("HTTP/1.1 404"),
            "{target}"
        );
    }
    assert_eq!(upstream.seen(""), []);

    let elsewhere = format!("http://{}{base}/responses?api-version=1", other.address);
    assert!(
        relay
            .send(
                "POST",
                &elsewhere,
                &format!("host: {}\r\n", other.address),
                ""
            )
            .contains(ANSWER)
    );
    assert_eq!(
        upstream.seen("POST /v1/responses?api-version=1 ")[0].headers["host"],
        upstream.address.to_string()
    );
    assert_eq!(other.seen(""), []);
}

#[test]
fn a_redirect_is_followed_neither_by_the_relay_nor_by_codex() {
    let other = Wire::plain(|_| answered());
    let location = format!("location: http://{}/v1/responses", other.address);
    let upstream = Wire::plain(move |_| response(307, &[&location], ""));
    let world = World::playing(SLOW, []);
    world.set_provider("base_url", format!("http://{}/v1", upstream.address));
    world.codex(&["exec", TASK]).assert_failed_with("307");
    assert_eq!(other.seen(""), []);
}

#[test]
fn no_header_or_body_is_stored_or_logged() {
    let upstream = failing_once(response(
        503,
        &["set-cookie: sk-secret"],
        "cannot serve a private prompt",
    ));
    let relay = OpenRelay::to(&upstream, &format!("{QUICK}log = true"));
    assert!(relay.ask().contains(ANSWER));
    let stored = relay.world.stored("");
    assert!(stored.contains("retry 1 in"), "the log is on");
    for secret in ["sk-secret", "private prompt", &relay.base_path[1..33]] {
        assert!(!stored.contains(secret), "{secret}");
    }
}

#[test]
fn a_request_past_a_limit_is_refused_before_it_is_read() {
    let upstream = Wire::plain(|_| answered());
    let relay = OpenRelay::to(&upstream, QUICK);
    let start = format!(
        "POST {}/responses HTTP/1.1\r\nconnection: close\r\n",
        relay.base_path
    );
    let huge_body = format!("{start}content-length: {}\r\n\r\n", MAX_REQUEST_BYTES + 1);
    assert!(exchange(&relay.address, huge_body.as_bytes()).contains("over 256 MiB"));
    let huge_head = format!("{start}cookie: {}\r\n\r\n", "a".repeat(200_000));
    assert!(exchange(&relay.address, huge_head.as_bytes()).starts_with("HTTP/1.1 431"));
    assert_eq!(upstream.seen(""), []);
}

#[test]
fn a_response_too_large_to_hold_is_passed_on_whole() {
    let body = format!(
        "data: {}\n\n: the end\n\n",
        "é".repeat(MAX_HELD_BYTES / 2 + 500_000)
    );
    let upstream = failing_once(response(200, &[], &body));
    let received = OpenRelay::to(&upstream, QUICK).ask();
    assert!(received.len() > body.len() && received.contains(": the end"));
    assert_eq!(upstream.seen("").len(), 1);
}

#[test]
fn a_page_under_a_status_of_success_is_judged_by_its_text() {
    let upstream = failing_once(response(
        200,
        &[],
        r#"{"error":{"message":"The server is overloaded."}}"#,
    ));
    assert!(OpenRelay::to(&upstream, QUICK).ask().contains(ANSWER));
    let upstream = failing_once(response(200, &[], "<html>Welcome to our portal</html>"));
    assert!(OpenRelay::to(&upstream, QUICK).ask().contains("Welcome"));
}

#[test]
fn only_requests_to_a_model_are_sent_again() {
    for (method, path, tries) in [
        ("POST", "responses/compact", 2),
        ("GET", "models", 1),
        ("POST", "images/generations", 1),
    ] {
        let upstream = failing_once(response(503, &[], ""));
        let relay = OpenRelay::to(&upstream, QUICK);
        let received = relay.send(method, &format!("{}/{path}", relay.base_path), "", "");
        assert_eq!(
            (upstream.seen(path).len(), received.contains(ANSWER)),
            (tries, tries == 2)
        );
    }
}

#[test]
fn a_certificate_is_trusted_only_if_codex_would_trust_it() {
    let authority = Authority::new();
    let upstream = Wire::secure(&authority, |_| answered());
    let base_url = format!("https://{}/v1", upstream.address);
    let trusting = |pem: &str| {
        OpenRelay::with(&base_url, SLOW, |world, command| {
            let file = world.sandbox.home().join("authority.pem");
            fs::write(&file, pem).unwrap();
            command.env("SSL_CERT_FILE", file);
        })
    };
    let refused = trusting(&Authority::new().pem).ask();
    assert!(
        refused.starts_with("HTTP/1.1 502") && refused.contains("certificate"),
        "{refused}"
    );
    assert_eq!(upstream.seen(""), []);
    assert!(trusting(&authority.pem).ask().contains(ANSWER));
}

#[test]
fn the_relay_uses_the_proxy_and_codex_reaches_the_relay_without_it() {
    for in_dotenv in [false, true] {
        let (proxy, upstream) = (Wire::plain(|_| answered()), Wire::plain(|_| answered()));
        let world = World::playing(QUICK, []);
        world.set_provider("base_url", format!("http://{}/v1", upstream.address));
        let mut exec = world.secondwind(&["codex", "exec", TASK]);
        exec.env_remove("NO_PROXY");
        if in_dotenv {
            let line = format!("export HTTP_PROXY=\"http://{}\"\r\n", proxy.address);
            fs::write(world.sandbox.codex_home().join(".env"), line).unwrap();
        } else {
            exec.env("http_proxy", format!("http://{}", proxy.address));
        }
        assert!(exec.output().unwrap().status.success());
        let lines: Vec<_> = proxy
            .seen("/responses")
            .into_iter()
            .map(|seen| seen.line)
            .collect();
        assert_eq!(
            lines,
            [format!(
                "POST http://{}/v1/responses HTTP/1.1",
                upstream.address
            )]
        );
    }
}

#[test]
fn a_token_in_the_base_url_stays_out_of_codex_s_arguments() {
    let upstream = failing_once(String::new());
    let relay = OpenRelay::with(
        &format!("http://me:sk-secret@{}/sk-secret/", upstream.address),
        QUICK,
        |_, _| {},
    );
    assert!(!relay.base_path.contains("sk-secret"));
    assert!(
        relay.ask().contains(ANSWER),
        "a connection that closes unanswered is tried again"
    );
    assert_eq!(upstream.seen("POST /sk-secret/responses ").len(), 2);
}

#[test]
fn a_request_of_another_account_goes_nowhere() {
    let upstream = Wire::plain(|_| answered());
    let base_url = format!("http://{}/backend-api/codex", upstream.address);
    let relay = OpenRelay::with(&base_url, QUICK, |world, command| {
        world.set_provider("name", "OpenAI");
        world.set_provider("requires_openai_auth", true);
        command.env("CODEX_API_KEY", "sk-secret");
    });
    let target = format!("{}/responses", relay.base_path);
    assert!(
        relay
            .send("POST", &target, "chatgpt-account-id: other\r\n", "")
            .contains("the account has changed")
    );
    assert_eq!(upstream.seen(""), []);
    assert!(relay.ask().contains(ANSWER));
}
