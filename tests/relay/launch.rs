//! Codex gets its arguments, streams and signals untouched, and a relay only where one can serve it.

use std::assert_matches;
use std::fs;

use secondwind::app::command::drill::provider::{Provider, Reply};
use secondwind::app::host::codex::launch::{Config, Invocation, NoRelay};

use crate::stand_in;
use crate::world::{ANSWER, QUICK, TASK, World};

const SHOW_ARGUMENTS: &str = r#"printf '%s\n' "$@""#;

fn showing_arguments() -> World {
    let world = World::playing(QUICK, []);
    stand_in::install(&world, SHOW_ARGUMENTS);
    world
}

#[test]
fn arguments_arrive_as_they_are_after_one_override() {
    let world = showing_arguments();
    let cases: [&[&str]; 6] = [
        &[],
        &["--", "--help"],
        &["-m", "login", "--next-weeks-flag", "a b", ""],
        &["exec", "login"],
        &["resume", "-C", "help", "--last"],
        &["app-server", "--listen", "stdio://"],
    ];
    for arguments in cases {
        let ran = world.codex(arguments);
        let given: Vec<_> = ran.stdout.lines().collect();
        assert!(
            given[0] == "-c"
                && given[1].starts_with("model_providers.scripted.base_url=\"http://127.0.0.1:")
        );
        assert_eq!((&given[2..], &*ran.stderr), (arguments, ""));
    }
}

#[test]
fn commands_that_call_no_model_or_outlive_us_get_no_relay() {
    let world = showing_arguments();
    let cases: [&[&str]; 6] = [
        &["--help"],
        &["exec", "-V"],
        &["login", "status"],
        &["-c", "a=b", "mcp", "list"],
        &["app-server", "daemon", "start"],
        &["remote-control"],
    ];
    for arguments in cases {
        let ran = world.codex(arguments);
        assert_eq!(
            (ran.stdout.lines().collect::<Vec<_>>(), &*ran.stderr),
            (arguments.to_vec(), "")
        );
    }
}

#[test]
fn where_a_relay_would_differ_one_line_says_so() {
    let world = showing_arguments();
    let cases = [
        ("-cmodel_provider=amazon-bedrock", "signed"),
        ("-cmodel_providers.scripted.aws.region=x", "signed"),
        ("-cmodel_provider=gcp", "signed"),
        ("-cmodel_providers.scripted.name=Amazon Bedrock", "signed"),
        ("--enable=runtime_agent_instances", "signed"),
        (
            "-cmodel_providers.scripted.gateway_oauth.client_id=x",
            "has gateway_oauth",
        ),
        ("-cmodel_providers.scripted.base_url=''", "has no base_url"),
        ("--config=model_provider=ollama", "`ollama` has no base_url"),
        ("--enable=respect_system_proxy", "system's proxy"),
        ("--oss", "with --oss"),
        ("--remote=unix://", "with --remote"),
    ];
    for (argument, reason) in cases {
        let ran = world.codex(&[argument]);
        assert_eq!(
            (ran.stdout.trim(), ran.stderr.lines().count()),
            (argument, 1)
        );
        assert!(ran.stderr.contains(reason), "{}", ran.stderr);
    }
    fs::write(
        world.sandbox.codex_home().join("config.toml"),
        "key = \"sk-secret",
    )
    .unwrap();
    let complaint = world.codex(&[]).stderr;
    assert!(complaint.contains("config.toml cannot be read") && !complaint.contains("sk-secret"));
}

#[test]
fn an_endpoint_that_an_administrator_manages_gets_no_relay() {
    let dir = tempfile::tempdir().unwrap();
    let read = |requirements: &str| {
        fs::write(dir.path().join("requirements.toml"), requirements).unwrap();
        Config::read(dir.path(), dir.path(), &Invocation::default())
    };
    assert!(read("allow_login_shell = false").is_ok());
    for requirements in [
        "[model_providers.corp]",
        "allowed_model_providers = []",
        "[gateway]",
        "[config_server]",
    ] {
        assert_matches!(read(requirements), Err(NoRelay::Managed));
    }
}

#[test]
fn the_provider_is_the_one_that_codex_would_have_chosen() {
    let other = Provider::answering({
        let mut replies = [Reply::capacity(), Reply::say(ANSWER)].into_iter().cycle();
        move |_| replies.next().unwrap()
    });
    let other = other.unwrap();
    let url = format!("\"{}/v1\"", other.url());
    let world = World::playing(QUICK, []);
    let home = world.sandbox.codex_home();
    let config = fs::read(home.join("config.toml")).unwrap();
    fs::write(
        home.join("work.config.toml"),
        format!("\u{feff}[model_providers.scripted]\r\nbase_url = {url}\r\n"),
    )
    .unwrap();
    let own = format!("model_providers.own={{name=\"own\",base_url={url}}}");
    let built_in = format!("openai_base_url={url}");
    let cases: [&[&str]; 4] = [
        &["exec", "-p", "work", TASK],
        &[
            "exec",
            "-c",
            &format!("model_providers.scripted.base_url={url}"),
            TASK,
        ],
        &["-c", "model_provider=own", "exec", "-c", &own, "--", TASK],
        &[
            "exec",
            "--config",
            &built_in,
            "-c",
            "model_provider=\"openai\"",
            TASK,
        ],
    ];
    for arguments in cases {
        world.codex(arguments).assert_answered();
    }
    assert_eq!(
        (world.tries(), other.requests().len()),
        (0, 2 * cases.len())
    );
    assert_eq!(fs::read(home.join("config.toml")).unwrap(), config);
}

#[test]
fn exec_points_here_for_a_flag_that_it_lacks() {
    let output = World::playing(QUICK, [])
        .secondwind(&["exec", "--ignore-rules", TASK])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("secondwind codex exec"));
}

#[test]
fn an_invalid_settings_file_does_not_enable_retries() {
    let settings = format!("{QUICK}notify = ['say'\nmax_attempts = 0");
    let world = World::playing(&settings, [Reply::capacity()]);
    let output = world.codex(&["exec", TASK]);
    output.assert_failed_with("at capacity");
    assert!(output.stderr.contains("is not valid TOML"), "{output:?}");
    assert_eq!(world.tries(), 1);
}
