//! The drift machine. Each state is a type, and each step consumes it.
//!
//! The drifted state is [`Error::Drifted`]: it holds no pin, so nothing can follow it.

use super::{Diff, Drift, Error, Identity, Pin, Repository};

/// A review that may not start until its pin is verified.
#[derive(Debug, Clone)]
#[must_use]
pub struct Pinned {
    pin: Pin,
    diff: Option<String>,
    /// The tracked files at the first verification, where the pin itself does not cover them.
    files: Option<Identity>,
}

impl Pinned {
    /// A review that reads the repository at the pin's root: live, unless that is a snapshot.
    pub const fn new(pin: Pin) -> Self {
        Self {
            pin,
            diff: None,
            files: None,
        }
    }

    /// Freezes the review with `diff`, which the caller read after the pin was made. The next
    /// [verification](Self::verify) shows that it is of the pinned state.
    pub fn with_diff(self, diff: String) -> Self {
        let diff = Some(diff);
        Self { diff, ..self }
    }

    /// Collects the target's diff for a prompt. If it fits in `bytes_max`, the review is frozen
    /// and the caller must give the reviewer [that diff](Reviewing::diff). If not, it reads live.
    pub fn collect(self, repository: &impl Repository, bytes_max: usize) -> Result<Self, Error> {
        Ok(self.collect_and_verify(repository, bytes_max)?.release())
    }

    /// [`collect`](Self::collect) and [`verify`](Self::verify), with one reading fewer.
    pub fn collect_and_verify(
        mut self,
        repository: &impl Repository,
        bytes_max: usize,
    ) -> Result<Verified, Error> {
        // The diff is of the pinned state only if the pin holds on both sides of reading it.
        self.pin.check(repository)?;
        let span = self.pin.span(repository);
        let collected = span.and_then(|span| {
            self.diff = match repository.diff(&span, bytes_max)? {
                Diff::Text(text) => Some(text),
                Diff::TooLarge => None,
            };
            Ok(())
        });
        // Drift takes precedence: a file deleted during the diff is drift, not a read error.
        let verified = self.verify(repository)?;
        collected.map(|()| verified)
    }

    /// Checks the pin. This is the last step before each attempt.
    ///
    /// The live reviewer of a branch or a commit reads files too, so from the first verification
    /// on, an edit to a tracked file is drift.
    pub fn verify(mut self, repository: &impl Repository) -> Result<Verified, Error> {
        self.check(repository)?;
        if self.files.is_none() && self.reads_live() && !self.pin.target().includes_working_tree() {
            self.files = Some(repository.tracked_files()?.into());
        }
        Ok(Verified(self))
    }

    /// The pin.
    pub const fn pin(&self) -> &Pin {
        &self.pin
    }

    const fn reads_live(&self) -> bool {
        self.diff.is_none() && !self.pin.is_snapshot()
    }

    fn check(&self, repository: &impl Repository) -> Result<(), Error> {
        self.pin.check(repository)?;
        if let Some(files) = &self.files {
            let now = repository.tracked_files()?.into();
            Drift::check(self.pin.target(), files, &now)?;
        }
        Ok(())
    }
}

/// A pin that was just verified. It is valid for one attempt.
#[derive(Debug)]
#[must_use]
pub struct Verified(Pinned);

impl Verified {
    /// Starts the attempt.
    pub fn start(self) -> Reviewing {
        Reviewing(self.0)
    }

    /// Starts the attempt and runs it. An `attempt` that needs a [`Proof`] can run no other way.
    pub fn start_with<R>(self, attempt: impl FnOnce(Proof<'_>) -> R) -> (Reviewing, R) {
        let reviewing = self.start();
        let outcome = attempt(Proof(&reviewing));
        (reviewing, outcome)
    }

    /// Discards the verification, which is required before any wait.
    pub fn release(self) -> Pinned {
        self.0
    }
}

/// Evidence that a pin was just verified, for the code that calls the reviewer.
///
/// Only [`Verified::start_with`] makes one. It cannot be copied, nor kept for a later attempt.
#[derive(Debug)]
#[must_use]
pub struct Proof<'a>(&'a Reviewing);

impl<'a> Proof<'a> {
    /// The verified pin.
    pub const fn pin(&self) -> &'a Pin {
        self.0.pin()
    }

    /// As [`Reviewing::diff`].
    pub fn diff(&self) -> Option<&'a str> {
        self.0.diff()
    }
}

/// An attempt in progress.
#[derive(Debug)]
#[must_use]
pub struct Reviewing(Pinned);

impl Reviewing {
    /// The pin, which says what to review and where.
    pub const fn pin(&self) -> &Pin {
        &self.0.pin
    }

    /// The diff to put in the prompt, or `None` when the reviewer must read the repository.
    pub fn diff(&self) -> Option<&str> {
        self.0.diff.as_deref()
    }

    /// The attempt failed. Another needs a new verification.
    pub fn release(self) -> Pinned {
        self.0
    }

    /// The attempt produced `findings`.
    pub fn finish<T>(self, findings: T) -> Reviewed<T> {
        Reviewed {
            findings,
            read_live: self.0.reads_live().then_some(self.0),
        }
    }
}

/// Findings that are not yet known to be current.
#[derive(Debug)]
#[must_use]
pub struct Reviewed<T> {
    findings: T,
    read_live: Option<Pinned>,
}

impl<T> Reviewed<T> {
    /// Verifies again if the reviewer read the repository live. A frozen review stays current.
    pub fn conclude(self, repository: &impl Repository) -> Outcome<T> {
        let findings = self.findings;
        match self.read_live.map_or(Ok(()), |live| live.check(repository)) {
            Ok(()) => Outcome::Current(Current(findings)),
            Err(cause) => Outcome::Stale(Stale { findings, cause }),
        }
    }
}

/// How a review ended.
#[derive(Debug)]
#[must_use]
pub enum Outcome<T> {
    /// The findings are of the pinned state.
    Current(Current<T>),
    /// The findings may be of another state.
    Stale(Stale<T>),
}

/// Findings of the pinned state. Only [`Reviewed::conclude`] makes one.
#[derive(Debug)]
pub struct Current<T>(T);

impl<T> Current<T> {
    /// The findings.
    pub fn into_findings(self) -> T {
        self.0
    }
}

/// Findings of a repository that drifted, or could not be read afterwards.
#[derive(Debug)]
pub struct Stale<T> {
    /// The findings, to be shown only with their cause.
    pub findings: T,
    /// Why they are not current.
    pub cause: Error,
}
