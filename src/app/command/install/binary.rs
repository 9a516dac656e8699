//! The installed binary, and its other names.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::{InstallError, at, remove_dir};
use crate::app::disk::Dirs;
use crate::app::host::codex::install::launcher;
use crate::os::{link_program, release_program, replace_file};

/// A link to the binary, in the directory that is most often on `PATH`.
pub fn shortcut(dirs: &Dirs) -> PathBuf {
    let name = format!("secondwind{}", env::consts::EXE_SUFFIX);
    dirs.home.join(".local/bin").join(name)
}

pub(super) fn install(dirs: &Dirs) -> Result<(), InstallError> {
    let binary = dirs.binary();
    let running = env::current_exe().map_err(at(&binary))?;
    copy_program(dirs, &running, &binary).map_err(at(&binary))?;

    let launcher = launcher(dirs);
    if cfg!(windows) {
        copy_program(dirs, &binary, &launcher).map_err(at(&launcher))?;
    } else if !is_link(dirs, &launcher) {
        link(dirs, &launcher).map_err(at(&launcher))?;
    }

    if has_package_on_path(dirs) {
        // Ahead of the package on `PATH`, the shortcut would go on running this release after an update.
        remove_shortcut(dirs)?;
    } else if cfg!(unix) {
        // It is only a convenience, and whatever already has its name stays.
        let _ = link(dirs, &shortcut(dirs));
    }
    empty_attic(dirs);
    Ok(())
}

pub(super) fn remove(dirs: &Dirs) -> Result<(), InstallError> {
    remove_shortcut(dirs)?;
    for program in [launcher(dirs), dirs.binary()] {
        release_program(&program, &attic(dirs)).map_err(at(&program))?;
    }
    empty_attic(dirs);
    remove_dir(&dirs.data)
}

fn copy_program(dirs: &Dirs, from: &Path, to: &Path) -> io::Result<()> {
    let mut source = fs::File::open(from)?;
    replace_file(to, |file| {
        io::copy(&mut source, file)?;
        file.set_permissions(source.metadata()?.permissions())?;
        release_program(to, &attic(dirs))
    })
}

fn link(dirs: &Dirs, path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().ok_or(io::ErrorKind::NotFound)?)?;
    link_program(&dirs.binary(), path)
}

fn is_link(dirs: &Dirs, path: &Path) -> bool {
    fs::read_link(path).is_ok_and(|target| target == dirs.binary())
}

fn remove_shortcut(dirs: &Dirs) -> Result<(), InstallError> {
    let shortcut = shortcut(dirs);
    if is_link(dirs, &shortcut) {
        fs::remove_file(&shortcut).map_err(at(&shortcut))?;
    }
    Ok(())
}

/// Whether npm or cargo has put a `secondwind` on `PATH`. The one that `npx` puts there does not last.
fn has_package_on_path(dirs: &Dirs) -> bool {
    let mut found = which::which_all("secondwind").into_iter().flatten();
    found.any(|program| {
        !is_link(dirs, &program)
            && program != dirs.binary()
            && !program.with_file_name("").ends_with("node_modules/.bin")
    })
}

/// Where a replaced program stays until it has stopped running.
fn attic(dirs: &Dirs) -> PathBuf {
    dirs.data.with_file_name("replaced")
}

fn empty_attic(dirs: &Dirs) {
    // A program that still runs cannot be deleted, and waits for the next time.
    for program in fs::read_dir(attic(dirs)).into_iter().flatten().flatten() {
        let _ = fs::remove_file(program.path());
    }
    let _ = fs::remove_dir(attic(dirs));
}
