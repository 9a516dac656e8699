//! A live session: its host, its client, and the hooks and followers that the host starts.

mod client;
mod hook;
mod host;
mod user;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use secondwind::app::session::continuation::Tag;
use secondwind::app::session::{self, Prompt, Role, Task, Wake};

use crate::trace::{Ending, Event, Goal, Incident};
use crate::world::{Client, Life, Pid, Process, SessionPlan, World};

/// Starts the processes of one session.
pub(crate) fn open(world: &Rc<World>, actor: usize, plan: SessionPlan) {
    let session = Rc::new(Session {
        actor,
        plan,
        thread: RefCell::default(),
        goal: Cell::new(if plan.has_goal {
            Goal::Active
        } else {
            Goal::Absent
        }),
        watchers: RefCell::default(),
    });
    let client = match plan.client {
        Client::Person => user::run,
        Client::Program => client::program,
        Client::Parent { .. } => client::parent,
    };
    for main in [host::run, host::restart, client] {
        let shared = Rc::clone(&session);
        let pid = world.spawn(Some(actor), Life::Steady, move |process| {
            main(process, &shared);
        });
        session.watchers.borrow_mut().push(pid);
    }
}

struct Session {
    actor: usize,
    plan: SessionPlan,
    /// Never borrowed across a step, at which another process may run.
    thread: RefCell<ThreadState>,
    goal: Cell<Goal>,
    /// The processes that wait for the thread to change.
    watchers: RefCell<Vec<Pid>>,
}

/// A thread, as its host knows it.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
struct ThreadState {
    running: Option<Turn>,
    /// Why the running turn must end at once.
    abort: Option<Ending>,
    /// How each turn ended, and when other processes can first read that.
    endings: Vec<(Ending, Duration)>,
    /// Input for the running turn, which has not passed `UserPromptSubmit` yet.
    inbox: Vec<Input>,
    /// The durable queue, which holds our messages.
    queue: VecDeque<Input>,
    /// How many prompts wait in the terminal's own queue.
    tabbed: u32,
    /// Whether a review waits in the terminal's own queue, ahead of those prompts.
    has_tabbed_review: bool,
    /// The number of the newest turn that the durable queue started.
    queue_turn: Option<u32>,
    /// Our messages to a sub-agent's parent.
    for_parent: VecDeque<Input>,
    /// The review that takes the running turn's place.
    next_review: Option<Input>,
    /// The newest of our messages that the user can see, and so send again.
    shown: Option<Tag>,
    /// The newest failure outside a review.
    main_failure: Option<Incident>,
    /// Whether the newest turn is a review.
    was_reviewing: bool,
    is_set_to_backup: bool,
    is_holding_wake: bool,
    is_closed: bool,
    is_draining: bool,
    has_worked: bool,
    /// See [`Incident::task`].
    task: u32,
    /// See [`Incident::outage`].
    outage: u32,
}

