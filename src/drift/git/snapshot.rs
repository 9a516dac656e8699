//! A frozen copy of a working tree, with a repository of its own.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use super::command::{Git, join_thread};
use super::files::{self, Node, map_in_parallel};
use super::nesting::Nesting;
use super::status::{self, Kind, Listed, Status};
use super::{GitRepository, git_dir};
use crate::drift::{CommitId, Error, Freeze, ReadError, Repository, UsageError};
use crate::os::{self, path_from_git};

/// How many files of one directory a thread takes at a time.
const BATCH_SIZE: usize = 256;

impl Freeze for GitRepository {
    fn freeze(
        &self,
        directory: &Path,
        confirm: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        self.create_snapshot(Source::WorkingTree, directory, confirm)
    }

    fn freeze_at(
        &self,
        commit: &CommitId,
        directory: &Path,
        confirm: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        self.create_snapshot(Source::Commit(commit), directory, confirm)
    }

    fn freeze_staged(
        &self,
        directory: &Path,
        confirm: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        self.create_snapshot(Source::Index, directory, confirm)
    }
}

/// Where the files of a snapshot come from.
#[derive(Clone, Copy)]
enum Source<'a> {
    WorkingTree,
    Commit(&'a CommitId),
    Index,
}

impl GitRepository {
    fn create_snapshot(
        &self,
        source: Source<'_>,
        directory: &Path,
        confirm: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let parent = directory.parent().unwrap_or(directory);
        fs::create_dir_all(parent).map_err(to_copy_error(parent))?;
        os::private_dir()
            .create(directory)
            .map_err(to_copy_error(directory))?;
        self.populate_snapshot(source, directory, confirm)
            .inspect_err(|_| {
                // The original error is more informative than a cleanup failure.
                let _ = fs::remove_dir_all(directory);
            })
    }

    fn populate_snapshot(
        &self,
        source: Source<'_>,
        directory: &Path,
        confirm: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let root = dunce::canonicalize(directory).map_err(to_copy_error(directory))?;
        if root.starts_with(&self.root) && !root.starts_with(self.root.join(".git")) {
            let ignored = self.git("check-ignore").args(["--quiet", "--"]);
            if ignored.args([&root]).read_optional_output()?.is_none() {
                return Err(UsageError::SnapshotInsideRepository(root).into());
            }
        }
        let copier = Copier {
            top: self,
            from: &self.root,
            to: &root,
            commit: None,
            nesting: Nesting::default(),
        };
        let result = match source {
            Source::WorkingTree => copier.copy_repository(),
            Source::Commit(commit) => {
                let commit = Some(commit);
                Copier { commit, ..copier }.copy_repository()
            }
            Source::Index => copier.check_out_index(),
        };
        // Drift takes precedence: a file deleted during the copy is drift, not an I/O error.
        confirm()?;
        result?;
        Ok(Self {
            outputs: self.outputs.clone(),
            is_snapshot: true,
            ..Self::at(root)
        })
    }
}

/// Copies one repository, and those inside it.
struct Copier<'a> {
    top: &'a GitRepository,
    from: &'a Path,
    to: &'a Path,
    /// The commit whose files the copy ends with, in place of the working tree's.
    commit: Option<&'a CommitId>,
    nesting: Nesting,
}

