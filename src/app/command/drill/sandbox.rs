//! A throwaway home and repository, from which a host can reach only the scripted provider.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use serde_json::json;
use tempfile::TempDir;
use toml_edit::{DocumentMut, value};

use super::provider::Provider;
use crate::app::host::codex::hooks::{self, Hook};
use crate::app::host::codex::rpc::Client;
use crate::os::{link_program, run};

const CODEX_CONFIG: &str = r#"
model = "scripted-model"
model_provider = "scripted"
check_for_update_on_startup = false
# The scripted commands only append to a file, and not every machine can run Codex's sandbox.
sandbox_mode = "danger-full-access"
approval_policy = "never"

[model_providers.scripted]
name = "scripted"
wire_api = "responses"
request_max_retries = 0

[analytics]
enabled = false

[features]
remote_plugin = false
apps = false
daemon_updates = false
"#;

/// The directory is deleted when this is dropped.
#[derive(Debug)]
pub struct Sandbox {
    root: TempDir,
    host: PathBuf,
    env: Vec<(&'static str, OsString)>,
}

impl Sandbox {
    /// Makes a home under `parent` in which the program `host` comes first on `PATH`.
    pub fn new(parent: &Path, host: &Path, provider: &Provider) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        let root = tempfile::Builder::new()
            .prefix("home ")
            .tempdir_in(dunce::canonicalize(parent)?)?;
        let inherited = env::var_os("PATH").unwrap_or_default();
        let home = root.path();
        let first = [Some(home.join("bin")), host.parent().map(Path::to_owned)];
        let path = first
            .into_iter()
            .flatten()
            .chain(env::split_paths(&inherited));
        let mut env = vec![
            ("PATH", env::join_paths(path).map_err(io::Error::other)?),
            ("CODEX_HOME", home.join(".codex").into()),
            ("HTTPS_PROXY", provider.url().into()),
            ("NO_PROXY", "127.0.0.1".into()),
        ];
        env.extend(
            ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|name| (name, home.into())),
        );
        env.push(("XDG_CONFIG_HOME", home.into()));
        // Windows programs cannot start or find each other without these.
        env.extend(
            ["SystemRoot", "PATHEXT", "ComSpec"]
                .into_iter()
                .filter_map(|name| Some((name, env::var_os(name)?))),
        );

        let sandbox = Self {
            root,
            host: host.to_owned(),
            env,
        };
        fs::create_dir(sandbox.bin())?;
        fs::create_dir(sandbox.repo())?;
        fs::create_dir(sandbox.codex_home())?;
        run(sandbox
            .command("git")
            .args(["init", "--quiet", "--initial-branch=main"]))?;
        fs::write(sandbox.codex_home().join("config.toml"), CODEX_CONFIG)?;
        sandbox.configure_codex(|config| {
            config["model_providers"]["scripted"]["base_url"] =
                value(format!("{}/v1", provider.url()));
            config["projects"] = toml_edit::table();
            config["projects"][&*sandbox.repo().to_string_lossy()]["trust_level"] =
                value("trusted");
        })?;
        Ok(sandbox)
    }

    /// The home directory. Its name has a space in it.
    pub fn home(&self) -> &Path {
        self.root.path()
    }

    /// An empty directory at the front of `PATH`.
    pub fn bin(&self) -> PathBuf {
        self.home().join("bin")
    }

    /// Codex's own directory.
    pub fn codex_home(&self) -> PathBuf {
        self.home().join(".codex")
    }

    /// A git repository with no commits, which commands run in.
    pub fn repo(&self) -> PathBuf {
        self.home().join("repo")
    }

    /// The whole environment of a command.
    pub fn env(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        self.env
            .iter()
            .map(|(name, value)| (*name, value.as_os_str()))
    }

    /// `program`, in the repository, with nothing of the real environment but `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(self.env())
            .current_dir(self.repo());
        command
    }

    /// The host's program, as [`command`](Self::command) runs it.
    pub fn host(&self) -> Command {
        self.command(&self.host)
    }

    /// From now on, runs Codex through the relay of the binary `secondwind`.
    pub fn launch_through(&mut self, secondwind: &Path) -> io::Result<()> {
        let dir = self.home().join("launcher");
        fs::create_dir(&dir)?;
        self.host = dir.join("codex").with_extension(env::consts::EXE_EXTENSION);
        link_program(secondwind, &self.host)
    }

    /// Edits Codex's `config.toml`.
    pub fn configure_codex(&self, edit: impl FnOnce(&mut DocumentMut)) -> io::Result<()> {
        let path = self.codex_home().join("config.toml");
        let mut config = fs::read_to_string(&path)?
            .parse()
            .map_err(io::Error::other)?;
        edit(&mut config);
        fs::write(path, config.to_string())
    }

    /// Replaces secondwind's settings file.
    pub fn write_settings(&self, toml: &str) -> io::Result<()> {
        let dir = self.home().join("secondwind");
        fs::create_dir_all(&dir).and_then(|()| fs::write(dir.join("config.toml"), toml))
    }

    /// Installs the plugin with the binary `secondwind`, and trusts its hooks in this home alone.
    pub fn install_plugin(&self, secondwind: &Path) -> io::Result<()> {
        run(self.command(secondwind).arg("install"))?;
        self.trust_hooks()
    }

    /// Trusts every hook that Codex finds in this home.
    pub fn trust_hooks(&self) -> io::Result<()> {
        let trust = || {
            let mut client = Client::spawn(&mut self.host())?;
            let trusted = |hook: Hook| (hook.key, json!({"trusted_hash": hook.current_hash}));
            let state: serde_json::Map<_, _> =
                hooks::list(&mut client)?.into_iter().map(trusted).collect();
            let edit = json!({"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"});
            client.call("config/batchWrite", json!({"edits": [edit]}))
        };
        trust().map(drop).map_err(io::Error::other)
    }
}
