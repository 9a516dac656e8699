//! The replay guard.

/// A turn that has produced nothing.
#[derive(Debug)]
pub struct Untouched(pub(super) ());

/// A turn in which some work has at least started. It can be continued, but not replayed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Touched;

/// Proof that running a turn from its start repeats nothing. It borrows the turn, so there is only
/// one at a time, and it cannot be kept until after a touch.
#[derive(Debug)]
pub struct Replay<'a>(std::marker::PhantomData<&'a mut Untouched>);

impl Untouched {
    /// Permits a replay.
    pub fn replay(&mut self) -> Replay<'_> {
        Replay(std::marker::PhantomData)
    }

    /// Records that a work item has started. This is irreversible.
    pub fn touch(self) -> Touched {
        Touched
    }
}

/// Either state, for a driver that learns which at run time.
#[derive(Debug)]
pub enum Work {
    /// Nothing has been produced.
    Untouched(Untouched),
    /// Something has.
    Touched(Touched),
}

impl Work {
    /// Records that a work item has started.
    pub fn touch(&mut self) {
        *self = Self::Touched(Touched);
    }

    /// Permits a replay, if nothing has been produced.
    pub fn replay(&mut self) -> Option<Replay<'_>> {
        match self {
            Self::Untouched(turn) => Some(turn.replay()),
            Self::Touched(_) => None,
        }
    }
}
