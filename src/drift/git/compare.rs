//! Reads the two versions of one file, and turns them into a diff or the reason for none.

use std::collections::BTreeSet;

use super::GitRepository;
use super::attributes::{ATTRIBUTES_FILE, AttributeMap};
use super::content::{Content, Text};
use super::delta::{Delta, Entry};
use super::files::{self, Node, create_temporary_directory, to_read_error};
use super::objects::{Blob, ObjectReader};
use super::patch::format_patch;
use crate::drift::{CommitId, FileContent, ReadError};
use crate::os::path_from_git;

/// The largest file that is compared with another version, unless `bytes_max` is larger.
const COMPARED_BYTES_MAX: u64 = 32 * 1024 * 1024;

/// Keeps a file's line count within what the diff algorithm accepts.
const LOADED_BYTES_MAX: u64 = 1024 * 1024 * 1024;

/// The result of comparing two versions of a file.
pub(super) enum Comparison {
    /// They differ only in what `git add` converts, such as line endings.
    Unchanged,
    Changed(FileContent),
    /// The diff would exceed `bytes_max`. The value is its approximate size.
    TooLarge(u64),
}

/// Compares the files of one repository.
pub(super) struct Comparer<'a> {
    repository: &'a GitRepository,
    objects: ObjectReader<'a>,
    /// The repository's path from the top one, with a trailing `/` unless it is empty.
    prefix: &'a [u8],
    bytes_max: u64,
    base_attributes: AttributeMap,
    working_tree_attributes: AttributeMap,
    changes_attributes: bool,
    /// `core.autocrlf`, once it has been read.
    autocrlf: Option<bool>,
}

