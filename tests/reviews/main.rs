//! Reviews as a gate: the binary on the real Codex and real git, with only the provider scripted.

#![cfg(feature = "cli")]
// Helpers outside `#[test]` functions may panic too.
#![allow(clippy::unwrap_used)]

mod answers;
mod coverage;
mod formats;
mod gate;
mod gitlab;
#[cfg(unix)]
mod hooks;
#[cfg(unix)]
mod isolation;
mod locations;
mod merging;
#[cfg(unix)]
mod pins;
#[cfg(unix)]
mod pre_commit;
#[cfg(unix)]
mod recipe;
mod records;
#[allow(dead_code)]
#[path = "../jobs/rig.rs"]
mod rig;
mod sandbox;
mod sarif;
mod targets;
#[path = "../support/wait.rs"]
mod wait;

use secondwind::app::command::drill::provider::Reply;
use serde_json::{Value, json};

use self::rig::Rig;

/// A finding as a reviewer writes it.
fn remark(path: &str, priority: u8) -> Value {
    json!({
        "title": format!("[P{priority}] Off by one"), "body": "The loop skips an item.",
        "confidence_score": 0.9, "priority": priority,
        "code_location": {"absolute_file_path": path, "line_range": {"start": 1, "end": 2}},
    })
}

/// A reviewer's answer. The change is correct if there are no `remarks`.
fn answer(remarks: &[Value]) -> String {
    let verdict = if remarks.is_empty() {
        "correct"
    } else {
        "incorrect"
    };
    let answer = json!({
        "findings": remarks, "overall_correctness": format!("patch is {verdict}"),
        "overall_explanation": "I read it all.", "overall_confidence_score": 0.9,
    });
    answer.to_string()
}

fn approval() -> Reply {
    Reply::say(answer(&[]))
}

impl Rig {
    /// On the branch `topic`, whose one commit changes `a.txt` to "committed".
    fn on_topic() -> Self {
        let rig = Self::new();
        rig.git(&["switch", "--create", "topic"]);
        rig.write("a.txt", "committed\n");
        rig.commit();
        rig
    }

    /// An answer with one finding in `a.txt`.
    fn objection(&self, priority: u8) -> Reply {
        let path = self.path("a.txt");
        Reply::say(answer(&[remark(path.to_str().unwrap(), priority)]))
    }

    /// Runs a script in the repository, as CI would, with `secondwind` on `PATH`.
    #[cfg(unix)]
    fn shell(&self, script: &str) -> rig::Ran {
        let program = self.sandbox.bin().join("secondwind");
        if !program.exists() {
            std::os::unix::fs::symlink(rig::BINARY, program).unwrap();
        }
        let mut bash = self.sandbox.command("bash");
        bash.args(["-e", "-c", script])
            .stdin(std::process::Stdio::null())
            .env(
                "CODEX_AUTO_RETRY_STATE_DIR",
                self.sandbox.home().join("state"),
            )
            .envs(["AUTHOR", "COMMITTER"].map(|who| (format!("GIT_{who}_NAME"), "Test")))
            .env("EMAIL", "test@example.invalid");
        rig::Running::start(&mut bash).finish()
    }

    /// How often `text` is in the newest request, whether in its prompt or a command's output.
    fn seen(&self, text: &str) -> usize {
        self.requests().last().unwrap().count(text)
    }
}
