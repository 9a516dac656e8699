//! A blocking client for the app-server's JSON-RPC, on the daemon's socket or a child's pipes.

mod child;
mod daemon;
mod error;

use std::collections::VecDeque;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, io};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(super) use self::child::ServerChild;
pub use self::error::{RefusalCause, RpcError};
use super::protocol::{Initialize, Notification, Page, RpcRequest};

/// How soon a call notices a cancel.
const NAP: Duration = Duration::from_millis(250);

/// How long a call to a private server may take.
const CHILD_TIMEOUT: Duration = Duration::from_mins(1);

/// How long a call may take after a cancel.
const WIND_DOWN_TIMEOUT: Duration = Duration::from_secs(3);

/// Our name on a server of our own. It reaches the provider as the `originator`.
const OWN_NAME: &str = env!("CARGO_PKG_NAME");

/// Our name on the shared daemon. Codex puts a client's name in the User-Agent of everyone's later
/// requests, and the first client's in their `originator`, unless it is this one, which Codex
/// uses to look in on the daemon itself.
const GUEST_NAME: &str = "codex_app_server_daemon";

/// A listing that goes on for longer than this is taken never to end.
const MAX_PAGES: usize = 100;

/// A message that the server sent of its own accord.
#[derive(Debug, Clone)]
pub struct Incoming {
    /// What it is about.
    pub method: String,
    /// Its content.
    pub params: Value,
    /// Present when the server waits for an answer.
    pub id: Option<Value>,
}

impl Incoming {
    /// The thread that it is about, if any.
    pub fn thread_id(&self) -> Option<&str> {
        self.params["threadId"].as_str()
    }

    /// Its content. A request of the server's reads as [`Notification::Other`].
    pub fn notification(&self) -> Result<Notification, RpcError> {
        Notification::read(&self.method, &self.params)
            .map_err(|error| RpcError::misfit(&self.method, &error))
    }
}

/// Carries whole JSON messages.
trait Transport: Send + fmt::Debug {
    fn send(&mut self, message: String) -> io::Result<()>;

    /// The next message, or `None` if none comes within `timeout`.
    fn receive(&mut self, timeout: Duration) -> io::Result<Option<String>>;
}

/// An initialised connection. Dropping it ends the server, if it started one.
#[derive(Debug)]
pub struct Client {
    transport: Box<dyn Transport>,
    backlog: VecDeque<Incoming>,
    last_id: u64,
    /// Once set, calls are still sent but no longer waited for.
    cancelled: Arc<AtomicBool>,
    /// How long a call may take.
    pub timeout: Duration,
}

impl Client {
    /// Connects to the shared daemon of `codex_home`, and leaves no trace on the requests of its
    /// other clients. It is never started for this.
    pub fn daemon(codex_home: &Path) -> Result<Self, RpcError> {
        Self::daemon_as(GUEST_NAME, codex_home)
    }

    /// Connects as the client `name`, which marks the daemon's later requests. For a drill, which
    /// plays a user's client on a daemon of its own.
    pub fn daemon_as(name: &str, codex_home: &Path) -> Result<Self, RpcError> {
        let daemon = Box::new(daemon::Daemon::connect(codex_home)?);
        let mut client = Self::initialize(name, daemon, daemon::HANDSHAKE_TIMEOUT, Arc::default())?;
        client.timeout = Duration::from_secs(10);
        Ok(client)
    }

    /// Starts a private app-server. `codex` is the program, with its directory and environment.
    pub fn spawn(codex: &mut Command) -> Result<Self, RpcError> {
        Self::spawn_as(OWN_NAME, codex)
    }

    /// The same as [`spawn`](Self::spawn), as the client `name`. For a drill.
    pub fn spawn_as(name: &str, codex: &mut Command) -> Result<Self, RpcError> {
        let child = Box::new(ServerChild::spawn(codex)?);
        Self::initialize(name, child, CHILD_TIMEOUT, Arc::default())
    }

    /// Connects to a private server that was spawned earlier. Every call times out once
    /// `cancelled` is set.
    pub(super) fn connect_child(
        child: ServerChild,
        cancelled: Arc<AtomicBool>,
    ) -> Result<Self, RpcError> {
        Self::initialize(OWN_NAME, Box::new(child), CHILD_TIMEOUT, cancelled)
    }

    fn initialize(
        name: &str,
        transport: Box<dyn Transport>,
        timeout: Duration,
        cancelled: Arc<AtomicBool>,
    ) -> Result<Self, RpcError> {
        let mut client = Self {
            transport,
            backlog: VecDeque::new(),
            last_id: 0,
            cancelled,
            timeout,
        };
        client.request(&Initialize::named(name))?;
        client.send(&json!({"method": "initialized"}))?;
        Ok(client)
    }

    /// After a cancel, has the calls that tidy up wait for their answers again, though not for long.
    pub fn wind_down_if_cancelled(&mut self) {
        if self.cancelled.load(Ordering::Relaxed) {
            (self.cancelled, self.timeout) = (Arc::default(), WIND_DOWN_TIMEOUT);
        }
    }

