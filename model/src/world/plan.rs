//! What a seed decides before anything runs.

use std::fmt;
use std::time::Duration;

use secondwind::app::disk::settings::{Settings, SettingsFile};
use secondwind::app::host::codex::outlook::ProviderRetries;
use secondwind::app::session::Task;
use secondwind::drift::Request;
use secondwind::fallback::{Candidate, Choice};

use super::provider::Outage;
use super::{BACKUP, Dice, PRIMARY};
use crate::trace::Leap;

/// When each person sends one last prompt, in time awake. The world has healed by then.
pub(crate) const ENCORE: Duration = Duration::from_mins(4);

thread_local! {
    static DEFAULTS: Settings = Settings::resolve(&SettingsFile::default(), &|_| None);
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) settings: Settings,
    pub(crate) faults: Faults,
    pub(crate) actors: Vec<Actor>,
    pub(super) outages: Vec<Outage>,
    pub(super) encore: Outage,
    pub(super) leaps: Vec<(Duration, Leap)>,
    pub(super) backup_exists: bool,
    backup_is_listed: bool,
}

/// How often each fault strikes, in a thousand chances.
#[derive(Debug)]
pub(crate) struct Faults {
    pub(crate) kill: u32,
    pub(crate) stall: u32,
    pub(crate) busy: u32,
    pub(crate) loss: u32,
    pub(crate) duplicate: u32,
    pub(crate) slow_store: u32,
    /// When the world heals, in time awake.
    pub(crate) until: Duration,
}

#[derive(Debug, Clone)]
pub(crate) enum Actor {
    Session(SessionPlan),
    Job(JobPlan),
    /// A later part of the review that the nearest earlier job is.
    ReviewPart,
}

#[derive(Debug, Clone)]
pub(crate) struct JobPlan {
    pub(crate) review: Option<ReviewScenario>,
    /// How often the repository is edited, in a thousand steps.
    pub(crate) edits: u32,
    pub(crate) cancel_after: Option<Duration>,
}

#[derive(Debug, Clone)]
pub(crate) struct ReviewScenario {
    pub(crate) request: Request,
    pub(crate) reading: Reading,
    pub(crate) part_count: usize,
}

impl JobPlan {
    pub(crate) fn get_actor_count(&self) -> usize {
        self.review.as_ref().map_or(1, |review| review.part_count)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    Live,
    /// A change of one part is judged by its diff alone.
    Frozen,
    Snapshot,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct SessionPlan {
    pub(crate) host: Host,
    pub(crate) client: Client,
    /// How Codex retries, and how the hook believes that it does.
    pub(crate) provider: ProviderRetries,
    pub(crate) believed: ProviderRetries,
    pub(crate) has_goal: bool,
    /// How many things the user does after their first prompt.
    pub(crate) actions: u32,
    /// The share of requests that a compaction comes before, and of replies that are empty.
    pub(crate) compactions: u32,
    pub(crate) silences: u32,
    /// When its daemon begins to restart.
    pub(crate) restart: Option<Duration>,
}

/// Who waits for a thread's turns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Client {
    Person,
    Program,
    /// The thread is a sub-agent.
    Parent {
        can_steer: bool,
    },
}

/// The process that owns a thread.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Host {
    Daemon,
    /// A Codex that can be reached only through the thread's queue.
    Standalone,
    Claude,
}

impl Plan {
    pub(super) fn draw(dice: &Dice) -> Self {
        let hostile = dice.percent(60);
        let rate = |most| {
            if hostile && dice.percent(50) {
                dice.number(1..=most)
            } else {
                0
            }
        };
        let faults = Faults {
            kill: rate(15),
            stall: rate(60),
            busy: rate(80),
            loss: rate(200),
            duplicate: dice.pick(&[0, 0, 300]),
            slow_store: dice.pick(&[0, 0, 500]),
            until: dice.millis(5_000..=120_000),
        };
        let leap = |_| {
            let (short, long) = (dice.millis(100..=40_000), Duration::from_hours(2));
            let span = dice.pick(&[short, short, long]);
            let leap = dice.pick(&[Leap::Suspend(span), Leap::Forward(span), Leap::Back(short)]);
            (dice.millis(0..=30_000), leap)
        };
        Self {
            settings: settings(dice),
            faults,
            actors: (0..dice.pick(&[1, 2, 2, 3]))
                .flat_map(|_| Actor::draw(dice).with_review_parts())
                .collect(),
            outages: (0..dice.number(1..=3))
                .map(|_| Outage::draw(dice))
                .collect(),
            encore: Outage::encore(dice),
            leaps: (0..rate(2)).map(leap).collect(),
            backup_exists: dice.percent(70),
            backup_is_listed: dice.percent(85),
        }
    }

