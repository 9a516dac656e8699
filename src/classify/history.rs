//! Revises the verdict of an error's words by what has happened in the thread.

use std::fmt;
use std::time::Duration;

use super::rules::name::{EMPTY_404, FAULT_FINDING, HTTP_401, MODEL_LIMIT, STALE_RESPONSE};
use super::{Failure, FailureClass};

/// The most complete answers that one outage may be billed for: the first, and three repeats.
const ANSWER_COUNT_MAX: u8 = 4;

/// The most consecutive empty streams that are retried. It exceeds the six attempts that Codex
/// makes by default, so that a brief outage is still survived.
const EMPTY_STREAM_COUNT_MAX: u8 = 8;

/// How Codex's error ends when a body with status 200 ended normally without a final event.
const STREAM_CLOSED_SUFFIX: &str = "stream closed before response.completed";

/// The least wait before a [`Revision::SecondChance`].
const SECOND_CHANCE_DELAY: Duration = Duration::from_secs(5);

/// One thread's failures in one outage, as counts and classes.
///
/// Begin again from the default when a request completes, the user sends a prompt or the model
/// changes.
///
/// ```
/// use secondwind::classify::{self, Circumstances, FailureClass, History, Revision};
/// use std::time::SystemTime;
///
/// let error = |text| classify::error(text, SystemTime::now());
/// let mut history = History::default();
/// history.note(&error("401 Unauthorized"));
///
/// let (failure, why) = history.revise(error("429 Too Many Requests"), Circumstances::default());
/// assert_eq!((failure.class, why), (FailureClass::Auth, Some(Revision::RememberedCause)));
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, rename_all = "camelCase"))]
pub struct History {
    refusal: Option<FailureClass>,
    had_second_chance: bool,
    /// Failed requests that delivered a complete answer.
    answer_count: u8,
    /// The part of `answer_count` since the host last began counting its own retries.
    round_answer_count: u8,
    /// Consecutive failed requests that were empty streams.
    empty_stream_count: u8,
}

/// What a request had delivered when it failed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ResponseOutput {
    /// Status 200, and a body that ended normally with no sign that a response had begun.
    EmptyStream,
    /// A finished assistant message that is not commentary, with no tool call after it.
    CompleteAnswer,
    /// Anything else: partial output, an error status or a broken connection.
    #[default]
    Other,
}

/// What the caller knows when a request fails. `false` also stands for "not known".
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Circumstances {
    /// This thread has completed a request with this model and sign-in.
    pub has_worked: bool,
    /// Another thread has completed a request with this provider and model since this thread's
    /// previous failure.
    pub others_succeeded: bool,
}

/// Why a failure is treated otherwise than its words suggest. It displays as a clause for users.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum Revision {
    /// Occurs only in stored records. Another thread's success does not show that this thread's
    /// failure is permanent, so [`History::revise`] never returns it.
    FailsAlone,
    /// Another retry could be billed for a complete answer more than three extra times. The class
    /// becomes `Unknown`.
    RepeatedAnswer,
    /// More than eight consecutive responses were [empty streams](ResponseOutput::EmptyStream).
    /// The class becomes `Unknown`.
    EmptyStream,
    /// A gateway that rests a refused key answers 429 or 5xx meanwhile. The class becomes that of
    /// the refusal.
    RememberedCause,
    /// An empty 404, a 401 or a stale response id in a thread that has worked. The class becomes
    /// `Server`, with a wait hint, once in an outage.
    SecondChance,
    /// The usage limit is for one model, so a backup may work. The failure is unchanged.
    OneModelLimit,
}

impl ResponseOutput {
    /// The output of a request whose last item is a finished assistant message with `text` and `phase`.
    ///
    /// Many providers send no phase. There, a short message whose last sentence announces an
    /// action is the preamble of a tool call, and no answer.
    pub fn from_message(text: &str, phase: Option<&str>) -> Self {
        let is_intermediate = match phase {
            Some(phase) => matches!(phase, "commentary" | "partial_answer"),
            None => is_preamble(text),
        };
        if is_intermediate || text.trim().is_empty() {
            Self::Other
        } else {
            Self::CompleteAnswer
        }
    }

    /// The output of a request that failed with `error_message` before any output was observed.
    ///
    /// A transport error or a timeout shows that a stream was cut, so it is no empty stream.
    pub fn from_error(error_message: &str) -> Self {
        if error_message.trim_end().ends_with(STREAM_CLOSED_SUFFIX) {
            Self::EmptyStream
        } else {
            Self::Other
        }
    }
}

/// Whether `text` is short, and its last sentence announces an action or ends in a colon.
fn is_preamble(text: &str) -> bool {
    const LENGTH_MAX: usize = 400;
    const ANNOUNCEMENTS: [&str; 9] = [
        "i will ",
        "i'll ",
        "i'm going to ",
        "i am going to ",
        "i need to ",
        "let me ",
        "let's ",
        "让我",
        "我将",
    ];
    const CLOSING_PHRASES: [&str; 5] = ["let me know", " you", " if ", " not ", " leave "];
    if text.len() > LENGTH_MAX {
        return false;
    }
    let text = text.trim().to_lowercase().replace('’', "'");
    let sentence = ([". ", "! ", "\n", "。"].iter())
        .fold(text.trim_end_matches('。'), |rest, separator| {
            rest.rsplit(separator).next().unwrap_or(rest)
        });
    let contains_any = |phrases: &[&str]| phrases.iter().any(|phrase| sentence.contains(phrase));
    sentence.ends_with([':', '：'])
        || contains_any(&ANNOUNCEMENTS) && !contains_any(&CLOSING_PHRASES)
}

