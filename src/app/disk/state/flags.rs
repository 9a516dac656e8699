//! Flags as empty files, so that reading one costs one system call.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use super::State;
use crate::app::session::{Flag, Flags};
use crate::os::{create_private_dir, remove_older_than};
use crate::store::ScopeId;

pub(super) const DIRECTORY: &str = "flags";

/// Kept apart from the other flags, since a pause never expires.
const PAUSES: &str = "paused";

/// Longer than any record lasts. An older flag was left by a process that was killed.
pub(super) const AGE_MAX: Duration = Duration::from_hours(31 * 24);

impl Flags for State<'_> {
    fn raise(&self, id: ScopeId, flag: Flag) -> io::Result<()> {
        if flag == Flag::Known {
            self.create()?;
            remove_older_than(&self.dir.join(DIRECTORY), AGE_MAX);
        }
        let path = self.flag(id, flag);
        path.parent().map_or(Ok(()), create_private_dir)?;
        fs::write(path, "")
    }

    fn lower(&self, id: ScopeId, flag: Flag) -> bool {
        fs::remove_file(self.flag(id, flag)).is_ok()
    }

    fn is_up(&self, id: ScopeId, flag: Flag) -> bool {
        self.flag(id, flag).exists()
    }
}

impl State<'_> {
    /// The sessions that are paused. [`ScopeId::default`] stands for all.
    pub fn pauses(&self) -> Vec<ScopeId> {
        let entries = fs::read_dir(self.shared.join(PAUSES))
            .into_iter()
            .flatten()
            .flatten();
        let id = |entry: fs::DirEntry| {
            let (name, mut id) = (entry.file_name().into_string().ok()?, ScopeId::default());
            for (byte, at) in id.0.iter_mut().zip((0..).step_by(2)) {
                *byte = u8::from_str_radix(name.get(at..at + 2)?, 16).ok()?;
            }
            Some(id)
        };
        entries.filter_map(id).collect()
    }

    fn flag(&self, id: ScopeId, flag: Flag) -> PathBuf {
        let (dir, suffix) = match flag {
            Flag::Known => (&self.dir, "known"),
            Flag::Failing => (&self.dir, "failing"),
            Flag::Goal => (&self.dir, "goal"),
            Flag::Addressed => (&self.dir, "addressed"),
            Flag::Ahead => (&self.dir, "ahead"),
            Flag::Compacting => (&self.dir, "compacting"),
            Flag::Recalled => (&self.dir, "recalled"),
            Flag::Superseded => (&self.dir, "superseded"),
            Flag::Comparing => (&self.dir, "comparing"),
            Flag::Unrecorded => (&self.dir, "unrecorded"),
            Flag::Switched => (&self.dir, "switched"),
            Flag::Steered => (&self.dir, "steered"),
            Flag::Queued => (&self.dir, "queued"),
            Flag::ForParent => (&self.dir, "for-parent"),
            Flag::ChildStopped => (&self.dir, "child-stopped"),
            Flag::Down => (&self.shared, "down"),
            Flag::Paused => return self.shared.join(PAUSES).join(id.to_string()),
        };
        dir.join(DIRECTORY).join(format!("{id}.{suffix}"))
    }
}
