//! A resolved target, and the identity that the repository had then.

use std::path::{Path, PathBuf};

use super::{
    CommitId, Drift, Error, Freeze, Identity, ReadError, Repository, Request, Span, Target,
    UsageError, WorkingTree,
};

/// A review's target, and the repository's state when the target was resolved.
///
/// Its serialised form is what `secondwind pin` prints and what job records store.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Pin {
    #[cfg_attr(feature = "serde", serde(deserialize_with = "format::version"))]
    version: u32,
    #[cfg_attr(feature = "serde", serde(with = "format"))]
    root: PathBuf,
    snapshot: bool,
    target: Target,
    identity: Identity,
    /// Where a branch left its base. A pin from an older version lacks it.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    fork: Option<CommitId>,
    #[cfg_attr(
        feature = "serde",
        serde(default, skip_serializing_if = "Vec::is_empty")
    )]
    outputs: Vec<String>,
    /// The root that a snapshot was copied from.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    original: Option<String>,
}

/// Changes whenever an unchanged repository would get another identity.
const VERSION: u32 = 1;

impl Pin {
    /// Resolves `request` and pins it, even if the target holds no change.
    ///
    /// [`Request::Auto`] on a clean tree with no branch to compare pins the working tree.
    pub fn new(repository: &impl Repository, request: &Request) -> Result<Self, Error> {
        Ok(Self::resolve(repository, request)?.0)
    }

    /// Resolves `request` and pins it, refusing a target that holds no change.
    pub fn for_review(repository: &impl Repository, request: &Request) -> Result<Self, Error> {
        let (pin, dirty) = Self::resolve(repository, request)?;
        let changed = match &pin.target {
            Target::WorkingTree | Target::Staged => dirty,
            Target::BranchAndWorkingTree { base } => {
                let (fork, head) = pin.get_branch_range(repository, base)?;
                dirty || repository.has_changes(&Span::Between(fork, head))?
            }
            Target::Branch { .. } | Target::Commit { .. } => {
                repository.has_changes(&pin.span(repository)?)?
            }
        };
        if changed {
            Ok(pin)
        } else if *request == Request::Auto
            && pin.target == Target::WorkingTree
            && pin.identity.head.is_some()
        {
            // The branch may well hold changes; there was no base to compare it with.
            Err(UsageError::NoDefaultBranch.into())
        } else {
            Err(Error::NothingToReview(pin.target.to_string()))
        }
    }

    /// The top of the pinned working tree.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What the review is of.
    pub const fn target(&self) -> &Target {
        &self.target
    }

    /// The repository's state when it was pinned.
    pub const fn identity(&self) -> &Identity {
        &self.identity
    }

    /// Whether [`root`](Self::root) is a frozen copy.
    pub const fn is_snapshot(&self) -> bool {
        self.snapshot
    }

    /// The root of the user's own working tree, which for a snapshot is the one it was copied from.
    pub fn original_root(&self) -> &Path {
        self.original.as_deref().map_or(&self.root, Path::new)
    }

    /// The files that were left out, as [`Repository::outputs`].
    pub fn outputs(&self) -> &[String] {
        &self.outputs
    }

    /// Succeeds only if the repository can be read and has not drifted.
    pub fn check(&self, repository: &impl Repository) -> Result<(), Error> {
        if repository.root() != self.root {
            let (pinned, found) = (self.root.clone(), repository.root().to_owned());
            return Err(UsageError::OtherRepository { pinned, found }.into());
        }
        self.check_checkout(repository)
    }

