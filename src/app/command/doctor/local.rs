//! Checks our own files: settings, pauses and state.

use crate::app::command::status::{Control, Whose};
use crate::app::disk::Dirs;
use crate::app::disk::settings::Settings;
use crate::app::disk::state::State;
use crate::app::host::plugin::Checks;
use crate::classify::Pattern;

pub(super) fn check_settings(dirs: &Dirs, settings: &Settings, checks: &mut Checks) {
    checks.fine("settings", dirs.settings_file().display().to_string());
    let mut fault = |finding: &str, fix: &str| checks.fault("settings", finding, fix);
    for origin in &settings.origins {
        if let Some(problem) = &origin.problem {
            fault(&origin.place(), problem);
        }
    }
    for (class, regex) in &settings.patterns {
        if let Err(error) = Pattern::new(*class, regex) {
            fault(
                "a pattern is invalid, so nothing is retried",
                &error.to_string(),
            );
        }
    }
    if settings.is_off() {
        fault(
            "max_attempts is 0, so nothing is retried",
            "remove it to turn retrying on",
        );
    }
    if let Some(program) = settings.notify.first()
        && which::which(program).is_err()
    {
        fault(
            &format!("the notify program {program:?} is not found"),
            "give its full path",
        );
    }
    if settings.log {
        checks.fine("log", dirs.log_file().display().to_string());
    }
}

pub(super) fn check_pauses(dirs: &Dirs, settings: &Settings, checks: &mut Checks) {
    let (sessions, is_all_paused) = Control { dirs, settings }.pauses();
    if is_all_paused {
        checks.fault(
            "pause",
            "recovery is paused in all sessions",
            "run `secondwind unpause`",
        );
    }
    for Whose { id, .. } in sessions {
        let fix = format!("run `secondwind unpause {id}`");
        checks.fault("pause", format!("recovery is paused in session {id}"), fix);
    }
}

pub(super) fn check_state(dirs: &Dirs, settings: &Settings, checks: &mut Checks) {
    for state in State::all(dirs, settings) {
        let dir = state.dir().display();
        let writable = tempfile::tempfile_in(state.dir()).map_err(|error| error.to_string());
        match writable.and_then(|_| state.store.records().map_err(|error| error.to_string())) {
            Ok(_) if state.store.path().exists() => checks.fine("state", dir.to_string()),
            Ok(_) => {}
            Err(error) => checks.fault(
                "state",
                format!("{dir}: {error}"),
                "make it usable, or set state_dir to another directory",
            ),
        }
    }
}
