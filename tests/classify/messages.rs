//! Assistant messages: what is an error, and what only shows one.

use proptest::prelude::*;
use proptest::sample::select;
use pulldown_cmark::{Event, Parser, Tag};
use secondwind::classify::{self, CONTINUATION_TAG, Classifier, FailureClass};

use crate::{cases, now};

const ERROR: &str = "API Error: 529 Overloaded";

fn is_failure(text: &str) -> bool {
    classify::message(text, now()).is_some()
}

fn is_failure_within(chars: usize, text: &str) -> bool {
    Classifier::default()
        .with_scan_chars(chars)
        .message(text, now())
        .is_some()
}

#[test]
fn quoting_any_case_makes_it_an_answer() {
    for case in cases::all() {
        let text = case.text;
        let margin =
            |margin: &str| format!("{margin}{}", text.replace('\n', &format!("\n{margin}")));
        for quoted in [
            margin("> "),
            margin("    "),
            margin("\t"),
            format!("``{text}``"),
            format!("\"{text}\""),
            format!("```\n{text}\n```"),
            format!("~~~text\n{text}"),
        ] {
            assert!(!is_failure(&quoted), "{quoted}");
            assert!(!is_failure(&format!("Done.\n\n{quoted}")), "{quoted}");
        }
    }
}

#[test]
fn blank_space_around_an_error_changes_nothing() {
    for before in ["\u{feff}", "   ", "\r\n\r\n", "      \n "] {
        assert!(is_failure(&format!("{before}{ERROR} \r\n")), "{before:?}");
    }
    assert!(!is_failure(&format!("\n    {ERROR}")));
    assert!(!is_failure(" \n"));
}

#[test]
fn an_echo_of_our_continuation_is_no_failure() {
    assert!(!is_failure(&format!("{ERROR} {{{CONTINUATION_TAG}}}")));
    assert!(!is_failure(&format!(
        "{CONTINUATION_TAG} Continue.\n\n{ERROR}"
    )));
}

#[test]
fn an_error_that_cut_an_answer_short_is_a_failure() {
    for answer in [
        "On it.\n\n",
        "Reading the conf\n",
        "The error was a typo.\r\n\r\nOn it.\r\n\r\n",
    ] {
        assert!(is_failure(&format!("{answer}{ERROR}")), "{answer:?}");
    }
}

#[test]
fn a_last_line_that_the_answer_presents_is_no_failure() {
    for answer in [
        "It gave:\n\n",
        "## Run 2\n\n",
        "> It gave\n",
        "The log ends so.\nNo more.\n\n",
    ] {
        assert!(!is_failure(&format!("{answer}{ERROR}")), "{answer:?}");
    }
    assert!(!is_failure(&format!("Try `one\n{ERROR}`")));
    assert!(!is_failure("On it.\n\nError: upstream timed out"));
}

#[test]
fn only_the_tail_is_scanned_and_it_is_counted_in_characters() {
    let text = "API Error: 429 请求过于频繁";
    assert!(is_failure_within(21, text));
    assert!(!is_failure_within(20, text));
    assert!(is_failure_within(
        1024,
        &format!("{}\n\n{ERROR}", "On it. ".repeat(9000))
    ));
    let page = |len| format!("API Error: 502 <html>{}</html>", " ".repeat(len));
    assert!(is_failure(&page(32_000)));
    assert!(!is_failure(&page(33_000)));
}

#[test]
fn a_fence_counts_even_when_it_opened_before_the_tail() {
    let code = "x = 1\n".repeat(9000);
    for (fences, closed) in [
        (["```", ""], false),
        (["```py", "```"], true),
        (["~~~", "~~~~ "], true),
        (["````", "```"], false),
        (["```", "~~~"], false),
        (["```", "```py"], false),
        (["```", "    ```"], false),
        (["``", ""], true),
        (["```a```", ""], true),
        (["~~~`", ""], false),
        (["xxx", ""], true),
        (["  ```", "  ```"], false),
    ] {
        let text = format!("{}\n{code}{}\n\nOn it.\n\n{ERROR}", fences[0], fences[1]);
        assert_eq!(is_failure_within(1024, &text), closed, "{fences:?}");
    }
}

#[test]
fn a_closed_fence_in_a_list_is_closed() {
    assert!(is_failure(&format!(
        "- a\n  ```\n    b\n\n  ```\n\nOn it.\n\n{ERROR}"
    )));
}

#[test]
fn a_fence_after_the_end_of_its_list_opens_a_new_block() {
    let text = format!("- a\n  ```\nb\n  ```\n\nOn it.\n\n{ERROR}");
    assert!(ends_quoted(&text));
    assert!(!is_failure(&text));
}

#[test]
fn an_envelope_needs_a_cause_and_a_provider() {
    assert!(is_failure("Error: upstream timed out"));
    assert!(!is_failure("Error: request timed out"));
    assert!(!is_failure("Error: upstream response"));
    assert!(is_failure(
        "Error: request timed out (https://api.openai.com/v1)"
    ));
}

