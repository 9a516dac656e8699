//! A throwaway home with a repository, Codex and a scripted provider.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};

use secondwind::app::command::drill::npm;
use secondwind::app::command::drill::provider::{ModelRequest, Provider, Reply};
use secondwind::app::command::drill::sandbox::Sandbox;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use toml_edit::value;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_secondwind");
/// Whoever runs the tests may ignore hang-ups. A child inherits that, unless this starts it.
pub(crate) const HEEDING_HANG_UPS: &[&str] = &["perl", "-e", "$SIG{HUP} = 'DEFAULT'; exec @ARGV"];
pub(crate) const PRIMARY: &str = "scripted-model";

type Step = Box<dyn FnOnce() -> Reply + Send>;

pub(crate) struct Rig {
    pub(crate) sandbox: Sandbox,
    pub(crate) codex: PathBuf,
    provider: Provider,
    script: Arc<Mutex<VecDeque<Step>>>,
}

impl Rig {
    /// One commit, short waits, no backup, and no retries of Codex's own.
    pub(crate) fn new() -> Self {
        let script = Arc::<Mutex<VecDeque<Step>>>::default();
        let steps = Arc::clone(&script);
        let mut rig = Self::answering(move |_| {
            let step = steps.lock().unwrap().pop_front();
            step.map_or_else(|| Reply::say("Done."), |step| step())
        });
        rig.script = script;
        rig
    }

    /// The same, with `answer` in place of the script.
    pub(crate) fn answering(answer: impl FnMut(&ModelRequest) -> Reply + Send + 'static) -> Self {
        let provider = Provider::answering(answer).unwrap();
        let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let codex = npm::CODEX.fetch(scratch).unwrap();
        let sandbox = Sandbox::new(scratch, &codex, &provider).unwrap();
        let rig = Self {
            sandbox,
            codex,
            provider,
            script: Arc::default(),
        };
        rig.configure(|config| {
            config["model_providers"]["scripted"]["stream_max_retries"] = value(0);
        });
        rig.settings("fallback_model = 'none'");
        rig.write("a.txt", "first\n");
        rig.commit();
        rig
    }

    /// The same, with an uncommitted edit.
    pub(crate) fn dirty() -> Self {
        let rig = Self::new();
        rig.write("a.txt", "edited\n");
        rig
    }

    pub(crate) fn configure(&self, edit: impl FnOnce(&mut toml_edit::DocumentMut)) {
        self.sandbox.configure_codex(edit).unwrap();
    }

    pub(crate) fn settings(&self, toml: &str) {
        let quick = "base_delay = 0.05\njitter = 0";
        self.sandbox
            .write_settings(&format!("{quick}\n{toml}"))
            .unwrap();
    }

    /// Makes each wait as long as it can be, which is longer than a test waits for anything.
    pub(crate) fn slow_settings(&self, toml: &str) {
        let slow = "base_delay = 115\nmax_delay = 115\njitter = 0";
        self.sandbox
            .write_settings(&format!("{slow}\n{toml}"))
            .unwrap();
    }

    /// Adds to the provider's script, after which it says "Done.".
    pub(crate) fn reply(&self, replies: impl IntoIterator<Item = Reply>) {
        for reply in replies {
            self.reply_with(|| reply);
        }
    }

    pub(crate) fn reply_with(&self, step: impl FnOnce() -> Reply + Send + 'static) {
        self.script.lock().unwrap().push_back(Box::new(step));
    }

    /// Holds a request until its reply is sent.
    pub(crate) fn reply_later(&self) -> mpsc::Sender<Reply> {
        let (sender, reply) = mpsc::channel();
        self.reply_with(move || reply.recv().unwrap());
        sender
    }

    /// Edits `a.txt` while a request is in flight.
    pub(crate) fn edit_then_reply(&self, reply: Reply) {
        let path = self.path("a.txt");
        self.reply_with(|| {
            fs::write(path, "moved\n").unwrap();
            reply
        });
    }

    pub(crate) fn requests(&self) -> Vec<ModelRequest> {
        self.provider.requests()
    }

    /// How often `text` is in the output of commands, as the newest request has it.
    pub(crate) fn shown(&self, text: &str) -> usize {
        let request = self.requests().pop().unwrap();
        let items = request.body["input"].as_array().unwrap().iter();
        let outputs = items.map(|item| item["output"].to_string());
        outputs.map(|output| output.matches(text).count()).sum()
    }

