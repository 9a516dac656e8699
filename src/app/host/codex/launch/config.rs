//! Codex's configuration, read from its files: asking Codex would double the time to start it.
//!
//! A project's own file is left out, since Codex ignores a provider there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use toml_edit::{DocumentMut, Item, Table, Value};

use super::{Invocation, NoRelay};
use crate::app::disk::env_path;
use crate::app::text;

/// Keys with which an administrator decides where requests go.
const ENDPOINT_KEYS: [&str; 8] = [
    "allowed_model_providers",
    "application",
    "chatgpt_base_url",
    "config_server",
    "gateway",
    "model_provider",
    "model_providers",
    "openai_base_url",
];

/// Codex's configuration.
#[derive(Debug)]
pub struct Config {
    /// In ascending order of precedence.
    layers: Vec<Item>,
    requirements: Item,
    /// The user's file, under `--ignore-user-config`.
    ignored_layer: Item,
}

impl Config {
    /// Where administrators put Codex's files on this system.
    pub fn system_dir() -> PathBuf {
        match env_path("ProgramData") {
            Some(data) if cfg!(windows) => data.join("OpenAI/Codex"),
            _ => "/etc/codex".into(),
        }
    }

    /// The configuration that `invocation` would run with.
    pub fn read(
        system_dir: &Path,
        codex_home: &Path,
        invocation: &Invocation,
    ) -> Result<Self, NoRelay> {
        let requirements = read_layer(&system_dir.join("requirements.toml"))?;
        let managed_config = read_layer(&system_dir.join("managed_config.toml"))?;
        for managed in [&requirements, &managed_config] {
            if ENDPOINT_KEYS.iter().any(|key| managed.get(key).is_some()) {
                return Err(NoRelay::Managed);
            }
        }
        let mut layers = vec![read_layer(&system_dir.join("config.toml"))?];
        let user_layer = read_layer(&codex_home.join("config.toml"));
        let mut ignored_layer = Item::None;
        if invocation.ignores_user_config {
            ignored_layer = user_layer.unwrap_or_default();
        } else {
            layers.push(user_layer?);
            if let Some(profile) = &invocation.profile {
                layers.push(read_layer(
                    &codex_home.join(format!("{profile}.config.toml")),
                )?);
            }
        }
        layers.extend(
            invocation
                .overrides()
                .map(|(key, value)| override_layer(key, value)),
        );
        Ok(Self {
            layers,
            requirements,
            ignored_layer,
        })
    }

    /// The strongest layer's value at `path`.
    pub(super) fn get(&self, path: &[&str]) -> Option<&Item> {
        let mut layers = self.layers.iter().rev();
        layers.find_map(|layer| path.iter().try_fold(layer, |item, key| item.get(key)))
    }

    /// The same, if it is text. Codex takes empty text for none.
    pub(super) fn text(&self, path: &[&str]) -> Option<&str> {
        self.get(path)?.as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn is_on(&self, path: &[&str]) -> bool {
        self.get(path).and_then(Item::as_bool) == Some(true)
    }

    /// A feature is a boolean, or a table with the key `enabled`.
    pub(super) fn is_feature_enabled(&self, name: &str) -> bool {
        self.is_on(&["features", name]) || self.is_on(&["features", name, "enabled"])
    }

    /// Whether the administrator's `requirements.toml` sets `key`.
    pub(super) fn has_requirement(&self, key: &str) -> bool {
        self.requirements.get(key).is_some()
    }

    /// Whether `--ignore-user-config` hides a value of `key`.
    pub(super) fn has_ignored_setting(&self, key: &str) -> bool {
        self.ignored_layer.get(key).is_some()
    }
}

fn read_layer(path: &Path) -> Result<Item, NoRelay> {
    let unreadable = || NoRelay::Unreadable(path.to_owned());
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Item::None),
        bytes => bytes.map_err(|_| unreadable())?,
    };
    // The parser's own error quotes the line, which can hold a key. Codex reports it next anyway.
    let document = text::decode(&bytes).ok().and_then(|text| text.parse().ok());
    document.map(DocumentMut::into_item).ok_or_else(unreadable)
}

/// Codex reads the value as TOML, or else as text.
fn override_layer(key: &str, value: &str) -> Item {
    let value = value
        .parse()
        .unwrap_or_else(|_| Value::from(value.trim_matches(['"', '\''])));
    key.rsplit('.').fold(Item::Value(value), |inner, name| {
        let mut table = Table::new();
        table.insert(name, inner);
        Item::Table(table)
    })
}
