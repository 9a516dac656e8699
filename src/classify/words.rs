//! Tells the words of errors from other words.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::rules::WORDS;

static VOCABULARY: LazyLock<HashSet<&str>> = LazyLock::new(|| WORDS.split_whitespace().collect());

fn is_known(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let mut stems = ["", "s", "d", "ed", "ing"]
        .iter()
        .filter_map(|end| word.strip_suffix(end));
    stems.any(|stem| VOCABULARY.contains(stem))
}

/// How many words are in the vocabulary of errors, and how many are not.
pub(super) fn count<'a>(words: impl Iterator<Item = &'a str>) -> (usize, usize) {
    words.fold((0, 0), |(known, strange), word| {
        if is_known(word) {
            (known + 1, strange)
        } else {
            (known, strange + 1)
        }
    })
}

/// Whether `text` has a name that errors do not use. Types and codes of errors are no such names.
pub(super) fn names_a_stranger(text: &str) -> bool {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '[' | '-'));
    let mut names = words.filter(|word| word.starts_with(|c: char| c.is_ascii_uppercase()));
    names.any(|name| {
        let is_errno = name.starts_with('E') && name.bytes().all(|byte| byte.is_ascii_uppercase());
        let is_code = is_errno || name.contains(['_', '-']);
        !(is_known(name) || is_code || name.ends_with("Error") || name.ends_with("Exception"))
    })
}

/// The ordinary words of a text: no ids, numbers, URLs or names in the middle of a sentence.
pub(super) fn plain(text: &str) -> impl Iterator<Item = &str> {
    let sentences = text.lines().flat_map(|line| line.split(". "));
    let tokens = sentences.flat_map(|sentence| sentence.split_ascii_whitespace().enumerate());
    let words = tokens.filter_map(|(position, token)| {
        let word = token.trim_matches(|c: char| c.is_ascii_punctuation());
        let capitals = usize::from(position == 0);
        let is_plain = word.bytes().all(|byte| byte.is_ascii_alphabetic())
            && !word
                .bytes()
                .skip(capitals)
                .any(|byte| byte.is_ascii_uppercase());
        // A relay's tag opens with the relay's name.
        let is_name = position == 0 && token.starts_with('[');
        (is_plain && !is_name && !word.is_empty()).then_some(word)
    });
    words.chain(other_letters(text))
}

/// Each letter outside ASCII counts as a word.
fn other_letters(text: &str) -> impl Iterator<Item = &str> {
    text.matches(|c: char| c.is_alphabetic() && !c.is_ascii())
}
