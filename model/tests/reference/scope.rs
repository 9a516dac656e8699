//! The retry machine and the [`Ledger`], step by step through one history.
//!
//! They must agree on every answer. Each retry that leaves is also held to the named invariants,
//! which look only at what has happened.

use std::time::Duration;

use proptest::prelude::*;
use secondwind::GiveUp;
use secondwind::retry::{Claimed, Due, Failed, Progress, Resumed, Scope, Ticket, Waiting, purge};
use secondwind::store::{MemoryStore, ScopeId};

use crate::events::{Event, Manner, events};
use crate::ledger::{Id, Ledger, Refusal, Step};
use crate::terms::{DAY, Fault, Terms, span, time};

proptest! {
    #![proptest_config(crate::config())]

    #[test]
    fn operations_that_share_a_budget_agree_with_the_ledger(terms in Terms::any(), events in events()) {
        play(terms, false, &events);
    }

    #[test]
    fn the_failures_of_one_piece_of_work_agree_with_the_ledger(terms in Terms::any(), events in events()) {
        play(terms, true, &events);
    }
}

fn play(terms: Terms, exclusive: bool, events: &[Event]) {
    // The ledger predicts each wait exactly. Jitter is checked through the runner.
    let terms = Terms { jitter: 0, ..terms };
    let (store, policy) = (MemoryStore::new(), terms.policy());
    let mut world = World {
        store: &store,
        scope: Scope::new(&store, ScopeId::default(), &policy),
        terms,
        ledger: Ledger::new(exclusive),
        now: 0,
        facts: Vec::new(),
        processes: Vec::new(),
        sent: 0,
    };
    for event in events {
        world.apply(*event);
        let record = world.scope.record(time(world.now)).unwrap();
        let spent = world.ledger.known.then_some(world.ledger.spent.len());
        assert_eq!(
            record.map(|record| record.retries as usize),
            spent,
            "after {event:?}"
        );
    }
}

