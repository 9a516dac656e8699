//! What Codex does, in words for the screen and the log.

use crate::app::host::codex::protocol::ItemKind;
use crate::app::text::redact;

/// How much is shown of each end of a long text.
const END_BYTES: usize = 2 << 10;

/// An action that has started.
pub(super) fn action(item: &ItemKind) -> String {
    match item {
        ItemKind::CommandExecution { command, .. } => quote("$", command),
        ItemKind::FileChange { changes } => {
            let paths: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
            quote("editing", &paths.join("\n"))
        }
        ItemKind::McpToolCall { server, tool } => quote("calling", &format!("{server}.{tool}")),
        ItemKind::CollabAgentToolCall { .. } | ItemKind::SubAgentActivity { .. } => {
            "working with sub-agents".to_owned()
        }
        ItemKind::WebSearch => "searching the web".to_owned(),
        _ => "using a tool".to_owned(),
    }
}

/// A command that has ended.
pub(super) fn outcome(exit_code: Option<i32>, output: &str) -> String {
    let code = exit_code.map_or_else(|| "no exit code".into(), |code| format!("exit code {code}"));
    match output.trim_end() {
        "" => format!("  {code}"),
        output => format!("{}\n  {code}", quote("  |", output)),
    }
}

/// `text` with `mark` before each line, so that none passes for ours or for a CI runner's command.
pub(super) fn quote(mark: &str, text: &str) -> String {
    let clipped = clip(text);
    let lines = clipped.lines().map(|line| format!("{mark} {line}"));
    lines.collect::<Vec<_>>().join("\n")
}

/// The two ends of `text`, with its secrets hidden first, since a cut can split a URL.
pub(super) fn clip(text: &str) -> String {
    let text = redact(text);
    let head = text.floor_char_boundary(END_BYTES);
    let tail = text.ceil_char_boundary(text.len().saturating_sub(END_BYTES));
    if tail <= head {
        return text.into_owned();
    }
    let left_out = tail - head;
    format!(
        "{}\n[{left_out} bytes left out]\n{}",
        &text[..head],
        &text[tail..]
    )
}
