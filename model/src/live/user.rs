//! The person at the keyboard.

use std::rc::Rc;
use std::time::Duration;

use secondwind::Clock;
use secondwind::app::session::{
    self, Audience, Flag, Flags, Prompt, PromptFingerprint, PromptOrigin, Reason, Standing, Task,
    Thread,
};
use secondwind::retry::Scope;
use secondwind::store::ScopeId;

use super::client::REACTION;
use super::hook::Hook;
use super::{Input, Session};
use crate::Sabotage;
use crate::trace::{Action, Ending, Event, Goal, Incident};
use crate::world::{ENCORE, Fault, Host, Process};

/// The daemon closes a thread that has been idle, with no client, for this long.
const UNLOAD_DELAY: Duration = Duration::from_mins(1);

pub(super) fn run(process: &Process<'_>, session: &Rc<Session>) {
    use Action::{
        Cancel, Compact, Escape, Fork, Hurry, Pause, PauseGoal, Queue, QueueReview, Quit, Resend,
        ResumeGoal, Review, Type, Unpause,
    };

    let (user, dice) = (User { process, session }, &process.world.dice);
    let is_codex = session.plan.host != Host::Claude;
    process.pause(dice.millis(0..=4_000));
    user.act(if is_codex && dice.percent(12) {
        Review
    } else {
        Type
    });
    let mut known = vec![
        Type, Type, Escape, Escape, Cancel, Hurry, Pause, Unpause, Quit, Quit,
    ];
    if is_codex {
        known.extend([Queue, Queue, Queue, Resend, Resend, Review, Compact]);
        known.extend([QueueReview, QueueReview, Fork]);
    }
    if session.plan.has_goal {
        known.extend([PauseGoal, ResumeGoal, ResumeGoal]);
    }
    for _ in 0..session.plan.actions {
        process.pause(dice.millis(100..=9_000));
        let action = dice.pick(&known);
        if action == Quit && dice.percent(70) {
            user.await_failure();
        } else if dice.percent(40) {
            user.aim();
        }
        user.act(action);
        if action == Quit {
            break;
        }
    }

    // The world has healed by now. Whatever it went through, one more task must finish.
    process.pause(ENCORE.saturating_sub(process.world.uptime()));
    session.change(process, |thread| thread.is_closed = false);
    process.pause(dice.millis(0..=2_000));
    user.act(Unpause);
    user.act(Type);
}

#[derive(Clone, Copy)]
struct User<'a> {
    process: &'a Process<'a>,
    session: &'a Rc<Session>,
}

/// A fork of a session, as the hook of its first prompt sees it.
struct ForkThread {
    original: Option<String>,
}

impl Thread for ForkThread {
    fn standing(&mut self) -> Standing {
        Standing {
            audience: Audience::Person,
            task: Task::Prompt,
            follows_restart: false,
        }
    }

    fn read_prompt_origin(&mut self) -> Option<PromptOrigin> {
        Some(PromptOrigin {
            fingerprint: PromptFingerprint::new("repository", "Go on.", false),
            forked_from: self.original.clone(),
        })
    }
}

