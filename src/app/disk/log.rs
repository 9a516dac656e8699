//! The diagnostic log: one private file of bounded size, which all our processes append to.

use std::path::PathBuf;
use std::process;

use log::{LevelFilter, Log, Metadata, Record};

use super::Dirs;
use super::rotation::append_with_rotation;
use super::settings::Settings;
use crate::app::text::redact;

const MAX_MESSAGE_CHARS: usize = 1000;

/// Sends this process's `log::info!` and `log::warn!` to the log, if the user has switched it on.
///
/// When it is off, this does nothing and those macros do not evaluate their arguments.
pub fn start(dirs: &Dirs, settings: &Settings) {
    if settings.log && log::set_boxed_logger(Box::new(LogFile(dirs.log_file()))).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

struct LogFile(PathBuf);

impl Log for LogFile {
    /// Our libraries log too, and they may quote what they send.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with(env!("CARGO_PKG_NAME"))
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            // There is nowhere left to report that the log cannot be written.
            let _ = append_with_rotation(&self.0, &line(record));
        }
    }

    fn flush(&self) {}
}

fn line(record: &Record<'_>) -> String {
    let mut line = format!(
        "{:.3} {} [{}] {}: ",
        jiff::Timestamp::now(),
        record.level(),
        process::id(),
        record.target().trim_start_matches("secondwind::app::"),
    );
    let message = record.args().to_string();
    for c in redact(&message).chars().take(MAX_MESSAGE_CHARS) {
        if c.is_control() {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line + "\n"
}

#[cfg(test)]
mod tests {
    use std::fs;

    use log::{Log, Record};

    use super::LogFile;
    use crate::app::disk::rotation::MAX_FILE_BYTES;

    fn write(log: &LogFile, target: &str, message: &str) {
        log.log(
            &Record::builder()
                .target(target)
                .args(format_args!("{message}"))
                .build(),
        );
    }

    #[test]
    fn a_record_is_one_private_line_without_secrets() {
        let dir = tempfile::tempdir().unwrap();
        let log = LogFile(dir.path().join("state/log"));
        write(&log, "tungstenite::protocol", "a prompt");
        write(
            &log,
            "secondwind::app::job",
            "502\n\u{1b}[2J at http://h/?key=s3cret",
        );
        let text = fs::read_to_string(&log.0).unwrap();
        assert!(
            text.ends_with("] job: 502\\n\\u{1b}[2J at http://h/?key=***\n"),
            "{text}"
        );
        assert_eq!(text.lines().count(), 1);
        #[cfg(unix)]
        assert_eq!(crate::os::mode(&log.0.metadata().unwrap()) & 0o777, 0o600);
    }

    #[test]
    fn the_log_keeps_two_files_of_bounded_size() {
        let dir = tempfile::tempdir().unwrap();
        let log = LogFile(dir.path().join("log"));
        for _ in 0..3500 {
            write(&log, "secondwind", &"x".repeat(2000));
        }
        let files = fs::read_dir(dir.path()).unwrap();
        let sizes: Vec<_> = files
            .map(|it| it.unwrap().metadata().unwrap().len())
            .collect();
        assert!(
            sizes.len() == 2 && sizes.iter().all(|size| *size < MAX_FILE_BYTES + 1100),
            "{sizes:?}"
        );
    }
}
