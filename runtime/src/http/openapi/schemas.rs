//! JSON Schemas of Rust types, in the plain forms that most clients understand.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

/// Collects the named schemas that operations refer to.
pub struct Components {
    /// A request may leave out a field that is optional or has a default.
    pub requests: SchemaGenerator,
    /// A reply has every field that is not skipped, even if that is null.
    pub replies: SchemaGenerator,
}

impl Components {
    pub fn new() -> Self {
        let mut settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(simplify));
        settings.definitions_path = "/components/schemas".into();
        Self {
            requests: settings.clone().for_deserialize().into_generator(),
            replies: settings.for_serialize().into_generator(),
        }
    }

    pub fn into_schemas(mut self) -> Map<String, Value> {
        let mut schemas = self.replies.take_definitions(true);
        for (name, schema) in self.requests.take_definitions(true) {
            let is_unambiguous = schemas.get(&name).is_none_or(|known| *known == schema);
            assert!(is_unambiguous, "`{name}` has one schema in requests and another in replies");
            schemas.insert(name, schema);
        }
        schemas
    }
}

/// The schema of a query or of a tool's arguments. It has no `$ref`, and an optional field cannot be null.
pub fn self_contained<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft2020_12()
        .with_transform(RecursiveTransform(forbid_null))
        .with_transform(RecursiveTransform(simplify));
    settings.inline_subschemas = true;
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn forbid_null(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    if let Some(Value::Array(types)) = keywords.get("type")
        && let [only, null] = types.as_slice()
        && *null == "null"
    {
        let only = only.clone();
        keywords.insert("type".into(), only);
    }
    if let Some(Value::Array(choices)) = keywords.get("anyOf")
        && let [Value::Object(only), null] = choices.as_slice()
        && null["type"] == "null"
    {
        let only = only.clone();
        keywords.remove("anyOf");
        for (name, value) in only {
            keywords.entry(name).or_insert(value);
        }
    }
}

fn simplify(schema: &mut Schema) {
    // Strict validators refuse formats such as `uint32`, and `minimum` says as much.
    if schema.get("format").and_then(Value::as_str).is_some_and(|format| format.starts_with("uint")) {
        schema.remove("format");
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = from_doc_comment(description);
    }
    if let Some((names, meanings)) = variants(schema) {
        let description = schema.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{description}\n{meanings}");
        schema.remove("oneOf");
        schema.insert("type".into(), json!("string"));
        schema.insert("enum".into(), json!(names));
        schema.insert("description".into(), json!(description));
    }
}

/// A doc comment on one line, with JSON's word for `None`.
fn from_doc_comment(comment: &str) -> String {
    let words: Vec<&str> = comment.split_whitespace().collect();
    words.join(" ").replace("`None`", "null")
}

/// The names of an enum's variants, and a list of their meanings. schemars writes documented variants as a `oneOf`.
fn variants(schema: &Schema) -> Option<(Vec<String>, String)> {
    let mut names = Vec::new();
    let mut meanings = String::new();
    for variant in schema.get("oneOf")?.as_array()? {
        let name = variant["const"].as_str()?;
        let meaning = from_doc_comment(variant["description"].as_str()?);
        names.push(name.to_string());
        meanings += &format!("\n- `{name}`: {meaning}");
    }
    Some((names, meanings))
}
