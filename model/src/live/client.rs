//! Clients other than a person. Each does the work again once it takes the thread for dead.

use std::rc::Rc;
use std::time::Duration;

use secondwind::app::session::{self, Prompt, Reply};

use super::hook::Hook;
use super::{Author, Input, Session};
use crate::trace::{Action, Event};
use crate::world::{ENCORE, Life, Process};

/// How long a thread must lie failed before a person or a model acts on that.
pub(super) const REACTION: Duration = Duration::from_secs(5);

/// A script or an SDK, which runs the task elsewhere as soon as its turn fails.
pub(super) fn program(process: &Process<'_>, session: &Rc<Session>) {
    process.pause(process.world.dice.millis(0..=4_000));
    session.submit(process, Input::TYPED);
    process.wait(None, || session.running().is_none());
    if session
        .newest_failure(process)
        .is_some_and(|last| session.has_failed_with(last))
    {
        process.log(Event::Redone);
    }
}

/// A sub-agent's parent. It resumes the child when it is asked to, and otherwise spawns another.
pub(super) fn parent(process: &Process<'_>, session: &Rc<Session>) {
    let dice = &process.world.dice;
    process.pause(dice.millis(0..=4_000));
    session.submit(process, Input::TYPED);
    if session.plan.actions > 1 {
        // The user's Esc stops the parent, which then gets another request. The child goes on.
        let delay = dice.millis(0..=20_000);
        let session = Rc::clone(session);
        process.spawn(Life::Steady, move |process| {
            process.pause(delay);
            process.log(Event::User(Action::Escape));
            let _ = Hook::outside(process, &session).respond(session::Event::Interrupted);
            process.pause(process.world.dice.millis(500..=5_000));
            process.log(Event::User(Action::Type));
            let _ = Hook::outside(process, &session).respond(session::Event::Prompt(Prompt::User));
        });
    }
    let has_mail = || !session.thread.borrow().for_parent.is_empty();
    let mut has_respawned = false;
    loop {
        process.wait(None, || has_mail() || session.running().is_none());
        let patience = if has_respawned { ENCORE } else { REACTION * 3 };
        if !process.wait(Some(patience), has_mail) {
            if has_respawned || !session.has_lain_failed(process, REACTION) {
                return;
            }
            has_respawned = true;
            process.log(Event::Redone);
        }
        let message = session.thread.borrow_mut().for_parent.pop_front();
        if let Some(Input {
            author: Author::Recovery(incident),
            prompt,
        }) = message
        {
            if let Reply::Veto =
                Hook::outside(process, session).respond(session::Event::Prompt(prompt))
            {
                process.log(Event::Vetoed {
                    is_the_user_s: false,
                });
                continue;
            }
            process.log(Event::Admitted(incident));
            process.pause(dice.millis(500..=3_000));
            process.wait(None, || session.running().is_none());
            let is_interrupted = process.world.recall(session.actor, |event| match event {
                Event::User(Action::Escape) => Some(true),
                Event::Admitted(_) => Some(false),
                _ => None,
            });
            if session.has_failed_with(incident) && is_interrupted != Some(true) {
                session.submit(
                    process,
                    Input {
                        author: Author::Parent,
                        prompt: Prompt::User,
                    },
                );
            }
        }
    }
}
