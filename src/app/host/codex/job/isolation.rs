//! Gives a reviewer the project's configuration as the base has it, never as the change has it.
//!
//! The thread runs in the changed tree, which is marked as untrusted, so Codex loads no settings,
//! hooks, rules or instructions from it. Skills load regardless of trust, so those are disabled by
//! path. The base's files are exported to a private directory, and passed in as overrides.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use serde_json::{Map, Value, json};

use super::Overrides;
use super::skills::SkillCatalog;
use crate::FailureClass;
use crate::app::host::codex::protocol::SkillRootsSet;
use crate::app::host::codex::rpc::{Client, RpcError};
use crate::app::job::{Fault, Review};
use crate::app::text::decode;
use crate::drift::{CommitId, FileContent, GitRepository};
use crate::os::create_private_dir;

/// Codex reads the first of these that exists, and then tries the configured fallback names.
const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.override.md", "AGENTS.md"];
const PROJECT_DIRECTORIES: [&str; 2] = [".codex", ".agents"];

/// Project settings that are dropped even from the base: the sandbox is always read-only, and a
/// hook would run in the changed tree.
const DROPPED_KEYS: [&str; 6] = [
    "sandbox_mode",
    "sandbox_workspace_write",
    "default_permissions",
    "permissions",
    "hooks",
    "projects",
];

/// The base of a change, as the source of its reviewers' project configuration.
pub(crate) struct Isolation<'a> {
    repository: &'a GitRepository,
    review: &'a Review,
    /// A first commit has no base.
    base: Option<CommitId>,
    directory: PathBuf,
    overrides: Mutex<Option<Overrides>>,
    /// It is read only for a change that has skills, or may mention one.
    skills: OnceLock<SkillCatalog>,
}

impl<'a> Isolation<'a> {
    /// Exports the project's Codex files from the base of `review` into `directory`.
    pub(crate) fn new(
        repository: &'a GitRepository,
        review: &'a Review,
        directory: &Path,
    ) -> Result<Self, Fault> {
        let directory = create_private_dir(directory)
            .and_then(|()| dunce::canonicalize(directory))
            .map_err(|cause| {
                build_fault(format!("cannot create {}: {cause}", directory.display()))
            })?;
        let isolation = Self {
            repository,
            review,
            base: repository.resolve_base(&review.pin.span(repository)?)?,
            directory,
            overrides: Mutex::default(),
            skills: OnceLock::new(),
        };
        isolation.export(&[INSTRUCTION_FILES, PROJECT_DIRECTORIES].concat())?;
        Ok(isolation)
    }

    /// The directory that holds the base's files.
    pub(super) fn get_directory(&self) -> &Path {
        &self.directory
    }

    /// The commit that the change starts from.
    pub(super) fn get_base(&self) -> Option<&CommitId> {
        self.base.as_ref()
    }

    /// Returns the server that `connect` starts, its `config/read` report, and the overrides for
    /// a reviewer's thread. Servers start one at a time, since the first may create Codex's databases.
    pub(super) fn start_server(
        &self,
        connect: impl FnOnce() -> Result<(Client, Value), Fault>,
    ) -> Result<(Client, Value, Overrides), Fault> {
        let mut cached = (self.overrides.lock()).unwrap_or_else(PoisonError::into_inner);
        let (mut client, report) = connect()?;
        let overrides = match &*cached {
            Some(overrides) => overrides,
            None => cached.insert(self.build_overrides(&mut client, &report)?),
        };
        Ok((client, report, overrides.clone()))
    }

    /// Offers the base's skills to the threads of `client`.
    pub(super) fn add_skills(&self, client: &mut Client) -> Result<(), RpcError> {
        let roots = PROJECT_DIRECTORIES.map(|name| self.directory.join(name).join("skills"));
        let roots: Vec<_> = roots.into_iter().filter(|root| root.is_dir()).collect();
        if !roots.is_empty() {
            client.request(&SkillRootsSet {
                extra_roots: &roots,
            })?;
        }
        Ok(())
    }

