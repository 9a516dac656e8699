use secondwind::app::job::Input;
use secondwind::fallback::Untouched;
use secondwind::retry::Continued;

fn replay(mut work: Untouched, permit: Continued) {
    let input = Input::Replay(work.replay(), permit);
    work.touch(); // error: E0505
    drop(input);
}

fn main() {}
