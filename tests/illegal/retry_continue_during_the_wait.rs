use std::time::SystemTime;

use secondwind::retry::Waiting;
use secondwind::store::MemoryStore;

fn retry(waiting: Waiting<MemoryStore>, now: SystemTime) {
    let _ = waiting.proceed(now); // error: E0599
}

fn main() {}
