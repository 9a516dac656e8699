//! The machine that everything runs on: its time, its processes, its store and its provider.

mod plan;
mod ports;
mod process;
mod provider;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use secondwind::app::session::{Flag, IndexedTask};
use secondwind::store::{MemoryStore, ScopeId};

pub(crate) use plan::{
    Actor, Client, ENCORE, Host, JobPlan, Plan, Reading, ReviewScenario, SessionPlan,
};
pub(crate) use process::{LONGEST_STALL, Life, Pid, Process};
pub(crate) use provider::{BACKUP, Fault, PRIMARY, model};

use crate::Sabotage;
use crate::trace::{Entry, Event, Leap, Trace};

/// Seeded choices.
#[derive(Debug)]
pub(crate) struct Dice(RefCell<Rng>);

impl Dice {
    pub(crate) fn percent(&self, chance: u32) -> bool {
        self.per_mille(chance * 10)
    }

    pub(crate) fn per_mille(&self, chance: u32) -> bool {
        chance > 0 && self.number(0..=999) < chance
    }

    pub(crate) fn number(&self, range: RangeInclusive<u32>) -> u32 {
        self.0.borrow_mut().u32(range)
    }

    pub(crate) fn millis(&self, range: RangeInclusive<u32>) -> Duration {
        Duration::from_millis(self.number(range).into())
    }

    pub(crate) fn pick<T: Clone>(&self, options: &[T]) -> T {
        options[self.0.borrow_mut().usize(..options.len())].clone()
    }

    pub(crate) fn bits(&self) -> u64 {
        self.0.borrow_mut().u64(..)
    }
}

/// All that the processes of one world share.
pub(crate) struct World {
    pub(crate) plan: Plan,
    pub(crate) dice: Dice,
    flags: RefCell<BTreeSet<(ScopeId, Flag)>>,
    tasks: RefCell<BTreeMap<ScopeId, IndexedTask>>,
    sabotage: Option<Sabotage>,
    store: MemoryStore,
    trace: RefCell<Trace>,
    scheduler: RefCell<process::Scheduler>,
    /// Time that the machine has been awake, which is what a sleeping process counts.
    uptime: Cell<Duration>,
    suspended: Cell<Duration>,
    /// What the wall clock would have read at the start, had it always been set as it is now.
    origin: Cell<SystemTime>,
}

impl World {
    pub(crate) fn new(seed: u64, sabotage: Option<Sabotage>) -> Rc<Self> {
        let dice = Dice(RefCell::new(Rng::with_seed(seed)));
        let world = Rc::new(Self {
            plan: Plan::draw(&dice),
            dice,
            flags: RefCell::default(),
            tasks: RefCell::default(),
            sabotage,
            store: MemoryStore::new(),
            trace: RefCell::new(Vec::with_capacity(256)),
            scheduler: RefCell::default(),
            uptime: Cell::default(),
            suspended: Cell::default(),
            origin: Cell::new(SystemTime::UNIX_EPOCH + Duration::from_hours(500_000)),
        });
        for &(at, leap) in &world.plan.leaps {
            world.spawn(None, Life::Steady, move |process| {
                process.pause(at);
                process.world.leap(leap);
            });
        }
        world
    }

    /// Runs until no process has anything left to do.
    pub(crate) fn run(self: Rc<Self>) -> (Plan, Trace) {
        self.schedule();
        self.log(None, Event::End);
        let world = Rc::into_inner(self).expect("every process has been dropped");
        (world.plan, world.trace.into_inner())
    }

    /// Time that the machine has been awake.
    pub(crate) fn uptime(&self) -> Duration {
        self.uptime.get()
    }

    /// True time since the start, as the provider counts it.
    pub(crate) fn time(&self) -> Duration {
        self.uptime.get() + self.suspended.get()
    }

    /// What the wall clock would read at the true time `time`.
    pub(crate) fn wall(&self, time: Duration) -> SystemTime {
        self.origin.get() + time
    }

    pub(crate) fn suffers(&self, sabotage: Sabotage) -> bool {
        self.sabotage == Some(sabotage)
    }

    /// The newest event of `actor` that `find` accepts.
    pub(crate) fn recall<T>(&self, actor: usize, find: impl Fn(Event) -> Option<T>) -> Option<T> {
        let trace = self.trace.borrow();
        let own = trace.iter().filter(|entry| entry.actor == Some(actor));
        own.rev().find_map(|entry| find(entry.event))
    }

    pub(crate) fn log(&self, actor: Option<usize>, event: Event) {
        let at = self.time();
        self.trace.borrow_mut().push(Entry { at, actor, event });
    }

    fn leap(&self, leap: Leap) {
        self.log(None, Event::Leapt(leap));
        match leap {
            Leap::Suspend(span) => self.suspended.update(|total| total + span),
            Leap::Forward(span) => self.origin.update(|origin| origin + span),
            Leap::Back(span) => self.origin.update(|origin| origin - span),
        }
    }
}