    /// The models that the host advertises.
    pub(crate) fn catalogue(&self) -> Vec<Candidate> {
        let entry = |(model, hidden): (&str, bool)| Candidate {
            model: model.to_owned(),
            hidden,
            ..Candidate::default()
        };
        [(PRIMARY, false), (BACKUP, !self.backup_is_listed)]
            .map(entry)
            .into()
    }
}

/// Waits and patience are short, since the drivers poll and every poll is a step.
fn settings(dice: &Dice) -> Settings {
    Settings {
        max_attempts: dice.percent(30).then(|| dice.number(1..=6)),
        base_delay: dice.millis(0..=3_000),
        max_delay: dice.millis(500..=8_000),
        backoff_factor: dice.pick(&[1.0, 1.8, 4.0]),
        jitter: dice.millis(0..=1_000),
        patience: dice.millis(5_000..=60_000),
        resume_after_usage_limit: dice.percent(60),
        fallback_model: Choice::parse(dice.pick(&["", "none", "auto", BACKUP])),
        origins: Vec::new(),
        ..DEFAULTS.with(Settings::clone)
    }
}

impl Actor {
    fn with_review_parts(self) -> impl Iterator<Item = Self> {
        let actor_count = match &self {
            Self::Job(job) => job.get_actor_count(),
            Self::Session(_) | Self::ReviewPart => 1,
        };
        std::iter::once(self).chain(std::iter::repeat_n(Self::ReviewPart, actor_count - 1))
    }

    fn draw(dice: &Dice) -> Self {
        if dice.percent(70) {
            return Self::Session(SessionPlan::draw(dice));
        }
        let review = || {
            let requests = [
                Request::Auto,
                Request::WorkingTree,
                Request::Branch(None),
                Request::Commit("HEAD".to_owned()),
            ];
            ReviewScenario {
                request: dice.pick(&requests),
                reading: dice.pick(&[Reading::Live, Reading::Frozen, Reading::Snapshot]),
                part_count: dice.pick(&[1, 1, 2, 3]),
            }
        };
        Self::Job(JobPlan {
            review: dice.percent(55).then(review),
            edits: dice.pick(&[0, 20, 100]),
            cancel_after: dice.percent(20).then(|| dice.millis(0..=20_000)),
        })
    }
}

impl SessionPlan {
    /// What the thread's ordinary turns are for.
    pub(crate) fn task(self) -> Task {
        match self.client {
            Client::Parent { .. } => Task::SubAgent,
            Client::Person | Client::Program => Task::Prompt,
        }
    }

    /// Whether the thread takes direct input. If not, no hook hears of its prompts either.
    pub(crate) fn takes_steer(self) -> bool {
        self.client != Client::Parent { can_steer: false }
    }

    fn draw(dice: &Dice) -> Self {
        let draw_provider = || ProviderRetries {
            retries: dice.pick(&[0, 1, 2, 5]),
            websockets: dice.percent(40),
        };
        let parent = Client::Parent {
            can_steer: dice.percent(40),
        };
        let (host, client) = match dice.number(0..=19) {
            0..=7 => (Host::Daemon, Client::Person),
            8..=11 => (Host::Standalone, Client::Person),
            12..=13 => (Host::Claude, Client::Person),
            14 => (Host::Standalone, Client::Program),
            15 => (Host::Daemon, Client::Program),
            16 => (Host::Standalone, parent),
            _ => (Host::Daemon, parent),
        };
        let (provider, attended) = (draw_provider(), client == Client::Person);
        Self {
            host,
            client,
            provider,
            believed: if dice.percent(25) {
                draw_provider()
            } else {
                provider
            },
            has_goal: attended && host != Host::Claude && dice.percent(35),
            actions: dice.pick(&[0, 1, 2, 3, 6]),
            compactions: dice.pick(&[0, 0, 30]),
            silences: dice.pick(&[0, 0, 20, 60]),
            restart: (attended && host == Host::Daemon && dice.percent(20))
                .then(|| dice.millis(0..=20_000)),
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings {
            max_attempts,
            base_delay,
            max_delay,
            backoff_factor,
            jitter,
            patience,
            resume_after_usage_limit,
            fallback_model,
            ..
        } = &self.settings;
        writeln!(
            f,
            "waits: {base_delay:?} x {backoff_factor} + {jitter:?}, up to {max_delay:?}"
        )?;
        writeln!(
            f,
            "patience: {patience:?}, attempts: {max_attempts:?}, awaits resets: {resume_after_usage_limit}"
        )?;
        writeln!(
            f,
            "backup: {fallback_model:?}, exists: {}",
            self.backup_exists
        )?;
        writeln!(f, "{:?}", self.faults)?;
        for outage in self.outages.iter().chain([&self.encore]) {
            writeln!(f, "{outage:?}")?;
        }
        for (index, actor) in self.actors.iter().enumerate() {
            writeln!(f, "[{index}] {actor:?}")?;
        }
        Ok(())
    }
}