    /// As [`check`](Self::check), in any checkout that should be in the pinned state.
    pub fn check_checkout(&self, repository: &impl Repository) -> Result<(), Error> {
        let now = match &self.target {
            // Its HEAD is not the pinned one, and the review does not depend on it.
            Target::Commit { .. } if self.snapshot => return Ok(()),
            // Links may lead out of a snapshot, so its digest would watch files that are not in it.
            _ if self.snapshot => Identity {
                head: repository.resolve("HEAD")?,
                ..self.identity.clone()
            },
            Target::WorkingTree => repository.working_tree()?.into(),
            Target::Branch { base } => self.read_branch_identity(repository, base)?,
            Target::Commit { .. } => read_commit_identity(repository, None)?,
            Target::Staged => repository.staged_files()?.into(),
            Target::BranchAndWorkingTree { base } => Identity {
                working_tree: Some(repository.working_tree()?.contents),
                ..self.read_branch_identity(repository, base)?
            },
        };
        Ok(Drift::check(&self.target, &self.identity, &now)?)
    }

    /// Whether the files on disk are the ones under review. For a branch or a commit they are not
    /// if HEAD is elsewhere, or a tracked file is edited. A [snapshot](Self::snapshot) has them.
    /// For staged changes they never are, since untracked files are on disk too.
    pub fn is_checked_out(&self, repository: &impl Repository) -> Result<bool, Error> {
        Ok(match self.get_target_commit() {
            None => self.target.includes_working_tree(),
            tip => tip == self.identity.head.as_ref() && !repository.tracked_files()?.dirty,
        })
    }

    /// Freezes the repository in `directory`, which must not exist yet, and returns the copy with
    /// a pin of it. The copy has the files under review: for a branch or a commit, as committed.
    /// If the repository moved before the copy was whole, nothing is left behind.
    pub fn snapshot<R: Freeze>(
        &self,
        repository: &R,
        directory: &Path,
    ) -> Result<(Self, R), Error> {
        let copy = if let Some(tip) = self.get_target_commit() {
            // The commit's files are made from copies of the tracked ones, which must not change
            // meanwhile.
            let files = repository.tracked_files()?.into();
            repository.freeze_at(tip, directory, || {
                self.check(repository)?;
                let now = repository.tracked_files()?.into();
                Ok(Drift::check(&self.target, &files, &now)?)
            })?
        } else if self.target == Target::Staged {
            repository.freeze_staged(directory, || self.check(repository))?
        } else {
            repository.freeze(directory, || self.check(repository))?
        };
        let pin = Self {
            root: copy.root().to_owned(),
            snapshot: true,
            original: self.original_root().to_str().map(str::to_owned),
            ..self.clone()
        };
        Ok((pin, copy))
    }

    /// The ends of the target's diff: for a branch, its merge base and HEAD as they were pinned.
    pub fn span(&self, repository: &impl Repository) -> Result<Span, Error> {
        match &self.target {
            Target::WorkingTree => Ok(Span::Uncommitted),
            Target::Staged => Ok(Span::Staged),
            // Git would show every file as new.
            Target::Commit { id } if repository.lacks_parent(id)? => {
                Err(UsageError::NoParent(id.clone()).into())
            }
            Target::Commit { id } => Ok(Span::Commit(id.clone())),
            Target::Branch { base } => {
                let (fork, head) = self.get_branch_range(repository, base)?;
                Ok(Span::Between(fork, head))
            }
            Target::BranchAndWorkingTree { base } => {
                let (fork, _) = self.get_branch_range(repository, base)?;
                Ok(Span::BranchAndWorkingTree(fork))
            }
        }
    }

    /// The merge base with the branch named `base`, and HEAD, as they were pinned.
    fn get_branch_range(
        &self,
        repository: &impl Repository,
        base: &str,
    ) -> Result<(CommitId, CommitId), Error> {
        let (Some(_), Some(head)) = (&self.identity.base, &self.identity.head) else {
            return Err(UsageError::NoCommits.into());
        };
        let fork = self.find_pinned_merge_base(repository)?;
        let fork = fork.ok_or_else(|| UsageError::NoSharedHistory(base.to_owned()))?;
        Ok((fork, head.clone()))
    }

