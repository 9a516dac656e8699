//! A real Codex thread, behind the port that recovery drives.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::attachments::{PromptPart, read_dropped_parts};
use super::link::{RETRY_ID, SessionLink, build_command};
use super::owner::{Clues, Trigger, is_daemon};
use super::protocol::{GoalStatus, ReviewStart, ThreadStatus, TurnInterrupt, TurnSteer, UserInput};
use super::rpc::{Client, RpcError};
use super::transcript::{self, Ending, LastWords, Tail, ThreadMeta};
use super::{briefing, log_database, model_switch, models, prompts};
use crate::app::session::continuation::{Continuation, RESTORED_PROMPT, Tag};
use crate::app::session::{
    Audience, Delivery, Handover, Presence, PromptFingerprint, PromptOrigin, Reach, Reason, Role,
    Standing, Task, Thread, Turn, TurnEnd, Via,
};
use crate::classify::ResponseOutput;
use crate::fallback::{Backup, Candidate, Selection};
use crate::os::Ancestor;
use crate::retry::Continued;
use crate::store::ScopeId;

/// Codex may have to ask git for a merge base before a new review replaces the old one.
const REPLACEMENT_LIMIT: Duration = Duration::from_secs(30);

/// Where an event happened.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Whereabouts {
    pub(super) codex_home: PathBuf,
    pub(super) turn: Turn,
    /// The transcript of the turn's own thread. An ephemeral thread has none.
    pub(super) transcript: Option<PathBuf>,
    /// The model that the turn runs on.
    pub(super) model: Option<String>,
    /// The request that failed was a compaction.
    pub(super) was_compacting: bool,
    /// The Codex process that ran the hook, once it has been looked for.
    pub(super) owner: Option<Ancestor>,
}

/// The thread of an event. Making it touches nothing, since most events are healthy.
#[derive(Debug)]
pub(super) struct CodexThread {
    place: Whereabouts,
    link: SessionLink,
    /// Found before any wait, since an upgrade during it would leave this process a deleted file.
    own_program: Option<PathBuf>,
    /// The transcript's length when it was last read for the turn's end, and what it said.
    last_look: (u64, Option<Ending>),
    /// The turn's working directory.
    directory: Option<String>,
    /// The text of the arriving prompt.
    prompt: Option<String>,
    /// The main thread's transcript, once it has been located.
    session_transcript: Option<PathBuf>,
}

impl CodexThread {
    pub(super) fn new(place: Whereabouts) -> Self {
        Self {
            link: SessionLink::new(place.codex_home.clone(), place.turn.session.clone()),
            place,
            own_program: None,
            last_look: (0, None),
            directory: None,
            prompt: None,
            session_transcript: None,
        }
    }

    /// Adds the payload's `directory` and `prompt`, which a follower does not get.
    pub(super) fn with_payload(self, directory: Option<String>, prompt: Option<String>) -> Self {
        Self {
            directory,
            prompt,
            ..self
        }
    }

    fn owner(&mut self) -> Option<&Ancestor> {
        if self.place.owner.is_none() {
            self.place.owner = Ancestor::named("codex");
        }
        self.place.owner.as_ref()
    }

    fn link(&mut self) -> &mut SessionLink {
        self.link.program = self.owner().map(|codex| codex.program.clone());
        &mut self.link
    }

    fn transcript(&self) -> Option<&Path> {
        self.place.transcript.as_deref()
    }

    fn meta(&self) -> Option<ThreadMeta> {
        ThreadMeta::read(self.transcript()?)
    }

    fn tail(&self) -> Tail {
        self.transcript().map_or_default(Tail::recent)
    }

    /// Returns the path of the main thread's transcript, also from one of its children.
    fn find_session_transcript(&mut self) -> Option<PathBuf> {
        if self.session_transcript.is_none() {
            let is_child = self.place.turn.role != Role::Main || self.is_review();
            self.session_transcript = if is_child {
                self.link().read_session()?.path
            } else {
                self.place.transcript.clone()
            };
        }
        self.session_transcript.clone()
    }

    /// The end of the main thread's transcript.
    fn session_tail(&mut self) -> Tail {
        (self.find_session_transcript().as_deref()).map_or_default(Tail::recent)
    }

