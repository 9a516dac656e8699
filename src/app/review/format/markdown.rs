//! Markdown.

use super::Report;
use crate::app::review::FileCoverage;
use crate::app::text::printable;

pub(super) fn render(report: Report<'_>, unreviewed: &[&FileCoverage]) -> String {
    let mut blocks = Vec::new();
    if let Some(notice) = report.notice() {
        blocks.push(format!("**{}**", line(&notice)));
    }
    if let Some(assessment) = report.assessment() {
        blocks.push(format!("## Verdict: {}", assessment.verdict));
        blocks.extend(paragraphs(&assessment.explanation));
    }
    for finding in report.findings() {
        blocks.push(format!("### {}", line(&finding.heading())));
        blocks.push(format!("*{}*", line(&finding.describe_location())));
        blocks.extend(paragraphs(&finding.body));
    }
    if !unreviewed.is_empty() {
        let items = unreviewed
            .iter()
            .map(|file| format!("- {}", line(&file.to_string())));
        blocks.push("## Not reviewed".to_owned());
        blocks.push(items.collect::<Vec<_>>().join("\n"));
    }
    blocks.join("\n\n") + "\n"
}

/// `text` with its line breaks and indentation kept.
fn paragraphs(text: &str) -> Vec<String> {
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    let indented = |text: &&str| {
        let indent = text.chars().take_while(|c| c.is_whitespace()).count();
        "&nbsp;".repeat(indent) + &line(text)
    };
    (lines.split(|text| text.is_empty()))
        .filter(|lines| !lines.is_empty())
        .map(|lines| lines.iter().map(indented).collect::<Vec<_>>().join("\\\n"))
        .collect()
}

/// `text` on one line. Its only markup is code between single backticks, which shows as it is.
fn line(text: &str) -> String {
    let text = printable(text.trim()).replace('\n', " ");
    let pieces: Vec<_> = text.split('`').collect();
    // Code cannot be escaped, and CI runners obey `##[` anywhere in a line of their log.
    if pieces.len().is_multiple_of(2) || text.contains("``") || text.contains("##") {
        return escape(&text);
    }
    let pieces = pieces
        .iter()
        .enumerate()
        .map(|(index, piece)| match index % 2 {
            0 => escape(piece),
            _ => (*piece).to_owned(),
        });
    pieces.collect::<Vec<_>>().join("`")
}

/// `text` with nothing in it that is markup, or that becomes a link.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    let mut follows_a_letter = false;
    for c in text.chars() {
        let is_markup = match c {
            ',' | ';' | '?' | '"' | '\'' | '/' | '%' | '(' => false,
            // These make a list only at the start of a line, or after its number.
            '.' | ')' | '-' => !follows_a_letter,
            _ => c.is_ascii_punctuation(),
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(c);
        // GitHub makes a link of what follows `www.`.
        follows_a_letter = c.is_alphabetic() && !c.eq_ignore_ascii_case(&'w');
    }
    escaped
}
