//! Keeps a change from supplying or invoking its reviewer's skills.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::FailureClass;
use crate::app::host::codex::protocol::{Skill, SkillScope, SkillsList};
use crate::app::host::codex::rpc::Client;
use crate::app::job::Fault;

/// An invisible character that ends a mention.
const WORD_JOINER: char = '\u{2060}';

/// The skills that Codex finds for a thread in the changed tree.
#[derive(Default)]
pub(super) struct SkillCatalog {
    /// The `SKILL.md` of each skill that the tree provides.
    project_paths: Vec<String>,
    /// The names of the others: the user's, and the base's.
    names: HashSet<String>,
}

impl SkillCatalog {
    /// Lists the skills for the tree at `root`.
    pub(super) fn read(client: &mut Client, root: &Path) -> Result<Self, Fault> {
        let mut catalog = Self::default();
        for entry in client.request(&SkillsList { cwds: &[root] })?.data {
            // An error for `root` itself comes with no skills, although a thread would load them.
            if let Some(error) = entry.errors.iter().find(|error| error.path == root) {
                let message = format!("cannot list the project's skills: {}", error.message);
                return Err(Fault::new(FailureClass::Unknown, message));
            }
            for Skill { name, path, scope } in entry.skills {
                match scope {
                    SkillScope::Repo => catalog.project_paths.push(path),
                    SkillScope::Other => drop(catalog.names.insert(name)),
                }
            }
        }
        Ok(catalog)
    }

    /// Entries for `skills.config` that disable the tree's skills.
    pub(super) fn build_rules(&self) -> impl Iterator<Item = Value> {
        (self.project_paths.iter()).map(|path| json!({"path": path, "enabled": false}))
    }

    /// Breaks each `$skill` and `[$label](path)` in `text`, which Codex would take as an order to
    /// load a skill. Any other `$name` stays as it is.
    pub(super) fn escape_mentions<'t>(&self, text: &'t str) -> Cow<'t, str> {
        static MENTION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\$(?<name>[0-9A-Za-z_:-]+)(?<link>\][ \t\r\n\f]*\([^()]*(?:://|\.md))?")
                .expect("the pattern is valid")
        });
        MENTION.replace_all(text, |mention: &Captures<'_>| {
            let is_mention =
                mention.name("link").is_some() || self.names.contains(&mention["name"]);
            if is_mention {
                mention[0].replace('$', &format!("${WORD_JOINER}"))
            } else {
                mention[0].to_owned()
            }
        })
    }
}
