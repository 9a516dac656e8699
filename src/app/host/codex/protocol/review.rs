//! What a review needs to control the reviewer's skills and to test its sandbox.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Accepted, requests};

requests! {
    "skills/list": SkillsList<'_> => SkillsReport,
    "skills/extraRoots/set": SkillRootsSet<'_> => Accepted,
    "command/exec": CommandExec<'_> => CommandResult,
}

/// Asks for the skills that threads would load.
#[derive(Debug, Serialize, JsonSchema)]
pub struct SkillsList<'a> {
    /// The working directories of those threads.
    pub cwds: &'a [&'a Path],
}

/// The reply to [`SkillsList`].
#[derive(Debug, Deserialize, JsonSchema)]
pub struct SkillsReport {
    /// One entry for each directory.
    pub data: Vec<DirectorySkills>,
}

/// The skills of one working directory.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct DirectorySkills {
    /// The skills.
    pub skills: Vec<Skill>,
    /// What could not be loaded.
    pub errors: Vec<SkillError>,
}

/// A failure to load a skill, or the configuration of a working directory.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct SkillError {
    /// The skill's file, or the directory.
    pub path: PathBuf,
    /// The cause.
    pub message: String,
}

/// One skill.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Skill {
    /// The name by which a prompt mentions it.
    pub name: String,
    /// Its `SKILL.md`.
    pub path: String,
    /// Where it comes from.
    pub scope: SkillScope,
}

/// The source of a skill.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SkillScope {
    /// The project.
    Repo,
    /// The user, an administrator or Codex.
    #[serde(other)]
    Other,
}

/// Adds directories of skills, for the lifetime of the server.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillRootsSet<'a> {
    /// The directories.
    pub extra_roots: &'a [PathBuf],
}

/// Runs a command in a sandbox, outside any thread.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandExec<'a> {
    /// The program and its arguments.
    pub command: &'a [&'a str],
    /// Its working directory.
    pub cwd: &'a Path,
    /// Its sandbox.
    pub sandbox_policy: SandboxPolicy,
}

/// A sandbox for [`CommandExec`].
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum SandboxPolicy {
    /// No writes and no network.
    ReadOnly,
}

/// The reply to [`CommandExec`].
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandResult {
    /// The command's exit code.
    pub exit_code: i32,
    /// Its standard error.
    pub stderr: String,
}