impl History {
    /// Whether one more complete answer would exceed the limit, whoever requests it.
    pub const fn has_reached_answer_limit(&self) -> bool {
        self.answer_count >= ANSWER_COUNT_MAX
    }

    /// Records the `output` of a failed request. Call it for every failed request, whoever retries
    /// it, and before [`revise`](Self::revise).
    ///
    /// `is_host_retry` is true if the host sent the request as its own retry of the previous one.
    /// A retry by the caller restarts those retries, so it is expected to cost as many answers as
    /// they did.
    pub fn record_output(&mut self, output: ResponseOutput, is_host_retry: bool) {
        if !is_host_retry {
            self.round_answer_count = 0;
        }
        if output == ResponseOutput::CompleteAnswer {
            self.answer_count = self.answer_count.saturating_add(1);
            self.round_answer_count = self.round_answer_count.saturating_add(1);
        }
        self.empty_stream_count = match output {
            ResponseOutput::EmptyStream => self.empty_stream_count.saturating_add(1),
            ResponseOutput::CompleteAnswer | ResponseOutput::Other => 0,
        };
    }

    /// The limit on recorded output that rules out another retry, if any.
    pub fn find_exceeded_limit(&self) -> Option<Revision> {
        let expected_answer_count =
            (self.answer_count).saturating_add(self.round_answer_count.max(1));
        if expected_answer_count > ANSWER_COUNT_MAX {
            Some(Revision::RepeatedAnswer)
        } else {
            (self.empty_stream_count > EMPTY_STREAM_COUNT_MAX).then_some(Revision::EmptyStream)
        }
    }

    /// Takes note of a failure that someone else retries, so that its cause is not forgotten.
    pub fn note(&mut self, failure: &Failure) {
        use FailureClass::{Auth, Capacity, Context, InvalidRequest, Policy, Quota, Stream};
        match failure.class {
            // These come and go with the provider's own trouble.
            _ if matches!(&*failure.rule, EMPTY_404 | STALE_RESPONSE) => {}
            // This is too unsure to stop the retries of other failures.
            _ if failure.rule == FAULT_FINDING => {}
            Auth | Quota | Context | InvalidRequest | Policy => self.refusal = Some(failure.class),
            // The request got as far as the model, so the refusal is over.
            Capacity | Stream => self.refusal = None,
            _ => {}
        }
    }

    /// Takes note of a failure that the caller must decide on, and gives the one to act on.
    ///
    /// Call it once for each such failure. Where the class changes, the failure's `rule` becomes
    /// the revision's [`name`](Revision::name).
    pub fn revise(
        &mut self,
        failure: Failure,
        circumstances: Circumstances,
    ) -> (Failure, Option<Revision>) {
        use FailureClass::{RateLimit, Server, Unknown};
        self.note(&failure);
        // A provider that answers some requests is intermittent, which a retry can overcome.
        if circumstances.others_succeeded {
            self.empty_stream_count = 0;
        }
        let exceeded_limit = self.find_exceeded_limit();
        let revised =
            |class, revision: Revision| (Failure::by_rule(class, revision.name()), Some(revision));
        match (failure.class, &*failure.rule, self.refusal) {
            _ if failure.limits_one_model() => (failure, Some(Revision::OneModelLimit)),
            (_, EMPTY_404 | HTTP_401 | STALE_RESPONSE, _)
                if circumstances.has_worked
                    && !failure.vetoed
                    && !self.had_second_chance
                    && exceeded_limit.is_none() =>
            {
                self.had_second_chance = true;
                let (chance, why) = revised(Server, Revision::SecondChance);
                let delay = failure.retry_after.max(Some(SECOND_CHANCE_DELAY));
                (chance.with_hint(delay), why)
            }
            (RateLimit | Server, _, Some(refusal)) => revised(refusal, Revision::RememberedCause),
            _ => match exceeded_limit {
                Some(limit) if failure.is_transient() => revised(Unknown, limit),
                _ => (failure, None),
            },
        }
    }
}

impl Failure {
    /// Whether this is a usage limit on one model only, so that another model may work.
    pub fn limits_one_model(&self) -> bool {
        self.rule == MODEL_LIMIT
    }
}

impl Revision {
    /// The name used in JSON and stored state.
    pub const fn name(self) -> &'static str {
        match self {
            Self::FailsAlone => "fails-alone",
            Self::RepeatedAnswer => "repeated-answer",
            Self::EmptyStream => "empty-stream",
            Self::RememberedCause => "remembered-cause",
            Self::SecondChance => "second-chance",
            Self::OneModelLimit => "one-model-limit",
        }
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::FailsAlone => "this thread kept failing in the same way while others succeeded",
            Self::RepeatedAnswer => {
                "the provider keeps failing after a complete answer, and each retry is billed"
            }
            Self::EmptyStream => {
                "the provider keeps returning status 200 with no output; check the base URL, the \
                 API key and the balance"
            }
            Self::RememberedCause => "the provider refused the request earlier in this outage",
            Self::SecondChance => "this thread has worked before, so the error gets one retry",
            Self::OneModelLimit => "the usage limit is for this model only",
        })
    }
}
