use std::time::SystemTime;

use secondwind::retry::Due;
use secondwind::store::MemoryStore;

fn retry(due: Due<MemoryStore>, now: SystemTime) {
    let _ = due.proceed(now);
    let _ = due.proceed(now); // error: E0382
}

fn main() {}
