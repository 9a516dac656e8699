use std::time::{Duration, SystemTime};

use secondwind::gate::Queued;
use secondwind::store::MemoryStore;

fn probe(queued: Queued<MemoryStore>, now: SystemTime) {
    let _ = queued.poll(Duration::ZERO, now);
    let _ = queued.poll(Duration::ZERO, now); // error: E0382
}

fn main() {}
