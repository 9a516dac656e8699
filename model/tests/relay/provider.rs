//! What the provider does with one try, and how that arrives.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;
use secondwind::app::relay::{Arrival, Head};

pub(crate) const PERMANENT_CODE: &str = "context_length_exceeded";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Answer {
    Unreachable,
    Silent,
    /// An HTTP error, with a `Retry-After` of `hint` seconds.
    Refusal {
        status: u16,
        body: &'static str,
        hint: u64,
        is_permanent: bool,
    },
    /// This many events of output, and then the ending. Some streams begin with reasoning.
    Stream(u32, Ending),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Completed,
    Overloaded,
    /// An error event, and then a permanent failure.
    TooLong,
    /// The connection breaks in the middle of an event.
    Torn,
    Closed,
    Hangs,
    /// Keep-alive events come for ever.
    Idles,
}

impl Answer {
    pub(crate) const HEALTHY: Self = Self::Stream(3, Ending::Completed);

    pub(crate) fn draw(rng: &mut Rng) -> Self {
        use Ending::{Closed, Hangs, Idles, Overloaded, TooLong, Torn};
        let refusal = |status, body, hint, is_permanent| Self::Refusal {
            status,
            body,
            hint,
            is_permanent,
        };
        match rng.u8(..20) {
            0 => Self::Unreachable,
            1 => Self::Silent,
            2 => refusal(401, "Incorrect API key", 0, true),
            3 => refusal(500, "Insufficient balance", 0, true),
            4..7 => refusal(429, "", rng.u64(..40), false),
            7..10 => refusal(rng.choice([500, 502, 503]).unwrap(), "Bad moment", 0, false),
            _ => Self::Stream(
                rng.u32(..6).saturating_sub(3),
                rng.choice([Overloaded, Overloaded, TooLong, Torn, Closed, Hangs, Idles])
                    .unwrap(),
            ),
        }
    }

    pub(crate) fn is_permanent(self) -> bool {
        matches!(
            self,
            Self::Refusal {
                is_permanent: true,
                ..
            } | Self::Stream(_, Ending::TooLong)
        )
    }

    pub(crate) fn outputs(self) -> u32 {
        if let Self::Stream(outputs, _) = self {
            outputs
        } else {
            0
        }
    }

    /// Its arrivals, each with the time before it. `number` tells its output from other tries'.
    pub(crate) fn arrivals(self, number: usize, rng: &mut Rng) -> VecDeque<(Duration, Arrival)> {
        let mut head = Head::default();
        let (body, end) = match self {
            Self::Unreachable => {
                return [(Duration::ZERO, Arrival::Broken("connection refused".into()))].into();
            }
            Self::Silent => return VecDeque::new(),
            Self::Refusal {
                status, body, hint, ..
            } => {
                head.status = status.try_into().unwrap();
                head.headers.insert("retry-after", hint.into());
                (body.to_owned(), Some(Arrival::End))
            }
            Self::Stream(outputs, ending) => {
                let (events, end) = stream(number, rng.bool(), outputs, ending);
                (
                    events.replace('\n', rng.choice(["\n", "\r\n"]).unwrap()),
                    end,
                )
            }
        };
        let pieces = body
            .as_bytes()
            .chunks(rng.usize(20..300))
            .map(|piece| Arrival::Data(piece.to_vec().into()));
        let arrivals = [Arrival::Head(head)].into_iter().chain(pieces).chain(end);
        let mut arrivals: VecDeque<_> = arrivals
            .map(|arrival| (Duration::from_millis(rng.u64(..700)), arrival))
            .collect();
        if matches!(self, Self::Stream(_, Ending::Idles)) {
            let keep_alive = || {
                (
                    Duration::from_secs(10),
                    Arrival::Data(": still here\n\n".into()),
                )
            };
            arrivals.extend(std::iter::repeat_with(keep_alive).take(100));
        }
        arrivals
    }
}

/// The text of an output event.
pub(crate) fn output(number: usize, index: u32) -> String {
    format!("<output {number} {index}>")
}

fn stream(
    number: usize,
    has_reasoning: bool,
    outputs: u32,
    ending: Ending,
) -> (String, Option<Arrival>) {
    let event = |name: &str, fields: &str| {
        format!("event: {name}\ndata: {{\"type\":\"{name}\"{fields}}}\n\n")
    };
    let failed = |code: &str| {
        event(
            "response.failed",
            &format!(r#","response":{{"error":{{"code":"{code}"}}}}"#),
        )
    };
    let delta = |index| {
        event(
            "response.output_text.delta",
            &format!(r#","delta":"{}""#, output(number, index)),
        )
    };
    let (last, end) = match ending {
        Ending::Completed => (event("response.completed", ""), Some(Arrival::End)),
        Ending::Overloaded => (failed("server_is_overloaded"), Some(Arrival::End)),
        Ending::TooLong => (
            event("error", r#","message":"Failed.""#) + &failed(PERMANENT_CODE),
            Some(Arrival::End),
        ),
        Ending::Torn => (
            "data: {\"type\":\"resp".to_owned(),
            Some(Arrival::Broken("connection reset".into())),
        ),
        Ending::Closed => (String::new(), Some(Arrival::End)),
        Ending::Hangs | Ending::Idles => (String::new(), None),
    };
    let events = [event("response.created", "")]
        .into_iter()
        .chain(has_reasoning.then(|| event("response.reasoning_text.delta", "")))
        .chain((0..outputs).map(delta))
        .chain([last]);
    (events.collect(), end)
}
