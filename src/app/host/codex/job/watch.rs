//! Reads the server's messages about one turn.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant, SystemTime};

use super::reply::Replies;
use super::requests::FailedRequests;
use super::sandbox::SandboxStatus;
use super::sub_agents::{self, SubAgents};
use super::{Setup, narrate};
use crate::app::host::codex::protocol::{
    Item, ItemKind, MessagePhase, Notification, RateLimits, RawContent, RawItem, ThreadTokens,
    TokenCounts, TurnError, TurnInfo, TurnStatus, declining,
};
use crate::app::host::codex::reset;
use crate::app::host::codex::rpc::{Client, Incoming, RpcError};
use crate::app::host::codex::transcript::contains_question;
use crate::app::job::{Ending, Fault, TokenUsage, TurnReport};
use crate::classify::History;
use crate::{Failure, FailureClass};

/// What the server has said that outlasts a turn.
#[derive(Default)]
pub(super) struct Heard {
    pub(super) sandbox: SandboxStatus,
    pub(super) sub_agents: SubAgents,
    /// The newest message that the model has sent to the user through a tool.
    question: Option<String>,
    /// The model's newest message in any turn, if it contains a question.
    text_question: Option<String>,
    /// The failed requests of earlier turns, since the last completed request.
    history: History,
    /// The newest total of tokens for each thread.
    tokens: HashMap<String, u64>,
    /// The size of the job's own thread in tokens, as of its newest completed request.
    pub(super) history_token_count: u64,
    rate_limits: RateLimits,
    /// Codex repeats these in every turn.
    warnings: HashSet<String>,
}

/// Whose words a turn's messages are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Speaker {
    Model,
    /// Codex's own reviewer, whose text and tokens come only as raw events.
    Reviewer,
    /// Codex, which restates a review as prose once it is over.
    Codex,
}

