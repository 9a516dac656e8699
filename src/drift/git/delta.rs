//! Lists the paths that differ between commits, the index and the working tree.
//!
//! Only plumbing commands are used: `git diff` obeys display settings and may rewrite the index.

use std::thread;

use super::GitRepository;
use super::command::{Git, join_thread};
use super::files::Node;
use super::status::{self, Kind, Listed, Scan, Status, malformed_output_error};
use crate::drift::{CommitId, ReadError, Repository};
use crate::os::{self, path_from_git};

pub(super) const FILE_MODE: u32 = 0o100_644;
pub(super) const EXECUTABLE_MODE: u32 = 0o100_755;
pub(super) const LINK_MODE: u32 = 0o120_000;
pub(super) const SUBMODULE_MODE: u32 = 0o160_000;

/// The last option overrides `ignore = all` in `.gitmodules`.
const RAW_FORMAT: [&str; 4] = ["--raw", "-z", "--no-abbrev", "--ignore-submodules=none"];

/// One version of a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) path: Vec<u8>,
    pub(super) mode: u32,
    /// `None` for a file in the working tree.
    pub(super) object_id: Option<String>,
}

/// The difference at one path. At least one side exists.
#[derive(Debug)]
pub(super) struct Delta {
    pub(super) old: Option<Entry>,
    pub(super) new: Option<Entry>,
}

/// What differs between the index and the working tree.
#[derive(Default)]
pub(super) struct Unstaged {
    pub(super) deltas: Vec<Delta>,
    /// The submodules that are checked out, and the untracked repositories.
    pub(super) repositories: Vec<Listed>,
    /// Whether the index differs from HEAD too.
    pub(super) has_staged_changes: bool,
}

impl Entry {
    /// `None` if `mode` is zero, which is how git prints an absent side.
    fn parse(path: &[u8], mode: &str, object_id: Option<&str>) -> Option<Self> {
        Some(Self {
            path: path.to_owned(),
            mode: u32::from_str_radix(mode, 8)
                .ok()
                .filter(|mode| *mode != 0)?,
            object_id: object_id.map(str::to_owned),
        })
    }

    pub(super) const fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE_MODE
    }

    pub(super) const fn is_regular_file(&self) -> bool {
        !matches!(self.mode, SUBMODULE_MODE | LINK_MODE)
    }
}

impl Delta {
    pub(super) fn old_path(&self) -> &[u8] {
        let entry = self.old.as_ref().or(self.new.as_ref());
        entry.map_or(&[], |entry| &entry.path)
    }

    pub(super) fn new_path(&self) -> &[u8] {
        let entry = self.new.as_ref().or(self.old.as_ref());
        entry.map_or(&[], |entry| &entry.path)
    }
}

/// What to do about a path with an unresolved merge conflict.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unmerged {
    Skip,
    Fail,
}

impl GitRepository {
    /// The deltas from the commit `old` to the commit `new`. `None` is the empty tree.
    pub(super) fn list_committed(
        &self,
        old: Option<&CommitId>,
        new: Option<&CommitId>,
        options: &[&str],
    ) -> Result<Vec<Delta>, ReadError> {
        let trees = [self.get_tree_name(old)?, self.get_tree_name(new)?];
        let git = self.git("diff-tree").args(["-r"]).args(options);
        list_raw(git.args(RAW_FORMAT).args(trees), Unmerged::Fail)
    }

    /// The deltas from `head` to the index that `git`, a `diff-index` command, reads.
    pub(super) fn list_staged(
        &self,
        git: Git,
        head: Option<&CommitId>,
        unmerged: Unmerged,
    ) -> Result<Vec<Delta>, ReadError> {
        let git = git.args(["--cached", "--ita-invisible-in-index"]);
        let git = git.args(RAW_FORMAT).args([self.get_tree_name(head)?]);
        list_raw(git, unmerged)
    }

