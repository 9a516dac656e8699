//! The relay's HTTP server, which decides what each request is and starts its exchange.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::header::{CONTENT_TYPE, UPGRADE};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, Either, Full};
use hyper::body::{Body as _, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::{JoinSet, spawn_local};

use super::connection::{Body, Connection};
use super::spare::Spare;
use super::upstream::Upstream;
use super::vigil::Vigil;
use super::{Unlisted, presence};
use crate::app::disk::Dirs;
use crate::app::disk::settings::Settings;
use crate::app::disk::state::State;
use crate::app::host::codex::install;
use crate::app::host::codex::launch::{Caller, Config, Destination, Invocation, Purpose, Surface};
use crate::app::relay::{self, Exchange, RequestTerms, Requester, Troubles, TurnBudget};
use crate::app::session::{GateKey, Gates, Journal as _};
use crate::classify::Classifier;
use crate::retry::{self, Scope};
use crate::store::{ScopeId, Store, StoreError};
use crate::{Policy, SystemClock};

/// The largest body of a request. Each is kept in memory until its response has ended.
pub const MAX_REQUEST_BYTES: usize = 256 << 20;

/// The largest head of a request, and so the buffer that each connection keeps.
const MAX_HEAD_BYTES: usize = 64 << 10;

/// How long to wait after a failed `accept`, which most likely ran out of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Server {
    /// The path that Codex was given as its base URL. It starts with the secret.
    base_path: String,
    route: Destination,
    upstream: Upstream,
    invocation: Invocation,
    dirs: Dirs,
    settings: Settings,
    policy: Policy,
    classifier: Classifier,
    troubles: Troubles,
    spare_budgets: Spare,
    spare_gates: Spare,
    /// The hashes of the threads that have made requests.
    threads: RefCell<HashSet<String>>,
    /// The sessions that started while the provider's settings were those of `route`.
    verified_sessions: RefCell<HashSet<String>>,
}

/// Why a request is not passed on.
#[derive(Debug, thiserror::Error)]
enum Unserved {
    #[error("not found")]
    NotFound,
    #[error("the relay carries HTTP only")]
    WebSocket,
    #[error("the account has changed since Codex started; start it again")]
    OtherAccount,
    #[error("the provider's settings have changed since Codex started; start it again")]
    ProviderChanged,
    #[error("the request is over {} MiB; start a new thread, or run Codex without secondwind", MAX_REQUEST_BYTES >> 20)]
    TooLarge,
    #[error("the request broke off")]
    Incomplete,
    #[error("the provider cannot be reached")]
    Unanswered,
}

type Reply = Response<Either<Body, Full<Bytes>>>;

impl Server {
    pub(super) fn new(
        base_path: String,
        route: Destination,
        upstream: Upstream,
        invocation: &Invocation,
        dirs: &Dirs,
        settings: &Settings,
    ) -> Self {
        Self {
            base_path,
            route,
            upstream,
            invocation: invocation.clone(),
            dirs: dirs.clone(),
            settings: settings.clone(),
            policy: settings.policy(),
            classifier: settings.classifier(),
            troubles: Troubles::default(),
            spare_budgets: Spare::default(),
            spare_gates: Spare::default(),
            threads: RefCell::default(),
            verified_sessions: RefCell::default(),
        }
    }

