//! One run of the secondwind binary, and the `Thread` port that it sees the host through.
//!
//! Any request to the host may be lost, and so may its reply.

use std::rc::Rc;
use std::time::Duration;

use secondwind::app::session::continuation::{Continuation, Tag};
use secondwind::app::session::{
    self, Audience, Delivery, Handover, Presence, Prompt, Reach, Reason, Reply, Standing, Task,
    Thread, TurnEnd, Via,
};
use secondwind::fallback::{Backup, Candidate, Selection};
use secondwind::retry::Continued;

use super::{Author, Input, Session, Turn};
use crate::Sabotage;
use crate::trace::{Action, Dispatch, Ending, Event, Goal, Incident, Mishap, Route};
use crate::world::{Client, Host, Life, Process, model};

#[derive(Clone, Copy)]
pub(super) struct Hook<'a> {
    pub(super) process: &'a Process<'a>,
    pub(super) session: &'a Rc<Session>,
    pub(super) turn: Turn,
}

impl<'a> Hook<'a> {
    /// A hook that runs in the main thread, outside any turn that is simulated.
    pub(super) fn outside(process: &'a Process<'a>, session: &'a Rc<Session>) -> Self {
        let turn = Turn {
            number: 0,
            task: Task::Prompt,
            on_backup: false,
            follows_restart: false,
        };
        Self {
            process,
            session,
            turn,
        }
    }

    /// Hands `event` to the shipping code. No decision is made anywhere else.
    pub(super) fn respond(mut self, event: session::Event) -> Reply {
        // The prompt hooks of a host share its process, and each has slept for no failure yet.
        if matches!(event, session::Event::Prompt(_)) {
            self.process.first_slept.set(None);
        }
        let (process, place) = (
            self.process,
            self.session.place(self.turn.number, self.turn.task),
        );
        process.recovery(|recovery| recovery.respond(&place, event, &mut self))
    }

    /// The same, for an event that tells of `incident`.
    pub(super) fn tell(self, incident: Incident, event: session::Event) -> Reply {
        self.process.incident.set(Some(incident));
        let is_wake = matches!(event, session::Event::Woken(_));
        let reply = self.respond(event);
        self.log_hold();
        self.process.log(Event::Released(incident));
        match reply {
            Reply::Continue(..) => self.log_sent(Route::Block),
            Reply::Nothing if is_wake => self.log_sent(Route::Wake),
            _ => {}
        }
        reply
    }

    /// Notes how long the hook has waited for its failure, unless that has been noted.
    fn log_hold(self) {
        let Process {
            incident,
            first_slept,
            woke,
            ..
        } = self.process;
        if let (Some(incident), Some(since), false) = (
            incident.get(),
            first_slept.get(),
            self.process.has_let_go.replace(true),
        ) {
            self.process.log(Event::Held {
                incident,
                since,
                until: woke.get(),
            });
        }
    }

    fn log_sent(self, route: Route) {
        let cause = self
            .process
            .incident
            .get()
            .expect("only a failure is continued");
        self.process.log(Event::Sent(Dispatch {
            route,
            cause,
            woke: self.process.woke.get(),
        }));
    }

    fn call<T>(self, serve: impl FnOnce() -> T) -> Option<T> {
        let (process, loss) = (self.process, self.process.world.plan.faults.loss);
        process.step();
        let reply = (!process.meets(Mishap::LostRequest, loss / 2)).then(serve);
        process.step();
        reply.filter(|_| !process.meets(Mishap::LostReply, loss / 2))
    }

    fn suffers(self, sabotage: Sabotage) -> bool {
        self.process.world.suffers(sabotage)
    }

