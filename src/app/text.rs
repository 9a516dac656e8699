//! Text that comes from outside.

use std::borrow::Cow;
use std::sync::{LazyLock, PoisonError, RwLock};

use regex::Regex;

/// Bytes that are not text in an encoding that [`decode`] reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("it is not text; save it as UTF-8, or as UTF-16 with a byte-order mark")]
pub struct NotText;

/// The text of a file that a user saved: UTF-8, or UTF-16 with a byte-order mark, as PowerShell's
/// `>` writes it. The mark is dropped.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => String::from_utf16le(rest).ok().map(Cow::Owned),
        [0xfe, 0xff, rest @ ..] => String::from_utf16be(rest).ok().map(Cow::Owned),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest).ok().map(Cow::Borrowed),
    };
    text.ok_or(NotText)
}

/// What [`conceal`] was given. It is shared by the whole process, as its screen and logs are.
static CONCEALED: RwLock<Vec<Regex>> = RwLock::new(Vec::new());

/// Has [`redact`] hide `secret` from now on: bare, percent-encoded or with JSON's `\/`.
pub(crate) fn conceal(secret: &str) {
    /// Anything shorter is a placeholder, and would match ordinary words.
    const BYTES_MIN: usize = 6;
    if secret.len() < BYTES_MIN {
        return;
    }
    let spellings = secret.chars().map(|c| match u8::try_from(c) {
        Ok(byte) if byte.is_ascii_punctuation() => {
            format!(r"(?:\\?\x{byte:02x}|%(?:25)?(?i:{byte:02x}))")
        }
        _ => regex::escape(&c.to_string()),
    });
    if let Ok(pattern) = Regex::new(&spellings.collect::<String>()) {
        let mut concealed = CONCEALED.write().unwrap_or_else(PoisonError::into_inner);
        concealed.push(pattern);
        // Longest first, since one secret may be a part of another.
        concealed.sort_by_key(|pattern| std::cmp::Reverse(pattern.as_str().len()));
    } else {
        log::warn!("a secret is too long to be hidden");
    }
}

/// `text` with `***` for each secret that is known, and for the user-info and each query value of
/// its URLs, where keys are often kept. Call it on an error before it is stored or printed.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = redact_urls(text);
    for secret in &*CONCEALED.read().unwrap_or_else(PoisonError::into_inner) {
        if let Cow::Owned(hidden) = secret.replace_all(&text, "***") {
            text = hidden.into();
        }
    }
    text
}

fn redact_urls(text: &str) -> Cow<'_, str> {
    // A query needs no scheme before it, since servers echo a bare path in their error pages.
    // JSON and HTML each have their own way to write `&`. Closing punctuation is not the value's.
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let user_info = r#"(?<scheme>:(?://|\\/\\/))[^ \t\r\n/?#"<>]+(?<at>@)"#;
        let name = r"(?<name>(?:\?|&amp;|&|\\u0026)[0-9A-Za-z_.%$\[\]-]+=)";
        let value = r#"[^ \t\r\n&"<>\\]*[^ \t\r\n&"<>\\.,;:')\]]"#;
        Regex::new(&format!("{user_info}|{name}{value}")).expect("the pattern is valid")
    });
    if !text.contains(['@', '=']) {
        return text.into();
    }
    SECRET.replace_all(text, "${scheme}${name}***${at}")
}

/// Parses JSON that may start with a byte-order mark, as Windows tools write it.
pub fn from_json<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> serde_json::Result<T> {
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
}

/// `text` with every control character but line ends and tabs escaped, so it cannot drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_unsafe(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe.into()
}

/// One line of JSON with no raw control character. JSON itself escapes only those below the space.
pub fn to_json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let json = serde_json::to_string(value)?;
    let mut safe = String::with_capacity(json.len());
    for piece in json.split_inclusive(char::is_control) {
        match piece.char_indices().next_back() {
            Some((at, c)) if c.is_control() => {
                safe.extend([&piece[..at], &format!("\\u{:04x}", u32::from(c))]);
            }
            _ => safe.push_str(piece),
        }
    }
    // A CI runner obeys these anywhere in a line of its log.
    Ok(safe
        .replace("##[", r"#\u0023[")
        .replace("##vso[", r"#\u0023vso["))
}

#[cfg(test)]
mod tests {
    use super::{NotText, decode, redact};

    #[test]
    fn secrets_in_urls_are_hidden_and_the_rest_stays() {
        for (text, expected) in [
            (
                "url: http://h/v1?key=s3&v=1, id: 7",
                "url: http://h/v1?key=***&v=***, id: 7",
            ),
            (
                "for url (https://me:p@ss@h/x?k=a.b)",
                "for url (https://***@h/x?k=***)",
            ),
            (
                "<pre>Cannot POST /r?a=s&amp;b=t</pre>",
                "<pre>Cannot POST /r?a=***&amp;b=***</pre>",
            ),
            (
                r#"{"u":"ws:\/\/t@h?a=s\u0026b=t=="}"#,
                r#"{"u":"ws:\/\/***@h?a=***\u0026b=***"}"#,
            ),
            (
                "see https://h/a@b, or ask me@h: x=1?",
                "see https://h/a@b, or ask me@h: x=1?",
            ),
        ] {
            assert_eq!(redact(text), expected);
            assert_eq!(redact(expected), expected);
        }
    }

    #[test]
    fn a_byte_order_mark_chooses_the_encoding() {
        for bytes in [
            &b"\xc3\xa9"[..],
            b"\xef\xbb\xbf\xc3\xa9",
            b"\xff\xfe\xe9\0",
            b"\xfe\xff\0\xe9",
        ] {
            assert_eq!(decode(bytes).as_deref(), Ok("é"));
        }
        assert_eq!(decode(b"caf\xe9"), Err(NotText));
    }
}
