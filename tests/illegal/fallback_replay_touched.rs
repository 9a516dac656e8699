use secondwind::fallback::Untouched;

fn replay(turn: Untouched) {
    let _ = turn.touch().replay(); // error: E0599
}

fn main() {}
