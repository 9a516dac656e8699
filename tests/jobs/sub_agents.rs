//! A job whose model delegates.

use secondwind::app::command::drill::provider::{ModelRequest, Reply};
use serde_json::{Value, json};

use crate::rig::{Rig, Running, assert_has, text, until};

/// A model of Codex's own catalogue, which has the `collaboration` tools.
const JOB: [&str; 5] = ["exec", "task", "-m", "gpt-6-sol", "--json"];

fn call(name: &'static str, arguments: Value) -> Reply {
    Reply::Call(name, arguments, Box::new(Reply::Nothing))
}

fn spawn() -> Reply {
    let kid = json!({"task_name": "kid", "message": "Child task.", "fork_turns": "none"});
    call("collaboration.spawn_agent", kid)
}

fn resume() -> Reply {
    let kid = json!({"target": "/root/kid", "message": "Go on."});
    call("collaboration.followup_task", kid)
}

fn wait() -> Reply {
    call("collaboration.wait_agent", json!({"timeout_ms": 60_000}))
}

fn is_child(request: &ModelRequest) -> bool {
    request.headers.contains_key("x-openai-subagent")
}

fn child_requests(rig: &Rig) -> Vec<ModelRequest> {
    rig.requests().into_iter().filter(is_child).collect()
}

/// A parent that spawns a child and waits for it. It does `when_asked` each time that it is asked
/// to resume the child. As a real model would, it takes its time over news of a failure.
fn family(
    when_asked: Reply,
    child: impl IntoIterator<Item = Reply, IntoIter: Send + 'static>,
) -> Rig {
    let (mut first, mut child, mut times_asked) = (Some(spawn()), child.into_iter(), 0);
    Rig::answering(move |request| {
        if is_child(request) {
            return child.next().unwrap_or_else(|| Reply::say("Child done."));
        }
        let asked = request.count("This applies to /root/kid.");
        match first.take() {
            Some(spawn) => spawn,
            None if std::mem::replace(&mut times_asked, asked) < asked => when_asked.clone(),
            None if request.count("Child done.") > 0 => Reply::say("All done."),
            None if request.count("Agent errored") > asked => Reply::Hang,
            None => wait(),
        }
    })
}

#[test]
fn a_sub_agent_is_resumed_after_a_wait_and_keeps_its_work() {
    let rig = family(resume(), [Reply::run("echo x >> log"), Reply::capacity()]);
    rig.slow_settings("");
    let job = rig.json(&[&JOB[..4], &["--background"]].concat(), 0);
    let id = text(&job, "id");
    assert_has!(rig.await_wait(id, 1), "failureClass": "capacity");
    assert_eq!(child_requests(&rig).len(), 2);

    rig.run(&["retry", id]).exits(0);

    assert_has!(rig.json(&["status", id, "--wait"], 0), "output": "All done.");
    let requests = child_requests(&rig);
    assert_eq!((requests.len(), requests[2].count("echo x >> log")), (3, 1));
    let log = rig.run(&["logs", id]).stdout;
    assert!(
        log.contains("a sub-agent failed (capacity): Selected model"),
        "{log}"
    );
}

#[test]
fn a_sub_agent_that_keeps_failing_fails_the_job_on_the_user_s_model() {
    let rig = family(resume(), std::iter::repeat(Reply::capacity()));
    rig.settings("fallback_model = 'backup'\nmax_attempts = 3");

    let record = rig.run(&JOB).exits(75).json();

    assert_has!(record, "failureClass": "capacity", "gaveUp": "exhausted", "output": null,
        "retryable": false, "resumable": true);
    assert_eq!(child_requests(&rig).len(), 4);
    assert!(rig.models().iter().all(|model| model == JOB[3]));
}

#[test]
fn a_parent_that_will_not_resume_its_sub_agent_has_not_finished() {
    let rig = family(Reply::say("Never mind."), [Reply::capacity()]);

    let record = rig
        .run(&JOB)
        .exits(75)
        .says("the sub-agent /root/kid failed")
        .json();

    assert_has!(record, "gaveUp": "child-thread", "output": null, "lastMessage": "Never mind.");
}

/// A parent that spawns a child and answers at once, and resumes the child when asked to. The child
/// runs a command that blocks until the file `go` exists, and then gives `child_replies`.
#[cfg(unix)]
fn create_non_waiting_parent(spawn: Reply, child_replies: Vec<Reply>) -> Rig {
    let script = "until [ -e go ]; do sleep 0.05; done; echo x >> log";
    let command = call(
        "exec_command",
        json!({"cmd": script, "yield_time_ms": 30_000}),
    );
    let mut child = std::iter::once(command).chain(child_replies);
    let (mut spawn, mut resume) = (Some(spawn), Some(resume()));
    Rig::answering(move |request| {
        if is_child(request) {
            return child.next().unwrap_or_else(|| Reply::say("Child done."));
        }
        let is_asked = request.count("This applies to") > 0;
        (spawn.take())
            .or_else(|| resume.take_if(|_| is_asked))
            .unwrap_or_else(|| Reply::say("Delegated."))
    })
}

/// Runs a job whose child is unblocked only after the parent has answered.
#[cfg(unix)]
fn run_with_late_child(rig: &Rig, arguments: &[&str]) -> crate::rig::Ran {
    let running = Running::start(&mut rig.command(arguments));
    running.await_text("waiting for running sub-agents");
    rig.write("go", "");
    running.finish()
}

