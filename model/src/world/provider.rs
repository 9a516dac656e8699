//! The model provider: when it is down, and in what words.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use secondwind::classify::{Classifier, Reported, ResponseOutput};
use secondwind::{Failure, FailureClass};

use super::{Dice, ENCORE, World};
use crate::Sabotage;

pub(crate) const PRIMARY: &str = "own-model";
pub(crate) const BACKUP: &str = "other-model";

pub(crate) fn model(is_backup: bool) -> String {
    if is_backup { BACKUP } else { PRIMARY }.to_owned()
}

/// What really went wrong with a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    Capacity,
    Server,
    Gateway,
    StreamCut,
    Offline,
    /// A 429. Whether it had `Retry-After` is hidden from the hook.
    Throttled {
        retry_after: bool,
    },
    RateLimit {
        hint: Duration,
    },
    /// A server error that only its type gives away, once the turn has ended.
    Opaque,
    /// A relay's error, delivered as the assistant's text.
    Relayed {
        hint: Duration,
    },
    UsageLimit {
        reset: Option<Duration>,
    },
    Auth,
    Quota,
    BadRequest,
    NoSuchModel,
    /// A job's turn stalls.
    Silence,
    /// A live turn's reply is empty.
    Empty,
}

#[derive(Debug, Clone)]
pub(crate) struct Outage {
    during: Range<Duration>,
    fault: Fault,
    /// The share of requests that fail.
    percent: u32,
    spares_backup: bool,
}

impl Outage {
    pub(super) fn draw(dice: &Dice) -> Self {
        let start = dice
            .millis(0..=20_000)
            .saturating_sub(Duration::from_secs(8));
        let end = start + dice.millis(100..=dice.pick(&[3_000, 20_000, 70_000]));
        let hint = dice.millis(0..=dice.pick(&[2_000, 10_000, 140_000]));
        let fault = match dice.number(0..=23) {
            0..=5 => Fault::Capacity,
            6 => Fault::Server,
            7 => Fault::Gateway,
            8..=9 => Fault::StreamCut,
            10 => Fault::Offline,
            11..=12 => Fault::Throttled {
                retry_after: dice.percent(50),
            },
            13..=15 => Fault::RateLimit { hint },
            16 => Fault::Opaque,
            17..=18 => Fault::Relayed { hint },
            19..=21 => Fault::UsageLimit {
                reset: dice.pick(&[Some(end), Some(end), Some((start + end) / 2), None]),
            },
            _ => dice.pick(&[Fault::Auth, Fault::Quota, Fault::BadRequest]),
        };
        Self {
            during: start..end,
            fault,
            percent: dice.pick(&[100, 100, 100, 70]),
            spares_backup: dice.percent(50),
        }
    }

    /// The outage that the last task of each session meets, in time awake.
    pub(super) fn encore(dice: &Dice) -> Self {
        let drawn = Self::draw(dice);
        Self {
            during: ENCORE..ENCORE + dice.millis(0..=15_000),
            fault: if drawn.fault.is_transient() {
                drawn.fault
            } else {
                Fault::Capacity
            },
            ..drawn
        }
    }
}

impl World {
    /// How a request that is answered now fails, if it does.
    pub(crate) fn request(&self, on_backup: bool) -> Option<Fault> {
        if on_backup && !self.plan.backup_exists {
            return Some(Fault::NoSuchModel);
        }
        let strikes = |(outage, now): &(&Outage, Duration)| {
            outage.during.contains(now)
                && !(on_backup && outage.spares_backup)
                && self.dice.percent(outage.percent)
        };
        let outages = self.plan.outages.iter().map(|outage| (outage, self.time()));
        outages
            .chain([(&self.plan.encore, self.uptime())])
            .find(strikes)
            .map(|(outage, _)| outage.fault)
    }

