//! What must be true of every turn. Each check reads only what the two ends saw.

use std::time::Duration;

use crate::link::Request;
use crate::provider::{Answer, Ending, PERMANENT_CODE, output};
use crate::world::Turn;

const ANY_OUTPUT: &str = "<output ";

#[derive(Debug, Clone, Copy)]
pub(crate) enum Invariant {
    /// No output of a try that was sent again reaches the client.
    NoReplayAfterOutput,
    /// The client gets one status, and the last try's output once and in order.
    OutputIsWhole,
    PermanentIsNotRetried,
    HintIsHonoured,
    /// The client's own retries do not renew the turn's budget.
    BudgetHolds,
    CancelHolds,
    /// A failure that is passed on keeps its status, body or code.
    MeaningIsKept,
    /// A response that a countdown began is never silent for long.
    ClientIsKeptAlive,
    OnlyTerminalsSeeTheCountdown,
    NoWaitIsLeft,
    /// While the policy allows, no passing failure before output reaches the client.
    OutageIsSurvived,
    /// A turn that ends in failure, and that the user did not stop, has a give-up in the journal.
    GiveUpIsRecorded,
}

impl Invariant {
    pub(crate) const ALL: [Self; 12] = [
        Self::NoReplayAfterOutput,
        Self::OutputIsWhole,
        Self::PermanentIsNotRetried,
        Self::HintIsHonoured,
        Self::BudgetHolds,
        Self::CancelHolds,
        Self::MeaningIsKept,
        Self::ClientIsKeptAlive,
        Self::OnlyTerminalsSeeTheCountdown,
        Self::NoWaitIsLeft,
        Self::OutageIsSurvived,
        Self::GiveUpIsRecorded,
    ];

    pub(crate) fn holds(self, turn: &Turn) -> bool {
        let mut requests = turn.requests.iter();
        // Each try that was sent again, with the time from it to the next and the time of that one.
        let mut retries = (turn.requests.iter())
            .flat_map(|request| request.tries.windows(2))
            .map(|pair| (pair[0].1, pair[1].0.saturating_sub(pair[0].0), pair[1].0));
        match self {
            Self::NoReplayAfterOutput => requests.all(|request| {
                (0..request.tries.len().saturating_sub(1)).all(|number| !request.body().contains(&output(number, 0)))
            }),
            Self::OutputIsWhole => requests.all(|request| request.is_gone || is_whole(request)),
            Self::PermanentIsNotRetried => retries.all(|(answer, ..)| !answer.is_permanent()),
            Self::HintIsHonoured => retries.all(|(answer, gap, _)| {
                !matches!(answer, Answer::Refusal { hint, .. } if gap.as_secs() < hint)
            }),
            Self::BudgetHolds => retries.count() <= turn.max_retries as usize,
            Self::CancelHolds => retries.all(|(.., at)| turn.cancelled_at.is_none_or(|cancel| at < cancel)),
            Self::MeaningIsKept => requests.all(|request| request.is_gone || keeps_meaning(request)),
            Self::ClientIsKeptAlive => requests.all(|request| {
                let mut gaps = request.writes.windows(2).take_while(|pair| !pair[0].1.contains(ANY_OUTPUT));
                gaps.all(|pair| pair[1].0.saturating_sub(pair[0].0) < Duration::from_secs(5))
            }),
            Self::OnlyTerminalsSeeTheCountdown => turn.is_terminal || !requests.any(has_countdown),
            Self::NoWaitIsLeft => !requests.any(|request| request.left_a_wait),
            Self::GiveUpIsRecorded => {
                let has_failed = requests.all(|request| !request.is_gone && request.last_answer() != Answer::HEALTHY);
                !has_failed || turn.has_recorded_give_up
            }
            Self::OutageIsSurvived => {
                // After a refusal, the failures that follow may be taken for the same one.
                let answers = requests.map(Request::last_answer);
                !turn.is_calm || answers.take_while(|answer| !answer.is_permanent()).all(|answer| answer.outputs() > 0)
            }
        }
    }
}

fn has_countdown(request: &Request) -> bool {
    request.body().contains("rs_secondwind")
}

fn is_whole(request: &Request) -> bool {
    let (body, number) = (request.body(), request.tries.len() - 1);
    let received = body
        .match_indices(ANY_OUTPUT)
        .map(|(at, _)| body[at..].split_inclusive('>').next().unwrap());
    let sent = (0..request.last_answer().outputs()).map(|index| output(number, index));
    request.statuses.len() == 1 && received.eq(sent)
}

fn keeps_meaning(request: &Request) -> bool {
    let received = request.body();
    match request.last_answer() {
        Answer::Refusal { status, body, .. } if request.statuses == [200] => {
            received.contains("response.failed")
                && received.contains(&format!("status {status}"))
                && received.contains(body)
        }
        Answer::Refusal { status, body, .. } => request.statuses == [status] && received == body,
        Answer::Stream(_, Ending::Completed) => {
            received.contains("response.completed") && !received.contains("response.failed")
        }
        Answer::Stream(_, Ending::TooLong) => received.contains(PERMANENT_CODE),
        _ => request.statuses == [502] || received.contains("response.failed"),
    }
}
