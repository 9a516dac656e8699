//! What can happen to a scope.

use proptest::prelude::*;

use crate::terms::{Fault, seconds};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Event {
    Fail(Fault),
    /// The process this far from the newest takes its next step.
    Act(usize, Manner),
    /// Another process takes up the newest failure.
    Resume,
    Pass(u64),
    /// Two TTLs pass, and the store may be purged.
    Idle {
        purged: bool,
    },
    Progress,
    Cancel,
    Reset,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Manner {
    Straight,
    /// It rolls back a claim, sleeps only half a wait, or hands a retry over.
    Aside,
    Killed,
}

pub(crate) fn events() -> impl Strategy<Value = Vec<Event>> {
    let manner = prop_oneof![16 => Just(Manner::Straight), 5 => Just(Manner::Aside), 1 => Just(Manner::Killed)];
    let process = prop_oneof![3 => Just(0), 1 => 1..4_usize];
    let event = prop_oneof![
        10 => Fault::any().prop_map(Event::Fail),
        45 => (process, manner).prop_map(|(process, manner)| Event::Act(process, manner)),
        6 => Just(Event::Resume),
        3 => seconds(0..=20).prop_map(Event::Pass),
        1 => any::<bool>().prop_map(|purged| Event::Idle { purged }),
        2 => Just(Event::Progress),
        1 => Just(Event::Cancel),
        1 => Just(Event::Reset),
    ];
    prop::collection::vec(event, 0..100)
}
