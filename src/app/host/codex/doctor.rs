//! Checks Codex, its hooks and its daemon.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use super::JOB_VARIABLE;
use super::hooks::{self, Hook};
use super::install::{Codex, home};
use super::protocol::{ServerDiagnostics, schema};
use super::rpc::Client;
use crate::app::disk::Dirs;
use crate::app::disk::settings::{Settings, variable_name};
use crate::app::host::plugin::{Checks, Host, MARKETPLACE, fault_in_copy};
use crate::os::{environment_of, run};

/// The release that our protocol types were made for, and that the tests run.
pub const MEASURED_VERSION: &str = "0.182.0";
/// The first release that tells a hook of a failed request.
const OLDEST_COVERED: &str = "0.165";
const UPGRADE: &str = "run `npm install -g @openai/codex`";
const INSTALL: &str = "run `secondwind install`";

/// Retrying that a variable in the daemon's environment has switched off.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "Codex's daemon was started with {variable}, so nothing is retried in its sessions; {}",
    Self::FIX
)]
pub struct OffInDaemon {
    /// The variable, as `NAME=value`.
    pub variable: String,
}

impl OffInDaemon {
    const FIX: &str = "unset it, and run `codex app-server daemon restart`";

    /// Looks at the running daemon, whose hooks get the environment that it started with.
    pub fn find(dirs: &Dirs) -> Option<Self> {
        Self::behind(&mut Client::daemon(&home(dirs)).ok()?)
    }

    fn behind(daemon: &mut Client) -> Option<Self> {
        let environment = environment_of(daemon.request(&ServerDiagnostics {}).ok()?.process.id)?;
        let settings = Settings::from_variables(&|name| environment.get(name).cloned());
        let name = if settings.is_off() {
            variable_name("max_attempts")
        } else if settings.patience.is_zero() {
            variable_name("patience")
        } else {
            JOB_VARIABLE.to_owned()
        };
        let variable = format!("{name}={}", environment.get(&name)?);
        Some(Self { variable })
    }
}

pub(super) fn examine(dirs: &Dirs, wanted: bool, checks: &mut Checks) {
    let found = super::program().map_err(|error| error.to_string());
    let found = found.and_then(|codex| match run(Command::new(&codex).arg("--version")) {
        Ok(banner) => Ok((codex, banner)),
        Err(error) => Err(format!("{error}; {UPGRADE}")),
    });
    let (codex, banner) = match found {
        Ok(found) => found,
        Err(_) if !wanted => {
            return checks.fine("codex", "not found; only review and exec need it");
        }
        Err(remedy) => return checks.fault("codex", "there is no working Codex", remedy),
    };
    check_version(
        &codex,
        banner.split_whitespace().last().unwrap_or_default(),
        checks,
    );
    if !wanted {
        return checks.fine("plugin", "not in Codex; `secondwind install` adds it");
    }
    if let Some(feature) = disabled_feature(&codex) {
        let finding = format!("Codex's {feature} feature is off, so the plugin cannot run");
        checks.fault(
            "hooks",
            finding,
            format!("run `codex features enable {feature}`"),
        );
    } else {
        check_hooks(&codex, dirs, checks);
    }
    check_daemon(dirs, checks);
}

/// A feature that the plugin needs and the user has switched off.
pub(super) fn disabled_feature(codex: &Path) -> Option<&'static str> {
    // Each line is a feature's name, its stage, and whether it is on.
    let listing = run(&mut Codex.profile().command(codex, &["features", "list"])).ok()?;
    ["plugins", "hooks"].into_iter().find(|feature| {
        listing.lines().any(|line| {
            let mut words = line.split_whitespace();
            words.next() == Some(feature) && words.next_back() == Some("false")
        })
    })
}