    pub(super) fn list_unstaged(&self) -> Result<Unstaged, ReadError> {
        let scan = self
            .replace_last_scan(None)
            .map_or_else(|| self.scan_files(), Ok)?;
        let mut unstaged = Unstaged::default();
        for change in Status::parse(&scan.status)?.changes {
            unstaged.has_staged_changes |= !change.state.starts_with(b"1 .");
            self.add_modified(&change, &mut unstaged)?;
        }
        for listed in (scan.listed.into_iter()).filter(|listed| listed.kind != Kind::Unwatched) {
            let mode = match Node::at(&self.root.join(path_from_git(&listed.path)))? {
                Node::Repository => {
                    unstaged.repositories.push(listed);
                    continue;
                }
                _ if listed.kind == Kind::Submodule => continue,
                Node::Absent | Node::Directory | Node::Special => continue,
                Node::Link => LINK_MODE,
                Node::File(metadata) if os::mode(&metadata) & 0o100 != 0 => EXECUTABLE_MODE,
                Node::File(_) => FILE_MODE,
            };
            let new = Some(Entry {
                path: listed.path,
                mode,
                object_id: None,
            });
            unstaged.deltas.push(Delta { old: None, new });
        }
        Ok(unstaged)
    }

    fn scan_files(&self) -> Result<Scan, ReadError> {
        thread::scope(|scope| {
            let kinds = &[Kind::Untracked, Kind::Submodule];
            let listed = scope.spawn(|| status::list(&self.root, kinds));
            let status = status::run_status(self.git("status"), &self.root, self.nesting)?;
            let listed = join_thread(listed)?;
            Ok(Scan { status, listed })
        })
    }

    fn add_modified(
        &self,
        change: &status::Change<'_>,
        unstaged: &mut Unstaged,
    ) -> Result<(), ReadError> {
        let state = String::from_utf8_lossy(change.state);
        let (old_mode, object_id, new_mode) = match state.split(' ').collect::<Vec<_>>()[..] {
            ["1", letters, ..] if letters.ends_with('.') => return Ok(()),
            // A conflict is compared with stage 2, which is HEAD's version.
            ["1", _, _, _, old_mode, new_mode, _, object_id]
            | ["u", _, _, _, old_mode, _, new_mode, _, object_id, _] => {
                (old_mode, object_id, new_mode)
            }
            _ => return Err(malformed_output_error("status")),
        };
        let old = Entry::parse(change.path, old_mode, Some(object_id));
        let mut new = Entry::parse(change.path, new_mode, None);
        if let Some(entry) = new.as_mut().filter(|entry| entry.is_submodule()) {
            let was_submodule = old.as_ref().is_some_and(Entry::is_submodule);
            let kind = if was_submodule {
                Kind::Submodule
            } else {
                Kind::Untracked
            };
            let path = change.path.to_owned();
            let head = match self.open_nested(&path, kind)? {
                Some(nested) => nested.resolve("HEAD")?,
                None => return Ok(()),
            };
            entry.object_id = head.map(|id| id.to_string());
            new.take_if(|entry| entry.object_id.is_none());
            unstaged.repositories.push(Listed { kind, path });
        }
        if old != new {
            unstaged.deltas.push(Delta { old, new });
        }
        Ok(())
    }

    fn get_tree_name(&self, commit: Option<&CommitId>) -> Result<String, ReadError> {
        if let Some(commit) = commit {
            return Ok(commit.to_string());
        }
        let empty_tree = self.git("hash-object").args(["-t", "tree", "--stdin"]);
        Ok(String::from_utf8_lossy(&empty_tree.read_line()?).into_owned())
    }
}

fn list_raw(git: Git, unmerged: Unmerged) -> Result<Vec<Delta>, ReadError> {
    let command = git.name();
    let output = git.args(["--"]).output()?;
    let mut fields =
        status::split_records(&output).ok_or_else(|| malformed_output_error(command))?;
    let mut deltas = Vec::new();
    while let Some(record) = fields.next() {
        let record = String::from_utf8_lossy(record);
        let words: Vec<_> = record.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, letter] = words[..] else {
            return Err(malformed_output_error(command));
        };
        let mut next_path = || fields.next().and_then(status::validate_relative_path);
        let old_path = next_path().ok_or_else(|| malformed_output_error(command))?;
        let new_path = match letter.chars().next() {
            Some('R' | 'C') => next_path().ok_or_else(|| malformed_output_error(command))?,
            Some('U') if unmerged == Unmerged::Skip => continue,
            Some('U') => {
                let path = String::from_utf8_lossy(old_path);
                let message = format!("{path:?} is unmerged; resolve the conflict and stage it");
                return Err(ReadError::Git { command, message });
            }
            _ => old_path,
        };
        deltas.push(Delta {
            old: Entry::parse(old_path, old_mode, Some(old_id)),
            new: Entry::parse(new_path, new_mode, Some(new_id)),
        });
    }
    Ok(deltas)
}
