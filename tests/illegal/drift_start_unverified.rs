use secondwind::drift::Pinned;

fn review(pinned: Pinned) {
    let _ = pinned.start(); // error: E0599
}

fn main() {}
