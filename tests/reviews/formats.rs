//! Whatever a model writes stays text, and a stale review says so.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use secondwind::app::review::{
    Assessment, Correctness, FileCoverage, FileStatus, Finding, Format, Location, Priority, Report,
};

pub(crate) const FORMATS: [Format; 5] = [
    Format::Text,
    Format::Markdown,
    Format::Sarif,
    Format::Github,
    Format::Gitlab,
];

/// An assessment with `text` in every place that a model fills.
pub(crate) fn assessment(text: &str) -> Assessment {
    Assessment {
        verdict: Correctness::Incorrect,
        explanation: text.into(),
        findings: vec![Finding {
            title: text.into(),
            body: text.into(),
            priority: Priority::P1,
            confidence: Some(0.5),
            location: Some(Location {
                path: format!("src/{text}.rs"),
                start_line: 3,
                end_line: 5,
            }),
            unresolved_location: None,
        }],
    }
}

/// One file of each status, with `text` in its path and its reason.
pub(crate) fn build_files(text: &str) -> [FileCoverage; 4] {
    use FileStatus::{Binary, Excluded, Reviewed, Unavailable};
    [Reviewed, Excluded, Binary, Unavailable].map(|status| FileCoverage {
        path: format!("{text}{status}"),
        status,
        reason: (status == Unavailable).then(|| text.to_owned()),
    })
}

/// A finding in a deleted file, at which `text` is the path.
pub(crate) fn build_unlocated_assessment(text: &str) -> Assessment {
    let mut assessment = assessment(text);
    assessment.resolve_locations(|_| None);
    assessment
}

/// Pieces of text that mean something in one format or another.
pub(crate) const MARKUP: [&str; 41] = [
    "\n",
    "\r",
    "\n\n",
    "    ",
    "\t",
    "\u{a0}",
    "word",
    "::",
    "::error::",
    "##[",
    "##vso[",
    "#",
    "%0A",
    ",",
    "```",
    "`",
    "`<i>`",
    "*",
    "_",
    "~~",
    "- ",
    "-",
    "1. ",
    "1) ",
    "> ",
    "===",
    "|",
    "\\",
    "<b>",
    "<!--",
    "&amp;",
    "[a](b)",
    "![",
    "[^1]",
    "$",
    "{0}",
    "\"",
    "\u{1b}[2J",
    "\u{9b}",
    "\0",
    "é",
];

