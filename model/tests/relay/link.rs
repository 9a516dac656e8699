//! The link of one simulated request, which records all that the relay does with it.

use std::collections::VecDeque;
use std::time::Duration;

use secondwind::app::relay::{Arrival, Bytes, Gone, Head, Link};
use secondwind::fallback::Replay;
use secondwind::retry::Continued;

use crate::provider::Answer;
use crate::world::{Sabotage, World};

/// A request, as both of its ends saw it. Times are the world's.
#[derive(Debug, Default)]
pub(crate) struct Request {
    pub(crate) tries: Vec<(Duration, Answer)>,
    pub(crate) statuses: Vec<u16>,
    pub(crate) writes: Vec<(Duration, String)>,
    /// The client hung up.
    pub(crate) is_gone: bool,
    /// The store showed a wait after the request had ended.
    pub(crate) left_a_wait: bool,
}

impl Request {
    pub(crate) fn body(&self) -> String {
        self.writes.iter().map(|(_, text)| text.as_str()).collect()
    }

    /// A request whose client left before it was sent got no answer.
    pub(crate) fn last_answer(&self) -> Answer {
        self.tries
            .last()
            .map_or(Answer::Silent, |(_, answer)| *answer)
    }
}

pub(crate) struct SimulatedLink<'a> {
    world: &'a World,
    request: &'a mut Request,
    arrivals: VecDeque<(Duration, Arrival)>,
}

impl<'a> SimulatedLink<'a> {
    pub(crate) fn open(world: &'a World, request: &'a mut Request) -> Self {
        Self {
            world,
            request,
            arrivals: VecDeque::new(),
        }
    }

    fn send(&mut self) {
        let answer = self.world.next_answer();
        self.arrivals = answer.arrivals(self.request.tries.len(), &mut self.world.rng());
        self.request.tries.push((self.elapsed(), answer));
    }

    fn record(&mut self, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes).into_owned();
        self.request.writes.push((self.elapsed(), text));
    }
}

#[expect(
    clippy::unused_async_trait_impl,
    reason = "simulated time must pass only in a future that is polled"
)]
impl Link for SimulatedLink<'_> {
    async fn receive(&mut self, within: Duration) -> Result<Option<Arrival>, Gone> {
        if self.request.tries.is_empty() {
            self.send();
        }
        let span = self
            .arrivals
            .front()
            .map_or(within, |(delay, _)| within.min(*delay));
        self.world.pass(span)?;
        let is_due = |(delay, _): &mut (Duration, Arrival)| {
            *delay -= span;
            delay.is_zero()
        };
        let mut arrival = self
            .arrivals
            .pop_front_if(is_due)
            .map(|(_, arrival)| arrival);
        let is_refusal = matches!(self.request.last_answer(), Answer::Refusal { .. });
        match (self.world.sabotage, &mut arrival) {
            (Some(Sabotage::LeaksOutput), Some(Arrival::Data(piece))) => {
                self.record(&std::mem::take(piece));
            }
            (Some(Sabotage::HidesErrorBodies), Some(Arrival::Data(piece))) if is_refusal => {
                piece.clear();
            }
            (Some(Sabotage::HidesHeaders), Some(Arrival::Head(head))) => head.headers.clear(),
            _ => {}
        }
        Ok(arrival)
    }

    fn hang_up(&mut self) {
        self.arrivals.clear();
    }

    fn send_again(&mut self, _: Replay<'_>, _: Continued) {
        self.send();
    }

    fn respond(&mut self, head: Head) {
        let is_rewritten =
            self.world.sabotage == Some(Sabotage::RewritesStatus) && !head.status.is_success();
        self.request.statuses.push(if is_rewritten {
            502
        } else {
            head.status.as_u16()
        });
    }

    async fn write(&mut self, bytes: Bytes) -> Result<(), Gone> {
        let lost = match self.world.sabotage {
            Some(Sabotage::LosesOutput) => Some(" 1>"),
            Some(Sabotage::LosesKeepAlives) => Some("keepalive"),
            _ => None,
        };
        if !lost.is_some_and(|lost| String::from_utf8_lossy(&bytes).contains(lost)) {
            self.record(&bytes);
        }
        Ok(())
    }

    async fn break_off(&mut self) {}

    async fn sleep(&mut self, span: Duration) -> Result<(), Gone> {
        self.world.pass(span)
    }

    fn elapsed(&self) -> Duration {
        self.world.clock.elapsed()
    }
}
