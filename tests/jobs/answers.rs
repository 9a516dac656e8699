//! What counts as a job's answer, and how it is handed over.

use std::fs::File;

use secondwind::app::command::drill::provider::Reply;
use serde_json::json;
use toml_edit::value;

use crate::rig::{Rig, Running, assert_has, commentary, findings, text};

#[test]
fn a_reply_with_no_answer_is_continued_once_and_then_fails() {
    let rig = Rig::new();
    rig.write("schema.json", r#"{"type": "object"}"#);
    let summary = json!([{"type": "summary_text", "text": "Thinking."}]);
    let reasoning = json!({"type": "reasoning", "id": "rs_1", "summary": summary});
    let reasoning = Reply::Item(reasoning, Box::new(Reply::Nothing));

    for reply in [
        Reply::Nothing,
        Reply::say(" \n"),
        reasoning,
        commentary("I will look.", Reply::Nothing),
    ] {
        rig.reply([reply.clone(), reply]);
        let arguments = [
            "exec",
            "task",
            "--output-schema",
            "schema.json",
            "-o",
            "answer",
        ];
        assert_has!(rig.json(&arguments, 1),
            "status": "failed", "attempts": 2, "output": null, "retryable": false, "resumable": true);
    }

    assert!(!rig.path("answer").exists());
    assert_has!(rig.json(&["status"], 0)["jobs"][0], "lastMessage": "I will look.");
}

#[test]
fn a_model_that_asked_the_user_a_question_is_not_told_to_continue() {
    const QUESTION: &str = "Drop the prod table?";
    let rig = Rig::new();
    rig.write("schema.json", r#"{"type": "object"}"#);
    let questions = json!({"questions": [{"title": QUESTION}]});
    let ask = Reply::Call(
        "request_user_input_async",
        questions,
        Box::new(Reply::Nothing),
    );
    // The tool is offered only to models of Codex's own catalogue.
    let job = ["exec", "task", "-m", "gpt-6-sol"];

    rig.reply([ask.clone(), Reply::run("true"), Reply::Nothing]);
    assert_has!(rig.json(&job, 0), "output": QUESTION, "attempts": 1);

    rig.reply([commentary(QUESTION, Reply::Nothing)]);
    assert_has!(rig.json(&job, 0), "output": QUESTION, "attempts": 1);

    rig.reply([ask, Reply::Nothing]);
    let record = rig.json(&[&job[..], &["--output-schema", "schema.json"]].concat(), 1);
    assert_has!(record, "output": null, "attempts": 1, "resumable": true);
    assert!(text(&record, "errorMessage").contains(QUESTION), "{record}");
}

#[test]
fn a_remark_before_more_work_is_not_the_answer() {
    let plan = json!({"plan": [{"step": "look", "status": "in_progress"}]});
    let itemless = Reply::Call("update_plan", plan, Box::new(Reply::Nothing));
    for work in [Reply::run("true"), itemless] {
        let rig = Rig::new();
        rig.reply([
            Reply::Say("First I look.".into(), Box::new(work)),
            Reply::Nothing,
        ]);

        let ran = rig.run(&["exec", "task"]).exits(0).says("> First I look.");

        assert_eq!(ran.stdout, "Done.\n");
        assert!(!ran.stderr.contains("retrying in"), "{ran:?}");
        assert_eq!(rig.requests()[2].count("without the answer"), 1);
    }
}

#[test]
fn piped_output_is_the_very_text() {
    let rig = Rig::new();
    rig.write("dos.txt", "one\r\n");
    rig.commit();
    let patch = "--- a/dos.txt\n+++ b/dos.txt\n@@ -1 +1 @@\n-one\r\n+two\x0c\r\n";
    rig.reply([Reply::say(patch)]);

    let printed = rig.run(&["exec", "task"]).exits(0).stdout;

    let job = &rig.json(&["status"], 0)["jobs"][0];
    assert_eq!(rig.run(&["result", text(job, "id")]).stdout, patch);
    rig.write("../fix.patch", &printed);
    rig.git(&["apply", "../fix.patch"]);
    assert_eq!(rig.read("dos.txt"), "two\x0c\r\n");
}

#[cfg(unix)]
#[test]
fn on_a_terminal_output_is_escaped() {
    use std::io::Read;
    let rig = Rig::new();
    rig.reply([Reply::say("All \x1b[2Jdone.")]);
    let job = rig.json(&["exec", "task"], 0);
    let terminal = portable_pty::native_pty_system()
        .openpty(portable_pty::PtySize::default())
        .unwrap();
    let mut command = portable_pty::CommandBuilder::new(crate::rig::BINARY);
    command.args(["result", text(&job, "id")]);
    command.env_clear();
    for (name, value) in rig.command(&[]).get_envs() {
        command.env(name, value.unwrap());
    }

    let mut child = terminal.slave.spawn_command(command).unwrap();
    drop(terminal.slave);

    let mut shown = String::new();
    terminal
        .master
        .try_clone_reader()
        .unwrap()
        .read_to_string(&mut shown)
        .unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(shown, "All \\u{1b}[2Jdone.\r\n");
}

#[test]
fn an_answer_that_reads_as_an_error_gets_three_retries_whatever_completes_between() {
    let rig = Rig::new();
    for _ in 0..5 {
        rig.reply([
            Reply::run("echo x >> log"),
            Reply::say("Request timed out."),
        ]);
    }

    assert_has!(rig.json(&["exec", "task"], 75), "attempts": 4, "gaveUp": "exhausted",
        "errorMessage": "Request timed out.", "lastMessage": "Request timed out.");
    assert_eq!(rig.read("log").lines().count(), 4);
}

#[test]
fn a_prompt_and_a_schema_that_powershell_saved_are_read() {
    let rig = Rig::new();
    for (name, text) in [("prompt", "café\r\n"), ("schema", r#"{"title": "é"}"#)] {
        let units = std::iter::once(0xfeff).chain(text.encode_utf16());
        std::fs::write(
            rig.path(name),
            units.flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        )
        .unwrap();
    }
    rig.reply([Reply::say("{}")]);
    let mut exec = rig.command(&["exec", "--output-schema", "schema"]);

    Running::start(exec.stdin(File::open(rig.path("prompt")).unwrap()))
        .finish()
        .exits(0);

    let request = &rig.requests()[0];
    assert_eq!(request.count("\"café"), 1);
    assert_eq!(request.body["text"]["format"]["schema"]["title"], "é");
}

#[test]
fn a_key_in_the_provider_s_url_is_neither_printed_nor_stored() {
    let rig = Rig::new();
    rig.settings("max_attempts = 1");
    rig.configure(|config| {
        let provider = &mut config["model_providers"]["scripted"];
        provider["query_params"]["key"] = value("hunter2");
        provider["stream_max_retries"] = value(1);
    });
    rig.reply(vec![Reply::status(502); 4]);

    let ran = rig
        .run(&["exec", "task", "--json"])
        .exits(75)
        .says("key=***");

    let record = ran.json();
    assert!(text(&record, "errorMessage").contains("key=***"));
    let log = rig.run(&["logs", text(&record, "id")]).exits(0).stdout;
    for kept in [ran.stdout, ran.stderr, log] {
        assert!(!kept.contains("hunter2"), "{kept}");
    }
}

#[test]
fn secrets_that_the_provider_echoes_are_neither_printed_nor_stored() {
    let rig = Rig::dirty();
    rig.configure(|config| {
        let provider = &mut config["model_providers"]["scripted"];
        provider["query_params"]["key"] = value("SEKRET/1+a");
        provider["query_params"]["sig"] = value("SEKRET%2F2");
        provider["query_params"]["api-version"] = value("2025-preview");
        provider["http_headers"]["X-Auth"] = value("Bearer SEKRET3");
        provider["env_http_headers"]["X-Token"] = value("GATEWAY_TOKEN");
        provider["env_key"] = value("PROVIDER_KEY");
    });
    let echo = "No: SEKRET/1+a /v1%3Fkey%3DSEKRET%2f1%2Ba SEKRET/2 SEKRET3 SEKRET4 SEKRET5 SEKRET6 2025-preview";
    let refusal = Reply::Status(403, Vec::new(), json!({"error": {"message": echo}}));
    rig.reply(vec![refusal; 2]);
    let mut review = rig.command(&["review", "--json", "--format=markdown", "-o", "../out"]);
    review.envs([
        ("GATEWAY_TOKEN", "SEKRET4"),
        ("PROVIDER_KEY", "SEKRET5"),
        ("CODEX_API_KEY", "SEKRET6"),
    ]);

    let ran = Running::start(&mut review).finish().exits(1);

    let log = rig.run(&["logs", text(&ran.json(), "id")]).exits(0).stdout;
    for kept in [ran.stdout, ran.stderr, log, rig.read("../out")] {
        assert!(
            !kept.contains("SEKRET") && kept.contains("preview"),
            "{kept}"
        );
    }
}

#[test]
fn a_review_s_record_has_its_verdict_findings_and_tokens() {
    let rig = Rig::dirty();
    for arguments in [&["review"][..], &["review", "loops"], &["exec", "review"]] {
        rig.reply([Reply::run("git diff"), findings(&rig.path("a.txt"))]);

        let record = rig.json(arguments, 0);

        assert_has!(record, "kind": "review", "verdict": "incorrect", "attempts": 1);
        assert_has!(record["findings"][0], "title": "Off by one", "priority": 1, "path": "a.txt");
        assert_has!(record["tokenUsage"], "inputTokens": 2, "outputTokens": 2);
    }
    let schema = |request: usize| rig.requests()[request].body["text"]["format"]["schema"].clone();
    assert_eq!(schema(2), secondwind::app::review::schema());
}

#[test]
fn exec_review_takes_options_on_either_side() {
    let rig = Rig::dirty();
    rig.reply([findings(&rig.path("a.txt"))]);

    let arguments = [
        "exec", "-m", "other", "--json", "review", "-o", "../out", "loops",
    ];
    assert_has!(rig.run(&arguments).exits(0).json(), "kind": "review", "model": "other");

    assert!(rig.read("../out").contains("Off by one"));
    rig.run(&["exec", "review", "-s", "read-only"])
        .exits(2)
        .says("takes no --sandbox");
}

#[test]
fn a_reviewer_that_only_announces_its_plan_has_not_approved() {
    let rig = Rig::dirty();
    for arguments in [&["review"][..], &["review", "loops"]] {
        rig.reply(vec![Reply::say("I'll inspect the diff first."); 2]);

        assert_has!(rig.json(arguments, 1), "verdict": null, "output": null, "attempts": 2);
    }
}

#[test]
fn codex_s_own_reviewer_is_given_the_diff() {
    let rig = Rig::dirty();
    rig.reply([findings(&rig.path("a.txt"))]);

    assert_has!(rig.json(&["review"], 0), "attempts": 1);

    let request = &rig.requests()[0];
    assert_eq!(request.headers["x-openai-subagent"], "review");
    assert_eq!(request.count("+edited"), 1);
}

#[test]
fn a_review_from_a_git_hook_sees_what_was_pinned() {
    let rig = Rig::dirty();
    let other = Rig::new();
    for arguments in [&["review"][..], &["review", "--snapshot"]] {
        rig.reply([
            Reply::run("git diff; git diff --cached"),
            findings(&rig.path("a.txt")),
        ]);
        let mut review = rig.command(arguments);
        review
            .env("GIT_DIR", other.path(".git"))
            .env("GIT_WORK_TREE", other.path(""));
        review.env("GIT_INDEX_FILE", other.path(".git/index"));

        Running::start(&mut review).finish().exits(0);

        assert_eq!(rig.shown("+edited"), 1);
    }
}
