//! `drill`: one outage with Codex alone, with the plugin, and through the relay.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs};

use secondwind::app::command::drill::npm;
use secondwind::app::command::drill::provider::{Provider, Reply};
use secondwind::app::command::drill::sandbox::Sandbox;
use secondwind::app::command::drill::session::{LiveThread, Owner};
use secondwind::app::disk::Dirs;
use secondwind::app::host::codex::rpc::Incoming;
use secondwind::app::session::continuation::Tag;
use secondwind::os::run as run_program;
use serde_json::json;

use super::exit::{CliResult, Exit, Problem, cancel_on_signals, print};

const COMMAND: &str = "echo deployed >> deploy.log";
const QUICK_WAITS: &str = "base_delay = 1\nbackoff_factor = 1\njitter = 0.2\n";
const FAILURES: usize = 2;
/// The slowest route is the queue, which its owner looks at every ten seconds.
const NEXT_TURN_LIMIT: Duration = Duration::from_secs(20);

pub(super) fn run() -> CliResult {
    let dirs = Dirs::find()?;
    let codex = find_codex(&dirs)?;
    // Ctrl-C must unwind the drill, so that it stops the Codex that it started.
    let interrupted = cancel_on_signals()?;
    print("\nWithout secondwind")?;
    let alone = play(&dirs, &codex, Help::None, &interrupted)?;
    for (help, title) in [
        (Help::Plugin, "With the plugin"),
        (Help::Relay, "Through `secondwind codex`"),
    ] {
        print(format_args!("\n{title} (waits cut to about a second)"))?;
        let Played { finished, runs } = play(&dirs, &codex, help, &interrupted)?;
        if !finished || runs != 1 {
            let task = if finished {
                "finished"
            } else {
                "did not finish"
            };
            return Err(Problem::new(
                Exit::Failed,
                format_args!(
                    "the drill failed: the task {task}, and its command ran {runs} times. It needs Codex 0.165 or later; see `secondwind doctor`"
                ),
            ));
        }
    }
    let without = if alone.finished {
        "This Codex also recovers by itself"
    } else {
        "Without secondwind the turn died"
    };
    print(format_args!(
        "\nPassed. {without}; with it the task finished, and its command ran once."
    ))?;
    Ok(Exit::Done)
}

fn find_codex(dirs: &Dirs) -> CliResult<PathBuf> {
    if let Ok(codex) = secondwind::app::host::codex::program() {
        return Ok(codex);
    }
    print(format_args!(
        "No `codex` on PATH: using {} from npm, kept in {}",
        npm::CODEX.version,
        dirs.cache.display()
    ))?;
    Ok(npm::CODEX.fetch(&dirs.cache)?)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Help {
    None,
    Plugin,
    Relay,
}

struct Played {
    finished: bool,
    runs: usize,
}

fn play(dirs: &Dirs, codex: &Path, help: Help, interrupted: &Arc<AtomicBool>) -> CliResult<Played> {
    let started = Instant::now();
    let say = move |who: &str, what: &str| {
        let seconds = started.elapsed().as_secs_f32();
        let _ = print(format_args!("  {seconds:4.1}s  {who:10}  {what}"));
    };
    let mut failures = 0;
    let provider = Provider::answering(move |request| {
        if help == Help::Relay && failures > 0 {
            say("secondwind", "has waited, and sends the same request again");
        }
        // The scripted model is forgetful: it runs the command again unless it sees the result.
        if request.count("function_call_output") == 0 {
            Reply::run(COMMAND)
        } else if failures < FAILURES {
            failures += 1;
            say("provider", "fails: the model is at capacity");
            Reply::capacity()
        } else {
            Reply::say("Deployed.")
        }
    })?;
    let mut sandbox = Sandbox::new(&dirs.cache, codex, &provider)?;
    let version = run_program(sandbox.host().arg("--version"))?;
    let codex_path = toml_edit::Value::from(&*codex.to_string_lossy());
    sandbox.write_settings(&format!("{QUICK_WAITS}codex_path = {codex_path}\n"))?;
    match help {
        Help::None => {}
        Help::Plugin => sandbox.install_plugin(&env::current_exe()?)?,
        Help::Relay => sandbox.launch_through(&env::current_exe()?)?,
    }

    let mut session = LiveThread::start(
        &sandbox,
        if cfg!(unix) && help != Help::Relay {
            Owner::Daemon
        } else {
            Owner::Private
        },
        json!({}),
    )?;
    say("you", &format!("ask {} to deploy", version.trim()));
    session.stop = Arc::clone(interrupted);
    session.prompt("Deploy.")?;
    let mut finished = false;
    // Where a turn cannot be steered, each failure ends one and the plugin starts the next.
    for _ in 0..=if help == Help::Plugin { FAILURES } else { 0 } {
        let turn = session.turn_end(|event| {
            if let Some((who, what)) = narrate(event) {
                say(who, &what);
            }
        });
        if interrupted.load(Ordering::Relaxed) {
            return Err(Problem::new(Exit::Interrupted, "interrupted"));
        }
        finished = turn
            .as_ref()
            .is_ok_and(|turn| turn["status"] == "completed");
        if finished || turn.is_err() {
            break;
        }
        session.turn_limit = NEXT_TURN_LIMIT;
    }
    let runs = fs::read(sandbox.repo().join("deploy.log"))
        .map_or(0, |log| log.split(|byte| *byte == b'\n').count() - 1);
    Ok(Played { finished, runs })
}

fn narrate(event: &Incoming) -> Option<(&'static str, String)> {
    let (item, turn) = (&event.params["item"], &event.params["turn"]);
    match (event.method.as_str(), item["type"].as_str()) {
        ("item/completed", Some("commandExecution")) => {
            Some(("codex", format!("runs `{COMMAND}`")))
        }
        ("item/completed", Some("agentMessage")) => {
            Some(("codex", format!("answers {}", item["text"])))
        }
        ("item/completed", Some("userMessage"))
            if Tag::find(item["content"][0]["text"].as_str()?).is_some() =>
        {
            Some((
                "secondwind",
                "has waited, and tells Codex to go on".to_owned(),
            ))
        }
        ("turn/completed", _) => Some(match turn["error"]["message"].as_str() {
            Some(error) => ("codex", format!("gives up: {error}")),
            None => ("codex", "finishes the turn".to_owned()),
        }),
        _ => None,
    }
}
