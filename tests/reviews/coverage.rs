//! A review that exits 0 has put every changed text line into a prompt.

use std::fmt::Write;
use std::fs;

use secondwind::app::command::drill::provider::{ModelRequest, Reply};
use serde_json::{Value, json};

use crate::rig::{Rig, assert_has, text};
use crate::{answer, approval, remark};

/// About 100 KiB of distinct lines, so that two such files never share a part.
fn build_lines(name: &str) -> String {
    (0..2_000).fold(String::new(), |mut lines, number| {
        writeln!(lines, "{name} line {number:05} {}", "x".repeat(30)).unwrap();
        lines
    })
}

/// A working tree with one large new file for each of `names`, and a reviewer that `script` plays.
fn create_large_change(
    names: &[&str],
    script: impl FnMut(&ModelRequest) -> Reply + Send + 'static,
) -> Rig {
    let rig = Rig::answering(script);
    for name in names {
        rig.write(name, &build_lines(name));
    }
    rig
}

fn holds_file(request: &ModelRequest, name: &str) -> bool {
    request.count(&format!("+{name} line 00000")) > 0
}

fn collect_statuses(record: &Value) -> Value {
    let files = record["files"].as_array().unwrap().iter();
    files
        .map(|file| (text(file, "path"), file["status"].clone()))
        .collect()
}

#[test]
fn a_large_change_is_reviewed_in_parts_and_gets_the_worst_verdict() {
    let names = ["one", "two", "three", "four", "five"];
    for focus in [&[][..], &["locking"]] {
        let rig = create_large_change(&names, |request| {
            let remarks = holds_file(request, "five").then(|| remark("five", 1));
            Reply::say(answer(remarks.as_slice()))
        });

        let record = rig.json(&[&["review", "--fail-on", "P1"], focus].concat(), 3);

        assert_has!(record, "verdict": "incorrect", "attempts": 5);
        assert_eq!(record["findings"].as_array().unwrap().len(), 1);
        assert_has!(record["tokenUsage"], "outputTokens": 5);
        let requests = rig.requests();
        for name in names {
            let line_counts =
                (requests.iter()).map(|request| request.count(&format!("+{name} line ")));
            assert_eq!(line_counts.sum::<usize>(), 2_000, "{name}");
            let entry = format!(r#"- \"{name}\""#);
            assert!(requests.iter().all(|request| request.count(&entry) == 1));
            assert_eq!(collect_statuses(&record)[name], "reviewed");
        }
    }
}

#[test]
fn a_part_is_retried_by_itself() {
    let mut has_failed = false;
    let rig = create_large_change(&["one", "two"], move |request| {
        if holds_file(request, "two") && !std::mem::replace(&mut has_failed, true) {
            return Reply::status(502);
        }
        approval()
    });

    assert_has!(rig.json(&["review"], 0), "verdict": "correct", "attempts": 3);

    let count_requests = |name| {
        (rig.requests().iter())
            .filter(|request| holds_file(request, name))
            .count()
    };
    assert_eq!((count_requests("one"), count_requests("two")), (1, 2));
}

#[test]
fn a_failed_part_fails_the_review_and_keeps_the_other_findings() {
    let rig = create_large_change(&["one", "two"], |request| {
        if holds_file(request, "one") {
            return Reply::status(401);
        }
        Reply::say(answer(&[remark("two", 3)]))
    });

    let record = rig.json(&["review", "--fail-on", "P0"], 1);

    assert_has!(record, "status": "failed", "verdict": null, "failureClass": "auth");
    assert_has!(record["findings"][0], "path": "two");
    assert_eq!(
        collect_statuses(&record),
        json!({"one": "unavailable", "two": "reviewed"})
    );
    let printed = rig.run(&["result", text(&record, "id")]).exits(1).stdout;
    assert!(
        printed.contains("Off by one") && printed.contains("one (unavailable"),
        "{printed}"
    );
}

#[test]
fn an_edit_during_one_part_makes_the_whole_review_stale() {
    let (sender, receiver) = std::sync::mpsc::channel();
    let rig = create_large_change(&["one", "two"], move |request| {
        if holds_file(request, "two") {
            fs::write::<std::path::PathBuf, _>(receiver.recv().unwrap(), "moved\n").unwrap();
        }
        approval()
    });
    sender.send(rig.path("a.txt")).unwrap();

    let record = rig.json(&["review", "locking"], 75);

    assert_has!(record, "status": "failed", "failureClass": "state-drift", "retryable": true);
}

#[test]
fn neither_attributes_nor_an_encoding_hide_a_changed_line() {
    let rig = Rig::new();
    rig.write(".gitattributes", "generated.txt linguist-generated\n");
    rig.commit();
    rig.git(&["switch", "--create", "topic"]);
    rig.write(
        ".gitattributes",
        "generated.txt linguist-generated\na.txt -diff\n",
    );
    rig.write("a.txt", "hidden by an attribute\n");
    rig.write("generated.txt", "generated line\n");
    let utf16 = "\u{feff}hidden by an encoding\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    fs::write(rig.path("wide.txt"), utf16.collect::<Vec<_>>()).unwrap();
    fs::write(rig.path("image.bin"), [0, 159, 1, 2, 3, 255].repeat(100)).unwrap();
    rig.commit();
    rig.reply([approval()]);

    let record = rig.json(&["review", "--fail-on", "P1"], 0);

    assert_eq!(
        (rig.seen("+hidden by an"), rig.seen("generated line")),
        (2, 0)
    );
    assert_eq!(
        collect_statuses(&record),
        json!({
            ".gitattributes": "reviewed", "a.txt": "reviewed", "wide.txt": "reviewed",
            "generated.txt": "excluded", "image.bin": "binary",
        })
    );
}

#[test]
fn a_submodule_is_expanded_or_fails_the_gate() {
    let (rig, library) = (Rig::new(), Rig::new());
    let url = library.path("");
    rig.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        url.to_str().unwrap(),
        "lib",
    ]);
    rig.commit();
    rig.git(&["switch", "--create", "topic"]);
    rig.write("lib/a.txt", "inside the submodule\n");
    rig.git(&["-C", "lib", "commit", "--all", "--message=change"]);
    rig.commit();
    rig.reply(vec![approval(); 3]);

    let record = rig.json(&["review", "--fail-on", "P1"], 0);
    assert_eq!(collect_statuses(&record)["lib/a.txt"], "reviewed");
    assert_eq!(rig.seen("+inside the submodule"), 1);

    rig.git(&["clone", "--quiet", ".", "../clone"]);
    let review = ["review", "-C", "../clone", "--base", "origin/main"];
    assert_eq!(
        collect_statuses(&rig.json(&review, 0)),
        json!({"lib": "unavailable"})
    );
    let gated = rig.run(&[&review[..], &["--fail-on", "P1"]].concat());
    gated.exits(1).says("lib (unavailable");
}

