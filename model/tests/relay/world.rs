//! One thread's turns, with a failing provider, a user, a store that can fail and a clock that can jump.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeSet;
use std::io;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use secondwind::app::relay::{Exchange, Gone, RequestTerms, Requester, Troubles, TurnBudget};
use secondwind::app::session::{Entry, Flag, Flags, GateKey, Gates, Handling, Journal};
use secondwind::classify::Classifier;
use secondwind::retry::{Phase, Record, Scope};
use secondwind::store::{MemoryStore, ScopeId, Store, StoreError};
use secondwind::{Clock, FailureClass, Policy, SimulatedClock};

use crate::link::{Request, SimulatedLink};
use crate::provider::Answer;

const THREAD: ScopeId = ScopeId([1; 32]);

/// The client's own retries of a request that failed.
const CLIENT_RETRIES: u32 = 3;

/// A fault put in on purpose, to show that an invariant can fail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sabotage {
    LeaksOutput,
    LosesOutput,
    HidesErrorBodies,
    HidesHeaders,
    ForgetsTheTurn,
    LosesCancels,
    RewritesStatus,
    LosesKeepAlives,
    AlwaysCountsDown,
    LosesEndings,
    NeverRetries,
    OverstatesClientRetries,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Event {
    Esc,
    Cancel,
    ClockJump,
    StoreFails,
}

/// A turn's requests, and what they ran under.
#[derive(Debug)]
pub(crate) struct Turn {
    pub(crate) requests: Vec<Request>,
    pub(crate) max_retries: u32,
    pub(crate) is_terminal: bool,
    /// When a cancel found a retry to stop.
    pub(crate) cancelled_at: Option<Duration>,
    /// The provider was the only thing that failed, and the policy allows for all its failures.
    pub(crate) is_calm: bool,
    /// The journal has a give-up, or a cancel was scheduled, whose command records the outcome.
    pub(crate) has_recorded_give_up: bool,
}

pub(crate) struct World {
    pub(crate) sabotage: Option<Sabotage>,
    pub(crate) clock: SimulatedClock,
    rng: RefCell<Rng>,
    records: MemoryStore,
    flags: RefCell<BTreeSet<(ScopeId, Flag)>>,
    policy: Policy,
    max_retries: u32,
    turn: Cell<u64>,
    /// How many more tries fail before the provider heals.
    failures: Cell<u32>,
    /// What will disturb this turn, and when.
    event: Cell<Option<(Duration, Event)>>,
    cancelled_at: Cell<Option<Duration>>,
    is_store_down: Cell<bool>,
    has_recorded_give_up: Cell<bool>,
}

impl World {
    const GENEROUS: u32 = 100;

    pub(crate) fn new(seed: u64, sabotage: Option<Sabotage>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let max_retries = if rng.bool() {
            Self::GENEROUS
        } else {
            rng.u32(..5)
        };
        let patience = Duration::from_secs(if max_retries == Self::GENEROUS {
            3600
        } else {
            rng.u64(..200)
        });
        let policy = Policy::exponential(Duration::from_millis(rng.u64(..8000)))
            .with_jitter(Duration::from_secs(1))
            .with_max_delay(Duration::from_secs(20))
            .with_max_hint(patience)
            .with_patience(patience)
            .with_max_retries(if sabotage == Some(Sabotage::NeverRetries) {
                0
            } else {
                max_retries
            });
        let clock = SimulatedClock::new();
        clock.jump_to(SystemTime::UNIX_EPOCH + Duration::from_hours(1000));
        Self {
            sabotage,
            clock,
            rng: rng.into(),
            records: MemoryStore::new(),
            flags: RefCell::default(),
            policy,
            max_retries,
            turn: Cell::default(),
            failures: Cell::default(),
            event: Cell::default(),
            cancelled_at: Cell::default(),
            is_store_down: Cell::default(),
            has_recorded_give_up: Cell::default(),
        }
    }

    pub(crate) fn run(&self) -> Vec<Turn> {
        let troubles = Troubles::default();
        (1..=3).map(|turn| self.run_turn(turn, &troubles)).collect()
    }

