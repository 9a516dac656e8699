//! Gives a snapshot a `.git` directory that shares nothing changeable with the original's.
//!
//! `git clone` would leave out the index and any operation in progress, and from a shallow
//! repository the staged objects too. `git worktree add` would change the original.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::command::Git;
use super::files::{self, ignore_not_found};
use super::settings;
use super::snapshot::to_copy_error;
use crate::drift::ReadError;
use crate::os::path_from_git;

/// The state that a linked worktree shares with the main one. Reflogs can contain a URL with a
/// token, so only the stash reflog is included.
const SHARED_STATE: [&str; 3] = ["info", "logs/refs/stash", "shallow"];

/// The per-worktree state, besides `sharedindex.*` and `*_HEAD`.
const WORKTREE_STATE: [&str; 6] = [
    "index",
    "info",
    "MERGE_MSG",
    "rebase-apply",
    "rebase-merge",
    "sequencer",
];

/// Creates the repository of the working tree `to` from that of the working tree `from`.
pub(super) fn copy(from: &Path, to: &Path) -> Result<(), ReadError> {
    let ask = |question| Git::new(from, "rev-parse").args([question]).read_line();
    let own = from.join(path_from_git(&ask("--git-dir")?));
    let common = from.join(path_from_git(&ask("--git-common-dir")?));
    let hash = ask("--show-object-format")?;
    Git::new(to, "init")
        .args(["--quiet", "--template="])
        .env("GIT_DEFAULT_HASH", &*String::from_utf8_lossy(&hash))
        .env("GIT_DEFAULT_REF_FORMAT", "files")
        .output()?;

    // Asking git for the refs works however the original stores them.
    let refs = Git::new(from, "for-each-ref").args(["--format=%(objectname) %(refname)"]);
    let refs = refs.output()?;
    let branch = Git::new(from, "symbolic-ref").args(["--quiet", "HEAD"]);
    let head = match branch.read_line() {
        Ok(branch) => [b"ref: ".as_slice(), &branch].concat(),
        Err(_) => ask("HEAD")?,
    };
    let settings = settings::build_snapshot_settings(from)?;

    let copy = to.join(".git");
    let write = || {
        fs::write(copy.join("packed-refs"), refs)?;
        fs::write(copy.join("HEAD"), [head.as_slice(), b"\n"].concat())?;
        let mut config = fs::File::options().append(true).open(copy.join("config"))?;
        config.write_all(&settings)?;
        fs::create_dir_all(copy.join("logs/refs"))?;
        for name in SHARED_STATE {
            copy_tree(&common.join(name), &copy.join(name), copy_file)?;
        }
        copy_state(&own, &copy)?;
        copy_checkouts(&own.join("logs/HEAD"), &copy.join("logs/HEAD"))?;
        // Objects come last, so that all those that the refs and the index name exist by now.
        copy_objects(&common.join("objects"), &copy.join("objects"))
    };
    write().map_err(to_copy_error(&copy))
}

fn copy_state(from: &Path, to: &Path) -> io::Result<()> {
    for name in files::list_entry_names(from)? {
        let text = name.to_string_lossy();
        // `FETCH_HEAD` holds URLs.
        let is_head = text.ends_with("_HEAD") && text != "FETCH_HEAD";
        if WORKTREE_STATE.contains(&&*text) || is_head || text.starts_with("sharedindex.") {
            copy_tree(&from.join(&name), &to.join(&name), copy_file)?;
        }
    }
    Ok(())
}

/// Copies the part of HEAD's reflog from which `git status` tells where HEAD was detached.
fn copy_checkouts(from: &Path, to: &Path) -> io::Result<()> {
    let log = ignore_not_found(fs::read(from))?.unwrap_or_default();
    let lines = log.split_inclusive(|byte| *byte == b'\n');
    let checkouts = lines.filter(|line| memchr::memmem::find(line, b"\tcheckout: ").is_some());
    fs::write(to, checkouts.collect::<Vec<_>>().concat())
}

/// Objects never change, so a hard link is a copy, and one that outlives `git gc`. Loose objects
/// sort before `pack`, so one that is packed meanwhile is still found.
fn copy_objects(from: &Path, to: &Path) -> io::Result<()> {
    for name in files::list_entry_names(from)?
        .iter()
        .filter(|name| *name != "info")
    {
        copy_tree(&from.join(name), &to.join(name), |from, to| {
            fs::hard_link(from, to).or_else(|_| copy_file(from, to))
        })?;
    }
    // Objects borrowed from another repository stay borrowed.
    if let Some(alternates) = ignore_not_found(fs::read(from.join("info/alternates")))? {
        let mut absolute = Vec::new();
        for line in alternates.split(|byte| *byte == b'\n') {
            let path: PathBuf = match line {
                [] | [b'#' | b'"', ..] => path_from_git(line),
                _ => from.join(path_from_git(line)),
            };
            absolute.extend(path.into_os_string().into_encoded_bytes());
            absolute.push(b'\n');
        }
        fs::write(to.join("info/alternates"), absolute)?;
    }
    Ok(())
}

/// Copies a file or a directory tree, if it exists.
fn copy_tree(from: &Path, to: &Path, file: fn(&Path, &Path) -> io::Result<()>) -> io::Result<()> {
    match ignore_not_found(from.metadata())? {
        Some(metadata) if metadata.is_dir() => {
            fs::create_dir_all(to)?;
            let names = files::list_entry_names(from)?;
            let mut names = names.iter();
            names.try_for_each(|name| copy_tree(&from.join(name), &to.join(name), file))
        }
        Some(metadata) if metadata.is_file() => file(from, to),
        _ => Ok(()),
    }
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to).map(drop)
}