#[test]
fn a_gate_with_no_target_reviews_the_branch_and_the_working_tree() {
    let rig = Rig::on_topic();
    rig.write("junit.xml", "<testsuite/>\n");
    rig.reply([approval()]);

    rig.run(&["review", "--fail-on", "P1"]).exits(0);

    assert_eq!((rig.seen("+committed"), rig.seen("+<testsuite/>")), (1, 1));
}

#[test]
fn patterns_narrow_a_review_and_what_they_leave_out_is_named() {
    let rig = Rig::dirty();
    rig.write("Cargo.lock", "locked line\n");
    for narrowing in [["--exclude", "*.lock"], ["--path", "*.txt"]] {
        rig.reply([approval()]);

        let ran = rig.run(&[&["review"][..], &narrowing].concat()).exits(0);

        assert!(ran.stdout.contains("Cargo.lock (excluded"), "{ran:?}");
        assert_eq!((rig.seen("+edited"), rig.seen("locked line")), (1, 0));
    }
    let record = rig.json(&["review", "--path", "missing/**"], 2);
    assert_has!(record, "status": "empty");
    assert_eq!(
        collect_statuses(&record),
        json!({"a.txt": "excluded", "Cargo.lock": "excluded"})
    );
    rig.run(&["review", "--path", "[a"]).exits(2).says("[a");
    assert_eq!(rig.requests().len(), 2);
}

#[test]
fn a_diff_over_the_limit_is_refused_before_any_request() {
    let rig = Rig::dirty();
    rig.write("huge.txt", &build_lines("huge").repeat(25));

    let refused = rig.run(&["review", "--background"]).exits(2);
    refused
        .says("huge.txt")
        .says("--exclude")
        .says("--max-diff-size");
    let smaller = ["review", "--exclude", "huge.txt", "--max-diff-size"];
    rig.run(&[&smaller[..], &["10"]].concat())
        .exits(2)
        .says("a.txt");
    assert!(rig.requests().is_empty());

    rig.reply([approval()]);
    rig.run(&[&smaller[..], &["1KiB"]].concat()).exits(0);
}

#[test]
fn a_staged_review_sees_nothing_but_the_index() {
    let rig = Rig::new();
    rig.write("a.txt", "staged bug\n");
    rig.git(&["add", "a.txt"]);
    rig.write("a.txt", "unstaged fix\n");
    rig.write("notes.txt", "untracked secret\n");
    rig.reply([
        Reply::run("cat *.txt; git status; git diff HEAD"),
        rig.objection(0),
    ]);

    let record = rig.json(&["review", "--staged", "--fail-on", "P1"], 3);

    assert_has!(record["findings"][0], "path": "a.txt");
    assert_eq!(
        (
            rig.requests()[0].count("+staged bug"),
            rig.shown("staged bug")
        ),
        (1, 2)
    );
    for hidden in ["unstaged fix", "untracked secret", "notes.txt"] {
        assert_eq!(rig.seen(hidden), 0, "{hidden}");
    }
}