enum State<'a> {
    Failed(Failed<'a, MemoryStore>),
    Claimed(Claimed<'a, MemoryStore>),
    Waiting(Waiting<'a, MemoryStore>),
    Due(Due<'a, MemoryStore>, Step),
}

/// What has happened to one failure.
struct Facts {
    fault: Fault,
    deadline: Option<u64>,
    wait: u64,
    slept: u64,
    claimed: bool,
    called_off: bool,
    continued: bool,
}

struct World<'a> {
    store: &'a MemoryStore,
    scope: Scope<'a, MemoryStore>,
    terms: Terms,
    ledger: Ledger,
    now: u64,
    facts: Vec<Facts>,
    processes: Vec<(Id, State<'a>)>,
    /// The retries sent since the budget was last renewed.
    sent: u32,
}

impl<'a> World<'a> {
    fn apply(&mut self, event: Event) {
        let now = time(self.now);
        match event {
            Event::Fail(fault) => self.fail(fault),
            Event::Act(back, manner) => {
                let Some(index) = self.processes.len().checked_sub(back + 1) else {
                    return;
                };
                let (id, state) = self.processes.remove(index);
                if manner != Manner::Killed
                    && let Some(next) = self.act(id, state, manner == Manner::Aside)
                {
                    self.processes.insert(index, (id, next));
                }
            }
            Event::Resume => self.resume(),
            Event::Pass(millis) => self.now += millis,
            // A waiter is taken for dead after a month, which these histories stay short of.
            Event::Idle { .. } if self.now > 20 * DAY => {}
            Event::Idle { purged } => {
                self.now += 2 * DAY;
                let expired = self.ledger.known && !self.ledger.is_waiting();
                if purged {
                    let gone = purge(self.store, time(self.now)).unwrap();
                    assert!(!expired || gone.len() == 1, "an idle scope expires");
                }
                if expired {
                    self.renew();
                }
            }
            Event::Progress => {
                self.scope.progress(now).unwrap();
                self.ledger.progress();
            }
            Event::Cancel => {
                self.scope.cancel(now).unwrap();
                self.ledger.cancel();
                self.call_off();
            }
            Event::Reset => {
                self.scope.reset(now).unwrap();
                self.renew();
            }
        }
    }

    fn fail(&mut self, fault: Fault) {
        let id = self.facts.len();
        self.facts.push(Facts {
            fault,
            deadline: None,
            wait: 0,
            slept: 0,
            claimed: false,
            called_off: false,
            continued: false,
        });
        let failed = if self.ledger.exclusive {
            let reported = self
                .scope
                .report(fault.failure(), ticket(id), 0, time(self.now));
            agree(reported, self.ledger.report(id, self.now)).map(|(failed, _)| failed)
        } else {
            Some(self.scope.fail(fault.failure(), ticket(id)))
        };
        self.processes
            .extend(failed.map(|failed| (id, State::Failed(failed))));
    }

    fn resume(&mut self) {
        let Some(id) = self
            .facts
            .len()
            .checked_sub(1)
            .filter(|_| self.ledger.exclusive)
        else {
            return;
        };
        let resumed = self
            .scope
            .resume(self.facts[id].fault.failure(), ticket(id), time(self.now));
        let state = match (resumed, self.ledger.newest) {
            (Ok(Resumed::Failed(failed)), Some((_, Step::Reported))) => State::Failed(failed),
            (Ok(Resumed::Due(due)), Some((_, Step::HandedOver))) => {
                State::Due(due, Step::HandedOver)
            }
            (Err(_), None | Some((_, Step::Waiting))) => return,
            disagreement => panic!("{disagreement:?}"),
        };
        self.processes.push((id, state));
    }

    fn act(&mut self, id: Id, state: State<'a>, aside: bool) -> Option<State<'a>> {
        let now = time(self.now);
        match state {
            State::Failed(failed) => {
                let facts = &mut self.facts[id];
                let wait = self.ledger.claim(id, facts.fault, &self.terms, self.now);
                let claimed = agree(failed.claim(now), wait.map(drop))?;
                (facts.claimed, facts.wait) = (true, wait.unwrap());
                facts.deadline = self.ledger.deadline(&self.terms, self.now);
                assert_eq!(claimed.delay(), span(facts.wait));
                assert_eq!(claimed.number() as usize, self.ledger.spent.len());
                Some(State::Claimed(claimed))
            }
            State::Claimed(claimed) if aside => {
                claimed.roll_back(now);
                self.ledger.roll_back(id);
                None
            }
            State::Claimed(claimed) => {
                let fits = self.in_time(id, self.now + self.facts[id].wait);
                agree(claimed.wait(now), fits).map(State::Waiting)
            }
            State::Waiting(waiting) => {
                let facts = &mut self.facts[id];
                let nap = (facts.wait - facts.slept) / if aside { 2 } else { 1 };
                facts.slept += nap;
                self.now += nap;
                let left = span(facts.wait - facts.slept);
                let holds = if left.is_zero() {
                    Ok(())
                } else {
                    self.ledger.holds(id, Step::Waiting)
                };
                let (state, remaining) =
                    match agree(waiting.poll(span(nap), time(self.now)), holds)? {
                        Progress::Pending(waiting, remaining) => {
                            (State::Waiting(waiting), remaining)
                        }
                        Progress::Due(due) => (State::Due(due, Step::Waiting), Duration::ZERO),
                    };
                assert_eq!(remaining, left);
                Some(state)
            }
            State::Due(due, step) => {
                let may = self.in_time(id, self.now).and(self.ledger.holds(id, step));
                if aside && self.ledger.exclusive {
                    agree(due.hand_over(now), may)?;
                    self.ledger.newest = Some((id, Step::HandedOver));
                } else {
                    let _permit = agree(due.proceed(now), may)?;
                    self.ledger.send(id);
                    self.judge(id);
                }
                None
            }
        }
    }

    fn in_time(&mut self, id: Id, start: u64) -> Result<(), Refusal> {
        if self.facts[id]
            .deadline
            .is_some_and(|deadline| start > deadline)
        {
            self.ledger.roll_back(id);
            return Err(Refusal::NoTime);
        }
        Ok(())
    }

    /// The named invariants, for a retry that has just left.
    fn judge(&mut self, id: Id) {
        let (facts, terms) = (&mut self.facts[id], self.terms);
        self.sent += 1;
        assert!(self.sent <= terms.budget, "retries never exceed the budget");
        assert!(facts.slept >= facts.fault.hint, "no retry before a hint");
        assert!(
            facts.deadline.is_none_or(|last| self.now <= last),
            "no retry after a deadline"
        );
        assert!(facts.fault.transient, "no retry of a permanent failure");
        assert!(!facts.continued, "at most one continuation for a failure");
        assert!(!facts.called_off, "no continuation after a cancel");
        facts.continued = true;
    }

    fn renew(&mut self) {
        self.ledger = Ledger::new(self.ledger.exclusive);
        self.sent = 0;
        self.call_off();
    }

    /// A scope hears of a shared failure only at its claim, so a cancel cannot reach it earlier.
    fn call_off(&mut self) {
        for facts in &mut self.facts {
            facts.called_off |= facts.claimed || self.ledger.exclusive;
        }
    }
}

fn ticket(id: Id) -> Ticket {
    Ticket(fastrand::Rng::with_seed(id as u64).u64(..))
}

#[track_caller]
fn agree<T>(machine: Result<T, GiveUp>, ledger: Result<(), Refusal>) -> Option<T> {
    let refusal = machine.as_ref().err().map(|reason| match reason {
        GiveUp::Permanent => Refusal::Permanent,
        GiveUp::Exhausted => Refusal::Exhausted,
        GiveUp::Deadline | GiveUp::HintTooLong(_) => Refusal::NoTime,
        GiveUp::Cancelled | GiveUp::Superseded => Refusal::Void,
        other => panic!("{other}"),
    });
    assert_eq!(refusal, ledger.err(), "the machine and the ledger disagree");
    machine.ok()
}