#[test]
fn the_words_in_a_url_do_not_make_an_answer() {
    assert!(is_failure(
        "Error: upstream timed out (https://example.com/docker/status)"
    ));
    assert!(!is_failure("Error: upstream timed out (Docker)"));
}

#[test]
fn a_permanent_cause_needs_a_provider_or_plain_words() {
    assert!(is_failure("Error: invalid key"));
    assert!(is_failure("Error: OpenAI frowns, invalid key"));
    assert!(!is_failure("Error: locksmith frowns, invalid key"));
    let wordy = |opening, count| format!("{opening} invalid key{}", " zebra".repeat(count));
    assert!(is_failure(&wordy("Error: OpenAI", 12)));
    assert!(!is_failure(&wordy("Error: OpenAI", 13)));
    assert!(is_failure(&wordy("API Error:", 13)));
}

#[test]
fn a_signature_with_no_known_cause_is_an_unknown_failure() {
    let class = |text| classify::message(text, now()).map(|failure| failure.class);
    assert_eq!(class("API Error: no response"), Some(FailureClass::Unknown));
    assert_eq!(class("API Error: rename this heading soon"), None);
}

#[test]
fn strange_words_are_allowed_in_proportion() {
    // Each opening has two known words.
    for (opening, known, allowed) in [
        ("API error: 529 overloaded", 7, 1),
        ("API error: 529 overloaded", 16, 3),
        ("Error: OpenAI overloaded", 15, 0),
        ("Error: OpenAI overloaded", 32, 2),
    ] {
        let opening = opening.to_owned() + &" again".repeat(known - 2);
        let with = |strange| is_failure(&format!("{opening}{}", " zebra".repeat(strange)));
        assert_eq!(
            (with(allowed), with(allowed + 1)),
            (true, false),
            "{opening}"
        );
    }
}

#[test]
fn names_and_ids_are_not_strange_but_a_new_sentence_is() {
    assert!(is_failure(
        "Error: upstream Zebra timed out - zebra-1 zebra_two"
    ));
    assert!(!is_failure("Error: upstream timed out. Zebra"));
    assert!(!is_failure("Error: upstream timed out\nZebra"));
    assert!(!is_failure("Error: upstream timed out {} Zebra"));
}

#[test]
fn a_body_may_say_anything_but_the_words_around_it_may_not() {
    for body in [
        r#"{"zebra": {"a": "odd prose"}}"#,
        "<html>\n\n odd prose </html>",
        "<!a> odd <b>",
    ] {
        assert!(
            is_failure(&format!("Error: upstream 503 overloaded {body}")),
            "{body}"
        );
        assert!(
            !is_failure(&format!("Error: upstream overloaded {body} zebra")),
            "{body}"
        );
    }
    for rest in [
        "{}\n\nodd prose {}",
        "{}\r\n\r\nodd prose {}",
        "< odd prose >",
        "{ odd prose",
    ] {
        assert!(
            !is_failure(&format!("Error: upstream overloaded {rest}")),
            "{rest}"
        );
    }
}

#[test]
fn a_provider_may_say_anything_between_a_signature_and_a_stamp() {
    for stamp in [
        ", url: https://example.com/v1",
        " (request id: 7f3a)",
        ". This is a server-side issue, usually temporary",
        " · Retrying in 4 seconds",
    ] {
        let signed = format!("API Error: 503 zebras graze upstream{stamp}");
        assert!(is_failure(&signed), "{signed}");
        assert!(!is_failure(&format!("{signed} zebras graze")), "{signed}");
        assert!(!is_failure(&signed["API ".len()..]), "{signed}");
    }
}

#[test]
fn an_error_has_no_more_than_a_kibibyte_of_wording() {
    let padded = |len: usize| format!("{ERROR} {}", "1".repeat(len - ERROR.len() - 1));
    assert!(is_failure(&padded(1024)));
    assert!(!is_failure(&padded(1025)));
}

fn ends_quoted(text: &str) -> bool {
    Parser::new(text).into_offset_iter().any(|(event, range)| {
        let quotes = matches!(
            event,
            Event::Start(Tag::CodeBlock(_) | Tag::BlockQuote(_)) | Event::Code(_)
        );
        quotes && range.end == text.len()
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn what_commonmark_calls_quoted_is_no_failure(lines in prop::collection::vec(select(&[
        "", "", "On it.", "```", "````", "~~~", "```py", " ```", "    ```", "```a```", "> a",
        "> ```", "- a", "- ```", "  ```", "`a",
    ][..]), 0..8)) {
        let text = format!("{}\n{ERROR}", lines.join("\n"));
        prop_assert!(!(ends_quoted(&text) && is_failure(&text)));
    }
}
