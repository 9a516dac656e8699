//! What a client of the scripted provider receives, for the replies that do not complete.
#![cfg(feature = "cli")]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};

use secondwind::app::command::drill::provider::{Provider, Reply};
use serde_json::{Value, json};
use tungstenite::Message;

#[path = "support/wait.rs"]
mod wait;

const LAST_CHUNK: &str = "\r\n0\r\n\r\n";

fn connect_to(provider: &Provider) -> TcpStream {
    TcpStream::connect(provider.url().trim_start_matches("http://")).unwrap()
}

fn send_request(provider: &Provider, path: &str) -> TcpStream {
    let mut stream = connect_to(provider);
    write!(
        stream,
        "POST {path} HTTP/1.1\r\ncontent-length: 2\r\n\r\n{{}}"
    )
    .unwrap();
    stream
}

fn read_to_end(mut stream: impl Read) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn a_cut_stream_is_valid_http_without_a_terminal_event() {
    let provider = Provider::playing([Reply::run_then("true", Reply::Cut)]).unwrap();
    let response = read_to_end(send_request(&provider, "/v1/responses?query"));
    assert!(response.contains("event: response.output_item.done\n"));
    assert!(!response.contains("response.completed"));
    assert!(response.ends_with(LAST_CHUNK));
}

#[test]
fn a_hanging_stream_sends_its_events_and_ends_when_the_client_disconnects() {
    let provider = Provider::playing([Reply::Hang]).unwrap();
    let stream = send_request(&provider, "/v1/responses");
    let mut reader = BufReader::new(&stream);
    assert!((reader.by_ref().lines()).any(|line| line.unwrap().starts_with("data: ")));
    stream.shutdown(Shutdown::Write).unwrap();
    assert!(!read_to_end(reader).ends_with(LAST_CHUNK));
}

#[test]
fn a_silent_reply_sends_no_status_and_blocks_no_other_request() {
    let provider = Provider::playing([Reply::Silence]).unwrap();
    let stream = send_request(&provider, "/v1/responses");
    wait::eventually("the request", || provider.requests().pop());
    assert!(read_to_end(send_request(&provider, "/v1/responses")).contains("response.completed"));
    stream.shutdown(Shutdown::Write).unwrap();
    assert_eq!(read_to_end(stream), "");
}

#[test]
fn a_status_has_its_headers_and_an_unknown_path_bypasses_the_script() {
    let headers = vec![("retry-after", "7".to_owned())];
    let provider = Provider::playing([Reply::Status(429, headers, json!({}))]).unwrap();
    assert!(read_to_end(send_request(&provider, "/v1/other")).starts_with("HTTP/1.1 404"));
    let response = read_to_end(send_request(&provider, "/v1/responses"));
    assert!(response.starts_with("HTTP/1.1 429") && response.contains("retry-after: 7\r\n"));
}

#[test]
fn a_websocket_carries_several_replies_and_a_cut_closes_it() {
    let provider = Provider::playing([Reply::Nothing, Reply::Cut]).unwrap();
    let url = provider.url().replace("http", "ws");
    let (mut socket, _) = tungstenite::client(url, connect_to(&provider)).unwrap();
    for _ in 0..2 {
        socket.send(Message::text("{}")).unwrap();
    }
    let mut event_types = Vec::new();
    while let Message::Text(text) = socket.read().unwrap() {
        event_types.push(serde_json::from_str::<Value>(&text).unwrap()["type"].take());
    }
    assert_eq!(
        event_types,
        ["response.created", "response.completed", "response.created"]
    );
}