fn check_version(codex: &Path, version: &str, checks: &mut Checks) {
    let is_newer = numbers(version).gt(numbers(MEASURED_VERSION));
    if numbers(version).lt(numbers(OLDEST_COVERED)) {
        let finding = "hides failed requests from hooks, so only errors sent as text are retried";
        return checks.fault("codex", format!("{version} {finding}"), UPGRADE);
    }
    let finding = "capacity errors, rate limits, server errors and cut streams are covered";
    checks.fine("codex", format!("{version}; {finding}"));

    let misfit = schema::complaint(&mut Command::new(codex), is_newer)
        .unwrap_or_else(|error| Some(format!("its schema cannot be read: {error}")));
    if let Some(misfit) = misfit {
        let fix = if is_newer {
            format!("update secondwind, or run `npm install -g @openai/codex@{MEASURED_VERSION}`")
        } else {
            UPGRADE.to_owned()
        };
        let finding =
            format!("this Codex does not fit secondwind, so some recovery may fail: {misfit}");
        checks.fault("protocol", finding, fix);
    }
}

fn numbers(version: &str) -> impl Iterator<Item = u32> {
    version
        .split(['.', '-'])
        .map_while(|part| part.parse().ok())
}

fn check_hooks(codex: &Path, dirs: &Dirs, checks: &mut Checks) {
    let listing = Client::spawn(&mut Command::new(codex)).and_then(|mut it| hooks::list(&mut it));
    let hooks = match listing {
        Ok(hooks) => hooks,
        Err(error) => return checks.fault("plugin", error.to_string(), "run `codex doctor`"),
    };
    let (ours, others): (Vec<_>, Vec<_>) = hooks.into_iter().partition(|hook| {
        let name = hook.plugin_id.as_ref().and_then(|id| id.split_once('@'));
        name.is_some_and(|(name, _)| name == MARKETPLACE)
    });
    match ours
        .first()
        .and_then(|it| it.source_path.ancestors().nth(2))
    {
        None => checks.fault("plugin", "not installed, or switched off", INSTALL),
        Some(root) => {
            match fault_in_copy(&Codex, dirs, root) {
                Some(fault) => checks.fault("plugin", fault, INSTALL),
                None => checks.fine("plugin", "installed"),
            }
            check_trust(&ours, checks);
        }
    }
    for rival in rivals(&others) {
        checks.fault(
            "rivals",
            format!("{rival} looks like another retry hook, and both would continue a turn"),
            "remove it (`codex plugin remove NAME`), or switch it off in /hooks",
        );
    }
}

fn check_trust(hooks: &[Hook], checks: &mut Checks) {
    let skipped: Vec<_> = (hooks.iter().filter(|hook| !hook.runs()))
        .map(|hook| hook.event_name.as_str())
        .collect();
    let which = match skipped.len() {
        0 => return checks.fine("hooks", "trusted"),
        count if count == hooks.len() => "them".to_owned(),
        _ => skipped.join(", "),
    };
    let finding = format!("not trusted or switched off, so Codex skips {which}");
    checks.fault("hooks", finding, "start `codex` and trust them in /hooks");
}

/// The plugins and files whose hooks hear of failures and have a name that suggests retrying.
fn rivals(hooks: &[Hook]) -> BTreeSet<String> {
    const TELLTALES: [&str; 4] = ["retry", "auto-resume", "auto-continue", "secondwind"];
    let is_rival = |hook: &&Hook| {
        let names = [&hook.plugin_id, &hook.command].into_iter().flatten();
        hook.enabled
            && matches!(hook.event_name.as_str(), "stop" | "postModelRequest")
            && (names.map(|name| name.to_lowercase()))
                .any(|name| TELLTALES.iter().any(|word| name.contains(word)))
    };
    let source = |hook: &Hook| {
        (hook.plugin_id.clone()).unwrap_or_else(|| hook.source_path.display().to_string())
    };
    hooks.iter().filter(is_rival).map(source).collect()
}

fn check_daemon(dirs: &Dirs, checks: &mut Checks) {
    match Client::daemon(&home(dirs)).map(|mut daemon| OffInDaemon::behind(&mut daemon)) {
        Ok(None) => checks.fine("daemon", "running; most failures in its sessions go on in the same turn"),
        Ok(Some(OffInDaemon { variable })) => checks.fault(
            "daemon",
            format!("it was started with {variable}, so nothing is retried in its sessions"),
            OffInDaemon::FIX,
        ),
        Err(_) => checks.fine(
            "daemon",
            "not running; a plain `codex` starts it. Off it, the work goes on in a new turn, for a person only",
        ),
    }
}