fn markup() -> impl Strategy<Value = String> {
    vec(prop::sample::select(&MARKUP), 1..8).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, rng_seed: RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn no_text_commands_a_runner_or_a_terminal(text in markup()) {
        for format in FORMATS {
            let printed = format.render(Report::Stale(&assessment(&text), &text));
            prop_assert!(!printed.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')));
            let commands = printed.lines().filter(|line| {
                line.trim_start().starts_with("::") || line.contains("##[") || line.contains("##vso[")
            });
            if format == Format::Github {
                let starts: Vec<_> = commands.filter_map(|line| line.split_once("::")?.1.split_once("::")).collect();
                prop_assert_eq!(starts.len(), 3, "{}", printed);
                let properties = starts[2].0.split(',').filter_map(|pair| pair.split('=').next());
                prop_assert_eq!(properties.collect::<Vec<_>>(), ["error file", "line", "endLine", "title"]);
            } else {
                prop_assert_eq!(commands.count(), 0, "{}", printed);
            }
        }
    }

    #[test]
    fn paths_and_reasons_cannot_start_a_command_or_add_markup(text in markup()) {
        let findings = build_unlocated_assessment(&text).findings;
        let render = |format: Format| format.render_with_files(Report::Partial(&findings, &text), &build_files(&text));
        for format in FORMATS {
            let printed = render(format);
            prop_assert!(!printed.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')));
            let commands = printed.lines().filter(|line| line.trim_start().starts_with("::") || line.contains("##["));
            prop_assert_eq!(commands.count(), if format == Format::Github { 3 } else { 0 }, "{}", printed);
        }
        let printed = render(Format::Markdown);
        let structure = Parser::new_ext(&printed, Options::all()).filter_map(|event| match event {
            Event::End(tag) if tag != TagEnd::Paragraph => Some(tag),
            _ => None,
        });
        let [h2, h3] = [2, 3].map(|level: usize| TagEnd::Heading(level.try_into().unwrap()));
        let expected = [TagEnd::Strong, h3, TagEnd::Emphasis, h2, TagEnd::Item, TagEnd::Item, TagEnd::Item, TagEnd::List(false)];
        prop_assert_eq!(structure.collect::<Vec<_>>(), expected, "{}", printed);
    }

    #[test]
    fn markdown_has_only_our_own_structure_and_all_of_the_text(text in markup()) {
        let printed = Format::Markdown.render(Report::Stale(&assessment(&text), &text));
        let (mut structure, mut shown) = (Vec::new(), String::new());
        for event in Parser::new_ext(&printed, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
            match event {
                Event::Text(text) | Event::Code(text) => shown.push_str(&text),
                Event::Start(Tag::Paragraph) | Event::End(_) | Event::HardBreak => {}
                Event::Start(tag) => structure.push(tag.to_end()),
                other => prop_assert!(false, "{other:?} in {printed}"),
            }
        }
        let [h2, h3] = [2, 3].map(|level: usize| TagEnd::Heading(level.try_into().unwrap()));
        prop_assert_eq!(structure, [TagEnd::Strong, h2, h3, TagEnd::Emphasis], "{}", printed);
        for word in text.split(|c: char| c.is_whitespace() || c.is_control() || c == '`') {
            prop_assert!(word.is_empty() || shown.matches(word).count() >= 5, "{word} in {shown}");
        }
    }
}

#[test]
fn each_format_marks_a_stale_review_and_no_other() {
    let assessment = assessment("bug");
    for format in FORMATS {
        let stale = format.render(Report::Stale(&assessment, "HEAD moved"));
        assert!(
            stale.contains("STALE") && stale.contains("HEAD moved"),
            "{stale}"
        );
        assert!(
            !format
                .render(Report::Current(&assessment))
                .contains("STALE")
        );
    }
}

#[test]
fn markdown_keeps_code_as_code() {
    let printed = Format::Markdown.render(Report::Current(&assessment("Check `a[i]` first.")));
    assert!(printed.ends_with("\n\nCheck `a[i]` first.\n"), "{printed}");
}

#[test]
fn an_annotation_is_at_its_lines_with_the_level_of_its_priority() {
    assert_eq!(
        Format::Github.render(Report::Current(&assessment("a, b"))),
        "::notice title=Review::Verdict: incorrect%0Aa, b\n\
         ::error file=src/a%2C b.rs,line=3,endLine=5,title=[P1] a%2C b::src/a, b.rs:3-5: [P1] a, b%0Aa, b\n"
    );
}

#[test]
fn each_format_names_the_files_that_were_not_reviewed() {
    let (assessment, files) = (assessment("bug"), build_files("file"));
    for format in FORMATS {
        for report in [
            Report::Current(&assessment),
            Report::Stale(&assessment, "HEAD moved"),
            Report::Partial(&[], "at capacity"),
            Report::Empty("nothing to review"),
        ] {
            let printed = format.render_with_files(report, &files);
            for file in &files {
                let expected = file.status != FileStatus::Reviewed;
                assert_eq!(printed.contains(&file.path), expected, "{printed}");
            }
        }
        let printed = format.render_with_files(Report::Current(&assessment), &files[..1]);
        assert_eq!(printed, format.render(Report::Current(&assessment)));
    }
}

#[test]
fn each_format_shows_a_partial_review_s_findings_with_its_failure() {
    for format in FORMATS {
        let printed = format.render(Report::Partial(&assessment("bug").findings, "at capacity"));
        for expected in ["INCOMPLETE", "at capacity", "bug"] {
            assert!(printed.contains(expected), "{printed}");
        }
        assert!(!printed.contains("Verdict"), "{printed}");
    }
}

#[test]
fn each_format_names_the_reported_location_of_a_finding_that_has_none() {
    let assessment = build_unlocated_assessment("deleted");
    for format in FORMATS {
        let printed = format.render(Report::Current(&assessment));
        assert!(
            printed.contains("no location (reported at src/deleted.rs"),
            "{printed}"
        );
        assert!(!printed.contains("file="), "{printed}");
    }
}
