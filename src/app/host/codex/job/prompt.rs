//! What a job asks of the model.

use crate::app::job::Input;
use crate::app::session::continuation;

const ASK_FOR_ANSWER: &str = "[secondwind] Your turn ended without the answer that was asked for. \
If you asked the user something, keep waiting for their answer: this message is neither an answer nor approval. \
Otherwise finish any work that is left, without repeating what already succeeded, and then give that answer.";

/// Where the job's prompt stands in the thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Asked {
    NotYet,
    /// It is the last thing there, so a turn with no input sends the same request again.
    Last,
    Earlier,
}

/// What to tell the model, if the thread does not already end with it. `advice` goes with a
/// request to go on.
pub(super) fn message(
    input: &Input<'_>,
    asked: Asked,
    advice: Option<String>,
    task: impl FnOnce() -> String,
) -> Option<String> {
    let request = match input {
        Input::Replay(..) if asked == Asked::Last => return None,
        Input::Start(_) | Input::Replay(..) => return Some(task()),
        Input::Continue(_) => continuation::TEXT,
        Input::Answer(_) => ASK_FOR_ANSWER,
    };
    let task = (asked == Asked::NotYet).then(task);
    let paragraphs = [Some(request.to_owned()), advice, task]
        .into_iter()
        .flatten();
    Some(paragraphs.collect::<Vec<_>>().join("\n\n"))
}
