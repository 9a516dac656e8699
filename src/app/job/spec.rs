//! What a job is to do. It is settled when the job is created.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::app::review::{Format, Priority};
use crate::drift::{Change, Pin};

/// A job's whole assignment.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spec {
    /// The directory that the job is about, as an absolute path.
    pub directory: PathBuf,
    /// The model, in place of the one in the host's configuration.
    pub model: Option<String>,
    /// The backup model, in place of the setting of that name.
    pub fallback_model: Option<String>,
    /// How long the whole job may take.
    pub timeout: Option<Duration>,
    /// Overrides of the host's configuration, each `key=value`.
    pub config: Vec<String>,
    /// A file to write the answer to.
    pub output_file: Option<PathBuf>,
    /// The work.
    pub task: Task,
}

/// The kinds of work.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Task {
    /// A prompt to carry out.
    Exec(Exec),
    /// Changes to review.
    Review(Box<Review>),
}

/// A prompt to carry out.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Exec {
    /// The prompt.
    pub prompt: String,
    /// The sandbox mode, in place of the one in the host's configuration.
    pub sandbox: Option<String>,
    /// The JSON Schema of the answer.
    pub output_schema: Option<Value>,
    /// The thread to go on with, in place of a new one.
    pub resume: Option<Resume>,
}

/// An existing thread.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Resume {
    /// The one with this id.
    Thread(String),
    /// The one last used in the job's directory.
    Last,
}

/// Changes to review.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Review {
    /// The target, in the user's repository or in a snapshot of it.
    pub pin: Pin,
    /// The diff of each changed file, read after the pin was made.
    pub change: Change,
    /// What to look for. Without it, the review is the host's own.
    pub focus: Option<String>,
    /// What to call the change.
    pub title: Option<String>,
    /// How to print the result.
    pub format: Format,
    /// The least serious finding that fails the review.
    pub fail_on: Option<Priority>,
}

impl Spec {
    /// Where the host runs.
    pub(crate) fn workspace(&self) -> &Path {
        match &self.task {
            Task::Exec(_) => &self.directory,
            Task::Review(review) => review.pin.root(),
        }
    }

    pub(crate) fn exec(&self) -> Option<&Exec> {
        match &self.task {
            Task::Exec(exec) => Some(exec),
            Task::Review(_) => None,
        }
    }

    /// Whether the user named the model for this very job.
    pub(crate) fn names_a_model(&self) -> bool {
        let mut keys = self
            .config
            .iter()
            .filter_map(|setting| setting.split_once('='));
        self.model.is_some() || keys.any(|(key, _)| matches!(key.trim(), "model" | "review_model"))
    }

    /// The review, if it is the host's own.
    pub(crate) fn native_review(&self) -> Option<&Review> {
        match &self.task {
            Task::Review(review) if review.focus.is_none() => Some(review),
            _ => None,
        }
    }
}