    /// `text` from the change, in a form that invokes no skill.
    pub(super) fn escape_mentions<'t>(&self, text: &'t str) -> Cow<'t, str> {
        (self.skills.get()).map_or(text.into(), |skills| skills.escape_mentions(text))
    }

    fn may_involve_skills(&self) -> bool {
        let Review {
            pin, change, title, ..
        } = self.review;
        let texts = change.files.iter().flat_map(|file| match &file.content {
            FileContent::Text(diff) => [&file.path, diff],
            _ => [&file.path; 2],
        });
        (PROJECT_DIRECTORIES.iter()).any(|name| pin.root().join(name).exists())
            || texts.chain(title).any(|text| text.contains('$'))
    }

    /// `report` is the reply to `config/read` for the base's directory, with layers.
    fn build_overrides(&self, client: &mut Client, report: &Value) -> Result<Overrides, Fault> {
        let trust_level = self.find_trust_level(report);
        let mut overrides = Overrides::new();
        if trust_level == Some("trusted") {
            overrides = self.read_project_layer(report)?;
        }
        for key in ["projects", "skills"] {
            overrides.entry(key).or_insert(json!({}));
        }
        // A thread's override replaces the whole key, and the user's `-c` outranks the project.
        let flags = find_layer(report, |name| name["type"] == "sessionFlags");
        for (key, value) in &mut overrides {
            if let Some(flag) = flags.and_then(|flags| flags.get(key)) {
                merge_value(value, flag);
            }
        }
        let root = self.review.pin.root();
        let untrusted = json!({&*root.to_string_lossy(): {"trust_level": "untrusted"}});
        merge_value(&mut overrides["projects"], &untrusted);
        if self.may_involve_skills() {
            let catalog = SkillCatalog::read(client, root)?;
            let mut rules = overrides["skills"]["config"]
                .as_array()
                .cloned()
                .unwrap_or_default();
            rules.extend(self.skills.get_or_init(|| catalog).build_rules());
            merge_value(&mut overrides["skills"], &json!({"config": rules}));
        }

        let get_setting = |key: &str| overrides.get(key).unwrap_or(&report["config"][key]);
        if trust_level != Some("untrusted")
            && let Some(instructions) = self.read_instructions(get_setting)?
        {
            let configured = get_setting("developer_instructions").as_str();
            let text = format!("{}\n\n{instructions}", configured.unwrap_or_default());
            overrides.insert("developer_instructions".into(), text.trim_start().into());
        }
        Ok(overrides)
    }

    /// The trust that the user gave their own checkout, which a linked worktree inherits.
    fn find_trust_level<'v>(&self, report: &'v Value) -> Option<&'v str> {
        // Highest precedence first. The server's own flag marks the checkout as untrusted.
        let layers = report["layers"].as_array()?.iter();
        let entries: Vec<_> = (layers.filter(|layer| layer["name"]["type"] != "project"))
            .filter_map(|layer| {
                Some((
                    &layer["name"]["type"],
                    layer["config"]["projects"].as_object()?,
                ))
            })
            .flat_map(|(source, projects)| projects.iter().map(move |entry| (source, entry)))
            .filter_map(|(source, (path, project))| {
                let level = project["trust_level"].as_str()?;
                (source != "sessionFlags" || level == "trusted").then_some((path, level))
            })
            .collect();
        let look_up = |root: &Path| {
            let is_root = |path: &str| dunce::canonicalize(path).is_ok_and(|path| path == root);
            entries
                .iter()
                .find_map(|(path, level)| is_root(path).then_some(*level))
        };
        let root = self.review.pin.original_root();
        look_up(root).or_else(|| look_up(&GitRepository::find_main_working_tree(root)?))
    }

    /// The base's `.codex/config.toml`, as Codex has parsed it: with absolute paths, and without
    /// the keys that no project may set.
    fn read_project_layer(&self, report: &Value) -> Result<Overrides, Fault> {
        let directory = self.directory.join(".codex");
        let is_base =
            |name: &Value| name["dotCodexFolder"].as_str().map(Path::new) == Some(&directory);
        self.check_base_settings()?;
        let mut layer = find_layer(report, is_base).cloned().unwrap_or_default();
        layer.retain(|key, _| !DROPPED_KEYS.contains(&key.as_str()));
        // Codex takes rules about skills from the user alone.
        if let Some(skills) = layer.get_mut("skills").and_then(Value::as_object_mut) {
            skills.remove("config");
        }
        let servers = layer.get_mut("mcp_servers").and_then(Value::as_object_mut);
        for server in servers.into_iter().flat_map(Map::values_mut) {
            // A server's relative paths must reach the base's scripts.
            if ["command", "args", "cwd"]
                .iter()
                .any(|key| server.get(key).is_some())
            {
                let cwd = self
                    .directory
                    .join(server["cwd"].as_str().unwrap_or_default());
                server["cwd"] = cwd.to_string_lossy().into();
            }
        }
        if layer
            .values()
            .any(|value| has_path_under(value, &self.directory))
        {
            self.export(&["**"])?;
        }
        Ok(layer)
    }

    /// Codex reports a syntax error only in a directory that it trusts, which the export is not.
    /// A change that edits the file may be the repair, so it is reviewed without the settings.
    fn check_base_settings(&self) -> Result<(), Fault> {
        const PATH: &str = ".codex/config.toml";
        let text = fs::read_to_string(self.directory.join(PATH)).unwrap_or_default();
        match text.parse::<toml_edit::DocumentMut>() {
            Err(error)
                if self
                    .review
                    .change
                    .files
                    .iter()
                    .all(|file| file.path != PATH) =>
            {
                Err(build_fault(format!(
                    "{PATH} in the base of the change is not valid TOML ({}); correct it",
                    error.message()
                )))
            }
            _ => Ok(()),
        }
    }

    /// The base's instructions, within Codex's size limit for them.
    fn read_instructions<'v>(
        &self,
        get_setting: impl Fn(&str) -> &'v Value,
    ) -> Result<Option<String>, Fault> {
        let fallbacks = get_setting("project_doc_fallback_filenames").as_array();
        let fallbacks: Vec<_> = (fallbacks.into_iter().flatten().filter_map(Value::as_str))
            .filter(|name| Path::new(name).file_name() == Some(name.as_ref()))
            .collect();
        if !fallbacks.is_empty() {
            self.export(&fallbacks)?;
        }
        let mut names = INSTRUCTION_FILES.iter().chain(&fallbacks);
        let Some((name, bytes)) =
            names.find_map(|name| Some((name, fs::read(self.directory.join(name)).ok()?)))
        else {
            return Ok(None);
        };
        let text = decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes));
        let bytes_max = get_setting("project_doc_max_bytes").as_u64();
        let bytes_max = bytes_max.and_then(|count| usize::try_from(count).ok());
        let text = text[..text.floor_char_boundary(bytes_max.unwrap_or(usize::MAX))].trim();
        Ok((!text.is_empty()).then(|| {
            format!("The project's instructions, from {name} before the change:\n\n{text}")
        }))
    }

    fn export(&self, pathspecs: &[&str]) -> Result<(), Fault> {
        if let Some(base) = &self.base {
            (self.repository).export_files(base, pathspecs, &self.directory)?;
        }
        Ok(())
    }
}

/// The settings of the layer whose `name` object `is_match` accepts.
fn find_layer(report: &Value, is_match: impl Fn(&Value) -> bool) -> Option<&Overrides> {
    let mut layers = report["layers"].as_array()?.iter();
    layers.find(|layer| is_match(&layer["name"]))?["config"].as_object()
}

/// Merges tables key by key, as Codex merges its layers.
fn merge_value(target: &mut Value, overlay: &Value) {
    match (target, overlay) {
        (Value::Object(target), Value::Object(overlay)) => {
            for (key, value) in overlay {
                merge_value(target.entry(key).or_insert(Value::Null), value);
            }
        }
        (target, overlay) => target.clone_from(overlay),
    }
}

fn has_path_under(value: &Value, directory: &Path) -> bool {
    match value {
        Value::String(text) => Path::new(text).starts_with(directory),
        Value::Array(items) => items.iter().any(|item| has_path_under(item, directory)),
        Value::Object(table) => table.values().any(|item| has_path_under(item, directory)),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

fn build_fault(message: String) -> Fault {
    Fault::new(FailureClass::Unknown, message)
}