    fn read_turn_start_time(&self) -> Option<Timestamp> {
        prompts::read_start_time(self.transcript()?, &self.place.turn.id)
    }

    /// Queues `message`, after any parts of the user's prompt that a compaction has dropped.
    fn enqueue_continuation(&mut self, id: &str, message: &Continuation) -> Result<(), RpcError> {
        let mut parts = self.transcript().map_or_default(read_dropped_parts);
        if parts.is_empty() {
            return self.link().enqueue(id, &message.text());
        }
        let text = RESTORED_PROMPT.to_owned();
        parts.insert(0, PromptPart::Text { text });
        let text = format!("\n{}", message.text());
        parts.push(PromptPart::Text { text });
        self.link().enqueue_parts(id, &parts)
    }

    fn thread_id(&self) -> String {
        match &self.place.turn.role {
            Role::SubAgent(id) => id.clone(),
            Role::Main | Role::Review => self.place.turn.session.clone(),
        }
    }

    fn task(&self, meta: &ThreadMeta, is_attributed: bool) -> Task {
        // A compaction that the user asked for has no trigger, and one after the answer has no task.
        let is_answered = || {
            matches!(
                self.tail().last_words(&self.place.turn.id),
                Some(LastWords::Message(_))
            )
        };
        match self.place.turn.role {
            Role::SubAgent(_) => Task::SubAgent,
            Role::Review if meta.is_review() => Task::Review,
            Role::Review => Task::Chore,
            Role::Main if meta.is_child() => Task::Chore,
            Role::Main if self.place.was_compacting && (!is_attributed || is_answered()) => {
                Task::Chore
            }
            Role::Main => Task::Prompt,
        }
    }

    fn steer(
        &mut self,
        thread_id: &str,
        expected_turn_id: &str,
        id: &str,
        text: &str,
    ) -> Result<(), RpcError> {
        let input = &[UserInput::Text { text }];
        let steer = TurnSteer {
            thread_id,
            expected_turn_id,
            input,
            client_user_message_id: Some(id),
        };
        self.link().request(&steer).map(drop)
    }

    /// Steers the main thread if a turn is running in it, and otherwise wakes it.
    fn tell_parent(&mut self, id: &str, message: &Continuation) -> Result<(), RpcError> {
        let agent = self
            .meta()
            .and_then(|meta| meta.agent_path)
            .unwrap_or_else(|| self.thread_id());
        let (thread_id, text) = (
            &self.place.turn.session.clone(),
            &message.text_for_parent(&agent),
        );
        if self.link().is_on_daemon()
            && let Some(turn_id) = self.link().read_newest_turn_id()
        {
            match self.steer(thread_id, &turn_id, id, text) {
                Err(error @ RpcError::Refused { .. }) if !error.is_busy() => {}
                steered => return steered,
            }
        }
        self.link().enqueue(id, text)
    }

    /// A review cannot be steered, and once it has failed a queued prompt would overtake its rerun.
    /// Starting one while it is held replaces it.
    fn review_again(&mut self) -> Option<Result<(), RpcError>> {
        let target = &self.session_tail().review_target()?;
        let thread_id = &self.place.turn.session.clone();
        let started = self.link().request(&ReviewStart { thread_id, target });
        if started.is_ok() {
            // Codex answers before it replaces the review, and ends this process when it does.
            std::thread::sleep(REPLACEMENT_LIMIT);
        }
        Some(started.map(drop))
    }

    fn select(&mut self, selection: &Selection) -> bool {
        let thread = self.thread_id();
        let selected =
            (self.link().client()).and_then(|client| models::select(client, &thread, selection));
        selected
            .inspect_err(|error| log::warn!("cannot set the thread's model: {error}"))
            .is_ok()
    }
}

