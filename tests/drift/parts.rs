//! `split_change` on diffs written by hand.

use secondwind::app::review::{Part, split_change};
use secondwind::drift::{Change, ChangedFile, FileContent};

const HEADER: &str = "diff --git a/f b/f\n--- a/f\n+++ b/f\n";

fn split_files(files: &[(&str, FileContent)], bytes_max: usize) -> Vec<Part> {
    let files = files.iter().map(|(path, content)| ChangedFile {
        path: (*path).to_owned(),
        content: content.clone(),
    });
    let files = files.collect();
    split_change(&Change { files }, bytes_max)
}

/// The hunks of each part of one file, where a part has `capacity` bytes for them.
fn split_hunks(hunks: &str, capacity: usize) -> Vec<String> {
    let file = ("f", FileContent::Text(format!("{HEADER}{hunks}")));
    let parts = split_files(&[file], HEADER.len() + capacity).into_iter();
    let parts = parts.map(|part| part.diff.strip_prefix(HEADER).unwrap().to_owned());
    parts
        .inspect(|hunks| assert!(hunks.len() <= capacity))
        .collect()
}

#[test]
fn text_files_are_packed_in_order() {
    let create_text = |length| FileContent::Text("x".repeat(length));
    let files = [
        ("a", create_text(600)),
        ("image", FileContent::Binary),
        ("b", create_text(400)),
        ("c", create_text(1)),
    ];
    let paths: Vec<_> = split_files(&files, 1000)
        .into_iter()
        .map(|part| part.paths)
        .collect();
    assert_eq!(paths, [vec!["a", "b"], vec!["c"]]);
    assert_eq!(split_files(&files[1..2], 1000), []);
}

#[test]
fn a_large_file_is_split_between_hunks() {
    let hunks =
        [1, 50, 99].map(|line| format!("@@ -{line},0 +{line} @@ f\n+{}\n", "x".repeat(200)));
    assert_eq!(
        split_hunks(&hunks.concat(), 500),
        [hunks[..2].concat(), hunks[2].clone()]
    );
}

#[test]
fn a_large_hunk_is_split_between_lines_and_renumbered() {
    let [context, removed, added] =
        [' ', '-', '+'].map(|sign| format!("{sign}{}\n", "x".repeat(300)));
    let hunk = format!("@@ -7,2 +9,2 @@\n{context}{removed}{added}");
    let expected = [
        format!("@@ -7,1 +9,1 @@\n{context}"),
        format!("@@ -8,1 +9,0 @@\n{removed}"),
        format!("@@ -8,0 +10,1 @@\n{added}"),
    ];
    assert_eq!(split_hunks(&hunk, 500), expected);
}

#[test]
fn a_long_line_is_split_into_marked_pieces_between_characters() {
    let ending = "\\ No newline at end of file\n";
    let hunk = format!("@@ -0,0 +1 @@\n+{}\n{ending}", "中".repeat(200));
    let format_piece = |number, length| {
        let text = "中".repeat(length);
        format!("@@ -0,0 +1,1 @@\n+{text}\n\\ Piece {number} of 2 of a long line\n")
    };
    let expected = [format_piece(1, 102), format_piece(2, 98) + ending];
    assert_eq!(split_hunks(&hunk, 500), expected);
}