    pub(crate) fn models(&self) -> Vec<String> {
        self.requests()
            .iter()
            .map(|request| request.model().to_owned())
            .collect()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.sandbox.repo().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// A file's text, or nothing if it does not exist.
    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        let mut git = self.sandbox.command("git");
        git.args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.invalid",
        ]);
        let ran = Running::start(git.args(arguments).stdin(Stdio::null())).finish();
        ran.exits(0).stdout.trim().to_owned()
    }

    pub(crate) fn commit(&self) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message=change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub(crate) fn jobs_dir(&self) -> PathBuf {
        self.sandbox.home().join("state/jobs")
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        self.command_under(&[], arguments)
    }

    /// The same, started by the program and arguments in `wrapper`.
    pub(crate) fn command_under(&self, wrapper: &[&str], arguments: &[&str]) -> Command {
        let words = [wrapper, &[BINARY], arguments].concat();
        let mut command = self.sandbox.command(words[0]);
        command
            .args(&words[1..])
            .env(
                "CODEX_AUTO_RETRY_STATE_DIR",
                self.sandbox.home().join("state"),
            )
            .stdin(Stdio::null());
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        Running::start(&mut self.command(arguments)).finish()
    }

    /// Runs a command with `--json`, which must exit with `code`.
    #[track_caller]
    pub(crate) fn json(&self, arguments: &[&str], code: i32) -> Value {
        self.run(&[arguments, &["--json"]].concat())
            .exits(code)
            .json()
    }

    /// The record of the job `id`, once it is in the wait after this many `attempts`.
    pub(crate) fn await_wait(&self, id: &str, attempts: u32) -> Value {
        crate::wait::eventually("the wait", || {
            Some(self.json(&["status", id], 0))
                .filter(|job| job["attempts"] == attempts && job["nextAttemptAt"].is_string())
        })
    }
}

/// A process that is killed if its test fails first.
pub(crate) struct Running {
    pub(crate) child: Child,
    output: [NamedTempFile; 2],
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let output = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let [stdout, stderr] = output.each_ref().map(|file| file.reopen().unwrap());
        let child = command.stdout(stdout).stderr(stderr).spawn().unwrap();
        Self { child, output }
    }

    /// Waits until standard error has `text`.
    pub(crate) fn await_text(&self, text: &str) {
        until(text, || self.printed(1).contains(text));
    }

    fn printed(&self, stream: usize) -> String {
        String::from_utf8_lossy(&fs::read(&self.output[stream]).unwrap()).into_owned()
    }

    pub(crate) fn finish(mut self) -> Ran {
        until("the process to exit", || {
            self.child.try_wait().unwrap().is_some()
        });
        let [stdout, stderr] = [0, 1].map(|stream| self.printed(stream));
        let code = self.child.wait().unwrap().code();
        Ran {
            code,
            stdout,
            stderr,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

pub(crate) fn until(what: &str, mut condition: impl FnMut() -> bool) {
    crate::wait::eventually(what, || condition().then_some(()));
}

/// For a test of a time limit, which a slow machine can reach too early. Runs `attempt` with ever
/// more seconds, until it returns a result because the limit left room for what came before it.
pub(crate) fn with_enough_time<T>(attempt: impl FnMut(u64) -> Option<T>) -> T {
    let result = [2, 6, 18, 36].into_iter().find_map(attempt);
    result.expect("no time limit was long enough")
}

/// Asserts that `record` has each of these fields.
macro_rules! assert_has {
    ($record:expr, $($fields:tt)+) => {{
        let record = &$record;
        for (key, expected) in serde_json::json!({$($fields)+}).as_object().unwrap() {
            assert_eq!(record.get(key), Some(expected), "{key} in {record:#}");
        }
    }};
}
pub(crate) use assert_has;

pub(crate) fn text<'a>(record: &'a Value, key: &str) -> &'a str {
    record[key].as_str().unwrap()
}

/// Commentary, which a job shows at once, in a stream that goes on as `ending`.
pub(crate) fn commentary(words: &str, ending: Reply) -> Reply {
    let content = json!([{"type": "output_text", "text": words}]);
    let item =
        json!({"type": "message", "role": "assistant", "phase": "commentary", "content": content});
    Reply::Item(item, Box::new(ending))
}

/// What Codex's own reviewer answers, with one finding in `file`.
pub(crate) fn findings(file: &Path) -> Reply {
    let finding = json!({
        "title": "Off by one", "body": "The loop skips an item.", "confidence_score": 0.9, "priority": 1,
        "code_location": {"absolute_file_path": file, "line_range": {"start": 1, "end": 1}},
    });
    let review = json!({
        "findings": [finding], "overall_correctness": "patch is incorrect",
        "overall_explanation": "One bug.", "overall_confidence_score": 0.9,
    });
    Reply::say(review.to_string())
}
