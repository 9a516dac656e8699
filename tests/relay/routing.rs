//! A request through the relay reaches the same origin as one from plain Codex.
//!
//! All HTTPS traffic ends at a proxy on loopback, which answers for every host. No token is real.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use secondwind::app::command::drill::provider::{Provider, Reply};
use secondwind::app::command::drill::session::{LiveThread, Owner};
use secondwind::app::host::codex::rpc::Client;
use serde_json::{Value, json};

use crate::signed_in::TOKEN;
use crate::wait::eventually;
use crate::wire::{Authority, Seen, Wire, answered, response};
use crate::world::{ANSWER, QUICK, Ran, TASK, World};

const API: &str = "api.openai.com/v1";
const FEDRAMP_API: &str = "gov.api.openai.com/v1";
const BACKEND: &str = "backend.example/backend-api/codex";
const GATEWAY: &str = "gateway.example/backend-api/codex";
const FEDRAMP_KEY: &str = "sk-proj-fedramp-made-up";
const USE_CUSTOM: &str = "-cmodel_provider=custom";

struct RoutingEnv {
    world: World,
    proxy: Wire,
    env: Vec<(&'static str, String)>,
}

impl RoutingEnv {
    /// `auth` is Codex's `auth.json`. Workspaces are routed to `backend_host`.
    fn new(auth: &Value, backend_host: &str) -> Self {
        let authority = Authority::new();
        let account = json!({"id": "acct", "workspace_backend_origin": format!("https://{backend_host}"), "account_routing_override": "us"});
        let proxy = Wire::start_tls_proxy(&authority, move |request| {
            if request.headers.contains_key("upgrade") {
                response(426, &[], "")
            } else if request.line.contains("/responses") {
                answered()
            } else {
                let body = json!({"accounts": [account], "models": []});
                response(200, &["content-type: application/json"], &body.to_string())
            }
        });
        let world = World::playing(QUICK, []);
        let configure = |config: &mut toml_edit::DocumentMut| drop(config.remove("model_provider"));
        world.sandbox.configure_codex(configure).unwrap();
        let codex_home = world.sandbox.codex_home();
        fs::write(codex_home.join("auth.json"), auth.to_string()).unwrap();
        let certificate_path = codex_home.join("authority.pem");
        fs::write(&certificate_path, authority.pem).unwrap();
        let env = vec![
            (
                "CODEX_CA_CERTIFICATE",
                certificate_path.display().to_string(),
            ),
            ("HTTPS_PROXY", format!("http://{}", proxy.address)),
        ];
        Self { world, proxy, env }
    }

    fn with_chatgpt(backend_host: &str) -> Self {
        let tokens = json!({"id_token": TOKEN, "access_token": TOKEN, "refresh_token": "made-up", "account_id": "acct"});
        let auth = json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2096-01-01T00:00:00Z"});
        Self::new(&auth, backend_host)
    }

    fn with_api_key(key: &str) -> Self {
        Self::new(
            &json!({"auth_mode": "apikey", "OPENAI_API_KEY": key}),
            "backend.example",
        )
    }

    /// Calls `run` with plain Codex, then with the launcher. Both must send their model requests
    /// to `expected_base_url` with the same credentials, and the second through the relay.
    #[track_caller]
    fn assert_same_route_with(&self, expected_base_url: &str, run: impl Fn(OsString)) {
        let launcher = self.world.sandbox.host().get_program().to_owned();
        let [plain, relayed] = ["codex".into(), launcher].map(|program| {
            let earlier_count = self.proxy.seen("").len();
            // A cached catalog would hide where Codex requests it.
            drop(fs::remove_file(
                self.world.sandbox.codex_home().join("models_cache.json"),
            ));
            run(program);
            self.proxy.seen("").split_off(earlier_count)
        });
        let routes = collect_routes(&plain, "/responses");
        let urls: Vec<_> = routes.iter().map(|route| &route[0]).collect();
        assert_eq!(urls, [&format!("{expected_base_url}/responses")]);
        assert_eq!(collect_routes(&relayed, "/responses"), routes);
        // Only the relay sends this header.
        let is_relayed = |request: &Seen| {
            request.line.contains("/responses")
                && (request.headers.get("accept-encoding")).is_some_and(|value| value == "identity")
        };
        assert!(relayed.iter().any(is_relayed) && !plain.iter().any(is_relayed));
        let [plain_catalogs, relayed_catalogs] =
            [plain, relayed].map(|requests| collect_routes(&requests, "/models"));
        assert!(
            relayed_catalogs.is_subset(&plain_catalogs),
            "{relayed_catalogs:?} and {plain_catalogs:?}"
        );
    }

