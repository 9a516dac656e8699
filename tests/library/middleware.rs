//! The reqwest middleware, against a scripted server on loopback.

use std::convert::identity;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant, SystemTime};

use reqwest::{Method, Response};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware, Error, Middleware, RequestBuilder};
use secondwind::gate::Gate;
use secondwind::store::{MemoryStore, Store};
use secondwind::{GiveUp, Policy, RetryMiddleware, SharedGate};

use crate::fixture::ID;

const SHORT_BACKOFF: Policy = Policy::constant(Duration::from_millis(1));
const CLOSE_CONNECTION: &str = "";

fn format_response(status: u16, header: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status} X\r\n{header}Connection: close\r\nContent-Length: {length}\r\n\r\n{body}"
    )
}

/// A client that trusts no certificate.
fn create_client(middleware: impl Middleware) -> ClientWithMiddleware {
    // Only the first test to get here installs it.
    #[expect(deprecated, reason = "the binary links no other provider")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build();
    ClientBuilder::new(client.unwrap()).with(middleware).build()
}

/// Sends `requests` sequentially to a server that serves `replies`. Returns the last outcome and
/// the number of attempts received.
async fn send(
    middleware: impl Middleware,
    requests: usize,
    replies: Vec<String>,
) -> (Result<Response, Error>, usize) {
    let (url, tries) = start_server(replies);
    let client = create_client(middleware);
    for _ in 1..requests {
        client.get(&url).send().await.unwrap();
    }
    (client.get(&url).send().await, tries.try_iter().count())
}

/// Serves `replies` in order. Returns the URL, and a channel with one message per request.
fn start_server(replies: Vec<String>) -> (String, mpsc::Receiver<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/page", listener.local_addr().unwrap());
    let (arrived, tries) = mpsc::channel();
    std::thread::spawn(move || {
        for (reply, stream) in replies.into_iter().zip(listener.incoming()) {
            let mut stream = stream.unwrap();
            let head = BufReader::new(&stream).lines().map_while(Result::ok);
            head.take_while(|line| !line.is_empty()).for_each(drop);
            arrived.send(()).unwrap();
            stream.write_all(reply.as_bytes()).unwrap();
        }
    });
    (url, tries)
}

/// How many requests arrive for one call, at a server that always responds with `status`.
/// With no `status`, it closes the connection after reading the request.
async fn count_requests(
    middleware: impl Middleware,
    method: Method,
    status: Option<u16>,
    configure: fn(RequestBuilder) -> RequestBuilder,
) -> usize {
    let response = status.map_or(CLOSE_CONNECTION.into(), |status| {
        format_response(status, "", "")
    });
    let (url, arrivals) = start_server(vec![response; 9]);
    let outcome = configure(create_client(middleware).request(method, url))
        .send()
        .await;
    assert_eq!(
        outcome.ok().map(|response| response.status().as_u16()),
        status
    );
    arrivals.try_iter().count()
}

#[tokio::test]
async fn a_request_that_may_have_taken_effect_is_repeated_only_if_idempotent() {
    let cases = [
        (Method::POST, None, 1),
        (Method::POST, Some(408), 1),
        (Method::POST, Some(503), 1),
        (Method::PATCH, Some(500), 1),
        (Method::POST, Some(429), 4),
        (Method::PUT, None, 4),
        (Method::DELETE, Some(503), 4),
        (Method::POST, Some(409), 1),
        (Method::PUT, Some(409), 1),
    ];
    for (method, status, expected) in cases {
        let middleware = RetryMiddleware::new(SHORT_BACKOFF);
        let actual = count_requests(middleware, method.clone(), status, identity).await;
        assert_eq!(actual, expected, "{method} {status:?}");
    }
}

#[tokio::test]
async fn an_idempotency_key_or_the_opt_in_allows_a_post_to_be_repeated() {
    let default = RetryMiddleware::new(SHORT_BACKOFF);
    let opted_in = default.clone().retry_non_idempotent();
    let add_key = |request: RequestBuilder| request.header("Idempotency-Key", "order-7");
    for (status, expected) in [(None, 4), (Some(503), 4), (Some(409), 1)] {
        let opted_in = opted_in.clone().shared(MemoryStore::new(), ID);
        let actual = [
            count_requests(default.clone(), Method::POST, status, add_key).await,
            count_requests(opted_in, Method::POST, status, identity).await,
        ];
        assert_eq!(actual, [expected; 2], "{status:?}");
    }
    let add_empty_key = |request: RequestBuilder| request.header("Idempotency-Key", "");
    assert_eq!(
        count_requests(default, Method::POST, None, add_empty_key).await,
        1
    );
}

