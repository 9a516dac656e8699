//! The git settings of a snapshot: those that decide what git shows, and no others.
//!
//! An allowlist, because tokens and passwords appear under too many keys for a denylist.

use std::path::Path;

use super::command::Git;
use crate::drift::ReadError;

/// Each section, with the keys that are copied from it and from its subsections.
const COPIED_KEYS: [(&str, &[&str]); 8] = [
    (
        "core",
        &[
            "abbrev",
            "attributesfile",
            "autocrlf",
            "checkroundtripencoding",
            "eol",
            "excludesfile",
            "filemode",
            "ignorecase",
            "longpaths",
            "precomposeunicode",
            "quotepath",
            "sparsecheckout",
            "sparsecheckoutcone",
            "symlinks",
            "whitespace",
        ],
    ),
    (
        "diff",
        &[
            "algorithm",
            "binary",
            "context",
            "ignoresubmodules",
            "mnemonicprefix",
            "noprefix",
            "renamelimit",
            "renames",
            "submodule",
            "textconv",
            "xfuncname",
        ],
    ),
    ("filter", &["clean", "process", "required", "smudge"]),
    ("branch", &["merge", "remote"]),
    ("remote", &["fetch"]),
    ("submodule", &["active", "ignore"]),
    ("status", &["renames", "showuntrackedfiles"]),
    ("index", &["sparse"]),
];

/// Nothing done in the copy may run the user's hooks or start work in the background. The index
/// describes the original files, which share only their size and time with the copies.
const ADDED_SETTINGS: &str = "[core]\nhooksPath = .git/no-hooks\nfsmonitor =\nuntrackedCache = false\n\
    checkStat = minimal\ntrustctime = false\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";

/// The text of a settings file for a copy of the repository at `root`. Global settings are taken
/// too, because an `includeIf` that matched the original's path will not match the copy's.
pub(super) fn build_snapshot_settings(root: &Path) -> Result<Vec<u8>, ReadError> {
    let listing = Git::new(root, "config").args(["--list", "--show-scope", "-z"]);
    let listing = listing.output()?;
    let fields: Vec<_> = listing.split(|byte| *byte == 0).collect();
    let scoped = fields.as_chunks().0.iter();
    let settings = scoped
        .filter(|[scope, _]| *scope != b"command")
        .filter_map(|[_, setting]| Setting::parse(setting));
    let mut text = Vec::new();
    for setting in settings.filter(Setting::is_needed) {
        setting.write(root, &mut text);
    }
    text.extend(ADDED_SETTINGS.as_bytes());
    Ok(text)
}

struct Setting<'a> {
    section: &'a str,
    subsection: Option<&'a [u8]>,
    key: &'a str,
    value: Option<&'a [u8]>,
}

impl<'a> Setting<'a> {
    fn parse(record: &'a [u8]) -> Option<Self> {
        let mut parts = record.splitn(2, |byte| *byte == b'\n');
        let name = parts.next()?;
        let (first, last) = memchr::memchr(b'.', name).zip(memchr::memrchr(b'.', name))?;
        Some(Self {
            section: str::from_utf8(&name[..first]).ok()?,
            subsection: name.get(first + 1..last),
            key: str::from_utf8(&name[last + 1..]).ok()?,
            value: parts.next(),
        })
    }

    fn is_needed(&self) -> bool {
        // A URL can stand wherever a remote's name can. No name has a colon.
        let remote = match (self.section, self.key) {
            ("branch", "remote") => self.value,
            ("remote", _) => self.subsection,
            _ => None,
        };
        let is_listed = |(section, keys): &(&str, &[&str])| {
            *section == self.section && keys.contains(&self.key)
        };
        COPIED_KEYS.iter().any(is_listed) && !remote.is_some_and(|name| name.contains(&b':'))
    }

    fn write(&self, root: &Path, text: &mut Vec<u8>) {
        text.push(b'[');
        text.extend(self.section.as_bytes());
        if let Some(subsection) = self.subsection {
            text.push(b' ');
            quote(subsection, text);
        }
        text.extend(b"]\n");
        text.extend(self.key.as_bytes());
        if let Some(value) = self.value {
            text.push(b'=');
            quote(&self.wrap_command(root, value), text);
        }
        text.push(b'\n');
    }

    /// Returns `value`, wrapped to run in the original at `root` if it is a command. A filter's
    /// keys and programs are often in `.git` or in an ignored path, and neither is copied.
    fn wrap_command(&self, root: &Path, value: &[u8]) -> Vec<u8> {
        let mut cd = b"cd '".to_vec();
        for &byte in root.as_os_str().as_encoded_bytes() {
            match byte {
                b'\'' => cd.extend(br"'\''"),
                // In these two, git replaces `%f` with the file's name.
                b'%' if matches!(self.key, "clean" | "smudge") => cd.extend(b"%%"),
                _ => cd.push(byte),
            }
        }
        cd.extend(b"' || exit\n");
        match self.key {
            _ if value.is_empty() => Vec::new(),
            "clean" | "smudge" | "process" => [&cd, value].concat(),
            // Git appends a path, which may be relative to the copy.
            "textconv" => {
                let anchor = br#"case $1 in /*|?:*) ;; *) set -- "$PWD/$1";; esac; "#;
                [anchor.as_slice(), &cd, value].concat()
            }
            _ => value.to_vec(),
        }
    }
}

fn quote(value: &[u8], text: &mut Vec<u8>) {
    text.push(b'"');
    for &byte in value {
        match byte {
            b'"' | b'\\' => text.extend([b'\\', byte]),
            b'\n' => text.extend(b"\\n"),
            _ => text.push(byte),
        }
    }
    text.push(b'"');
}