    /// The real classifier's verdict on the text of `fault`, which is all that a hook is given.
    pub(crate) fn classify_text(&self, fault: Fault, text: &str) -> Failure {
        if self.suffers(Sabotage::Optimism) {
            return Failure::new(FailureClass::Server).with_hint(fault.hint());
        }
        Classifier::default().error(text, self.wall(self.time()))
    }

    /// Its verdict on a turn that `fault` ended, with the error's type and a limit's reset time.
    pub(crate) fn classify_ending(&self, fault: Fault) -> Failure {
        let (text, now) = (fault.text(false), self.wall(self.time()));
        match fault {
            Fault::Silence => Failure::new(FailureClass::Stalled),
            Fault::Opaque => {
                let class = Some(FailureClass::Server);
                Classifier::default().reported(
                    &text,
                    Reported {
                        status: None,
                        class,
                    },
                    now,
                )
            }
            Fault::UsageLimit { reset } => {
                let left = reset.and_then(|reset| reset.checked_sub(self.time()));
                self.classify_text(fault, &text).with_hint(left)
            }
            _ => self.classify_text(fault, &text),
        }
    }
}

impl Fault {
    pub(crate) fn is_transient(self) -> bool {
        !matches!(
            self,
            Self::UsageLimit { .. }
                | Self::Auth
                | Self::Quota
                | Self::BadRequest
                | Self::NoSuchModel
        )
    }

    pub(crate) fn is_usage_limit(self) -> bool {
        matches!(self, Self::UsageLimit { .. })
    }

    pub(crate) fn is_relayed(self) -> bool {
        matches!(self, Self::Relayed { .. })
    }

    /// What the request had delivered when it failed.
    pub(crate) fn get_output(self) -> ResponseOutput {
        ResponseOutput::from_error(&self.text(false))
    }

    /// The wait that its text asks for.
    pub(crate) fn hint(self) -> Duration {
        match self {
            Self::RateLimit { hint } | Self::Relayed { hint } => hint,
            _ => Duration::ZERO,
        }
    }

    /// Whether Codex tries again by itself, while it has attempts left.
    pub(crate) fn is_retried_by_codex(self) -> bool {
        match self {
            Self::Throttled { retry_after } => retry_after,
            Self::Capacity => false,
            fault => fault.is_transient() || fault == Self::Auth,
        }
    }

    /// The error, as Codex words it.
    pub(crate) fn text(self, on_websocket: bool) -> Cow<'static, str> {
        let seconds = self.hint().as_secs_f64();
        Cow::Borrowed(match self {
            Self::Capacity => "Selected model is at capacity. Please try a different model.",
            Self::Server => {
                "We’re currently experiencing high demand, which may cause temporary errors."
            }
            Self::Gateway if on_websocket => {
                "unexpected status 502 Bad Gateway, url: wss://provider.test/v1"
            }
            Self::Gateway => "unexpected status 502 Bad Gateway, url: https://provider.test/v1",
            Self::StreamCut => "stream disconnected before completion: connection reset",
            Self::Offline => "Connection failed: error sending request",
            Self::Throttled { .. } => "exceeded retry limit, last status: 429 Too Many Requests",
            Self::RateLimit { .. } => {
                return format!("rate limit exceeded: Please try again in {seconds:.3}s.").into();
            }
            Self::Opaque => "the gnomes are on strike",
            Self::Relayed { .. } => {
                return format!(
                    "API Error: 429 Rate limit reached. Please try again in {seconds:.3}s."
                )
                .into();
            }
            Self::UsageLimit { .. } => "You’ve hit your usage limit.",
            Self::Silence => "the turn was silent for too long",
            Self::Empty => "",
            Self::Auth => "unexpected status 401 Unauthorized",
            Self::Quota => "Quota exceeded. Check your plan and billing details.",
            Self::BadRequest => "unexpected status 400 Bad Request",
            Self::NoSuchModel => "unexpected status 404 Not Found: the model does not exist",
        })
    }
}
