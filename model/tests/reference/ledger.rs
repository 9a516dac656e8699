//! The reference for a scope: a list of the retries that count, with no store and no typestate.

use crate::terms::{Fault, Terms};

/// Failures are numbered in the order in which they happen.
pub(crate) type Id = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Reported,
    Waiting,
    HandedOver,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Refusal {
    Permanent,
    Exhausted,
    NoTime,
    Void,
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    /// Whether the failures are those of one piece of work, so that only the newest counts.
    pub(crate) exclusive: bool,
    /// Whether the scope has a history at all.
    pub(crate) known: bool,
    /// The failures whose retries count against the budget.
    pub(crate) spent: Vec<Id>,
    /// Those of them that no cancel has voided.
    valid: Vec<Id>,
    streak: u32,
    /// The streak and the outage that each claim was made in.
    rounds: Vec<(Id, u32, Option<u64>)>,
    outage_since: Option<u64>,
    cancelled: bool,
    /// The newest failure, while it may still get a retry.
    pub(crate) newest: Option<(Id, Step)>,
}

impl Ledger {
    pub(crate) fn new(exclusive: bool) -> Self {
        Self {
            exclusive,
            ..Self::default()
        }
    }

    pub(crate) fn report(&mut self, id: Id, now: u64) -> Result<(), Refusal> {
        if self.cancelled {
            return Err(Refusal::Void);
        }
        self.known = true;
        self.outage_since.get_or_insert(now);
        self.newest = Some((id, Step::Reported));
        Ok(())
    }

    pub(crate) fn deadline(&self, terms: &Terms, now: u64) -> Option<u64> {
        Some(self.outage_since.unwrap_or(now) + terms.patience?)
    }

    /// The wait for a retry, on terms without jitter.
    pub(crate) fn claim(
        &mut self,
        id: Id,
        fault: Fault,
        terms: &Terms,
        now: u64,
    ) -> Result<u64, Refusal> {
        if self.exclusive && self.newest != Some((id, Step::Reported)) {
            return Err(Refusal::Void);
        }
        let wait = self
            .wait(fault, terms, now)
            .inspect_err(|_| self.close(id))?;
        self.known = true;
        self.outage_since.get_or_insert(now);
        self.spent.push(id);
        self.valid.push(id);
        self.rounds.push((id, self.streak, self.outage_since));
        self.streak += u32::from(self.exclusive);
        self.newest = Some((id, Step::Waiting));
        Ok(wait)
    }

    fn wait(&self, fault: Fault, terms: &Terms, now: u64) -> Result<u64, Refusal> {
        if !fault.transient {
            return Err(Refusal::Permanent);
        }
        if self.spent.len() >= terms.budget as usize {
            return Err(Refusal::Exhausted);
        }
        let wanted = *terms
            .wait(self.streak, fault.hint)
            .ok_or(Refusal::NoTime)?
            .start();
        let Some(deadline) = self.deadline(terms, now) else {
            return Ok(wanted);
        };
        let left = deadline.saturating_sub(now);
        let wait = wanted.min(left - (left / 10).min(1000));
        let worthwhile = wait == wanted || wait >= fault.hint.max(terms.base / 2);
        (left > 0 && worthwhile)
            .then_some(wait)
            .ok_or(Refusal::NoTime)
    }

    pub(crate) fn holds(&self, id: Id, step: Step) -> Result<(), Refusal> {
        let current = !self.exclusive || self.newest == Some((id, step));
        (current && self.valid.contains(&id))
            .then_some(())
            .ok_or(Refusal::Void)
    }

    pub(crate) fn roll_back(&mut self, id: Id) {
        if self
            .holds(id, Step::Waiting)
            .or(self.holds(id, Step::HandedOver))
            .is_ok()
        {
            self.spent.retain(|spender| *spender != id);
            self.streak = self.streak.saturating_sub(self.exclusive.into());
            self.close(id);
        }
    }

    /// Failures side by side share a step of backoff, which is taken when the first retry leaves.
    pub(crate) fn send(&mut self, id: Id) {
        let round = self
            .rounds
            .iter()
            .find(|(claim, _, outage)| (*claim, *outage) == (id, self.outage_since));
        if let Some((_, streak, _)) = round.filter(|_| !self.exclusive) {
            self.streak = self.streak.max(streak + 1);
        }
        self.close(id);
    }

    fn close(&mut self, id: Id) {
        self.newest.take_if(|(newest, _)| *newest == id);
    }

    pub(crate) fn progress(&mut self) {
        (self.streak, self.outage_since) = (0, None);
        (self.newest, self.cancelled) = (None, false);
    }

    pub(crate) fn cancel(&mut self) {
        self.valid.clear();
        (self.newest, self.cancelled) = (None, self.known);
    }

    pub(crate) fn is_waiting(&self) -> bool {
        matches!(self.newest, Some((_, Step::Waiting)))
    }
}
