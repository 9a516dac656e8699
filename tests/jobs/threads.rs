//! Which thread "the last one" is, for jobs and for Codex.

use std::process::Stdio;

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::host::codex::rpc::Client;
use serde_json::{Value, json};

use crate::exec::permissions;
use crate::rig::{Rig, Running, assert_has, findings, text, until};

/// The threads among which `codex resume --last` picks the first.
fn interactive_threads(rig: &Rig) -> Vec<String> {
    let mut client = Client::spawn(&mut rig.sandbox.host()).unwrap();
    let listed = client.call("thread/list", json!({})).unwrap();
    let threads = listed["data"].as_array().unwrap().iter();
    threads
        .map(|thread| text(thread, "id").to_owned())
        .collect()
}

/// A session of the user's, as an editor starts it.
fn session(rig: &Rig) -> String {
    let mut client = Client::spawn_as("editor", &mut rig.sandbox.host()).unwrap();
    let id = client.call("thread/start", json!({})).unwrap()["thread"]["id"].clone();
    let input = json!([{"type": "text", "text": "hello"}]);
    client
        .call("turn/start", json!({"threadId": id, "input": input}))
        .unwrap();
    until("the turn to end", || {
        let message = client.next(std::time::Duration::from_secs(1)).unwrap();
        message.is_some_and(|message| message.method == "turn/completed")
    });
    id.as_str().unwrap().to_owned()
}

#[test]
fn no_job_takes_the_place_of_the_user_s_last_session() {
    let rig = Rig::dirty();
    let own = session(&rig);

    assert_has!(rig.json(&["exec", "resume", "--last"], 0), "threadId": own);
    let job = rig.json(&["exec", "task"], 0);
    rig.run(&["exec", "resume", text(&job, "threadId")])
        .exits(0);
    rig.reply([findings(&rig.path("a.txt")), Reply::Hang]);
    rig.run(&["review"]).exits(0);
    let hung = rig.json(&["exec", "task", "--background"], 0);
    until("the request", || rig.requests().len() == 6);
    rig.run(&["cancel", text(&hung, "id")]).exits(0);

    assert_eq!(interactive_threads(&rig), [own]);
}

/// The thread of a job that was killed in its first turn.
fn killed_job(rig: &Rig, arguments: &[&str]) -> String {
    rig.reply([Reply::run("echo under way"), Reply::Hang]);
    let requests = rig.requests().len() + 2;
    let running = Running::start(&mut rig.command(arguments));
    running.await_text("| under way");
    until("the request", || rig.requests().len() == requests);
    drop(running);
    let job = &rig.json(&["status"], 0)["jobs"][0];
    let thread = text(job, "threadId");
    until("its Codex to let go", || {
        let mut client = Client::spawn(&mut rig.sandbox.host()).unwrap();
        (client.call("thread/resume", json!({"threadId": thread}))).is_ok()
    });
    thread.to_owned()
}

#[test]
fn the_next_job_archives_the_thread_of_a_killed_one() {
    let rig = Rig::dirty();
    let own = session(&rig);
    killed_job(&rig, &["review"]);
    let killed = killed_job(&rig, &["exec", "task"]);
    assert!(interactive_threads(&rig).contains(&killed));

    assert_has!(rig.json(&["exec", "resume", "--last"], 0), "threadId": killed);

    assert_eq!(interactive_threads(&rig), [own]);
}

#[test]
fn a_killed_job_s_thread_that_the_user_went_on_with_is_theirs() {
    let rig = Rig::new();
    let thread = killed_job(&rig, &["exec", "task"]);
    let mut codex = rig.sandbox.host();
    codex.args(["exec", "resume", &thread, "step two"]);
    Running::start(codex.stdin(Stdio::null())).finish().exits(0);

    rig.run(&["exec", "another task"]).exits(0);

    assert_eq!(interactive_threads(&rig), [thread]);
}

#[test]
fn resume_last_passes_over_reviews_which_can_still_be_resumed_by_id() {
    let rig = Rig::dirty();
    let job = rig.json(&["exec", "task"], 0);
    rig.reply(vec![findings(&rig.path("a.txt")); 2]);
    let reviews: [Value; 2] = [&["review"][..], &["review", "loops"]].map(|line| rig.json(line, 0));

    assert_has!(rig.json(&["exec", "resume", "--last"], 0), "threadId": job["threadId"]);

    rig.run(&["exec", "resume", text(&reviews[0], "threadId"), "fix it"])
        .exits(0);
    assert!(rig.requests().last().unwrap().count("Off by one") > 0);
}

#[test]
fn resume_last_searches_past_the_first_page_of_threads() {
    let rig = Rig::new();
    let job = rig.json(&["exec", "task"], 0);
    // Newer threads that the user has archived, which `--last` skips.
    let mut client = Client::spawn(&mut rig.sandbox.host()).unwrap();
    let fork = json!({"threadId": session(&rig), "excludeTurns": true});
    for _ in 0..100 {
        let id = client.call("thread/fork", fork.clone()).unwrap()["thread"]["id"].clone();
        (client.call("thread/archive", json!({"threadId": id}))).unwrap();
    }
    (client.call("thread/archive", json!({"threadId": fork["threadId"]}))).unwrap();

    assert_has!(rig.json(&["exec", "resume", "--last"], 0), "threadId": job["threadId"]);
}

#[test]
fn codex_can_take_over_a_job_s_thread() {
    let rig = Rig::new();
    let job = rig.json(&["exec", "step one"], 0);
    let thread = text(&job, "threadId");

    for arguments in [
        &["unarchive", thread][..],
        &["exec", "resume", thread, "step two"],
    ] {
        Running::start(rig.sandbox.host().args(arguments).stdin(Stdio::null()))
            .finish()
            .exits(0);
    }

    assert_eq!(rig.requests()[1].count("step one"), 1);
}

#[test]
fn a_resumed_thread_keeps_its_sandbox_and_approvals() {
    let rig = Rig::new();
    rig.run(&[
        "exec",
        "task",
        "-s",
        "read-only",
        "-c",
        "approval_policy=on-request",
    ])
    .exits(0);
    rig.reply([Reply::run("echo x > written")]);

    rig.run(&["exec", "resume", "--last"]).exits(0);

    let requests = rig.requests();
    assert_eq!(requests[1].count("<permissions instructions>"), 1);
    assert_eq!(permissions(&requests[1]), permissions(&requests[0]));
    assert!(!rig.path("written").exists());
}
