//! A server on loopback that shows each request's exact bytes, in the clear or over TLS.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;

use crate::world::ANSWER;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Seen {
    /// The method and the target.
    pub(crate) line: String,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: Vec<u8>,
}

pub(crate) struct Wire {
    pub(crate) address: SocketAddr,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Wire {
    /// `answer` gives each request's whole response.
    pub(crate) fn plain(answer: impl FnMut(&Seen) -> String + Send + 'static) -> Self {
        Self::start(None, false, answer)
    }

    /// The same over TLS, with a certificate that `authority` has signed.
    pub(crate) fn secure(
        authority: &Authority,
        answer: impl FnMut(&Seen) -> String + Send + 'static,
    ) -> Self {
        Self::start(Some(Arc::clone(&authority.server)), false, answer)
    }

    /// A proxy that accepts every `CONNECT`, terminates TLS and answers in place of the host.
    pub(crate) fn start_tls_proxy(
        authority: &Authority,
        answer: impl FnMut(&Seen) -> String + Send + 'static,
    ) -> Self {
        Self::start(Some(Arc::clone(&authority.server)), true, answer)
    }

    /// The requests whose line holds `text`.
    pub(crate) fn seen(&self, text: &str) -> Vec<Seen> {
        let seen = self.seen.lock().unwrap();
        seen.iter()
            .filter(|seen| seen.line.contains(text))
            .cloned()
            .collect()
    }

    fn start(
        tls: Option<Arc<ServerConfig>>,
        is_proxy: bool,
        mut answer: impl FnMut(&Seen) -> String + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let wire = Self {
            address: listener.local_addr().unwrap(),
            seen: Arc::default(),
        };
        let seen = Arc::clone(&wire.seen);
        let answer = Arc::new(Mutex::new(move |request: Seen| {
            let response = answer(&request);
            seen.lock().unwrap().push(request);
            response
        }));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (tls, answer) = (tls.clone(), Arc::clone(&answer));
                let answer = move |request| answer.lock().unwrap()(request);
                thread::spawn(move || {
                    if is_proxy {
                        serve(&stream, |_| "HTTP/1.1 200 OK\r\n\r\n".to_owned())?;
                    }
                    match tls {
                        Some(tls) => serve(
                            StreamOwned::new(ServerConnection::new(tls).unwrap(), stream),
                            answer,
                        ),
                        None => serve(stream, answer),
                    }
                });
            }
        });
        wire
    }
}

fn serve(stream: impl Read + Write, answer: impl FnOnce(Seen) -> String) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let mut lines = stream
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty());
    let line = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
    let header = |line: String| {
        line.split_once(": ")
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    };
    let headers: BTreeMap<_, _> = lines.filter_map(header).collect();
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(0, |length| length.parse().unwrap())
    ];
    stream.read_exact(&mut body)?;
    stream.get_mut().write_all(
        answer(Seen {
            line,
            headers,
            body,
        })
        .as_bytes(),
    )?;
    stream.get_mut().flush()
}

/// A whole response. Each of `headers` is a line without its end.
pub(crate) fn response(status: u16, headers: &[&str], body: &str) -> String {
    let length = format!("content-length: {}", body.len());
    let headers = [headers, &["connection: close", &length]]
        .concat()
        .join("\r\n");
    format!("HTTP/1.1 {status} Scripted\r\n{headers}\r\n\r\n{body}")
}

/// A model's whole answer. Like ChatGPT's backend, it names no content type.
pub(crate) fn answered() -> String {
    let item = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]});
    let done = json!({"type": "response.output_item.done", "item": item});
    let completed = json!({"type": "response.completed", "response": {"id": "r"}});
    response(200, &[], &format!("data: {done}\n\ndata: {completed}\n\n"))
}

/// Sends `request` as it is, and returns all that comes back.
pub(crate) fn exchange(address: &str, request: &[u8]) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(request).unwrap();
    let mut response = Vec::new();
    // A server that refuses a request unread resets the connection, after its answer.
    drop(stream.read_to_end(&mut response));
    String::from_utf8_lossy(&response).into_owned()
}

/// A certificate authority made for one test.
pub(crate) struct Authority {
    pub(crate) pem: String,
    server: Arc<ServerConfig>,
}

impl Authority {
    pub(crate) fn new() -> Self {
        let mut root = rcgen::CertificateParams::default();
        root.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        root.distinguished_name
            .push(rcgen::DnType::CommonName, "Test authority");
        let root =
            rcgen::CertifiedIssuer::self_signed(root, rcgen::KeyPair::generate().unwrap()).unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        let hosts = [
            "127.0.0.1",
            "api.openai.com",
            "gov.api.openai.com",
            "chatgpt.com",
            "gov.chatgpt.com",
            "backend.example",
            "gateway.example",
        ];
        let leaf = rcgen::CertificateParams::new(hosts.map(str::to_owned)).unwrap();
        let chain = vec![leaf.signed_by(&key, &root).unwrap().der().clone()];
        #[expect(deprecated, reason = "ring is the one provider that is built")]
        let server = ServerConfig::builder().with_no_client_auth();
        let server =
            server.with_single_cert(chain, PrivateKeyDer::Pkcs8(key.serialize_der().into()));
        Self {
            pem: root.pem(),
            server: Arc::new(server.unwrap()),
        }
    }
}
