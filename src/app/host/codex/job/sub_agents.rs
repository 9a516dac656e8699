//! Tracks which sub-agents are running, and which a failure has stopped. Only their parent can
//! resume them.

use std::collections::BTreeMap;

use super::requests::FailedRequests;
use crate::FailureClass;
use crate::app::host::codex::protocol::{
    ItemKind, Notification, SessionSource, SubAgentSource, ThreadRead,
};
use crate::app::host::codex::rpc::{Client, RpcError};
use crate::app::job::{Fault, Flaw};
use crate::app::session::continuation;
use crate::classify::History;

/// A job's sub-agents, by their thread ids.
#[derive(Default)]
pub(super) struct SubAgents {
    /// Whether each one, at any depth, has a turn in progress.
    is_running: BTreeMap<String, bool>,
    /// Those that a transient failure stopped, until they have finished.
    unfinished: BTreeMap<String, SubAgent>,
    /// The failed requests of each one, since its last completed request.
    outages: BTreeMap<String, (FailedRequests, History)>,
    /// A failure that cannot be retried, and that came after the parent's answer.
    unhandled_fault: Option<Fault>,
}

struct SubAgent {
    /// How its parent addresses it.
    name: String,
    fault: Fault,
    stage: Stage,
    /// Whether it was resumed, and has completed no request since.
    is_stuck: bool,
}

/// How far a sub-agent's recovery has come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Failed,
    /// The wait is over, and its parent has been asked to resume it.
    Due,
    Resumed,
}

impl SubAgents {
    pub(super) fn failed(&mut self, thread: &str, name: String, fault: Fault) {
        self.is_running.insert(thread.to_owned(), false);
        let agent = SubAgent {
            fault: attribute_fault(&name, fault),
            name,
            stage: Stage::Failed,
            is_stuck: self
                .unfinished
                .get(thread)
                .is_some_and(|agent| agent.is_stuck),
        };
        self.unfinished.insert(thread.to_owned(), agent);
    }

    pub(super) fn record_unhandled(&mut self, name: &str, fault: Fault) {
        self.unhandled_fault = Some(attribute_fault(name, fault));
    }

    /// Counts a sub-agent that `item` spawned as running. Codex does not order the events of
    /// different threads, so its `turn/started` can come after its parent's answer.
    pub(super) fn track_spawn(&mut self, item: &ItemKind) {
        let threads = match item {
            ItemKind::SubAgentActivity {
                kind,
                agent_thread_id,
            } if kind == "started" => std::slice::from_ref(agent_thread_id),
            ItemKind::CollabAgentToolCall {
                tool,
                receiver_thread_ids,
            } if tool == "spawnAgent" => receiver_thread_ids,
            _ => &[],
        };
        for thread in threads {
            self.is_running.entry(thread.clone()).or_insert(true);
        }
    }

    pub(super) fn is_any_running(&self) -> bool {
        self.is_running.values().any(|is_running| *is_running)
    }

    pub(super) fn turn_started(&mut self, thread: &str) {
        self.is_running.insert(thread.to_owned(), true);
        if let Some(agent) = self.unfinished.get_mut(thread) {
            (agent.stage, agent.is_stuck) = (Stage::Resumed, true);
        }
    }

    pub(super) fn handle_notification(&mut self, thread: &str, notification: &Notification) {
        let (requests, _) = self.outages.entry(thread.to_owned()).or_default();
        requests.handle_notification(notification);
    }

    /// Makes the `fault` of a turn permanent if the output of its requests rules out a retry.
    pub(super) fn apply_output_limits(&mut self, thread: &str, fault: Fault) -> Fault {
        let (requests, history) = self.outages.entry(thread.to_owned()).or_default();
        for (index, output) in requests.take_outputs().into_iter().enumerate() {
            history.record_output(output, index > 0);
        }
        match history.find_exceeded_limit() {
            Some(limit) if fault.failure.is_transient() => Fault::new(
                FailureClass::Unknown,
                format!("{} ({limit})", fault.message),
            ),
            _ => fault,
        }
    }

