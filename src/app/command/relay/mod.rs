//! `codex`: the real Codex, with its model requests going through a relay on loopback.

mod connection;
mod presence;
mod server;
mod spare;
mod upstream;
mod vigil;

use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::{self, JoinHandle};
use std::time::Duration;

pub use presence::serves;
pub use server::MAX_REQUEST_BYTES;
use tokio::sync::oneshot;
pub(super) use vigil::is_orphan;

use self::server::Server;
use self::upstream::Upstream;
use crate::app::disk::Dirs;
use crate::app::disk::settings::Settings;
use crate::app::host::codex::install;
use crate::app::host::codex::launch::{
    Config, Destination, Invocation, Network, NoRelay, RELAY_VARIABLE, Surface,
};
use crate::store::StoreError;

/// The longest that the relay outlives Codex.
const CLOSING_TIME: Duration = Duration::from_secs(1);

/// How Codex is to be run.
#[derive(Debug)]
pub enum Launch {
    /// With this relay, which must be kept until Codex has ended.
    Relayed(Command, Relay),
    /// Just as it was asked for. The reason is given if the user would have expected a relay.
    Direct(Command, Option<NoRelay>),
}

impl Launch {
    /// Prepares to run `program` with `arguments`, and starts a relay if one can serve it.
    pub fn prepare(
        program: &Path,
        arguments: Vec<OsString>,
        dirs: &Dirs,
        settings: &Settings,
    ) -> Self {
        let invocation = Invocation::parse(arguments);
        let mut direct = Command::new(program);
        direct.args(invocation.arguments());
        if invocation.surface() == Surface::Other || settings.is_off() {
            return Self::Direct(direct, None);
        }
        Self::relayed(program, &invocation, dirs, settings).unwrap_or_else(|reason| {
            log::info!("no relay: {reason}");
            Self::Direct(direct, Some(reason))
        })
    }

    fn relayed(
        program: &Path,
        invocation: &Invocation,
        dirs: &Dirs,
        settings: &Settings,
    ) -> Result<Self, NoRelay> {
        let codex_home = install::home(dirs);
        let config = Config::read(&Config::system_dir(), &codex_home, invocation)?;
        let route = Destination::find(program, invocation, &config)?;
        let network = Network::read(&codex_home);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address: SocketAddr = listener.local_addr()?;
        let base_path = format!("/{}{}", secret()?, route.label());
        let mut codex = route.command(
            program,
            invocation,
            &network,
            &format!("http://{address}{base_path}"),
        )?;
        codex.env(RELAY_VARIABLE, address.to_string());

        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let upstream = Upstream::new(&route, &network)?;
        if let Some(base_url) = route.get_chatgpt_url()
            && runtime.block_on(upstream.refuses_us(base_url))
        {
            return Err(NoRelay::Refused);
        }
        let server = Server::new(base_path, route, upstream, invocation, dirs, settings);
        let unlisted = server.prepare_state().err();
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new()
            .name("relay".to_owned())
            .spawn(move || {
                let local = tokio::task::LocalSet::new();
                if let Err(error) = local.block_on(&runtime, server.run(listener, stopped)) {
                    log::warn!("cannot serve: {error}");
                }
                // The exchanges now find their clients gone, and take their waits out of the store.
                drop(runtime.block_on(async { tokio::time::timeout(CLOSING_TIME, local).await }));
                // A name look-up that hangs must not keep the process.
                runtime.shutdown_background();
            })?;
        Ok(Self::Relayed(
            codex,
            Relay {
                running: Some((stop, thread)),
                unlisted,
            },
        ))
    }
}

/// A running relay. Dropping it stops it, once the requests that it holds have ended their waits.
#[derive(Debug)]
pub struct Relay {
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    /// Set if it has had to keep its retries in memory from the start.
    pub unlisted: Option<Unlisted>,
}

/// Why other processes cannot see a relay's waits.
#[derive(Debug, thiserror::Error)]
#[error("the relay will retry, but `status`, `retry` and `cancel` will not see its waits: {}: {cause}; see `secondwind doctor`", dir.display())]
pub struct Unlisted {
    dir: PathBuf,
    cause: StoreError,
}

impl Drop for Relay {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // A panic has printed its own message, and must not hide Codex's exit code.
            drop(thread.join());
        }
    }
}

/// 128 random bits, in hexadecimal.
fn secret() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
