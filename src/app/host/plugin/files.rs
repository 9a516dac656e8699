//! The plugin's files. In the repository they look for the binary on `PATH`; installed, they name it.

use std::path::Path;
use std::{env, fs};

use serde_json::Value;

use super::Host;
use crate::app::disk::Dirs;

/// A path in the repository, and its content.
pub type PluginFile = (&'static str, &'static str);

/// Makes a [`PluginFile`] of each path, so that the binary needs no checkout.
macro_rules! embed {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $path)))),*]
    };
}
pub(crate) use embed;

/// Each file's path under the marketplace, and its content. `None` if `host` cannot run `binary`.
pub fn installed_files(host: &dyn Host, binary: &Path) -> Option<Vec<(&'static str, String)>> {
    let binary = binary.to_str()?;
    let install = |&(path, content): &PluginFile| {
        let content = match folder(path) {
            Some("hooks") => with_command(content, &host.shell_line(&[binary, "hook"])?)?,
            Some("commands") => with_program(content, &host.shell_line(&[binary])?),
            _ => content.to_owned(),
        };
        Some((path, content))
    };
    host.profile().files.iter().map(install).collect()
}

/// What is wrong with the copy of the plugin that `host` keeps at `root`. `install` mends it.
pub(crate) fn fault_in_copy(host: &dyn Host, dirs: &Dirs, root: &Path) -> Option<&'static str> {
    // A host copies only the plugin's own directory, `plugins/HOST`.
    let copy = |path: &str| {
        let (_, inside) = path.strip_prefix("plugins/")?.split_once('/')?;
        Some(fs::read_to_string(root.join(inside)).unwrap_or_default())
    };
    let files = installed_files(host, &dirs.binary()).unwrap_or_default();
    let is_from_repository = (files.iter())
        .filter(|(path, _)| folder(path) == Some("hooks"))
        .any(|(path, _)| copy(path).is_some_and(|hooks| hooks.contains("\"secondwind hook")));
    if is_from_repository {
        let is_missing = which::which("secondwind").is_err();
        return is_missing.then_some("the plugin runs `secondwind` from PATH, where there is none");
    }
    let is_current = (files.iter()).all(|(path, ours)| copy(path).is_none_or(|copy| copy == *ours))
        && env::current_exe().and_then(fs::read).ok() == fs::read(dirs.binary()).ok();
    (!is_current).then_some("the installed copy is stale: it differs from this binary")
}

fn folder(path: &str) -> Option<&str> {
    path.rsplit('/').nth(1)
}

/// Names `program` in a slash command's line, and in the YAML string that approves that line.
fn with_program(markdown: &str, program: &str) -> String {
    let escaped = program.replace('\\', r"\\").replace('"', r#"\""#);
    markdown
        .replace("\nsecondwind slash ", &format!("\n{program} slash "))
        .replace("\"Bash(secondwind ", &format!("\"Bash({escaped} "))
}

fn with_command(hooks: &str, command: &str) -> Option<String> {
    let mut file: Value = serde_json::from_str(hooks).ok()?;
    for groups in file["hooks"].as_object_mut()?.values_mut() {
        for hook in groups[0]["hooks"].as_array_mut()? {
            let hook = hook.as_object_mut()?;
            hook.remove("commandWindows");
            // A line that pipes the payload to the program keeps the rest of its words.
            let line = match hook
                .get("command")?
                .as_str()?
                .split_once("| secondwind hook")
            {
                Some((before, after)) => format!("{before}| {command}{after}"),
                None => command.to_owned(),
            };
            hook.insert("command".to_owned(), line.into());
        }
    }
    serde_json::to_string_pretty(&file).ok()
}
