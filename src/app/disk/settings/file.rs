//! The settings file, read and edited without disturbing what the user wrote.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::{fs, mem};

use toml::de::DeTable;
use toml_edit::{DocumentMut, Item, Table, TomlError, Value};

use super::Settings;
use super::reader::is_same_key;
use crate::app::disk::Dirs;
use crate::app::text::{NotText, decode};
use crate::os::replace_file;

const MAX_BYTES: u64 = 256 * 1024;

/// Why the settings file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    /// It could not be read or written.
    #[error("cannot use {}: {cause}; it must be a file that you can read and write", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The cause.
        cause: io::Error,
    },
    /// It is over the size limit.
    #[error("{} is larger than {} KiB; shorten it", .0.display(), MAX_BYTES / 1024)]
    TooLarge(PathBuf),
    /// It is not text.
    #[error("cannot use {}: {NotText}", .0.display())]
    NotText(PathBuf),
    /// It is not TOML.
    #[error("{} is not valid TOML at line {line} ({cause}); correct that line", path.display())]
    Syntax {
        /// The file.
        path: PathBuf,
        /// The line of the first mistake.
        line: usize,
        /// The mistake. It does not quote the line, which may hold a secret.
        cause: String,
    },
}

/// The contents of `config.toml`.
#[derive(Debug, Default)]
pub struct SettingsFile {
    path: PathBuf,
    document: DocumentMut,
}

impl SettingsFile {
    /// Reads the user's file. A missing one is empty.
    pub fn open(dirs: &Dirs) -> Result<Self, SettingsError> {
        match Self::salvage(dirs) {
            (file, None) => Ok(file),
            (_, Some(error)) => Err(error),
        }
    }

    /// What can be read of the user's file, and why that is not all of it. Saving it would lose the rest.
    pub(super) fn salvage(dirs: &Dirs) -> (Self, Option<SettingsError>) {
        let path = dirs.settings_file();
        let (document, error) = match read(&path) {
            Ok(text) => match text.parse() {
                Ok(document) => (document, None),
                Err(error) => (
                    recover_settings(&text),
                    Some(syntax_error(&path, &text, &error)),
                ),
            },
            Err(error) => (DocumentMut::new(), Some(error)),
        };
        (Self { path, document }, error)
    }

    /// Where the file is, or would be.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Sets `key`, and keeps its comment. The error says what is wrong with a value that is no use.
    pub fn set(&mut self, key: &str, mut value: Value) -> Result<(), String> {
        let written = self.entries().find(|(name, _)| is_same_key(name, key));
        let written = written.map_or(key, |(name, _)| name).to_owned();
        if let Some(old) = self.document.get_mut(&written).and_then(Item::as_value_mut) {
            *value.decor_mut() = mem::take(old.decor_mut());
        }
        self.document[&written] = Item::Value(value);
        let mut origins = Settings::resolve(self, &|_| None).origins.into_iter();
        let problem = origins
            .find(|origin| origin.key == key)
            .and_then(|it| it.problem);
        problem.map_or(Ok(()), Err)
    }

    /// Writes the file, atomically and as UTF-8.
    pub fn save(&self) -> Result<(), SettingsError> {
        self.write().map_err(|cause| SettingsError::Io {
            path: self.path.clone(),
            cause,
        })
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&str, &Item)> {
        self.document.iter()
    }

    fn write(&self) -> io::Result<()> {
        // The file is often a link into a repository of dotfiles, which must stay a link.
        let target = fs::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone());
        replace_file(&target, |file| {
            file.write_all(self.document.to_string().as_bytes())?;
            if let Ok(old) = fs::metadata(&target) {
                file.set_permissions(old.permissions())?;
            }
            file.sync_all()
        })
    }
}

fn read(path: &Path) -> Result<String, SettingsError> {
    let unusable = |cause| SettingsError::Io {
        path: path.to_owned(),
        cause,
    };
    let mut bytes = Vec::new();
    match fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 > MAX_BYTES => Err(SettingsError::TooLarge(path.to_owned())),
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(unusable(cause)),
        _ => match decode(&bytes) {
            Ok(text) => Ok(text.into_owned()),
            Err(NotText) => Err(SettingsError::NotText(path.to_owned())),
        },
    }
}

/// The top-level settings that the parser's error recovery finds in invalid `text`.
///
/// A value that is itself invalid is omitted: a repaired `state_dir` could name any directory.
fn recover_settings(text: &str) -> DocumentMut {
    let (table, _) = DeTable::parse_recoverable(text);
    let entries = table.get_ref().iter().filter_map(|(key, value)| {
        let value: Value = text.get(value.span())?.parse().ok()?;
        Some((key.get_ref().as_ref(), value))
    });
    entries.collect::<Table>().into()
}

fn syntax_error(path: &Path, text: &str, error: &TomlError) -> SettingsError {
    let before = text.bytes().take(error.span().map_or(0, |span| span.start));
    SettingsError::Syntax {
        path: path.to_owned(),
        line: 1 + before.filter(|byte| *byte == b'\n').count(),
        cause: error.message().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::recover_settings;

    #[test]
    fn settings_before_and_after_a_syntax_error_are_recovered() {
        for invalid_line in [
            "patience = = 2",
            "patience = 2h",
            "patience = \"2h",
            "patience =",
            "= 2",
            "log = true\nlog = true",
            "notify = ['a' 'b']",
        ] {
            let text = format!("max_attempts = 0\n{invalid_line}\nstate_dir = '/state' # mine\n");
            let document = recover_settings(&text);
            assert_eq!(document["max_attempts"].as_integer(), Some(0), "{text}");
            assert_eq!(document["state_dir"].as_str(), Some("/state"), "{text}");
        }
    }

    #[test]
    fn an_invalid_value_is_not_repaired() {
        for text in ["state_dir = \"/state # mine", r#"state_dir = "C:\Users""#] {
            assert!(!recover_settings(text).contains_key("state_dir"), "{text}");
        }
    }
}
