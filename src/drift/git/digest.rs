//! The digest of everything uncommitted that a reviewer could see.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Write;
use std::fs::Metadata;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::thread;

use sha2::{Digest, Sha256};

use super::GitRepository;
use super::command::join_thread;
use super::files::{self, Node, ignore_not_found, map_in_parallel, to_read_error};
use super::line_endings;
use super::nesting::Nesting;
use super::status::{self, Kind, Listed, Scan, Status};
use crate::drift::{CommitId, Contents, ReadError, WorkingTree};
use crate::os::{self, path_from_git};

/// How many entries are read under a link to a directory outside the repository.
const LINKED_ENTRIES_MAX: usize = 1000;

const BUFFER_BYTES: u64 = 128 * 1024;

/// The digest of one path, from either of the two parallel scans.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PathDigest {
    path: Vec<u8>,
    hash: [u8; 32],
    dirty: bool,
}

/// Reads one repository, and those inside it.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    top: &'a GitRepository,
    root: &'a Path,
    nesting: Nesting,
    kinds: &'static [Kind],
}

impl<'a> Reader<'a> {
    pub(super) fn new(top: &'a GitRepository) -> Self {
        Self {
            top,
            root: &top.root,
            nesting: Nesting::default(),
            kinds: &[Kind::Untracked, Kind::Unwatched, Kind::Submodule],
        }
    }

    pub(super) fn without_untracked(self) -> Self {
        let kinds = &[Kind::Unwatched, Kind::Submodule];
        Self { kinds, ..self }
    }

    /// A reader of the repository at `root`, which this one lists as `kind`.
    fn enter(self, root: &'a Path, kind: Kind) -> Result<Self, ReadError> {
        let nesting = self.nesting.enter(root, kind)?;
        Ok(Self {
            root,
            nesting,
            ..self
        })
    }

    pub(super) fn working_tree(&self) -> Result<WorkingTree, ReadError> {
        Ok(self.scan_working_tree()?.0)
    }

    /// The working tree, and the listings that it was read from.
    pub(super) fn scan_working_tree(&self) -> Result<(WorkingTree, Scan), ReadError> {
        // One `git status` would look for untracked files only after checking the tracked ones.
        let (changed, listed) = thread::scope(|scope| {
            let listed = scope.spawn(|| self.digest_listed_paths());
            (self.digest_changed_paths(), join_thread(listed))
        });
        let ((output, mut entries), (listed, listed_entries)) = (changed?, listed?);
        let Status { head, changes } = self.parse_status(&output)?;
        entries.extend(listed_entries);
        let dirty = entries.iter().any(|entry| entry.dirty)
            || line_endings::has_edits(self.root, self.nesting, &changes)?;
        entries.sort_unstable();

        let mut whole = Hasher::default();
        let mut paths = BTreeMap::<String, String>::new();
        for entry in &entries {
            whole.update_field(&entry.path).update_field(entry.hash);
            let name = String::from_utf8_lossy(&entry.path).into_owned();
            *paths.entry(name).or_default() += &encode_hex(&entry.hash[..6]);
        }
        let tree = WorkingTree {
            head,
            dirty,
            contents: Contents::new(encode_hex(&whole.finish()), paths),
        };
        let status = output;
        Ok((tree, Scan { status, listed }))
    }

