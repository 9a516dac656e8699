use std::time::SystemTime;

use secondwind::retry::Claimed;
use secondwind::store::MemoryStore;

fn retry(claimed: Claimed<MemoryStore>, now: SystemTime) {
    let _ = claimed.proceed(now); // error: E0599
}

fn main() {}
