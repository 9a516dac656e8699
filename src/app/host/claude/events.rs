//! What Claude Code's events mean.

use std::time::SystemTime;

use super::queue::{NOTIFICATION, QueueWatch};
use super::slash::parse_status_query;
use super::thread::ClaudeThread;
use super::{SlashArguments, SlashCommand, classify};
use crate::app::disk::Dirs;
use crate::app::disk::settings::Settings;
use crate::app::disk::state::State;
use crate::app::host::hook::{Channel, Intake, Received};
use crate::app::host::payload::Payload;
use crate::app::host::tail::find_last_id;
use crate::app::session::{Answer, Event, Prompt, Role, Turn, Wake};
use crate::retry::Ticket;

/// The `rewakeMessage` of the plugin's `StopFailure` hook, which Claude Code puts before our text.
const WAKE_PREFIX: &str = "secondwind:";

/// Set by the plugin's asynchronous `UserPromptSubmit` hook, whose only job is to resume a wait.
const RESUME_VARIABLE: &str = "SECONDWIND_RESUME_WAIT";

pub(in crate::app::host) fn receive(
    payload: Payload,
    dirs: &Dirs,
    settings: &Settings,
) -> Option<Intake> {
    // Claude Code tells a sub-agent's parent of its failure, and a wake would go to the parent too.
    if payload.agent_id.is_some() {
        return None;
    }
    let turn = Turn {
        session: payload.session_id.clone(),
        role: Role::Main,
        id: payload.prompt_id.clone().unwrap_or_default(),
    };
    let (event, channel) = match payload.name() {
        "StopFailure" => {
            let text = payload
                .last_assistant_message
                .as_deref()
                .unwrap_or_default();
            let failure = classify(
                &settings.classifier(),
                payload.error.as_deref()?,
                text,
                SystemTime::now(),
            );
            (
                Event::TurnLost(failure, Ticket(fastrand::u64(..))),
                Channel::Wake,
            )
        }
        "Stop" if payload.prompt_id.is_some() => (Event::Answered(Answer::Real), Channel::Json),
        // There is no event for a request, but only a completed one calls tools.
        "PostToolBatch" => (Event::RequestCompleted { model: None }, Channel::Json),
        "UserPromptSubmit" if std::env::var_os(RESUME_VARIABLE).is_some() => {
            parse_status_query(payload.prompt.as_deref()?)?;
            let (state, rules) = (State::current(dirs, settings), settings.session_rules());
            let text = state.recovery(&rules).resume_wake(&turn)?;
            return Some(Intake::Slash(SlashCommand::ResumeWait(text)));
        }
        "UserPromptSubmit" => {
            let prompt = payload.prompt.as_deref()?;
            if let Some(command) = intercept_status_query(prompt, &turn, dirs, settings) {
                return Some(Intake::Slash(command));
            }
            let event = submitted(prompt);
            if event == Event::Prompt(Prompt::User) && !settings.is_off() && is_queued(&payload) {
                (event, Channel::QueuedPrompt)
            } else {
                (event, Channel::Json)
            }
        }
        "UserPromptExpansion" => {
            return Some(Intake::Slash(SlashCommand::Save {
                saved: SlashArguments::of(dirs, &payload.session_id),
                name: payload
                    .command_name?
                    .strip_prefix("secondwind:")?
                    .to_owned(),
                text: payload.command_args.unwrap_or_default(),
            }));
        }
        "SessionEnd" => {
            SlashArguments::of(dirs, &payload.session_id).discard();
            (Event::Closed, Channel::Json)
        }
        _ => return None,
    };
    let queue = (payload.transcript_path.zip(payload.prompt))
        .map(|(transcript, wake)| QueueWatch::new(transcript, wake));
    let thread = Box::new(ClaudeThread { queue });
    Some(
        Received {
            turn,
            event,
            thread,
            channel,
            relay_id: None,
        }
        .into(),
    )
}

/// Answers `prompt` in the hook, if it is a status query and a retry is pending.
fn intercept_status_query(
    prompt: &str,
    turn: &Turn,
    dirs: &Dirs,
    settings: &Settings,
) -> Option<SlashCommand> {
    let arguments = parse_status_query(prompt)?;
    let (state, rules) = (State::current(dirs, settings), settings.session_rules());
    state
        .recovery(&rules)
        .has_pending_wake(turn)
        .then(|| SlashCommand::ShowStatus {
            saved: SlashArguments::of(dirs, &turn.session),
            session: turn.session.clone(),
            text: arguments.to_owned(),
        })
}

/// Whether the prompt was submitted during a turn. It then carries that turn's `prompt_id`, whereas
/// a new turn's id reaches the transcript only after this hook.
fn is_queued(payload: &Payload) -> bool {
    (payload.transcript_path.as_deref())
        .and_then(|transcript| find_last_id(transcript, "promptId"))
        .is_some_and(|id| payload.prompt_id == Some(id))
}

fn submitted(prompt: &str) -> Event {
    let Some(notification) = prompt.strip_prefix(NOTIFICATION) else {
        return Event::Prompt(Prompt::User);
    };
    wake_text(notification).map_or(Event::Prompt(Prompt::Notification), |text| {
        Event::Woken(Wake::find(text))
    })
}

/// The text that our hook wrote, if this is the notification in which Claude Code wraps it.
fn wake_text(notification: &str) -> Option<&str> {
    let (_, reminder) = notification.split_once("<system-reminder>")?;
    reminder
        .trim()
        .strip_prefix(WAKE_PREFIX)?
        .strip_suffix("</system-reminder>")
}