impl Thread for CodexThread {
    fn standing(&mut self) -> Standing {
        self.own_program = std::env::current_exe().ok();
        let meta = self.meta().unwrap_or_default();
        let attribution = self
            .transcript()
            .and_then(|path| transcript::attribution(path, &self.place.turn.id));
        let named = attribution
            .as_ref()
            .map(|attribution| attribution.turn_trigger.as_deref());
        let is_main = self.place.turn.role == Role::Main;
        // A child thread has a label of its own, which says nothing of the client.
        let thread_source = if !is_main && self.owner().is_some_and(is_daemon) {
            self.link()
                .read_session()
                .and_then(|session| session.thread_source)
        } else {
            meta.thread_source.clone()
        };
        let mut task = self.task(&meta, attribution.is_some());
        // A manual compaction that displaced a continuation has that continuation's task behind it.
        if task == Task::Chore
            && is_main
            && (self.has_replaced_queued_turn() || self.link().has_queued_retry())
        {
            task = Task::Prompt;
        }
        let evidence = Clues {
            process: self.owner(),
            meta: &meta,
            thread_source: thread_source.as_deref(),
            trigger: match named {
                Some(Some(name)) => Trigger::Named(name),
                Some(None) if is_main => Trigger::Unnamed,
                _ => Trigger::Unknown,
            },
        };
        let audience = evidence.audience();
        Standing {
            // Without a transcript, nothing would show a follower how the turn ends.
            audience: if self.transcript().is_some() {
                audience
            } else {
                Audience::Program
            },
            task,
            follows_restart: named == Some(Some("daemon_recovery")),
        }
    }

    fn reach(&mut self) -> Reach {
        // With no telling who runs the thread, a steer is worth a try.
        if self.owner().is_none() && self.meta().is_none() {
            return Reach::Turn;
        }
        if !self.link().is_on_daemon() {
            return Reach::Queue;
        }
        let takes_steer = match self.place.turn.role.clone() {
            Role::Main => true,
            Role::SubAgent(id) => self
                .link()
                .read(&id)
                .is_some_and(|child| child.can_accept_direct_input != Some(false)),
            Role::Review => false,
        };
        if takes_steer {
            Reach::Turn
        } else {
            Reach::Owner
        }
    }

    fn provider(&mut self) -> Option<String> {
        self.meta()?.model_provider
    }

    fn has_worked(&mut self) -> bool {
        self.place
            .model
            .as_deref()
            .is_some_and(|model| self.tail().has_answered_on(model))
    }

    fn objection(&mut self) -> Option<Reason> {
        let interrupt_time = prompts::read_last_interrupt_time(&self.find_session_transcript()?)?;
        (self.read_turn_start_time())
            .is_none_or(|start_time| start_time <= interrupt_time)
            .then_some(Reason::Interrupted)
    }

    fn find_request_output(
        &mut self,
        previous_failure_time: Option<SystemTime>,
    ) -> Option<ResponseOutput> {
        Tail::read_extended(self.transcript()?).find_request_output(previous_failure_time)
    }

    fn has_logged_output(&mut self, start_time: SystemTime, end_time: SystemTime) -> bool {
        // Without a transcript, logged output could be a complete answer that is never counted.
        self.meta().and_then(|meta| meta.id).is_some_and(|id| {
            log_database::has_logged_output(&self.place.codex_home, &id, start_time, end_time)
                .inspect_err(|error| log::warn!("cannot read Codex's log database: {error}"))
                .unwrap_or(false)
        })
    }

    fn is_awaiting_user(&mut self) -> bool {
        (self.transcript()).is_some_and(|path| Tail::read_extended(path).is_awaiting_user())
    }

    fn presence(&mut self) -> Presence {
        if !self.owner().is_some_and(is_daemon) {
            return Presence::Gone;
        }
        // A daemon that serves on has closed just this session. One that does not is stopping.
        let Ok(mut daemon) = Client::daemon(&self.place.codex_home) else {
            return Presence::Restarting;
        };
        let thread_id = &self.place.turn.session;
        match daemon.request(&super::protocol::ThreadRead { thread_id }) {
            Ok(read) if read.thread.status == ThreadStatus::Active => Presence::Running,
            Err(error) if error.is_busy() => Presence::Restarting,
            _ => Presence::Gone,
        }
    }

