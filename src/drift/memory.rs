//! A repository in memory, for tests and simulations.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{fmt, io, iter};

use super::{CommitId, Contents, Diff, Error, Freeze, ReadError, Repository, Span, WorkingTree};

type Files = BTreeMap<String, String>;
type Edit = Box<dyn FnOnce(&MemoryRepository)>;

/// A repository of text files and branches. It is deterministic.
///
/// Clones share one repository, so a simulated user can edit it while a review holds it.
#[derive(Clone)]
pub struct MemoryRepository {
    root: PathBuf,
    state: Rc<RefCell<State>>,
    /// Pending edits, each with the number of reads that remain before it runs.
    scheduled: Rc<RefCell<Vec<(usize, Edit)>>>,
}

#[derive(Debug, Clone, Default)]
struct State {
    files: Files,
    /// The index, or `None` while it equals HEAD.
    index: Option<Files>,
    commits: BTreeMap<CommitId, Commit>,
    branches: BTreeMap<String, CommitId>,
    branch: String,
    unreadable: bool,
}

#[derive(Debug, Clone)]
struct Commit {
    parent: Option<CommitId>,
    files: Files,
}

impl MemoryRepository {
    /// An empty repository on the branch `main`, before its first commit.
    pub fn new() -> Self {
        let state = State {
            branch: "main".to_owned(),
            ..State::default()
        };
        Self::at(Path::new("/memory"), state)
    }

    /// Creates or replaces a file.
    pub fn write(&self, path: &str, text: &str) {
        let files = &mut self.state.borrow_mut().files;
        files.insert(path.to_owned(), text.to_owned());
    }

    /// Deletes a file.
    pub fn remove(&self, path: &str) {
        self.state.borrow_mut().files.remove(path);
    }

    /// Stages a file's current content, or its deletion, as `git add` does.
    pub fn stage(&self, path: &str) {
        let state = &mut *self.state.borrow_mut();
        let mut index = state.get_index().clone();
        match state.files.get(path) {
            Some(text) => index.insert(path.to_owned(), text.clone()),
            None => index.remove(path),
        };
        state.index = Some(index);
    }

    /// Commits every file to the current branch, even if none changed.
    pub fn commit(&self) -> CommitId {
        let state = &mut *self.state.borrow_mut();
        let id = CommitId::from_number(state.commits.len() + 1);
        let parent = state.branches.insert(state.branch.clone(), id.clone());
        let files = state.files.clone();
        state.index = None;
        state.commits.insert(id.clone(), Commit { parent, files });
        id
    }

    /// Points `branch` at HEAD and makes it current, as `git switch -C` does.
    pub fn switch(&self, branch: &str) {
        let state = &mut *self.state.borrow_mut();
        if let Some(head) = state.head().cloned() {
            state.branches.insert(branch.to_owned(), head);
        }
        branch.clone_into(&mut state.branch);
    }

    /// Points `branch` at a commit, or deletes it.
    pub fn set_branch(&self, branch: &str, commit: Option<CommitId>) {
        let branches = &mut self.state.borrow_mut().branches;
        match commit {
            Some(commit) => branches.insert(branch.to_owned(), commit),
            None => branches.remove(branch),
        };
    }

    /// Makes every read fail, or work again.
    pub fn set_unreadable(&self, unreadable: bool) {
        self.state.borrow_mut().unreadable = unreadable;
    }

    /// Lets `reads` more calls through the port pass, and runs `edit` just before the next.
    pub fn after_reads(&self, reads: usize, edit: impl FnOnce(&Self) + 'static) {
        self.scheduled.borrow_mut().push((reads, Box::new(edit)));
    }

    fn at(root: &Path, state: State) -> Self {
        Self {
            root: root.to_owned(),
            state: Rc::new(RefCell::new(state)),
            scheduled: Rc::default(),
        }
    }

    fn read<T>(&self, read: impl FnOnce(&State) -> T) -> Result<T, ReadError> {
        for (reads, edit) in self.scheduled.take() {
            match reads.checked_sub(1) {
                Some(left) => self.scheduled.borrow_mut().push((left, edit)),
                None => edit(self),
            }
        }
        let state = self.state.borrow();
        if state.unreadable {
            return Err(ReadError::File {
                path: self.root.clone(),
                cause: io::ErrorKind::PermissionDenied.into(),
            });
        }
        Ok(read(&state))
    }
}

impl Repository for MemoryRepository {
    fn root(&self) -> &Path {
        &self.root
    }

    fn resolve(&self, revision: &str) -> Result<Option<CommitId>, ReadError> {
        self.read(|state| match CommitId::parse(revision) {
            Some(id) => state.commits.contains_key(&id).then_some(id),
            None if revision == "HEAD" => state.head().cloned(),
            None => state.branches.get(revision).cloned(),
        })
    }

    fn default_branch(&self) -> Result<Option<String>, ReadError> {
        self.read(|state| {
            let mut names = super::repository::DEFAULT_BRANCHES.into_iter();
            let found = names.find(|name| state.branches.contains_key(*name));
            found.map(str::to_owned)
        })
    }

