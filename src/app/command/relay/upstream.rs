//! The one provider that the relay talks to.

use std::error::Error;
use std::time::Duration;
use std::{fs, io};

use bytes::Bytes;
use http::header::{self, HeaderName};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use reqwest::{Certificate, NoProxy, Proxy, redirect};
use url::Url;

use crate::app::host::codex::launch::{Destination, Network};
use crate::app::text::redact;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// A provider that is this slow at the start is taken to be down, which is what the relay is for.
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

/// Headers that describe one connection, and so are not passed to the next.
const HOP_HEADERS: [HeaderName; 8] = [
    header::CONNECTION,
    HeaderName::from_static("keep-alive"),
    header::PROXY_AUTHENTICATE,
    header::PROXY_AUTHORIZATION,
    header::TE,
    header::TRAILER,
    header::TRANSFER_ENCODING,
    header::UPGRADE,
];

pub(super) struct Upstream {
    client: reqwest::Client,
}

/// A request that can be sent any number of times. It holds credentials, so it has no `Debug`.
pub(super) struct Prepared {
    client: reqwest::Client,
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Bytes,
}

impl Upstream {
    pub(super) fn new(destination: &Destination, network: &Network) -> io::Result<Self> {
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is far smaller than aws-lc"
        )]
        let cryptography = rustls::crypto::ring::default_provider();
        // This fails only if it is installed already.
        drop(cryptography.install_default());
        let mut builder = reqwest::Client::builder()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        // Workspace routing leads to HTTPS, whatever the scheme of the base URL.
        let uses_http = destination.upstream.scheme() == "http";
        let uses_tls = !uses_http || destination.get_chatgpt_url().is_some();
        let plain_proxy = network.proxy("http").filter(|_| uses_http);
        let secure_proxy = network.proxy("https").filter(|_| uses_tls);
        let has_tls_proxy = (plain_proxy.as_ref()).is_some_and(|proxy| proxy.starts_with("https"));
        for proxy in [plain_proxy.map(Proxy::http), secure_proxy.map(Proxy::https)]
            .into_iter()
            .flatten()
        {
            let exempt = network
                .no_proxy()
                .and_then(|hosts| NoProxy::from_string(&hosts));
            builder = builder.proxy(proxy.map_err(io_error)?.no_proxy(exempt));
        }
        if !uses_tls && !has_tls_proxy {
            // Loading the system's certificates is most of the relay's start-up time.
            builder = builder.tls_certs_only([]);
        } else if let Some(file) = network.certificates() {
            let pem = fs::read(&file).map_err(|error| {
                io::Error::other(format!("cannot read {}: {error}", file.display()))
            })?;
            builder =
                builder.tls_certs_merge(Certificate::from_pem_bundle(&pem).map_err(io_error)?);
        }
        Ok(Self {
            client: builder.build().map_err(io_error)?,
        })
    }

    /// Whether a firewall answers a request without credentials with a 403 page of its own.
    pub(super) async fn refuses_us(&self, base_url: &Url) -> bool {
        let base = base_url.as_str().trim_end_matches('/');
        let agent = concat!("secondwind/", env!("CARGO_PKG_VERSION"));
        let probe = self
            .client
            .get(format!("{base}/models"))
            .header(header::USER_AGENT, agent);
        probe
            .timeout(PROBE_TIMEOUT)
            .send()
            .await
            .is_ok_and(|response| {
                let content_type = response.headers().get(header::CONTENT_TYPE);
                response.status() == StatusCode::FORBIDDEN
                    && content_type.is_some_and(|name| name.as_bytes().starts_with(b"text/html"))
            })
    }

    /// The request for `rest` below `base_url`, or `None` if that would lead anywhere else.
    pub(super) fn prepare(
        &self,
        method: Method,
        base_url: &Url,
        rest: &str,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> Option<Prepared> {
        let base = base_url.as_str().trim_end_matches('/');
        let url = Url::parse(&format!("{base}{rest}")).ok()?;
        url.as_str().strip_prefix(base)?.strip_prefix('/')?;
        remove_hop_headers(&mut headers);
        headers.remove(header::HOST);
        // A compressed response could not be told from a failure.
        headers.insert(
            header::ACCEPT_ENCODING,
            HeaderValue::from_static("identity"),
        );
        if let Some(credentials) = headers.get_mut(header::AUTHORIZATION) {
            credentials.set_sensitive(true);
        }
        Some(Prepared {
            client: self.client.clone(),
            method,
            url,
            headers,
            body,
        })
    }
}

impl Prepared {
    pub(super) fn send(&self) -> impl Future<Output = reqwest::Result<reqwest::Response>> + use<> {
        let request = self.client.request(self.method.clone(), self.url.clone());
        request
            .headers(self.headers.clone())
            .body(self.body.clone())
            .send()
    }
}

pub(super) fn remove_hop_headers(headers: &mut HeaderMap) {
    for name in HOP_HEADERS {
        headers.remove(name);
    }
}

/// The error with all its causes, and no URL.
pub(super) fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    redact(
        &causes
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(": "),
    )
    .into_owned()
}

fn io_error(error: reqwest::Error) -> io::Error {
    io::Error::other(describe(error))
}
