//! A scripted provider with one fault.

use std::io;
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::thread;

use secondwind::app::command::drill::provider::{Provider, Reply};
use serde_json::json;

pub(crate) const ANSWER: &str = "All finished.";

/// More failures in a row than Codex sits out by itself in these tests.
const FAILURES: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The upstream drops its first connections.
    Down,
    /// After the task's step, streams break off.
    CutStream,
    /// After the task's step, the upstream answers 429.
    RateLimit,
    SpentQuota,
    BadKey,
    /// The upstream is healthy. nginx limits the rate to it, and `LiteLLM` the spending on it.
    GatewayLimit,
}

pub(crate) struct Upstream {
    pub(crate) fault: Fault,
    pub(crate) provider: Provider,
    /// Where a gateway finds it.
    pub(crate) url: String,
}

impl Upstream {
    /// Its model is forgetful: it runs the step again unless it sees the result.
    pub(crate) fn new(fault: Fault) -> Self {
        let mut failures = 0..FAILURES;
        let provider = Provider::answering(move |request| match fault {
            Fault::SpentQuota => refusal(
                429,
                "insufficient_quota",
                "You exceeded your current quota.",
            ),
            Fault::BadKey => refusal(401, "invalid_api_key", "Incorrect API key provided."),
            _ if request.count("function_call_output") == 0 => Reply::run("echo step >> steps"),
            Fault::CutStream if failures.next().is_some() => Reply::Cut,
            Fault::RateLimit if failures.next().is_some() => refusal(
                429,
                "rate_limit_exceeded",
                "Rate limit reached. Please try again in 1s.",
            ),
            _ => Reply::say(ANSWER),
        })
        .unwrap();
        let url = match fault {
            Fault::Down => dropping_at_first(&provider),
            _ => provider.url(),
        };
        Self {
            fault,
            provider,
            url,
        }
    }

    /// Its name at a gateway.
    pub(crate) fn name(&self) -> String {
        format!("{:?}", self.fault).to_lowercase()
    }
}

fn refusal(status: u16, code: &str, message: &str) -> Reply {
    let error = json!({"type": code, "code": code, "message": message});
    Reply::Status(status, Vec::new(), json!({"error": error}))
}

/// The URL of a port that hangs up at first, and then leads to `provider`.
fn dropping_at_first(provider: &Provider) -> String {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let address = provider.url().replace("http://", "");
    thread::spawn(move || {
        // A gateway may try twice for each request.
        for client in listener.incoming().flatten().skip(2 * FAILURES) {
            let server = TcpStream::connect(&address).unwrap();
            pipe(&client, &server);
            pipe(&server, &client);
        }
    });
    url
}

fn pipe(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    thread::spawn(move || io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write)));
}