    /// Sends `request`. Whatever else arrives meanwhile is kept for [`next`](Self::next).
    pub fn request<R: RpcRequest>(&mut self, request: &R) -> Result<R::Reply, RpcError> {
        decode(R::METHOD, self.call(R::METHOD, encode(request)?)?)
    }

    /// Sends a listing `request` for each of its pages, and joins them.
    pub fn all<T: DeserializeOwned, R: RpcRequest<Reply = Page<T>>>(
        &mut self,
        request: &R,
    ) -> Result<Vec<T>, RpcError> {
        let mut entries = Vec::new();
        self.visit_pages(request, |page| {
            entries.extend(page);
            None::<()>
        })?;
        Ok(entries)
    }

    /// Returns the first entry of a listing that satisfies `predicate`, and reads no later page.
    pub fn find_entry<T: DeserializeOwned, R: RpcRequest<Reply = Page<T>>>(
        &mut self,
        request: &R,
        predicate: impl Fn(&T) -> bool,
    ) -> Result<Option<T>, RpcError> {
        self.visit_pages(request, |page| page.into_iter().find(&predicate))
    }

    /// Passes each page of a listing to `visit`, until that returns `Some`.
    fn visit_pages<T: DeserializeOwned, R: RpcRequest<Reply = Page<T>>, Found>(
        &mut self,
        request: &R,
        mut visit: impl FnMut(Vec<T>) -> Option<Found>,
    ) -> Result<Option<Found>, RpcError> {
        let (method, mut params) = (R::METHOD, encode(request)?);
        for _ in 0..MAX_PAGES {
            let page: Page<T> = decode(method, self.call(method, params.clone())?)?;
            if let Some(found) = visit(page.data) {
                return Ok(Some(found));
            }
            match page.next_cursor {
                Some(cursor) => params["cursor"] = cursor.into(),
                None => return Ok(None),
            }
        }
        Err(RpcError::misfit(method, &"its pages do not end"))
    }

    /// The same as [`request`](Self::request), without types. For drills and tests.
    pub fn call(&mut self, method: &str, params: Value) -> Result<Value, RpcError> {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method});
        request["params"] = params;
        self.send(&request)?;
        let deadline = Instant::now() + self.timeout;
        while Instant::now() < deadline && !self.cancelled.load(Ordering::Relaxed) {
            let Some(mut message) = self.receive(deadline.min(Instant::now() + NAP))? else {
                continue;
            };
            if let Some(incoming) = incoming(&mut message) {
                self.backlog.push_back(incoming);
            } else if message["id"] == self.last_id {
                return match take(&mut message, "error") {
                    Value::Null => Ok(take(&mut message, "result")),
                    error => Err(RpcError::refused(method, decode(method, error)?)),
                };
            }
        }
        Err(RpcError::TimedOut(method.to_owned()))
    }

    /// Calls a `method` that is about `thread`.
    pub fn call_on(
        &mut self,
        thread: &str,
        method: &str,
        mut params: Value,
    ) -> Result<Value, RpcError> {
        params["threadId"] = thread.into();
        self.call(method, params)
    }

    /// The server's next notification or request, or `None` if none comes within `timeout`.
    pub fn next(&mut self, timeout: Duration) -> Result<Option<Incoming>, RpcError> {
        let deadline = Instant::now() + timeout;
        while self.backlog.is_empty() {
            let Some(mut message) = self.receive(deadline)? else {
                break;
            };
            self.backlog.extend(incoming(&mut message));
        }
        Ok(self.backlog.pop_front())
    }

    /// Answers a request of the server's with a result, or with the message of an error.
    pub fn respond(&mut self, id: &Value, answer: Result<Value, &str>) -> Result<(), RpcError> {
        self.send(&match answer {
            Ok(result) => json!({"id": id, "result": result}),
            Err(message) => json!({"id": id, "error": {"code": -32601, "message": message}}),
        })
    }

    fn send(&mut self, message: &Value) -> Result<(), RpcError> {
        Ok(self.transport.send(message.to_string())?)
    }

    fn receive(&mut self, deadline: Instant) -> Result<Option<Value>, RpcError> {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else {
            return Ok(None);
        };
        // A wrapper around `codex` may print lines of its own. They read as messages about nothing.
        Ok(self
            .transport
            .receive(left)?
            .map(|text| serde_json::from_str(&text).unwrap_or_default()))
    }
}

/// The `input` of a turn that consists of `text`.
pub fn text_input(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

fn encode<R: RpcRequest>(request: &R) -> Result<Value, RpcError> {
    serde_json::to_value(request).map_err(|error| RpcError::misfit(R::METHOD, &error))
}

fn decode<T: DeserializeOwned>(method: &str, reply: Value) -> Result<T, RpcError> {
    serde_json::from_value(reply).map_err(|error| RpcError::misfit(method, &error))
}

fn incoming(message: &mut Value) -> Option<Incoming> {
    let method = message["method"].as_str()?.to_owned();
    Some(Incoming {
        method,
        params: take(message, "params"),
        id: message.get("id").cloned(),
    })
}

fn take(message: &mut Value, key: &str) -> Value {
    message.get_mut(key).map_or_default(Value::take)
}
