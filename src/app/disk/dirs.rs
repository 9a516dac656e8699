//! Where files live.

use std::path::PathBuf;

use etcetera::BaseStrategy;

/// The directories of the current user.
#[derive(Debug, Clone)]
pub struct Dirs {
    /// The home directory.
    pub home: PathBuf,
    /// Holds the settings file.
    pub config: PathBuf,
    /// Holds the installed binary and plugin.
    pub data: PathBuf,
    /// Holds job records, and retry state when no host names a place for it.
    pub state: PathBuf,
    /// Holds hosts fetched from npm.
    pub cache: PathBuf,
}

/// The user has no home directory.
#[derive(Debug, thiserror::Error)]
#[error("cannot find your home directory; set HOME")]
pub struct NoHome;

impl Dirs {
    /// The XDG directories on Linux and macOS, and the known folders on Windows.
    pub fn find() -> Result<Self, NoHome> {
        let base = etcetera::choose_base_strategy().map_err(|_| NoHome)?;
        let ours = |dir: PathBuf| dir.join("secondwind");
        Ok(Self {
            home: base.home_dir().to_owned(),
            config: ours(base.config_dir()),
            data: ours(base.data_dir()).join("install"),
            state: ours(base.state_dir().unwrap_or_else(|| base.data_dir())),
            cache: ours(base.cache_dir()),
        })
    }

    /// The installed binary, which the hooks of every host run.
    pub fn binary(&self) -> PathBuf {
        let name = format!("secondwind{}", std::env::consts::EXE_SUFFIX);
        self.data.join(name)
    }

    /// The settings file.
    pub fn settings_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// The diagnostic log.
    pub fn log_file(&self) -> PathBuf {
        self.state.join("secondwind.log")
    }
}

/// The path in the variable `name`, unless it is unset or empty.
pub(crate) fn env_path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
