//! Distinguishes text from binary by content alone, and decodes the text.

/// The first line of a Git LFS pointer starts with this.
const LFS_SIGNATURE: &[u8] = b"version https://git-lfs.github.com/spec/";
const LFS_POINTER_BYTES_MAX: usize = 1024;

/// What one version of a file holds.
pub(super) enum Content {
    Text(Text),
    /// Binary data after a `#!` line: a script with a payload.
    BinaryScript,
    Binary,
}

/// The lines of a text file.
#[derive(Default)]
pub(super) struct Text {
    /// In UTF-8 if the file is UTF-16, else as stored, so that unequal lines never compare equal.
    pub(super) bytes: Vec<u8>,
    /// The encoding, unless it is UTF-8.
    pub(super) encoding: Option<&'static str>,
}

impl Content {
    pub(super) fn classify(bytes: Vec<u8>) -> Self {
        if let Some(text) = decode_utf16(&bytes) {
            Self::Text(text)
        } else if is_mostly_text(&bytes) {
            let encoding = str::from_utf8(&bytes).is_err().then_some("Latin-1");
            Self::Text(Text { bytes, encoding })
        } else if bytes.starts_with(b"#!") {
            Self::BinaryScript
        } else {
            Self::Binary
        }
    }
}

impl Text {
    pub(super) fn is_lfs_pointer(&self) -> bool {
        self.bytes.len() <= LFS_POINTER_BYTES_MAX && self.bytes.starts_with(LFS_SIGNATURE)
    }

    pub(super) fn has_crlf(&self) -> bool {
        memchr::memmem::find(&self.bytes, b"\r\n").is_some()
    }

    /// Replaces CRLF with LF, as `git add` does. Git never converts UTF-16.
    pub(super) fn normalize_line_endings(&mut self) {
        if self.encoding.is_some_and(|name| name.starts_with("UTF-16")) {
            return;
        }
        let lines = self.bytes.split_inclusive(|byte| *byte == b'\n');
        let pieces = lines.flat_map(|line| match line.strip_suffix(b"\r\n") {
            Some(content) => [content, b"\n".as_slice()],
            None => [line, b"".as_slice()],
        });
        self.bytes = pieces.flatten().copied().collect();
    }
}

/// Appends `line` to `output`. A byte that is not UTF-8 is read as Latin-1, and NUL becomes `␀`.
pub(super) fn push_decoded(output: &mut String, line: &[u8]) {
    for chunk in line.utf8_chunks() {
        if chunk.valid().contains('\0') {
            output.push_str(&chunk.valid().replace('\0', "␀"));
        } else {
            output.push_str(chunk.valid());
        }
        output.extend(chunk.invalid().iter().copied().map(char::from));
    }
}

fn decode_utf16(bytes: &[u8]) -> Option<Text> {
    let (body, encoding, decode): (_, _, fn(&[u8]) -> String) = match bytes {
        [0xff, 0xfe, body @ ..] => (body, "UTF-16LE", String::from_utf16le_lossy),
        [0xfe, 0xff, body @ ..] => (body, "UTF-16BE", String::from_utf16be_lossy),
        _ => return None,
    };
    // A BOM in front of a UTF-8 script would otherwise turn it into unreadable characters.
    if str::from_utf8(body).is_ok() && count_control_bytes(body) * 4 < body.len() {
        return None;
    }
    let bytes = decode(body).into_bytes();
    let encoding = Some(encoding);
    is_mostly_text(&bytes).then_some(Text { bytes, encoding })
}

/// Content with a NUL is still text if at most 1% of it is control bytes, or at most 25% is control
/// bytes and invalid UTF-8. Compressed data has about 10% and 55%.
fn is_mostly_text(bytes: &[u8]) -> bool {
    if memchr::memchr(0, bytes).is_none() {
        return true;
    }
    let control_count = count_control_bytes(bytes);
    let invalid_count: usize = bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    control_count <= bytes.len() / 100 || control_count + invalid_count <= bytes.len() / 4
}

fn count_control_bytes(bytes: &[u8]) -> usize {
    let is_control = |byte: &&u8| matches!(byte, 0..=8 | 14..=26 | 28..=31);
    bytes.iter().filter(is_control).count()
}
