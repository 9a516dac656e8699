//! Callers, a provider and the shipping machines, on simulated time. One plan gives one history.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::{Duration, SystemTime};

use secondwind::gate::Gate;
use secondwind::retry::{Progress, Scope, Ticket, Waiting};
use secondwind::store::{MemoryStore, ScopeId};
use secondwind::{Failure, FailureClass, GiveUp, Policy};

/// The schedule of the binary's default settings.
pub(crate) const DEFAULTS: Policy = Policy::exponential(Duration::from_secs(8))
    .with_factor(1.8)
    .with_jitter(Duration::from_secs(2))
    .with_max_retries(1000);

/// How often the hook polls.
pub(crate) const NAP: Duration = Duration::from_millis(400);

#[derive(Debug, Clone)]
pub(crate) struct Plan {
    pub(crate) seed: u64,
    pub(crate) callers: Vec<Caller>,
    /// When each model comes back. All are down from the start.
    pub(crate) back_at: Vec<Duration>,
    /// The share of requests that fail even so.
    pub(crate) flakiness: f64,
    pub(crate) latency: Duration,
    pub(crate) patience: Duration,
    /// Callers that finish early send new requests until then.
    pub(crate) busy_until: Duration,
    pub(crate) sabotage: Option<Sabotage>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Caller {
    pub(crate) model: usize,
    pub(crate) arrives: Duration,
    /// Each of its failures carries this hint.
    pub(crate) hint: Duration,
    /// It is killed at its first step from then on.
    pub(crate) dies: Option<Duration>,
    pub(crate) is_cancelled: Option<Duration>,
}

/// Ways to wire the gate wrongly.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sabotage {
    NoGate,
    OneGateForAllModels,
    HintsDropped,
    SuccessesUntold,
    /// Each failure gets a new scope, which knows of no earlier release.
    Forgetful,
    /// A waiter sleeps a minute at a time.
    Oversleeps,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Request {
    pub(crate) caller: usize,
    pub(crate) sent: Duration,
    pub(crate) answered: Duration,
    pub(crate) is_ok: bool,
}

/// A wait between a failure and its retry.
#[derive(Debug, Clone)]
pub(crate) struct Pause {
    pub(crate) caller: usize,
    /// The first failure since the caller's last success.
    pub(crate) failing_since: Duration,
    pub(crate) from: Duration,
    pub(crate) backoff: Duration,
    pub(crate) until: Duration,
    pub(crate) end: End,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum End {
    Retried,
    Died,
    GaveUp(GiveUp),
}

#[derive(Debug, Default)]
pub(crate) struct History {
    pub(crate) requests: Vec<Request>,
    /// In the order in which they ended.
    pub(crate) pauses: Vec<Pause>,
}

enum State<'a> {
    Idle,
    Asking { is_ok: bool },
    Waiting(Box<Waiting<'a, MemoryStore>>, Pause),
}

struct World<'a> {
    plan: &'a Plan,
    store: &'a MemoryStore,
    policy: &'a Policy,
    random: fastrand::Rng,
    now: Duration,
    failing_since: Vec<Option<Duration>>,
    history: History,
}

impl Plan {
    /// `waiters` sessions that fail within one second of each other, in one outage.
    pub(crate) fn outage(seed: u64, waiters: usize, length: Duration) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let caller = |_| Caller {
            arrives: Duration::from_millis(random.u64(..1000)),
            ..Caller::default()
        };
        Self {
            seed,
            callers: (0..waiters).map(caller).collect(),
            back_at: vec![length],
            flakiness: 0.0,
            latency: Duration::from_millis(100),
            patience: Duration::from_hours(2),
            busy_until: Duration::ZERO,
            sabotage: None,
        }
    }

    pub(crate) fn play(&self) -> History {
        let policy = DEFAULTS.with_patience(self.patience);
        let mut world = World {
            plan: self,
            store: &MemoryStore::new(),
            policy: &policy,
            random: fastrand::Rng::with_seed(self.seed),
            now: Duration::ZERO,
            failing_since: vec![None; self.callers.len()],
            history: History::default(),
        };
        let mut states: Vec<_> = self.callers.iter().map(|_| State::Idle).collect();
        let arrivals = self.callers.iter().map(|caller| caller.arrives);
        let mut agenda: BinaryHeap<_> = arrivals.zip(0..).map(Reverse).collect();
        while let Some(Reverse((now, caller))) = agenda.pop() {
            world.now = now;
            let state = std::mem::replace(&mut states[caller], State::Idle);
            if let Some((state, delay)) = world.step(caller, state) {
                states[caller] = state;
                agenda.push(Reverse((now + delay, caller)));
            }
        }
        world.history
    }
}

impl History {
    /// The requests that failed, and the mean time from `back_at` to a request that did not.
    pub(crate) fn cost(&self, back_at: Duration) -> (u32, Duration) {
        let (mut failed, mut succeeded, mut lag) = (0, 0, Duration::ZERO);
        for request in &self.requests {
            if request.is_ok {
                succeeded += 1;
                lag += request.sent.saturating_sub(back_at);
            } else {
                failed += 1;
            }
        }
        (failed, lag / succeeded)
    }
}

