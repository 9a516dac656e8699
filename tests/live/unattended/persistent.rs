//! Persistent mode survives an outage on every route.

use std::fs;
use std::path::Path;

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::provider::{ModelRequest, Provider, Reply};
use secondwind::app::command::drill::session::Owner;
use secondwind::os::run;
use serde_json::{Value, json};
use toml_edit::value;

use crate::terminal::Terminal;
use crate::world::{BINARY, QUICK, World, each, failed_turns_until_done};

/// A model that [`write_catalogue`] adds to the catalogue.
const PERSISTENT_FALLBACK: &str = "persistent-fallback";

fn read_catalogue(world: &World) -> Vec<Value> {
    let output = run(world.sandbox.host().args(["debug", "models"])).unwrap();
    let mut catalogue: Value = serde_json::from_str(&output).unwrap();
    serde_json::from_value(catalogue["models"].take()).unwrap()
}

fn supports_persistent_mode(model: &Value) -> bool {
    let levels = model["supported_reasoning_levels"].as_array().unwrap();
    levels.iter().any(|level| level["effort"] == "persistent")
}

/// The name of the first model in Codex's catalogue whose support for persistent mode is `is_supported`.
fn find_model(world: &World, is_supported: bool) -> String {
    let mut models = read_catalogue(world).into_iter();
    let model = models.find(|model| supports_persistent_mode(model) == is_supported);
    model.unwrap()["slug"].as_str().unwrap().to_owned()
}

/// Configures Codex with a model in persistent mode, and returns that model's name.
fn enable_persistent_mode(world: &World) -> String {
    let model = find_model(world, true);
    let configured = world.sandbox.configure_codex(|config| {
        config["model"] = value(&model);
        config["model_reasoning_effort"] = value("persistent");
    });
    configured.unwrap();
    model
}

/// Replaces the catalogue by one in which only `primary`, and [`PERSISTENT_FALLBACK`] if
/// `has_fallback` is set, support persistent mode.
fn write_catalogue(world: &World, primary: &str, has_fallback: bool) {
    let mut models = read_catalogue(world);
    models.retain(|model| model["slug"] == primary || !supports_persistent_mode(model));
    if has_fallback {
        let primary = models.iter().find(|model| model["slug"] == primary);
        let mut fallback = primary.unwrap().clone();
        fallback["slug"] = json!(PERSISTENT_FALLBACK);
        // It is listed last, so discovery has to skip every other model.
        fallback["priority"] = json!(1000);
        models.push(fallback);
    }
    let path = world.sandbox.codex_home().join("catalogue.json");
    fs::write(&path, json!({"models": models}).to_string()).unwrap();
    let configured = world.sandbox.configure_codex(|config| {
        config["model_catalog_json"] = value(path.to_str().unwrap());
    });
    configured.unwrap();
}

/// Asserts that the requests went to `expected_models`, and that each was in persistent mode.
#[track_caller]
fn assert_persistent_requests(world: &World, expected_models: &[&str]) {
    let requests = world.requests();
    let models: Vec<_> = requests.iter().map(ModelRequest::model).collect();
    assert_eq!(models, expected_models);
    for request in &requests {
        // The Responses API calls the persistent effort "disabled".
        assert_eq!(request.body["reasoning"]["effort"], "disabled");
        assert_ne!(request.count("<persistent_mode>"), 0);
        assert_eq!(request.count("instructions no longer apply"), 0);
    }
}

#[test]
fn a_steer_and_a_queued_continuation_keep_the_mode() {
    let rejection = Reply::Failed("server_error", "You can retry your request.".to_owned());
    let routes = [
        ("steer", (Owner::Daemon, Reply::capacity(), "continued")),
        (
            "off the daemon",
            (Owner::Private, Reply::capacity(), "queued"),
        ),
        (
            "error as text",
            (
                Owner::Daemon,
                Reply::say("API Error: 529 Overloaded"),
                "continued",
            ),
        ),
        ("failed stream", (Owner::Private, rejection, "queued")),
    ];
    each(routes, |(owner, failure, expected_outcome)| {
        let world = World::new(QUICK, [failure]);
        world.set_provider("stream_max_retries", 0);
        let model = enable_persistent_mode(&world);
        failed_turns_until_done(&mut world.start(owner));
        assert_eq!(world.outcomes()[0], expected_outcome);
        assert_persistent_requests(&world, &[model.as_str(); 2]);
    });
}

