use secondwind::app::review::{AnsweredPart, Assessment, PendingPart};
use secondwind::drift::Stale;

fn accept_stale_findings(part: PendingPart<'_>, stale: Stale<Assessment>) -> AnsweredPart {
    part.answer(stale.findings) // error: E0308
}

fn main() {}
