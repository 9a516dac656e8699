//! What the server tells the clients that subscribe to a thread.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::super::{Item, RateLimitsReport, TurnError, TurnInfo};
use super::{RawItemReport, RawResponse};

/// A notification. Its message says which thread it is about.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum Notification {
    /// A turn has started. In Codex's own review, this is the child's turn.
    #[serde(rename = "turn/started")]
    TurnStarted {
        /// The turn.
        turn: TurnInfo,
    },
    /// A turn has ended, in any way.
    #[serde(rename = "turn/completed")]
    TurnCompleted {
        /// The turn.
        turn: TurnInfo,
    },
    /// An item has started.
    #[serde(rename = "item/started")]
    ItemStarted {
        /// The item, as far as it is known.
        item: Item,
    },
    /// An item is complete.
    #[serde(rename = "item/completed")]
    ItemCompleted {
        /// The whole item.
        item: Item,
    },
    /// A running command has written something.
    #[serde(rename = "item/commandExecution/outputDelta")]
    CommandOutput {},
    /// The history has grown.
    #[serde(rename = "rawResponseItem/completed")]
    #[schemars(skip)]
    RawItemCompleted(RawItemReport),
    /// A request has completed.
    #[serde(rename = "rawResponse/completed")]
    #[schemars(skip)]
    RawResponseCompleted(RawResponse),
    /// A hook has started.
    #[serde(rename = "hook/started")]
    HookStarted {
        /// This run of it.
        run: HookRun,
    },
    /// A hook has ended.
    #[serde(rename = "hook/completed")]
    HookCompleted {
        /// This run of it.
        run: HookRun,
    },
    /// A count of tokens. A refused request repeats the old one, and so does resuming a thread.
    #[serde(rename = "thread/tokenUsage/updated")]
    TokenUsageUpdated {
        /// The turn that it is reported in.
        turn_id: String,
        /// The count.
        token_usage: ThreadTokens,
    },
    /// News of the usage limits, to [`merge`](super::super::RateLimits::merge) with what is known.
    #[serde(rename = "account/rateLimits/updated")]
    RateLimitsUpdated(RateLimitsReport),
    /// The provider answered with another model.
    #[serde(rename = "model/rerouted")]
    ModelRerouted {
        /// That model.
        to_model: String,
    },
    /// A warning for the user.
    #[serde(rename = "warning")]
    Warning {
        /// Its text.
        message: String,
    },
    /// A request has failed. Only the turn's end is final.
    #[serde(rename = "error")]
    Error {
        /// The failure.
        error: TurnError,
        /// Whether Codex tries again by itself.
        will_retry: bool,
    },
    /// Any other.
    #[serde(other)]
    Other,
}

/// One run of a hook.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct HookRun {
    /// Its id, which is the same at its start and its end.
    pub id: String,
}

/// The tokens that a thread has used.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
pub struct ThreadTokens {
    /// In all its turns.
    pub total: TokenCounts,
    /// In its newest request.
    pub last: TokenCounts,
}

/// Tokens, by their use.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenCounts {
    /// Input and output together.
    pub total_tokens: u64,
    /// Input.
    pub input_tokens: u64,
    /// The part of the input that was cached.
    pub cached_input_tokens: u64,
    /// Output.
    pub output_tokens: u64,
    /// The part of the output that was reasoning.
    pub reasoning_output_tokens: u64,
}

impl Notification {
    /// Reads the notification `method`.
    pub fn read(method: &str, params: &Value) -> serde_json::Result<Self> {
        // Serde takes an unknown method for `Other` only when it comes without content.
        Self::deserialize(json!({"method": method}))
            .or_else(|_| Self::deserialize(json!({"method": method, "params": params})))
    }
}
