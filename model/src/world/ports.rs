//! The clock, the store, the journal and the flags, as a process sees them.

use std::io;
use std::time::{Duration, SystemTime};

use secondwind::app::session::{
    Entry, Flag, Flags, Gates, IndexedTask, Journal, Recovery, TaskIndex,
};
use secondwind::fallback::Stage;
use secondwind::retry::Record;
use secondwind::store::{ScopeId, Store, StoreError};
use secondwind::{Clock, FailureClass, Policy};

use super::{Process, World};
use crate::Sabotage;
use crate::trace::{Event, Mishap};

impl World {
    /// `policy`, as the drivers get it.
    pub(crate) fn issue(&self, policy: Policy) -> Policy {
        match self.sabotage {
            Some(Sabotage::GenerousBudget) => policy.with_max_retries(100),
            Some(Sabotage::EndlessPatience) => policy.with_patience(Duration::from_hours(9)),
            Some(Sabotage::NeverRetry) => policy.with_max_retries(0),
            _ => policy,
        }
    }
}

impl Clock for Process<'_> {
    fn now(&self) -> SystemTime {
        self.step();
        self.world.wall(self.world.time())
    }

    fn sleep(&self, duration: Duration) {
        self.first_slept
            .update(|time| time.or(Some(self.world.time())));
        self.pause(match self.world.sabotage {
            Some(Sabotage::HastyClock) => duration / 2,
            Some(Sabotage::Coma) => Duration::from_hours(9),
            _ => duration,
        });
        self.woke.set(self.world.time());
    }
}

impl Process<'_> {
    /// Runs `act` on the shipping recovery, wired to this process.
    pub(crate) fn recovery<T>(&self, act: impl FnOnce(&Recovery<'_, Self>) -> T) -> T {
        let settings = &self.world.plan.settings;
        let mut rules = settings.session_rules();
        for policy in [&mut rules.requests, &mut rules.wakes, &mut rules.texts] {
            *policy = self.world.issue(*policy);
        }
        act(&Recovery {
            rules: &rules,
            store: self,
            gates: self.gates(),
            flags: self,
            tasks: self,
            journal: self,
            clock: self,
        })
    }

    /// The outage gates, which sessions and jobs share.
    pub(crate) fn gates(&self) -> Gates<'_, Self> {
        Gates {
            store: self,
            flags: self,
            probe_gap: self
                .world
                .plan
                .settings
                .base_delay
                .min(Duration::from_secs(2)),
        }
    }

    fn lock_store(&self) -> Result<(), StoreError> {
        self.step();
        if self.meets(Mishap::BusyStore, self.world.plan.faults.busy) {
            self.pause(self.world.dice.millis(0..=300));
            return Err(StoreError::Busy);
        }
        Ok(())
    }
}

impl Store for Process<'_> {
    fn load(&self, id: ScopeId) -> Result<Option<Record>, StoreError> {
        self.lock_store()?;
        self.world.store.load(id)
    }

    fn swap(
        &self,
        id: ScopeId,
        old: Option<&Record>,
        new: Option<&Record>,
    ) -> Result<bool, StoreError> {
        self.lock_store()?;
        let mut new = new.cloned();
        if self.world.suffers(Sabotage::ForgottenFallback)
            && let Some(record) = &mut new
        {
            record.stage = Stage::Primary;
        }
        let swapped = self.world.store.swap(id, old, new.as_ref())?;
        if !swapped {
            self.log(Event::Mishap(Mishap::LostRace));
        }
        Ok(swapped)
    }

    fn expired(&self, now: SystemTime) -> Result<Vec<(ScopeId, Record)>, StoreError> {
        self.lock_store()?;
        self.world.store.expired(now)
    }
}

impl Journal for Process<'_> {
    fn waiting(&self, _: FailureClass, delay: Duration) {
        self.log(Event::Waiting(delay));
        self.step();
    }

    fn record(&self, _: ScopeId, entry: Entry) {
        self.step();
        if !self.world.suffers(Sabotage::Amnesia) {
            self.log(Event::Journal(entry, self.incident.get()));
        }
    }
}

impl Flags for Process<'_> {
    fn raise(&self, id: ScopeId, flag: Flag) -> io::Result<()> {
        self.step();
        self.world.flags.borrow_mut().insert((id, flag));
        Ok(())
    }

    fn lower(&self, id: ScopeId, flag: Flag) -> bool {
        self.step();
        self.world.flags.borrow_mut().remove(&(id, flag))
    }

    fn is_up(&self, id: ScopeId, flag: Flag) -> bool {
        self.step();
        self.world.flags.borrow().contains(&(id, flag))
    }
}

impl TaskIndex for Process<'_> {
    fn insert(&self, task: &IndexedTask) -> io::Result<()> {
        self.step();
        (self.world.tasks.borrow_mut()).insert(task.scope(), task.clone());
        Ok(())
    }

    fn remove(&self, scope: ScopeId) {
        self.step();
        self.world.tasks.borrow_mut().remove(&scope);
    }

    fn list(&self) -> Vec<IndexedTask> {
        self.step();
        self.world.tasks.borrow().values().cloned().collect()
    }
}
