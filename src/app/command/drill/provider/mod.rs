//! A model provider on loopback that answers from a script, over HTTP and WebSocket.

mod reply;
mod server;

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

pub use reply::Reply;
use serde_json::Value;
use tokio::sync::oneshot;

/// A request for a model's response.
#[derive(Debug, Clone)]
pub struct ModelRequest {
    /// Its JSON.
    pub body: Value,
    /// Whether it came over WebSocket.
    pub over_websocket: bool,
    /// Its headers, with their names in lower case, if it came over HTTP.
    pub headers: BTreeMap<String, String>,
    /// When it came.
    pub at: Instant,
}

/// An API that streams a [`Reply`] as server-sent events.
#[derive(Debug, Clone, Copy)]
pub struct Endpoint {
    /// The path of its requests.
    pub path: &'static str,
    /// The key in a request's body that holds the output `format`.
    pub output_key: &'static str,
    /// Converts a reply to the API's events.
    pub encode_events: fn(&Reply) -> Vec<Value>,
}

const RESPONSES: Endpoint = Endpoint {
    path: "/v1/responses",
    output_key: "text",
    encode_events: Reply::events,
};

/// A running provider. It stops accepting connections when dropped.
pub struct Provider {
    address: SocketAddr,
    shared: Arc<Shared>,
    _shutdown: oneshot::Sender<()>,
}

type Script = Box<dyn FnMut(&ModelRequest) -> Reply + Send>;

struct Shared {
    script: Mutex<Script>,
    requests: Mutex<Vec<ModelRequest>>,
    latency: Mutex<Duration>,
    endpoints: Mutex<Vec<Endpoint>>,
}

impl Provider {
    /// Gives `replies` in order, and says "Done." to every request after them.
    pub fn playing(
        replies: impl IntoIterator<Item = Reply, IntoIter: Send + 'static>,
    ) -> io::Result<Self> {
        let mut replies = replies.into_iter();
        Self::answering(move |_| replies.next().unwrap_or_else(|| Reply::say("Done.")))
    }

    /// Lets `script` answer each request.
    pub fn answering(
        script: impl FnMut(&ModelRequest) -> Reply + Send + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let shared = Arc::new(Shared {
            script: Mutex::new(Box::new(script)),
            requests: Mutex::default(),
            latency: Mutex::default(),
            endpoints: Mutex::new(vec![RESPONSES]),
        });
        Ok(Self {
            address,
            _shutdown: server::spawn_server(listener, Arc::clone(&shared))?,
            shared,
        })
    }

    /// Serves `endpoint` from the same script, beside the Responses API.
    pub fn add_endpoint(&self, endpoint: Endpoint) {
        lock(&self.shared.endpoints).push(endpoint);
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Delays each scripted reply by `latency`. Concurrent requests do not delay each other.
    pub fn set_latency(&self, latency: Duration) {
        *lock(&self.shared.latency) = latency;
    }

    /// The requests that the script has answered.
    pub fn requests(&self) -> Vec<ModelRequest> {
        lock(&self.shared.requests).clone()
    }
}

impl Shared {
    fn reply(
        &self,
        endpoint: Endpoint,
        body: Value,
        over_websocket: bool,
        headers: BTreeMap<String, String>,
    ) -> Reply {
        // Hosts also ask for a thread's title and warm up their connection, outside the script.
        let title_schema = &body[endpoint.output_key]["format"]["schema"]["properties"]["title"];
        if title_schema.is_object() && body["tools"][0].is_null() {
            return Reply::say(r#"{"title":"Drill"}"#);
        }
        if body["generate"] == false {
            return Reply::Nothing;
        }
        let request = ModelRequest {
            body,
            over_websocket,
            headers,
            at: Instant::now(),
        };
        let reply = lock(&self.script)(&request);
        lock(&self.requests).push(request);
        let latency = *lock(&self.latency);
        thread::sleep(latency);
        reply
    }
}

impl ModelRequest {
    /// The model that it asks for.
    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    /// How often `text`, which must need no escaping in JSON, occurs in it.
    pub fn count(&self, text: &str) -> usize {
        self.body.to_string().matches(text).count()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
