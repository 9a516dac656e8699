//! How the host runs hooks, and ends the turn meanwhile if it must.

use std::cell::Cell;
use std::ops::ControlFlow::{self, Break, Continue};
use std::rc::Rc;
use std::time::Duration;

use super::Runner;
use crate::live::hook::Hook;
use crate::trace::Ending;
use crate::world::{Life, Pid};

impl Runner<'_> {
    pub(super) fn pause(&self, span: Duration) -> ControlFlow<Ending> {
        self.process.wait(Some(span), || self.abort().is_some());
        self.abort().map_or(Continue(()), Break)
    }

    /// Runs a hook that a fault or Esc may kill, and returns its reply if it lived to give one.
    pub(super) fn hook<T: 'static>(
        &self,
        handle: impl FnOnce(Hook<'_>) -> T + 'static,
    ) -> ControlFlow<Ending, Option<T>> {
        let reply = Rc::new(Cell::new(None));
        let output = Rc::clone(&reply);
        self.join(&[self.start_hook(move |hook| output.set(Some(handle(hook))))])?;
        Continue(reply.take())
    }

    /// A hook that tells of the user. Nothing could make up for its death, so it is spared.
    pub(super) fn spared_hook(&self) -> Hook<'_> {
        Hook {
            process: self.process,
            session: self.session,
            turn: self.turn,
        }
    }

    pub(super) fn start_hook(&self, handle: impl FnOnce(Hook<'_>) + 'static) -> Pid {
        let (session, turn) = (Rc::clone(self.session), self.turn);
        self.process.spawn(Life::Mortal, move |process| {
            handle(Hook {
                process,
                session: &session,
                turn,
            });
        })
    }

    pub(super) fn join(&self, hooks: &[Pid]) -> ControlFlow<Ending> {
        let world = self.process.world;
        let are_done = || hooks.iter().all(|hook| !world.is_alive(*hook));
        self.process
            .wait(None, || are_done() || self.abort().is_some());
        for hook in hooks {
            world.kill(*hook);
        }
        self.pause(Duration::ZERO)
    }

    fn abort(&self) -> Option<Ending> {
        self.session.thread.borrow().abort
    }
}
