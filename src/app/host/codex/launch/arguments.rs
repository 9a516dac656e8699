//! The little that has to be known of Codex's command line. Unknown flags are left as they are.

use std::ffi::{OsStr, OsString};

/// Flags whose value could be taken for a command. The short name comes first, if there is one.
const VALUE_FLAGS: [(&str, &str); 16] = [
    ("-c", "--config"),
    ("-p", "--profile"),
    ("-m", "--model"),
    ("-C", "--cd"),
    ("-i", "--image"),
    ("-o", "--output-last-message"),
    ("", "--add-dir"),
    ("", "--enable"),
    ("", "--disable"),
    ("", "--env"),
    ("", "--local-provider"),
    ("", "--auth-credentials-store"),
    ("", "--forced-login-method"),
    ("", "--log-dir"),
    ("", "--model-catalog-file"),
    ("", "--model-provider"),
];

/// Flags of `app-server`, each with the setting that it overrides.
const SETTING_FLAGS: [(&str, &str); 3] = [
    ("--auth-credentials-store", "cli_auth_credentials_store"),
    ("--forced-login-method", "forced_login_method"),
    ("--model-provider", "model_provider"),
];

/// Commands that call no model, or that start or use a server which outlives them.
const NO_MODEL: [&str; 27] = [
    "agents",
    "app",
    "apply",
    "archive",
    "cloud",
    "completion",
    "debug",
    "delete",
    "doctor",
    "exec-server",
    "execpolicy",
    "features",
    "git-credential",
    "help",
    "login",
    "logout",
    "mcp",
    "migrate-nfs-db",
    "migrate-rollouts",
    "plugin",
    "queue",
    "remote-control",
    "responses-api-proxy",
    "sandbox",
    "tcp-tunnel",
    "unarchive",
    "update",
];

/// What a command line starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Surface {
    /// The terminal interface.
    Terminal,
    /// One run for a script: `exec` or `review`.
    Script,
    /// A server for another program, such as an IDE.
    Server,
    /// Nothing that a relay could serve.
    Other,
}

/// A command line of Codex's.
#[derive(Debug, Clone, Default)]
pub struct Invocation {
    arguments: Vec<OsString>,
    command: Option<Surface>,
    /// Each `-c`, with the position of the argument after it.
    overrides: Vec<(String, usize)>,
    /// The key and TOML value of each of [`SETTING_FLAGS`].
    flag_settings: Vec<(&'static str, String)>,
    pub(super) profile: Option<String>,
    pub(super) ignores_user_config: bool,
    /// A flag that sends model requests where a relay cannot follow.
    pub(super) diverting_flag: Option<String>,
}

impl Invocation {
    /// Reads `arguments`, which do not include the program.
    pub fn parse(arguments: Vec<OsString>) -> Self {
        let mut found = Self::default();
        let mut words = (arguments.iter().map(|word| word.to_string_lossy()).zip(1..))
            .take_while(|(word, _)| word != "--");
        while let Some((word, next)) = words.next() {
            if let Some((flag, attached)) = value_flag(&word) {
                let attached = attached.map(|value| (value.to_owned(), next));
                let value =
                    attached.or_else(|| words.next().map(|(value, next)| (value.into(), next)));
                found.read_value(flag, value.unwrap_or_default());
            } else {
                found.read_word(&word);
            }
        }
        drop(words);
        Self { arguments, ..found }
    }

    /// What it starts.
    pub fn surface(&self) -> Surface {
        self.command.unwrap_or(Surface::Terminal)
    }

    /// The arguments as they were given.
    pub fn arguments(&self) -> &[OsString] {
        &self.arguments
    }

    /// The arguments, with `-c key=value` where it outranks any other value for `key`.
    pub(super) fn with_override(&self, key: &str, value: &str) -> Vec<OsString> {
        let rivals = self
            .overrides
            .iter()
            .filter(|(text, _)| replaces_key(split_override(text).0, key));
        let position = rivals.map(|(_, next)| *next).max().unwrap_or(0);
        let (before, after) = self.arguments.split_at(position);
        let added = [
            OsStr::new("-c").to_owned(),
            format!("{key}={}", toml_edit::Value::from(value)).into(),
        ];
        [before, &added, after].concat()
    }

    /// The key and value of each `-c` and flag that takes effect, in ascending order of precedence.
    pub(super) fn overrides(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut effective: Vec<(&str, &str)> = Vec::new();
        for (key, value) in self.overrides.iter().map(|(text, _)| split_override(text)) {
            // A later table replaces an earlier one, and is not merged with it.
            effective.retain(|(earlier_key, _)| !replaces_key(key, earlier_key));
            effective.push((key, value));
        }
        let flags = (self.flag_settings.iter()).map(|(key, value)| (*key, value.as_str()));
        effective.into_iter().chain(flags)
    }

    fn read_value(&mut self, flag: &str, (value, next): (String, usize)) {
        match flag {
            "--config" => self.overrides.push((value, next)),
            "--enable" => self
                .overrides
                .push((format!("features.{value}=true"), next)),
            "--profile" => self.profile = Some(value),
            _ => {
                if let Some((_, key)) = SETTING_FLAGS.iter().find(|(name, _)| *name == flag) {
                    let value = toml_edit::Value::from(value).to_string();
                    self.flag_settings.push((key, value));
                }
            }
        }
    }

    fn read_word(&mut self, word: &str) {
        let flag = word.split('=').next().unwrap_or_default();
        self.command = match (self.command, word) {
            (_, "-h" | "--help" | "-V" | "--version")
            | (
                Some(Surface::Server),
                "daemon"
                | "proxy"
                | "generate-ts"
                | "generate-json-schema"
                | "--print-startup-config"
                | "--startup-oauth",
            ) => Some(Surface::Other),
            (None, "exec" | "e" | "review") => Some(Surface::Script),
            (None, "app-server" | "mcp-server") => Some(Surface::Server),
            (None, "resume" | "fork") => Some(Surface::Terminal),
            (None, _) if NO_MODEL.contains(&word) => Some(Surface::Other),
            (command, _) => command,
        };
        match flag {
            "--ignore-user-config" => self.ignores_user_config = true,
            "--oss" | "--remote" | "--cloud" => self.diverting_flag = Some(flag.to_owned()),
            _ => {}
        }
    }
}

/// The long name of the flag in `word`, and its value if that is in the same word.
fn value_flag(word: &str) -> Option<(&'static str, Option<&str>)> {
    VALUE_FLAGS.into_iter().find_map(|(short, long)| {
        let attached = match word.strip_prefix(long) {
            Some("") => None,
            Some(rest) => Some(rest.strip_prefix('=')?),
            None => match word.strip_prefix(short).filter(|_| !short.is_empty())? {
                "" => None,
                rest => Some(rest.strip_prefix('=').unwrap_or(rest)),
            },
        };
        Some((long, attached))
    })
}

/// Whether an override of `key` replaces `other_key`, which is the same key or one below it.
fn replaces_key(key: &str, other_key: &str) -> bool {
    (other_key.strip_prefix(key)).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn split_override(text: &str) -> (&str, &str) {
    let (key, value) = text.split_once('=').unwrap_or((text, ""));
    (key.trim(), value.trim())
}
