//! Who is waiting for a thread's turn. Only clients known to show the thread count as a person.

use std::ffi::OsString;

use super::launch::{Invocation, Surface};
use super::transcript::ThreadMeta;
use crate::app::session::Audience;
use crate::os::Ancestor;

/// The terminal's name as a client.
const TERMINAL: &str = "codex-tui";

/// The IDE extension and the desktop app set this for the Codex that they start.
const ORIGINATOR_VARIABLE: &str = "CODEX_INTERNAL_ORIGINATOR_OVERRIDE";

/// Codex sets this for the commands that it runs, and not for its hooks.
const COMMAND_VARIABLE: &str = "CODEX_THREAD_ID";

/// What is known of the client behind a turn.
pub(super) struct Clues<'a> {
    /// The Codex process that runs the turn.
    pub(super) process: Option<&'a Ancestor>,
    /// How the thread began.
    pub(super) meta: &'a ThreadMeta,
    /// The label that a client gave the session's main thread.
    pub(super) thread_source: Option<&'a str>,
    /// What started the turn.
    pub(super) trigger: Trigger<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Trigger<'a> {
    /// The terminal says `user` and `codex exec` says `exec`. Codex has names for its own turns.
    Named(&'a str),
    /// A client started it, and gave no name.
    Unnamed,
    /// The transcript does not say.
    Unknown,
}

impl Clues<'_> {
    pub(super) fn audience(&self) -> Audience {
        if self.is_person() {
            Audience::Person
        } else {
            Audience::Program
        }
    }

    fn is_person(&self) -> bool {
        let originator = self.meta.originator.as_deref().unwrap_or_default();
        let began = self.meta.timestamp.and_then(|time| time.try_into().ok());
        if matches!(self.trigger, Trigger::Named("exec")) {
            return false;
        }
        // The process knows best, since clients take over each other's threads.
        let Some(process) = self.process else {
            return is_app(originator) || self.is_terminal();
        };
        match Invocation::parse(process.arguments.clone()).surface() {
            Surface::Terminal => true,
            Surface::Script | Surface::Other => false,
            // Every thread on a daemon has the first client's name, whoever began it.
            Surface::Server if is_daemon(process) => is_app(originator) || self.is_terminal(),
            // A program that the model runs inherits the variable of the app that it runs in.
            Surface::Server if std::env::var_os(COMMAND_VARIABLE).is_some() => false,
            Surface::Server => match std::env::var(ORIGINATOR_VARIABLE) {
                Ok(name) => is_app(&name),
                Err(_) if began.is_some_and(|began| process.started_before(began)) => {
                    is_app(originator)
                }
                // A resumed thread has the name of the client that began it. Only OpenAI's apps pass this.
                Err(_) => has_argument(process, |word| word == "--analytics-default-enabled"),
            },
        }
    }

    fn is_terminal(&self) -> bool {
        let is_the_user_s = self.thread_source == Some("user");
        match self.trigger {
            Trigger::Named("user") => {
                is_the_user_s || self.meta.originator.as_deref() == Some(TERMINAL)
            }
            Trigger::Named("goal" | "queue" | "daemon_recovery") | Trigger::Unknown => {
                is_the_user_s
            }
            Trigger::Named(_) | Trigger::Unnamed => false,
        }
    }
}

/// Whether `process` is an app-server that clients share.
pub(super) fn is_daemon(process: &Ancestor) -> bool {
    has_argument(process, |word| word.to_string_lossy().contains("unix://"))
}

fn has_argument(process: &Ancestor, wanted: impl Fn(&OsString) -> bool) -> bool {
    process.arguments.iter().any(wanted)
}

/// Whether `name` is that of OpenAI's IDE extension or desktop app.
fn is_app(name: &str) -> bool {
    let others = [
        "codex_vscode",
        "codex_desktop",
        "codex_chatgpt_desktop",
        "codex_work_desktop",
    ];
    // Codex itself takes every name of this form for one of OpenAI's apps, as in "Codex Desktop".
    name.starts_with("Codex ") || others.contains(&name)
}
