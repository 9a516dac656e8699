//! A job's log: what the foreground shows, kept for `logs`.
//!
//! It is a directory with the current file and the rotated one.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use same_file::Handle;

use crate::app::disk::rotation::{append_with_rotation, get_rotated_path};

const FILE_NAME: &str = "log";
/// Exists once a rotation has discarded lines.
const TRUNCATION_MARKER: &str = "truncated";

/// Appends to a job's log.
#[derive(Debug)]
pub struct LogWriter {
    dir: PathBuf,
}

impl LogWriter {
    pub(super) fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    /// Appends `text` and a line end. A log that cannot be written is no reason to stop the work.
    pub fn append(&mut self, text: &str) {
        if let Err(error) = self.try_append(text) {
            log::warn!("cannot write a job's log: {error}");
        }
    }

    fn try_append(&self, text: &str) -> io::Result<()> {
        if append_with_rotation(&self.dir.join(FILE_NAME), &format!("{text}\n"))? {
            File::create(self.dir.join(TRUNCATION_MARKER))?;
        }
        Ok(())
    }
}

/// Reads a job's log, even while it is written.
#[derive(Debug)]
pub struct LogReader {
    dir: PathBuf,
    /// The file that was read last, which keeps its identity when it is renamed.
    last_file: Option<Handle>,
    offset: u64,
}

impl LogReader {
    pub(super) fn new(dir: PathBuf) -> Self {
        Self {
            dir,
            last_file: None,
            offset: 0,
        }
    }

    /// The whole lines that have not been read yet, with a note in place of any that are gone.
    pub fn read_new(&mut self) -> io::Result<String> {
        let mut text = String::new();
        let (files, is_truncated) = self.open_files()?;
        let index = (files.iter()).position(|file| Some(file) == self.last_file.as_ref());
        if index.is_none() && is_truncated {
            text.push_str("secondwind: earlier lines are no longer kept\n");
        }
        for mut file in files.into_iter().skip(index.unwrap_or(0)) {
            if Some(&file) != self.last_file.as_ref() {
                self.offset = 0;
            }
            let mut bytes = Vec::new();
            file.as_file_mut().seek(SeekFrom::Start(self.offset))?;
            file.as_file_mut().read_to_end(&mut bytes)?;
            let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1);
            text.push_str(&String::from_utf8_lossy(&bytes[..whole]));
            self.offset += whole as u64;
            self.last_file = Some(file);
        }
        Ok(text)
    }

    /// The log's files from the oldest on, and whether earlier ones were discarded.
    fn open_files(&self) -> io::Result<(Vec<Handle>, bool)> {
        // Release 0.2.0 stored a log in files numbered from 0.
        let mut numbers = Vec::new();
        for entry in found(fs::read_dir(&self.dir))?.into_iter().flatten() {
            numbers.extend((entry?.file_name().to_str()).and_then(|name| name.parse::<u64>().ok()));
        }
        numbers.sort_unstable();
        let is_truncated = numbers.first() > Some(&0) || self.dir.join(TRUNCATION_MARKER).exists();
        let current = self.dir.join(FILE_NAME);
        let numbered = numbers
            .iter()
            .map(|number| self.dir.join(number.to_string()));
        let mut files = Vec::new();
        // Newest first: a concurrent rotation then yields one file twice, and never skips one.
        for path in numbered.chain([get_rotated_path(&current), current]).rev() {
            files.extend(found(Handle::from_path(path))?);
        }
        files.reverse();
        Ok((files, is_truncated))
    }
}

/// `None` in place of the error that something does not exist.
pub(super) fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::{LogReader, LogWriter};
    use crate::app::disk::rotation::MAX_FILE_BYTES;

    #[test]
    fn a_follower_sees_each_line_once_and_a_late_reader_sees_the_end() -> std::io::Result<()> {
        let dir = tempfile::tempdir()?;
        let mut writer = LogWriter::new(dir.path().into());
        let mut follower = LogReader::new(dir.path().into());
        let line = |number| format!("{number:10000}");
        for number in 0..500 {
            writer.append(&line(number));
            assert_eq!(follower.read_new()?, line(number) + "\n");
        }

        let late = LogReader::new(dir.path().into()).read_new()?;

        assert!(late.starts_with("secondwind: earlier lines") && late.ends_with("499\n"));
        assert!((MAX_FILE_BYTES..MAX_FILE_BYTES * 21 / 10).contains(&(late.len() as u64)));
        Ok(())
    }

    #[test]
    fn a_log_that_was_rotated_once_is_read_whole() -> std::io::Result<()> {
        let dir = tempfile::tempdir()?;
        let mut writer = LogWriter::new(dir.path().into());
        let line = "x".repeat(600_000);
        for _ in 0..3 {
            writer.append(&line);
        }
        let text = LogReader::new(dir.path().into()).read_new()?;
        assert_eq!(text, (line + "\n").repeat(3));
        Ok(())
    }

    #[test]
    fn a_log_in_numbered_files_is_read_in_order() -> std::io::Result<()> {
        let notice = "secondwind: earlier lines are no longer kept\n";
        for (names, prefix) in [(["0", "1"], ""), (["9", "10"], notice)] {
            let dir = tempfile::tempdir()?;
            fs::write(dir.path().join(names[0]), "first\n")?;
            fs::write(dir.path().join(names[1]), "second\n")?;
            let mut reader = LogReader::new(dir.path().into());
            assert_eq!(reader.read_new()?, format!("{prefix}first\nsecond\n"));
            assert_eq!(reader.read_new()?, "");
        }
        Ok(())
    }
}
