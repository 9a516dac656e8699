//! The host within a turn: its input, its requests and its own retries.

use std::convert::Infallible;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use secondwind::app::session::{
    self, Answer, FailedRequest, Flag, Flags, Outlook, Prompt, Reply, Task, Wake,
};
use secondwind::classify;
use secondwind::retry::Ticket;
use secondwind::store::ScopeId;

use super::Runner;
use crate::Sabotage;
use crate::live::hook::Hook;
use crate::live::{Author, Input, Turn};
use crate::trace::{Ending, Event, Goal, Incident, Mishap};
use crate::world::{Fault, Host, model};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Sampling,
    Compaction,
}

impl Runner<'_> {
    pub(super) fn run_turn(&mut self) -> ControlFlow<Ending, Infallible> {
        let Self {
            process,
            session,
            turn,
            ..
        } = *self;
        let (world, dice) = (process.world, &process.world.dice);
        if turn.task == Task::Chore {
            self.compact()?;
            return Break(Ending::Finished);
        }
        let is_codex = session.plan.host != Host::Claude;
        let has_stop = turn.task == Task::Prompt;
        let (mut requests_left, mut already_continued) = (dice.number(1..=4), false);
        let mut may_compact = true;
        loop {
            if is_codex && may_compact && dice.percent(session.plan.compactions) {
                self.compact()?;
            }
            self.take_input()?;
            self.pause(dice.millis(50..=600))?;
            let fault = world.request(turn.on_backup);
            let is_text = is_codex && has_stop && fault.is_some_and(Fault::is_relayed);
            may_compact = fault.is_none();
            match fault {
                Some(fault) if !is_codex => return Break(Ending::Failed(self.fail(fault, false))),
                Some(fault) if !is_text => {
                    self.recover(fault, Kind::Sampling)?;
                    continue;
                }
                Some(_) => {}
                None => self.pause(dice.millis(500..=3_000))?,
            }
            self.complete_request()?;
            let is_empty = is_codex && has_stop && dice.percent(session.plan.silences);
            if let Some(fault) = fault.or(is_empty.then_some(Fault::Empty)) {
                self.stop_with(fault, already_continued)?;
                (already_continued, may_compact) = (true, false);
                continue;
            }
            if has_stop && session.goal.get() == Goal::Active && dice.percent(25) {
                session.set_goal(
                    process,
                    dice.pick(&[Goal::BlockedByModel, Goal::Absent, Goal::Absent]),
                );
            }
            requests_left = requests_left.saturating_sub(1);
            if requests_left == 0 && session.thread.borrow().inbox.is_empty() {
                if has_stop {
                    self.hook(|hook| hook.respond(session::Event::Answered(Answer::Real)))?;
                }
                return Break(Ending::Finished);
            }
        }
    }

    /// A compaction that completes gives no event.
    fn compact(&mut self) -> ControlFlow<Ending> {
        loop {
            self.pause(self.process.world.dice.millis(50..=600))?;
            let Some(fault) = self.process.world.request(self.turn.on_backup) else {
                (self.attempt, self.attempts_on_transport) = (0, 0);
                return Continue(());
            };
            self.process.log(Event::Mishap(Mishap::FailedCompaction));
            self.recover(fault, Kind::Compaction)?;
        }
    }

    fn complete_request(&mut self) -> ControlFlow<Ending> {
        self.process.log(Event::Progressed);
        (self.attempt, self.attempts_on_transport) = (0, 0);
        {
            let mut thread = self.session.thread.borrow_mut();
            (thread.has_worked, thread.outage) = (true, thread.outage + 1);
            // A child thread's budget ends with each outage, since no event tells of its answer.
            thread.task += u32::from(self.turn.task != Task::Prompt);
        }
        let model = (self.session.plan.host != Host::Claude).then(|| model(self.turn.on_backup));
        self.hook(|hook| hook.respond(session::Event::RequestCompleted { model }))?;
        Continue(())
    }

    fn fail(&self, fault: Fault, at_stop: bool) -> Incident {
        let mut thread = self.session.thread.borrow_mut();
        let incident = Incident {
            id: self
                .session
                .newest_failure(self.process)
                .map_or(1, |last| last.id + 1),
            at: self.process.world.time(),
            fault,
            on_backup: self.turn.on_backup,
            at_stop,
            turn: self.turn.number,
            task: thread.task,
            outage: thread.outage,
        };
        if self.turn.task != Task::Review {
            thread.main_failure = Some(incident);
        }
        self.process.log(Event::Failed(incident));
        incident
    }

    /// Runs the `Stop` hook on a reply that is no answer, and ends the turn unless it objects.
    fn stop_with(&self, fault: Fault, already_continued: bool) -> ControlFlow<Ending> {
        let (world, incident) = (self.process.world, self.fail(fault, true));
        let ticket = Ticket(world.dice.bits());
        let answer = match classify::message(&fault.text(false), world.wall(world.time())) {
            Some(failure) => Answer::Error {
                failure,
                ticket,
                already_continued,
            },
            None => Answer::Empty(ticket),
        };
        match self.hook(move |hook| hook.tell(incident, session::Event::Answered(answer)))? {
            Some(Reply::Continue(..)) => Continue(()),
            _ => Break(Ending::Garbled(incident)),
        }
    }

    /// Tells the hook of a failed request, then goes on by a steer or by a retry, or gives up.
    fn recover(&mut self, fault: Fault, kind: Kind) -> ControlFlow<Ending> {
        let Self {
            process, session, ..
        } = *self;
        let (world, incident) = (process.world, self.fail(fault, false));
        self.attempt += 1;
        self.attempts_on_transport += 1;
        let request = self.describe(fault, kind);
        let is_spent = self.attempts_on_transport > session.plan.provider.retries;
        let retries = fault == Fault::Offline
            || fault.is_retried_by_codex() && (!is_spent || self.on_websocket);
        if retries == matches!(request.outlook, Outlook::Ends | Outlook::EndsAnyway) {
            process.log(Event::Mishap(Mishap::Misjudged));
        }

        let copies =
            1 + u8::from(process.meets(Mishap::DuplicateHook, world.plan.faults.duplicate));
        let deliver = |_| {
            let event = session::Event::RequestFailed(request.clone());
            self.start_hook(move |hook| drop(hook.tell(incident, event)))
        };
        self.join(&(0..copies).map(deliver).collect::<Vec<_>>())?;

        let is_steered = !session.thread.borrow().inbox.is_empty();
        if is_steered && kind == Kind::Sampling && !fault.is_usage_limit() {
            return Continue(());
        }
        if !retries {
            // The turn takes in what is pending, and fails all the same.
            let pending = std::mem::take(&mut session.thread.borrow_mut().inbox);
            for input in pending {
                self.offer(input, true);
            }
            // A command that was running finishes first.
            self.pause(world.dice.millis(1..=world.dice.pick(&[20, 20, 20, 2_000])))?;
            return Break(Ending::Failed(incident));
        }
        let fell_to_https = is_spent && self.on_websocket && fault != Fault::Offline;
        if fell_to_https {
            (self.on_websocket, self.attempts_on_transport) = (false, 0);
        }
        process.log(Event::Retried { fell_to_https });
        let longest = if fault == Fault::Offline {
            8_000
        } else {
            1_000
        };
        self.pause(world.dice.millis(longest / 5..=longest))
    }

    /// What the adapter makes of a failure, with the real classifier and the real outlook.
    fn describe(&self, fault: Fault, kind: Kind) -> FailedRequest {
        let (world, error) = (self.process.world, fault.text(self.on_websocket));
        let failure = if fault.is_usage_limit() {
            world.classify_ending(fault)
        } else {
            world.classify_text(fault, &error)
        };
        FailedRequest {
            failure,
            ticket: Ticket(world.dice.bits()),
            model: Some(model(self.turn.on_backup)),
            is_compaction: kind == Kind::Compaction,
            output: fault.get_output(),
            is_host_retry: self.attempt > 1,
            outlook: match self
                .session
                .plan
                .believed
                .outlook(&error, Some(self.attempt))
            {
                _ if world.suffers(Sabotage::UnseenWait) => Outlook::Reconnects,
                Outlook::Ends if kind == Kind::Compaction => Outlook::EndsAnyway,
                outlook => outlook,
            },
        }
    }

    /// Takes in the pending input as one batch, and ends the turn if all of it is vetoed.
    fn take_input(&mut self) -> ControlFlow<Ending> {
        let batch = std::mem::take(&mut self.session.thread.borrow_mut().inbox);
        if batch.is_empty() {
            return Continue(());
        }
        if let Author::Wake(incident, wake) = batch[0].author {
            return self.hold_wake(batch[0], incident, wake);
        }
        (self.attempt, self.attempts_on_transport) = (0, 0);
        let accepted = batch
            .into_iter()
            .filter(|input| self.offer(*input, false))
            .count();
        self.pause(Duration::ZERO)?;
        if accepted == 0 {
            Break(Ending::Vetoed)
        } else {
            Continue(())
        }
    }

    /// Claude Code keeps a wake from the model until its hook answers, and runs it again if that dies.
    fn hold_wake(&self, input: Input, incident: Incident, wake: Wake) -> ControlFlow<Ending> {
        let Self {
            process, session, ..
        } = *self;
        let reply = self.hook(move |hook| hook.tell(incident, session::Event::Woken(wake)));
        let Continue(Some(reply)) = reply else {
            session.change(process, |thread| thread.queue.push_front(input));
            return Break(reply.break_value().unwrap_or(Ending::Vetoed));
        };
        session.change(process, |thread| thread.is_holding_wake = false);
        if !matches!(reply, Reply::Nothing) {
            process.log(Event::Vetoed {
                is_the_user_s: false,
            });
            return Break(Ending::Vetoed);
        }
        process.log(Event::Admitted(incident));
        Continue(())
    }

    /// Passes `input` through `UserPromptSubmit`, and tells whether it was accepted.
    fn offer(&self, input: Input, is_doomed: bool) -> bool {
        let Self {
            process,
            session,
            turn,
            ..
        } = *self;
        let world = process.world;
        if let Prompt::Tagged(tag) = input.prompt
            && input.author == Author::User
            && world.suffers(Sabotage::Possessive)
        {
            // Our messages are known by a flag, which this one gets although the user sent it.
            let id = ScopeId::of(&[&session.actor.to_string(), "message", &tag.to_string()]);
            process
                .raise(id, Flag::Queued)
                .expect("flags in memory can be raised");
        }
        // A review's prompt is reported as one of the main thread.
        let task = if turn.task == Task::Review {
            Task::Prompt
        } else {
            turn.task
        };
        let hook = Hook {
            turn: Turn { task, ..turn },
            ..self.spared_hook()
        };
        // A continuation that this hook queues again is still that of the main thread's failure.
        let is_review = turn.task == Task::Review;
        (process.incident).set(session.thread.borrow().main_failure.filter(|_| is_review));
        let reply = if session.plan.takes_steer() {
            hook.respond(session::Event::Prompt(input.prompt))
        } else {
            Reply::Nothing
        };
        process.incident.set(None);
        if matches!(reply, Reply::Veto) && !world.suffers(Sabotage::OpenGate) {
            process.log(Event::Vetoed {
                is_the_user_s: input.author == Author::User,
            });
            return false;
        }
        let mut thread = session.thread.borrow_mut();
        if let Prompt::Tagged(tag) = input.prompt {
            thread.shown = Some(tag);
        }
        match input.author {
            Author::User if turn.task == Task::Review => {
                let is_told = matches!(reply, Reply::Brief { .. });
                process.log(Event::ReviewPrompted { is_told });
            }
            Author::User => {
                thread.begin_task();
                let is_told =
                    matches!(reply, Reply::Brief { .. }) && !world.suffers(Sabotage::Silence);
                process.log(Event::Prompted {
                    turn: turn.number,
                    is_told,
                });
            }
            Author::Recovery(incident) if !is_doomed => process.log(Event::Admitted(incident)),
            Author::Recovery(_) | Author::Wake(..) | Author::Parent => {}
        }
        true
    }
}
