//! The git attributes that a review depends on.

use std::collections::{BTreeSet, HashMap};
use std::{fs, io};

use super::GitRepository;
use super::command::Git;
use super::files::{create_temporary_directory, temporary_file_error};
use super::objects::ObjectReader;
use super::status::{malformed_output_error, split_records};
use crate::drift::{CommitId, ReadError};
use crate::os::path_from_git;

pub(super) const ATTRIBUTES_FILE: &[u8] = b".gitattributes";

/// Git ignores a larger attributes file too.
const FILE_BYTES_MAX: u64 = 100 * 1024 * 1024;

/// The attributes of one path.
#[derive(Clone, Copy, Default)]
pub(super) struct Attributes {
    /// `linguist-generated` is set, or `diff` is unset.
    pub(super) is_excluded: bool,
    /// `filter` is `lfs`.
    pub(super) is_lfs: bool,
    /// `filter`, `ident` or `working-tree-encoding` makes the blob differ from the file.
    pub(super) is_converted: bool,
    /// Whether `git add` replaces CRLF with LF. `None` leaves that to `core.autocrlf`.
    pub(super) normalizes_line_endings: Option<bool>,
}

/// Attributes by path.
#[derive(Default)]
pub(super) struct AttributeMap(HashMap<Vec<u8>, Attributes>);

impl AttributeMap {
    /// The attributes that the `.gitattributes` files of `commit` alone give to `paths`.
    pub(super) fn read_from_commit(
        objects: &mut ObjectReader<'_>,
        commit: &CommitId,
        paths: &BTreeSet<&[u8]>,
    ) -> Result<Self, ReadError> {
        let directories = paths.iter().flat_map(|path| {
            let parents = memchr::memchr_iter(b'/', path).map(|index| &path[..=index]);
            parents.chain([b"".as_slice()])
        });
        let mut files = Vec::new();
        for directory in directories.collect::<BTreeSet<_>>() {
            let path = [directory, ATTRIBUTES_FILE].concat();
            let name = [commit.as_str().as_bytes(), b":", &path].concat();
            if !name.contains(&b'\n')
                && let Some(blob) = objects.read_blob(&name, FILE_BYTES_MAX)?
                && blob.is_complete()
            {
                files.push((path_from_git(&path), blob.bytes));
            }
        }
        if files.is_empty() {
            return Ok(Self::default());
        }
        // `check-attr --source` needs git 2.40, and would also read `.git/info/attributes`.
        let directory = create_temporary_directory()?;
        let root = directory.path();
        let write_repository = || -> io::Result<()> {
            fs::create_dir_all(root.join(".git/objects"))?;
            fs::create_dir_all(root.join(".git/refs"))?;
            fs::write(root.join(".git/HEAD"), "ref: refs/heads/main\n")?;
            files.iter().try_for_each(|(path, bytes)| {
                let path = root.join(path);
                fs::create_dir_all(path.parent().unwrap_or(root))?;
                fs::write(path, bytes)
            })
        };
        write_repository().map_err(temporary_file_error)?;
        let git = Git::new(root, "check-attr").env("GIT_ATTR_NOSYSTEM", "1");
        Self::query(
            git.clear_settings(["core.attributesFile"].into_iter()),
            paths,
        )
    }

    /// The attributes that git applies to `paths` in the working tree.
    pub(super) fn read_from_working_tree(
        repository: &GitRepository,
        paths: &BTreeSet<&[u8]>,
    ) -> Result<Self, ReadError> {
        if paths.is_empty() {
            return Ok(Self::default());
        }
        Self::query(repository.git("check-attr"), paths)
    }

    pub(super) fn get(&self, path: &[u8]) -> Attributes {
        self.0.get(path).copied().unwrap_or_default()
    }

    fn query(git: Git, paths: &BTreeSet<&[u8]>) -> Result<Self, ReadError> {
        let input: Vec<_> = paths.iter().flat_map(|path| [*path, b"\0"]).collect();
        let git = git.args(["--all", "--stdin", "-z"]);
        let output = git.output_with_input(&input.concat())?;
        let fields = split_records(&output).ok_or_else(|| malformed_output_error("check-attr"))?;
        let mut map = HashMap::<_, Attributes>::new();
        for &[path, name, value] in fields.collect::<Vec<_>>().as_chunks().0 {
            let attributes = map.entry(path.to_owned()).or_default();
            match (name, value) {
                (b"linguist-generated", b"set" | b"true") | (b"diff", b"unset") => {
                    attributes.is_excluded = true;
                }
                (b"text" | b"crlf", _) => {
                    attributes.normalizes_line_endings = Some(value != b"unset");
                }
                (_, b"unset") => {}
                (b"eol", _) => _ = attributes.normalizes_line_endings.get_or_insert(true),
                (b"filter" | b"ident" | b"working-tree-encoding", _) => {
                    attributes.is_converted = true;
                    attributes.is_lfs |= value == b"lfs";
                }
                _ => {}
            }
        }
        Ok(Self(map))
    }
}