#[test]
fn a_continuation_queued_on_the_daemon_after_a_usage_limit_keeps_the_mode() {
    let settings = format!("{QUICK}resume_after_usage_limit = true");
    let create_limit = || {
        let mut limit = super::usage_limit(600);
        if let Reply::Status(_, _, body) = &mut limit {
            body["error"]["plan_type"] = json!("plus");
        }
        limit
    };
    let world = World::new(&settings, std::iter::once_with(create_limit));
    let model = enable_persistent_mode(&world);
    let mut session = world.start(Owner::Daemon);
    assert_eq!(world.await_wait()["failureClass"], "usage-limit");
    world.hurry();
    assert_eq!(failed_turns_until_done(&mut session), 1);
    assert_eq!(world.outcomes()[0], "queued");
    assert_persistent_requests(&world, &[model.as_str(); 2]);
}

#[test]
fn the_relay_keeps_the_mode() {
    let provider = Provider::playing([Reply::capacity()]).unwrap();
    let mut world = World::bare(CODEX, provider);
    let model = enable_persistent_mode(&world);
    world.sandbox.write_settings(QUICK).unwrap();
    world.sandbox.launch_through(Path::new(BINARY)).unwrap();
    assert_eq!(failed_turns_until_done(&mut world.start(Owner::Private)), 0);
    assert_persistent_requests(&world, &[model.as_str(); 2]);
}

#[test]
fn the_mode_that_goal_switches_on_in_the_terminal_survives_an_outage() {
    let script = [Reply::capacity(), Reply::say("All finished.")];
    let world = World::new(QUICK, script);
    let model = find_model(&world, true);
    let configured = (world.sandbox).configure_codex(|config| config["model"] = value(&model));
    configured.unwrap();
    let terminal = Terminal::open(&world.sandbox, &[], &[]);
    terminal.await_text(" default");
    terminal.submit("/goal");
    terminal.await_text("Persistent");
    terminal.submit("Do the task.");
    terminal.await_text("All finished.");
    assert_persistent_requests(&world, &[model.as_str(); 2]);
}

/// The setting `fallback_model`, where `None` names a model without persistent mode, and whether
/// the catalogue has [`PERSISTENT_FALLBACK`].
const FALLBACK_CASES: [(&str, (Option<&str>, bool)); 3] = [
    ("named, unsupported", (None, false)),
    ("discovered, unsupported", (Some("auto"), false)),
    ("discovered, supported", (Some("auto"), true)),
];

/// Sets up one of [`FALLBACK_CASES`], and returns the primary model and the model of the retry that
/// is due for a fallback.
fn configure_fallback(world: &World, setting: Option<&str>, has_fallback: bool) -> [String; 2] {
    let primary = enable_persistent_mode(world);
    write_catalogue(world, &primary, has_fallback);
    let setting = setting.map_or_else(|| find_model(world, false), str::to_owned);
    let settings = format!("{QUICK}fallback_model = '{setting}'");
    world.sandbox.write_settings(&settings).unwrap();
    let retry_model = if has_fallback {
        PERSISTENT_FALLBACK
    } else {
        &primary
    }
    .to_owned();
    [primary, retry_model]
}

#[test]
fn a_session_falls_back_only_to_a_model_with_the_mode() {
    each(FALLBACK_CASES, |(setting, has_fallback)| {
        let world = World::new("", vec![Reply::capacity(); 3]);
        let [primary, retry_model] = &configure_fallback(&world, setting, has_fallback);
        let mut session = world.start(Owner::Daemon);
        failed_turns_until_done(&mut session);
        world.settle();
        session.prompt("Next.").unwrap();
        failed_turns_until_done(&mut session);
        assert_persistent_requests(&world, &[primary, primary, primary, retry_model, primary]);
    });
}

#[test]
fn a_job_falls_back_only_to_a_model_with_the_mode() {
    each(FALLBACK_CASES, |(setting, has_fallback)| {
        let world = World::bare(CODEX, Provider::playing([Reply::capacity()]).unwrap());
        let [primary, retry_model] = &configure_fallback(&world, setting, has_fallback);
        for arguments in [&["exec", "task"][..], &["exec", "resume", "--last", "more"]] {
            let output = world.secondwind(arguments);
            assert!(output.status.success(), "{output:?}");
        }
        assert_persistent_requests(&world, &[primary, retry_model, primary]);
    });
}