#[tokio::test]
async fn a_post_is_retried_after_a_refused_connection_and_not_after_a_timeout() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let unresponsive_address = listener.local_addr().unwrap();
    // The local port of an open connection is reserved, and nothing listens on it.
    let connection = TcpStream::connect(unresponsive_address).unwrap();
    let cases = [
        (unresponsive_address, Duration::from_millis(50), 0),
        (connection.local_addr().unwrap(), Duration::from_secs(60), 3),
    ];
    for (address, timeout, expected) in cases {
        let store = MemoryStore::new();
        let client = create_client(RetryMiddleware::new(SHORT_BACKOFF).shared(store.clone(), ID));
        let request = client.post(format!("http://{address}/")).timeout(timeout);
        let error = request.send().await.unwrap_err();
        let retry_count = store.load(ID).unwrap().map_or(0, |record| record.retries);
        assert_eq!((error.is_timeout(), retry_count), (expected == 0, expected));
    }
}

#[tokio::test]
async fn a_post_is_not_repeated_for_a_429_that_follows_its_redirect() {
    let redirect = format_response(303, "Location: /receipt\r\n", "");
    let (url, arrivals) = start_server(vec![
        redirect,
        format_response(429, "", ""),
        format_response(200, "", ""),
    ]);
    let response = create_client(RetryMiddleware::new(SHORT_BACKOFF))
        .post(url)
        .send()
        .await
        .unwrap();
    assert_eq!(
        (response.status().as_u16(), arrivals.try_iter().count()),
        (429, 2)
    );
}

#[tokio::test]
async fn a_post_that_is_not_retried_still_reports_the_outage_to_the_gate() {
    let store = MemoryStore::new();
    let middleware = RetryMiddleware::new(SHORT_BACKOFF).gate(SharedGate::new(store.clone(), ID));
    assert_eq!(
        count_requests(middleware, Method::POST, Some(503), identity).await,
        1
    );
    let view = Gate::new(&store, ID).view(SystemTime::now()).unwrap();
    assert!(view.unwrap().down_since.is_some());
}

#[tokio::test]
async fn a_dropped_connection_an_error_and_a_retry_after_delay_are_all_retried() {
    let start = Instant::now();
    let create_retry_after_failure = format_response(429, "retry-after-ms: 200\r\n", "");
    let replies = vec![
        CLOSE_CONNECTION.into(),
        format_response(503, "", ""),
        create_retry_after_failure,
        format_response(200, "", "hello"),
    ];
    let (response, tries) = send(RetryMiddleware::new(SHORT_BACKOFF), 1, replies).await;
    assert_eq!(
        (response.unwrap().text().await.unwrap().as_str(), tries),
        ("hello", 4)
    );
    assert!(start.elapsed() >= Duration::from_millis(200));
}

#[tokio::test]
async fn an_exhausted_quota_is_not_retried_and_its_response_arrives_intact() {
    let body = format!(
        r#"{{"error": {{"code": "insufficient_quota"}}}}{}"#,
        " ".repeat(900_000)
    );
    let replies = vec![format_response(429, "x-request-id: 7\r\n", &body)];
    let (response, tries) = send(RetryMiddleware::new(SHORT_BACKOFF), 1, replies).await;
    let response = response.unwrap();
    assert_eq!(
        (response.status().as_u16(), response.url().path(), tries),
        (429, "/page", 1)
    );
    assert_eq!(response.headers()["x-request-id"], "7");
    assert_eq!(response.extensions().get(), Some(&GiveUp::Permanent));
    assert_eq!(response.content_length(), Some(body.len() as u64));
    assert_eq!(response.text().await.unwrap(), body);
}

#[tokio::test]
async fn a_last_body_that_is_truncated_is_an_error_for_its_reader() {
    let mut cut = format_response(503, "", "unavailable");
    cut.pop();
    let (response, tries) = send(RetryMiddleware::new(SHORT_BACKOFF), 1, vec![cut; 4]).await;
    assert_eq!(tries, 4);
    assert!(response.unwrap().text().await.is_err());
}

#[tokio::test]
async fn requests_share_a_budget_and_a_breaker() {
    let down = |_| Error::middleware(std::io::Error::other("down"));
    let gate = SharedGate::new(MemoryStore::new(), ID).with_gap(Duration::from_hours(1));
    let middleware = RetryMiddleware::new(SHORT_BACKOFF)
        .shared(MemoryStore::new(), ID)
        .gate(gate.failing_fast(down));
    let (outcome, tries) = send(middleware, 3, vec![format_response(503, "", ""); 9]).await;
    assert_eq!(
        (outcome.unwrap_err().to_string().as_str(), tries),
        ("down", 4 + 1)
    );
}

#[tokio::test]
async fn a_certificate_that_is_not_trusted_is_not_retried() {
    let client = create_client(RetryMiddleware::new(SHORT_BACKOFF));
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let key = identity.signing_key.serialize_der().try_into().unwrap();
    #[expect(deprecated, reason = "it takes the provider that the client installed")]
    let config = rustls::ServerConfig::builder().with_no_client_auth();
    let config = Arc::new(
        config
            .with_single_cert(vec![identity.cert.into()], key)
            .unwrap(),
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    let (arrived, tries) = mpsc::channel();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            arrived.send(()).unwrap();
            let mut tls = rustls::ServerConnection::new(Arc::clone(&config)).unwrap();
            tls.complete_io(&mut stream.unwrap()).unwrap_err();
        }
    });
    assert!(client.get(url).send().await.is_err());
    assert_eq!(tries.try_iter().count(), 1);
}
