//! Reads any number of blobs through one `git cat-file --batch`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout};

use super::GitRepository;
use crate::drift::ReadError;

/// How much of a blob over the size limit is read, to tell text from binary.
pub(super) const SAMPLE_BYTES: u64 = 64 * 1024;

/// A file's content, or its first [`SAMPLE_BYTES`].
#[derive(Default)]
pub(super) struct Blob {
    pub(super) bytes: Vec<u8>,
    pub(super) size: u64,
}

impl Blob {
    pub(super) fn from_bytes(bytes: Vec<u8>) -> Self {
        let size = bytes.len() as u64;
        Self { bytes, size }
    }

    /// Reads `size` bytes from `source`, or only a sample if `size` exceeds `bytes_max`.
    pub(super) fn read(source: impl Read, size: u64, bytes_max: u64) -> io::Result<Self> {
        let limit = if size > bytes_max { SAMPLE_BYTES } else { size };
        let mut bytes = Vec::new();
        source.take(limit.min(size)).read_to_end(&mut bytes)?;
        Ok(Self { bytes, size })
    }

    pub(super) fn is_complete(&self) -> bool {
        self.bytes.len() as u64 == self.size
    }
}

/// Starts git at the first read.
pub(super) struct ObjectReader<'a> {
    repository: &'a GitRepository,
    process: Option<BatchProcess>,
}

impl<'a> ObjectReader<'a> {
    pub(super) const fn new(repository: &'a GitRepository) -> Self {
        let process = None;
        Self {
            repository,
            process,
        }
    }

    /// The blob that `name` resolves to, if there is one. `name` must hold no line feed.
    pub(super) fn read_blob(
        &mut self,
        name: &[u8],
        bytes_max: u64,
    ) -> Result<Option<Blob>, ReadError> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => BatchProcess::spawn(self.repository)?,
        };
        let object = process.read_object(name, bytes_max);
        let object = object.map_err(|cause| ReadError::Git {
            command: "cat-file",
            message: format!("cannot read {}: {cause}", name.escape_ascii()),
        })?;
        // Restarting git is faster than discarding the rest of a large blob.
        if object.as_ref().is_none_or(|(_, blob)| blob.is_complete()) {
            self.process = Some(process);
        }
        Ok(object.and_then(|(is_blob, blob)| is_blob.then_some(blob)))
    }
}

struct BatchProcess {
    child: Child,
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
}

impl BatchProcess {
    fn spawn(repository: &GitRepository) -> Result<Self, ReadError> {
        let git = repository.git("cat-file").args(["--batch"]);
        let (child, stdin, stdout) = git.spawn_with_pipes()?;
        Ok(Self {
            child,
            stdin,
            stdout: BufReader::new(stdout),
        })
    }

    /// Whether the object is a blob, and its content. `None` if the object is missing.
    fn read_object(&mut self, name: &[u8], bytes_max: u64) -> io::Result<Option<(bool, Blob)>> {
        self.stdin.write_all(&[name, b"\n"].concat())?;
        let mut header = Vec::new();
        self.stdout.read_until(b'\n', &mut header)?;
        if header.ends_with(b" missing\n") || header.ends_with(b" submodule\n") {
            return Ok(None);
        }
        let header = String::from_utf8_lossy(&header);
        let [_, kind, size] = header.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(io::ErrorKind::UnexpectedEof.into());
        };
        let size = size.parse().map_err(io::Error::other)?;
        let blob = Blob::read(&mut self.stdout, size, bytes_max)?;
        if blob.is_complete() || size <= bytes_max {
            // The line feed after the content. It is absent if git exited early.
            self.stdout.read_exact(&mut [0])?;
        }
        Ok(Some((kind == "blob", blob)))
    }
}

impl Drop for BatchProcess {
    fn drop(&mut self) {
        // Both fail only if the process has already exited.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
