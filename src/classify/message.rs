//! Finds the part of an assistant message that has the shape of an error.
//!
//! An error is either the whole message, or a last line that a client added to a broken answer.
//! Both must begin as errors do, so an ordinary answer is dismissed after a few bytes at its start
//! and a few at the start of its last line. Quoted text begins with its quotation mark.

use std::ops::Range;
use std::time::SystemTime;

use memchr::{memchr2, memmem, memrchr};

use super::CONTINUATION_TAG;
use super::evidence::Evidence;
use super::hidden::Hidden;
use super::matcher::{CUES, OPENINGS};
use super::rules::{Cue, Opening};
use super::words;

/// The most bytes of words that an error has around its JSON or HTML body.
const LONGEST_WORDING: usize = 1024;

/// With more words than this from outside the vocabulary, unsigned text is someone's prose.
const STRANGE_WORDS_MAX: usize = 12;

/// Text that looks like an error, and how it opens.
pub(super) struct Suspect<'a> {
    pub(super) text: &'a str,
    pub(super) opening: Opening,
}

/// The signs that a [`Suspect`] is a provider's error.
pub(super) struct Signs<'a> {
    /// It has a client's signature, or speaks of a model provider.
    pub(super) from_provider: bool,
    /// It keeps to the words of errors.
    pub(super) is_plain: bool,
    /// The text, up to any remark on another service, whose causes and hints are not the provider's.
    pub(super) own_text: &'a str,
}

impl<'a> Suspect<'a> {
    /// The whole message, if it lies within the last `scan_chars` characters.
    pub(super) fn whole(message: &'a str, scan_chars: usize) -> Option<Self> {
        use Opening::{Envelope, Report, Signature, Tag};
        Self::new(
            trim(message),
            &[Signature, Tag, Envelope, Report],
            scan_chars,
        )
    }

    /// The last line, if a client or a relay added it and the answer does not present it.
    pub(super) fn last_line(message: &'a str, scan_chars: usize) -> Option<Self> {
        let message = trim(message);
        let (answer, line) = message.split_at(memrchr(b'\n', message.as_bytes())? + 1);
        let suspect = Self::new(line, &[Opening::Signature, Opening::Tag], scan_chars)?;
        let is_quoted = line.contains('`')
            || line.ends_with(['"', '”'])
            || Cues::of(last_paragraph(answer))
                .first(Cue::LeadIn)
                .is_some()
            || is_echo(answer)
            || ends_in_code_block(answer);
        (!is_quoted).then_some(suspect)
    }

    fn new(text: &'a str, openings: &[Opening], scan_chars: usize) -> Option<Self> {
        let mut found = [false; Opening::ALL.len()];
        let start = &text[..text.floor_char_boundary(LONGEST_WORDING)];
        OPENINGS.at_start(start, |index, _| found[index] = true);
        let opening = *openings.iter().find(|&&opening| found[opening as usize])?;
        let is_suspect = around_body(text)
            .iter()
            .all(|part| part.len() <= LONGEST_WORDING)
            && text.chars().count() <= scan_chars
            && !is_echo(text);
        is_suspect.then_some(Self { text, opening })
    }

    /// `None` if someone is explaining, or the failure is not the provider's.
    pub(super) fn signs(&self) -> Option<Signs<'a>> {
        let (text, is_signed) = (self.text, self.opening == Opening::Signature);
        let cues = Cues::of(text);
        let aside = cues
            .first(Cue::Aside)
            .map_or(0..0, |start| aside(text, start));
        let other_party = cues.first(Cue::OtherParty);
        let is_prose = || {
            cues.first(Cue::Gloss).is_some()
                || (cues.first(Cue::Generality)).is_some_and(|offset| !follows_cause(text, offset))
        };
        let is_answer = cues.first(Cue::Answer).is_some() || (!is_signed && is_prose());
        let is_report = self.opening == Opening::Report;
        let is_topic = is_report && cues.first(Cue::Mishap).is_none();
        if is_answer || is_topic || other_party.is_some_and(|at| !aside.contains(&at)) {
            return None;
        }
        // Between a signature and a stamp, a provider may say anything.
        let judged = match cues
            .last_stamp_end
            .filter(|&end| is_signed && end > aside.end)
        {
            Some(end) => ["", &text[end..]],
            None => [&text[..aside.start], &text[aside.end..]],
        };
        // An answer that opens like an error goes on to explain it, and that takes other words
        // than errors use. A signature earns the benefit of a few.
        let wording = judged.into_iter().flat_map(around_body);
        let (known, strange) = words::count(wording.flat_map(words::plain));
        let allowed = if is_signed { 1 + known / 8 } else { known / 16 };
        // The failure is that of the first party named.
        let some_api = cues.first(Cue::SomeApi).filter(|_| !is_report);
        let provider = cues.first(Cue::Provider).into_iter().chain(some_api).min();
        let is_providers =
            provider.is_some_and(|at| !words::names_a_stranger(around_body(&text[..at])[0]));
        (is_signed || strange <= STRANGE_WORDS_MAX).then_some(Signs {
            from_provider: is_signed || is_providers,
            is_plain: strange <= allowed,
            own_text: other_party.map_or(text, |at| &text[..at]),
        })
    }
}