    #[track_caller]
    fn assert_same_route(&self, expected_base_url: &str, arguments: &[&str]) {
        self.assert_same_route_with(expected_base_url, |program| {
            let mut exec = self.build_command(program);
            exec.arg("exec").args(arguments).arg(TASK);
            Ran::from(exec.output().unwrap()).assert_answered();
        });
    }

    /// The same for a turn of an app-server that is started with `flags`.
    #[track_caller]
    fn assert_same_server_route(&self, expected_base_url: &str, flags: &str) {
        self.assert_same_route_with(expected_base_url, |program| {
            // The client appends `app-server`, and the flags must follow it.
            let mut server = self.build_command("sh".into());
            server.args(["-c", &format!(r#"exec "$0" "$@" {flags}"#)]);
            let mut client = Client::spawn(server.arg(program)).unwrap();
            let thread = client.call("thread/start", json!({})).unwrap();
            let input = json!([{"type": "text", "text": TASK}]);
            let turn = json!({"threadId": thread["thread"]["id"], "input": input});
            client.call("turn/start", turn).unwrap();
            eventually("the end of the turn", || {
                let event = client.next(Duration::from_millis(200)).unwrap()?;
                (event.method == "turn/completed").then_some(())
            });
        });
    }

    fn build_command(&self, program: OsString) -> Command {
        let mut command = self.world.sandbox.command(program);
        command.envs(self.env.clone()).stdin(Stdio::null());
        command
    }
}

/// The URL, credentials and routing header of each authenticated HTTP request for `path`.
fn collect_routes(requests: &[Seen], path: &str) -> BTreeSet<[String; 3]> {
    let extract_route = |request: &Seen| {
        let target = request.line.split([' ', '?']).nth(1)?;
        let credentials = request.headers.get("authorization")?.clone();
        let routing = request.headers.get("x-openai-account-routing-override");
        let url = format!("{}{target}", request.headers["host"]);
        (target.ends_with(path) && !request.headers.contains_key("upgrade"))
            .then(|| [url, credentials, routing.cloned().unwrap_or_default()])
    };
    requests.iter().filter_map(extract_route).collect()
}

/// A `-c` that defines the provider `custom` with `name` and more `fields`.
fn define_provider(name: &str, fields: &str) -> String {
    format!(r#"-cmodel_providers.custom={{name="{name}",requires_openai_auth=true{fields}}}"#)
}

#[test]
fn a_gateway_with_chatgpt_s_path_is_not_routed_to_the_workspace() {
    let env = RoutingEnv::with_chatgpt("backend.example");
    env.assert_same_route(GATEWAY, &[&format!("-copenai_base_url=https://{GATEWAY}")]);
    for name in ["OpenAI", "Gateway"] {
        let provider = define_provider(name, &format!(r#",base_url="https://{GATEWAY}""#));
        env.assert_same_route(GATEWAY, &[USE_CUSTOM, &provider]);
    }
}

#[test]
fn chatgpt_s_own_origins_are_routed_to_the_workspace() {
    let env = RoutingEnv::with_chatgpt("backend.example");
    env.assert_same_route(BACKEND, &[]);
    env.assert_same_route(BACKEND, &[&format!("-copenai_base_url=https://{BACKEND}/")]);
    env.assert_same_route(BACKEND, &[USE_CUSTOM, &define_provider("OpenAI", "")]);
    let profile = format!(
        "chatgpt_base_url = 'https://gateway.example/backend-api'\nopenai_base_url = 'https://{GATEWAY}'"
    );
    let profile_path = env.world.sandbox.codex_home().join("work.config.toml");
    fs::write(profile_path, profile).unwrap();
    env.assert_same_route(BACKEND, &["-p", "work"]);
}

#[test]
fn a_provider_with_another_name_or_its_own_key_is_not_routed() {
    let env = RoutingEnv::with_chatgpt("backend.example");
    let chatgpt = "chatgpt.com/backend-api/codex";
    env.assert_same_route(chatgpt, &[USE_CUSTOM, &define_provider("Other", "")]);
    let fields = format!(r#",base_url="https://{chatgpt}",experimental_bearer_token="own""#);
    env.assert_same_route(chatgpt, &[USE_CUSTOM, &define_provider("OpenAI", &fields)]);
}

#[test]
fn a_government_workspace_reaches_its_backend() {
    let env = RoutingEnv::with_chatgpt("gov.chatgpt.com");
    env.assert_same_route("gov.chatgpt.com/backend-api/codex", &[]);
}

#[test]
fn a_fedramp_key_reaches_the_government_host_unless_a_base_url_is_set() {
    let mut env = RoutingEnv::with_api_key(FEDRAMP_KEY);
    env.assert_same_route(FEDRAMP_API, &[]);
    env.assert_same_route(API, &[&format!("-copenai_base_url=https://{API}")]);
    env.assert_same_route(API, &[USE_CUSTOM, &define_provider("Other", "")]);
    env.env.push(("CODEX_API_KEY", "sk-commercial".to_owned()));
    env.assert_same_route(API, &[]);
    env.env
        .push(("CODEX_API_KEY", "sk-svcacct-fedramp-made-up".to_owned()));
    env.assert_same_route(FEDRAMP_API, &[]);
}

#[test]
fn codex_api_key_overrides_the_sign_in_and_openai_base_url_is_ignored() {
    let mut env = RoutingEnv::with_chatgpt("backend.example");
    env.env.push(("CODEX_API_KEY", "sk-commercial".to_owned()));
    env.env
        .push(("OPENAI_BASE_URL", format!("https://{GATEWAY}")));
    env.assert_same_route(API, &[]);
}

#[test]
fn the_model_provider_flag_of_app_server_selects_the_provider() {
    let env = RoutingEnv::with_api_key("sk-commercial");
    let configure = |config: &mut toml_edit::DocumentMut| {
        config["model_provider"] = toml_edit::value("scripted");
    };
    env.world.sandbox.configure_codex(configure).unwrap();
    env.assert_same_server_route(API, "--model-provider openai -c model_provider=scripted");
    assert_eq!(env.world.tries(), 0);
}

#[test]
fn a_flag_of_app_server_that_hides_the_sign_in_disables_the_relay() {
    let env = RoutingEnv::with_chatgpt("backend.example");
    for flag in [
        "--auth-credentials-store=ephemeral",
        "--forced-login-method=api",
    ] {
        let mut server = env.build_command(env.world.sandbox.host().get_program().to_owned());
        let ran = Ran::from(server.args(["app-server", flag]).output().unwrap());
        assert!(ran.stderr.contains("Codex is not signed in yet"), "{ran:?}");
    }
    assert!(env.world.sandbox.codex_home().join("auth.json").exists());
}

#[test]
fn a_resumed_thread_reaches_the_same_provider_as_without_the_relay() {
    let other = Provider::answering(|_| Reply::say(ANSWER)).unwrap();
    let world = World::playing(QUICK, std::iter::repeat(Reply::say(ANSWER)));
    let provider = define_provider("Other", &format!(r#",base_url="{}/v1""#, other.url()));
    let provider = provider.replace("requires_openai_auth=true,", "");
    let [plain, relayed] = [false, true].map(|is_relayed| {
        let run = |arguments: &[&str]| {
            let mut codex = if is_relayed {
                world.sandbox.host()
            } else {
                world.sandbox.command("codex")
            };
            codex.arg("exec").arg(&provider).args(arguments).arg(TASK);
            Ran::from(codex.stdin(Stdio::null()).output().unwrap())
        };
        let first = run(&["--json", USE_CUSTOM]);
        let started: Value = serde_json::from_str(first.stdout.lines().next().unwrap()).unwrap();
        let earlier_counts = (world.tries(), other.requests().len());
        let resumed = run(&["resume", started["thread_id"].as_str().unwrap()]);
        (
            resumed.code,
            world.tries() - earlier_counts.0,
            other.requests().len() - earlier_counts.1,
        )
    });
    assert_eq!((plain, relayed), ((Some(0), 0, 1), (Some(0), 0, 1)));
}

#[test]
fn a_session_that_starts_after_the_base_url_changed_does_not_reach_the_old_origin() {
    let other = Provider::playing([]).unwrap();
    let world = World::playing(QUICK, []);
    let mut thread = LiveThread::start(&world.sandbox, Owner::Private, json!({})).unwrap();
    let run_turn = |thread: &mut LiveThread| {
        thread.prompt(TASK).unwrap();
        thread.turn_end(|_| {}).unwrap()
    };
    assert_eq!(run_turn(&mut thread)["status"], "completed");
    world.set_provider("base_url", format!("{}/v1", other.url()));
    // As in plain Codex, the existing session keeps its route.
    assert_eq!(run_turn(&mut thread)["status"], "completed");

    let started = thread.call("thread/start", json!({})).unwrap();
    started["thread"]["id"]
        .as_str()
        .unwrap()
        .clone_into(&mut thread.thread);
    let error = run_turn(&mut thread)["error"].to_string();
    assert!(error.contains("settings have changed"), "{error}");
    assert_eq!(world.tries(), 2);
}