    fn turn_end(&mut self) -> Option<TurnEnd> {
        // Asked first, so that an end written just before the process left is not missed.
        let is_lost = self
            .place
            .owner
            .as_ref()
            .is_some_and(|codex| !codex.is_alive());
        let bytes = self
            .transcript()
            .and_then(|path| path.metadata().ok())
            .map_or(0, |file| file.len());
        if self.last_look.1.is_none() && self.last_look.0 != bytes {
            self.last_look = (bytes, self.tail().ending_of(&self.place.turn.id));
        }
        match self.last_look.1 {
            Some(Ending::Failed) => Some(TurnEnd::Failed),
            Some(Ending::Completed | Ending::Interrupted) => Some(TurnEnd::Other),
            None => is_lost.then_some(TurnEnd::Lost),
        }
    }

    fn is_session_busy(&mut self) -> bool {
        let is_running = self.find_session_transcript().is_some()
            && self.session_tail().newest_ending().is_none();
        is_running && self.place.owner.as_ref().is_some_and(Ancestor::is_alive)
    }

    fn is_review(&mut self) -> bool {
        self.meta().is_some_and(|meta| meta.is_review())
    }

    fn has_replaced_queued_turn(&mut self) -> bool {
        let attribution = self.find_session_transcript().and_then(|path| {
            transcript::attribution(&path, &prompts::read_replaced_turn_id(&path)?)
        });
        attribution.is_some_and(|turn| turn.turn_trigger.as_deref() == Some("queue"))
    }

    fn has_dropped_attachments(&mut self) -> bool {
        let is_restored = |prompt: &str| prompt.starts_with(RESTORED_PROMPT);
        !self.prompt.as_deref().is_some_and(is_restored)
            && !(self.transcript().map_or_default(read_dropped_parts)).is_empty()
    }

    fn read_task_prompts(&mut self) -> Vec<PromptFingerprint> {
        let is_review = self.is_review();
        let path = if is_review {
            self.place.transcript.clone()
        } else {
            self.find_session_transcript()
        };
        let Some((path, directory)) = path.zip(self.directory.clone()) else {
            return Vec::new();
        };
        let (mut task_prompts, is_finished) = prompts::read_newest_prompts(&path);
        // A sub-agent can outlive the turn that spawned it.
        if is_finished && self.place.turn.role == Role::Main {
            task_prompts.clear();
        }
        if self.place.was_compacting
            && let Some(start_time) = self.read_turn_start_time()
        {
            let (home, session) = (&self.place.codex_home, &self.place.turn.session);
            task_prompts.extend(prompts::read_submitted_prompt(home, session, start_time));
        }
        (task_prompts.iter())
            .map(|prompt| {
                if is_review {
                    return PromptFingerprint::for_review(&directory, &prompt.text);
                }
                PromptFingerprint::new(&directory, &prompt.text, prompt.starts_conversation)
                    .with_attachments(prompt.attachments_hash)
            })
            .collect()
    }

    fn read_prompt_origin(&mut self) -> Option<PromptOrigin> {
        let (directory, text) = (self.directory.as_deref()?, self.prompt.as_deref()?);
        if self.meta().is_some_and(|meta| meta.is_review()) {
            return Some(PromptOrigin {
                fingerprint: PromptFingerprint::for_review(directory, text),
                forked_from: None,
            });
        }
        let lineage = self.transcript().map_or_default(prompts::read_lineage);
        (self.place.turn.role == Role::Main && !lineage.is_child).then(|| PromptOrigin {
            fingerprint: PromptFingerprint::new(directory, text, lineage.is_empty),
            forked_from: lineage.forked_from,
        })
    }

    fn read_attachments_hash(&mut self, arrival_time: SystemTime) -> Option<ScopeId> {
        let arrival_time = Timestamp::try_from(arrival_time).ok()?;
        let (newest_prompts, _) = prompts::read_newest_prompts(self.transcript()?);
        (newest_prompts.into_iter())
            .filter(|prompt| {
                prompt
                    .turn_id
                    .as_ref()
                    .is_none_or(|id| *id == self.place.turn.id)
            })
            .find(|prompt| prompt.record_time.is_some_and(|time| time >= arrival_time))
            .map(|prompt| prompt.attachments_hash)
    }

