use std::time::SystemTime;

use secondwind::retry::Failed;
use secondwind::store::MemoryStore;

fn retry(failed: Failed<MemoryStore>, now: SystemTime) {
    let _ = failed.proceed(now); // error: E0599
}

fn main() {}
