use secondwind::app::job::Answer;
use secondwind::app::review::AnsweredPart;

fn complete_early(answer: AnsweredPart) -> Answer {
    Answer::Review(answer) // error: E0308
}

fn main() {}
