//! What Codex's hook events mean.

use std::path::Path;
use std::time::SystemTime;

use super::outlook::ProviderRetries;
use super::protocol::RateLimits;
use super::thread::{CodexThread, Whereabouts};
use super::transcript::{LastWords, Tail, ThreadMeta};
use super::{JOB_VARIABLE, install, reset};
use crate::app::disk::Dirs;
use crate::app::disk::settings::Settings;
use crate::app::host::hook::{Channel, Received};
use crate::app::host::payload::Payload;
use crate::app::session::continuation::Tag;
use crate::app::session::{Answer, Event, FailedRequest, Outlook, Prompt, Role, Turn};
use crate::classify::ResponseOutput;
use crate::retry::Ticket;

/// Whether Codex sent `payload`. Only its `SessionEnd` has no turn id.
pub(in crate::app::host) fn sent(payload: &Payload) -> bool {
    let transcript = payload.transcript_path.as_deref().and_then(Path::file_name);
    payload.turn_id.is_some()
        || transcript.is_some_and(|name| name.as_encoded_bytes().starts_with(b"rollout-"))
}

pub(in crate::app::host) fn receive(
    payload: Payload,
    dirs: &Dirs,
    settings: &Settings,
) -> Option<Received> {
    if std::env::var_os(JOB_VARIABLE).is_some() {
        return None;
    }
    let role = match (&payload.agent_id, &payload.thread_id) {
        (Some(agent), _) => Role::SubAgent(agent.clone()),
        (None, Some(thread)) if *thread != payload.session_id => Role::Review,
        (None, _) => Role::Main,
    };
    let mut place = Whereabouts {
        codex_home: install::home(dirs),
        turn: Turn {
            session: payload.session_id.clone(),
            role,
            id: payload.turn_id.clone().unwrap_or_default(),
        },
        transcript: payload.transcript_path.clone(),
        model: payload.model.clone(),
        was_compacting: false,
        owner: None,
    };
    let (event, channel) = match payload.name() {
        "SessionEnd" => (Event::Closed, Channel::Json),
        _ if payload.turn_id.is_none() => return None,
        "PostModelRequest" => (
            request_event(&payload, &mut place, settings)?,
            Channel::Remark,
        ),
        "Stop" if place.turn.role == Role::Main => (
            Event::Answered(answer(&payload, &place, settings)?),
            Channel::Json,
        ),
        "UserPromptSubmit" => {
            let tag = Tag::find(payload.prompt.as_deref()?);
            (
                Event::Prompt(tag.map_or(Prompt::User, Prompt::Tagged)),
                Channel::Json,
            )
        }
        // The plugin asks for this event for `wait_agent` alone.
        "PostToolUse" => (Event::ChildrenAwaited, Channel::AfterTool),
        "Interrupt" => (Event::Interrupted, Channel::Json),
        _ => return None,
    };
    Some(Received {
        turn: place.turn.clone(),
        event,
        thread: Box::new(CodexThread::new(place).with_payload(payload.cwd, payload.prompt)),
        channel,
        relay_id: Some(payload.thread_id.unwrap_or(payload.session_id)),
    })
}

fn request_event(payload: &Payload, place: &mut Whereabouts, settings: &Settings) -> Option<Event> {
    place.was_compacting = match payload.kind.as_deref() {
        None | Some("sampling") => false,
        Some("foreground_compaction") => true,
        // Background work neither ends the turn nor moves it on.
        Some(_) => return None,
    };
    let model = payload.model.clone();
    match payload.status.as_deref()? {
        // A compaction is no step of the task, and can come before our continuation arrives.
        "completed" if place.was_compacting => Some(Event::CompactionCompleted),
        "completed" => Some(Event::RequestCompleted { model }),
        "failed" => {
            let (error, now) = (payload.error.as_deref()?, SystemTime::now());
            // Codex writes the exact reset time to its transcript only once the hook has returned.
            let failure = reset::with_known_reset(
                settings.classifier().error(error, now),
                RateLimits::default(),
                error,
                now,
            );
            let meta = place.transcript.as_deref().and_then(ThreadMeta::read);
            let provider = meta
                .and_then(|meta| meta.model_provider)
                .unwrap_or_default();
            let outlook = match ProviderRetries::configured(&place.codex_home, &provider)
                .outlook(error, payload.attempt_number)
            {
                Outlook::Ends if place.was_compacting => Outlook::EndsAnyway,
                outlook => outlook,
            };
            let attempt = payload.attempt_number.unwrap_or(0).to_string();
            let ticket = (payload.request_id.as_deref())
                .map_or_else(random_ticket, |id| place.turn.ticket(&[id, &attempt]));
            Some(Event::RequestFailed(FailedRequest {
                failure,
                ticket,
                model,
                is_compaction: place.was_compacting,
                outlook,
                output: ResponseOutput::from_error(error),
                is_host_retry: payload.attempt_number.is_some_and(|number| number > 1),
            }))
        }
        _ => None,
    }
}

fn answer(payload: &Payload, place: &Whereabouts, settings: &Settings) -> Option<Answer> {
    let already_continued = payload.stop_hook_active?;
    let (classifier, now) = (settings.classifier(), SystemTime::now());
    let failure = match payload.last_assistant_message.as_deref() {
        Some(message) if !message.trim().is_empty() => classifier.message(message, now),
        // The transcript tells real silence from words that the event leaves out, such as a plan.
        _ => {
            let tail = place
                .transcript
                .as_deref()
                .map(|path| Tail::read(path, settings.transcript_tail_bytes));
            match tail.and_then(|tail| tail.last_words(&place.turn.id)) {
                Some(LastWords::Nothing) => return Some(Answer::Empty(random_ticket())),
                Some(LastWords::Error(text)) if settings.transcript_fallback => {
                    Some(classifier.error(&text, now))
                }
                Some(LastWords::Message(text)) if settings.transcript_fallback => {
                    classifier.message(&text, now)
                }
                _ => None,
            }
        }
    };
    Some(failure.map_or(Answer::Real, |failure| Answer::Error {
        failure,
        ticket: random_ticket(),
        already_continued,
    }))
}

fn random_ticket() -> Ticket {
    Ticket(fastrand::u64(..))
}
