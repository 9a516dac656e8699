use std::time::SystemTime;

use secondwind::gate::Shut;
use secondwind::store::MemoryStore;

fn report(shut: Shut<MemoryStore>, now: SystemTime) {
    let _ = shut.succeeded(now); // error: E0599
}

fn main() {}
