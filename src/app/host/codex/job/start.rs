//! Opens a job's thread, and opens it again after its server is lost.

use super::config::{build_thread_config, read_config};
use super::{Asked, Heard, OpenThread, Overrides, PendingServer, Setup, archive, resume};
use crate::FailureClass;
use crate::app::host::codex::models;
use crate::app::host::codex::protocol::{ThreadOverrides, ThreadResume, ThreadStart};
use crate::app::host::codex::rpc::{Client, RpcError};
use crate::app::job::{Fault, Spec, Task, Thread};
use crate::fallback::Selection;

impl OpenThread {
    pub(super) fn start(setup: &Setup<'_>) -> Result<Self, Fault> {
        let spec = setup.spec;
        let connect_and_read = || {
            let mut client = connect(setup).map_err(|error| match error {
                // Codex is not installed, or cannot be run. The error says which.
                RpcError::Lost(cause) => Fault::new(FailureClass::Unknown, cause),
                error => error.into(),
            })?;
            let project =
                (setup.review).map_or(&*spec.directory, |review| review.isolation.get_directory());
            let report = read_config(&mut client, project)?;
            Ok((client, report))
        };
        let (mut client, report, mut config) = if let Some(review) = setup.review {
            review.isolation.start_server(connect_and_read)?
        } else {
            let (client, report) = connect_and_read()?;
            let config = build_thread_config(&report)?;
            (client, report, config)
        };
        let review_model = config
            .get("review_model")
            .unwrap_or(&report["config"]["review_model"]);
        let review_model =
            (review_model.as_str().map(str::to_owned)).filter(|_| spec.native_review().is_some());
        if let (Some(_), Some(model)) = (&review_model, &spec.model) {
            config.insert("review_model".into(), model.as_str().into());
        }
        if setup.get_thread_key().part_index == 0 {
            archive::strays(&mut client, &setup.lease.records);
        }
        let model = spec.model.as_deref().or(review_model.as_deref());
        let overrides = overrides(spec, model, config.clone());

        let resume = spec.exec().and_then(|exec| exec.resume.as_ref());
        let (opened, is_ours) = if let Some(which) = resume {
            resume::open(&mut client, setup, which, overrides)?
        } else {
            let workspace = spec.workspace().to_string_lossy();
            let start = ThreadStart {
                // Given a `cwd` and a sandbox that writes, Codex saves the project as trusted.
                cwd: setup.review.map(|_| &*workspace),
                // Only raw events hold the verdict and the tokens of Codex's own review.
                experimental_raw_events: spec.exec().is_none(),
                overrides,
                ..ThreadStart::default()
            };
            (client.request(&start)?, true)
        };
        // After a restart, this key would replace the thread's sandbox with the configured one.
        config.remove("sandbox_workspace_write");
        let primary = Selection {
            model: opened.model,
            effort: opened.reasoning_effort,
        };
        let (id, provider) = (opened.thread.id, opened.model_provider);
        Ok(Self {
            client: Some(client),
            thread: Thread {
                id,
                provider,
                primary,
            },
            config,
            has_review_model: review_model.is_some(),
            is_ours,
            is_stored: resume.is_some(),
            is_on_backup: false,
            asked: Asked::NotYet,
            heard: Heard::default(),
        })
    }

    /// Starts another server in place of one that was lost, with the thread on the user's model.
    pub(super) fn restart(&mut self, setup: &Setup<'_>) -> Result<Client, RpcError> {
        let Thread { id, primary, .. } = &self.thread;
        let mut client = connect(setup)?;
        client.request(&ThreadResume {
            thread_id: id,
            exclude_turns: true,
            cwd: None,
            overrides: overrides(setup.spec, Some(&primary.model), self.config.clone()),
        })?;
        models::select(&mut client, id, primary)?;
        self.is_on_backup = false;
        self.heard.sub_agents.stop_all(&mut client, id)?;
        Ok(client)
    }
}

fn connect(setup: &Setup<'_>) -> Result<Client, RpcError> {
    let Setup { spec, lease, .. } = setup;
    let Some(review) = setup.review else {
        return PendingServer::spawn_for_task(&spec.directory, &spec.config)?
            .connect(setup.cancelled);
    };
    let spawned = (review.spawned_server.lock()).map_or(None, |mut server| server.take());
    let server = spawned.map_or_else(
        || PendingServer::spawn_for_review(&lease.records, spec.workspace(), &spec.config),
        Ok,
    )?;
    let mut client = server.connect(setup.cancelled)?;
    review.isolation.add_skills(&mut client)?;
    Ok(client)
}

/// A task keeps the configured approval policy and sandbox, unless it names one. A reviewer is read-only,
/// and cannot ask to leave its sandbox.
fn overrides<'a>(spec: &'a Spec, model: Option<&'a str>, config: Overrides) -> ThreadOverrides<'a> {
    let (sandbox, approval_policy) = match &spec.task {
        Task::Exec(exec) => (exec.sandbox.as_deref(), None),
        Task::Review(_) => (Some("read-only"), Some("never")),
    };
    ThreadOverrides {
        model,
        sandbox,
        approval_policy,
        config: Some(config),
    }
}
