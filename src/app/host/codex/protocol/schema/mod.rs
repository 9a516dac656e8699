//! Holds our types against the schema that a Codex generates for its protocol.

mod compare;
mod shape;

use std::process::Command;
use std::{fmt, fs, io};

use schemars::generate::{Contract, SchemaSettings};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::Value;

use self::compare::{Comparison, Direction};
use self::shape::Node;
use super::{ALL_REQUESTS, Notification, REFUSALS, RpcRequest, UNLISTED};
use crate::os::run;

/// Something in our types that Codex's schema does not bear out.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mismatch {
    /// What is wrong.
    pub kind: MismatchKind,
    /// The method, and the way from there to the field or variant.
    pub place: String,
}

/// What is wrong at a place, the worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MismatchKind {
    /// Codex lacks something that we send or need.
    Missing,
    /// One side may send a type that the other does not take.
    Retyped,
    /// One side needs a field that the other may leave out.
    NotAlwaysSent,
    /// Codex never sends an optional field or a variant that we know. That is harmless in a Codex
    /// that predates it. In a later one it has probably been renamed, and goes unread.
    NeverSent,
}

/// Says in a line what no longer fits in the program `codex`, or `None` if all does.
///
/// What it never sends counts only if it `is_newer` than the Codex that our types were made for.
pub fn complaint(codex: &mut Command, is_newer: bool) -> io::Result<Option<String>> {
    const NAMED: usize = 3;
    let mut found = mismatches(&generate(codex)?);
    found.retain(|mismatch| is_newer || mismatch.kind != MismatchKind::NeverSent);
    let mut parts: Vec<_> = found.iter().take(NAMED).map(Mismatch::to_string).collect();
    if found.len() > NAMED {
        parts.push(format!("and {} more", found.len() - NAMED));
    }
    Ok((!parts.is_empty()).then(|| parts.join("; ")))
}

/// The schema of the program `codex`, with its experimental methods.
pub fn generate(codex: &mut Command) -> io::Result<Value> {
    let directory = tempfile::tempdir()?;
    run(codex
        .args([
            "app-server",
            "generate-json-schema",
            "--experimental",
            "--out",
        ])
        .arg(directory.path()))?;
    let bundle = fs::read(
        directory
            .path()
            .join("codex_app_server_protocol.schemas.json"),
    )?;
    Ok(serde_json::from_slice(&bundle)?)
}

/// Every way in which our types differ from a Codex's `schema`, the worst first.
pub fn mismatches(schema: &Value) -> Vec<Mismatch> {
    let mut comparison = Comparison::default();
    for exchange in ALL_REQUESTS.iter().copied().flatten() {
        let method = exchange.method;
        let Some((params, reply)) = definitions(schema, "ClientRequest", method) else {
            comparison.note(MismatchKind::Missing, method);
            continue;
        };
        comparison.check(method, Direction::Sent, exchange.params, params);
        comparison.check(
            &format!("{method} reply"),
            Direction::Read,
            exchange.reply,
            reply,
        );
    }
    for refusal in REFUSALS {
        let method = refusal.method;
        match definitions(schema, "ServerRequest", method) {
            Some((_, answer)) => {
                comparison.check(
                    &format!("{method} answer"),
                    Direction::Sent,
                    refusal.schema,
                    answer,
                );
            }
            None => comparison.note(MismatchKind::Missing, method),
        }
    }
    let notifications = Node::new(schema, &schema["definitions"]["ServerNotification"]);
    comparison.check(
        "notification",
        Direction::Read,
        describe::<Notification>,
        notifications,
    );
    for &(name, ours) in UNLISTED {
        let theirs = Node::new(schema, &schema["definitions"]["v2"][name]);
        comparison.check(name, Direction::Read, ours, theirs);
    }
    comparison.finish()
}

/// The parameters and the reply of `method`, which is in the union `requests`.
fn definitions<'a>(
    schema: &'a Value,
    requests: &str,
    method: &str,
) -> Option<(Node<'a>, Node<'a>)> {
    let mut requests = schema["definitions"][requests]["oneOf"].as_array()?.iter();
    let request = requests.find(|request| request["properties"]["method"]["enum"][0] == method)?;
    let params = &request["properties"]["params"];
    // Only their names tie the two together: `TurnStartParams` and `TurnStartResponse`.
    let name = params
        .get("$ref")
        .or_else(|| params.pointer("/anyOf/0/$ref"))?;
    let stem = name.as_str()?.strip_prefix('#')?.strip_suffix("Params")?;
    let reply = schema.pointer(&format!("{stem}Response"))?;
    Some((Node::new(schema, params), Node::new(schema, reply)))
}

/// A method, and the schemas of our types for it.
pub(super) struct MethodSchemas {
    method: &'static str,
    params: Describe,
    reply: Describe,
}

impl MethodSchemas {
    pub(super) const fn of<R: RpcRequest>() -> Self {
        Self {
            method: R::METHOD,
            params: describe::<R>,
            reply: describe::<R::Reply>,
        }
    }
}

/// Makes the schema of one of our types.
pub(super) type Describe = fn(&mut SchemaGenerator) -> Schema;

pub(super) fn describe<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<T>()
}

/// The schema of one of our types as it travels in `direction`, with no references in it.
fn our_schema(describe: Describe, direction: Direction) -> Value {
    let mut settings = SchemaSettings::default();
    settings.inline_subschemas = true;
    settings.contract = match direction {
        Direction::Sent => Contract::Serialize,
        Direction::Read => Contract::Deserialize,
    };
    describe(&mut settings.into_generator()).to_value()
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let problem = match self.kind {
            MismatchKind::Missing => "is missing",
            MismatchKind::Retyped => "has another type",
            MismatchKind::NotAlwaysSent => "is needed but not always sent",
            MismatchKind::NeverSent => "is no longer sent",
        };
        write!(f, "{} {problem}", self.place)
    }
}