impl User<'_> {
    /// Waits until about the end of the newest wait, where the races are.
    fn aim(self) {
        let Self { process, session } = self;
        let delay = process.world.recall(session.actor, |event| match event {
            Event::Waiting(delay) => Some(delay),
            _ => None,
        });
        let due = session
            .newest_failure(process)
            .zip(delay)
            .map(|(incident, delay)| incident.at + delay);
        let left = due.unwrap_or_default().saturating_sub(process.world.time());
        process.pause(left.min(Duration::from_secs(20)) + process.world.dice.millis(0..=120));
    }

    /// Waits a while for a turn to fail and stay so.
    fn await_failure(self) {
        let Self { process, session } = self;
        process.wait(Some(Duration::from_secs(40)), || {
            session.running().is_none()
        });
        process.pause(REACTION + Duration::from_millis(100));
    }

    fn act(self, action: Action) {
        let Self { process, session } = self;
        // The terminal is reconnecting.
        process.wait(None, || !session.thread.borrow().is_draining);
        process.log(Event::User(action));
        let (is_running, goal) = (session.running().is_some(), session.goal.get());
        let own_key = session.place(0, Task::Prompt).session_scope();
        match action {
            Action::Queue if is_running => session.change(process, |thread| thread.tabbed += 1),
            Action::Type | Action::Queue => session.submit(process, Input::TYPED),
            Action::Resend if !is_running => {
                let prompt = session
                    .thread
                    .borrow()
                    .shown
                    .map_or(Prompt::User, Prompt::Tagged);
                session.submit(
                    process,
                    Input {
                        prompt,
                        ..Input::TYPED
                    },
                );
            }
            Action::QueueReview if is_running => {
                session.change(process, |thread| thread.has_tabbed_review = true);
            }
            Action::Fork => self.prompt_in_fork(),
            Action::Review if !is_running => {
                session.start(process, Task::Review, Some(Input::TYPED));
            }
            Action::Compact if !is_running => session.start(process, Task::Chore, None),
            Action::Escape => session.abort(process, Ending::Interrupted),
            Action::Quit => self.quit(),
            Action::Cancel => self.call_off(Reason::Cancelled),
            Action::Hurry => self.hurry(),
            Action::Pause => {
                process
                    .raise(own_key, Flag::Paused)
                    .expect("flags in memory can be raised");
                self.call_off(Reason::Paused);
            }
            Action::Unpause => drop(process.lower(own_key, Flag::Paused)),
            Action::PauseGoal if goal != Goal::Absent => session.set_goal(process, Goal::Paused),
            Action::ResumeGoal if !matches!(goal, Goal::Absent | Goal::Active) => {
                session.set_goal(process, Goal::Active);
                if !is_running {
                    session.start(process, Task::Prompt, None);
                }
            }
            _ => {}
        }
    }

    /// Sends a prompt in a fork. That redoes the task if it is in a backoff throughout the hook.
    fn prompt_in_fork(self) {
        let Self { process, session } = self;
        let find_backoff = || {
            let is_waiting = process.world.recall(session.actor, |event| match event {
                Event::Waiting(_) => Some(true),
                Event::Failed(_) | Event::Held { .. } | Event::TurnEnded(_) => Some(false),
                _ => None,
            })?;
            let is_prompt = session.running()?.task == Task::Prompt;
            (session.newest_failure(process)).filter(|_| is_waiting && is_prompt)
        };
        let backoff = find_backoff();
        let turn = session::Turn {
            session: format!("fork of {}", session.actor),
            ..session.place(1, Task::Prompt)
        };
        let mut fork = ForkThread {
            original: (!process.world.suffers(Sabotage::HiddenFork))
                .then(|| session.actor.to_string()),
        };
        let event = session::Event::Prompt(Prompt::User);
        let _ = process.recovery(|recovery| recovery.respond(&turn, event, &mut fork));
        if backoff.is_some() && backoff == find_backoff() {
            process.log(Event::Redone);
        }
    }

    /// Leaves, and runs the task elsewhere if it looks dead.
    fn quit(self) {
        let Self { process, session } = self;
        if session.has_lain_failed(process, REACTION) {
            process.log(Event::Redone);
        }
        session.change(process, |thread| {
            (thread.tabbed, thread.has_tabbed_review) = (0, false);
        });
        let is_idle = || session.running().is_none();
        if session.plan.host == Host::Daemon {
            while process.wait(None, is_idle) && process.wait(Some(UNLOAD_DELAY), || !is_idle()) {}
        }
        session.change(process, |thread| {
            thread.is_closed = true;
        });
        session.abort(process, Ending::Interrupted);
        process.wait(None, is_idle);
        if session.plan.host == Host::Claude {
            // Its queue is in memory.
            session.change(process, |thread| {
                thread.queue.clear();
            });
        }
        let _ = Hook::outside(process, session).respond(session::Event::Closed);
    }

    /// The budgets that `secondwind status` would list for the newest failure.
    fn budgets(self, turn: u32) -> [ScopeId; 4] {
        let main = self.session.place(turn, Task::Prompt);
        let review = self.session.place(turn, Task::Review);
        [
            main.scope(),
            review.scope(),
            main.text_scope(),
            main.silence_scope(),
        ]
    }

    /// `secondwind cancel` and `pause`.
    fn call_off(self, reason: Reason) {
        let Self { process, session } = self;
        let Some(incident) = session.newest_failure(process) else {
            return;
        };
        let is_known = session.is_failure_known(process);
        for id in self.budgets(incident.turn) {
            let record = process.recovery(|recovery| recovery.call_off(id, reason));
            if is_known
                && record.is_ok_and(|record| record.is_some())
                && id == self.budget_of(incident)
            {
                process.log(Event::Cancelled(incident));
            }
        }
    }

    fn budget_of(self, incident: Incident) -> ScopeId {
        let [main, review, text, silence] = self.budgets(incident.turn);
        let task = self
            .process
            .world
            .recall(self.session.actor, |event| match event {
                Event::TurnStarted { turn, task, .. } if turn == incident.turn => Some(task),
                _ => None,
            });
        match incident.fault {
            Fault::Empty => silence,
            _ if incident.at_stop => text,
            _ if task == Some(Task::Review) => review,
            _ => main,
        }
    }

    /// `secondwind retry`.
    fn hurry(self) {
        let Self { process, session } = self;
        let Some(incident) = session.newest_failure(process) else {
            return;
        };
        let (policy, now) = (process.world.plan.settings.policy(), process.now());
        if let Ok(Some(_)) = Scope::new(process, self.budget_of(incident), &policy).hurry(now) {
            process.log(Event::Hurried(
                session.newest_failure(process).unwrap_or(incident),
            ));
        }
    }
}
