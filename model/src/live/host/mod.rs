//! The host between turns, as Codex was measured to behave.

mod delivery;
mod turn;

use std::ops::ControlFlow::Break;
use std::rc::Rc;

use secondwind::app::session::{self, Prompt, Reply, Task, Wake};
use secondwind::retry::Ticket;

use super::hook::Hook;
use super::{Author, Input, Session, Turn};
use crate::trace::{Ending, Event, Goal, Incident, Mishap};
use crate::world::{Host, Life, Process};

/// The most that a slow store of a turn's end takes.
const SLOW_STORE_MS: u32 = 6_000;

/// Off the daemon, an idle thread's queue is looked at this often.
const QUEUE_POLL_MS: u32 = 10_000;

/// One turn.
struct Runner<'a> {
    process: &'a Process<'a>,
    session: &'a Rc<Session>,
    turn: Turn,
    on_websocket: bool,
    attempt: u32,
    attempts_on_transport: u32,
}

pub(super) fn run(process: &Process<'_>, session: &Rc<Session>) {
    let mut on_websocket = session.plan.provider.websockets;
    loop {
        let turn = await_turn(process, session);
        let mut runner = Runner {
            process,
            session,
            turn,
            on_websocket,
            attempt: 0,
            attempts_on_transport: 0,
        };
        let Break(ending) = runner.run_turn();
        runner.end_turn(ending);
        on_websocket = runner.on_websocket;
    }
}

/// Restarts the daemon, if the plan says so.
pub(super) fn restart(process: &Process<'_>, session: &Rc<Session>) {
    let Some(time) = session.plan.restart else {
        return;
    };
    let (dice, is_idle) = (&process.world.dice, || session.running().is_none());
    process.pause(time);
    process.log(Event::Mishap(Mishap::Restart));
    session.change(process, |thread| thread.is_draining = true);
    process.wait(Some(dice.millis(1_000..=60_000)), is_idle);
    let lost = session.running();
    session.abort(process, Ending::Lost);
    process.wait(None, is_idle);

    let close = || drop(Hook::outside(process, session).respond(session::Event::Closed));
    let resumes = lost.is_some_and(|turn| turn.task == Task::Prompt);
    let closes_late = resumes && dice.percent(50);
    if !closes_late {
        close();
    }
    process.pause(dice.millis(200..=2_000));
    session.change(process, |thread| thread.is_draining = false);
    if resumes && is_idle() {
        session.start(process, Task::Prompt, None);
        if let Some(turn) = &mut session.thread.borrow_mut().running {
            turn.follows_restart = true;
        }
    }
    if closes_late {
        process.pause(dice.millis(0..=1_000));
        close();
    }
}

/// Waits for a turn to start, and starts one if something is queued.
fn await_turn(process: &Process<'_>, session: &Session) -> Turn {
    let has_started = || session.running().is_some();
    let is_queued = || {
        let thread = session.thread.borrow();
        let was_interrupted = matches!(thread.endings.last(), Some((Ending::Interrupted, _)))
            && session.plan.host != Host::Claude;
        let is_due = thread.next_review.is_some() || !(thread.queue.is_empty() || was_interrupted);
        is_due && !thread.is_closed && !thread.is_draining
    };
    // The queue is also looked at as a turn ends.
    let mut is_prompt = is_queued() || session.plan.host != Host::Standalone;
    loop {
        process.wait(None, || has_started() || is_queued());
        let review = session.thread.borrow_mut().next_review.take();
        if review.is_some() && !has_started() {
            session.start(process, Task::Review, review);
        }
        let poll = process
            .world
            .dice
            .millis(0..=if is_prompt { 20 } else { QUEUE_POLL_MS });
        if !process.wait(Some(poll), has_started) && is_queued() {
            let input = session.thread.borrow_mut().queue.pop_front();
            if let Some(input) = input {
                session.submit(process, input);
                let number = session.running().map(|turn| turn.number);
                session.thread.borrow_mut().queue_turn = number;
            }
        }
        if let Some(turn) = session.running() {
            return turn;
        }
        is_prompt = session.plan.host != Host::Standalone;
    }
}

