//! A shell script in Codex's place, for what the real one cannot be made to show or send.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use crate::wire::{Wire, exchange};
use crate::world::World;

/// Puts `script` first on `PATH`, as `codex`.
pub(crate) fn install(world: &World, script: &str) {
    let path = world.sandbox.bin().join("codex");
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// A relay in front of a [`Wire`], which the test talks to as Codex would.
pub(crate) struct OpenRelay {
    pub(crate) world: World,
    pub(crate) address: String,
    pub(crate) base_path: String,
    /// It runs until its input closes.
    _process: Child,
}

impl OpenRelay {
    pub(crate) fn to(upstream: &Wire, settings: &str) -> Self {
        Self::with(
            &format!("http://{}/v1", upstream.address),
            settings,
            |_, _| {},
        )
    }

    pub(crate) fn with(
        base_url: &str,
        settings: &str,
        prepare: impl FnOnce(&World, &mut Command),
    ) -> Self {
        let world = World::playing(settings, []);
        world.set_provider("base_url", base_url);
        install(&world, r#"printf '%s\n' "$2"; read -r _"#);
        let mut command = world.secondwind(&["codex", "exec"]);
        prepare(&world, &mut command);
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut setting = String::new();
        BufReader::new(process.stdout.take().unwrap())
            .read_line(&mut setting)
            .unwrap();
        let url = setting
            .split('"')
            .nth(1)
            .and_then(|url| url.strip_prefix("http://"))
            .unwrap();
        let (address, base_path) = url.split_at(url.find('/').unwrap());
        Self {
            world,
            address: address.to_owned(),
            base_path: base_path.to_owned(),
            _process: process,
        }
    }

    /// Sends `method` to `target`, with more `headers` whose lines are ended.
    pub(crate) fn send(&self, method: &str, target: &str, headers: &str, body: &str) -> String {
        let head = format!(
            "{method} {target} HTTP/1.1\r\nconnection: close\r\ncontent-length: {}\r\n{headers}",
            body.len()
        );
        exchange(&self.address, format!("{head}\r\n{body}").as_bytes())
    }

    /// Asks for a model's response.
    pub(crate) fn ask(&self) -> String {
        let target = format!("{}/responses", self.base_path);
        self.send(
            "POST",
            &target,
            "authorization: Bearer sk-secret\r\n",
            "a private prompt",
        )
    }
}
