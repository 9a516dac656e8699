//! Whether a turn gave what was asked for.

use std::time::SystemTime;

use super::{Ending, Fault, Flaw, Resolution, TurnReport};
use crate::FailureClass;
use crate::app::session::Reason;
use crate::classify::Classifier;

/// What a final message looks like to the job that asked for it.
pub(super) enum Reading<T> {
    /// It has the requested shape, so it is no provider's error.
    Certain(T),
    /// It is the answer, unless it is a provider's error.
    Plausible(T),
    /// It is not an answer, for this reason.
    Unfit(String),
}

/// A turn that ended without the answer.
#[derive(Debug, Clone)]
pub(super) struct Lapse {
    pub(super) kind: LapseKind,
    pub(super) fault: Fault,
}

/// The ways to end without the answer. Each is retried by rules of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LapseKind {
    /// The host reported an error, or the turn stalled.
    Error,
    /// The final message reads as a provider's error, which is how some relays deliver theirs.
    ErrorAsText,
    /// The host's process is gone.
    Lost,
    /// The model stopped without an answer.
    NoAnswer,
    /// A transient failure stopped a sub-agent.
    SubAgent,
}

/// The turn's answer, or a lapse to recover from. An outer error ends the job.
pub(super) fn judge<T>(
    report: TurnReport,
    read: impl FnOnce(&str) -> Reading<T>,
    classifier: &Classifier,
    now: SystemTime,
) -> Result<Result<T, Lapse>, Resolution> {
    let lapse = |kind, fault| Ok(Err(Lapse { kind, fault }));
    let reading = match report.ending {
        Ending::Cancelled => return Err(Resolution::Cancelled),
        Ending::Failed(fault) => return lapse(LapseKind::Error, fault),
        Ending::Lost(fault) => return lapse(LapseKind::Lost, fault),
        // As in `codex exec`, a question that nothing follows is the final message.
        Ending::Unanswered => report.question.as_deref().map_or_else(
            || Reading::Unfit("the model ended its turn without an answer".into()),
            read,
        ),
        Ending::Answered(message) => match (read(&message), classifier.message(&message, now)) {
            (Reading::Plausible(_) | Reading::Unfit(_), Some(failure)) => {
                return lapse(LapseKind::ErrorAsText, Fault { failure, message });
            }
            (reading, _) => reading,
        },
    };
    let unanswered = |why: &str| match &report.question {
        // The model could take a request to finish its work for consent.
        Some(question) => {
            let message = format!("{why}; the model asked the user: {question}");
            Err(Fault::new(FailureClass::Unknown, message).into())
        }
        None => lapse(LapseKind::NoAnswer, Fault::new(FailureClass::Unknown, why)),
    };
    match (report.flaw, reading) {
        (Some(Flaw::SubAgentFailed(fault)), _) => lapse(LapseKind::SubAgent, fault),
        (Some(Flaw::SandboxFailed(error)), _) => {
            let message = format!(
                "the reviewer's sandbox cannot start, so it could not read the code around the \
                 change; on Linux, allow unprivileged user namespaces. The error was: {error}"
            );
            Err(Fault::new(FailureClass::Unknown, message).into())
        }
        (_, Reading::Unfit(why)) => unanswered(&why),
        (Some(Flaw::SubAgentAbandoned(fault)), _) => Err(Resolution::Failed {
            fault,
            gave_up: Some(Reason::ChildThread),
        }),
        (None, Reading::Certain(answer) | Reading::Plausible(answer)) => Ok(Ok(answer)),
    }
}
