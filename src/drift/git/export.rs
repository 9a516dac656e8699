//! Writes some of a commit's files into a directory.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::ops::Bound;
use std::path::{Component, Path};

use globset::GlobSet;

use super::GitRepository;
use super::delta::{EXECUTABLE_MODE, LINK_MODE, SUBMODULE_MODE};
use super::filter::compile_globs;
use super::objects::ObjectReader;
use super::snapshot::to_copy_error;
use super::status::{malformed_output_error, split_records};
use crate::drift::{CommitId, Error, ReadError};
use crate::os::path_from_git;

/// How many links are followed for one path, as on Linux.
const LINK_HOPS_MAX: usize = 40;

/// Links to directories can multiply a few files into any number of paths.
const LINKED_PATHS_MAX: usize = 100_000;

impl GitRepository {
    /// Writes the files of `commit` that match `pathspecs` into `directory`, without filters.
    ///
    /// A pathspec is a glob from the repository's top, and a directory matches all under it. A
    /// symbolic link is replaced by what it leads to in `commit`, or skipped if it leads outside.
    /// A link to a directory is followed if a pathspec names it, but not for a `**` alone.
    pub fn export_files(
        &self,
        commit: &CommitId,
        pathspecs: &[&str],
        directory: &Path,
    ) -> Result<(), Error> {
        let (mut file_globs, mut directory_globs) = (Vec::new(), Vec::new());
        for pathspec in pathspecs {
            let glob = pathspec.trim_start_matches(":(glob)").trim_end_matches('/');
            file_globs.extend([glob.to_owned(), format!("{glob}/**")]);
            let parents = glob.match_indices('/').map(|(index, _)| &glob[..index]);
            directory_globs.extend(parents.filter(|parent| !parent.ends_with("**")));
        }
        let listing = self.list_tree(commit, pathspecs)?;
        let tree = parse_tree(&listing).ok_or_else(|| malformed_output_error("ls-tree"))?;
        let mut exporter = Exporter {
            tree: &tree,
            objects: ObjectReader::new(self),
            file_globs: compile_globs(&file_globs)?,
            directory_globs: compile_globs(&directory_globs)?,
            output_directory: directory,
            linked_path_count: 0,
        };
        fs::create_dir_all(directory).map_err(to_copy_error(directory))?;
        Ok(exporter.export_directory(b"", b"", &mut Vec::new())?)
    }

    /// The `ls-tree` records that exporting `pathspecs` needs. Listing a large commit is slow, so
    /// plain top-level names are listed alone, unless a link among them could lead elsewhere.
    fn list_tree(&self, commit: &CommitId, pathspecs: &[&str]) -> Result<Vec<u8>, ReadError> {
        let git = || (self.git("ls-tree")).args(["-r", "-z", commit.as_str(), "--"]);
        let is_plain_name = |name: &&str| !name.contains(['/', ':', '*', '?', '[', '{', '\\']);
        if pathspecs.iter().all(is_plain_name) {
            let listing = git().args(pathspecs).output()?;
            let has_no_link = |tree: Tree<'_>| tree.values().all(|entry| entry.mode != LINK_MODE);
            if parse_tree(&listing).is_some_and(has_no_link) {
                return Ok(listing);
            }
        }
        let mut listing = Vec::new();
        (git().spool_output()?.read_to_end(&mut listing)).map_err(ReadError::Spawn)?;
        Ok(listing)
    }
}

#[derive(Clone, Copy)]
struct TreeEntry<'a> {
    mode: u32,
    object_id: &'a [u8],
}

/// The files and links of a commit, by path.
type Tree<'a> = BTreeMap<&'a [u8], TreeEntry<'a>>;

fn parse_tree(listing: &[u8]) -> Option<Tree<'_>> {
    let entries = split_records(listing)?.map(|record| {
        let tab = memchr::memchr(b'\t', record)?;
        let mut fields = record[..tab].split(|byte| *byte == b' ');
        let mode = u32::from_str_radix(str::from_utf8(fields.next()?).ok()?, 8).ok()?;
        let object_id = fields.nth(1)?;
        Some((&record[tab + 1..], TreeEntry { mode, object_id }))
    });
    entries.collect()
}

struct Exporter<'a> {
    tree: &'a Tree<'a>,
    objects: ObjectReader<'a>,
    file_globs: GlobSet,
    /// The directories that lead to a match.
    directory_globs: GlobSet,
    output_directory: &'a Path,
    linked_path_count: usize,
}

