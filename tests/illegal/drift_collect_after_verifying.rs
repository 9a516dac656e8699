use secondwind::drift::{MemoryRepository, Pinned, Verified};

fn review(verified: Verified, repository: &MemoryRepository) {
    let _ = Pinned::collect(verified, repository, 1000); // error: E0308
}

fn main() {}