/// Where the cues are in a text.
struct Cues {
    firsts: [Option<usize>; Cue::ALL.len()],
    last_stamp_end: Option<usize>,
}

impl Cues {
    fn of(text: &str) -> Self {
        let (mut firsts, mut last_stamp_end, mut hidden) = ([None; _], None, Hidden::default());
        let [before, after] = around_body(text);
        let body = before.len()..text.len() - after.len();
        CUES.anywhere(text, |index, span| match Cue::ALL[index] {
            // A URL can name the provider, and says nothing else.
            cue if cue != Cue::Provider && hidden.holds(span.start) => {}
            // A provider may explain itself in a body.
            Cue::Answer | Cue::Gloss | Cue::Generality if body.contains(&span.start) => {}
            Cue::Url => hidden.hide_url(text, span),
            Cue::Decoy => hidden.hide(span),
            Cue::Stamp => last_stamp_end = Some(span.end),
            _ => firsts[index] = firsts[index].or(Some(span.start)),
        });
        Self {
            firsts,
            last_stamp_end,
        }
    }

    const fn first(&self, cue: Cue) -> Option<usize> {
        self.firsts[cue as usize]
    }
}

/// Whether a clause of `text` that ends before the byte `offset` names a cause of failure. A general
/// statement after such a clause is advice, as in "OpenAI returned 503; you can retry".
fn follows_cause(text: &str, offset: usize) -> bool {
    // A colon is no separator, since the text before it may be a heading.
    const SEPARATORS: [&str; 10] = [". ", ", ", "; ", "! ", "\n", "(", "—", "，", "。", "；"];
    // A cue can begin with the space that ends a separator.
    let prefix = &text[..text.ceil_char_boundary(offset + 1)];
    let clause_ends = (SEPARATORS.iter()).filter_map(|separator| prefix.rfind(separator));
    clause_ends.max().is_some_and(|end| {
        let evidence = Evidence::gather(&text[..end], SystemTime::UNIX_EPOCH);
        evidence.cause().is_some()
    })
}

/// The remark that begins at `start`, to the end of its clause.
fn aside(text: &str, start: usize) -> Range<usize> {
    let rest = &text[start + 1..];
    let ends = [". ", "; ", ", ", "\n"]
        .into_iter()
        .filter_map(|end| rest.find(end));
    start..start + 1 + ends.min().unwrap_or(rest.len())
}

/// The text before a JSON or HTML body, and the text after it.
fn around_body(text: &str) -> [&str; 2] {
    let start = memchr2(b'{', b'<', text.as_bytes()).unwrap_or(text.len());
    let (before, rest) = text.split_at(start);
    let close = match rest.as_bytes() {
        json @ [b'{', ..] => {
            // A brace after a blank line belongs to something else.
            let blank_lines = ["\n\n", "\n\r\n"].map(|blank| memmem::find(json, blank.as_bytes()));
            memrchr(
                b'}',
                &json[..blank_lines
                    .into_iter()
                    .flatten()
                    .min()
                    .unwrap_or(json.len())],
            )
        }
        html @ [b'<', b'!' | b'h', ..] => memrchr(b'>', html),
        _ => None,
    };
    [before, close.map_or(rest, |close| &rest[close + 1..])]
}

/// Drops blank space at both ends, but not an indent that makes a code block.
fn trim(message: &str) -> &str {
    let message = message.trim_start_matches('\u{feff}').trim_ascii_end();
    let text = message.trim_ascii_start();
    let margin = &message[..message.len() - text.len()];
    let indent = margin.rsplit('\n').next().unwrap_or(margin);
    if indent.len() >= 4 || indent.contains('\t') {
        message
    } else {
        text
    }
}

fn is_echo(text: &str) -> bool {
    memmem::find(text.as_bytes(), CONTINUATION_TAG.as_bytes()).is_some()
}

fn last_paragraph(answer: &str) -> &str {
    let answer = answer.trim_ascii_end();
    let lines = answer.split_inclusive('\n').rev();
    let len: usize = lines
        .take_while(|line| !line.trim_ascii().is_empty())
        .map(str::len)
        .sum();
    &answer[answer.len() - len..]
}

/// Whether a fence may be left open. This reads the whole answer, however little of it is scanned,
/// since a tail cannot show whether it began inside a code block.
///
/// A Markdown parser would be exact, but is slow on hostile text. Where only the lists around a
/// fence could settle it, the answer here is yes.
fn ends_in_code_block(answer: &str) -> bool {
    let mut open: Option<(usize, &[u8])> = None;
    for line in answer.as_bytes().split(|&byte| byte == b'\n') {
        let text = line.trim_ascii_start();
        let Some(first) = text.first() else { continue };
        let indent = line.len() - text.len();
        let run = text
            .iter()
            .take_while(|&byte| byte == first && matches!(byte, b'`' | b'~'));
        let (fence, info) = text.split_at(run.count());
        match open {
            Some((margin, _)) if indent < margin => return true,
            Some((margin, opener)) if fence.starts_with(opener) && info.trim_ascii().is_empty() => {
                if indent != margin {
                    return true;
                }
                open = None;
            }
            None if fence.len() >= 3 && (*first == b'~' || !info.contains(&b'`')) => {
                open = Some((indent, fence));
            }
            _ => {}
        }
    }
    open.is_some()
}
