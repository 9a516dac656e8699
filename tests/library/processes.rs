//! The SQLite and Redis stores under real processes that race and are killed.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Lines, stdin};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use secondwind::store::{SqliteStore, Store};

use crate::fixture::ID;
use crate::sqlite::{CORRUPT_CONTENT, TempStore};
use crate::stores::exhaust_budget;

const STORE: &str = "SECONDWIND_TEST_STORE";
const BUDGET: &str = "SECONDWIND_TEST_BUDGET";

/// A copy of this test program that claims retries and prints their numbers.
struct Claimer {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Claimer {
    /// Spawns the process, which blocks until it is released.
    fn spawn(store: &OsStr, budget: u32) -> Self {
        let mut process = Command::new(env::current_exe().unwrap())
            .args(["--exact", "processes::claimer", "--ignored", "--nocapture"])
            .env(STORE, store)
            .env(BUDGET, budget.to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().ends_with("ready")));
        Self { process, lines }
    }

    fn release(&mut self) {
        drop(self.process.stdin.take());
    }

    fn read_claims(&mut self) -> impl Iterator<Item = u32> {
        self.lines
            .by_ref()
            .filter_map(|line| line.unwrap().parse().ok())
    }
}

impl Drop for Claimer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
#[ignore = "the body of the processes that the other tests start"]
fn claimer() {
    let (Some(path), Ok(budget)) = (env::var_os(STORE), env::var(BUDGET)) else {
        return;
    };
    println!("ready");
    stdin().lines().for_each(drop);
    let store: Box<dyn Store> = match path.to_str() {
        #[cfg(feature = "redis")]
        Some(url) if url.starts_with("redis") => Box::new(crate::redis::store(url)),
        _ => Box::new(SqliteStore::new(path)),
    };
    for number in exhaust_budget(&store, budget.parse().unwrap()) {
        println!("{number}");
    }
}

#[track_caller]
fn assert_each_retry_is_claimed_once(store: &OsStr, budget: u32) {
    let mut claimers = [(); 8].map(|()| Claimer::spawn(store, budget));
    claimers.iter_mut().for_each(Claimer::release);
    let mut numbers: Vec<_> = claimers.iter_mut().flat_map(Claimer::read_claims).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, (1..=budget).collect::<Vec<_>>());
    for claimer in &mut claimers {
        assert!(claimer.process.wait().unwrap().success());
    }
}

#[test]
fn processes_that_race_to_create_the_file_get_each_retry_exactly_once() {
    assert_each_retry_is_claimed_once(TempStore::new().store.path().as_ref(), 200);
}

#[test]
fn processes_that_race_on_a_corrupt_file_back_it_up_once() {
    for _ in 0..5 {
        let temp_store = TempStore::new();
        fs::write(temp_store.store.path(), CORRUPT_CONTENT).unwrap();
        assert_each_retry_is_claimed_once(temp_store.store.path().as_ref(), 20);
        assert_eq!(
            fs::read_to_string(temp_store.get_backup_path()).unwrap(),
            CORRUPT_CONTENT
        );
    }
}

#[test]
fn a_process_killed_at_any_point_loses_no_claim_and_corrupts_nothing() {
    let temp_store = TempStore::new();
    assert_kills_lose_no_claim(&temp_store.store, temp_store.store.path().as_ref());
    let check = temp_store
        .execute("")
        .query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0));
    assert_eq!(check.unwrap(), "ok");
    assert!(!temp_store.get_backup_path().exists());
}

#[cfg(feature = "redis")]
#[test]
#[ignore = "needs redis-server"]
fn processes_that_race_on_redis_get_each_retry_exactly_once() {
    assert_each_retry_is_claimed_once(crate::redis::Server::start().url().as_ref(), 200);
}

#[cfg(feature = "redis")]
#[test]
#[ignore = "needs redis-server"]
fn a_process_killed_at_any_point_loses_no_claim_in_redis() {
    let server = crate::redis::Server::start();
    assert_kills_lose_no_claim(&server.store(), server.url().as_ref());
}

fn assert_kills_lose_no_claim(store: &impl Store, address: &OsStr) {
    let mut spent = 0;
    for round in 0..40 {
        let mut claimer = Claimer::spawn(address, 1_000_000);
        claimer.release();
        assert_eq!(claimer.read_claims().next(), Some(spent + 1));
        thread::sleep(Duration::from_micros(round * 50));
        claimer.process.kill().unwrap();
        let reported = claimer.read_claims().last().unwrap_or(spent + 1);
        drop(claimer);

        // The last claim may have been stored but not yet printed.
        spent = store.load(ID).unwrap().unwrap().retries;
        assert!(
            spent == reported || spent == reported + 1,
            "{spent} stored, {reported} reported"
        );
    }
}