    /// The host's side of a send. An error is a refusal, and tells whether it is one for now.
    fn serve(self, via: Via, message: &Continuation) -> Result<(), bool> {
        let Self {
            process, session, ..
        } = self;
        let author = Author::Recovery(process.incident.get().ok_or(false)?);
        let input = Input {
            author,
            prompt: Prompt::Tagged(message.tag),
        };
        let running = session.running();
        let is_ours = running.is_some_and(|turn| turn.number == self.turn.number);
        let is_on_daemon = session.plan.host == Host::Daemon && !session.thread.borrow().is_closed;
        if session.thread.borrow().is_draining {
            return Err(true);
        }
        match via {
            Via::Steer if is_on_daemon && is_ours => {
                self.log_sent(Route::Steer);
                session.submit(process, input);
            }
            Via::Queue => {
                self.log_sent(
                    message
                        .backup
                        .as_ref()
                        .map_or(Route::Queue, |_| Route::Backup),
                );
                if self.suffers(Sabotage::Barge) {
                    let session = Rc::clone(session);
                    process.spawn(Life::Steady, move |process| {
                        process.pause(Duration::from_secs(2));
                        session.submit(process, input);
                    });
                } else {
                    session.change(process, |thread| {
                        (thread.queue).retain(|old| !matches!(old.author, Author::Recovery(_)));
                        thread.queue.push_front(input);
                    });
                }
            }
            Via::Parent => {
                self.log_sent(Route::Parent);
                session.change(process, |thread| thread.for_parent.push_back(input));
            }
            Via::Review if is_on_daemon => {
                self.log_sent(Route::Review);
                let input = Input {
                    prompt: Prompt::User,
                    ..input
                };
                session.change(process, |thread| thread.next_review = Some(input));
                session.abort(process, Ending::Replaced);
            }
            Via::Steer | Via::Review => return Err(false),
        }
        Ok(())
    }
}

