use std::time::SystemTime;

use secondwind::retry::Claimed;
use secondwind::store::MemoryStore;

fn retry(claimed: Claimed<MemoryStore>, now: SystemTime) {
    claimed.roll_back(now);
    let _ = claimed.wait(now); // error: E0382
}

fn main() {}
