//! Where Codex is installed.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::app::disk::settings::Settings;
use crate::app::disk::{Dirs, NoHome, env_path};

/// Why there is no Codex to run.
#[derive(Debug, thiserror::Error)]
pub enum NotInstalled {
    /// It is in none of the usual places.
    #[error(
        "cannot find `codex` on PATH or in the desktop app; install it with `npm install -g @openai/codex`, or set codex_path"
    )]
    Nowhere,
    /// The user's choice cannot be run.
    #[error("codex_path is {}, which is not a program; correct it or remove it", .0.display())]
    NoProgram(PathBuf),
    /// The user's choice would start secondwind again, without end.
    #[error("codex_path is {}, which is secondwind itself; give the real Codex", .0.display())]
    Launcher(PathBuf),
    /// The settings cannot be found.
    #[error(transparent)]
    NoHome(#[from] NoHome),
}

/// The real Codex: the `codex_path` setting, else the first on `PATH`, else the desktop app's.
pub fn program() -> Result<PathBuf, NotInstalled> {
    let dirs = Dirs::find()?;
    if let Some(chosen) = Settings::salvage(&dirs).0.codex_path {
        return match which::which(&chosen) {
            Ok(program) if is_launcher(&program, &dirs) => Err(NotInstalled::Launcher(chosen)),
            Ok(program) => Ok(program),
            Err(_) => Err(NotInstalled::NoProgram(chosen)),
        };
    }
    let mut on_path = which::which_all("codex").into_iter().flatten();
    on_path
        .find(|program| !is_launcher(program, &dirs))
        .or_else(|| in_macos_app(&dirs.home))
        .or_else(in_windows_app)
        .ok_or(NotInstalled::Nowhere)
}

/// Whether `program` is secondwind under Codex's name: a link to it, an installed copy, or this one.
fn is_launcher(program: &Path, dirs: &Dirs) -> bool {
    let Ok(real) = fs::canonicalize(program) else {
        return false;
    };
    real.file_stem().is_some_and(|name| name == "secondwind")
        || fs::canonicalize(&dirs.data).is_ok_and(|installed| real.starts_with(installed))
        || (env::current_exe().and_then(fs::canonicalize)).is_ok_and(|own| own == real)
}

/// The app has had two names, and has moved its Codex once.
fn in_macos_app(home: &Path) -> Option<PathBuf> {
    [Path::new("/"), home]
        .into_iter()
        .flat_map(|root| ["ChatGPT", "Codex"].map(|app| (root, app)))
        .map(|(root, app)| root.join(format!("Applications/{app}.app/Contents/Resources")))
        .flat_map(|resources| ["codex-cli/bin/codex", "codex"].map(|file| resources.join(file)))
        .find(|program| program.is_file())
}

/// Each update of the app unpacks its Codex into a new directory, so the newest is the one in use.
fn in_windows_app() -> Option<PathBuf> {
    let bin = env_path("LOCALAPPDATA")?.join("OpenAI/Codex/bin");
    let versions = fs::read_dir(&bin).ok()?.flatten().map(|entry| entry.path());
    (versions.chain([bin]).map(|dir| dir.join("codex.exe")))
        .filter_map(|program| Some((program.metadata().ok()?.modified().ok()?, program)))
        .max()
        .map(|(_, program)| program)
}