impl Thread for Hook<'_> {
    fn standing(&mut self) -> Standing {
        let is_program =
            self.session.plan.client == Client::Program && !self.suffers(Sabotage::Gatecrasher);
        Standing {
            audience: if is_program {
                Audience::Program
            } else {
                Audience::Person
            },
            task: self.turn.task,
            follows_restart: self.turn.follows_restart,
        }
    }

    fn reach(&mut self) -> Reach {
        let plan = self.session.plan;
        match self.call(|| plan.host) {
            Some(Host::Daemon) if plan.takes_steer() && self.turn.task != Task::Review => {
                Reach::Turn
            }
            Some(Host::Daemon) => Reach::Owner,
            _ => Reach::Queue,
        }
    }

    fn provider(&mut self) -> Option<String> {
        Some("provider".to_owned())
    }

    fn has_worked(&mut self) -> bool {
        self.session.thread.borrow().has_worked
    }

    fn objection(&mut self) -> Option<Reason> {
        if self.session.plan.host == Host::Claude {
            return (self.session.thread.borrow().tabbed > 0).then_some(Reason::Superseded);
        }
        let find_escape = |event| match event {
            Event::User(Action::Escape) => Some(true),
            Event::TurnStarted { turn, .. } if turn == self.turn.number => Some(false),
            _ => None,
        };
        let has_escaped = self.process.world.recall(self.session.actor, find_escape)?;
        (has_escaped && !self.suffers(Sabotage::IgnoredEscape)).then_some(Reason::Interrupted)
    }

    fn is_session_busy(&mut self) -> bool {
        self.process.step();
        self.session.running().is_some()
    }

    fn is_review(&mut self) -> bool {
        let is_review = |turn: Turn| turn.task == Task::Review;
        self.session.running().is_some_and(is_review) && !self.suffers(Sabotage::HiddenReview)
    }

    fn has_replaced_queued_turn(&mut self) -> bool {
        let thread = self.session.thread.borrow();
        matches!(thread.endings.last(), Some((Ending::Displaced, _)))
            && thread.queue_turn == Some(self.turn.number - 1)
    }

    fn interrupt_turn(&mut self) {
        let is_own_turn = |turn: Turn| turn.number == self.turn.number;
        self.call(|| {
            if self.session.plan.host == Host::Daemon
                && self.session.running().is_some_and(is_own_turn)
            {
                self.session.abort(self.process, Ending::Interrupted);
            }
        });
    }

    fn presence(&mut self) -> Presence {
        self.process.step();
        let thread = self.session.thread.borrow();
        match thread.running {
            _ if thread.is_draining => Presence::Restarting,
            Some(_) if !thread.is_closed => Presence::Running,
            _ => Presence::Gone,
        }
    }

    fn turn_end(&mut self) -> Option<TurnEnd> {
        self.process.step();
        if self.suffers(Sabotage::Doomsayer) {
            return Some(TurnEnd::Failed);
        }
        let (ending, stored) = *self
            .session
            .thread
            .borrow()
            .endings
            .get(self.turn.number as usize - 1)?;
        (stored <= self.process.world.time()).then_some(match ending {
            Ending::Failed(_) => TurnEnd::Failed,
            Ending::Lost => TurnEnd::Lost,
            _ => TurnEnd::Other,
        })
    }

    fn has_active_goal(&mut self) -> bool {
        self.suffers(Sabotage::EagerGoal)
            || (self.session.plan.has_goal
                && !self.suffers(Sabotage::HiddenGoal)
                && self.call(|| self.session.goal.get()) == Some(Goal::Active))
    }

    fn restore_goal(&mut self) {
        self.call(|| {
            let was = self.session.goal.get();
            if matches!(was, Goal::BlockedByModel | Goal::BlockedByFailure) {
                self.process.log(Event::GoalRestored { was });
                self.session.set_goal(self.process, Goal::Active);
            }
        });
    }

    fn next_model(&mut self) -> Option<Selection> {
        self.call(|| Selection {
            model: model(self.session.thread.borrow().is_set_to_backup),
            effort: None,
        })
    }

    fn catalogue(&mut self) -> Vec<Candidate> {
        self.call(|| self.process.world.plan.catalogue())
            .unwrap_or_default()
    }

    fn switch_to(&mut self, _: &Backup) -> bool {
        self.call(|| self.session.thread.borrow_mut().is_set_to_backup = true)
            .is_some()
    }

    fn restore_model(&mut self, own: &Selection) {
        self.call(|| self.session.thread.borrow_mut().is_set_to_backup = own.model == model(true));
    }

    fn send(&mut self, permit: Continued, via: Via, message: &Continuation) -> Delivery {
        self.log_hold();
        if self.suffers(Sabotage::Echo) {
            self.call(|| self.serve(via, message));
        }
        match self.call(|| self.serve(via, message)) {
            Some(Ok(())) => Delivery::Accepted,
            Some(Err(true)) => Delivery::Busy(permit),
            Some(Err(false)) => Delivery::Refused(permit),
            None => Delivery::Unknown,
        }
    }

    fn withdraw(&mut self, tag: Tag) -> bool {
        let remove = || {
            let mut thread = self.session.thread.borrow_mut();
            let queue = match self.session.plan.client {
                Client::Parent { .. } => &mut thread.for_parent,
                Client::Person | Client::Program => &mut thread.queue,
            };
            let position = queue
                .iter()
                .position(|input| input.prompt == Prompt::Tagged(tag))?;
            self.process.log(Event::Dequeued);
            queue.remove(position)
        };
        self.call(remove).flatten().is_some()
    }

    fn spawn_follower(&mut self, handover: &Handover) -> bool {
        let (session, handover) = (Rc::clone(self.session), handover.clone());
        let (turn, incident) = (self.turn, self.process.incident.get());
        self.process.spawn(Life::Mortal, move |process| {
            process.incident.set(incident);
            process.has_let_go.set(true);
            if process.world.suffers(Sabotage::UnseenWait) {
                process.pause(Duration::from_secs(9));
            }
            let _ = Hook {
                process,
                session: &session,
                turn,
            }
            .respond(session::Event::Follow(handover));
        });
        true
    }
}
