//! Codex's own clients, unmodified and pointed at the launcher. `.ci/clients` installs and runs them.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::world::{ANSWER, Ran, TASK, World, has_stepped, worker};

fn installed(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("clients")
        .join(path);
    assert!(
        path.exists(),
        "{} is missing; run .ci/clients",
        path.display()
    );
    path
}

fn survives(run: impl FnOnce(&World, &Path)) {
    let world = World::with_outage(has_stepped, worker);
    run(&world, Path::new(world.sandbox.host().get_program()));
    world.assert_resent(has_stepped);
    assert_eq!(world.steps(), 1);
}

fn assert_answers(script: &mut Command) {
    Ran::from(script.output().unwrap()).assert_answered();
}

#[test]
#[ignore = "needs .ci/clients"]
fn the_typescript_sdk() {
    let script = "
        const [sdk, codexPathOverride, task] = process.argv.slice(1);
        const { Codex } = await import(sdk);
        const turn = await new Codex({ codexPathOverride }).startThread().run(task);
        console.log(turn.finalResponse);";
    survives(|world, launcher| {
        let mut node = world.sandbox.command("node");
        node.args(["--input-type=module", "--eval", script]);
        let sdk = installed("node_modules/@openai/codex-sdk/dist/index.js");
        assert_answers(node.arg(sdk).arg(launcher).arg(TASK));
    });
}

#[test]
#[ignore = "needs .ci/clients"]
fn the_python_sdk() {
    let script = "
import sys
from openai_codex import Codex, CodexConfig
with Codex(CodexConfig(codex_bin=sys.argv[1])) as codex:
    print(codex.thread_start().run(sys.argv[2]).final_response)";
    survives(|world, launcher| {
        let mut python = world.sandbox.command(installed("venv/bin/python"));
        assert_answers(python.args(["-c", script]).arg(launcher).arg(TASK));
    });
}

#[test]
#[ignore = "needs .ci/clients"]
fn the_acp_adapter() {
    survives(|world, launcher| {
        let mut adapter = world
            .sandbox
            .command(installed("node_modules/.bin/codex-acp"));
        adapter
            .env("CODEX_PATH", launcher)
            .env("INITIAL_AGENT_MODE", "agent-full-access");
        let mut adapter = adapter
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut input = adapter.stdin.take().unwrap();
        let mut output = BufReader::new(adapter.stdout.take().unwrap()).lines();
        let mut updates = String::new();
        let mut call = |method: &str, params: Value| {
            writeln!(
                input,
                "{}",
                json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
            )
            .unwrap();
            loop {
                let message: Value =
                    serde_json::from_str(&output.next().unwrap().unwrap()).unwrap();
                if message["id"] == method {
                    assert!(message["error"].is_null(), "{message}");
                    return message["result"].clone();
                }
                updates += &message.to_string();
            }
        };
        call(
            "initialize",
            json!({"protocolVersion": 1, "clientCapabilities": {}}),
        );
        let session = call(
            "session/new",
            json!({"cwd": world.sandbox.repo(), "mcpServers": []}),
        );
        let prompt =
            json!({"sessionId": session["sessionId"], "prompt": [{"type": "text", "text": TASK}]});
        assert_eq!(call("session/prompt", prompt)["stopReason"], "end_turn");
        assert!(
            updates.contains(ANSWER) && !updates.contains("capacity"),
            "{updates}"
        );
        adapter.kill().unwrap();
        adapter.wait().unwrap();
    });
}
