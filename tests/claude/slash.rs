//! Slash commands, run by a scripted agent that does as their Markdown says.

use std::fs;
use std::path::PathBuf;
use std::sync::mpsc;

use secondwind::app::command::drill::provider::{ModelRequest, Provider, Reply};
use secondwind::os::run;
use serde_json::Value;

use crate::terminal::Terminal;
use crate::wait::eventually;
use crate::world::{World, bash, submit};

/// Text that a shell would change, or act on.
const AWKWARD: &str = r#"it's "odd"  $(touch made) `touch made`; $HOME \n * $1 é"#;

struct Agent {
    world: World,
    terminal: Terminal,
}

impl Agent {
    /// Claude runs a command's line `runs` times, with no permission but the command's own.
    fn new(settings: &str, runs: usize, mut codex: impl FnMut() -> Reply + Send + 'static) -> Self {
        let provider = Provider::answering(move |request| match newest_command(request) {
            _ if !is_from_claude(request) => codex(),
            Some((line, results)) if results.len() < runs => bash(&line),
            _ => Reply::say("Done."),
        });
        let world = World::on(settings, provider.unwrap());
        world.add_codex();
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        let commit = ["commit", "--allow-empty", "--message=Start"];
        run(world.sandbox.command("git").args(identity).args(commit)).unwrap();
        fs::write(world.sandbox.repo().join("new.txt"), "A change.\n").unwrap();
        let terminal = world.open(&[]);
        Self { world, terminal }
    }

    /// Types `command`, and returns what its line printed each time.
    fn command(&self, command: &str, runs: usize) -> Vec<String> {
        let before = self.world.provider.requests().len();
        submit(&self.terminal, &format!("/secondwind:{command}"));
        eventually(command, || {
            let (_, results) = newest_command(self.world.provider.requests()[before..].last()?)?;
            (results.len() == runs).then_some(results)
        })
    }

    fn json(&self, command: &str) -> Value {
        record(&self.command(command, 1)[0])
    }

    fn codex_heard(&self, text: &str) -> bool {
        let escaped = Value::from(text).to_string();
        let heard = |request: &ModelRequest| {
            !is_from_claude(request) && request.count(escaped.trim_matches('"')) > 0
        };
        self.world.provider.requests().iter().any(heard)
    }
}

fn is_from_claude(request: &ModelRequest) -> bool {
    request.body["messages"].is_array()
}

/// The shell line of the newest slash command, and the tool results since.
fn newest_command(request: &ModelRequest) -> Option<(String, Vec<String>)> {
    let messages = request.body["messages"].as_array()?.iter();
    let blocks = messages
        .filter_map(|message| message["content"].as_array())
        .flatten();
    let mut results = Vec::new();
    for block in blocks.rev() {
        if let Some((_, fenced)) = block["text"]
            .as_str()
            .and_then(|text| text.split_once("```sh\n"))
        {
            return Some((fenced.lines().next()?.to_owned(), results));
        }
        results.splice(..0, block["content"].as_str().map(str::to_owned));
    }
    None
}

fn record(output: &str) -> Value {
    let line = output.lines().find(|line| line.starts_with('{'));
    serde_json::from_str(line.unwrap_or_else(|| panic!("no JSON in {output}"))).unwrap()
}

#[test]
fn a_review_runs_with_its_focus_as_typed() {
    let agent = Agent::new("", 1, || {
        Reply::say(
            r#"{"findings":[],"overall_correctness":"patch is correct","overall_explanation":"One finding.","overall_confidence_score":1}"#,
        )
    });

    let review = agent.json(&format!("review --scope working-tree {AWKWARD} --json"));
    assert_eq!(review["status"], "completed");
    assert_eq!(review["stale"], false);
    assert!(review["output"].as_str().unwrap().contains("One finding."));
    assert!(agent.codex_heard(AWKWARD));
    assert!(!agent.world.sandbox.repo().join("made").exists());
}

#[test]
fn a_review_that_drifted_is_stale_and_the_agent_can_repeat_it() {
    let (send, to_change) = mpsc::channel::<PathBuf>();
    let agent = Agent::new("", 2, move || {
        if let Ok(file) = to_change.try_recv() {
            fs::write(file, "Moved.").unwrap();
        }
        Reply::say(
            r#"{"findings":[],"overall_correctness":"patch is correct","overall_explanation":"One finding.","overall_confidence_score":1}"#,
        )
    });
    send.send(agent.world.sandbox.repo().join("new.txt"))
        .unwrap();

    let outputs = agent.command("review --json", 2);
    assert_eq!(record(&outputs[0])["failureClass"], "state-drift");
    assert_eq!(record(&outputs[0])["stale"], true);
    assert_eq!(record(&outputs[1])["status"], "completed");
}

#[test]
fn a_task_runs_once_even_if_the_agent_repeats_its_line() {
    let agent = Agent::new("", 2, || Reply::say("Finished."));

    let outputs = agent.command(&format!("exec {AWKWARD}"), 2);
    assert!(outputs[0].contains("Finished."), "{outputs:?}");
    assert!(
        outputs[1].contains("no /secondwind:exec is waiting"),
        "{outputs:?}"
    );
    assert!(agent.codex_heard(AWKWARD));
    assert_eq!(agent.world.status()["jobs"].as_array().unwrap().len(), 1);
    assert_eq!(
        fs::read_dir(agent.world.path(".local/state/secondwind/slash"))
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn a_background_job_is_followed_and_cancelled() {
    let agent = Agent::new("", 1, || Reply::Hang);

    let job = agent.json("exec --background --json Take your time.");
    let id = job["id"].as_str().unwrap();
    eventually("the job's request", || {
        agent.codex_heard("Take your time.").then_some(())
    });
    assert_eq!(
        agent.json(&format!("status {id} --json"))["status"],
        "running"
    );
    assert_eq!(
        agent.json(&format!("cancel {id} --json"))["status"],
        "cancelled"
    );
    assert_eq!(
        agent.json(&format!("result {id} --json"))["status"],
        "cancelled"
    );
}

#[test]
fn setup_works_after_clear_and_with_retrying_off() {
    let agent = Agent::new("max_attempts = 0\n", 1, || Reply::Nothing);

    submit(&agent.terminal, "/clear");
    // A paste that arrives together with the Enter would join the line before it.
    eventually("an empty composer", || {
        let screen = agent.terminal.text();
        let composer = screen.lines().rfind(|line| line.starts_with('❯'))?;
        (!composer.contains("/clear")).then_some(())
    });
    assert_eq!(
        agent.json("setup --fallback-model spare --json")["fallbackModel"],
        "spare"
    );
}