    /// The commit whose files are under review, unless those of the working tree or index are.
    fn get_target_commit(&self) -> Option<&CommitId> {
        match &self.target {
            Target::WorkingTree | Target::Staged | Target::BranchAndWorkingTree { .. } => None,
            Target::Branch { .. } => self.identity.head.as_ref(),
            Target::Commit { id } => Some(id),
        }
    }

    fn find_pinned_merge_base(
        &self,
        repository: &impl Repository,
    ) -> Result<Option<CommitId>, ReadError> {
        match &self.fork {
            Some(fork) => Ok(Some(fork.clone())),
            None => find_merge_base(
                repository,
                self.identity.base.as_ref(),
                self.identity.head.as_ref(),
            ),
        }
    }

    /// A branch's current identity. Its base counts as unchanged while the diff stays the same.
    fn read_branch_identity(
        &self,
        repository: &impl Repository,
        base: &str,
    ) -> Result<Identity, ReadError> {
        let mut now = read_commit_identity(repository, Some(base))?;
        let pinned = &self.identity.base;
        if now.base.is_none() && repository.root() != self.root {
            // A clone has the base under the remote's name, or never fetched it.
            now.base = (repository.resolve(&format!("origin/{base}"))?).or_else(|| pinned.clone());
        }
        // Another checkout may lack the pinned commits, and git fails on an id that it lacks.
        let exists = |id: &CommitId| repository.resolve(id.as_str()).map(|id| id.is_some());
        if now.base != *pinned
            && let Some((old, head)) = pinned.as_ref().zip(self.identity.head.as_ref())
            && exists(head)?
            && (self.fork.is_some() || exists(old)?)
            && let Some(fork_now) = find_merge_base(repository, now.base.as_ref(), Some(head))?
            && Some(fork_now) == self.find_pinned_merge_base(repository)?
        {
            now.base.clone_from(pinned);
        }
        Ok(now)
    }

    /// The pin, and whether the working tree, or for staged changes the index, was seen to be dirty.
    fn resolve(repository: &impl Repository, request: &Request) -> Result<(Self, bool), Error> {
        let mut dirty = false;
        let pin = match request {
            Request::Auto | Request::WorkingTree => {
                let tree = repository.working_tree()?;
                dirty = tree.dirty;
                if *request == Request::Auto
                    && !dirty
                    && tree.head.is_some()
                    && let Some(base) = repository.default_branch()?
                {
                    Self::from_branch(repository, base)?
                } else {
                    Self::of(repository, Target::WorkingTree, tree.into())
                }
            }
            Request::Staged => {
                let index = repository.staged_files()?;
                dirty = index.dirty;
                Self::of(repository, Target::Staged, index.into())
            }
            Request::BranchAndWorkingTree => {
                let tree = repository.working_tree()?;
                dirty = tree.dirty;
                Self::from_branch_and_working_tree(repository, tree)?
            }
            Request::Branch(Some(base)) => {
                check_unambiguous(repository, base)?;
                Self::from_branch(repository, base.clone())?
            }
            Request::Branch(None) => {
                let base = repository.default_branch()?;
                Self::from_branch(repository, base.ok_or(UsageError::NoDefaultBranch)?)?
            }
            Request::Commit(revision) => {
                let id = resolve_required(repository, revision)?;
                Self::of(
                    repository,
                    Target::Commit { id },
                    read_commit_identity(repository, None)?,
                )
            }
        };
        Ok((pin, dirty))
    }

    fn of(repository: &impl Repository, target: Target, identity: Identity) -> Self {
        Self {
            version: VERSION,
            root: repository.root().to_owned(),
            snapshot: false,
            target,
            identity,
            fork: None,
            outputs: repository.outputs().to_vec(),
            original: None,
        }
    }

