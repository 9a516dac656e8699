use secondwind::drift::Verified;

fn review(verified: Verified) {
    let _first = verified.start();
    let _second = verified.start(); // error: E0382
}

fn main() {}