    /// Serves `listener` until the sender of `stop` is dropped.
    pub(super) async fn run(
        self,
        listener: std::net::TcpListener,
        mut stop: oneshot::Receiver<()>,
    ) -> io::Result<()> {
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        let server = Rc::new(self);
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                _ = &mut stop => break,
                Some(_) = connections.join_next() => {}
                accepted = listener.accept() => match accepted {
                    Ok((stream, _)) => drop(connections.spawn_local(Rc::clone(&server).serve(stream))),
                    Err(error) => {
                        log::warn!("cannot accept a connection: {error}");
                        tokio::time::sleep(ACCEPT_PAUSE).await;
                    }
                },
            }
        }
        connections.shutdown().await;
        for (session, entry) in server.troubles.take_pending_outcomes() {
            server.state().journal.record(session, entry);
        }
        Ok(())
    }

    fn state(&self) -> State<'_> {
        State::current(&self.dirs, &self.settings)
    }

    /// Readies the store, or else its spare.
    pub(super) fn prepare_state(&self) -> Result<(), Unlisted> {
        let state = self.state();
        let ready = || {
            (state.create()).map_err(|error| StoreError::Unavailable(error.to_string()))?;
            // This changes nothing, but fails where a write would be refused.
            state.store.swap(ScopeId::default(), None, None)?;
            retry::purge(&state.store, SystemTime::now())
        };
        match ready() {
            Err(cause) if self.spare_budgets.take_over(&cause).is_some() => Err(Unlisted {
                dir: state.dir().to_owned(),
                cause,
            }),
            _ => Ok(()),
        }
    }

    async fn serve(self: Rc<Self>, stream: TcpStream) {
        let answer = async |request| {
            let reply = self.answer(request).await;
            Ok::<_, std::convert::Infallible>(reply.unwrap_or_else(|refusal| refusal.reply()))
        };
        let served = async {
            stream.set_nodelay(true)?;
            let mut http = http1::Builder::new();
            http.max_buf_size(MAX_HEAD_BYTES).auto_date_header(false);
            http.serve_connection(TokioIo::new(stream), service_fn(&answer))
                .await
                .map_err(io::Error::other)
        };
        if let Err(error) = served.await {
            log::info!("a connection from Codex ended: {error}");
        }
    }

    async fn answer(self: &Rc<Self>, request: Request<Incoming>) -> Result<Reply, Unserved> {
        let (mut head, body) = request.into_parts();
        let target = head
            .uri
            .path_and_query()
            .map_or("", |target| target.as_str());
        if let Some(thread) = target.strip_prefix(presence::PATH) {
            let is_ours = self.threads.borrow().contains(thread);
            return is_ours
                .then(|| whole(StatusCode::NO_CONTENT, Bytes::new()))
                .ok_or(Unserved::NotFound);
        }
        let rest = target
            .strip_prefix(&self.base_path)
            .ok_or(Unserved::NotFound)?;
        if head.headers.contains_key(UPGRADE) {
            return Err(Unserved::WebSocket);
        }
        let body = read_body(body).await?;
        let base_url =
            (self.route.route_request(rest, &mut head.headers)).ok_or(Unserved::OtherAccount)?;
        let caller = Caller::of(&head.headers);
        self.verify_provider(&caller)?;
        let purpose = caller.purpose(&head.method, rest.split('?').next().unwrap_or_default());
        let request = self
            .upstream
            .prepare(head.method, base_url, rest, head.headers, body);
        let (connection, head, body) = Connection::open(request.ok_or(Unserved::NotFound)?);
        spawn_local(Rc::clone(self).carry(connection, purpose, caller));

        let head = head.await.map_err(|_| Unserved::Unanswered)?;
        let mut response = Response::new(Either::Left(body));
        (*response.status_mut(), *response.headers_mut()) = (head.status, head.headers);
        Ok(response)
    }

    /// Codex reloads its configuration for each new session, but the relay's `-c` hides a changed
    /// base URL. Without this check, the new provider's credentials would go to the old origin.
    fn verify_provider(&self, caller: &Caller) -> Result<(), Unserved> {
        let session_id = [&caller.session_id, &caller.thread_id]
            .into_iter()
            .find(|id| !id.is_empty());
        let mut verified_sessions = self.verified_sessions.borrow_mut();
        if session_id.is_some_and(|id| verified_sessions.contains(id)) {
            return Ok(());
        }
        let codex_home = install::home(&self.dirs);
        // Codex cannot load an invalid file either, so the session has the earlier settings.
        let config = Config::read(&Config::system_dir(), &codex_home, &self.invocation);
        if config.is_ok_and(|config| !self.route.matches_config(&config)) {
            return Err(Unserved::ProviderChanged);
        }
        verified_sessions.extend(session_id.cloned());
        Ok(())
    }

    async fn carry(self: Rc<Self>, connection: Connection, purpose: Purpose, caller: Caller) {
        let carried = match purpose {
            Purpose::Other => relay::pass_through(connection).await,
            Purpose::Step | Purpose::UnseenStream | Purpose::Whole => {
                let thread = ScopeId::of(&[&caller.thread_id]);
                self.threads.borrow_mut().insert(thread.to_string());
                let state = self.state();
                let gates = state.gates();
                let budget_store = self.spare_budgets.behind(&state.store);
                let gate_store = self.spare_gates.behind(gates.store);
                let vigil = Vigil::new(&state, thread, caller.turn());
                let budget = TurnBudget {
                    scope: Scope::new(&budget_store, thread, &self.policy),
                    origin: self.origin(&caller),
                    gates: Gates {
                        store: &gate_store,
                        flags: gates.flags,
                        probe_gap: gates.probe_gap,
                    },
                    tickets: fastrand::Rng::new(),
                    clock: &SystemClock,
                    journal: &vigil,
                    troubles: &self.troubles,
                };
                let terms = self.terms(purpose);
                let classifier = &self.classifier;
                Exchange {
                    terms,
                    classifier,
                    budget,
                }
                .run(connection)
                .await
            }
        };
        if let Err(gone) = carried {
            log::debug!("{gone}");
        }
    }

    fn origin<'a>(&'a self, caller: &'a Caller) -> Requester<'a> {
        let provider = &self.route.provider;
        Requester {
            session: ScopeId::of(&[&caller.session_id]),
            turn: caller.turn(),
            credentials: caller.credentials,
            gate: (caller.model.as_deref()).map(|model| GateKey { provider, model }),
        }
    }

    fn terms(&self, purpose: Purpose) -> RequestTerms {
        let streams = purpose != Purpose::Whole;
        let max_stall = self.settings.stall_timeout;
        RequestTerms {
            streams,
            shows_countdown: self.invocation.surface() == Surface::Terminal
                && purpose == Purpose::Step,
            // A response in one piece is silent until the model has finished.
            max_silence: if streams {
                self.route.idle_timeout
            } else {
                max_stall
            },
            max_stall,
            client_max_retries: self.route.stream_max_retries,
        }
    }
}

