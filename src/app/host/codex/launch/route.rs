//! Where Codex would send its model requests, and how to send them to a relay instead.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};
use url::Url;

use super::account::{Account, Workspace};
use super::provider::ProviderConfig;
use super::{Config, Invocation, Network};
use crate::app::host::codex::rpc::RpcError;

const API_URL: &str = "https://api.openai.com/v1";
const FEDRAMP_API_URL: &str = "https://gov.api.openai.com/v1";
const FEDRAMP_KEY_PREFIXES: [&str; 2] = ["sk-proj-fedramp-", "sk-svcacct-fedramp-"];
const CHATGPT_URL: &str = "https://chatgpt.com/backend-api/codex";
const CHATGPT_PATH: &str = "/backend-api/codex";
const ACCOUNT_HEADER: &str = "chatgpt-account-id";
const ROUTING_HEADER: &str = "x-openai-account-routing-override";

/// Path prefixes that workspace routing applies to. Other requests stay at the base URL.
const ROUTED_PATHS: [&str; 2] = ["/responses", "/alpha/search"];

/// Why a relay would not be the same as a direct connection.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum NoRelay {
    #[error("with {0}, Codex chooses where its requests go")]
    Flag(String),
    #[error("the provider `{0}` has no base_url that a relay could stand in for")]
    Provider(String),
    #[error("the provider's requests are signed for its own address")]
    Signed,
    #[error("the provider `{0}` has gateway_oauth, which is bound to its own base_url")]
    GatewayOAuth(String),
    #[error("your administrator manages where Codex's requests go")]
    Managed,
    #[error("Codex is not signed in yet, so its provider's address is not known")]
    SignedOut,
    #[error("Codex does not say where your workspace's requests must go")]
    UnknownRouting,
    #[error("Codex is set to follow the system's proxy rules")]
    SystemProxy,
    #[error(
        "Codex would reach the relay through your proxy; add 127.0.0.1 to NO_PROXY in its .env"
    )]
    Proxied,
    #[error("{} cannot be read as TOML", .0.display())]
    Unreadable(PathBuf),
    #[error("cannot ask Codex for its account: {0}")]
    Unasked(#[from] RpcError),
    #[error("the provider refuses connections from secondwind (status 403)")]
    Refused,
    #[error("the relay cannot start: {0}")]
    Unstarted(#[from] io::Error),
}

/// The one provider that a relay stands in for.
#[derive(Debug, Clone)]
pub struct Destination {
    /// The provider's id.
    pub provider: String,
    /// Its base URL, before any routing by account.
    pub upstream: Url,
    /// How long Codex lets a stream be silent.
    pub idle_timeout: Duration,
    /// How many times Codex retries a failed stream.
    pub stream_max_retries: u32,
    provider_config: ProviderConfig,
    routing: Routing,
}

/// How a request's credentials affect its origin.
#[derive(Debug, Clone)]
enum Routing {
    /// All requests go to the base URL.
    Fixed,
    /// Only requests with an API key are accepted.
    ApiKey {
        /// The base URL for a `FedRAMP` key.
        fedramp_url: Option<Url>,
    },
    /// Only requests of one ChatGPT workspace are accepted.
    Workspace {
        account_id: String,
        /// `None` if the provider is exempt from workspace routing.
        backend: Option<Backend>,
    },
}

/// The target of workspace routing.
#[derive(Debug, Clone)]
struct Backend {
    base_url: Url,
    routing_header: Option<HeaderValue>,
}

impl Destination {
    /// The route that `program` would take. It is run only if that depends on who is signed in.
    pub fn find(program: &Path, invocation: &Invocation, config: &Config) -> Result<Self, NoRelay> {
        if let Some(flag) = &invocation.diverting_flag {
            return Err(NoRelay::Flag(flag.clone()));
        }
        if config.is_feature_enabled("respect_system_proxy") {
            return Err(NoRelay::SystemProxy);
        }
        // Codex attaches this feature's assertion only to requests for OpenAI's own hosts.
        if config.is_feature_enabled("runtime_agent_instances") {
            return Err(NoRelay::Signed);
        }
        let provider = ProviderConfig::read_selected(config)?;
        let (upstream, routing) = resolve_routing(&provider, || {
            Account::find(program, invocation, config, &provider)
        })?;
        Ok(Self {
            provider: provider.id.clone(),
            upstream,
            idle_timeout: provider.get_idle_timeout(config),
            stream_max_retries: provider.get_stream_max_retries(config),
            provider_config: provider,
            routing,
        })
    }

    /// Whether a thread that starts with `config` would still get this route for the provider.
    pub fn matches_config(&self, config: &Config) -> bool {
        ProviderConfig::read(config, &self.provider).is_ok_and(|new| new == self.provider_config)
    }

    /// What to end the relay's own base URL with.
    ///
    /// It names the upstream's host, since Codex recognises some providers by it and shows it in
    /// errors. The path is left out: it may hold a token, and Codex would route round one like ChatGPT's.
    pub fn label(&self) -> String {
        let host = self.upstream.host_str().unwrap_or_default();
        format!("/{}/v1", host.replace(['[', ']'], ""))
    }

    /// The base URL of model requests, if that is ChatGPT's backend, which rejects some clients.
    pub fn get_chatgpt_url(&self) -> Option<&Url> {
        match &self.routing {
            Routing::Workspace { backend, .. } => {
                Some((backend.as_ref()).map_or(&self.upstream, |backend| &backend.base_url))
            }
            Routing::Fixed | Routing::ApiKey { .. } => None,
        }
    }

    /// Returns the base URL that Codex would use for a request to `path`, and adds the routing
    /// header to `headers`. Returns `None` for another account's request, whose origin is unknown.
    pub fn route_request(&self, path: &str, headers: &mut HeaderMap) -> Option<&Url> {
        match (&self.routing, headers.get(ACCOUNT_HEADER)) {
            (Routing::Fixed, _) => Some(&self.upstream),
            (Routing::ApiKey { fedramp_url }, None) => {
                let fedramp_url = fedramp_url.as_ref().filter(|_| has_fedramp_key(headers));
                Some(fedramp_url.unwrap_or(&self.upstream))
            }
            (
                Routing::Workspace {
                    account_id,
                    backend,
                },
                Some(id),
            ) if id == account_id => {
                let is_routed = ROUTED_PATHS.iter().any(|prefix| path.starts_with(prefix));
                let Some(backend) = backend.as_ref().filter(|_| is_routed) else {
                    return Some(&self.upstream);
                };
                match &backend.routing_header {
                    Some(value) => headers.insert(ROUTING_HEADER, value.clone()),
                    None => headers.remove(ROUTING_HEADER),
                };
                Some(&backend.base_url)
            }
            _ => None,
        }
    }

    /// `program` as `invocation` runs it, but with `base_url` for its provider's.
    pub fn command(
        &self,
        program: &Path,
        invocation: &Invocation,
        network: &Network,
        base_url: &str,
    ) -> Result<Command, NoRelay> {
        let mut codex = Command::new(program);
        let key = self.provider_config.get_base_url_key().join(".");
        codex.args(invocation.with_override(&key, base_url));
        if let Some(hosts) = network.no_proxy_for_relay()? {
            codex.env("NO_PROXY", hosts);
        }
        Ok(codex)
    }
}

impl Backend {
    /// Replaces the origin of `base_url` with that of `workspace`.
    fn new(base_url: &Url, workspace: &Workspace) -> Option<Self> {
        let mut url = Url::parse(&workspace.backend_origin).ok()?;
        url.set_path(base_url.path());
        let routing_header = match &*workspace.account_routing_override {
            "NO_CONSTRAINT" => None,
            region => Some(region.parse().ok()?),
        };
        (url.scheme() == "https").then_some(Self {
            base_url: url,
            routing_header,
        })
    }
}

/// Returns the base URL and routing of `provider`. Calls `find_account` only if they depend on it.
fn resolve_routing(
    provider: &ProviderConfig,
    find_account: impl FnOnce() -> Result<Account, NoRelay>,
) -> Result<(Url, Routing), NoRelay> {
    let parse_url = |text: &str| {
        let url = Url::parse(text).ok().filter(|url| {
            matches!(url.scheme(), "http" | "https")
                && url.query().is_none()
                && url.fragment().is_none()
        });
        url.ok_or_else(|| NoRelay::Provider(provider.id.clone()))
    };
    let configured_url = provider.base_url.as_deref();
    let is_routable = provider.uses_sign_in
        && provider.has_openai_name
        && configured_url.is_none_or(|url| url.trim_end_matches('/').ends_with(CHATGPT_PATH));
    if let Some(url) = configured_url.filter(|_| !is_routable) {
        return Ok((parse_url(url)?, Routing::Fixed));
    }
    let Account::ChatGpt {
        workspace,
        base_url: chatgpt_base_url,
    } = find_account()?
    else {
        let fedramp_url = (is_routable && configured_url.is_none())
            .then(|| parse_url(FEDRAMP_API_URL))
            .transpose()?;
        let base_url = parse_url(configured_url.unwrap_or(API_URL))?;
        return Ok((base_url, Routing::ApiKey { fedramp_url }));
    };
    let url_text = configured_url.unwrap_or(CHATGPT_URL);
    let base_url = parse_url(url_text)?;
    let has_same_origin =
        |other: &str| Url::parse(other).is_ok_and(|other| other.origin() == base_url.origin());
    // Any other origin is a gateway, even if its path is ChatGPT's.
    let is_chatgpt = url_text == CHATGPT_URL
        || has_same_origin(&chatgpt_base_url)
        || has_same_origin(&workspace.backend_origin);
    if !is_chatgpt {
        return Ok((base_url, Routing::Fixed));
    }
    let backend = is_routable
        .then(|| Backend::new(&base_url, &workspace).ok_or(NoRelay::UnknownRouting))
        .transpose()?;
    let account_id = workspace.chatgpt_account_id;
    Ok((
        base_url,
        Routing::Workspace {
            account_id,
            backend,
        },
    ))
}

/// The key is read from the request, since it can be in the keyring or change during a session.
fn has_fedramp_key(headers: &HeaderMap) -> bool {
    let key =
        (headers.get(AUTHORIZATION)).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    key.is_some_and(|key| {
        FEDRAMP_KEY_PREFIXES
            .iter()
            .any(|prefix| key.starts_with(prefix))
    })
}
