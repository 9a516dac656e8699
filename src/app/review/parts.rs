//! Splits a change into parts that each fit in one prompt.

use std::mem;

use crate::drift::{Change, FileContent};

/// An upper bound on a generated `@@` line, plus the markers after one piece of a long line.
const HUNK_OVERHEAD_BYTES: usize = 192;

/// The space for hunks in a part, however long the file's header is.
const HUNK_BYTES_MIN: usize = 256;

/// The diff text of one prompt.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Part {
    /// A unified diff, in which each file starts with its header.
    pub diff: String,
    /// The files in `diff`, in order.
    pub paths: Vec<String>,
}

/// Packs the text files of `change`, in order, into parts of at most `bytes_max` bytes.
///
/// A larger file is split by hunk, a larger hunk by line, and a longer line into marked pieces.
/// A part exceeds `bytes_max` only if that leaves under 256 bytes after a file's header.
pub fn split_change(change: &Change, bytes_max: usize) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for file in &change.files {
        let FileContent::Text(text) = &file.content else {
            continue;
        };
        for chunk in split_file(text, bytes_max) {
            match parts.last_mut() {
                Some(part) if part.diff.len() + chunk.len() <= bytes_max => {
                    part.diff.push_str(&chunk);
                    if part.paths.last() != Some(&file.path) {
                        part.paths.push(file.path.clone());
                    }
                }
                _ => parts.push(Part {
                    diff: chunk,
                    paths: vec![file.path.clone()],
                }),
            }
        }
    }
    parts
}

/// Splits one file's diff into chunks that each start with a header.
fn split_file(text: &str, bytes_max: usize) -> Vec<String> {
    if text.len() <= bytes_max {
        return vec![text.to_owned()];
    }
    let mut chunks = Vec::new();
    for section in split_before(text, |line| line.starts_with("diff --git ")) {
        let mut blocks = split_before(section, |line| line.starts_with("@@ ")).peekable();
        let header = blocks.next_if(|block| !block.starts_with("@@ "));
        let header = header.unwrap_or_default();
        let capacity = bytes_max.saturating_sub(header.len()).max(HUNK_BYTES_MIN);
        let mut chunk = header.to_owned();
        for hunk in blocks.flat_map(|hunk| split_hunk(hunk, capacity)) {
            if chunk.len() - header.len() + hunk.len() > capacity {
                chunks.push(mem::replace(&mut chunk, header.to_owned()));
            }
            chunk.push_str(&hunk);
        }
        chunks.push(chunk);
    }
    chunks
}

/// Splits `hunk` into hunks of at most `capacity` bytes.
fn split_hunk(hunk: &str, capacity: usize) -> Vec<String> {
    if hunk.len() <= capacity {
        return vec![hunk.to_owned()];
    }
    let (range_line, body) = hunk.split_once('\n').unwrap_or((hunk, ""));
    let body_bytes_max = capacity - HUNK_OVERHEAD_BYTES;
    let mut builder = HunkBuilder::new(range_line);
    let mut hunks = Vec::new();
    // `\ No newline at end of file` stays with its line.
    for line in split_before(body, |line| !line.starts_with('\\')) {
        if builder.body.len() + line.len() > body_bytes_max {
            hunks.extend(builder.take_hunk());
        }
        builder.push_line(line);
        if line.len() > body_bytes_max {
            let range_line = builder.format_range_line();
            let pieces = split_line(line, body_bytes_max);
            hunks.extend(pieces.iter().map(|piece| format!("{range_line}{piece}")));
            builder.advance();
        }
    }
    hunks.extend(builder.take_hunk());
    hunks
}

/// Splits `line` into pieces that each have its `+`, `-` or space, and a marker on the next line.
fn split_line(line: &str, bytes_max: usize) -> Vec<String> {
    let (line, no_newline_marker) = line.split_once('\n').unwrap_or((line, ""));
    let (sign, mut rest) = line.split_at(line.ceil_char_boundary(1));
    let mut texts = Vec::new();
    while !rest.is_empty() {
        let (text, remainder) = rest.split_at(rest.floor_char_boundary(bytes_max));
        texts.push(text);
        rest = remainder;
    }
    let count = texts.len();
    let pieces = texts.into_iter().zip(1..).map(|(text, number)| {
        let ending = if number == count {
            no_newline_marker
        } else {
            ""
        };
        format!("{sign}{text}\n\\ Piece {number} of {count} of a long line\n{ending}")
    });
    pieces.collect()
}

/// The lines of one side of a hunk.
#[derive(Default)]
struct LineRange {
    first_line: usize,
    line_count: usize,
}

impl LineRange {
    /// Parses `START[,COUNT]` into an empty range at its first line.
    fn parse_start(text: &str) -> Option<Self> {
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        let start: usize = start.parse().ok()?;
        Some(Self {
            first_line: start.saturating_add(usize::from(count == "0")),
            line_count: 0,
        })
    }

    /// An empty range is numbered by the line before it.
    fn format(&self) -> String {
        let start = (self.first_line).saturating_sub(usize::from(self.line_count == 0));
        format!("{start},{}", self.line_count)
    }
}

/// Collects consecutive lines into hunks, and numbers each hunk.
struct HunkBuilder {
    old: LineRange,
    new: LineRange,
    body: String,
}

impl HunkBuilder {
    fn new(range_line: &str) -> Self {
        let parse = |sign| {
            let mut words = range_line.split(' ');
            let range = words.find_map(|word| word.strip_prefix(sign));
            range.and_then(LineRange::parse_start).unwrap_or_default()
        };
        Self {
            old: parse('-'),
            new: parse('+'),
            body: String::new(),
        }
    }

    fn push_line(&mut self, line: &str) {
        self.old.line_count += usize::from(!line.starts_with('+'));
        self.new.line_count += usize::from(!line.starts_with('-'));
        self.body.push_str(line);
    }

    fn format_range_line(&self) -> String {
        format!("@@ -{} +{} @@\n", self.old.format(), self.new.format())
    }

    fn take_hunk(&mut self) -> Option<String> {
        let hunk = (!self.body.is_empty()).then(|| self.format_range_line() + &self.body);
        self.advance();
        hunk
    }

    /// Starts an empty hunk after the collected lines.
    fn advance(&mut self) {
        for range in [&mut self.old, &mut self.new] {
            let line_count = mem::take(&mut range.line_count);
            range.first_line = range.first_line.saturating_add(line_count);
        }
        self.body.clear();
    }
}

/// Splits `text` before each line for which `is_start` is true.
fn split_before(mut text: &str, is_start: fn(&str) -> bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut lines = text.split_inclusive('\n');
        let first = lines.next()?;
        let following = lines.take_while(|line| !is_start(line));
        let (block, rest) = text.split_at(first.len() + following.map(str::len).sum::<usize>());
        text = rest;
        Some(block)
    })
}
