//! Keeps track of the text that does not mean what its words say, such as a URL.

use std::ops::Range;

/// Follows one text's matches, in the order of their starts.
#[derive(Default)]
pub(super) struct Hidden(Range<usize>);

impl Hidden {
    /// Whether a match at `start` lies after the beginning of what was last hidden, and within it.
    pub(super) const fn holds(&self, start: usize) -> bool {
        self.0.start < start && start < self.0.end
    }

    pub(super) const fn hide(&mut self, span: Range<usize>) {
        self.0 = span;
    }

    /// Hides the URL that begins with `scheme`.
    pub(super) fn hide_url(&mut self, text: &str, scheme: Range<usize>) {
        self.hide(scheme.start..scheme.end + url_len(&text.as_bytes()[scheme.end..]));
    }
}

fn url_len(rest: &[u8]) -> usize {
    let in_url = |byte: &&u8| {
        byte.is_ascii_graphic()
            && !matches!(
                byte,
                b'"' | b'\'' | b'\\' | b'<' | b'>' | b')' | b',' | b';' | b'|'
            )
    };
    rest.iter().take_while(in_url).count()
}
