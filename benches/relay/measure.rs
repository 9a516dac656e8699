//! The three measurements.

use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use secondwind::app::command::drill::provider::{Provider, Reply};
use secondwind::os::run;
use sysinfo::{Pid, ProcessesToUpdate, System};

use crate::proxies::{Proxy, read_until, sandbox, upstream};
use crate::race::{BINARY, median, race};

/// The size of the first request of `codex exec`.
const BODY_BYTES: usize = 41_000;

fn request(base_path: &str, thread: usize) -> Vec<u8> {
    let body = format!("{{\"input\":\"{}\"}}", "x".repeat(BODY_BYTES - 12));
    let headers = format!(
        "host: 127.0.0.1\r\nthread-id: {thread}\r\nx-codex-turn-metadata: {{\"turn_id\":\"1\",\"model\":\"m\"}}"
    );
    let path = format!("{base_path}/responses");
    format!("POST {path} HTTP/1.1\r\n{headers}\r\ncontent-length: {BODY_BYTES}\r\n\r\n{body}")
        .into()
}

/// Times the first byte of output over three open connections, turn about.
pub(crate) fn first_byte() {
    let upstream = upstream();
    let provider = Provider::playing([]).unwrap();
    let sandbox = sandbox(&provider);
    let (nginx, relay) = (
        Proxy::nginx(&sandbox, upstream),
        Proxy::relay(&sandbox, &format!("http://{upstream}")),
    );
    let routes = [
        (upstream, "/v1"),
        (nginx.address, &nginx.base_path),
        (relay.address, &relay.base_path),
    ];
    let mut clients = routes.map(|(address, base_path)| {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        (BufReader::new(stream), request(base_path, 0), Vec::new())
    });
    for _ in 0..3000 {
        for (stream, request, times) in &mut clients {
            let started = Instant::now();
            stream.get_mut().write_all(request).unwrap();
            read_until(stream, "output_text.delta").unwrap();
            times.push(started.elapsed());
            read_until(stream, "\r\n0\r\n\r\n").unwrap();
        }
    }
    let [direct, nginx, relay] = clients.map(|(_, _, times)| median(times));
    let (relay, nginx) = (relay.saturating_sub(direct), nginx.saturating_sub(direct));
    let ratio = relay.div_duration_f64(nginx);
    println!("| time added to the first output | {relay:.2?} | nginx | {nginx:.2?} | {ratio:.2} |");
}

pub(crate) fn healthy_exec() {
    let provider = Provider::playing([]).unwrap();
    let sandbox = sandbox(&provider);
    let exec = |mut program: Command, first: &[&str]| {
        program
            .args(first)
            .args(["exec", "Say that you are done."])
            .stdin(Stdio::null());
        program
    };
    race(
        "`secondwind codex exec`, no failure",
        41,
        |_| exec(sandbox.command(BINARY), &["codex"]),
        "`codex exec`",
        |_| exec(sandbox.host(), &[]),
    );
}

pub(crate) fn held_requests() {
    const HELD: usize = 200;
    let provider = Provider::answering(|_| Reply::capacity()).unwrap();
    let sandbox = sandbox(&provider);
    sandbox
        .write_settings("base_delay = 100\nmax_delay = 100")
        .unwrap();
    let relay = Proxy::relay(&sandbox, &provider.url());
    let hold = |thread| {
        let mut stream = TcpStream::connect(relay.address).unwrap();
        stream
            .write_all(&request(&relay.base_path, thread))
            .unwrap();
        stream
    };
    let _streams: Vec<_> = (0..HELD).map(hold).collect();
    let waits = || {
        run(sandbox.command(BINARY).args(["status", "--json"]))
            .unwrap()
            .matches("firesInMs")
            .count()
    };
    while waits() < HELD {
        thread::sleep(Duration::from_millis(200));
    }

    let (mut system, pid) = (System::new().unwrap(), Pid::from_u32(relay.process.id()));
    system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
    let resident = usize::try_from(system.process(pid).unwrap().memory()).unwrap();
    let beyond = resident.saturating_sub(HELD * BODY_BYTES).div_ceil(1 << 20);
    println!(
        "\nWith {HELD} requests held, the whole process has {beyond} MiB resident beyond their bodies."
    );
}