    fn parse_status<'o>(&self, output: &'o [u8]) -> Result<Status<'o>, ReadError> {
        let mut status = Status::parse(output)?;
        (status.changes).retain(|change| !self.top.is_output(self.root, change.path));
        Ok(status)
    }

    /// The status, and the tracked paths that it lists. Whether they are dirty is decided later.
    fn digest_changed_paths(&self) -> Result<(Vec<u8>, Vec<PathDigest>), ReadError> {
        let output = status::status(self.root, self.nesting)?;
        let changes = self.parse_status(&output)?.changes;
        let entries = map_in_parallel(&changes, |change| {
            let mut hasher = Hasher::default();
            hasher.update_field(change.state);
            // The other scan reads every submodule.
            if !change.is_submodule() {
                let path = self.root.join(path_from_git(change.path));
                self.hash(&path, &Node::at(&path)?, Kind::Tracked, &mut hasher)?;
            }
            Ok(hasher.into_path_digest(change.path, false))
        })?;
        Ok((output, entries))
    }

    /// Untracked paths, and the tracked ones that `git status` does not inspect.
    fn digest_listed_paths(&self) -> Result<(Vec<Listed>, Vec<PathDigest>), ReadError> {
        let mut listed = status::list(self.root, self.kinds)?;
        listed.retain(|listed| !self.top.is_output(self.root, &listed.path));
        let entries = map_in_parallel(&listed, |listed| {
            let path = self.root.join(path_from_git(&listed.path));
            let node = Node::at(&path)?;
            // A sparse checkout may leave out any number of files.
            if matches!(node, Node::Absent) {
                return Ok(None);
            }
            let mut hasher = Hasher::default();
            let dirty_inside = self.hash(&path, &node, listed.kind, &mut hasher)?;
            // A pipeline such as `review | tee notes` creates its file before anything is written.
            let is_empty = matches!(&node, Node::File(metadata) if metadata.len() == 0);
            let dirty = dirty_inside || listed.kind == Kind::Untracked && !is_empty;
            Ok(Some(hasher.into_path_digest(&listed.path, dirty)))
        })?;
        Ok((listed, entries.into_iter().flatten().collect()))
    }

    /// Hashes the node at `path`, and returns whether it is a dirty repository.
    fn hash(
        &self,
        path: &Path,
        node: &Node,
        kind: Kind,
        hasher: &mut Hasher,
    ) -> Result<bool, ReadError> {
        match node {
            Node::Repository => {
                let tree = self.enter(path, kind)?.working_tree()?;
                let head = tree.head.as_ref().map_or("", CommitId::as_str);
                hasher.update_field("repository").update_field(head);
                hasher.update_field(tree.contents.digest());
                return Ok(tree.dirty);
            }
            Node::Link => {
                hasher.hash_node(path, node)?;
                self.hash_destination(path, hasher)?;
            }
            _ => hasher.hash_node(path, node)?,
        }
        Ok(false)
    }

    fn hash_destination(&self, link: &Path, hasher: &mut Hasher) -> Result<(), ReadError> {
        let destination =
            ignore_not_found(dunce::canonicalize(link)).map_err(to_read_error(link))?;
        let Some(destination) = destination else {
            return Ok(());
        };
        let node = Node::at(&destination)?;
        let mut name = destination.clone();
        if let Ok(relative_path) = destination.strip_prefix(&self.top.root) {
            name.clone_from(&self.top.pinned_root);
            name.extend(relative_path);
        }
        hasher.update_field(name.as_os_str().as_encoded_bytes());
        hasher.hash_node(&destination, &node)?;
        // Within the repository git decides what counts, ignore rules included.
        let overlaps = destination.starts_with(self.root) || self.root.starts_with(&destination);
        if matches!(node, Node::Directory | Node::Repository) && !overlaps {
            hasher.hash_directory(&destination)?;
        }
        Ok(())
    }
}

/// SHA-256 over unambiguously delimited fields.
#[derive(Default)]
pub(super) struct Hasher(Sha256);

impl Hasher {
    pub(super) fn update_field(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        self.0.update((bytes.len() as u64).to_le_bytes());
        self.0.update(bytes);
        self
    }

    /// Hashes one node, without following links.
    fn hash_node(&mut self, path: &Path, node: &Node) -> Result<(), ReadError> {
        match node {
            Node::Absent => self.update_field("absent"),
            Node::Directory | Node::Repository => self.update_field("directory"),
            Node::Special => self.update_field("special"),
            Node::Link => {
                let text = ignore_not_found(path.read_link()).map_err(to_read_error(path))?;
                let text = text.unwrap_or_default().into_os_string();
                self.update_field("link")
                    .update_field(text.as_encoded_bytes())
            }
            Node::File(metadata) => {
                let content = hash_content(path, metadata).map_err(to_read_error(path))?;
                let mode = os::mode(metadata).to_le_bytes();
                self.update_field("file")
                    .update_field(mode)
                    .update_field(content)
            }
        };
        Ok(())
    }

    /// Hashes the first entries under `top`, breadth first and by name.
    fn hash_directory(&mut self, top: &Path) -> Result<(), ReadError> {
        let mut directories = VecDeque::from([top.to_owned()]);
        let mut left = LINKED_ENTRIES_MAX;
        while let Some(directory) = directories.pop_front().filter(|_| left > 0) {
            let mut names =
                files::list_entry_names(&directory).map_err(to_read_error(&directory))?;
            names.retain(|name| name != ".git");
            for name in names.iter().take(left) {
                let path = directory.join(name);
                let node = Node::at(&path)?;
                self.update_field(path.as_os_str().as_encoded_bytes());
                self.hash_node(&path, &node)?;
                if matches!(node, Node::Directory | Node::Repository) {
                    directories.push_back(path);
                }
            }
            left = left.saturating_sub(names.len());
        }
        Ok(())
    }

    fn into_path_digest(self, path: &[u8], dirty: bool) -> PathDigest {
        let (path, hash) = (path.to_owned(), self.finish());
        PathDigest { path, hash, dirty }
    }

    pub(super) fn finish(self) -> [u8; 32] {
        self.0.finalize().into()
    }
}

/// The hash of a file's bytes, or zeros if it was deleted concurrently.
fn hash_content(path: &Path, metadata: &Metadata) -> io::Result<[u8; 32]> {
    let Some(file) = files::open(path, metadata)? else {
        return Ok([0; 32]);
    };
    let capacity = usize::try_from(metadata.len().min(BUFFER_BYTES)).map_err(io::Error::other)?;
    let mut reader = BufReader::with_capacity(capacity, file);
    let mut hash = Sha256::new();
    loop {
        let chunk = reader.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok(hash.finalize().into());
        }
        hash.update(chunk);
        reader.consume(length);
    }
}

pub(super) fn encode_hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        // Writing to a string cannot fail.
        let _ = write!(text, "{byte:02x}");
        text
    })
}
