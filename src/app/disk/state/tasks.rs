//! The task index as one file for each budget, so that an empty index costs one directory read.

use std::path::PathBuf;
use std::{fs, io};

use super::State;
use super::flags::AGE_MAX;
use crate::app::session::{IndexedTask, TaskIndex};
use crate::os::{remove_older_than, replace_file};
use crate::store::ScopeId;

const DIRECTORY: &str = "tasks";

impl TaskIndex for State<'_> {
    fn insert(&self, task: &IndexedTask) -> io::Result<()> {
        remove_older_than(&self.dir.join(DIRECTORY), AGE_MAX);
        replace_file(&self.get_task_path(task.scope()), |file| {
            io::Write::write_all(file, &serde_json::to_vec(task)?)
        })
    }

    fn remove(&self, scope: ScopeId) {
        // A stale entry is harmless, since its budget has no pending retry to cancel.
        let _ = fs::remove_file(self.get_task_path(scope));
    }

    fn list(&self) -> Vec<IndexedTask> {
        let entries = fs::read_dir(self.dir.join(DIRECTORY)).into_iter().flatten();
        (entries.flatten())
            .filter_map(|entry| serde_json::from_slice(&fs::read(entry.path()).ok()?).ok())
            .collect()
    }
}

impl State<'_> {
    fn get_task_path(&self, scope: ScopeId) -> PathBuf {
        self.dir.join(DIRECTORY).join(scope.to_string())
    }
}
