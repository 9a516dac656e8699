//! The backend on a real `codex app-server`.

mod archive;
mod config;
mod isolation;
mod narrate;
mod prompt;
mod reply;
mod requests;
mod resume;
mod review_prompt;
mod sandbox;
mod secrets;
mod server;
mod skills;
mod start;
mod sub_agents;
mod turn;
mod watch;

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use self::config::Overrides;
pub(crate) use self::isolation::Isolation;
use self::prompt::Asked;
pub(crate) use self::resume::PastJob;
pub use self::server::PendingServer;
use self::watch::Heard;
use super::rpc::{Client, RpcError};
use super::{model_switch, models};
use crate::FailureClass;
use crate::app::disk::records::{Lease, ThreadKey};
use crate::app::job::{Backend, Ending, Fault, Review, Spec, Subject, Thread, Turn, TurnReport};
use crate::classify::Classifier;
use crate::fallback::Candidate;

/// What a job's turns need, whether or not Codex has started.
pub(crate) struct Setup<'a> {
    pub(crate) spec: &'a Spec,
    pub(crate) review: Option<ReviewSetup<'a>>,
    pub(crate) lease: &'a Lease,
    /// The newest job on each thread. It is needed only to resume one.
    pub(crate) past_jobs: &'a HashMap<String, PastJob>,
    pub(crate) classifier: &'a Classifier,
    pub(crate) stall_timeout: Duration,
    pub(crate) cancelled: &'a Arc<AtomicBool>,
    /// Hears of each completed request that the turn goes on from.
    pub(crate) on_progress: &'a dyn Fn(),
    /// Hears what Codex does.
    pub(crate) narrate: &'a dyn Fn(&str),
}

/// What the thread for one part of a review needs.
#[derive(Clone, Copy)]
pub(crate) struct ReviewSetup<'a> {
    pub(crate) review: &'a Review,
    pub(crate) isolation: &'a Isolation<'a>,
    /// A server that is already starting, for the first part that needs one.
    pub(crate) spawned_server: &'a Mutex<Option<PendingServer>>,
    pub(crate) part_index: usize,
}

impl Setup<'_> {
    fn get_thread_key(&self) -> ThreadKey {
        ThreadKey {
            job: self.lease.id(),
            part_index: self.review.map_or(0, |review| review.part_index),
        }
    }
}

/// A private app-server, which ends when this is dropped.
pub(crate) struct AppServer<'a> {
    setup: Setup<'a>,
    open: Option<OpenThread>,
}

/// The state in which a job leaves its thread.
#[derive(Default)]
pub(crate) struct Closed {
    pub(crate) is_resumable: bool,
    pub(crate) is_on_backup: bool,
}

/// A job's thread, and its server.
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
struct OpenThread {
    /// After the server is lost, there is none until the next turn.
    client: Option<Client>,
    thread: Thread,
    /// The `config` parameter with which a restarted server resumes the thread.
    config: Overrides,
    /// Whether Codex's own review is tied to the primary by the `review_model` setting.
    has_review_model: bool,
    /// Whether jobs made the thread, as opposed to resuming a session of the user's.
    is_ours: bool,
    /// Codex stores a thread with its first turn.
    is_stored: bool,
    is_on_backup: bool,
    asked: Asked,
    heard: Heard,
}

impl<'a> AppServer<'a> {
    pub(crate) fn new(setup: Setup<'a>) -> Self {
        Self { setup, open: None }
    }

    /// Ends Codex.
    pub(crate) fn close(self) -> Closed {
        let Some(mut open) = self.open else {
            return Closed::default();
        };
        let is_to_archive = open.is_ours && open.is_stored;
        if let Some(client) = open.client.as_mut().filter(|_| is_to_archive) {
            client.wind_down_if_cancelled();
            let (records, key) = (&self.setup.lease.records, self.setup.get_thread_key());
            archive::own(client, records, key, &open.thread.id);
        }
        Closed {
            is_resumable: open.is_stored,
            is_on_backup: open.is_on_backup,
        }
    }
}

impl Backend for AppServer<'_> {
    fn open(&mut self) -> Result<Thread, Fault> {
        let started = OpenThread::start(&self.setup)?;
        Ok(self.open.insert(started).thread.clone())
    }

    fn catalogue(&mut self) -> Vec<Candidate> {
        let client = self.open.as_mut().and_then(|open| open.client.as_mut());
        client.map_or_else(Vec::new, models::catalogue)
    }

    fn list_compacting_models(&mut self, primary: &str) -> Vec<String> {
        let Setup { spec, lease, .. } = self.setup;
        let codex = match (self.setup.review, &self.open) {
            (None, _) => server::build_command(&spec.directory, &spec.config),
            // Codex's own review starts a new child thread each time, which has no history.
            (Some(_), Some(open)) if open.asked == Asked::NotYet => return Vec::new(),
            // The project settings of the change under review must not be read.
            (Some(_), _) => (lease.records.create_bases_directory())
                .and_then(|directory| server::build_command(directory, &spec.config)),
        };
        let token_count = (self.open.as_ref()).map_or(0, |open| open.heard.history_token_count);
        model_switch::list_compacting_models(codex, primary, token_count)
    }

    fn exec(&mut self, turn: Turn<'_>) -> TurnReport {
        run(self.open.as_mut(), &self.setup, turn, None)
    }

    fn review(&mut self, turn: Turn<'_>, subject: Subject<'_>) -> TurnReport {
        run(self.open.as_mut(), &self.setup, turn, Some(&subject))
    }
}

fn run(
    open: Option<&mut OpenThread>,
    setup: &Setup<'_>,
    turn: Turn<'_>,
    subject: Option<&Subject<'_>>,
) -> TurnReport {
    match open {
        Some(open) => open.run(setup, turn, subject),
        None => Ending::Failed(Fault::new(FailureClass::Unknown, "no thread is open")).into(),
    }
}

impl From<RpcError> for Fault {
    fn from(error: RpcError) -> Self {
        let class = match error {
            RpcError::Refused { .. } if error.is_busy() => FailureClass::Server,
            RpcError::Refused { .. } => FailureClass::InvalidRequest,
            RpcError::TimedOut(_) => FailureClass::Stalled,
            RpcError::Lost(_) | RpcError::Misfit { .. } => FailureClass::Unknown,
        };
        Self::new(class, error)
    }
}
