//! Collects a span's changes, file by file, through submodules and nested repositories.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::compare::{Comparer, Comparison};
use super::delta::{Delta, Entry, Unmerged};
use super::status::Kind;
use super::{GitRepository, PathFilter};
use crate::drift::{
    Change, ChangedFile, CommitId, Diff, Error, FileContent, ReadError, Repository, Span,
    UsageError,
};

/// How many files [`UsageError::DiffTooLarge`] names.
const LARGEST_FILE_COUNT: usize = 5;

const FIND_RENAMES: [&str; 1] = ["--find-renames"];

impl GitRepository {
    /// Every file that `span` changes. Those that `filter` does not select are excluded.
    ///
    /// More than `bytes_max` bytes of diff text in all is [`UsageError::DiffTooLarge`].
    pub fn read_change(
        &self,
        span: &Span,
        filter: &PathFilter,
        bytes_max: usize,
    ) -> Result<Change, Error> {
        Ok(Collector::run(self, span, filter, bytes_max)?.into_change()?)
    }

    /// The commit that `span` starts from. `None` for a root commit, or before the first commit.
    pub fn resolve_base(&self, span: &Span) -> Result<Option<CommitId>, Error> {
        Ok(self.find_base(span)?)
    }

    pub(super) fn find_base(&self, span: &Span) -> Result<Option<CommitId>, ReadError> {
        match span {
            Span::Uncommitted | Span::Staged => self.resolve("HEAD"),
            Span::Between(base, _) | Span::BranchAndWorkingTree(base) => Ok(Some(base.clone())),
            Span::Commit(id) => self.resolve(&format!("{id}^")),
        }
    }

    /// [`read_change`](Self::read_change) of every path, as one text.
    pub(super) fn read_diff(&self, span: &Span, bytes_max: usize) -> Result<Diff, ReadError> {
        let filter = PathFilter::default();
        let Ok(change) = Collector::run(self, span, &filter, bytes_max)?.into_change() else {
            return Ok(Diff::TooLarge);
        };
        let texts = change.files.into_iter().map(|file| match file.content {
            FileContent::Text(text) => Some(text),
            FileContent::Excluded => Some(format!("Excluded file {:?} changed\n", file.path)),
            FileContent::Binary => Some(format!("Binary file {:?} changed\n", file.path)),
            FileContent::Unavailable(_) => None,
        });
        let text: Option<String> = texts.collect();
        Ok(text.map_or(Diff::TooLarge, |text| Diff::within(bytes_max, text)))
    }
}

/// The last version that a change reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Endpoint {
    Commit,
    Index,
    WorkingTree,
}

/// The deltas between two consecutive versions.
struct Step {
    /// The header line that identifies the step.
    label: &'static str,
    deltas: Vec<Delta>,
}

/// A submodule or a nested repository that may have changes.
#[derive(Default)]
struct NestedRepository {
    /// The commits that the outer repository records for it, oldest first. `None` is absence.
    commits: Vec<Option<CommitId>>,
    /// Set if its working tree is part of the change.
    checkout: Option<Kind>,
}

struct CollectedFile {
    content: FileContent,
    text_bytes: u64,
}

struct Collector<'a> {
    top: &'a GitRepository,
    filter: &'a PathFilter,
    bytes_max: u64,
    text_bytes: u64,
    files: BTreeMap<Vec<u8>, CollectedFile>,
}

impl<'a> Collector<'a> {
    fn run(
        top: &'a GitRepository,
        span: &Span,
        filter: &'a PathFilter,
        bytes_max: usize,
    ) -> Result<Self, ReadError> {
        let (commits, endpoint) = match span {
            Span::Uncommitted => (Vec::new(), Endpoint::WorkingTree),
            Span::Staged => (Vec::new(), Endpoint::Index),
            Span::BranchAndWorkingTree(fork) => (vec![Some(fork.clone())], Endpoint::WorkingTree),
            Span::Between(_, tip) | Span::Commit(tip) => {
                let commits = vec![top.find_base(span)?, Some(tip.clone())];
                (commits, Endpoint::Commit)
            }
        };
        let mut collector = Self {
            top,
            filter,
            bytes_max: bytes_max as u64,
            text_bytes: 0,
            files: BTreeMap::new(),
        };
        collector.add_repository(top, b"", commits, endpoint)?;
        Ok(collector)
    }

