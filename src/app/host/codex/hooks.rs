//! The hooks that Codex has found.

pub use super::protocol::Hook;
use super::protocol::HooksList;
use super::rpc::{Client, RpcError};

/// The hooks that apply in the server's directory.
pub fn list(client: &mut Client) -> Result<Vec<Hook>, RpcError> {
    let directories = client.request(&HooksList {})?.data.into_iter();
    Ok(directories.flat_map(|directory| directory.hooks).collect())
}
