//! Puts the binary somewhere stable, and registers the plugin through the host's own commands.

mod binary;
mod homes;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

pub use binary::shortcut;

use self::homes::Homes;
use super::status::Overview;
use crate::app::disk::Dirs;
use crate::app::disk::settings::Settings;
use crate::app::host::claude::install::Claude;
use crate::app::host::codex::install::Codex;
use crate::app::host::plugin::{Host, MARKETPLACE, PLUGIN_ID, installed_files};
use crate::os::{replace_file, run};

/// Every host.
pub const HOSTS: [&dyn Host; 2] = [&Codex, &Claude];
/// The host that is meant when none is named.
pub const DEFAULT_HOST: &dyn Host = HOSTS[0];

/// Why installing or uninstalling stopped. Running it again is always safe.
#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    /// A file could not be written or removed.
    #[error("cannot change {}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// The cause.
        cause: io::Error,
    },
    /// The host is missing, or its plugin command failed.
    #[error(transparent)]
    Host(io::Error),
    /// The host is set up to run no such plugin.
    #[error("{0}, then install again")]
    Obstacle(String),
}

/// How much `install` brought up to date.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Installed {
    /// The binary and the plugin.
    Everything,
    /// Only the binary: new plugin files would have stopped the hooks of a turn that is waiting.
    BinaryOnly,
}

/// Installs the running binary and its plugin in the current home of `host`, or brings them up to date.
pub fn install(dirs: &Dirs, host: &dyn Host) -> Result<Installed, InstallError> {
    let program = host.program().map_err(InstallError::Host)?;
    if let Some(obstacle) = host.obstacle(&program) {
        return Err(InstallError::Obstacle(obstacle));
    }
    let files = installed_files(host, &dirs.binary())
        .ok_or_else(|| at(&dirs.binary())(io::Error::other("a host cannot run this path")))?;
    binary::install(dirs)?;
    let marketplace = marketplace(dirs, host);
    Homes::of(dirs, host).note_current()?;
    let differs = |(path, content): &(&str, String)| {
        fs::read_to_string(marketplace.join(path)).is_ok_and(|old| old != *content)
    };
    let profile = host.profile();
    if profile.distrusts_changes
        && profile.has_plugin(&profile.home(dirs))
        && files.iter().any(differs)
        && is_any_retry_waiting(dirs)
    {
        return Ok(Installed::BinaryOnly);
    }
    for (path, content) in files {
        let path = marketplace.join(path);
        replace_file(&path, |file| file.write_all(content.as_bytes())).map_err(at(&path))?;
    }
    register(dirs, host, &program).map_err(InstallError::Host)?;
    Ok(Installed::Everything)
}

/// Removes the plugin from the current home of `host`. Settings and job records stay.
///
/// Every home runs the same binary, so it goes with the last. Returns the homes that still need it.
pub fn uninstall(dirs: &Dirs, host: &dyn Host) -> Result<Vec<PathBuf>, InstallError> {
    // With the host gone there is nothing to unregister, and the files can still go.
    if let Ok(program) = host.program() {
        unregister(dirs, host, &program).map_err(InstallError::Host)?;
    }
    let mut users = Homes::of(dirs, host).others_with_plugin();
    if users.is_empty() {
        remove_dir(&marketplace(dirs, host))?;
    }
    for other in HOSTS
        .into_iter()
        .filter(|it| it.profile().name != host.profile().name)
    {
        users.extend(Homes::of(dirs, other).with_plugin());
    }
    if users.is_empty() {
        binary::remove(dirs)?;
    }
    Ok(users)
}

fn is_any_retry_waiting(dirs: &Dirs) -> bool {
    let (settings, _) = Settings::salvage(dirs);
    !Overview::gather(dirs, &settings).retries.is_empty()
}

fn register(dirs: &Dirs, host: &dyn Host, program: &Path) -> io::Result<()> {
    let plugin = |arguments: &[&str]| plugin_command(host, program, arguments);
    let add_marketplace = || run(plugin(&["marketplace", "add"]).arg(marketplace(dirs, host)));
    if let Err(refusal) = add_marketplace() {
        // The name is taken when the repository itself was added as a marketplace.
        run(&mut plugin(&["marketplace", "remove", MARKETPLACE])).map_err(|_| refusal)?;
        add_marketplace()?;
    }
    run(&mut plugin(&[host.profile().add_command, PLUGIN_ID])).map(drop)
}

fn unregister(dirs: &Dirs, host: &dyn Host, program: &Path) -> io::Result<()> {
    let plugin = |arguments: &[&str]| run(&mut plugin_command(host, program, arguments));
    // A host may refuse to remove what it does not have, so the outcome is judged at the end.
    let removed = plugin(&["remove", PLUGIN_ID]);
    let marketplaces = plugin(&["marketplace", "list"])?;
    if marketplaces.split_whitespace().any(|it| it == MARKETPLACE) {
        plugin(&["marketplace", "remove", MARKETPLACE])?;
    }
    if host.profile().has_plugin(&host.profile().home(dirs)) {
        removed?;
    }
    Ok(())
}

fn plugin_command(host: &dyn Host, program: &Path, arguments: &[&str]) -> Command {
    host.profile()
        .command(program, &[&["plugin"], arguments].concat())
}

/// The directory from which `host` takes the plugin.
fn marketplace(dirs: &Dirs, host: &dyn Host) -> PathBuf {
    dirs.data.join(host.profile().name)
}

fn remove_dir(path: &Path) -> Result<(), InstallError> {
    match fs::remove_dir_all(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(at(path)(cause)),
        _ => Ok(()),
    }
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> InstallError {
    move |cause| InstallError::File {
        path: path.to_owned(),
        cause,
    }
}
