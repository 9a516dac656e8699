//! An HTTP client that outlasts a flaky server on loopback, and obeys its `Retry-After`.
//!
//! `cargo run --example http_client --no-default-features`

use std::error::Error;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::time::{Duration, SystemTime};

use secondwind::{Failure, FailureClass, Policy, classify};
use ureq::Agent;

const POLICY: Policy = Policy::exponential(Duration::from_millis(100))
    .with_jitter(Duration::from_millis(50))
    .with_max_retries(5)
    .with_patience(Duration::from_secs(30));

fn main() -> Result<(), Box<dyn Error>> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/", listener.local_addr()?);
    std::thread::spawn(move || serve(&listener));

    let config = Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None);
    let agent = Agent::from(config.build());
    let fetch = || {
        POLICY
            .retry(|| get(&agent, &url))
            .classify(failure_of)
            .notify(|error, notice| println!("{error}; retrying in {:.1?}", notice.delay))
            .call()
    };

    println!("{}", fetch()?);
    // A hint of an hour is never cut short, and no wait cures a spent quota, so both stop at once.
    for error in [fetch(), fetch()].into_iter().filter_map(Result::err) {
        println!("{error}");
    }
    Ok(())
}

#[derive(Debug, thiserror::Error)]
enum FetchError {
    #[error("HTTP {} ({})", .0, .1.class)]
    Status(u16, Failure),
    #[error(transparent)]
    Transport(#[from] ureq::Error),
}

fn get(agent: &Agent, url: &str) -> Result<String, FetchError> {
    let mut response = agent.get(url).call()?;
    let body = response.body_mut().read_to_string()?;
    let status = response.status().as_u16();
    match classify::response(status, response.headers(), &body, SystemTime::now()) {
        Some(failure) => Err(FetchError::Status(status, failure)),
        None => Ok(body),
    }
}

/// A timeout is retried because GET is idempotent. A POST that timed out may have taken effect.
fn failure_of(error: &FetchError) -> Failure {
    match error {
        FetchError::Status(_, failure) => failure.clone(),
        FetchError::Transport(ureq::Error::Io(_) | ureq::Error::Timeout(_)) => {
            Failure::new(FailureClass::Network)
        }
        FetchError::Transport(_) => Failure::new(FailureClass::Unknown),
    }
}

/// Hangs up, fails twice, answers, and then runs out of allowance and of credit.
fn serve(listener: &TcpListener) -> io::Result<()> {
    let script = [
        None,
        Some(("503 Service Unavailable", "", "")),
        Some(("429 Too Many Requests", "Retry-After: 1\r\n", "")),
        Some(("200 OK", "", "Hello from the fourth try.")),
        Some(("429 Too Many Requests", "Retry-After: 3600\r\n", "")),
        Some((
            "429 Too Many Requests",
            "",
            r#"{"error": {"code": "insufficient_quota"}}"#,
        )),
    ];
    for reply in script {
        let (mut stream, _) = listener.accept()?;
        let request = BufReader::new(&stream).lines().map_while(Result::ok);
        request.take_while(|line| !line.is_empty()).for_each(drop);
        if let Some((status, headers, body)) = reply {
            write!(
                stream,
                "HTTP/1.1 {status}\r\n{headers}Connection: close\r\n\r\n{body}"
            )?;
        }
    }
    Ok(())
}
