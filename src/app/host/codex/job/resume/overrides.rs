//! Applies the overrides that `thread/resume` ignores, or applies with side effects.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::FailureClass;
use crate::app::host::codex::protocol::{
    DeveloperMessage, InjectItems, RpcRequest, ThreadOpened, ThreadOverrides, ThreadRead,
    ThreadResume, ThreadSettingsUpdate,
};
use crate::app::host::codex::rpc::Client;
use crate::app::job::Fault;

/// Each key of `sandbox_workspace_write`, and its field in a sandbox policy.
const SANDBOX_FIELDS: [(&str, &str); 4] = [
    ("writable_roots", "writableRoots"),
    ("network_access", "networkAccess"),
    ("exclude_tmpdir_env_var", "excludeTmpdirEnvVar"),
    ("exclude_slash_tmp", "excludeSlashTmp"),
];

/// Resumes `thread_id` in `cwd`, and changes only the settings that `overrides` names.
pub(super) fn resume_thread(
    client: &mut Client,
    thread_id: &str,
    cwd: &str,
    mut overrides: ThreadOverrides<'_>,
) -> Result<ThreadOpened, Fault> {
    let config = overrides.config.get_or_insert_default();
    // Codex either ignores this key, or replaces the whole sandbox with the configured one.
    let sandbox_settings = config.remove("sandbox_workspace_write");
    let instructions = config.get("developer_instructions").cloned();
    // Either key makes Codex discard the stored model and effort.
    if overrides.model.is_none()
        && !config.contains_key("model")
        && (config.contains_key("model_reasoning_effort") || config.contains_key("model_provider"))
    {
        let thread = client.request(&ThreadRead { thread_id })?.thread;
        for (key, stored_value) in [
            ("model", thread.model),
            ("model_reasoning_effort", thread.reasoning_effort),
        ] {
            if let Some(value) = stored_value {
                config.entry(key).or_insert(value.into());
            }
        }
    }
    let mut request = json!(ThreadResume {
        thread_id,
        exclude_turns: true,
        cwd: Some(cwd),
        overrides,
    });
    // Codex also stores each writable root as a workspace root, which would stay writable.
    if (sandbox_settings.as_ref()).is_some_and(|settings| settings.get("writable_roots").is_some())
    {
        request["runtimeWorkspaceRoots"] = json!([cwd]);
    }
    // The reply is read without types, so that the policy keeps any field that is unknown here.
    let reply = client.call(ThreadResume::METHOD, request)?;
    if let Some(settings) = sandbox_settings
        && let Some(policy) = build_sandbox_policy(&reply, &settings)?
    {
        let update = json!({"threadId": thread_id, "sandboxPolicy": policy});
        client.call(ThreadSettingsUpdate::METHOD, update)?;
    }
    // Codex puts the configured instructions only into a new context.
    if let Some(text) =
        (instructions.as_ref().and_then(Value::as_str)).filter(|text| !text.is_empty())
    {
        let items = &[DeveloperMessage::new(text)];
        client.request(&InjectItems { thread_id, items })?;
    }
    ThreadOpened::deserialize(&reply).map_err(|error| {
        let message = format!("cannot parse Codex's reply to thread/resume: {error}");
        Fault::new(FailureClass::Unknown, message)
    })
}

/// Returns the sandbox policy in `reply` with `settings` applied, or `None` if it is read-only.
fn build_sandbox_policy(reply: &Value, settings: &Value) -> Result<Option<Value>, Fault> {
    let mut policy = reply["sandbox"].clone();
    // A sandbox policy cannot express every restriction of a user-defined profile.
    let profile_id = reply["activePermissionProfile"]["id"].as_str();
    let is_builtin = profile_id.is_none_or(|id| id.starts_with(':'));
    match policy["type"].as_str() {
        Some("readOnly") if is_builtin => Ok(None),
        Some("workspaceWrite") if is_builtin => {
            for (key, field) in SANDBOX_FIELDS {
                if let Some(value) = settings.get(key) {
                    policy[field] = value.clone();
                }
            }
            Ok(Some(policy))
        }
        _ => Err(Fault::new(
            FailureClass::InvalidRequest,
            "-c sandbox_workspace_write.* does not apply to this thread's sandbox; add \
             `-s workspace-write` to replace that sandbox, or remove the override",
        )),
    }
}
