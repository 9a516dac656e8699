//! Parses git's status and listing output. Public only so that it can be fuzzed.

use std::io::{self, BufRead};
use std::path::Path;

use super::command::Git;
use super::nesting::Nesting;
use crate::drift::{CommitId, ReadError};

/// The output of `git status --porcelain=v2 -z --branch --no-renames`.
#[derive(Debug, PartialEq, Eq)]
pub struct Status<'a> {
    /// HEAD, unless there is no commit yet.
    pub head: Option<CommitId>,
    /// The paths that differ between HEAD, the index and the working tree.
    pub changes: Vec<Change<'a>>,
}

/// One record of a status.
#[derive(Debug, PartialEq, Eq)]
pub struct Change<'a> {
    /// Everything before the path: the kind of change, modes and object ids.
    pub state: &'a [u8],
    /// The path from the root, as raw bytes.
    pub path: &'a [u8],
}

/// One record of `git ls-files -z -v --stage --others`.
#[derive(Debug, PartialEq, Eq)]
pub struct Listed {
    /// The path's state in the index.
    pub kind: Kind,
    /// The path from the root, as raw bytes.
    pub path: Vec<u8>,
}

/// What git listed in one reading of a working tree.
#[derive(Debug)]
pub(super) struct Scan {
    /// The output that [`Status::parse`] reads.
    pub(super) status: Vec<u8>,
    pub(super) listed: Vec<Listed>,
}

/// A path's state in the index.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A file whose changes status reports.
    Tracked,
    /// A file marked assume-unchanged or skip-worktree, whose changes status hides.
    Unwatched,
    /// A submodule.
    Submodule,
    /// Neither in the index nor ignored.
    Untracked,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 4] = [
        Self::Tracked,
        Self::Unwatched,
        Self::Submodule,
        Self::Untracked,
    ];
}

const SUBMODULE_MODE: &[u8] = b"160000";

impl<'a> Status<'a> {
    /// Rejects output that is truncated or contains a record of an unknown kind.
    pub fn parse(output: &'a [u8]) -> Result<Self, ReadError> {
        Self::read(output).ok_or_else(|| malformed_output_error("status"))
    }

    fn read(output: &'a [u8]) -> Option<Self> {
        let (mut head, mut changes) = (None, Vec::new());
        for record in split_records(output)? {
            let fields = match record {
                [b'1', b' ', ..] => 8,
                [b'u', b' ', ..] => 10,
                [b'#', b' ', header @ ..] => {
                    head = header.strip_prefix(b"branch.oid ").or(head);
                    continue;
                }
                _ => return None,
            };
            let end = memchr::memchr_iter(b' ', record).nth(fields - 1)?;
            let (state, path) = (&record[..end], validate_relative_path(&record[end + 1..])?);
            changes.push(Change { state, path });
        }
        let head = match head? {
            b"(initial)" => None,
            id => Some(CommitId::parse(str::from_utf8(id).ok()?)?),
        };
        Some(Self { head, changes })
    }
}

impl Change<'_> {
    /// Whether the index holds this path as a submodule, outside a conflict.
    pub(super) fn is_submodule(&self) -> bool {
        let index_mode = self.state.split(|byte| *byte == b' ').nth(4);
        self.state.starts_with(b"1") && index_mode == Some(SUBMODULE_MODE)
    }
}

impl Listed {
    /// The records whose kind is in `kinds`, or `None` if one is truncated or of an unknown kind.
    ///
    /// Nearly all of a listing is clean files, so it is filtered while streaming.
    pub fn sift(output: &mut dyn BufRead, kinds: &[Kind]) -> io::Result<Option<Vec<Self>>> {
        let (mut record, mut listed) = (Vec::new(), Vec::new());
        while output.read_until(0, &mut record)? > 0 {
            let Some((kind, path)) = record.strip_suffix(b"\0").and_then(Self::read) else {
                return Ok(None);
            };
            if kinds.contains(&kind) {
                let Some(path) = validate_relative_path(path).map(<[u8]>::to_vec) else {
                    return Ok(None);
                };
                listed.push(Self { kind, path });
            }
            record.clear();
        }
        Ok(Some(listed))
    }

    fn read(record: &[u8]) -> Option<(Kind, &[u8])> {
        Some(match record {
            // A nested repository is listed as a directory.
            [b'?', b' ', path @ ..] => (Kind::Untracked, path.strip_suffix(b"/").unwrap_or(path)),
            [tag, b' ', entry @ ..] => {
                let kind = match tag {
                    _ if entry.starts_with(SUBMODULE_MODE) => Kind::Submodule,
                    b'H' | b'M' => Kind::Tracked,
                    b'h' | b'm' | b'S' | b's' => Kind::Unwatched,
                    _ => return None,
                };
                (kind, &entry[memchr::memchr(b'\t', entry)? + 1..])
            }
            _ => return None,
        })
    }
}

/// The output that [`Status::parse`] reads.
///
/// It leaves out untracked files and the inside of submodules. [`list`] finds both, and can run
/// beside it.
pub(super) fn status(root: &Path, nesting: Nesting) -> Result<Vec<u8>, ReadError> {
    run_status(Git::new(root, "status"), root, nesting)
}

/// As [`status`], where `git` is a `status` command in `root`.
pub(super) fn run_status(git: Git, root: &Path, nesting: Nesting) -> Result<Vec<u8>, ReadError> {
    let format = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind"];
    let scope = ["--no-renames", "-uno", "--ignore-submodules=dirty"];
    let git = git.args(format).args(scope);
    nesting.restrict_untrusted(root, git)?.output()
}

/// The paths whose kind is in `kinds`.
pub(super) fn list(root: &Path, kinds: &[Kind]) -> Result<Vec<Listed>, ReadError> {
    let mut git = Git::new(root, "ls-files").args(["-z", "-v", "--stage"]);
    if kinds.contains(&Kind::Untracked) {
        git = git.args(["--others", "--exclude-standard"]);
    }
    // Only a sparse index could make this fetch, and a listing must not fetch.
    let git = git.env("GIT_ALLOW_PROTOCOL", "");
    let listed = Listed::sift(&mut git.spool_output()?, kinds).map_err(ReadError::Spawn)?;
    listed.ok_or_else(|| malformed_output_error("ls-files"))
}

pub(super) fn split_records(output: &[u8]) -> Option<impl Iterator<Item = &[u8]>> {
    let mut start = 0;
    let records = memchr::memchr_iter(0, output)
        .map(move |end| &output[std::mem::replace(&mut start, end + 1)..end]);
    matches!(output, [] | [.., 0]).then_some(records)
}

/// Returns `path`, unless joining it to the root would escape the root.
pub(super) fn validate_relative_path(path: &[u8]) -> Option<&[u8]> {
    let mut names = path.split(|byte| *byte == b'/');
    let escapes = names.any(|name| matches!(name, b"" | b".."));
    (!escapes).then_some(path)
}

pub(super) fn malformed_output_error(command: &'static str) -> ReadError {
    let message = "its output is not in the documented format".to_owned();
    ReadError::Git { command, message }
}
