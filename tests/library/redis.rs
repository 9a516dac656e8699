//! The Redis store's server: restarted, absent, and holding a field that is no record.
//!
//! Each test starts a `redis-server` of its own on loopback. `.ci/redis` installs it and runs them.

use std::assert_matches;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use secondwind::store::{RedisStore, Store, StoreError};

use crate::fixture::{ID, at, create_expiring_record};

const KEY: &str = "retries";
const PASSWORD: &str = "open-sesame";

pub(crate) struct Server {
    process: Child,
    port: u16,
}

pub(crate) fn store(url: &str) -> RedisStore {
    RedisStore::new(url, KEY).unwrap()
}

impl Server {
    pub(crate) fn start() -> Self {
        let free_port = || TcpListener::bind("127.0.0.1:0")?.local_addr();
        // Another test may take the port before the server does.
        let started = (0..5).find_map(|_| Self::start_on_port(free_port().unwrap().port()));
        started.expect("redis-server starts")
    }

    fn start_on_port(port: u16) -> Option<Self> {
        let process = Command::new("redis-server")
            .args(["--bind", "127.0.0.1", "--port", &port.to_string()])
            .args(["--save", "", "--requirepass", PASSWORD])
            .stdout(Stdio::piped())
            .spawn();
        let process = process.expect("redis-server is installed");
        let mut server = Self { process, port };
        let mut log = BufReader::new(server.process.stdout.as_mut()?).lines();
        let is_ready = log.any(|line| line.unwrap().contains("Ready to accept connections"));
        is_ready.then_some(server)
    }

    pub(crate) fn url(&self) -> String {
        format!("redis://:{PASSWORD}@127.0.0.1:{}", self.port)
    }

    pub(crate) fn store(&self) -> RedisStore {
        store(&self.url())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_restart_costs_no_call_and_an_absent_server_is_an_error_without_the_password() {
    let server = Server::start();
    let (store, port) = (server.store(), server.port);
    assert_eq!(store.load(ID), Ok(None));
    drop(server);
    let server = Server::start_on_port(port).unwrap();
    assert_eq!(
        store.swap(ID, None, Some(&create_expiring_record(at(1)))),
        Ok(true)
    );

    drop(server);
    let error = store.load(ID).unwrap_err();
    assert_matches!(error, StoreError::Unavailable(_));
    assert!(!format!("{error} {store:?}").contains(PASSWORD));
}

#[test]
#[ignore = "needs redis-server"]
fn a_field_that_cannot_be_decoded_counts_as_missing() {
    let server = Server::start();
    let mut other = redis::Client::open(server.url()).unwrap();
    redis::cmd("HSET")
        .arg(KEY)
        .arg(&ID.0)
        .arg("{")
        .exec(&mut other)
        .unwrap();

    let (store, record) = (server.store(), create_expiring_record(at(1)));
    assert_eq!(
        (store.load(ID), store.expired(at(9))),
        (Ok(None), Ok(vec![]))
    );
    assert_eq!(store.swap(ID, None, Some(&record)), Ok(true));
    assert_eq!(store.load(ID), Ok(Some(record)));
}