    pub(crate) fn rng(&self) -> RefMut<'_, Rng> {
        self.rng.borrow_mut()
    }

    pub(crate) fn next_answer(&self) -> Answer {
        match self.failures.replace(self.failures.get().saturating_sub(1)) {
            0 => Answer::HEALTHY,
            _ => Answer::draw(&mut self.rng()),
        }
    }

    /// Lets `span` pass, in which the turn's event may happen.
    pub(crate) fn pass(&self, span: Duration) -> Result<(), Gone> {
        self.clock.sleep(span);
        assert!(
            self.clock.elapsed() < Duration::from_hours(24),
            "a request never ends"
        );
        let Some((_, event)) = self
            .event
            .get()
            .filter(|(at, _)| *at <= self.clock.elapsed())
        else {
            return Ok(());
        };
        self.event.set(None);
        match event {
            Event::Esc => return Err(Gone),
            Event::Cancel => {
                let stops = |record: &Record| {
                    record.is_pending() && self.sabotage != Some(Sabotage::LosesCancels)
                };
                let before = self.scope().cancel_if(self.clock.now(), stops).unwrap();
                self.cancelled_at.set(
                    before
                        .filter(|record| self.is_waiting(record))
                        .map(|_| self.clock.elapsed()),
                );
            }
            Event::ClockJump => {
                let shift = Duration::from_secs(self.rng().u64(..1200));
                self.clock
                    .jump_to(self.clock.now() + shift - Duration::from_mins(10));
            }
            Event::StoreFails => self.is_store_down.set(true),
        }
        Ok(())
    }

    fn run_turn(&self, turn: u64, troubles: &Troubles) -> Turn {
        let mut rng = self.rng().fork();
        let events = [
            Event::Esc,
            Event::Cancel,
            Event::ClockJump,
            Event::StoreFails,
        ];
        let event = events.get(rng.usize(..8)).copied();
        let at = self.clock.elapsed() + Duration::from_millis(rng.u64(..40_000));
        self.event.set(event.map(|event| (at, event)));
        self.failures.set(rng.u32(..9));
        self.is_store_down.set(false);
        self.turn.set(turn);

        let is_terminal = rng.bool();
        let mut requests = Vec::new();
        let is_over = |last: &Request| last.is_gone || last.last_answer() == Answer::HEALTHY;
        while requests.len() <= CLIENT_RETRIES as usize && !requests.last().is_some_and(is_over) {
            let forgetful = Troubles::default();
            let troubles = if self.sabotage == Some(Sabotage::ForgetsTheTurn) {
                &forgetful
            } else {
                troubles
            };
            requests.push(self.run_request(is_terminal, troubles));
        }
        Turn {
            requests,
            max_retries: self.max_retries,
            is_terminal,
            cancelled_at: self.cancelled_at.take(),
            is_calm: event.is_none() && self.max_retries == Self::GENEROUS,
            has_recorded_give_up: self.has_recorded_give_up.take() || event == Some(Event::Cancel),
        }
    }

    fn run_request(&self, is_terminal: bool, troubles: &Troubles) -> Request {
        let terms = RequestTerms {
            streams: true,
            shows_countdown: is_terminal || self.sabotage == Some(Sabotage::AlwaysCountsDown),
            max_silence: Duration::from_secs(20),
            max_stall: Duration::from_mins(1),
            client_max_retries: CLIENT_RETRIES
                + u32::from(self.sabotage == Some(Sabotage::OverstatesClientRetries)),
        };
        let key = GateKey {
            provider: "provider",
            model: "model",
        };
        let budget = TurnBudget {
            scope: self.scope(),
            origin: Requester {
                session: THREAD,
                turn: self.turn.get(),
                credentials: 0,
                gate: Some(key),
            },
            gates: Gates {
                store: self,
                flags: self,
                probe_gap: Duration::from_secs(2),
            },
            tickets: self.rng().fork(),
            clock: &self.clock,
            journal: self,
            troubles,
        };
        let exchange = Exchange {
            terms,
            classifier: &Classifier::default(),
            budget,
        };
        let mut request = Request::default();
        let ended = pin!(exchange.run(SimulatedLink::open(self, &mut request)))
            .poll(&mut Context::from_waker(Waker::noop()));
        assert!(ended.is_ready(), "nothing in this world waits");
        request.is_gone = ended == Poll::Ready(Err(Gone));
        let record = self.load(THREAD).ok().flatten();
        request.left_a_wait = record.is_some_and(|record| self.is_waiting(&record));
        request
    }

    /// A store that failed may still hold an earlier turn's wait.
    fn is_waiting(&self, record: &Record) -> bool {
        record.phase == Phase::Waiting && record.run == self.turn.get()
    }

    fn scope(&self) -> Scope<'_, Self> {
        Scope::new(self, THREAD, &self.policy)
    }

    fn store(&self) -> Result<&MemoryStore, StoreError> {
        if self.is_store_down.get() {
            Err(StoreError::Busy)
        } else {
            Ok(&self.records)
        }
    }
}

impl Store for World {
    fn load(&self, id: ScopeId) -> Result<Option<Record>, StoreError> {
        self.store()?.load(id)
    }

    fn swap(
        &self,
        id: ScopeId,
        old: Option<&Record>,
        new: Option<&Record>,
    ) -> Result<bool, StoreError> {
        let is_ending = new.is_some_and(|record| record.phase == Phase::Ended);
        if is_ending && self.sabotage == Some(Sabotage::LosesEndings) {
            return Ok(true);
        }
        self.store()?.swap(id, old, new)
    }

    fn expired(&self, now: SystemTime) -> Result<Vec<(ScopeId, Record)>, StoreError> {
        self.store()?.expired(now)
    }
}

impl Flags for World {
    fn raise(&self, id: ScopeId, flag: Flag) -> io::Result<()> {
        self.flags.borrow_mut().insert((id, flag));
        Ok(())
    }

    fn lower(&self, id: ScopeId, flag: Flag) -> bool {
        self.flags.borrow_mut().remove(&(id, flag))
    }

    fn is_up(&self, id: ScopeId, flag: Flag) -> bool {
        self.flags.borrow().contains(&(id, flag))
    }
}

impl Journal for World {
    fn waiting(&self, _: FailureClass, _: Duration) {}

    fn record(&self, _: ScopeId, entry: Entry) {
        if matches!(entry.outcome, Handling::Stopped(reason) if reason.is_news()) {
            self.has_recorded_give_up.set(true);
        }
    }
}