impl Copier<'_> {
    fn copy_repository(&self) -> Result<(), ReadError> {
        if let Some(commit) = self.commit {
            // This makes a partial clone fetch the commit's files. The copy has no remote.
            let compared = [
                "--shortstat",
                "--no-textconv",
                "HEAD",
                commit.as_str(),
                "--",
            ];
            Git::new(self.from, "diff-tree").args(compared).output()?;
        }
        let (status, listed) = thread::scope(|scope| {
            let status = scope.spawn(|| status::status(self.from, self.nesting));
            let listed = git_dir::copy(self.from, self.to).and_then(|()| self.list());
            (join_thread(status), listed)
        });
        let (status, listed) = (status?, listed?);
        let changes = Status::parse(&status)?.changes;
        let dirty = changes.iter().map(|change| change.path).collect();

        let directories =
            listed.chunk_by(|a, b| get_parent_directory(a) == get_parent_directory(b));
        let batches: Vec<_> = directories.flat_map(|all| all.chunks(BATCH_SIZE)).collect();
        let links = map_in_parallel(&batches, |batch| self.copy_non_links(batch, &dirty))?;
        // Links come last, so that nothing can be written through one.
        for link in links.iter().flatten() {
            let copy = self.to.join(link);
            os::copy_link(&self.from.join(link), &copy).map_err(to_copy_error(&copy))?;
        }

        if let Some(commit) = self.commit {
            let reset = ["--hard", "--quiet", "--no-recurse-submodules"];
            let git = self.git("reset")?.args(reset);
            git.args([commit.as_str(), "--"]).output()?;
        } else if links.iter().any(|batch| !batch.is_empty()) {
            // A copied link has a new mtime, so plumbing commands report it as changed.
            let refresh = ["-q", "--unmerged", "--ignore-submodules", "--refresh"];
            self.git("update-index")?
                .args(refresh)
                .read_optional_output()?;
        }
        Ok(())
    }

    /// Checks out the index in an empty copy, so that no unstaged content is ever written there.
    fn check_out_index(&self) -> Result<(), ReadError> {
        git_dir::copy(self.from, self.to)?;
        let index = self.to.join(".git/index");
        if let Some(original) = &self.top.index_file {
            files::ignore_not_found(fs::copy(original, &index)).map_err(to_copy_error(&index))?;
        }
        // A new index has no intent-to-add entries, and no flags that would skip a file.
        let tree = self.git("write-tree")?.args(["--missing-ok"]).read_line()?;
        files::ignore_not_found(fs::remove_file(&index)).map_err(to_copy_error(&index))?;
        let checkout = ["--reset", "-u", "--no-recurse-submodules"];
        let git = self.git("read-tree")?.args(checkout);
        git.args([path_from_git(&tree)]).output()?;

        for listed in status::list(self.to, &[Kind::Submodule])? {
            let path = path_from_git(&listed.path);
            let mut entry = OsString::from(":0:");
            entry.push(&path);
            if let Some(submodule) = self.top.open_nested(&listed.path, listed.kind)?
                && let Some(id) = self
                    .git("rev-parse")?
                    .args([entry])
                    .read_optional_output()?
                && let Some(commit) = submodule.resolve(&id)?
            {
                let copy = self.to.join(path);
                create_dir(&copy)?;
                let copier = Copier {
                    top: self.top,
                    from: &submodule.root,
                    to: &copy,
                    commit: Some(&commit),
                    nesting: submodule.nesting,
                };
                copier.copy_repository()?;
            }
        }
        Ok(())
    }

    fn git(&self, command: &'static str) -> Result<Git, ReadError> {
        let git = Git::in_snapshot(self.to, command);
        self.nesting.restrict_untrusted(self.to, git)
    }

    fn list(&self) -> Result<Vec<Listed>, ReadError> {
        let kinds: &[_] = match self.commit {
            Some(_) => &[Kind::Tracked, Kind::Unwatched, Kind::Submodule],
            None => &Kind::ALL,
        };
        let mut listed = status::list(self.from, kinds)?;
        // A conflict lists a path once for each side.
        listed.dedup_by(|a, b| a.path == b.path);
        listed
            .retain(|one| one.kind != Kind::Untracked || !self.top.is_output(self.from, &one.path));
        Ok(listed)
    }

    /// Copies some entries of one directory, and returns the links among them, uncopied.
    fn copy_non_links(
        &self,
        batch: &[Listed],
        dirty: &HashSet<&[u8]>,
    ) -> Result<Vec<PathBuf>, ReadError> {
        let directory = path_from_git(batch.first().map_or_default(get_parent_directory));
        // To git, a tracked file is deleted once its directory has become a link.
        let mut above = directory
            .ancestors()
            .filter(|path| path.file_name().is_some());
        if above.any(|path| self.from.join(path).is_symlink())
            || !self.from.join(&directory).is_dir()
        {
            return Ok(Vec::new());
        }
        create_dir(&self.to.join(directory))?;

        let mut links = Vec::new();
        for listed in batch {
            let path = path_from_git(&listed.path);
            let (original, copy) = (self.from.join(&path), self.to.join(&path));
            match Node::at(&original)? {
                Node::Absent | Node::Special => {}
                Node::Link => links.push(path),
                Node::File(metadata) => {
                    let is_changed = dirty.contains(listed.path.as_slice());
                    copy_file(&original, &metadata, is_changed, &copy)
                        .map_err(to_copy_error(&copy))?;
                }
                Node::Directory => create_dir(&copy)?,
                Node::Repository => {
                    create_dir(&copy)?;
                    let inner = Copier {
                        top: self.top,
                        from: &original,
                        to: &copy,
                        commit: None,
                        nesting: self.nesting.enter(&original, listed.kind)?,
                    };
                    let commit = self.find_submodule_commit(&path)?;
                    let commit = commit.as_ref();
                    Copier { commit, ..inner }.copy_repository()?;
                }
            }
        }
        Ok(links)
    }

    /// The commit that this repository records for the submodule at `path`, if the submodule has
    /// fetched it.
    fn find_submodule_commit(&self, path: &Path) -> Result<Option<CommitId>, ReadError> {
        let Some(commit) = self.commit else {
            return Ok(None);
        };
        let mut entry = OsString::from(format!("{commit}:"));
        entry.push(path);
        let git = Git::new(self.from, "rev-parse").args(["--verify", "--quiet"]);
        let recorded = git.args([entry]).read_optional_output()?;
        let submodule = GitRepository::at(self.from.join(path));
        recorded.map_or(Ok(None), |id| submodule.resolve(&id))
    }
}

fn get_parent_directory(listed: &Listed) -> &[u8] {
    &listed.path[..memchr::memrchr(b'/', &listed.path).unwrap_or_default()]
}

fn create_dir(path: &Path) -> Result<(), ReadError> {
    fs::create_dir_all(path).map_err(to_copy_error(path))
}

/// A clean file keeps its mtime, so that git need not read it. A changed file may match the index's
/// size and mtime, so it gets an mtime that no index entry has.
fn copy_file(
    original: &Path,
    metadata: &Metadata,
    is_changed: bool,
    copy: &Path,
) -> io::Result<()> {
    let Some(mut content) = files::open(original, metadata)? else {
        return Ok(());
    };
    let mut file = File::create(copy)?;
    io::copy(&mut content, &mut file)?;
    file.set_modified(if is_changed {
        SystemTime::now() + Duration::from_mins(1)
    } else {
        metadata.modified()?
    })?;
    file.set_permissions(metadata.permissions())
}

pub(super) fn to_copy_error(path: &Path) -> impl FnOnce(io::Error) -> ReadError {
    |cause| ReadError::Copy {
        path: path.to_owned(),
        cause,
    }
}