    pub(super) fn request_completed(&mut self, thread: &str) {
        self.outages.remove(thread);
        if let Some(agent) = self.unfinished.get_mut(thread) {
            agent.is_stuck = false;
        }
    }

    /// Its turn has ended in a way that a retry would not change.
    pub(super) fn finished(&mut self, thread: &str) {
        self.is_running.insert(thread.to_owned(), false);
        self.unfinished.remove(thread);
    }

    /// Marks every running or unfinished child of `parent` as failed, after a server restart.
    pub(super) fn stop_all(&mut self, client: &mut Client, parent: &str) -> Result<(), RpcError> {
        (self.unfinished.values_mut()).for_each(|agent| agent.stage = Stage::Failed);
        for (thread, is_running) in self.is_running.clone() {
            if is_running && let Some(name) = name(client, &thread, parent)? {
                let fault = Fault::new(FailureClass::Stalled, "its Codex process ended");
                self.failed(&thread, name, fault);
            }
        }
        self.is_running.clear();
        Ok(())
    }

    /// Whether one has failed since the last wait.
    pub(super) fn need_a_wait(&self) -> bool {
        self.unfinished
            .values()
            .any(|agent| agent.stage == Stage::Failed)
    }

    /// Whether an outage goes on for one of them, whatever requests their parent completes.
    pub(super) fn are_stuck(&self) -> bool {
        self.unfinished.values().any(|agent| agent.is_stuck)
    }

    /// What to tell the parent after a wait, if there is work for it to have finished.
    pub(super) fn ask_to_resume(&mut self) -> Option<String> {
        let (mut stopped, mut all) = (Vec::new(), Vec::new());
        for agent in self.unfinished.values_mut() {
            if agent.stage != Stage::Resumed {
                agent.stage = Stage::Due;
                stopped.push(agent.name.as_str());
            }
            all.push(agent.name.as_str());
        }
        let wait = format!("Wait for {} to finish before you answer.", all.join(", "));
        match stopped.join(", ") {
            _ if all.is_empty() => None,
            names if names.is_empty() => Some(wait),
            names => Some(format!(
                "{} This applies to {names}. Tell each what has been done for its task since. {wait}",
                continuation::RESUME_CHILD
            )),
        }
    }

    /// Why the parent's answer would come too early.
    pub(super) fn flaw(&self) -> Option<Flaw> {
        if let Some(fault) = &self.unhandled_fault {
            return Some(Flaw::SubAgentAbandoned(fault.clone()));
        }
        let furthest_behind = self.unfinished.values().min_by_key(|agent| agent.stage)?;
        let fault = furthest_behind.fault.clone();
        match furthest_behind.stage {
            Stage::Failed => Some(Flaw::SubAgentFailed(fault)),
            Stage::Due => Some(Flaw::SubAgentAbandoned(fault)),
            Stage::Resumed => None,
        }
    }
}

/// Prefixes the message of `fault` with the sub-agent's `name`.
fn attribute_fault(name: &str, mut fault: Fault) -> Fault {
    fault.message = format!("the sub-agent {name} failed: {}", fault.message);
    fault
}

/// The name by which the thread `parent` addresses `thread_id`, if it has spawned that one.
pub(super) fn name(
    client: &mut Client,
    thread_id: &str,
    parent: &str,
) -> Result<Option<String>, RpcError> {
    let source = match client.request(&ThreadRead { thread_id }) {
        Ok(reply) => reply.thread.source,
        Err(error @ RpcError::Refused { .. }) => {
            log::warn!("cannot tell whose thread has failed: {error}");
            return Ok(None);
        }
        Err(error) => return Err(error),
    };
    Ok(match source {
        SessionSource::SubAgent(SubAgentSource::ThreadSpawn {
            parent_thread_id,
            agent_path,
        }) if parent_thread_id == parent => agent_path.or_else(|| Some(thread_id.to_owned())),
        _ => None,
    })
}