    fn merge_base(&self, a: &CommitId, b: &CommitId) -> Result<Option<CommitId>, ReadError> {
        self.read(|state| {
            let ancestors: BTreeSet<_> = state.list_ancestors(a).collect();
            state
                .list_ancestors(b)
                .find(|id| ancestors.contains(id))
                .cloned()
        })
    }

    fn working_tree(&self) -> Result<WorkingTree, ReadError> {
        self.read(|state| state.working_tree(&state.files))
    }

    fn tracked_files(&self) -> Result<WorkingTree, ReadError> {
        self.read(|state| {
            let mut files = state.files.clone();
            files.retain(|path, _| state.get_index().contains_key(path));
            state.working_tree(&files)
        })
    }

    fn staged_files(&self) -> Result<WorkingTree, ReadError> {
        self.read(|state| state.working_tree(state.get_index()))
    }

    fn diff(&self, span: &Span, bytes_max: usize) -> Result<Diff, ReadError> {
        self.read(|state| {
            let (head, index) = (state.get_files_at(state.head()), state.get_index());
            let get_files = |id| state.get_files_at(Some(id));
            let versions = match span {
                Span::Uncommitted => vec![head, index, &state.files],
                Span::Staged => vec![head, index],
                Span::BranchAndWorkingTree(fork) => {
                    vec![get_files(fork), head, index, &state.files]
                }
                Span::Between(old, new) => vec![get_files(old), get_files(new)],
                Span::Commit(id) => vec![
                    state.get_files_at(state.list_ancestors(id).nth(1)),
                    get_files(id),
                ],
            };
            let steps = versions.array_windows();
            let text = steps
                .flat_map(|[old, new]| list_changes(old, new))
                .map(|(path, text)| match text {
                    Some(text) => format!("+++ {path}\n{text}\n"),
                    None => format!("--- {path}\n"),
                });
            Diff::within(bytes_max, text.collect())
        })
    }
}

impl Freeze for MemoryRepository {
    fn freeze(
        &self,
        directory: &Path,
        confirm: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let copy = Self::at(directory, self.read(State::clone)?);
        confirm().map(|()| copy)
    }

    fn freeze_at(
        &self,
        commit: &CommitId,
        directory: &Path,
        confirm: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let copy = self.freeze(directory, confirm)?;
        let mut state = copy.state.take();
        state.files = state.get_files_at(Some(commit)).clone();
        state.index = None;
        state.branches.insert(state.branch.clone(), commit.clone());
        Ok(Self::at(directory, state))
    }

    fn freeze_staged(
        &self,
        directory: &Path,
        confirm: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let mut state = self.freeze(directory, confirm)?.state.take();
        state.files = state.get_index().clone();
        Ok(Self::at(directory, state))
    }
}

impl Default for MemoryRepository {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for MemoryRepository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.state.borrow().fmt(f)
    }
}

impl State {
    fn head(&self) -> Option<&CommitId> {
        self.branches.get(&self.branch)
    }

    fn get_index(&self) -> &Files {
        (self.index.as_ref()).unwrap_or_else(|| self.get_files_at(self.head()))
    }

    fn get_files_at(&self, id: Option<&CommitId>) -> &Files {
        static NONE: Files = Files::new();
        let commit = id.and_then(|id| self.commits.get(id));
        commit.map_or(&NONE, |commit| &commit.files)
    }

    fn working_tree(&self, files: &Files) -> WorkingTree {
        let committed = self.get_files_at(self.head());
        let mut paths: BTreeMap<_, _> = list_changes(committed, files)
            .map(|(path, text)| (path.clone(), compute_fingerprint(text)))
            .collect();
        let mut has_staged_changes = false;
        for (path, text) in list_changes(committed, self.get_index()) {
            *paths.entry(path.clone()).or_default() += &compute_fingerprint(text);
            has_staged_changes = true;
        }
        let is_change = |(path, text): (&String, Option<&String>)| {
            committed.contains_key(path) || text.is_some_and(|text| !text.is_empty())
        };
        WorkingTree {
            head: self.head().cloned(),
            dirty: has_staged_changes || list_changes(committed, files).any(is_change),
            contents: Contents::new(compute_fingerprint(&paths), paths),
        }
    }

    /// A commit and its ancestors, newest first.
    fn list_ancestors<'a>(&'a self, id: &'a CommitId) -> impl Iterator<Item = &'a CommitId> {
        iter::successors(Some(id), |id| self.commits.get(*id)?.parent.as_ref())
    }
}

/// Each path that differs, with its new text.
fn list_changes<'a>(
    old: &'a Files,
    new: &'a Files,
) -> impl Iterator<Item = (&'a String, Option<&'a String>)> {
    let paths: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let paths = paths.into_iter().map(|path| (path, new.get(path)));
    paths.filter(|(path, text)| old.get(*path) != *text)
}

fn compute_fingerprint(value: impl Hash) -> String {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    format!("{:016x}", hasher.hash_one(value))
}
