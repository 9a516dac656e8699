//! The models that Codex advertises, and the one that a thread uses.

use super::protocol::{ModelInfo, ModelList, ThreadSettingsUpdate};
use super::rpc::{Client, RpcError};
use crate::fallback::{Candidate, Selection};

/// Every model in the catalogue, hidden ones included. Empty if Codex will not say.
pub fn catalogue(client: &mut Client) -> Vec<Candidate> {
    let include_hidden = true;
    match client.all(&ModelList { include_hidden }) {
        Ok(models) => models.into_iter().map(candidate).collect(),
        Err(error) => {
            log::warn!("cannot list the models: {error}");
            Vec::new()
        }
    }
}

/// Sets the model and effort of the next turns of `thread`. A running turn keeps its own.
pub fn select(client: &mut Client, thread: &str, selection: &Selection) -> Result<(), RpcError> {
    let update = ThreadSettingsUpdate {
        thread_id: thread,
        model: &selection.model,
        effort: selection.effort.as_deref(),
    };
    client.request(&update).map(drop)
}

fn candidate(model: ModelInfo) -> Candidate {
    let efforts = model.supported_reasoning_efforts.into_iter();
    Candidate {
        model: model.model,
        is_default: model.is_default,
        hidden: model.hidden,
        efforts: efforts.map(|option| option.reasoning_effort).collect(),
        default_effort: Some(model.default_reasoning_effort),
    }
}
