//! A host's real interface, in a pseudo-terminal.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use portable_pty::{CommandBuilder, MasterPty, PtySize, native_pty_system};
use secondwind::app::command::drill::sandbox::Sandbox;

use crate::wait::eventually;

pub(crate) struct Terminal {
    screen: Arc<Mutex<vt100::Parser>>,
    keys: Arc<Mutex<Box<dyn Write + Send>>>,
    _pty: Box<dyn MasterPty>,
}

impl Terminal {
    /// Starts the sandbox's host with `arguments`, and with `env` added to its environment.
    pub(crate) fn open(sandbox: &Sandbox, env: &[(&str, &str)], arguments: &[&str]) -> Self {
        let pty = native_pty_system()
            .openpty(PtySize {
                rows: 50,
                cols: 160,
                ..PtySize::default()
            })
            .unwrap();
        let mut host = CommandBuilder::new(sandbox.host().get_program());
        host.env_clear();
        sandbox
            .env()
            .for_each(|(name, value)| host.env(name, value));
        for (name, value) in env {
            host.env(name, value);
        }
        host.env("TERM", "xterm-256color");
        host.cwd(sandbox.repo());
        host.args(arguments);
        pty.slave.spawn_command(host).unwrap();

        let screen = Arc::new(Mutex::new(vt100::Parser::new(
            50.try_into().unwrap(),
            160.try_into().unwrap(),
            0,
        )));
        let keys = Arc::new(Mutex::new(pty.master.take_writer().unwrap()));
        let mut output = pty.master.try_clone_reader().unwrap();
        let terminal = Self {
            screen: Arc::clone(&screen),
            keys: Arc::clone(&keys),
            _pty: pty.master,
        };
        thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                // A host asks where the cursor is, and waits for the answer.
                if buffer[..length].windows(4).any(|bytes| bytes == b"\x1b[6n") {
                    let _ = keys.lock().unwrap().write_all(b"\x1b[1;1R");
                }
                screen.lock().unwrap().process(&buffer[..length]);
            }
        });
        terminal
    }

    pub(crate) fn press(&self, keys: &str) {
        self.keys
            .lock()
            .unwrap()
            .write_all(keys.as_bytes())
            .unwrap();
    }

    /// Types `line`, and presses Enter once it shows.
    #[allow(dead_code, reason = "not every test binary types")]
    pub(crate) fn submit(&self, line: &str) {
        // As a bracketed paste, or the host would guess that the Enter was pasted too.
        self.press(&format!("\x1b[200~{line}\x1b[201~"));
        self.await_text(line);
        self.press("\r");
    }

    /// Types `line`, and queues it behind the running turn with Tab.
    #[allow(dead_code, reason = "not every test binary queues")]
    pub(crate) fn queue(&self, line: &str) {
        self.press(&format!("\x1b[200~{line}\x1b[201~"));
        self.await_text(line);
        self.press("\t");
        self.await_text("Queued");
    }

    /// Starts Codex with no prompt, and waits until it takes commands.
    #[allow(dead_code, reason = "not every test binary needs it")]
    pub(crate) fn idle(sandbox: &Sandbox) -> Self {
        let terminal = Self::open(sandbox, &[], &[]);
        terminal.await_text("scripted-model default");
        terminal
    }

    /// What the screen shows.
    pub(crate) fn text(&self) -> String {
        self.screen.lock().unwrap().screen().contents()
    }

    pub(crate) fn await_text(&self, text: &str) {
        eventually(text, || self.text().contains(text).then_some(()));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.text());
        }
    }
}