#[derive(Debug, Clone, Copy)]
struct Turn {
    /// Counts from 1.
    number: u32,
    task: Task,
    on_backup: bool,
    follows_restart: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Input {
    author: Author,
    /// What the prompt hook is told of it.
    prompt: Prompt,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Author {
    User,
    /// We sent it, to continue this failure.
    Recovery(Incident),
    /// The same, in Claude Code, where the wait is still to come.
    Wake(Incident, Wake),
    /// A parent resumes its sub-agent, as we asked.
    Parent,
}

impl Input {
    const TYPED: Self = Self {
        author: Author::User,
        prompt: Prompt::User,
    };
}

impl ThreadState {
    fn begin_task(&mut self) {
        self.task += 1;
        self.outage += 1;
    }
}

impl Session {
    /// Changes the thread, and lets those who wait for a change look again.
    fn change<T>(&self, process: &Process<'_>, change: impl FnOnce(&mut ThreadState) -> T) -> T {
        for watcher in self
            .watchers
            .borrow()
            .iter()
            .filter(|pid| **pid != process.pid)
        {
            process.world.nudge(*watcher);
        }
        change(&mut self.thread.borrow_mut())
    }

    fn running(&self) -> Option<Turn> {
        self.thread.borrow().running
    }

    /// Adds `input` to the running turn, or starts a turn with it.
    fn submit(&self, process: &Process<'_>, input: Input) {
        match self.running() {
            // These and a held wake take no steer, so the terminal keeps the prompt for later.
            Some(turn)
                if matches!(turn.task, Task::Review | Task::Chore)
                    || self.thread.borrow().is_holding_wake =>
            {
                self.change(process, |thread| thread.tabbed += 1);
            }
            Some(_) => self.change(process, |thread| thread.inbox.push(input)),
            None => self.start(process, self.plan.task(), Some(input)),
        }
    }

    /// Starts a turn. A goal's has no input.
    fn start(&self, process: &Process<'_>, task: Task, input: Option<Input>) {
        self.change(process, |thread| {
            let turn = Turn {
                number: u32::try_from(thread.endings.len()).expect("a world is short") + 1,
                task,
                on_backup: thread.is_set_to_backup,
                follows_restart: false,
            };
            let is_retry = input.is_some_and(|input| input.author != Author::User);
            // A review has its own budget, also when a continuation follows it.
            if !is_retry || thread.was_reviewing != (task == Task::Review) {
                thread.begin_task();
            }
            thread.was_reviewing = task == Task::Review;
            thread.is_holding_wake =
                input.is_some_and(|input| matches!(input.author, Author::Wake(..)));
            thread.running = Some(turn);
            thread.inbox.extend(input);
            process.log(Event::TurnStarted {
                turn: turn.number,
                task,
                on_backup: turn.on_backup,
                is_retry,
            });
        });
    }

    /// Ends the running turn at once, if there is one.
    fn abort(&self, process: &Process<'_>, ending: Ending) {
        self.change(process, |thread| {
            thread.abort = thread.abort.or(thread.running.map(|_| ending));
        });
    }

    fn set_goal(&self, process: &Process<'_>, goal: Goal) {
        self.goal.set(goal);
        process.log(Event::Goal(goal));
    }

    fn newest_failure(&self, process: &Process<'_>) -> Option<Incident> {
        process.world.recall(self.actor, |event| match event {
            Event::Failed(incident) => Some(incident),
            _ => None,
        })
    }

    /// Whether the newest turn that has ended did so with `incident`.
    fn has_failed_with(&self, incident: Incident) -> bool {
        matches!(self.thread.borrow().endings.last(), Some((Ending::Failed(last), _)) if *last == incident)
    }

    /// Whether the hook of the newest failure has got as far as a wait, or has returned.
    fn is_failure_known(&self, process: &Process<'_>) -> bool {
        let newest = process.world.recall(self.actor, |event| match event {
            Event::Waiting(_) | Event::Released(_) => Some(true),
            Event::Failed(_) => Some(false),
            _ => None,
        });
        newest == Some(true)
    }

    /// Whether the thread is idle after a failed turn, and has shown that for `span`.
    fn has_lain_failed(&self, process: &Process<'_>, span: Duration) -> bool {
        let thread = self.thread.borrow();
        thread.running.is_none()
            && matches!(thread.endings.last(), Some((Ending::Failed(_), shown)) if *shown + span <= process.world.time())
    }

    /// How hooks name the turn `number`, in which `task` is done.
    fn place(&self, number: u32, task: Task) -> session::Turn {
        let role = match task {
            Task::SubAgent => Role::SubAgent(format!("child of {}", self.actor)),
            Task::Review => Role::Review,
            Task::Prompt | Task::Chore => Role::Main,
        };
        session::Turn {
            session: self.actor.to_string(),
            role,
            id: number.to_string(),
        }
    }
}
