//! Interprets a body that came with a success status but is not an event stream.

use serde_json::Value;

/// Top-level keys under which model APIs return output.
const OUTPUT_KEYS: [&str; 6] = [
    "candidates",
    "choices",
    "content",
    "output",
    "output_text",
    "response",
];

/// How much of a page without a title stands in for one.
const MAX_EXCERPT_CHARS: usize = 200;

/// What such a body contains.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Document {
    /// Only whitespace and SSE comments.
    Empty,
    /// A provider's error as JSON, without any output that came with it.
    Error(String),
    /// JSON that may hold the model's output, so its text must not be classified.
    Answer,
    /// An HTML page with this title. Its scripts and links say nothing about this request.
    Page(String),
    /// Plain text, which is an error or an answer.
    Text(String),
}

impl Document {
    /// Returns `None` if `body` is an event stream.
    pub(super) fn parse(body: &[u8]) -> Option<Self> {
        let body = String::from_utf8_lossy(body);
        // A gateway can send comments as keep-alives before it knows the outcome.
        let lines: Vec<_> = (body.trim_start_matches('\u{feff}').split(['\r', '\n']))
            .filter(|line| !line.is_empty() && !line.starts_with(':'))
            .collect();
        if (lines.iter()).any(|line| line.starts_with("data:") || line.starts_with("event:")) {
            return None;
        }
        let text = lines.join("\n");
        let text = text.trim();
        Some(match text.chars().next() {
            None => Self::Empty,
            Some('{') => Self::parse_json(text),
            Some('<') => Self::Page(extract_title(text)),
            Some(_) => Self::Text(text.to_owned()),
        })
    }

    fn parse_json(text: &str) -> Self {
        let Ok(json) = serde_json::from_str::<Value>(text) else {
            return Self::Answer;
        };
        let has_output = |json: &Value| OUTPUT_KEYS.iter().any(|key| !json[key].is_null());
        let mut fields = json
            .as_object()
            .into_iter()
            .flat_map(|object| object.values());
        if !has_output(&json) && !fields.any(has_output) {
            return Self::Error(text.to_owned());
        }
        let errors = [&json["error"], &json["response"]["error"]];
        let error = errors.into_iter().find(|error| !error.is_null());
        error.map_or(Self::Answer, |error| Self::Error(error.to_string()))
    }
}

fn extract_title(html: &str) -> String {
    let title = (html.to_ascii_lowercase().find("<title"))
        .and_then(|start| html[start..].split(['>', '<']).nth(2));
    let title = title.unwrap_or(html).trim();
    title.chars().take(MAX_EXCERPT_CHARS).collect()
}
