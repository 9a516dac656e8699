//! Searches the end of a host's JSON Lines transcript without parsing its records.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use memchr::{memchr, memmem};

/// The first size covers most transcripts. The last covers a record with a large image.
const WINDOW_BYTES: [u64; 3] = [64 << 10, 1 << 20, 16 << 20];

/// Returns the last string value of `key` in the file at `path`. The value must have no escapes.
pub(super) fn find_last_id(path: &Path, key: &str) -> Option<String> {
    // Opening a FIFO would block.
    let mut file = path.is_file().then(|| File::open(path).ok())??;
    let file_length = file.metadata().ok()?.len();
    // Quotes inside a JSON string are escaped, so a message's text cannot match.
    let prefix = format!("\"{key}\":\"");
    for window in WINDOW_BYTES {
        let (start, mut tail) = (file_length.saturating_sub(window), Vec::new());
        file.seek(SeekFrom::Start(start)).ok()?;
        file.by_ref().take(window).read_to_end(&mut tail).ok()?;
        if let Some(index) = memmem::rfind(&tail, prefix.as_bytes()) {
            let value = &tail[index + prefix.len()..];
            return String::from_utf8(value[..memchr(b'"', value)?].to_vec()).ok();
        }
        if start == 0 {
            break;
        }
    }
    None
}