impl Unserved {
    fn reply(&self) -> Reply {
        let status = match self {
            Self::NotFound => StatusCode::NOT_FOUND,
            // This status moves Codex to HTTP at once.
            Self::WebSocket => StatusCode::UPGRADE_REQUIRED,
            // Codex retries any other status, 413 included.
            Self::OtherAccount | Self::ProviderChanged | Self::TooLarge | Self::Incomplete => {
                StatusCode::BAD_REQUEST
            }
            Self::Unanswered => StatusCode::BAD_GATEWAY,
        };
        let error = json!({"error": {"message": format!("secondwind: {self}")}});
        let mut reply = whole(status, error.to_string().into());
        (reply.headers_mut()).insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        reply
    }
}

fn whole(status: StatusCode, body: Bytes) -> Reply {
    let mut reply = Response::new(Either::Right(Full::new(body)));
    *reply.status_mut() = status;
    reply
}

/// Copies the body into one buffer of its own size, so that it keeps none of hyper's alive.
async fn read_body(mut body: Incoming) -> Result<Bytes, Unserved> {
    let announced = usize::try_from(body.size_hint().lower()).ok();
    let announced = announced.filter(|length| *length <= MAX_REQUEST_BYTES);
    let mut bytes = Vec::with_capacity(announced.ok_or(Unserved::TooLarge)?);
    while let Some(frame) = body.frame().await {
        let piece = frame
            .map_err(|_| Unserved::Incomplete)?
            .into_data()
            .unwrap_or_default();
        if bytes.len() + piece.len() > MAX_REQUEST_BYTES {
            return Err(Unserved::TooLarge);
        }
        bytes.extend_from_slice(&piece);
    }
    Ok(bytes.into())
}