    fn interrupt_turn(&mut self) {
        if !self.link().is_on_daemon() {
            return;
        }
        // The parent comes first, since interrupting this turn ends this process.
        let parent = (self.place.turn.role != Role::Main)
            .then(|| self.link().read_newest_turn_id())
            .flatten()
            .map(|turn_id| (self.place.turn.session.clone(), turn_id));
        let own = (self.thread_id(), self.place.turn.id.clone());
        for (thread_id, turn_id) in parent.iter().chain([&own]) {
            // An idle parent refuses the call.
            let _ = self.link().request(&TurnInterrupt { thread_id, turn_id });
        }
    }

    fn has_active_goal(&mut self) -> bool {
        // Off the daemon, asking takes an app-server of our own.
        self.transcript().is_some_and(transcript::may_have_goal)
            && self.link().goal() == Some(GoalStatus::Active)
    }

    fn restore_goal(&mut self) {
        self.link().restore_goal();
    }

    fn next_model(&mut self) -> Option<Selection> {
        let id = self.thread_id();
        let thread = self.link().read(&id)?;
        Some(Selection {
            model: thread.model?,
            effort: thread.reasoning_effort,
        })
    }

    fn catalogue(&mut self) -> Vec<Candidate> {
        self.link().client().map_or_default(models::catalogue)
    }

    fn list_compacting_models(&mut self, primary: &str) -> Vec<String> {
        let codex = build_command(self.link().program.clone(), &self.place.codex_home);
        let token_count = self.transcript().map_or(0, prompts::read_token_count);
        model_switch::list_compacting_models(codex, primary, token_count)
    }

    fn switch_to(&mut self, backup: &Backup) -> bool {
        self.select(backup.selection())
    }

    fn restore_model(&mut self, own: &Selection) {
        if !self.select(own) {
            self.link.disconnect();
            self.select(own);
        }
    }

    fn send(&mut self, permit: Continued, via: Via, message: &Continuation) -> Delivery {
        let needs_daemon = matches!(via, Via::Steer | Via::Review);
        if (needs_daemon && !self.link().is_on_daemon()) || self.link().client().is_err() {
            return Delivery::Refused(permit);
        }
        let id = &message_id(via, message.tag);
        let sent = match via {
            Via::Steer => Some(self.steer(
                &self.thread_id(),
                &self.place.turn.id.clone(),
                id,
                &message.text(),
            )),
            Via::Queue => Some(self.enqueue_continuation(id, message)),
            Via::Parent => Some(self.tell_parent(id, message)),
            Via::Review => self.review_again(),
        };
        match sent {
            Some(Ok(())) => Delivery::Accepted,
            Some(Err(error)) if error.is_busy() => Delivery::Busy(permit),
            None | Some(Err(RpcError::Refused { .. })) => Delivery::Refused(permit),
            Some(Err(_)) => Delivery::Unknown,
        }
    }

    fn withdraw(&mut self, tag: Tag) -> bool {
        let withdrawn = self
            .link()
            .dequeue(&[Via::Queue, Via::Parent].map(|via| message_id(via, tag)));
        withdrawn
            .inspect_err(|error| log::warn!("cannot take a retry back: {error}"))
            .unwrap_or(false)
    }

    fn spawn_follower(&mut self, handover: &Handover) -> bool {
        // The follower is detached, so it cannot find the owner among its ancestors.
        self.owner();
        let Some(program) = (self.own_program.clone())
            .or_else(|| std::env::current_exe().ok())
            .filter(|_| self.transcript().is_some_and(Path::is_file))
        else {
            return false;
        };
        let spawned = briefing::spawn(&program, self.place.clone(), handover.clone());
        spawned
            .inspect_err(|error| log::warn!("cannot start a follower: {error}"))
            .is_ok()
    }

    fn disconnect(&mut self) {
        self.link.disconnect();
    }
}

/// Our id for a message, by which it is found in the queue.
fn message_id(via: Via, tag: Tag) -> String {
    match via {
        Via::Parent => format!("secondwind-parent-{tag}"),
        Via::Steer | Via::Queue | Via::Review => format!("{RETRY_ID}-{tag}"),
    }
}