#[cfg(unix)]
#[test]
fn a_job_waits_for_a_sub_agent_that_outlasts_the_answer() {
    let spawn_v1 = call("multi_agent_v1.spawn_agent", json!({"message": "Task."}));
    for (spawn, arguments) in [(spawn(), &JOB[..]), (spawn_v1, &["exec", "task", "--json"])] {
        let rig = create_non_waiting_parent(spawn, Vec::new());

        let record = run_with_late_child(&rig, arguments).exits(0).json();

        assert_has!(record, "output": "Delegated.", "attempts": 1);
        assert_eq!(rig.read("log"), "x\n");
        assert_eq!(child_requests(&rig).len(), 2);
    }
}

#[cfg(unix)]
#[test]
fn the_timeout_ends_the_wait_for_a_sub_agent() {
    let record = crate::rig::with_enough_time(|seconds| {
        let rig = create_non_waiting_parent(spawn(), Vec::new());
        let timeout = seconds.to_string();
        let ran = rig.run(&[&JOB[..], &["--timeout", &timeout]].concat());
        let was_waiting = ran.stderr.contains("waiting for running sub-agents");
        was_waiting.then(|| ran.exits(75).json())
    });

    assert_has!(record, "failureClass": "stalled", "output": null, "lastMessage": "Delegated.",
        "retryable": false);
}

#[cfg(unix)]
#[test]
fn a_sub_agent_that_fails_after_the_answer_is_resumed_or_fails_the_job() {
    let rig = create_non_waiting_parent(spawn(), vec![Reply::capacity()]);
    assert_has!(run_with_late_child(&rig, &JOB).exits(0).json(), "attempts": 2);
    assert_eq!(child_requests(&rig).len(), 3);

    let rig = create_non_waiting_parent(spawn(), vec![Reply::status(400)]);
    let ran = run_with_late_child(&rig, &JOB).exits(1);
    assert_has!(ran.json(), "gaveUp": "child-thread", "output": null, "lastMessage": "Delegated.");
}

#[cfg(unix)]
#[test]
fn a_sub_agent_that_stalls_after_the_answer_is_resumed_on_a_new_server() {
    let rig = create_non_waiting_parent(spawn(), vec![Reply::Hang]);
    rig.settings("fallback_model = 'none'\nstall_timeout = 5");

    let ran = run_with_late_child(&rig, &JOB).exits(0);

    ran.says("Codex was silent");
    assert!(child_requests(&rig).len() >= 3);
    assert_eq!(rig.read("log"), "x\n");
}

#[test]
fn a_sub_agent_s_complete_answer_is_requested_at_most_four_times() {
    let unterminated = Reply::Say("Result.".into(), Box::new(Reply::Cut));
    let (mut first, mut resume_count) = (Some(spawn()), 0);
    let rig = Rig::answering(move |request| {
        let asked_count = request.count("This applies to /root/kid.");
        match first.take() {
            Some(spawn) => spawn,
            None if is_child(request) => unterminated.clone(),
            None if std::mem::replace(&mut resume_count, asked_count) < asked_count => resume(),
            None if request.count("Agent errored") >= 4 => Reply::say("I did it myself."),
            None => wait(),
        }
    });

    assert_has!(rig.run(&JOB).exits(0).json(), "output": "I did it myself.");
    assert_eq!(child_requests(&rig).len(), 4);
}

#[cfg(unix)]
#[test]
fn a_parent_s_command_is_not_cut_short_by_its_sub_agent_s_failure() {
    let after = |file| {
        let script = format!("until [ -e {file} ]; do sleep 0.05; done");
        move |then| json!({"cmd": format!("{script}; {then}"), "yield_time_ms": 30_000})
    };
    let mut parent = [
        spawn(),
        call("exec_command", after("go")("echo deployed $((6 * 7))")),
    ]
    .into_iter();
    let mut child = [
        call("exec_command", after("fail")("true")),
        Reply::capacity(),
    ]
    .into_iter();
    let rig = Rig::answering(move |request| {
        let script = if is_child(request) {
            &mut child
        } else {
            &mut parent
        };
        script.next().unwrap_or(Reply::Hang)
    });
    let running = Running::start(&mut rig.command(&JOB));
    running.await_text("echo deployed");
    rig.write("fail", "");
    running.await_text("a sub-agent failed");

    rig.write("go", "");

    let asking = || {
        rig.requests()
            .into_iter()
            .find(|request| request.count("This applies to") > 0)
    };
    until("the parent to be asked", || asking().is_some());
    assert_eq!(asking().unwrap().count("deployed 42"), 1);
    let job = &rig.json(&["status"], 0)["jobs"][0];
    rig.run(&["cancel", text(job, "id")]).exits(0);
}

#[test]
fn a_sub_agent_s_permanent_failure_is_left_to_its_parent() {
    let mut first = Some(spawn());
    let rig = Rig::answering(move |request| match first.take() {
        Some(spawn) => spawn,
        None if is_child(request) => Reply::status(400),
        None if request.count("Agent errored") > 0 => Reply::say("I did it myself."),
        None => wait(),
    });

    assert_has!(rig.run(&JOB).exits(0).json(), "output": "I did it myself.", "attempts": 1);
}