    fn from_branch_and_working_tree(
        repository: &impl Repository,
        tree: WorkingTree,
    ) -> Result<Self, Error> {
        if tree.head.is_none() {
            return Ok(Self::of(repository, Target::WorkingTree, tree.into()));
        }
        // Falling back to the working tree would pass a gate with the commits unreviewed.
        let base = repository.default_branch()?;
        let mut pin = Self::from_branch(repository, base.ok_or(UsageError::NoDefaultBranch)?)?;
        if let Target::Branch { base } = pin.target {
            pin.target = Target::BranchAndWorkingTree { base };
        }
        pin.identity.working_tree = Some(tree.contents);
        Ok(pin)
    }

    fn from_branch(repository: &impl Repository, mut base: String) -> Result<Self, Error> {
        let mut identity = read_commit_identity(repository, Some(&base))?;
        match (&identity.base, &identity.head) {
            (None, _) => return Err(UsageError::UnknownRevision(base).into()),
            (_, None) => return Err(UsageError::NoCommits.into()),
            _ => {}
        }
        let mut earlier =
            find_merge_base(repository, identity.base.as_ref(), identity.head.as_ref())?;
        // Against a base that is behind its upstream, other people's commits count as the branch's.
        if let Some(upstream) = repository.upstream(&base)?
            && let id = repository.resolve(&upstream)?
            && let later = find_merge_base(repository, id.as_ref(), identity.head.as_ref())?
            && later.is_some()
            && later != earlier
            && find_merge_base(repository, earlier.as_ref(), later.as_ref())? == earlier
        {
            (base, identity.base, earlier) = (upstream, id, later);
        }
        let pin = Self::of(repository, Target::Branch { base }, identity);
        Ok(Self {
            fork: earlier,
            ..pin
        })
    }
}

/// The merge base of two commits, if both exist and have one.
fn find_merge_base(
    repository: &impl Repository,
    a: Option<&CommitId>,
    b: Option<&CommitId>,
) -> Result<Option<CommitId>, ReadError> {
    a.zip(b)
        .map_or(Ok(None), |(a, b)| repository.merge_base(a, b))
}

/// Git prefers a tag to a branch of the same name, and that may leave commits out of the review.
fn check_unambiguous(repository: &impl Repository, base: &str) -> Result<(), Error> {
    let Some(tag) = repository.resolve(&format!("refs/tags/{base}"))? else {
        return Ok(());
    };
    for prefix in ["refs/heads", "refs/remotes"] {
        let branch = format!("{prefix}/{base}");
        if repository.resolve(&branch)?.is_some_and(|id| id != tag) {
            return Err(UsageError::AmbiguousBase(branch).into());
        }
    }
    Ok(())
}

fn resolve_required(repository: &impl Repository, revision: &str) -> Result<CommitId, Error> {
    let id = repository.resolve(revision)?;
    Ok(id.ok_or_else(|| UsageError::UnknownRevision(revision.to_owned()))?)
}

/// The identity of a target that is made of commits alone.
fn read_commit_identity(
    repository: &impl Repository,
    base: Option<&str>,
) -> Result<Identity, ReadError> {
    Ok(Identity {
        head: repository.resolve("HEAD")?,
        base: base.map_or(Ok(None), |base| repository.resolve(base))?,
        working_tree: None,
    })
}

impl From<WorkingTree> for Identity {
    fn from(tree: WorkingTree) -> Self {
        Self {
            head: tree.head,
            base: None,
            working_tree: Some(tree.contents),
        }
    }
}

#[cfg(feature = "serde")]
mod format {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub(super) fn version<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
        match u32::deserialize(from)? {
            super::VERSION => Ok(super::VERSION),
            other => Err(D::Error::custom(format_args!(
                "pin format {other} is not supported; make a new pin"
            ))),
        }
    }

    /// A path is a string, unless it is not Unicode.
    pub(super) fn serialize<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => text.serialize(to),
            None => path.as_os_str().serialize(to),
        }
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<PathBuf, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a path")]
        enum Root {
            Text(PathBuf),
            Raw(OsString),
        }
        Ok(match Root::deserialize(from)? {
            Root::Text(path) => path,
            Root::Raw(path) => path.into(),
        })
    }
}