    /// Adds the changes along `commits`, and on through HEAD to `endpoint` unless that is a commit.
    ///
    /// Each step is diffed by itself: a single diff would hide a committed or staged line that a
    /// later, unstaged edit removes.
    fn add_repository(
        &mut self,
        repository: &GitRepository,
        prefix: &[u8],
        mut commits: Vec<Option<CommitId>>,
        endpoint: Endpoint,
    ) -> Result<(), ReadError> {
        if endpoint != Endpoint::Commit {
            commits.push(repository.resolve("HEAD")?);
        }
        commits.dedup();
        let mut nested = BTreeMap::new();
        let steps = self.list_steps(repository, &commits, endpoint, &mut nested)?;
        let base = commits.first().and_then(Option::as_ref);
        let deltas = steps.iter().flat_map(|step| &step.deltas);
        let mut comparer = Comparer::new(repository, prefix, base, deltas, self.bytes_max)?;

        for step in &steps {
            for delta in &step.deltas {
                record_submodule_commits(delta, &mut nested);
                let is_selected = |entry: &Entry| {
                    !comparer.is_excluded(&entry.path) && self.is_selected(prefix, entry)
                };
                let comparison = if delta.old.iter().chain(&delta.new).any(is_selected) {
                    let label = (steps.len() > 1).then(|| step.label.to_owned());
                    comparer.compare(delta, label.into_iter().collect())?
                } else {
                    Comparison::Changed(FileContent::Excluded)
                };
                self.add_file([prefix, delta.new_path()].concat(), comparison);
            }
        }
        for (path, inner) in nested {
            if !comparer.is_excluded(&path) {
                self.add_nested(repository, prefix, &path, inner)?;
            }
        }
        Ok(())
    }

    fn is_selected(&self, prefix: &[u8], entry: &Entry) -> bool {
        let path = [prefix, &entry.path].concat();
        if entry.is_submodule() {
            self.filter.may_select_under(&path)
        } else {
            self.filter.selects_file(&path)
        }
    }

    /// The steps that have deltas. The repositories in the working tree are added to `nested`.
    fn list_steps(
        &self,
        repository: &GitRepository,
        commits: &[Option<CommitId>],
        endpoint: Endpoint,
        nested: &mut BTreeMap<Vec<u8>, NestedRepository>,
    ) -> Result<Vec<Step>, ReadError> {
        let mut steps = Vec::new();
        let mut add_step = |label, deltas| steps.push(Step { label, deltas });
        for [old, new] in commits.array_windows() {
            let deltas = repository.list_committed(old.as_ref(), new.as_ref(), &FIND_RENAMES)?;
            add_step("committed changes", deltas);
        }
        let head = commits.last().and_then(Option::as_ref);
        if endpoint == Endpoint::Index {
            let git = repository
                .create_index_command("diff-index")
                .args(FIND_RENAMES);
            let deltas = repository.list_staged(git, head, Unmerged::Fail)?;
            add_step("staged changes", deltas);
        } else if endpoint == Endpoint::WorkingTree {
            let (mut staged, mut unstaged) = (Vec::new(), repository.list_unstaged()?);
            if unstaged.has_staged_changes {
                let git = repository.git("diff-index").args(FIND_RENAMES);
                staged = repository.list_staged(git, head, Unmerged::Skip)?;
            }
            for deltas in [&mut staged, &mut unstaged.deltas] {
                deltas.retain(|delta| !self.top.is_output(&repository.root, delta.new_path()));
            }
            add_step("staged changes", staged);
            add_step("unstaged changes", unstaged.deltas);
            for listed in unstaged.repositories {
                let inner = nested.entry(listed.path).or_default();
                inner.checkout.get_or_insert(listed.kind);
            }
        }
        steps.retain(|step| !step.deltas.is_empty());
        Ok(steps)
    }

