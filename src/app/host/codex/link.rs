//! Calls about a thread, from outside the process that owns it.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::attachments::PromptPart;
use super::protocol::{
    GoalGet, GoalSet, GoalStatus, ItemsView, QueueAdd, QueueDelete, QueueList, QueueReorder,
    RpcRequest, ThreadInfo, ThreadLoadedList, ThreadRead, TurnsList, UserInput,
};
use super::rpc::{Client, RpcError};

/// Starts our id for a continuation of the session's own work.
pub(super) const RETRY_ID: &str = "secondwind-retry";

/// Reaches a session through the daemon if that owns it, or else through a private app-server,
/// which shares its files. It connects only when it has to.
#[derive(Debug)]
pub(super) struct SessionLink {
    codex_home: PathBuf,
    session: String,
    /// The Codex that owns the session. The desktop app and IDEs bring one that is not on PATH.
    pub(super) program: Option<PathBuf>,
    daemon: DaemonRole,
    private: Option<Client>,
}

#[derive(Debug)]
enum DaemonRole {
    NotAsked,
    Owner(Client),
    NotOwner,
}

impl SessionLink {
    pub(super) fn new(codex_home: PathBuf, session: String) -> Self {
        Self {
            codex_home,
            session,
            program: None,
            daemon: DaemonRole::NotAsked,
            private: None,
        }
    }

    pub(super) fn is_on_daemon(&mut self) -> bool {
        if matches!(self.daemon, DaemonRole::NotAsked) {
            self.daemon = self
                .owning_daemon()
                .map_or(DaemonRole::NotOwner, DaemonRole::Owner);
        }
        matches!(self.daemon, DaemonRole::Owner(_))
    }

    pub(super) fn disconnect(&mut self) {
        self.daemon = DaemonRole::NotAsked;
        self.private = None;
    }

    pub(super) fn client(&mut self) -> Result<&mut Client, RpcError> {
        self.is_on_daemon();
        match (&mut self.daemon, &mut self.private) {
            (DaemonRole::Owner(client), _) | (_, Some(client)) => Ok(client),
            (_, vacant) => {
                let mut codex = build_command(self.program.clone(), &self.codex_home)?;
                Ok(vacant.insert(Client::spawn(&mut codex)?))
            }
        }
    }

    /// Sends `request`, and logs why if it fails.
    pub(super) fn request<R: RpcRequest>(&mut self, request: &R) -> Result<R::Reply, RpcError> {
        let reply = self.client().and_then(|client| client.request(request));
        reply.inspect_err(|error| log::warn!("{error}"))
    }

    pub(super) fn read(&mut self, thread_id: &str) -> Option<ThreadInfo> {
        Some(self.request(&ThreadRead { thread_id }).ok()?.thread)
    }

    pub(super) fn read_session(&mut self) -> Option<ThreadInfo> {
        self.read(&self.session.clone())
    }

    pub(super) fn goal(&mut self) -> Option<GoalStatus> {
        let thread_id = &self.session.clone();
        Some(self.request(&GoalGet { thread_id }).ok()?.goal?.status)
    }

    /// Makes the goal active again if it is in a state that a failure leaves, and tells whether it did.
    pub(super) fn restore_goal(&mut self) -> bool {
        let (thread_id, status) = (&self.session.clone(), GoalStatus::Active);
        matches!(
            self.goal(),
            Some(GoalStatus::Blocked | GoalStatus::UsageLimited)
        ) && self.request(&GoalSet { thread_id, status }).is_ok()
    }

    /// Puts `text` at the head of the session's queue, under our own `id` for it. A continuation
    /// takes the place of any earlier one that could not be taken back.
    pub(super) fn enqueue(&mut self, id: &str, text: &str) -> Result<(), RpcError> {
        let thread_id = &self.session.clone();
        self.request(&QueueAdd {
            thread_id,
            client_user_message_id: id,
            input: &[UserInput::Text { text }],
        })?;
        self.move_to_queue_head(id)
    }

    /// Like [`enqueue`](Self::enqueue), for a message that consists of `parts`.
    pub(super) fn enqueue_parts(&mut self, id: &str, parts: &[PromptPart]) -> Result<(), RpcError> {
        let thread_id = &self.session.clone();
        let params = json!({"clientUserMessageId": id, "input": parts});
        (self.client()?).call_on(thread_id, QueueAdd::METHOD, params)?;
        self.move_to_queue_head(id)
    }

    /// Whether a continuation is in the session's queue.
    pub(super) fn has_queued_retry(&mut self) -> bool {
        let thread_id = &self.session.clone();
        let queue = (self.client()).and_then(|client| client.all(&QueueList { thread_id }));
        (queue.iter().flatten()).any(|prompt| prompt.client_user_message_id.starts_with(RETRY_ID))
    }

    /// The id of the newest turn of the session's main thread.
    pub(super) fn read_newest_turn_id(&mut self) -> Option<String> {
        let thread_id = &self.session.clone();
        let newest = TurnsList {
            thread_id,
            limit: 1,
            items_view: ItemsView::NotLoaded,
        };
        Some(self.request(&newest).ok()?.data.pop()?.id)
    }

    fn move_to_queue_head(&mut self, id: &str) -> Result<(), RpcError> {
        let thread_id = &self.session.clone();
        // If this fails, the prompt at the head is told to finish the earlier task first.
        let mut queue = self
            .client()?
            .all(&QueueList { thread_id })
            .unwrap_or_default();
        let is_outdated = |other: &str| other != id && other.starts_with(RETRY_ID);
        if id.starts_with(RETRY_ID) {
            queue.retain(|prompt| {
                !(is_outdated(&prompt.client_user_message_id)
                    && self.delete(&prompt.id).unwrap_or(false))
            });
        }
        if queue.len() > 1 {
            queue.sort_by_key(|prompt| prompt.client_user_message_id != id);
            let order: Vec<_> = queue.iter().map(|prompt| prompt.id.as_str()).collect();
            let _ = self.request(&QueueReorder {
                thread_id,
                queued_submission_ids: &order,
            });
        }
        Ok(())
    }

    /// Takes the prompt that we queued under one of `ids` back out, and tells whether it was still there.
    pub(super) fn dequeue(&mut self, ids: &[String]) -> Result<bool, RpcError> {
        let thread_id = &self.session.clone();
        let queue = self.client()?.all(&QueueList { thread_id })?;
        (queue.iter())
            .find(|prompt| ids.contains(&prompt.client_user_message_id))
            .map_or(Ok(false), |ours| self.delete(&ours.id))
    }

    fn delete(&mut self, queued_submission_id: &str) -> Result<bool, RpcError> {
        let thread_id = &self.session.clone();
        let delete = QueueDelete {
            thread_id,
            queued_submission_id,
        };
        Ok(self.request(&delete)?.deleted)
    }

    fn owning_daemon(&self) -> Option<Client> {
        let mut client = Client::daemon(&self.codex_home).ok()?;
        let loaded = client.all(&ThreadLoadedList {}).ok()?;
        loaded.contains(&self.session).then_some(client)
    }
}

/// Builds a command for `program`, or else the installed Codex, with `codex_home` as its home.
pub(super) fn build_command(program: Option<PathBuf>, codex_home: &Path) -> io::Result<Command> {
    let program = program.map_or_else(super::program, Ok);
    let mut codex = Command::new(program.map_err(io::Error::other)?);
    codex.env("CODEX_HOME", codex_home);
    Ok(codex)
}
