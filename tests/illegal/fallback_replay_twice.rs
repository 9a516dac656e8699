use secondwind::fallback::{Replay, Untouched};

fn send(_: Replay<'_>) {}

fn replay(mut turn: Untouched) {
    let proof = turn.replay();
    send(proof);
    send(proof); // error: E0382
}

fn main() {}
