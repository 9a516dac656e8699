//! The models that Codex switches to only after a compaction.
//!
//! That compaction runs on the previous model. So it fails during that model's outage, and
//! otherwise loses context.

use std::io;
use std::process::Command;

use serde::Deserialize;

use crate::os::run;

/// The output of `codex debug models`. The app-server's `model/list` omits these fields.
#[derive(Deserialize)]
struct Catalogue {
    models: Vec<CatalogueEntry>,
}

#[derive(Deserialize)]
struct CatalogueEntry {
    slug: String,
    /// Identifies the format of the model's compacted history.
    comp_hash: Option<String>,
    context_window: Option<u64>,
    auto_compact_token_limit: Option<u64>,
}

impl CatalogueEntry {
    /// Whether Codex compacts a history of `token_count` tokens when it leaves `primary` for this model.
    fn requires_compaction(&self, primary: &Self, token_count: u64) -> bool {
        let hashes = self.comp_hash.as_ref().zip(primary.comp_hash.as_ref());
        let windows = self.context_window.zip(primary.context_window);
        hashes.is_some_and(|(hash, primary_hash)| hash != primary_hash)
            || windows.is_some_and(|(window, primary_window)| {
                let token_limit = self.auto_compact_token_limit.unwrap_or(u64::MAX);
                window < primary_window && token_count > token_limit.min(window / 10 * 9)
            })
    }
}

/// Lists the models that a thread of `token_count` tokens cannot reach from `primary` without a
/// compaction. The list is empty if `codex` cannot print its catalogue, or that lacks `primary`.
pub(super) fn list_compacting_models(
    codex: io::Result<Command>,
    primary: &str,
    token_count: u64,
) -> Vec<String> {
    let models = (codex.and_then(read_catalogue))
        .inspect_err(|error| log::warn!("cannot read Codex's model catalogue: {error}"))
        .map_or_default(|catalogue| catalogue.models);
    let Some(primary) = models.iter().find(|model| model.slug == primary) else {
        return Vec::new();
    };
    (models.iter())
        .filter(|model| model.requires_compaction(primary, token_count))
        .map(|model| model.slug.clone())
        .collect()
}

fn read_catalogue(mut codex: Command) -> io::Result<Catalogue> {
    Ok(serde_json::from_str(
        &run(codex.args(["debug", "models"]))?,
    )?)
}
