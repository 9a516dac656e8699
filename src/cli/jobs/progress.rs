//! A running job, on standard error and in its log.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use secondwind::app::command::worker::Progress;
use secondwind::app::disk::records::{JobId, JobRecord, Kind, LogWriter};
use secondwind::app::job::{Input, Step, TokenUsage};
use secondwind::app::text::{printable, redact};

use super::show::{self, one_line, span};
use crate::cli::exit::eprint;

/// The widest that a countdown gets.
const COUNTDOWN_WIDTH: usize = 40;

#[derive(Clone)]
pub(super) struct Screen {
    id: JobId,
    /// What the job reviews, if it is a review.
    target: Option<String>,
    /// What precedes each line, in a review of several parts.
    prefix: String,
    log: Arc<Mutex<LogWriter>>,
    /// The second that the countdown on the terminal's last line shows.
    countdown: Arc<Mutex<Option<u64>>>,
}

impl Screen {
    pub(super) fn new(record: &JobRecord, log: LogWriter) -> Self {
        Self {
            id: record.id,
            target: (record.kind == Kind::Review).then(|| record.summary.clone()),
            prefix: String::new(),
            log: Arc::new(Mutex::new(log)),
            countdown: Arc::default(),
        }
    }

    pub(super) fn say(&self, text: impl Display) {
        self.narrate(&format!("secondwind: {text}"));
    }

    /// Logs how the job ended. The screen gets that with the job's result.
    pub(super) fn close(self, record: &JobRecord) {
        self.clear_countdown();
        lock(&self.log).append(&closing_lines(record));
    }

    fn log(&self, text: &str) {
        lock(&self.log).append(&printable(&redact(text)));
    }

    fn announce(&self, number: u32, input: &Input<'_>, model: &str, on_backup: bool) {
        let verb = match (input, &self.target) {
            (Input::Start(_), None) => return,
            (Input::Start(_), Some(target)) => return self.say(format_args!("reviewing {target}")),
            (Input::Replay(..), _) => "trying again",
            (Input::Continue(_), _) => "continuing",
            (Input::Answer(_), _) => "asking for the answer",
        };
        let backup = if on_backup { "the backup model " } else { "" };
        self.say(format_args!("{verb} on {backup}{model} (attempt {number})"));
    }

    fn count_down(&self, left: Duration) {
        let second = left.as_secs();
        // The parts of a review would overwrite each other's countdowns.
        if self.prefix.is_empty()
            && io::stderr().is_terminal()
            && lock(&self.countdown).replace(second) != Some(second)
        {
            overwrite(&format!("{} left (Ctrl-C to stop)", span(left)));
        }
    }

    fn clear_countdown(&self) {
        if lock(&self.countdown).take().is_some() {
            overwrite("");
        }
    }
}

impl Progress for Screen {
    fn step(&self, step: Step<'_>) {
        match step {
            Step::Opened(thread) => self.say(format_args!(
                "{} on {}, thread {}",
                self.id, thread.primary.model, thread.id
            )),
            Step::Attempt {
                number,
                turn,
                on_backup,
            } => self.announce(number, &turn.input, &turn.selection.model, on_backup),
            Step::Ended(report) if report.usage == TokenUsage::default() => {}
            Step::Ended(report) => {
                self.say(format_args!("tokens: {}", show::tokens(report.usage)));
            }
            Step::Failed { fault, .. } => {
                self.say(format_args!(
                    "{}: {}",
                    fault.failure.class,
                    one_line(&fault.message)
                ));
            }
            Step::Revised(revision) => self.say(revision),
            Step::Waiting { delay, .. } => self.say(format_args!("retrying in {}", span(delay))),
            Step::Countdown(left) => self.count_down(left),
        }
    }

    fn narrate(&self, text: &str) {
        self.clear_countdown();
        let text = format!("{}{text}", self.prefix);
        eprint(&text);
        self.log(&text);
    }

    fn label_part(&self, number: usize, count: usize) -> Self {
        Self {
            prefix: format!("[part {number}/{count}] "),
            ..self.clone()
        }
    }
}

/// What the log of an ended job closes with.
pub(super) fn closing_lines(record: &JobRecord) -> String {
    let lines = show::ending(record).map(|line| format!("secondwind: {line}"));
    printable(&redact(&lines.collect::<Vec<_>>().join("\n"))).into_owned()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn overwrite(line: &str) {
    let _ = write!(io::stderr().lock(), "\r{line:COUNTDOWN_WIDTH$}\r");
}