impl<'a> Exporter<'a> {
    /// Exports the directory `source` under the name `alias`. Both are empty or end with `/`.
    /// `followed_links` holds the links that led here, so that a cycle ends.
    fn export_directory(
        &mut self,
        source: &[u8],
        alias: &[u8],
        followed_links: &mut Vec<&'a [u8]>,
    ) -> Result<(), ReadError> {
        let tree = self.tree;
        let bounds = (Bound::Included(source), Bound::Unbounded);
        let entries = tree.range::<[u8], _>(bounds);
        for (&path, &entry) in entries.take_while(|(path, _)| path.starts_with(source)) {
            self.linked_path_count += usize::from(!followed_links.is_empty());
            if self.linked_path_count > LINKED_PATHS_MAX {
                let cause = format!("symbolic links lead to more than {LINKED_PATHS_MAX} paths");
                return Err(to_copy_error(self.output_directory)(io::Error::other(
                    cause,
                )));
            }
            let name = [alias, &path[source.len()..]].concat();
            let output_path = path_from_git(&name);
            let is_match = self.file_globs.is_match(&output_path);
            if entry.mode != LINK_MODE {
                if is_match {
                    self.write_file(&output_path, entry)?;
                }
            } else if (is_match || self.directory_globs.is_match(&output_path))
                && !followed_links.contains(&path)
                && followed_links.len() < LINK_HOPS_MAX
                && let Some(mut destination) = self.resolve_link(path)?
            {
                if let Some(&file) = tree.get(destination.as_slice()) {
                    if is_match {
                        self.write_file(&output_path, file)?;
                    }
                    continue;
                }
                destination.extend((!destination.is_empty()).then_some(b'/'));
                followed_links.push(path);
                let alias = [&name, b"/".as_slice()].concat();
                self.export_directory(&destination, &alias, followed_links)?;
                followed_links.pop();
            }
        }
        Ok(())
    }

    /// The path that `link` leads to, with no link in it. `None` for a loop or a path outside.
    fn resolve_link(&mut self, link: &[u8]) -> Result<Option<Vec<u8>>, ReadError> {
        let split_reversed = |path: &[u8]| -> Vec<Vec<u8>> {
            let names = path.rsplit(|byte| *byte == b'/');
            names.map(<[u8]>::to_vec).collect()
        };
        let (mut pending, mut resolved, mut hop_count) = (split_reversed(link), Vec::new(), 0);
        while let Some(name) = pending.pop() {
            match name.as_slice() {
                b".." if resolved.pop().is_none() => return Ok(None),
                b"" | b"." | b".." => continue,
                _ => resolved.push(name),
            }
            let entry = self.tree.get(resolved.join(&b'/').as_slice());
            if let Some(&entry) = entry.filter(|entry| entry.mode == LINK_MODE) {
                let destination = self.read_content(entry)?;
                hop_count += 1;
                if hop_count > LINK_HOPS_MAX || destination.starts_with(b"/") {
                    return Ok(None);
                }
                resolved.pop();
                pending.extend(split_reversed(&destination));
            }
        }
        Ok(Some(resolved.join(&b'/')))
    }

    fn write_file(&mut self, path: &Path, entry: TreeEntry<'_>) -> Result<(), ReadError> {
        // Git refuses to check out `..` and `.git`, but a tree object can still hold them.
        let is_safe = path.components().all(|component| {
            matches!(component, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"))
        });
        if !is_safe || entry.mode == SUBMODULE_MODE {
            return Ok(());
        }
        let content = self.read_content(entry)?;
        let path = self.output_directory.join(path);
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::write(&path, content)?;
            if entry.mode == EXECUTABLE_MODE {
                crate::os::set_executable(&path)?;
            }
            Ok(())
        };
        write().map_err(to_copy_error(&path))
    }

    fn read_content(&mut self, entry: TreeEntry<'_>) -> Result<Vec<u8>, ReadError> {
        let blob = self.objects.read_blob(entry.object_id, u64::MAX)?;
        blob.map(|blob| blob.bytes).ok_or_else(|| ReadError::Git {
            command: "cat-file",
            message: format!("object {} is missing", entry.object_id.escape_ascii()),
        })
    }
}
