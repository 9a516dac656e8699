//! Codex ends as it would have alone, and killing either process leaves nothing behind.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use secondwind::app::command::drill::provider::Reply;
use serde_json::{Value, json};

use crate::terminal::Terminal;
use crate::wait::eventually;
use crate::world::{BINARY, QUICK, SLOW, TASK, World};
use crate::{processes, stand_in};

/// Starts `command`, and waits for its first line.
fn start(command: &mut Command) -> (Child, String) {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    (child, line)
}

/// The real `codex exec`, with its request held. The shell gives its process id and becomes it.
fn holding() -> (World, Child, Pid) {
    let world = World::playing(SLOW, [Reply::capacity()]);
    stand_in::install(
        &world,
        r#"echo $$; PATH=${PATH#*:} exec codex "$@" </dev/null"#,
    );
    let (relay, codex) = start(
        world
            .secondwind(&["codex", "exec", TASK])
            .stderr(Stdio::null()),
    );
    world.await_wait();
    (
        world,
        relay,
        Pid::from_raw(codex.trim().parse().unwrap()).unwrap(),
    )
}

fn await_nothing_left(world: &World) {
    eventually("every process to end", || {
        processes::is_empty(&world.sandbox).then_some(())
    });
}

#[test]
fn standard_streams_and_the_exit_code_are_codex_s_own() {
    let world = World::playing(QUICK, []);
    stand_in::install(
        &world,
        r#"echo ready; read -r line; echo "$line" >&2; exit 42"#,
    );
    let (mut relay, _) = start(world.secondwind(&["codex"]).stderr(Stdio::piped()));
    relay.stdin.take().unwrap().write_all(b"typed\n").unwrap();
    let output = relay.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), &*output.stderr),
        (Some(42), &b"typed\n"[..])
    );
}

#[test]
fn a_codex_that_dies_of_a_signal_takes_the_relay_with_it() {
    let world = World::playing(QUICK, []);
    stand_in::install(&world, "kill -KILL $$");
    assert_eq!(
        world.secondwind(&["codex"]).status().unwrap().signal(),
        Some(9)
    );
    await_nothing_left(&world);
}

#[test]
fn ending_either_process_during_a_wait_leaves_no_process_and_no_wait() {
    for ends_codex in [true, false] {
        let (world, mut relay, codex) = holding();
        kill_process(
            if ends_codex {
                codex
            } else {
                Pid::from_child(&relay)
            },
            Signal::TERM,
        )
        .unwrap();
        assert!(!relay.wait().unwrap().success());
        await_nothing_left(&world);
        assert_eq!((&world.status()["retries"], world.tries()), (&json!([]), 1));
    }
}

#[test]
fn neither_codex_nor_a_wait_outlives_a_relay_that_is_killed() {
    let (world, mut relay, _) = holding();
    relay.kill().unwrap();
    relay.wait().unwrap();
    await_nothing_left(&world);
    assert_eq!(world.status()["retries"], json!([]));
    assert!(world.succeed(&["retry"]).contains("no retry is waiting"));
    let cancelled: Value = serde_json::from_str(&world.succeed(&["cancel", "--json"])).unwrap();
    assert_eq!(cancelled, json!({"cancelled": 0}));
}

#[test]
fn a_hang_up_is_ignored_under_nohup() {
    let world = World::playing(QUICK, []);
    stand_in::install(&world, "echo ready; kill -HUP $PPID $$; read -r _; exit 7");
    let (mut relay, _) = start(world.sandbox.command("nohup").args([BINARY, "codex"]));
    assert_eq!(relay.wait().unwrap().code(), Some(7));
}

#[test]
fn ctrl_c_in_a_terminal_reaches_codex_and_the_relay_stays_for_it() {
    let world = World::playing(QUICK, []);
    let script = r#"trap 'kill -0 $PPID && echo "interrupted $((n += 1))"' INT; echo ready; while :; do sleep 0.05; done"#;
    stand_in::install(&world, script);
    let terminal = Terminal::open(&world.sandbox, &[], &[]);
    terminal.await_text("ready");
    for count in 1..=2 {
        terminal.press("\x03");
        terminal.await_text(&format!("interrupted {count}"));
    }
}
