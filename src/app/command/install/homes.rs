//! The homes of one host that the plugin has been installed in.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use super::{InstallError, at, marketplace};
use crate::app::disk::Dirs;
use crate::app::host::plugin::{Host, Profile};
use crate::os::replace_file;
use crate::store::ScopeId;

pub(super) struct Homes<'a> {
    dirs: &'a Dirs,
    profile: &'static Profile,
    /// Has a file for each home, which holds its path.
    notes: PathBuf,
}

impl<'a> Homes<'a> {
    pub(super) fn of(dirs: &'a Dirs, host: &dyn Host) -> Self {
        Self {
            dirs,
            profile: host.profile(),
            notes: marketplace(dirs, host).join("homes"),
        }
    }

    pub(super) fn note_current(&self) -> Result<(), InstallError> {
        let home = self.current();
        let home = home.to_string_lossy();
        let note = self.notes.join(ScopeId::of(&[&home]).to_string());
        replace_file(&note, |file| file.write_all(home.as_bytes())).map_err(at(&note))
    }

    /// A note alone proves nothing, since the user can delete a home or remove the plugin by hand.
    pub(super) fn with_plugin(&self) -> Vec<PathBuf> {
        let notes = fs::read_dir(&self.notes).into_iter().flatten().flatten();
        let known = notes.filter_map(|note| fs::read_to_string(note.path()).ok());
        let usual = [
            self.current(),
            self.dirs.home.join(self.profile.default_home),
        ];
        let homes: BTreeSet<_> = (known.map(PathBuf::from).chain(usual))
            .filter(|home| self.profile.has_plugin(home))
            .filter_map(|home| dunce::canonicalize(home).ok())
            .collect();
        homes.into_iter().collect()
    }

    pub(super) fn others_with_plugin(&self) -> Vec<PathBuf> {
        let current = self.current();
        let mut homes = self.with_plugin();
        homes.retain(|home| *home != current);
        homes
    }

    fn current(&self) -> PathBuf {
        let home = self.profile.home(self.dirs);
        dunce::canonicalize(&home).unwrap_or(home)
    }
}
