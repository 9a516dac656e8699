//! Reads a JSON Schema as a flat list of the shapes that a value may have.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// Codex's references and unions nest a few levels deep. Any more would be a cycle.
const MAX_DEPTH: usize = 16;

/// A schema, and the document that its references point into.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    document: &'a Value,
    schema: &'a Value,
}

/// One form of a value.
#[derive(Clone)]
pub(super) enum Shape<'a> {
    Any,
    /// `null`, `boolean`, `integer`, `number` or `string`.
    Scalar(&'a str),
    /// One particular string.
    Word(&'a str),
    List(Node<'a>),
    Object(Object<'a>),
}

#[derive(Clone, Default)]
pub(super) struct Object<'a> {
    pub(super) fields: BTreeMap<&'a str, Node<'a>>,
    pub(super) required: BTreeSet<&'a str>,
    /// Whether it may have no other fields.
    is_closed: bool,
}

impl<'a> Node<'a> {
    pub(super) fn new(document: &'a Value, schema: &'a Value) -> Self {
        Self { document, schema }
    }

    /// The forms that its values may have. A schema that is absent has none.
    pub(super) fn shapes(self) -> Vec<Shape<'a>> {
        self.expand(&Object::default(), MAX_DEPTH)
    }

    /// `shared` holds the fields that the enclosing unions give to all their members.
    fn expand(self, shared: &Object<'a>, depth_left: usize) -> Vec<Shape<'a>> {
        let schema = self.schema;
        if schema.is_null() || depth_left == 0 {
            return Vec::new();
        }
        let node = |schema| Self::new(self.document, schema);
        let mut object = shared.clone();
        let fields = schema["properties"].as_object().into_iter().flatten();
        object
            .fields
            .extend(fields.map(|(name, field)| (name.as_str(), node(field))));
        object.required.extend(words(&schema["required"]));
        object.is_closed |= schema["additionalProperties"] == false;

        // Codex uses `allOf` only to wrap a single reference.
        let mut members: Vec<_> = ["oneOf", "anyOf", "allOf"]
            .into_iter()
            .filter_map(|union| schema[union].as_array())
            .flatten()
            .collect();
        if let Some(reference) = schema["$ref"].as_str() {
            let target = self.document.pointer(reference.trim_start_matches('#'));
            members.push(target.unwrap_or(&Value::Null));
        }
        if !members.is_empty() {
            let expand = |member| node(member).expand(&object, depth_left - 1);
            return members.into_iter().flat_map(expand).collect();
        }

        let constants = words(&schema["enum"]).chain(words(&schema["const"]));
        let mut shapes: Vec<_> = constants.map(Shape::Word).collect();
        let has_constants = !shapes.is_empty();
        shapes.extend(words(&schema["type"]).filter_map(|name| match name {
            "string" if has_constants => None,
            "object" => Some(Shape::Object(object.clone())),
            "array" => Some(Shape::List(node(
                schema.get("items").unwrap_or(&Value::Bool(true)),
            ))),
            scalar => Some(Shape::Scalar(scalar)),
        }));
        if shapes.is_empty() {
            shapes.push(Shape::Any);
        }
        shapes
    }
}

impl<'a> Shape<'a> {
    /// Its name, if it is a variant of an enum, in any of the ways that serde writes one.
    pub(super) fn variant(&self) -> Option<&'a str> {
        match self {
            Self::Word(word) => Some(word),
            Self::Object(object) if object.is_closed && object.fields.len() == 1 => {
                object.required.first().copied()
            }
            Self::Object(object) => ["type", "method"].into_iter().find_map(|tag| {
                match object.fields.get(tag)?.shapes()[..] {
                    [Self::Word(word)] => Some(word),
                    _ => None,
                }
            }),
            _ => None,
        }
    }
}

/// A string, or each string of a list.
fn words(value: &Value) -> impl Iterator<Item = &str> {
    let list = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    list.iter().filter_map(Value::as_str)
}