    fn add_nested(
        &mut self,
        outer: &GitRepository,
        prefix: &[u8],
        path: &[u8],
        mut nested: NestedRepository,
    ) -> Result<(), ReadError> {
        let full_path = [prefix, path].concat();
        let kind = nested.checkout.unwrap_or(Kind::Submodule);
        if kind == Kind::Untracked && nested.commits.is_empty() {
            nested.commits.push(None);
        }
        nested.commits.dedup();
        let endpoint = match nested.checkout {
            Some(_) => Endpoint::WorkingTree,
            None => Endpoint::Commit,
        };
        let adds_content =
            nested.checkout.is_some() || nested.commits.iter().skip(1).any(Option::is_some);

        let mut repository = outer.open_nested(path, kind)?;
        for commit in nested.commits.iter().flatten() {
            if let Some(inner) = &repository
                && inner.resolve(commit.as_str())?.is_none()
            {
                repository = None;
            }
        }
        if let Some(inner) = repository {
            let prefix = [&full_path, b"/".as_slice()].concat();
            self.add_repository(&inner, &prefix, nested.commits, endpoint)?;
        } else if adds_content && self.filter.may_select_under(&full_path) {
            let reason = "the submodule's commits are not in this clone; run `git submodule update \
                --init --recursive` and fetch its history, or pass --exclude";
            let content = FileContent::Unavailable(reason.to_owned());
            self.add_file(full_path, Comparison::Changed(content));
        }
        Ok(())
    }

    /// Merges `comparison` with the earlier steps of the same path.
    fn add_file(&mut self, path: Vec<u8>, comparison: Comparison) {
        let (mut content, text_bytes) = match comparison {
            Comparison::Unchanged => return,
            Comparison::TooLarge(size) => (FileContent::Text(String::new()), size),
            Comparison::Changed(FileContent::Text(text)) => {
                let size = text.len() as u64;
                (FileContent::Text(text), size)
            }
            Comparison::Changed(other) => (other, 0),
        };
        self.text_bytes = self.text_bytes.saturating_add(text_bytes);
        if self.text_bytes > self.bytes_max {
            // Only the sizes are reported now, so memory stays bounded.
            content = FileContent::Excluded;
        }
        let file = self.files.entry(path).or_insert(CollectedFile {
            content: FileContent::Excluded,
            text_bytes: 0,
        });
        file.text_bytes = file.text_bytes.saturating_add(text_bytes);
        match (&mut file.content, content) {
            (FileContent::Text(earlier), FileContent::Text(later)) => earlier.push_str(&later),
            (FileContent::Unavailable(_), _)
            | (FileContent::Text(_), FileContent::Binary)
            | (_, FileContent::Excluded) => {}
            (earlier, later) => *earlier = later,
        }
    }

    fn into_change(self) -> Result<Change, UsageError> {
        let files = self.files.into_iter();
        let files = files.map(|(path, file)| (String::from_utf8_lossy(&path).into_owned(), file));
        if self.text_bytes > self.bytes_max {
            let sizes = files.map(|(path, file)| (path, file.text_bytes));
            let mut largest_files: Vec<_> = sizes.filter(|(_, size)| *size > 0).collect();
            largest_files.sort_by_key(|(_, size)| Reverse(*size));
            largest_files.truncate(LARGEST_FILE_COUNT);
            return Err(UsageError::DiffTooLarge {
                bytes: self.text_bytes,
                bytes_max: self.bytes_max,
                largest_files,
            });
        }
        let files =
            files.map(|(path, CollectedFile { content, .. })| ChangedFile { path, content });
        let files = files.collect();
        Ok(Change { files })
    }
}

fn record_submodule_commits(delta: &Delta, nested: &mut BTreeMap<Vec<u8>, NestedRepository>) {
    let get_commit = |entry: &Option<Entry>| {
        let submodule = entry.as_ref().filter(|entry| entry.is_submodule())?;
        CommitId::parse(submodule.object_id.as_ref()?)
    };
    let commits = [get_commit(&delta.old), get_commit(&delta.new)];
    if commits.iter().any(Option::is_some) {
        let inner = nested.entry(delta.new_path().to_owned()).or_default();
        inner.commits.extend(commits);
    }
}