impl Runner<'_> {
    fn end_turn(&self, ending: Ending) {
        let Self {
            process,
            session,
            turn,
            ..
        } = *self;
        let dice = &process.world.dice;
        process.log(Event::TurnEnded(ending));
        match ending {
            Ending::Interrupted if session.plan.host != Host::Claude => {
                let hook = Hook {
                    turn: Turn {
                        task: Task::Prompt,
                        ..turn
                    },
                    ..self.spared_hook()
                };
                let _ = hook.respond(session::Event::Interrupted);
            }
            Ending::Failed(incident) if session.plan.host == Host::Claude => {
                self.wake_after(incident);
            }
            _ => {}
        }
        let is_slow = process.meets(Mishap::SlowStore, process.world.plan.faults.slow_store);
        let stored =
            process.world.time() + dice.millis(0..=if is_slow { SLOW_STORE_MS } else { 50 });
        let is_aborted = matches!(
            ending,
            Ending::Interrupted | Ending::Lost | Ending::Replaced | Ending::Displaced
        );
        let unread = session.change(process, |thread| {
            (thread.running, thread.abort) = (None, None);
            thread.endings.push((ending, stored));
            if ending == Ending::Interrupted {
                (thread.tabbed, thread.has_tabbed_review) = (0, false);
            }
            std::mem::take(&mut thread.inbox)
        });

        let mut goal_goes_on = false;
        if session.goal.get() == Goal::Active && turn.task == Task::Prompt {
            match ending {
                Ending::Failed(_) => session.set_goal(process, Goal::BlockedByFailure),
                Ending::Interrupted => session.set_goal(process, Goal::Paused),
                Ending::Vetoed | Ending::Lost | Ending::Replaced | Ending::Displaced => {}
                _ => goal_goes_on = true,
            }
        }
        if is_aborted || session.thread.borrow().is_draining {
            return;
        }
        for input in unread {
            session.submit(process, input);
        }
        if goal_goes_on && session.running().is_none() {
            process.log(Event::GoalGoesOn);
            session.start(process, Task::Prompt, None);
        }
        self.release_tabbed();
    }

    /// The terminal sends its first queued prompt, in a race with the durable queue.
    fn release_tabbed(&self) {
        let session = Rc::clone(self.session);
        if std::mem::take(&mut session.thread.borrow_mut().has_tabbed_review) {
            self.process.spawn(Life::Steady, move |process| {
                process.pause(process.world.dice.millis(0..=40));
                if !session.thread.borrow().is_draining {
                    session.change(process, |thread| thread.next_review = Some(Input::TYPED));
                    session.abort(process, Ending::Displaced);
                }
            });
            return;
        }
        if session.thread.borrow().tabbed == 0 {
            return;
        }
        self.process.spawn(Life::Steady, move |process| {
            process.pause(process.world.dice.millis(0..=20));
            let left = session.thread.borrow().tabbed.checked_sub(1);
            if let Some(left) = left.filter(|_| !session.thread.borrow().is_draining) {
                session.thread.borrow_mut().tabbed = left;
                session.submit(process, Input::TYPED);
            }
        });
    }

    /// Claude Code tells a hook of the failed turn, and queues the wake that it answers with.
    fn wake_after(&self, incident: Incident) {
        let (process, world) = (self.process, self.process.world);
        let event = session::Event::TurnLost(
            world.classify_ending(incident.fault),
            Ticket(world.dice.bits()),
        );
        let hook = self.start_hook(move |hook| {
            hook.process.has_let_go.set(true);
            if let Reply::Wake(text) = hook.tell(incident, event) {
                let input = Input {
                    author: Author::Wake(incident, Wake::find(&text)),
                    prompt: Prompt::User,
                };
                hook.session.change(hook.process, |thread| {
                    thread.queue.push_back(input);
                });
            }
        });
        // Nobody types as fast as the hook records its failure.
        process.wait(None, || !world.is_alive(hook));
    }
}
