//! How to say no to what the server asks of a user.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::super::schema::{Describe, describe};

/// The answer that declines the server's request `method`, if it asks for approval.
pub fn declining(method: &str) -> Option<Value> {
    let refusal = REFUSALS.iter().find(|refusal| refusal.method == method)?;
    Some((refusal.answer)())
}

pub(in super::super) const REFUSALS: &[Refusal] = &[
    Refusal::of::<Decision>("item/commandExecution/requestApproval"),
    Refusal::of::<Decision>("item/fileChange/requestApproval"),
    Refusal::of::<Grant>("item/permissions/requestApproval"),
    Refusal::of::<Elicited>("mcpServer/elicitation/request"),
];

/// A request of the server's, and the answer that declines it.
pub(in super::super) struct Refusal {
    pub(in super::super) method: &'static str,
    pub(in super::super) schema: Describe,
    answer: fn() -> Value,
}

impl Refusal {
    const fn of<Answer: Default + Serialize + JsonSchema>(method: &'static str) -> Self {
        Self {
            method,
            schema: describe::<Answer>,
            answer: || json!(Answer::default()),
        }
    }
}

#[derive(Default, Serialize, JsonSchema)]
struct Decision {
    decision: No,
}

#[derive(Default, Serialize, JsonSchema)]
struct Elicited {
    action: No,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum No {
    #[default]
    Decline,
}

#[derive(Default, Serialize, JsonSchema)]
struct Grant {
    permissions: NoPermissions,
}

#[derive(Default, Serialize, JsonSchema)]
struct NoPermissions {}
