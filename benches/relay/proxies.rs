//! The two proxies, and a provider that answers at once.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;
use std::{fs, thread};

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::provider::Provider;
use secondwind::app::command::drill::sandbox::Sandbox;

use crate::race::BINARY;

const EVENTS: &str = concat!(
    "data: {\"type\":\"response.created\",\"response\":{\"id\":\"r\"}}\n\n",
    "data: {\"type\":\"response.output_text.delta\",\"delta\":\"Done.\"}\n\n",
    "data: {\"type\":\"response.completed\",\"response\":{\"id\":\"r\"}}\n\n",
);

pub(crate) fn sandbox(provider: &Provider) -> Sandbox {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    Sandbox::new(scratch, &CODEX.fetch(scratch).unwrap(), provider).unwrap()
}

/// A provider that keeps its connections open, and does no more than it must.
pub(crate) fn upstream() -> SocketAddr {
    fn serve(stream: TcpStream) -> io::Result<()> {
        let head =
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked";
        let response = format!("{head}\r\n\r\n{:x}\r\n{EVENTS}\r\n0\r\n\r\n", EVENTS.len());
        stream.set_nodelay(true)?;
        let mut stream = BufReader::with_capacity(1 << 16, stream);
        loop {
            let head = read_until(&mut stream, "\r\n\r\n")?.to_lowercase();
            let length = head
                .lines()
                .find_map(|line| line.strip_prefix("content-length: "));
            io::copy(
                &mut stream.by_ref().take(length.unwrap().parse().unwrap()),
                &mut io::sink(),
            )?;
            stream.get_mut().write_all(response.as_bytes())?;
        }
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(|| serve(stream));
        }
    });
    address
}

/// Reads whole lines until they hold `text`.
pub(crate) fn read_until(stream: &mut impl BufRead, text: &str) -> io::Result<String> {
    let mut read = String::new();
    while !read.contains(text) {
        if stream.read_line(&mut read)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(read)
}

pub(crate) struct Proxy {
    pub(crate) address: SocketAddr,
    pub(crate) base_path: String,
    pub(crate) process: Child,
}

impl Proxy {
    /// nginx at its best for this work: no log, no buffering to disk, and connections kept open.
    pub(crate) fn nginx(sandbox: &Sandbox, upstream: SocketAddr) -> Self {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off; {temporary} client_body_buffer_size 1m; keepalive_requests 100000;
                upstream provider {{ server {upstream}; keepalive 4; keepalive_requests 100000; }}
                server {{
                    listen {address};
                    location / {{
                        proxy_pass http://provider; proxy_http_version 1.1;
                        proxy_set_header Connection ''; proxy_buffering off;
                    }}
                }}
            }}"
        );
        fs::write(sandbox.home().join("nginx.conf"), config).unwrap();
        let mut nginx = sandbox.command("nginx");
        nginx
            .args(["-e", "stderr", "-c", "nginx.conf", "-p"])
            .arg(sandbox.home());
        let mut process = nginx.spawn().expect("nginx is on PATH");
        while TcpStream::connect(address).is_err() {
            assert!(process.try_wait().unwrap().is_none(), "nginx did not start");
            thread::sleep(Duration::from_millis(10));
        }
        Self {
            address,
            base_path: "/v1".to_owned(),
            process,
        }
    }

    /// `secondwind codex`, with a script in Codex's place that prints the relay's URL and waits.
    pub(crate) fn relay(sandbox: &Sandbox, origin: &str) -> Self {
        let script = sandbox.bin().join("codex");
        fs::write(&script, "#!/bin/sh\necho \"$5\"; read -r _\n").unwrap();
        fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
        let mut relay = sandbox.command(BINARY);
        relay.args([
            "codex",
            "exec",
            "-c",
            &format!("model_providers.scripted.base_url={origin}/v1"),
        ]);
        let mut process = relay
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let setting =
            read_until(&mut BufReader::new(process.stdout.take().unwrap()), "\n").unwrap();
        let url = url::Url::parse(setting.split('"').nth(1).unwrap()).unwrap();
        Self {
            address: url.socket_addrs(|| None).unwrap()[0],
            base_path: url.path().to_owned(),
            process,
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