/// One turn, as far as it has come.
pub(super) struct Watch<'a> {
    setup: &'a Setup<'a>,
    heard: &'a mut Heard,
    thread_id: &'a str,
    /// Empty until the turn has begun.
    turn_id: String,
    /// In Codex's own review, this is the child's turn.
    running_turn: String,
    speaker: Speaker,
    heard_at: Instant,
    /// The actions and the hooks that the turn is waiting for.
    actions: HashSet<String>,
    hooks: HashSet<String>,
    /// Whether the current request has started an action that an interruption would cut short.
    is_acting: bool,
    replies: Replies,
    retried: Vec<Failure>,
    failed_requests: FailedRequests,
    /// A failure that Codex is about to retry, although the limit on billed answers is reached.
    answer_limit_fault: Option<Fault>,
    usage: TokenUsage,
    took_input: bool,
    /// The turn's final status, once it has ended.
    status: Option<TurnStatus>,
    rerouted_to: Option<String>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(setup: &'a Setup<'a>, thread_id: &'a str, heard: &'a mut Heard) -> Self {
        Self {
            setup,
            heard,
            thread_id,
            turn_id: String::new(),
            running_turn: String::new(),
            speaker: Speaker::Model,
            heard_at: Instant::now(),
            actions: HashSet::new(),
            hooks: HashSet::new(),
            is_acting: false,
            replies: Replies::default(),
            retried: Vec::new(),
            failed_requests: FailedRequests::default(),
            answer_limit_fault: None,
            usage: TokenUsage::default(),
            took_input: false,
            status: None,
            rerouted_to: None,
        }
    }

    pub(super) fn begin(&mut self, turn_id: String, is_native_review: bool) {
        (self.running_turn, self.turn_id) = (turn_id.clone(), turn_id);
        self.heard_at = Instant::now();
        if is_native_review {
            self.speaker = Speaker::Reviewer;
        }
    }

    /// Takes in a message, and returns the turn's ending if this is it.
    pub(super) fn hear(
        &mut self,
        client: &mut Client,
        message: &Incoming,
    ) -> Result<Option<Ending>, RpcError> {
        if let Some(id) = &message.id {
            let refusal = declining(&message.method)
                .inspect(|_| (self.setup.narrate)("declined a request for approval"));
            client.respond(id, refusal.ok_or("a headless job has nobody to ask"))?;
        }
        let (notification, thread) = match (message.notification()?, message.thread_id()) {
            (Notification::RateLimitsUpdated(report), _) => {
                self.heard.rate_limits.merge(report.rate_limits);
                return Ok(None);
            }
            // Neither a command left running nor the server's own chatter is a sign of life.
            (Notification::CommandOutput {}, _) | (_, None) => return Ok(None),
            (notification, Some(thread)) => (notification, thread),
        };
        self.heard_at = Instant::now();
        if let Notification::ItemCompleted { item } = &notification {
            self.heard.sandbox.record_item(&item.kind);
            self.heard.sub_agents.track_spawn(&item.kind);
        }
        match notification {
            Notification::TokenUsageUpdated {
                turn_id,
                token_usage,
            } => self.count_tokens(thread, &turn_id, token_usage),
            news if thread != self.thread_id => self.hear_sub_agent(client, thread, news)?,
            Notification::TurnCompleted { turn } if turn.id == self.turn_id => {
                return Ok(Some(self.ending(turn)));
            }
            news => self.take_in(news),
        }
        Ok(None)
    }

    pub(super) fn has_sub_agents_to_resume(&self) -> bool {
        self.heard.sub_agents.need_a_wait()
    }

    pub(super) fn has_running_sub_agents(&self) -> bool {
        self.heard.sub_agents.is_any_running()
    }

    pub(super) fn ask_to_resume_sub_agents(&mut self) -> Option<String> {
        self.heard.sub_agents.ask_to_resume()
    }

    /// Codex tells the model of a sub-agent's failure at once. Left to go on, it would resume that
    /// one into the same outage, or start its work again.
    pub(super) fn should_stop_for_sub_agent(&self) -> bool {
        self.has_sub_agents_to_resume() && !self.is_acting && self.hooks.is_empty()
    }

    /// Returns the failure for which the turn must be interrupted, before Codex's own retry is
    /// billed for another complete answer.
    pub(super) fn take_answer_limit_fault(&mut self) -> Option<Fault> {
        self.answer_limit_fault.take()
    }

    /// How long the turn has shown no sign of life.
    pub(super) fn silence(&self) -> Duration {
        if self.actions.is_empty() && self.hooks.is_empty() {
            self.heard_at.elapsed()
        } else {
            Duration::ZERO
        }
    }

    /// The ids of the thread and the turn to interrupt.
    pub(super) fn running_turn(&self) -> (&str, &str) {
        (self.thread_id, &self.running_turn)
    }

    /// Whether the turn's input reached the thread's history.
    pub(super) fn took_input(&self) -> bool {
        self.took_input
    }

    /// Whether the turn added nothing to the thread's history after its input.
    pub(super) fn left_nothing(&self) -> bool {
        !(self.replies.tally(false).worked || self.status == Some(TurnStatus::Interrupted))
    }

    pub(super) fn report(mut self, ending: Ending) -> TurnReport {
        let tally = self.replies.tally(matches!(ending, Ending::Answered(_)));
        // A reviewer's prose can hold a question that is not for the user.
        if let (Some(message), None) = (self.replies.last_message(), self.setup.review) {
            self.heard.text_question = contains_question(message).then(|| message.to_owned());
        }
        let question = (self.heard.question.clone()).or_else(|| self.heard.text_question.clone());
        self.heard.history = self.failed_requests.extend_history(self.heard.history);
        TurnReport {
            // Some tools leave no item, but the request that called them has completed.
            worked: tally.worked || tally.progressed,
            progressed: tally.progressed && !self.heard.sub_agents.are_stuck(),
            flaw: self.heard.sub_agents.flaw(),
            retried: self.retried,
            failed_outputs: match ending {
                Ending::Failed(_) => self.failed_requests.take_outputs(),
                _ => Vec::new(),
            },
            last_message: self.replies.last_message().map(str::to_owned),
            question,
            rerouted_to: self.rerouted_to,
            usage: self.usage,
            ..ending.into()
        }
    }

    fn take_in(&mut self, notification: Notification) {
        if self.speaker != Speaker::Codex {
            self.failed_requests.handle_notification(&notification);
        }
        match notification {
            Notification::TurnStarted { turn } => self.running_turn = turn.id,
            Notification::ItemStarted { item } => self.started(item),
            Notification::ItemCompleted { item } => self.completed(item),
            Notification::RawItemCompleted(report) => self.recorded(report.item),
            Notification::RawResponseCompleted(response) if self.speaker == Speaker::Reviewer => {
                self.usage += response.usage.unwrap_or_default().into();
                self.request_completed();
            }
            Notification::HookStarted { run } => drop(self.hooks.insert(run.id)),
            Notification::HookCompleted { run } => drop(self.hooks.remove(&run.id)),
            Notification::ModelRerouted { to_model } => self.rerouted_to = Some(to_model),
            Notification::Warning { message } if self.heard.warnings.insert(message.clone()) => {
                self.quote("warning:", Some(message));
            }
            Notification::Error {
                error,
                will_retry: true,
            } => {
                let failure = error.classify(self.setup.classifier, SystemTime::now());
                let history = self.failed_requests.extend_history(self.heard.history);
                self.answer_limit_fault = history.has_reached_answer_limit().then(|| Fault {
                    failure: failure.clone(),
                    message: error
                        .additional_details
                        .as_ref()
                        .unwrap_or(&error.message)
                        .clone(),
                });
                self.retried.push(failure);
                let cause = error.additional_details.unwrap_or_default();
                self.quote("codex:", Some(format!("{} {cause}", error.message)));
            }
            _ => {}
        }
    }

    fn count_tokens(&mut self, thread: &str, turn_id: &str, tokens: ThreadTokens) {
        let is_own = thread == self.thread_id;
        if is_own {
            self.heard.history_token_count = tokens.last.total_tokens;
        }
        let total = tokens.total.total_tokens;
        let before = self.heard.tokens.insert(thread.to_owned(), total);
        // A refused request repeats the old total, and so does resuming a thread.
        if total <= before.unwrap_or(0) || is_own && turn_id != self.turn_id {
            return;
        }
        if self.speaker == Speaker::Model {
            self.usage += tokens.last.into();
        }
        self.heard.sub_agents.request_completed(thread);
        if self.speaker == Speaker::Model && is_own {
            // Codex counts a request once its tools have returned, so any that still run were
            // left in the background.
            self.actions.clear();
            self.request_completed();
        }
    }

    fn request_completed(&mut self) {
        self.retried.clear();
        self.heard.history = History::default();
        self.failed_requests = FailedRequests::default();
        self.is_acting = false;
        let remark = self.replies.request_completed();
        self.quote(">", remark);
        if !self.replies.has_answer() {
            (self.setup.on_progress)();
        }
    }

    fn started(&mut self, Item { id, kind }: Item) {
        match kind {
            _ if self.speaker == Speaker::Codex => {}
            ItemKind::UserMessage { .. } => self.took_input = true,
            ItemKind::HookPrompt | ItemKind::EnteredReviewMode => {}
            // Codex reports this whenever the sub-agent ends, even after the parent's answer.
            ItemKind::SubAgentActivity { kind, .. } if kind == "completed" => {}
            ItemKind::ContextCompaction => self.replies.set_compacting(true),
            ItemKind::ExitedReviewMode { .. } => self.speaker = Speaker::Codex,
            ItemKind::AgentMessage { .. } => self.replies.message_started(),
            ItemKind::Reasoning | ItemKind::Plan => self.replies.thought_started(),
            // An item that is new to us may well have effects.
            action => {
                self.is_acting |= !matches!(action, ItemKind::CollabAgentToolCall { .. });
                let remark = self.replies.action_started();
                self.quote(">", remark);
                (self.setup.narrate)(&narrate::action(&action));
                self.actions.insert(id);
            }
        }
    }

    fn completed(&mut self, Item { id, kind }: Item) {
        self.actions.remove(&id);
        match kind {
            ItemKind::AgentMessage {
                text,
                phase,
                delivery,
            } if self.speaker == Speaker::Model => {
                if delivery.is_some() {
                    self.heard.question = Some(text.clone());
                }
                let is_remark =
                    delivery.is_some() || phase.is_some_and(MessagePhase::is_intermediate);
                let remark = self.replies.message_completed(text, is_remark);
                self.quote(">", remark);
            }
            ItemKind::CommandExecution {
                aggregated_output,
                exit_code,
                ..
            } => {
                let output = aggregated_output.unwrap_or_default();
                (self.setup.narrate)(&narrate::outcome(exit_code, &output));
            }
            ItemKind::ContextCompaction => self.replies.set_compacting(false),
            _ => {}
        }
    }

    fn recorded(&mut self, item: RawItem) {
        match item {
            RawItem::FunctionCall | RawItem::CustomToolCall => {
                self.heard.sandbox.record_tool_call();
            }
            RawItem::FunctionCallOutput => self.actions.clear(),
            RawItem::Message { role, content }
                if role == "assistant" && self.speaker == Speaker::Reviewer =>
            {
                self.failed_requests.record_answer();
                let parts = content.into_iter().filter_map(|part| match part {
                    RawContent::OutputText { text } => Some(text),
                    RawContent::Other => None,
                });
                let remark = self.replies.message_completed(parts.collect(), false);
                self.quote(">", remark);
            }
            RawItem::Message { .. } | RawItem::Other => {}
        }
    }

    fn ending(&mut self, turn: TurnInfo) -> Ending {
        self.status = Some(turn.status);
        self.actions.clear();
        match (turn.error, turn.status) {
            (Some(error), _) => Ending::Failed(self.fault(error)),
            (None, TurnStatus::Completed) => {
                (self.replies.take_answer()).map_or(Ending::Unanswered, Ending::Answered)
            }
            (None, status) => {
                let message = format!("Codex ended the turn as {status:?}, with no error");
                Ending::Failed(Fault::new(FailureClass::Unknown, message))
            }
        }
    }

    fn fault(&self, error: TurnError) -> Fault {
        let (now, limits) = (SystemTime::now(), self.heard.rate_limits);
        let failure = error.classify(self.setup.classifier, now);
        Fault {
            failure: reset::with_known_reset(failure, limits, &error.message, now),
            message: error.message,
        }
    }

    fn hear_sub_agent(
        &mut self,
        client: &mut Client,
        thread: &str,
        news: Notification,
    ) -> Result<(), RpcError> {
        self.heard.sub_agents.handle_notification(thread, &news);
        match news {
            Notification::TurnStarted { .. } => self.heard.sub_agents.turn_started(thread),
            Notification::TurnCompleted { turn } => {
                let Some(fault) = turn.error.map(|error| self.fault(error)) else {
                    self.heard.sub_agents.finished(thread);
                    return Ok(());
                };
                let fault = self.heard.sub_agents.apply_output_limits(thread, fault);
                let mark = format!("secondwind: a sub-agent failed ({}):", fault.failure.class);
                self.quote(&mark, Some(fault.message.clone()));
                let name = sub_agents::name(client, thread, self.thread_id)?;
                let sub_agents = &mut self.heard.sub_agents;
                match name {
                    Some(name) if fault.failure.is_transient() => {
                        sub_agents.failed(thread, name, fault);
                    }
                    name => {
                        sub_agents.finished(thread);
                        // The failure is left to its parent only while that one can be running.
                        if self.status.is_some() && (name.is_some() || !sub_agents.is_any_running())
                        {
                            sub_agents.record_unhandled(name.as_deref().unwrap_or(thread), fault);
                        }
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn quote(&self, mark: &str, text: Option<String>) {
        if let Some(text) = text {
            (self.setup.narrate)(&narrate::quote(mark, &text));
        }
    }
}

impl From<TokenCounts> for TokenUsage {
    fn from(counts: TokenCounts) -> Self {
        Self {
            input_tokens: counts.input_tokens,
            cached_input_tokens: counts.cached_input_tokens,
            output_tokens: counts.output_tokens,
            reasoning_output_tokens: counts.reasoning_output_tokens,
        }
    }
}