type Next<'a> = Option<(State<'a>, Duration)>;

impl<'a> World<'a> {
    fn step(&mut self, caller: usize, state: State<'a>) -> Next<'a> {
        let is_dead = self.has_come(self.plan.callers[caller].dies);
        match state {
            State::Waiting(_, pause) if is_dead => self.end(pause, End::Died),
            _ if is_dead => None,
            State::Idle => Some(self.send(caller)),
            State::Asking { is_ok: true } => self.succeed(caller),
            State::Asking { is_ok: false } => self.fail(caller),
            State::Waiting(waiting, pause) => self.poll(*waiting, pause),
        }
    }

    fn send(&mut self, caller: usize) -> (State<'a>, Duration) {
        let is_up = self.now >= self.plan.back_at[self.plan.callers[caller].model];
        let is_ok = is_up && self.random.f64() >= self.plan.flakiness;
        self.history.requests.push(Request {
            caller,
            sent: self.now,
            answered: self.now + self.plan.latency,
            is_ok,
        });
        (State::Asking { is_ok }, self.plan.latency)
    }

    fn succeed(&mut self, caller: usize) -> Next<'a> {
        self.failing_since[caller] = None;
        self.scope(caller).reset(self.time()).expect("in memory");
        if let Some(gate) = self
            .gate(caller)
            .filter(|_| !self.has(Sabotage::SuccessesUntold))
        {
            gate.succeeded(self.time()).expect("in memory");
        }
        (self.now < self.plan.busy_until).then(|| self.send(caller))
    }

    fn fail(&mut self, caller: usize) -> Next<'a> {
        let (scope, now) = (self.scope(caller), self.time());
        if self.has(Sabotage::Forgetful) {
            scope.reset(now).expect("in memory");
        }
        let hint = (!self.has(Sabotage::HintsDropped)).then_some(self.plan.callers[caller].hint);
        let failure = Failure::new(FailureClass::Capacity).with_hint(hint);
        let mut pause = Pause {
            caller,
            failing_since: *self.failing_since[caller].get_or_insert(self.now),
            from: self.now,
            backoff: Duration::ZERO,
            until: self.now,
            end: End::Retried,
        };
        let ticket = Ticket(self.random.u64(..));
        let waiting = scope
            .report(failure, ticket, 0, now)
            .and_then(|(failed, _)| {
                let claimed = failed.claim(now)?;
                pause.backoff = claimed.delay();
                claimed.wait(now)
            });
        match waiting {
            Ok(waiting) => self.poll(waiting.at(self.gate(caller), now), pause),
            Err(reason) => self.end(pause, End::GaveUp(reason)),
        }
    }

    fn poll(&mut self, waiting: Waiting<'a, MemoryStore>, mut pause: Pause) -> Next<'a> {
        let caller = pause.caller;
        if self.has_come(self.plan.callers[caller].is_cancelled) {
            self.scope(caller).cancel(self.time()).expect("in memory");
        }
        let slept = self.now.saturating_sub(pause.until);
        pause.until = self.now;
        let permit = match waiting.poll(slept, self.time()) {
            Ok(Progress::Pending(waiting, left)) => {
                let nap = if self.has(Sabotage::Oversleeps) {
                    Duration::from_mins(1)
                } else {
                    left.min(NAP)
                };
                return Some((State::Waiting(Box::new(waiting), pause), nap));
            }
            Ok(Progress::Due(due)) => due.proceed(self.time()),
            Err(reason) => Err(reason),
        };
        if let Err(reason) = permit {
            return self.end(pause, End::GaveUp(reason));
        }
        self.end(pause, End::Retried);
        Some(self.send(caller))
    }

    fn end(&mut self, mut pause: Pause, end: End) -> Next<'a> {
        (pause.until, pause.end) = (self.now, end);
        self.history.pauses.push(pause);
        None
    }

    fn scope(&self, caller: usize) -> Scope<'a, MemoryStore> {
        let mut id = ScopeId::default();
        id.0[..size_of::<usize>()].copy_from_slice(&caller.to_le_bytes());
        Scope::new(self.store, id, self.policy)
    }

    fn gate(&self, caller: usize) -> Option<Gate<'a, MemoryStore>> {
        let model =
            (!self.has(Sabotage::OneGateForAllModels)).then_some(self.plan.callers[caller].model);
        let name = model.unwrap_or_default().to_string();
        (!self.has(Sabotage::NoGate)).then(|| Gate::for_model(self.store, "provider", &name))
    }

    fn has(&self, sabotage: Sabotage) -> bool {
        self.plan.sabotage == Some(sabotage)
    }

    fn has_come(&self, time: Option<Duration>) -> bool {
        time.is_some_and(|time| self.now >= time)
    }

    fn time(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.now
    }
}
