//! Runs the rules' patterns, on the DFAs that the build script made of them.

use std::ops::Range;

use super::cell::{Cell, DEAD, END, MATCHED, otherwise};

/// Finds the marks and rules in an error.
pub(super) static CAUSES: Matcher = include!(concat!(env!("OUT_DIR"), "/causes.rs"));
/// Finds the cues in a message.
pub(super) static CUES: Matcher = include!(concat!(env!("OUT_DIR"), "/cues.rs"));
/// Finds how a message opens.
pub(super) static OPENINGS: Matcher = include!(concat!(env!("OUT_DIR"), "/openings.rs"));

/// No match is longer than this, which keeps a scan linear whatever the patterns are.
const MATCH_BYTES_MAX: usize = 160;

/// A list of patterns, each known by its index.
pub(super) struct Matcher {
    /// The start state at the start of a text.
    first: u32,
    /// The start state after each byte.
    starts: &'static [u32; 256],
    /// The column of each byte.
    columns: &'static [u8; 256],
    cells: &'static [Cell],
    /// Lists of patterns, each after its length.
    matched: &'static [u8],
}

impl Matcher {
    /// Calls `visit` with each pattern that matches at the start of `text`, and the match.
    pub(super) fn at_start(&self, text: &str, mut visit: impl FnMut(usize, Range<usize>)) {
        self.run(text.as_bytes(), 0, self.first, &mut visit);
    }

    /// Calls `visit` with each pattern that matches at the start of a word, and the match.
    ///
    /// Each start is tried on its own, since a DFA that followed all at once would be far larger.
    pub(super) fn anywhere(&self, text: &str, mut visit: impl FnMut(usize, Range<usize>)) {
        self.at_start(text, &mut visit);
        let bytes = text.as_bytes();
        for start in 1..bytes.len() {
            if starts_word(bytes, start) {
                let state = self.starts[usize::from(bytes[start - 1])];
                self.run(bytes, start, state, &mut visit);
            }
        }
    }

    #[expect(clippy::inline_always, reason = "most runs take two or three steps")]
    #[inline(always)]
    fn run(
        &self,
        text: &[u8],
        start: usize,
        state: u32,
        visit: &mut impl FnMut(usize, Range<usize>),
    ) {
        let mut row = self.row(state);
        let reach = &text[start..text.len().min(start + MATCH_BYTES_MAX)];
        for (end, &byte) in (start..).zip(reach) {
            let next = row.get(self.columns[usize::from(byte)]);
            match next.or_else(|| row.get(otherwise(byte))) {
                None | Some(DEAD) => return,
                Some(state) => row = self.row(state),
            }
            // The DFA reports a match one step after its end.
            if let Some(list) = row.get(MATCHED) {
                self.report(list, start..end, visit);
            }
        }
        let last = row
            .get(END)
            .filter(|_| text.len() - start < MATCH_BYTES_MAX);
        if let Some(list) = last.and_then(|state| self.row(state).get(MATCHED)) {
            self.report(list, start..text.len(), visit);
        }
    }

    fn report(&self, list: u32, span: Range<usize>, visit: &mut impl FnMut(usize, Range<usize>)) {
        let list = &self.matched[list as usize..];
        for &index in &list[1..][..list[0].into()] {
            visit(index.into(), span.clone());
        }
    }

    fn row(&self, state: u32) -> Row {
        let cells = self.cells[state as usize..].first_chunk();
        Row(cells.expect("the table has room for a whole row at every state"))
    }
}

/// The cells from a state's position on. Only some are its own.
#[derive(Clone, Copy)]
struct Row(&'static [Cell; 256]);

impl Row {
    fn get(self, column: u8) -> Option<u32> {
        let cell = self.0[usize::from(column)];
        (cell[0] == column).then_some(u32::from_le_bytes(cell) >> 8)
    }
}

/// Whether a word, a number or a sign begins at `at`. `APIConnectionError` is three words.
fn starts_word(text: &[u8], at: usize) -> bool {
    match (text[at - 1], text[at]) {
        // The rest of a word, of a number or of a character.
        (b'a'..=b'z' | b'A'..=b'Z', b'a'..=b'z') | (b'0'..=b'9', b'0'..=b'9') | (_, 0x80..0xc0) => {
            false
        }
        (b'A'..=b'Z', b'A'..=b'Z') => text.get(at + 1).is_some_and(u8::is_ascii_lowercase),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use regex_automata::hybrid::dfa::DFA;
    use regex_automata::nfa::thompson;
    use regex_automata::util::syntax;
    use regex_automata::{Anchored, Input, MatchKind, PatternSet};

    use super::{CAUSES, CUES, MATCH_BYTES_MAX, OPENINGS, starts_word};

    macro_rules! regexes {
        ($name:literal) => {
            include_str!(concat!(env!("OUT_DIR"), "/", $name, ".txt"))
        };
    }

    #[test]
    fn the_tables_find_what_their_regular_expressions_do() {
        for (matcher, regexes) in [
            (&CAUSES, regexes!("causes")),
            (&CUES, regexes!("cues")),
            (&OPENINGS, regexes!("openings")),
        ] {
            let dfa = DFA::builder()
                .configure(DFA::config().match_kind(MatchKind::All))
                .syntax(syntax::Config::new().unicode(false).utf8(false))
                .thompson(thompson::Config::new().utf8(false))
                .build_many(&regexes.lines().collect::<Vec<_>>())
                .unwrap();
            let mut cache = dfa.create_cache();
            for case in include_str!("../../tests/classify/cases.jsonl").lines() {
                let case: serde_json::Value = serde_json::from_str(case).unwrap();
                let text = case["text"].as_str().unwrap();
                let text = &text[..text.floor_char_boundary(MATCH_BYTES_MAX - 1)];
                let (lower, mut expected) = (text.to_ascii_lowercase(), BTreeSet::new());
                let is_start = |&at: &usize| at == 0 || starts_word(text.as_bytes(), at);
                for start in (0..text.len()).filter(is_start) {
                    let input = Input::new(&lower).range(start..).anchored(Anchored::Yes);
                    let mut set = PatternSet::new(dfa.pattern_len());
                    (dfa.try_which_overlapping_matches(&mut cache, &input, &mut set)).unwrap();
                    expected.extend(set.iter().map(|pattern| (pattern.as_usize(), start)));
                }
                let mut found = BTreeSet::new();
                matcher.anywhere(text, |pattern, span| {
                    found.insert((pattern, span.start));
                });
                assert_eq!(found, expected, "{text}");
            }
        }
    }

    #[test]
    fn a_match_is_short_even_if_its_pattern_has_no_bound() {
        let matches = |gap| {
            let (text, mut end) = (format!("connection to {} failed", "z".repeat(gap)), 0);
            CAUSES.at_start(&text, |_, span| end = span.end);
            end == text.len()
        };
        assert!(matches(MATCH_BYTES_MAX / 2));
        assert!(!matches(MATCH_BYTES_MAX));
    }
}
