//! nginx and the `LiteLLM` proxy, from `PATH`, on loopback.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::{env, thread};

use serde_json::json;
use tempfile::TempDir;

use crate::upstream::{Fault, Upstream};
use crate::wait::eventually;

/// The key that Codex shows to a gateway. `LiteLLM` does not start without one.
pub(crate) static KEY: LazyLock<String> =
    LazyLock::new(|| format!("sk-{:032x}", fastrand::u128(..)));

/// A running gateway. Dropping it stops it.
pub(crate) struct Gateway {
    process: Child,
    address: SocketAddr,
    dir: TempDir,
    /// Whether an upstream is chosen by the path, and not by the model's name.
    routes_by_path: bool,
}

impl Gateway {
    pub(crate) fn nginx(upstreams: &[Upstream]) -> Self {
        let address = free_address();
        let location = |upstream: &Upstream| {
            let limit = match upstream.fault {
                Fault::GatewayLimit => "limit_req zone=slow;",
                _ => "",
            };
            let (name, url) = (upstream.name(), &upstream.url);
            format!("location /{name}/ {{ {limit} proxy_pass {url}/; }}")
        };
        let locations = upstreams
            .iter()
            .map(location)
            .collect::<Vec<_>>()
            .join("\n");
        let config = format!(
            "daemon off; master_process off; pid pid; error_log stderr;
            events {{}}
            http {{
                access_log off; proxy_buffering off; proxy_http_version 1.1;
                client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
                uwsgi_temp_path uwsgi; scgi_temp_path scgi;
                limit_req_zone $server_port zone=slow:1m rate=20r/m;
                server {{ listen {address}; {locations} }}
            }}"
        );
        let mut nginx = Command::new("nginx");
        nginx.args(["-e", "stderr", "-p", ".", "-c", "gateway.yaml"]);
        Self::start(nginx, &config, address, true)
    }

    pub(crate) fn litellm(upstreams: &[Upstream]) -> Self {
        let address = free_address();
        let model = |upstream: &Upstream| {
            let mut params = json!({
                "model": "openai/gpt-4o",
                "api_base": format!("{}/v1", upstream.url),
                "api_key": "made-up",
            });
            if upstream.fault == Fault::GatewayLimit {
                // Spending is counted in the background, so this budget starts out spent.
                params["max_budget"] = json!(-1);
                params["budget_duration"] = json!("1d");
            }
            json!({"model_name": upstream.name(), "litellm_params": params})
        };
        let config = json!({
            "model_list": upstreams.iter().map(model).collect::<Vec<_>>(),
            "litellm_settings": {"drop_params": true, "telemetry": false},
            "general_settings": {"master_key": *KEY},
            "router_settings": {"num_retries": 0},
        });
        let mut litellm = Command::new("litellm");
        litellm.args(["--config", "gateway.yaml", "--host", "127.0.0.1", "--port"]);
        litellm.arg(address.port().to_string());
        Self::start(litellm, &config.to_string(), address, false)
    }

    fn start(
        mut command: Command,
        config: &str,
        address: SocketAddr,
        routes_by_path: bool,
    ) -> Self {
        let dir = TempDir::new().unwrap();
        fs::write(dir.path().join("gateway.yaml"), config).unwrap();
        let log = File::create(dir.path().join("log")).unwrap();
        let process = command
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap())
            .env("HOME", dir.path())
            // Without this, LiteLLM fetches its price list from the internet.
            .env("LITELLM_LOCAL_MODEL_COST_MAP", "True")
            .current_dir(dir.path())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .expect("the gateway is on PATH; .ci/gateways installs it");
        let mut gateway = Self {
            process,
            address,
            dir,
            routes_by_path,
        };
        eventually("the gateway to listen", || {
            assert_eq!(
                gateway.process.try_wait().unwrap(),
                None,
                "the gateway ended"
            );
            TcpStream::connect(address).ok()
        });
        gateway
    }

    pub(crate) fn base_url(&self, upstream: &Upstream) -> String {
        if self.routes_by_path {
            format!("http://{}/{}/v1", self.address, upstream.name())
        } else {
            format!("http://{}/v1", self.address)
        }
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
        if thread::panicking() {
            let log = fs::read_to_string(self.dir.path().join("log"));
            println!("{}", log.unwrap_or_default());
        }
    }
}

fn free_address() -> SocketAddr {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    listener.local_addr().unwrap()
}
