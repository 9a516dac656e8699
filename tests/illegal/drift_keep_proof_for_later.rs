use secondwind::drift::Verified;

fn review(verified: Verified) {
    let mut kept = None;
    let _ = verified.start_with(|proof| kept = Some(proof)); // error: E0521
}

fn main() {}
