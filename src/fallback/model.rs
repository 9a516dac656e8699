//! The single switch to the fallback model, and back.

use super::{Candidate, Choice, Grounds, Selection, Setback};

/// Work on the primary model, with the fallback still unused.
#[derive(Debug)]
pub struct Primary(pub(super) ());

/// Work on the fallback model, for one turn.
#[derive(Debug)]
pub struct Backup {
    selection: Selection,
    grounds: Grounds,
}

/// Work on the primary model again. There is no second fallback.
#[derive(Debug)]
pub struct Spent(());

impl Primary {
    #[expect(clippy::unused_self, reason = "a switch consumes the only fallback")]
    fn switch(self, grounds: Grounds, selection: Selection) -> Backup {
        Backup { selection, grounds }
    }
}

impl Backup {
    /// The model and effort for this turn.
    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// Why this turn is on the fallback model.
    pub fn grounds(&self) -> Grounds {
        self.grounds
    }

    /// Ends the turn on the fallback model, regardless of its outcome.
    pub fn leave(self) -> Spent {
        Spent(())
    }
}

/// Any of the three states, for a driver that learns which at run time.
#[derive(Debug)]
pub enum Model {
    /// See [`Primary`].
    Primary(Primary),
    /// See [`Backup`].
    Backup(Backup),
    /// See [`Spent`].
    Spent(Spent),
}

impl Model {
    /// Decides the model of the turn that follows `setback`. It is the only way to a [`Backup`].
    ///
    /// `models` returns the primary model and the host's catalogue. It is called only when a
    /// condition for a switch is met.
    #[must_use]
    pub fn next(
        self,
        setback: Setback<'_>,
        choice: &Choice,
        models: impl FnOnce() -> Option<(Selection, Vec<Candidate>)>,
    ) -> Self {
        let primary = match self {
            Self::Primary(primary) => primary,
            Self::Backup(backup) => return Self::Spent(backup.leave()),
            Self::Spent(_) => return self,
        };
        let found = Grounds::find(setback, choice).and_then(|grounds| {
            let (primary_selection, catalogue) = models()?;
            Some((grounds, choice.resolve(&primary_selection, &catalogue)?))
        });
        match found {
            Some((grounds, selection)) => Self::Backup(primary.switch(grounds, selection)),
            None => Self::Primary(primary),
        }
    }

    /// The state of a live session whose last turn failed in the stored `stage`. Each of a
    /// session's events is a new process, so its store has to carry the state between them.
    #[cfg(feature = "cli")]
    pub(crate) fn after(stage: Stage) -> Self {
        match stage {
            Stage::Primary => Self::Primary(Primary(())),
            Stage::Backup | Stage::Spent => Self::Spent(Spent(())),
        }
    }

    /// The fallback model and its effort, while it is in use.
    pub fn backup(&self) -> Option<&Selection> {
        match self {
            Self::Backup(backup) => Some(backup.selection()),
            Self::Primary(_) | Self::Spent(_) => None,
        }
    }

    /// The state's name, to store.
    pub fn stage(&self) -> Stage {
        match self {
            Self::Primary(_) => Stage::Primary,
            Self::Backup(_) => Stage::Backup,
            Self::Spent(_) => Stage::Spent,
        }
    }
}

/// The name of a [`Model`] state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum Stage {
    /// See [`Primary`].
    Primary,
    /// See [`Backup`].
    Backup,
    /// See [`Spent`].
    Spent,
}
