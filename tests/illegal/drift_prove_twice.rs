use secondwind::drift::{Proof, Verified};

fn turn(_: Proof<'_>) {}

fn review(verified: Verified) {
    let _ = verified.start_with(|proof| {
        turn(proof);
        turn(proof); // error: E0382
    });
}

fn main() {}
