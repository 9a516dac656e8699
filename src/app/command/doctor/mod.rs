//! Checks an installation, and says how to fix what is wrong with it.

mod local;

use serde::Serialize;

use super::install::{DEFAULT_HOST, HOSTS};
use crate::app::disk::Dirs;
use crate::app::disk::settings::{Origin, Settings};
use crate::app::host::plugin::{Checks, Host};

/// The result of every check.
#[derive(Debug, Serialize)]
pub struct Checkup {
    /// Whether nothing needs fixing.
    pub ok: bool,
    /// What was found.
    pub checks: Checks,
    /// Each setting, and where it comes from.
    pub settings: Vec<Origin>,
}

impl Checkup {
    /// Runs every check.
    pub fn gather(dirs: &Dirs) -> Self {
        let mut checks = Checks::default();
        let has_plugin = |host: &dyn Host| host.profile().has_plugin(&host.profile().home(dirs));
        let is_nowhere = !HOSTS.into_iter().any(has_plugin);
        for host in HOSTS {
            let is_default = host.profile().name == DEFAULT_HOST.profile().name;
            host.examine(
                dirs,
                has_plugin(host) || (is_nowhere && is_default),
                &mut checks,
            );
        }

        let (settings, error) = Settings::salvage(dirs);
        match error {
            Some(error) => checks.fault(
                "settings",
                "the file cannot be used, so nothing is retried",
                error.to_string(),
            ),
            None => local::check_settings(dirs, &settings, &mut checks),
        }
        local::check_pauses(dirs, &settings, &mut checks);
        local::check_state(dirs, &settings, &mut checks);
        Self {
            ok: checks.0.iter().all(|check| check.fix.is_none()),
            checks,
            settings: settings.origins,
        }
    }
}
