//! The user's notify command.

use std::process::{Command, Stdio};

use crate::os::spawn_detached;

/// Runs `command` with `message` as its last argument. It is not waited for, so it cannot hang a turn.
pub(super) fn run(command: &[String], event: &str, message: &str) {
    if let Some((program, arguments)) = command.split_first() {
        let mut command = Command::new(program);
        let _ = spawn_detached(
            command
                .args(arguments)
                .arg(message)
                .env("SECONDWIND_EVENT", event),
            Stdio::null(),
        );
    }
}
