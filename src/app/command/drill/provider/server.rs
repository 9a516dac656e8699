//! The provider's HTTP and WebSocket server.

use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;
use std::error::Error;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::{future, io, net, thread};

use bytes::Bytes;
use http::header::{CONNECTION, CONTENT_TYPE};
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Limited};
use hyper::body::{Body, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::{JoinSet, spawn_blocking};
use tungstenite::handshake::server::create_response_with_body;
use tungstenite::protocol::Role;
use tungstenite::{Message, WebSocket};

use super::{RESPONSES, Reply, Shared, lock};

const MAX_REQUEST_BYTES: usize = 64 << 20;

/// An error closes the connection without a response.
type ServerResult<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// Accepts connections until the returned sender is dropped, and serves each to its end.
pub(super) fn spawn_server(
    listener: net::TcpListener,
    shared: Arc<Shared>,
) -> io::Result<oneshot::Sender<()>> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    listener.set_nonblocking(true)?;
    let listener = {
        let _context = runtime.enter();
        TcpListener::from_std(listener)?
    };
    let (sender, mut shutdown) = oneshot::channel();
    thread::spawn(move || {
        runtime.block_on(async {
            let mut connections = JoinSet::new();
            loop {
                tokio::select! {
                    _ = &mut shutdown => break,
                    accepted = listener.accept() => if let Ok((stream, _)) = accepted {
                        connections.spawn(serve_connection(stream, Arc::clone(&shared)));
                    },
                }
            }
            drop(listener);
            connections.join_all().await;
        });
    });
    Ok(sender)
}

async fn serve_connection(stream: TcpStream, shared: Arc<Shared>) -> ServerResult<()> {
    stream.set_nodelay(true)?;
    let service = service_fn(move |request| handle_request(request, Arc::clone(&shared)));
    let connection = http1::Builder::new()
        .auto_date_header(false)
        .serve_connection(TokioIo::new(stream), service);
    Ok(connection.with_upgrades().await?)
}

async fn handle_request(
    request: Request<Incoming>,
    shared: Arc<Shared>,
) -> ServerResult<Response<ScriptedBody>> {
    if request.method() == Method::GET {
        let response = create_response_with_body(&request, ScriptedBody::default)?;
        tokio::spawn(spawn_websocket(hyper::upgrade::on(request), shared));
        return Ok(response);
    }
    let (head, body) = request.into_parts();
    let body = Limited::new(body, MAX_REQUEST_BYTES).collect().await?;
    let endpoint = (lock(&shared.endpoints).iter().copied()).find(|it| it.path == head.uri.path());
    // The host's proxy setting points here too, so that its other traffic goes nowhere.
    let Some(endpoint) = endpoint else {
        return encode_response(&Reply::status(404), RESPONSES.encode_events);
    };
    let body = serde_json::from_slice(&body.to_bytes())?;
    let headers = (head.headers.iter())
        .map(|(name, value)| {
            (
                name.to_string(),
                String::from_utf8_lossy(value.as_bytes()).into_owned(),
            )
        })
        .collect();
    let reply = spawn_blocking(move || shared.reply(endpoint, body, false, headers)).await?;
    if matches!(reply, Reply::Silence) {
        return future::pending().await;
    }
    encode_response(&reply, endpoint.encode_events)
}

fn encode_response(
    reply: &Reply,
    encode_events: fn(&Reply) -> Vec<Value>,
) -> ServerResult<Response<ScriptedBody>> {
    let mut response = Response::builder().header(CONNECTION, "close");
    let chunks = if let Reply::Status(status, headers, body) = reply {
        response = response
            .status(*status)
            .header(CONTENT_TYPE, "application/json");
        for (name, value) in headers {
            response = response.header(*name, value);
        }
        [body.to_string()].into()
    } else {
        response = response.header(CONTENT_TYPE, "text/event-stream");
        let format_event = |event: &Value| {
            let name = event["type"].as_str().unwrap_or_default();
            format!("event: {name}\ndata: {event}\n\n")
        };
        encode_events(reply).iter().map(format_event).collect()
    };
    let stays_open = matches!(reply.ending(), Reply::Hang);
    Ok(response.body(ScriptedBody { chunks, stays_open })?)
}

#[derive(Default)]
struct ScriptedBody {
    chunks: VecDeque<String>,
    /// Whether the body stays pending after `chunks`, until the client disconnects.
    stays_open: bool,
}

impl Body for ScriptedBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        match self.chunks.pop_front() {
            None if self.stays_open => Poll::Pending,
            chunk => Poll::Ready(chunk.map(|chunk| Ok(Frame::data(chunk.into())))),
        }
    }
}

/// Moves the upgraded connection to a thread, since `tungstenite` and the script block.
async fn spawn_websocket(upgrade: OnUpgrade, shared: Arc<Shared>) -> ServerResult<()> {
    let parts = (upgrade.await?.downcast::<TokioIo<TcpStream>>())
        .map_err(|_| "the upgraded connection is not a TcpStream")?;
    let stream = parts.io.into_inner().into_std()?;
    stream.set_nonblocking(false)?;
    let socket = WebSocket::from_partially_read(stream, parts.read_buf.into(), Role::Server, None);
    thread::spawn(move || serve_websocket(socket, &shared));
    Ok(())
}

fn serve_websocket(
    mut socket: WebSocket<net::TcpStream>,
    shared: &Shared,
) -> tungstenite::Result<()> {
    loop {
        let Ok(body) = serde_json::from_slice(&socket.read()?.into_data()) else {
            continue;
        };
        let reply = shared.reply(RESPONSES, body, true, BTreeMap::new());
        let events = match &reply {
            Reply::Status(status, _, body) => {
                vec![json!({"type": "error", "status": status, "error": body["error"]})]
            }
            _ => reply.events(),
        };
        for event in events {
            socket.send(Message::text(event.to_string()))?;
        }
        if matches!(reply.ending(), Reply::Cut) {
            return socket.close(None);
        }
    }
}
