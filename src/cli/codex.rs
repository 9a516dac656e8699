//! `codex`, and the binary under that name.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use secondwind::app::command::relay::Launch;
use secondwind::app::disk::settings::Settings;
use secondwind::app::disk::{Dirs, log};
use secondwind::app::host::codex;
use secondwind::os;

use super::exit::{CliResult, Exit, Problem, eprint};

const NAME: &str = "codex";

/// Codex's arguments, if this process is to run it. No parser sees them, so they stay as they are.
pub(super) fn arguments() -> Option<Vec<OsString>> {
    let mut arguments = env::args_os();
    let program = arguments.next()?;
    let is_launcher =
        (Path::new(&program).file_stem()).is_some_and(|name| name.eq_ignore_ascii_case(NAME));
    (is_launcher || arguments.next()? == NAME).then(|| arguments.collect())
}

/// Returns only if Codex cannot be started.
pub(super) fn run(arguments: Vec<OsString>) -> CliResult {
    let dirs = Dirs::find()?;
    // A fault in our settings must not keep the user from their Codex.
    let (mut settings, broken) = Settings::salvage(&dirs);
    log::start(&dirs, &settings);
    for problem in broken
        .iter()
        .map(ToString::to_string)
        .chain(settings.problems())
    {
        eprint(format_args!("secondwind: {problem}"));
    }
    if broken.is_some() {
        // The part of the file that was not recovered may disable retries.
        settings.max_attempts = Some(0);
        eprint(format_args!(
            "secondwind: running Codex without a relay until that is corrected"
        ));
    }
    let program = codex::program()?;
    let error = match Launch::prepare(&program, arguments, &dirs, &settings) {
        Launch::Relayed(mut codex, relay) => {
            if let Some(unlisted) = &relay.unlisted {
                eprint(format_args!("secondwind: {unlisted}"));
            }
            match os::run_in_foreground(&mut codex) {
                Ok(status) => {
                    drop(relay);
                    os::exit_like(status)
                }
                Err(error) => error,
            }
        }
        Launch::Direct(mut codex, reason) => {
            if let Some(reason) = reason {
                eprint(format_args!(
                    "secondwind: running Codex without a relay: {reason}"
                ));
            }
            os::replace_with(&mut codex)
        }
    };
    let message = format!("cannot run {}: {error}", program.display());
    Err(Problem::new(Exit::Failed, message))
}
