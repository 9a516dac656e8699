use secondwind::fallback::Work;

fn may_replay(mut work: Work) -> bool {
    let permit = work.replay();
    work.touch(); // error: E0499
    permit.is_some()
}

fn main() {}
