//! Validates an answer against `--output-schema`, which not every provider enforces.

use jsonschema::{ValidationError, Validator};
use serde_json::Value;

/// The maximum number of violations that one error message lists.
const REPORTED_VIOLATIONS_MAX: usize = 5;

/// A compiled JSON Schema.
#[derive(Debug)]
pub struct OutputSchema(Validator);

/// The schema violates its meta-schema, or has a `$ref` that does not resolve within it.
#[derive(Debug, thiserror::Error)]
#[error("{}", format_violation(.0, .0))]
pub struct InvalidSchema(Box<ValidationError<'static>>);

impl OutputSchema {
    /// Compiles `schema`. No `$ref` is fetched, from the network or from a file.
    pub fn compile(schema: &Value) -> Result<Self, InvalidSchema> {
        let validator = jsonschema::options()
            .offline()
            .should_validate_formats(true)
            .build(schema);
        validator
            .map(Self)
            .map_err(|error| InvalidSchema(Box::new(error)))
    }

    /// Returns the first violations in `message`, without its values, which can be of any size.
    pub(super) fn validate(&self, message: &str) -> Result<(), String> {
        let answer: Value =
            serde_json::from_str(message).map_err(|error| format!("it is not JSON: {error}"))?;
        let violations: Vec<_> = (self.0.iter_errors(&answer))
            .take(REPORTED_VIOLATIONS_MAX)
            .map(|error| format_violation(&error, error.masked_with("the value")))
            .collect();
        if violations.is_empty() {
            Ok(())
        } else {
            Err(violations.join("; "))
        }
    }
}

/// Prefixes `description` with the JSON Pointer of `error`, unless that is the root.
fn format_violation(error: &ValidationError<'_>, description: impl std::fmt::Display) -> String {
    match error.instance_path().as_str() {
        "" => description.to_string(),
        pointer => format!("at {pointer}, {description}"),
    }
}
