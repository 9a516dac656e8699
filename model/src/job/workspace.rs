//! A repository whose owner keeps working. No edit is ever undone.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::path::Path;

use secondwind::app::job::Subject;
use secondwind::drift::{
    CommitId, Diff, Error, Freeze, MemoryRepository, Pin, ReadError, Repository, Request, Span,
    Target, WorkingTree,
};

use crate::Sabotage;
use crate::trace::{Edit, Event};
use crate::world::Process;

/// One process's access to the checkout.
pub(super) struct Workspace<'a> {
    process: &'a Process<'a>,
    pub(super) checkout: &'a Checkout,
}

/// The repository that all parts of a review share.
pub(super) struct Checkout {
    pub(super) pin: Pin,
    /// The parts, each of whose traces shows every edit.
    pub(super) actors: Range<usize>,
    repository: MemoryRepository,
    /// What the review is of.
    pinned_diff: Diff,
    snapshot: RefCell<Option<MemoryRepository>>,
    /// A commit that the base can move to.
    upstream: CommitId,
    chance: u32,
    has_moved: Cell<bool>,
    /// Whether a snapshot is being taken.
    pub(super) is_copying: Cell<bool>,
}

/// The `Repository` port. The user may edit between any two reads.
pub(super) struct View<'a> {
    workspace: &'a Workspace<'a>,
    repository: MemoryRepository,
}

/// A branch with a commit of its own and a dirty file, and that commit, which `main` may come to hold.
fn checkout() -> (MemoryRepository, CommitId) {
    let repository = MemoryRepository::new();
    repository.commit();
    repository.switch("topic");
    repository.write("feature", "committed");
    let upstream = repository.commit();
    repository.write("draft", "dirty");
    (repository, upstream)
}

impl Checkout {
    pub(super) fn new(request: &Request, chance: u32, actors: Range<usize>) -> Self {
        let (repository, upstream) = checkout();
        let pinned = Pin::for_review(&repository, request).and_then(|pin| {
            let diff = repository.diff(&pin.span(&repository)?, usize::MAX)?;
            Ok((pin, diff))
        });
        let (pin, pinned_diff) = pinned.expect("every target of the checkout holds a change");
        Self {
            pin,
            actors,
            repository,
            pinned_diff,
            snapshot: RefCell::default(),
            upstream,
            chance,
            has_moved: Cell::new(false),
            is_copying: Cell::new(false),
        }
    }
}

impl<'a> Workspace<'a> {
    pub(super) fn new(process: &'a Process<'a>, checkout: &'a Checkout) -> Self {
        Self { process, checkout }
    }

    fn log_for_each_part(&self, event: Event) {
        for actor in self.checkout.actors.clone() {
            self.process.world.log(Some(actor), event);
        }
    }

    /// The repository that reviewers work in, which is the snapshot once there is one.
    pub(super) fn view(&self) -> View<'_> {
        let repository = match &*self.checkout.snapshot.borrow() {
            Some(copy) => copy.clone(),
            None if self.process.world.suffers(Sabotage::BlindGuard) => checkout().0,
            None => self.checkout.repository.clone(),
        };
        View {
            workspace: self,
            repository,
        }
    }

    /// Has the reviewer read `copy` from now on.
    pub(super) fn hand_over(&self, copy: &View<'_>) {
        self.checkout.is_copying.set(false);
        self.checkout
            .snapshot
            .replace(Some(copy.repository.clone()));
    }

    pub(super) fn maybe_edit(&self) {
        let dice = &self.process.world.dice;
        if !dice.per_mille(self.checkout.chance) {
            return;
        }
        let edit = dice.pick(&[
            Edit::Write,
            Edit::Write,
            Edit::Commit,
            Edit::MoveBase,
            Edit::DeleteBase,
        ]);
        match edit {
            Edit::Write => self
                .checkout
                .repository
                .write("draft", &dice.bits().to_string()),
            Edit::Commit => drop(self.checkout.repository.commit()),
            Edit::MoveBase => self
                .checkout
                .repository
                .set_branch("main", Some(self.checkout.upstream.clone())),
            Edit::DeleteBase => self.checkout.repository.set_branch("main", None),
        }
        if self.checkout.is_copying.get() {
            return self.log_for_each_part(Event::EditedDuringCopy(edit));
        }
        let is_watched = match edit {
            Edit::Write => *self.checkout.pin.target() == Target::WorkingTree,
            Edit::Commit => true,
            Edit::MoveBase | Edit::DeleteBase => {
                matches!(self.checkout.pin.target(), Target::Branch { .. })
            }
        };
        let moves = is_watched && self.checkout.snapshot.borrow().is_none();
        self.checkout.has_moved.update(|moved| moved || moves);
        self.log_for_each_part(Event::Edited { edit, moves });
    }

    /// The model reads what it is to review.
    pub(super) fn read(&self, subject: &Subject<'_>) {
        let Checkout {
            pinned_diff,
            has_moved,
            snapshot,
            ..
        } = self.checkout;
        let prefix = subject.part.get_index().to_string();
        let diff = subject.part.get_diff().strip_prefix(&prefix);
        let is_frozen = subject.proof.diff().is_some();
        let are_files_pinned = match &*snapshot.borrow() {
            _ if is_frozen => true,
            Some(copy) => {
                (copy.diff(subject.span, usize::MAX)).is_ok_and(|diff| diff == *pinned_diff)
            }
            None => !has_moved.get(),
        };
        let is_pinned = are_files_pinned
            && diff.is_some_and(|diff| *pinned_diff == Diff::Text(diff.to_owned()));
        self.process.log(Event::Read {
            is_pinned,
            is_frozen,
        });
    }
}

impl View<'_> {
    fn now(&self) -> &MemoryRepository {
        self.workspace.process.step();
        self.workspace.maybe_edit();
        &self.repository
    }
}

impl Repository for View<'_> {
    fn root(&self) -> &Path {
        self.repository.root()
    }

    fn resolve(&self, revision: &str) -> Result<Option<CommitId>, ReadError> {
        self.now().resolve(revision)
    }

    fn default_branch(&self) -> Result<Option<String>, ReadError> {
        self.now().default_branch()
    }

    fn merge_base(&self, a: &CommitId, b: &CommitId) -> Result<Option<CommitId>, ReadError> {
        self.now().merge_base(a, b)
    }

    fn working_tree(&self) -> Result<WorkingTree, ReadError> {
        self.now().working_tree()
    }

    fn tracked_files(&self) -> Result<WorkingTree, ReadError> {
        self.now().tracked_files()
    }

    fn diff(&self, span: &Span, bytes_max: usize) -> Result<Diff, ReadError> {
        self.now().diff(span, bytes_max)
    }
}

impl Freeze for View<'_> {
    fn freeze(
        &self,
        directory: &Path,
        confirm: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let repository = self.now().freeze(directory, confirm)?;
        Ok(Self {
            repository,
            ..*self
        })
    }
}
