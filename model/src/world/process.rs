//! Processes as coroutines, and the scheduler that runs one at a time in a seeded order.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;
use std::time::Duration;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::World;
use crate::trace::{Event, Incident, Mishap};

/// Every world is over long before this much uptime, unless a process never ends.
const HORIZON: Duration = Duration::from_mins(50);

/// The longest that a fault holds a process up.
pub(crate) const LONGEST_STALL: Duration = Duration::from_millis(400);

thread_local! {
    /// Mapping a stack costs more than most processes do, so stacks are reused.
    static STACKS: RefCell<Vec<DefaultStack>> = RefCell::default();
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Pid(usize);

/// Whether a process may be killed at random.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Life {
    Steady,
    Mortal,
}

/// A running process's handle on the world.
pub(crate) struct Process<'a> {
    pub(crate) world: &'a Rc<World>,
    pub(crate) pid: Pid,
    /// When it started, or last came out of a driver's sleep.
    pub(crate) woke: Cell<Duration>,
    /// When a driver first went to sleep in it.
    pub(crate) first_slept: Cell<Option<Duration>>,
    /// The failure that it was started for.
    pub(crate) incident: Cell<Option<Incident>>,
    /// Whether it has stopped holding that failure's turn, or never held it.
    pub(crate) has_let_go: Cell<bool>,
    actor: Option<usize>,
    life: Life,
    yielder: &'a Yielder<(), ()>,
}

#[derive(Default)]
pub(super) struct Scheduler {
    slots: Vec<Slot>,
    agenda: BinaryHeap<Reverse<(Duration, Pid)>>,
    running: Option<Pid>,
}

struct Slot {
    body: Option<Coroutine<(), (), ()>>,
    /// An entry in the agenda with any other time is out of date.
    alarm: Option<Duration>,
    alive: bool,
    parent: Option<Pid>,
}

impl Scheduler {
    fn set_alarm(&mut self, pid: Pid, at: Duration) {
        self.slots[pid.0].alarm = Some(at);
        self.agenda.push(Reverse((at, pid)));
    }

    fn next(&mut self) -> Option<(Duration, Pid)> {
        loop {
            let Reverse((at, pid)) = self.agenda.pop()?;
            if self.slots[pid.0].alarm.take_if(|due| *due == at).is_some() {
                self.running = Some(pid);
                return self.running.map(|pid| (at, pid));
            }
        }
    }
}

impl World {
    pub(crate) fn spawn(
        self: &Rc<Self>,
        actor: Option<usize>,
        life: Life,
        main: impl FnOnce(&Process<'_>) + 'static,
    ) -> Pid {
        let mut scheduler = self.scheduler.borrow_mut();
        let (pid, world) = (Pid(scheduler.slots.len()), Rc::clone(self));
        let stack = STACKS.with_borrow_mut(Vec::pop).unwrap_or_default();
        let body = Coroutine::with_stack(stack, move |yielder, ()| {
            main(&Process {
                world: &world,
                pid,
                woke: Cell::new(world.time()),
                first_slept: Cell::new(None),
                incident: Cell::new(None),
                has_let_go: Cell::new(false),
                actor,
                life,
                yielder,
            });
        });
        let parent = scheduler.running;
        scheduler.slots.push(Slot {
            body: Some(body),
            alarm: None,
            alive: true,
            parent,
        });
        scheduler.set_alarm(pid, self.uptime.get());
        pid
    }

    pub(crate) fn is_alive(&self, pid: Pid) -> bool {
        self.scheduler.borrow().slots[pid.0].alive
    }

    /// Stops `pid` where it stands: it never runs again.
    pub(crate) fn kill(&self, pid: Pid) {
        let parent = {
            let slot = &mut self.scheduler.borrow_mut().slots[pid.0];
            (slot.alive, slot.alarm) = (false, None);
            slot.parent.take()
        };
        if let Some(parent) = parent {
            self.nudge(parent);
        }
    }

    /// Has `pid` look again at whatever it is waiting for.
    pub(crate) fn nudge(&self, pid: Pid) {
        if self.is_alive(pid) {
            self.scheduler
                .borrow_mut()
                .set_alarm(pid, self.uptime.get());
        }
    }

    pub(super) fn schedule(&self) {
        let next = || self.scheduler.borrow_mut().next();
        while let Some((at, pid)) = next() {
            if at > HORIZON {
                self.log(None, Event::Overran);
                break;
            }
            self.uptime.set(at);
            let body = self.scheduler.borrow_mut().slots[pid.0].body.take();
            let mut body = body.expect("only a live process has an alarm");
            if body.resume(()) == CoroutineResult::Return(()) {
                self.kill(pid);
                recycle(body);
            } else {
                self.scheduler.borrow_mut().slots[pid.0].body = Some(body);
            }
        }
        let slots = self.scheduler.take().slots;
        slots
            .into_iter()
            .filter_map(|slot| slot.body)
            .for_each(recycle);
    }
}

fn recycle(mut body: Coroutine<(), (), ()>) {
    body.force_unwind();
    STACKS.with_borrow_mut(|stacks| stacks.push(body.into_stack()));
}

impl Process<'_> {
    pub(crate) fn log(&self, event: Event) {
        self.world.log(self.actor, event);
    }

    pub(crate) fn spawn(&self, life: Life, main: impl FnOnce(&Process<'_>) + 'static) -> Pid {
        self.world.spawn(self.actor, life, main)
    }

    /// Rolls for a fault that strikes `chance` times in a thousand, until the world heals.
    pub(crate) fn meets(&self, mishap: Mishap, chance: u32) -> bool {
        let struck =
            self.world.uptime() < self.world.plan.faults.until && self.world.dice.per_mille(chance);
        if struck {
            self.log(Event::Mishap(mishap));
        }
        struck
    }

    /// The moment before a call through a port. Others may run, and this process may die.
    pub(crate) fn step(&self) {
        let World { dice, plan, .. } = &**self.world;
        if self.life == Life::Mortal && self.meets(Mishap::Killed, plan.faults.kill) {
            self.world.kill(self.pid);
            self.yielder.suspend(());
        }
        if self.meets(Mishap::Stalled, plan.faults.stall) {
            self.pause(dice.millis(20..=400));
        }
        self.pause(Duration::from_micros(dice.number(1..=1500).into()));
    }

    pub(crate) fn pause(&self, span: Duration) {
        self.wait(Some(span), || false);
    }

    /// Waits until `ready`, which is asked after each [nudge](World::nudge), or for `limit`.
    /// Returns whether it was ready.
    pub(crate) fn wait(&self, limit: Option<Duration>, ready: impl Fn() -> bool) -> bool {
        let uptime = &self.world.uptime;
        let deadline = limit.map(|limit| uptime.get() + limit);
        while !ready() {
            if let Some(deadline) = deadline {
                let mut scheduler = self.world.scheduler.borrow_mut();
                let rival = scheduler.agenda.peek().map_or(HORIZON, |next| next.0.0);
                // With nobody else due first, the scheduler would only come straight back here.
                if deadline <= uptime.get() || deadline < rival.min(HORIZON) {
                    uptime.set(deadline.max(uptime.get()));
                    return false;
                }
                scheduler.set_alarm(self.pid, deadline);
            }
            self.yielder.suspend(());
        }
        true
    }
}
