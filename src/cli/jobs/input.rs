//! Text that a job reads from standard input.

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use secondwind::app::text::decode;

use crate::cli::exit::{CliResult, Problem, eprint, read_limited};

/// Codex refuses more than a million characters, and none is longer than four bytes.
const PROMPT_BYTES_MAX: usize = 4 << 20;

pub(super) fn read_stdin() -> CliResult<String> {
    // A pipe that nobody closes would look like a hang.
    let (_reading, done) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        if done.recv_timeout(Duration::from_secs(2)) == Err(RecvTimeoutError::Timeout) {
            eprint(
                "secondwind: waiting for standard input to end; if there is none, add `</dev/null`",
            );
        }
    });
    let bytes = read_limited(io::stdin().lock(), PROMPT_BYTES_MAX, "standard input")?;
    let text = decode(&bytes)
        .map_err(|error| Problem::usage(format_args!("cannot read standard input: {error}")))?;
    Ok(text.into_owned())
}
