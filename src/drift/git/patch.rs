//! Formats a unified diff. It is computed here, so no attribute or diff driver can change it.

use std::fmt::Write;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput, Token};

use super::content::push_decoded;
use super::delta::Delta;

const CONTEXT_LINES: u32 = 3;

/// How much of the enclosing declaration follows a hunk's `@@`, as in git.
const HEADING_BYTES_MAX: usize = 80;

/// The diff from `old` to `new`. `prefix` precedes each path, and `header_lines` are extra header
/// lines.
pub(super) fn format_patch(
    delta: &Delta,
    prefix: &[u8],
    header_lines: &[String],
    (old, new): (&[u8], &[u8]),
) -> String {
    let quote = |side: &[u8], path: &[u8]| quote_path(&[side, prefix, path].concat());
    let (old_path, new_path) = (delta.old_path(), delta.new_path());
    let (old_name, new_name) = (quote(b"a/", old_path), quote(b"b/", new_path));
    let mut header = vec![format!("diff --git {old_name} {new_name}")];
    match (&delta.old, &delta.new) {
        (None, Some(new)) => header.push(format!("new file mode {:o}", new.mode)),
        (Some(old), None) => header.push(format!("deleted file mode {:o}", old.mode)),
        (Some(old), Some(new)) if old.mode != new.mode => {
            header.push(format!("old mode {:o}\nnew mode {:o}", old.mode, new.mode));
        }
        (_, Some(new)) if !new.is_regular_file() => header.push(format!("mode {:o}", new.mode)),
        _ => {}
    }
    if old_path != new_path {
        header.push(format!("rename from {}", quote(b"", old_path)));
        header.push(format!("rename to {}", quote(b"", new_path)));
    }
    header.extend_from_slice(header_lines);
    if old != new {
        let old_name = delta.old.as_ref().map_or("/dev/null", |_| &old_name);
        let new_name = delta.new.as_ref().map_or("/dev/null", |_| &new_name);
        header.push(format!("--- {old_name}\n+++ {new_name}"));
    }
    let mut patch = header.join("\n") + "\n";
    push_hunks(&mut patch, old, new);
    patch
}

fn push_hunks(patch: &mut String, old: &[u8], new: &[u8]) {
    let input = InternedInput::new(old, new);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let edits: Vec<Hunk> = diff.hunks().collect();
    let get_lines = |tokens: &[Token], range: Range<u32>| -> Vec<&[u8]> {
        let tokens = &tokens[range.start as usize..range.end as usize];
        tokens.iter().map(|token| input.interner[*token]).collect()
    };
    let old_line_count = u32::try_from(input.before.len()).unwrap_or(u32::MAX);
    let (mut heading, mut scanned_end): (&[u8], u32) = (b"", 0);

    for group in edits.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT_LINES) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let leading = first.before.start.min(CONTEXT_LINES);
        let trailing = (old_line_count - last.before.end).min(CONTEXT_LINES);
        let before = first.before.start - leading..last.before.end + trailing;
        let after = first.after.start - leading..last.after.end + trailing;

        let preceding = get_lines(&input.before, scanned_end..before.start);
        let declaration = preceding.into_iter().rfind(|line| is_declaration(line));
        (heading, scanned_end) = (declaration.unwrap_or(heading), before.start);
        let (old_range, new_range) = (format_range(&before), format_range(&after));
        // Writing to a string cannot fail.
        let _ = write!(patch, "@@ -{old_range} +{new_range} @@");
        if !heading.is_empty() {
            patch.push(' ');
            let heading = &heading[..heading.len().min(HEADING_BYTES_MAX)];
            push_decoded(patch, heading.trim_ascii_end());
        }
        patch.push('\n');

        let mut position = before.start;
        for edit in group {
            let context = position..edit.before.start;
            push_lines(patch, ' ', &get_lines(&input.before, context));
            push_lines(patch, '-', &get_lines(&input.before, edit.before.clone()));
            push_lines(patch, '+', &get_lines(&input.after, edit.after.clone()));
            position = edit.before.end;
        }
        push_lines(patch, ' ', &get_lines(&input.before, position..before.end));
    }
}

fn push_lines(patch: &mut String, marker: char, lines: &[&[u8]]) {
    for line in lines {
        patch.push(marker);
        push_decoded(patch, line);
        if !line.ends_with(b"\n") {
            patch.push_str("\n\\ No newline at end of file\n");
        }
    }
}

/// Git's default rule for the line that it shows after `@@`.
fn is_declaration(line: &[u8]) -> bool {
    matches!(line, [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$', ..])
}

/// An empty range is numbered by the line before it.
fn format_range(range: &Range<u32>) -> String {
    match range.len() {
        0 => format!("{},0", range.start),
        line_count => format!("{},{line_count}", range.start + 1),
    }
}

/// `path`, in C-style quotes if it could otherwise break a header line.
fn quote_path(path: &[u8]) -> String {
    let needs_quotes = |character: char| character.is_control() || matches!(character, '"' | '\\');
    match str::from_utf8(path) {
        Ok(text) if !text.contains(needs_quotes) => text.to_owned(),
        _ => {
            let escaped = path.iter().map(|&byte| match byte {
                b'"' | b'\\' => format!("\\{}", char::from(byte)),
                b' '..=b'~' => char::from(byte).to_string(),
                _ => format!("\\{byte:03o}"),
            });
            format!("\"{}\"", escaped.collect::<String>())
        }
    }
}
