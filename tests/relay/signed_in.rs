//! Codex signed in to ChatGPT, with made-up tokens and a mock of its backend. No real account is used.

use std::fs;

use serde_json::json;
use toml_edit::value;

use crate::terminal::Terminal;
use crate::wire::{Authority, Seen, Wire, answered, response};
use crate::world::{ANSWER, QUICK, Ran, TASK, World};

/// An unsigned token whose claims are a Plus plan and the account `acct`. It expires in 2096.
pub(crate) const TOKEN: &str = "eyJhbGciOiJub25lIn0.eyJleHAiOjQwMDAwMDAwMDAsImh0dHBzOi8vYXBpLm9wZW5haS5jb20vYXV0aCI6eyJjaGF0Z3B0X3BsYW5fdHlwZSI6InBsdXMiLCJjaGF0Z3B0X2FjY291bnRfaWQiOiJhY2N0IiwiY2hhdGdwdF91c2VyX2lkIjoidSJ9fQ.x";
const RESPONSES: &str = "POST /backend-api/codex/responses ";
const JSON: &str = "content-type: application/json";

struct SignedIn {
    world: World,
    /// Where Codex asks about its account.
    front: Wire,
    /// Where the account's workspace is routed.
    backend: Wire,
    env: [(&'static str, String); 2],
}

impl SignedIn {
    /// The backend gives `script` to requests for a response and then answers, and `models` to the rest.
    fn new(script: Vec<String>, models: String) -> Self {
        let authority = Authority::new();
        let mut script = script.into_iter();
        let backend = Wire::secure(&authority, move |request| {
            if request.line.starts_with(RESPONSES) {
                script.next().unwrap_or_else(answered)
            } else {
                models.clone()
            }
        });
        let account = json!({"id": "acct", "workspace_backend_origin": format!("https://{}", backend.address), "account_routing_override": "us"});
        let front = Wire::secure(&authority, move |request| {
            let body = if request.line.contains("/accounts/check") {
                json!({"accounts": [account]})
            } else if request.line.contains("/token") {
                json!({"access_token": format!("{TOKEN}renewed")})
            } else {
                json!({})
            };
            response(200, &[JSON], &body.to_string())
        });

        let world = World::playing(QUICK, []);
        let front_url = format!("https://{}", front.address);
        let configure = |config: &mut toml_edit::DocumentMut| {
            config["model_provider"] = value("openai");
            config["chatgpt_base_url"] = value(format!("{front_url}/backend-api"));
            config["openai_base_url"] = value(format!("{front_url}/backend-api/codex"));
        };
        world.sandbox.configure_codex(configure).unwrap();
        let tokens = json!({"id_token": TOKEN, "access_token": TOKEN, "refresh_token": "made-up", "account_id": "acct"});
        let auth = json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2096-01-01T00:00:00Z"});
        fs::write(
            world.sandbox.codex_home().join("auth.json"),
            auth.to_string(),
        )
        .unwrap();
        let certificates = world.sandbox.home().join("authority.pem");
        fs::write(&certificates, authority.pem).unwrap();
        let env = [
            ("CODEX_CA_CERTIFICATE", certificates.display().to_string()),
            (
                "CODEX_REFRESH_TOKEN_URL_OVERRIDE",
                format!("{front_url}/token"),
            ),
        ];
        Self {
            world,
            front,
            backend,
            env,
        }
    }

    fn playing(script: Vec<String>) -> Self {
        Self::new(script, response(200, &[JSON], r#"{"models":[]}"#))
    }

    fn exec(&self) -> Ran {
        let mut exec = self.world.secondwind(&["codex", "exec", TASK]);
        exec.envs(self.env.clone()).output().unwrap().into()
    }

    fn tries(&self) -> Vec<Seen> {
        assert_eq!(self.front.seen(RESPONSES), [], "a request was not routed");
        self.backend.seen(RESPONSES)
    }
}

fn at_capacity() -> String {
    let error = json!({"code": "server_is_overloaded", "message": "Overloaded."});
    let failed = json!({"type": "response.failed", "response": {"error": error}});
    response(200, &[], &format!("data: {failed}\n\n"))
}

#[test]
fn a_request_keeps_its_workspace_routing_and_is_sent_again_byte_for_byte() {
    let signed_in = SignedIn::playing(vec![at_capacity(), response(429, &[], "")]);
    signed_in.exec().assert_answered();
    let tries = signed_in.tries();
    assert_eq!(tries, [&tries[0]; 3].map(Clone::clone));
    assert_eq!(tries[0].headers["x-openai-account-routing-override"], "us");
    assert_eq!(tries[0].headers["authorization"], format!("Bearer {TOKEN}"));
    assert_eq!(tries[0].headers["content-encoding"], "zstd");
}

#[test]
fn a_refused_token_is_renewed_by_codex_and_not_held_against_the_new_one() {
    let expired = response(401, &[JSON], r#"{"error":{"code":"token_expired"}}"#);
    let signed_in = SignedIn::playing(vec![
        at_capacity(),
        expired.clone(),
        expired,
        response(429, &[], ""),
    ]);
    signed_in.exec().assert_answered();
    let last = signed_in.tries().pop().unwrap();
    assert_eq!(
        last.headers["authorization"],
        format!("Bearer {TOKEN}renewed")
    );
}

#[test]
fn the_terminal_recovers() {
    let signed_in = SignedIn::playing(vec![at_capacity(); 3]);
    let env = signed_in
        .env
        .each_ref()
        .map(|(name, value)| (*name, value.as_str()));
    Terminal::open(&signed_in.world.sandbox, &env, &[TASK]).await_text(ANSWER);
    assert!(signed_in.tries().len() > 3);
}

#[test]
fn a_backend_that_refuses_the_relay_is_left_to_codex() {
    let page = response(403, &["content-type: text/html"], "<html>Blocked</html>");
    let signed_in = SignedIn::new(vec![at_capacity()], page);
    let ran = signed_in.exec();
    ran.assert_failed_with("without a relay: the provider refuses connections from secondwind");
    let probes = signed_in.backend.seen("GET /backend-api/codex/models ");
    assert!(probes.len() == 1 && !probes[0].headers.contains_key("authorization"));
}

#[test]
fn nobody_signed_in_gets_no_relay() {
    let signed_in = SignedIn::playing(Vec::new());
    fs::remove_file(signed_in.world.sandbox.codex_home().join("auth.json")).unwrap();
    let mut server = signed_in.world.secondwind(&["codex", "app-server"]);
    let ran = Ran::from(server.output().unwrap());
    assert!(
        ran.stderr
            .contains("without a relay: Codex is not signed in yet"),
        "{ran:?}"
    );
}
