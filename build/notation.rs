//! Turns the notation that `src/classify/rules/mod.rs` describes into regular expressions.

use crate::rules::fragments::FRAGMENTS;

pub(crate) fn expand(pattern: &str) -> String {
    let regex = with_fragments(pattern);
    regex.replace(' ', r"[\x20_-]?").replace('’', "(?:'|’)")
}

fn with_fragments(pattern: &str) -> String {
    let mut regex = join_lines(pattern);
    for (name, fragment) in FRAGMENTS {
        if regex.contains(name) {
            regex = regex.replace(name, &format!("(?:{})", with_fragments(fragment)));
        }
    }
    regex
}

/// Makes each line an alternative.
fn join_lines(pattern: &str) -> String {
    let lines = pattern.lines().map(str::trim);
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    let regex = lines.join("\n").replace("(?:\n", "(?:").replace("\n)", ")");
    regex.replace('\n', "|")
}
