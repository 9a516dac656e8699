//! Four processes call a service that is down, and make six retries between them, not six each.
//!
//! `cargo run --example shared_budget --no-default-features --features sqlite`

use std::path::Path;
use std::process::{self, Command};
use std::time::Duration;
use std::{env, io};

use secondwind::Policy;
use secondwind::store::{ScopeId, SqliteStore};

const POLICY: Policy = Policy::constant(Duration::from_millis(100))
    .with_jitter(Duration::from_millis(50))
    .with_max_retries(6);

fn main() -> io::Result<()> {
    if let Some(store) = env::args_os().nth(1) {
        work(store.as_ref());
        return Ok(());
    }

    let directory = tempfile::tempdir()?;
    let mut worker = Command::new(env::current_exe()?);
    worker.arg(directory.path().join("budget.db"));
    for process in [(); 4].map(|()| worker.spawn()) {
        process?.wait()?;
    }

    println!("The budget outlives them. A latecomer gets its first try and no more:");
    worker.status().map(drop)
}

fn work(store: &Path) {
    let id = process::id();
    let outcome = POLICY
        .retry(|| Err::<(), _>("the service is down"))
        .shared(SqliteStore::new(store), ScopeId::of(&["search service"]))
        .notify(|error, notice| println!("process {id}: {error}; taking retry {}", notice.retry))
        .call();
    if let Err(error) = outcome {
        println!("process {id}: {error}");
    }
}