impl<'a> Comparer<'a> {
    /// Prepares to compare `deltas`, which are those of a change that starts from `base`.
    pub(super) fn new<'d>(
        repository: &'a GitRepository,
        prefix: &'a [u8],
        base: Option<&CommitId>,
        deltas: impl Iterator<Item = &'d Delta>,
        bytes_max: u64,
    ) -> Result<Self, ReadError> {
        let entries = deltas.flat_map(|delta| delta.old.iter().chain(&delta.new));
        let (mut paths, mut working_tree_paths) = (BTreeSet::new(), BTreeSet::new());
        for entry in entries {
            paths.insert(entry.path.as_slice());
            working_tree_paths.extend(entry.object_id.is_none().then_some(entry.path.as_slice()));
        }
        let mut objects = ObjectReader::new(repository);
        Ok(Self {
            base_attributes: match base {
                Some(base) => AttributeMap::read_from_commit(&mut objects, base, &paths)?,
                None => AttributeMap::default(),
            },
            working_tree_attributes: AttributeMap::read_from_working_tree(
                repository,
                &working_tree_paths,
            )?,
            changes_attributes: paths.iter().any(|path| path.ends_with(ATTRIBUTES_FILE)),
            repository,
            objects,
            prefix,
            bytes_max,
            autocrlf: None,
        })
    }

    /// Whether the base's attributes exclude `path`.
    pub(super) fn is_excluded(&self, path: &[u8]) -> bool {
        self.base_attributes.get(path).is_excluded
    }

    /// Compares the two sides of `delta`. `header_lines` are extra lines for the diff's header.
    pub(super) fn compare(
        &mut self,
        delta: &Delta,
        header_lines: Vec<String>,
    ) -> Result<Comparison, ReadError> {
        let both = delta.old.as_ref().zip(delta.new.as_ref());
        if both.is_some_and(|(old, new)| old.object_id == new.object_id) {
            return Ok(self.format_header(delta, &header_lines));
        }
        // UTF-16 takes up to twice the size of its diff.
        let certain_overflow = self.bytes_max.saturating_mul(2);
        let load_max = match both {
            Some(_) => certain_overflow.max(COMPARED_BYTES_MAX),
            None => certain_overflow,
        };
        let load_max = load_max.min(LOADED_BYTES_MAX);
        let old = self.load_entry(delta.old.as_ref(), load_max)?;
        let new = self.load_entry(delta.new.as_ref(), load_max)?;
        let (Some(old), Some(mut new)) = (old, new) else {
            return Ok(create_unavailable_comparison(
                "its content is not in this clone",
            ));
        };
        let is_complete = old.is_complete() && new.is_complete();
        if is_complete && old.bytes != new.bytes {
            new = self.convert_like_git(delta)?.unwrap_or(new);
        }
        if is_complete && old.bytes == new.bytes {
            return Ok(self.format_header(delta, &header_lines));
        }

        let (size_difference, size_max) = (old.size.abs_diff(new.size), old.size.max(new.size));
        let (old, new) = (Content::classify(old.bytes), Content::classify(new.bytes));
        let (old, new) = match (old, new) {
            (_, Content::Text(new)) if new.is_lfs_pointer() => {
                return Ok(if self.base_attributes.get(delta.new_path()).is_lfs {
                    Comparison::Changed(FileContent::Excluded)
                } else {
                    create_unavailable_comparison("the change stores its content in Git LFS")
                });
            }
            (Content::Text(old), Content::Text(new)) => (Some(old), new),
            (_, Content::Text(new)) if delta.new.is_some() => (None, new),
            (_, Content::BinaryScript) => {
                return Ok(create_unavailable_comparison(
                    "it is a script with binary data",
                ));
            }
            (Content::Text(old), _) if !old.bytes.is_empty() && !old.is_lfs_pointer() => {
                return Ok(create_unavailable_comparison(
                    "it was text, and is now binary",
                ));
            }
            _ => return Ok(Comparison::Changed(FileContent::Binary)),
        };
        if size_difference > certain_overflow && old.is_some() {
            Ok(Comparison::TooLarge(size_difference))
        } else if is_complete {
            self.compare_text(delta, header_lines, old, new)
        } else {
            Ok(Comparison::Changed(FileContent::Unavailable(format!(
                "it is too large to compare; raise --max-diff-size to {}, or pass --exclude",
                size_max.div_ceil(2)
            ))))
        }
    }

    /// `old` is `None` if that version is binary.
    fn compare_text(
        &mut self,
        delta: &Delta,
        mut header_lines: Vec<String>,
        old: Option<Text>,
        mut new: Text,
    ) -> Result<Comparison, ReadError> {
        header_lines.extend(old.is_none().then(|| "old content binary".to_owned()));
        let old = old.unwrap_or_default();
        if new.has_crlf() && !old.has_crlf() && self.normalizes_line_endings(delta)? {
            new.normalize_line_endings();
        }
        if old.encoding != new.encoding {
            for (side, entry, text) in [("old", &delta.old, &old), ("new", &delta.new, &new)] {
                let encoding = text.encoding.unwrap_or("UTF-8");
                header_lines.extend(
                    entry
                        .as_ref()
                        .map(|_| format!("{side} encoding {encoding}")),
                );
            }
        }
        let is_same_text = old.bytes == new.bytes && old.encoding == new.encoding;
        Ok(if is_same_text && is_unstaged_edit(delta) {
            Comparison::Unchanged
        } else {
            let patch = format_patch(delta, self.prefix, &header_lines, (&old.bytes, &new.bytes));
            Comparison::Changed(FileContent::Text(patch))
        })
    }

    /// The result for two versions with the same content.
    fn format_header(&self, delta: &Delta, header_lines: &[String]) -> Comparison {
        if is_unstaged_edit(delta) {
            return Comparison::Unchanged;
        }
        let patch = format_patch(delta, self.prefix, header_lines, (b"", b""));
        Comparison::Changed(FileContent::Text(patch))
    }

    /// The content of `entry`, which is empty if that is `None`. `None` if the object is missing.
    fn load_entry(
        &mut self,
        entry: Option<&Entry>,
        bytes_max: u64,
    ) -> Result<Option<Blob>, ReadError> {
        let Some(entry) = entry else {
            return Ok(Some(Blob::default()));
        };
        match &entry.object_id {
            Some(id) if entry.is_submodule() => {
                let line = format!("Subproject commit {id}\n");
                Ok(Some(Blob::from_bytes(line.into_bytes())))
            }
            Some(id) => self.objects.read_blob(id.as_bytes(), bytes_max),
            None => self.load_file(&entry.path, bytes_max).map(Some),
        }
    }

    fn load_file(&self, path: &[u8], bytes_max: u64) -> Result<Blob, ReadError> {
        let path = self.repository.root.join(path_from_git(path));
        let blob = match Node::at(&path)? {
            // The link's destination may be outside the repository, so it is never read.
            Node::Link => path.read_link().map(|destination| {
                Blob::from_bytes(destination.into_os_string().into_encoded_bytes())
            }),
            Node::File(metadata) => files::open(&path, &metadata).and_then(|file| match file {
                Some(file) => Blob::read(file, metadata.len(), bytes_max),
                None => Ok(Blob::default()),
            }),
            _ => Ok(Blob::default()),
        };
        blob.map_err(to_read_error(&path))
    }

    /// The blob that `git add` would store for the new side of `delta`, if an attribute converts
    /// it. An attribute that the change itself may have added is not applied.
    fn convert_like_git(&self, delta: &Delta) -> Result<Option<Blob>, ReadError> {
        let path = delta.new_path();
        if !is_working_tree_file(delta)
            || !self.working_tree_attributes.get(path).is_converted
            || self.changes_attributes && !self.base_attributes.get(path).is_converted
        {
            return Ok(None);
        }
        let directory = create_temporary_directory()?;
        let repository = self.repository;
        let git = |command| {
            repository
                .git(command)
                .env("GIT_OBJECT_DIRECTORY", directory.path())
        };
        let write = git("hash-object").args(["-w", "--"]);
        let write = write.args([path_from_git(path)]);
        let id = repository
            .nesting
            .restrict_untrusted(&repository.root, write)?
            .read_line()?;
        let read = git("cat-file").args(["blob", &String::from_utf8_lossy(&id)]);
        Ok(Some(Blob::from_bytes(read.output()?)))
    }

    fn normalizes_line_endings(&mut self, delta: &Delta) -> Result<bool, ReadError> {
        if !is_working_tree_file(delta) {
            return Ok(false);
        }
        let attributes = self.working_tree_attributes.get(delta.new_path());
        if let Some(normalizes) = attributes.normalizes_line_endings.or(self.autocrlf) {
            return Ok(normalizes);
        }
        let query = ["--type=bool-or-str", "--get", "core.autocrlf"];
        let value = self
            .repository
            .git("config")
            .args(query)
            .read_optional_output()?;
        Ok(*self
            .autocrlf
            .insert(value.is_some_and(|value| value != "false")))
    }
}

fn is_working_tree_file(delta: &Delta) -> bool {
    let new = delta.new.as_ref();
    new.is_some_and(|entry| entry.object_id.is_none() && entry.is_regular_file())
}

/// Whether `delta` is a working-tree file that keeps its mode, so that only content can differ.
fn is_unstaged_edit(delta: &Delta) -> bool {
    let both = delta.old.as_ref().zip(delta.new.as_ref());
    both.is_some_and(|(old, new)| new.object_id.is_none() && old.mode == new.mode)
}

fn create_unavailable_comparison(reason: &str) -> Comparison {
    let reason = format!("{reason}; review it yourself, and pass --exclude");
    Comparison::Changed(FileContent::Unavailable(reason))
}
