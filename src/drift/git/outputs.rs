//! Files that the caller writes its own output to, which are no change to review.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use same_file::Handle;

use super::GitRepository;
use super::files::Node;
use crate::drift::ReadError;
use crate::os::{self, path_from_git};

impl GitRepository {
    /// Leaves the file at `path` out of every reading. It need not exist yet.
    #[must_use]
    pub fn without_file(mut self, path: &Path) -> Self {
        let whole = || {
            let path = std::path::absolute(path).ok()?;
            let planned = || {
                Some(
                    dunce::canonicalize(path.parent()?)
                        .ok()?
                        .join(path.file_name()?),
                )
            };
            dunce::canonicalize(&path).ok().or_else(planned)
        };
        if let Some(whole) = whole()
            && let Ok(relative_path) = whole.strip_prefix(&self.root)
            && let Some(name) = relative_path.to_str().filter(|_| !whole.is_dir())
        {
            self.outputs.push(name.replace(MAIN_SEPARATOR, "/"));
        }
        self
    }

    /// The first tracked symbolic link that the absolute `path` is, or leads through. The result
    /// is relative to the root.
    pub fn find_tracked_link(&self, path: &Path) -> Result<Option<PathBuf>, ReadError> {
        let locate = |link: &Path| {
            let whole = dunce::canonicalize(link.parent()?)
                .ok()?
                .join(link.file_name()?);
            Some(whole.strip_prefix(&self.root).ok()?.to_owned())
        };
        for link in path
            .ancestors()
            .filter(|path| path.is_symlink())
            .filter_map(locate)
        {
            let mut pathspec = OsString::from(":(literal)");
            pathspec.push(&link);
            let listing = self
                .git("ls-files")
                .args(["--recurse-submodules", "--"])
                .args([pathspec]);
            if !listing.output()?.is_empty() {
                return Ok(Some(link));
            }
        }
        Ok(None)
    }

    /// Leaves out the files that this process's standard output and error are redirected to.
    pub fn without_standard_streams(mut self) -> Result<Self, ReadError> {
        let streams = [Handle::stdout(), Handle::stderr()].into_iter().flatten();
        let mut streams: Vec<_> = streams
            .filter(|stream| {
                stream
                    .as_file()
                    .metadata()
                    .is_ok_and(|metadata| metadata.is_file())
            })
            .collect();
        let paths = streams
            .iter()
            .map(|stream| os::get_open_file_path(stream.as_file()));
        for path in paths.flatten().collect::<BTreeSet<_>>() {
            if let Ok(file) = os::open_without_waiting(&path).and_then(Handle::from_file)
                && streams.contains(&file)
            {
                streams.retain(|stream| *stream != file);
                self = self.without_file(&path);
            }
        }
        if streams.is_empty() {
            return Ok(self);
        }
        // Where the system does not name an open file, it is looked for among those that differ.
        let differing = ["-z", "--others", "--modified", "--exclude-standard"];
        let listing = self.git("ls-files").args(differing).output()?;
        for name in listing.split(|byte| *byte == 0) {
            let path = self.root.join(path_from_git(name));
            if matches!(Node::at(&path)?, Node::File(_))
                && let Ok(file) = os::open_without_waiting(&path).and_then(Handle::from_file)
                && streams.contains(&file)
            {
                self = self.without_file(&path);
            }
        }
        Ok(self)
    }

    /// Whether `path`, as git names it in the repository at `root`, is left out.
    pub(super) fn is_output(&self, root: &Path, path: &[u8]) -> bool {
        let mut outputs = self.outputs.iter();
        outputs.any(|output| self.root.join(output) == root.join(path_from_git(path)))
    }
}
