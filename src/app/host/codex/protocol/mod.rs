//! The part of the app-server's protocol that secondwind uses, with only the fields that it uses.
//!
//! A request's type names its method and its reply. An enum that Codex sends has an `Other` for
//! variants that are new to us. Anything else that does not fit is an error, never a default.

mod account;
mod config;
mod error;
mod hook;
mod item;
mod job;
mod model;
mod queue;
mod review;
pub mod schema;
mod thread;
mod turn;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::account::*;
pub use self::config::*;
pub use self::error::*;
pub use self::hook::*;
pub use self::item::*;
pub use self::job::*;
pub use self::model::*;
pub use self::queue::*;
pub use self::review::*;
pub use self::thread::*;
pub use self::turn::*;

/// The parameters of one of the app-server's methods.
pub trait RpcRequest: Serialize + JsonSchema {
    /// The method's name.
    const METHOD: &'static str;
    /// What the server answers.
    type Reply: DeserializeOwned + JsonSchema;
}

/// A reply that says nothing that we need, beyond that the call was accepted.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Accepted {}

/// One page of a listing. [`Client::all`](super::rpc::Client::all) joins them.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    /// Its entries.
    pub data: Vec<T>,
    /// Where the next page starts, if there is one.
    pub next_cursor: Option<String>,
}

/// Gives each request of a module its method and reply, and lists it for the [`schema`] check.
macro_rules! requests {
    ($($method:literal: $request:ty => $reply:ty,)+) => {
        $(impl super::RpcRequest for $request {
            const METHOD: &'static str = $method;
            type Reply = $reply;
        })+
        pub(super) const REQUESTS: &[super::schema::MethodSchemas] =
            &[$(super::schema::MethodSchemas::of::<$request>()),+];
    };
}
use requests;

/// The requests of every module. A module that is left out here is reported as dead code.
const ALL_REQUESTS: &[&[schema::MethodSchemas]] = &[
    account::REQUESTS,
    config::REQUESTS,
    hook::REQUESTS,
    job::REQUESTS,
    model::REQUESTS,
    queue::REQUESTS,
    review::REQUESTS,
    thread::REQUESTS,
    turn::REQUESTS,
];
