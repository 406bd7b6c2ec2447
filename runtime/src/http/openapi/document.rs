//! The OpenAPI document.

use schemars::SchemaGenerator;
use serde_json::{Value, json};

use super::operation::{Access, Content, Operation};
use super::schemas::Components;
use crate::http::failure::ErrorResponse;

const ABOUT: &str = "Later versions may add fields. A stream is server-sent events with only `data:` lines, and its \
                     schema is that of one event.";
const ABOUT_KEYS: &str = "From `ragwell keys add`. While there are none, every caller is an admin. A reader's key may \
                          be limited to collections.";
const ABOUT_ERRORS: &str = "400 bad input; 401 no valid key; 403 not an admin, or a foreign Host or Origin; 404; 405; \
                            409 a conflict; 413 too large; 429 too many requests; 500; 503 not ready; 504 timed out.";

pub fn document(operations: &[Operation]) -> Value {
    let mut components = Components::new();
    let mut paths = json!({});
    for operation in operations {
        let method = operation.method.as_str().to_lowercase();
        paths[operation.path][method] = describe(operation, &mut components);
    }
    let error = error_reply(&mut components.replies);
    let schemas = components.into_schemas();
    let license = env!("CARGO_PKG_LICENSE");
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "ragwell",
            "version": env!("CARGO_PKG_VERSION"),
            "description": ABOUT,
            "license": { "name": license, "identifier": license },
        },
        "security": [{ "key": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": { "key": { "type": "http", "scheme": "bearer", "description": ABOUT_KEYS } },
            "responses": { "Error": error },
            "schemas": schemas,
        },
    })
}

fn describe(operation: &Operation, components: &mut Components) -> Value {
    let responses = responses(operation, &mut components.replies);
    let mut described = json!({ "operationId": operation.id, "summary": operation.summary, "responses": responses });
    if let Some(details) = operation.details {
        described["description"] = json!(details);
    }
    match operation.access {
        Access::Anyone => described["security"] = json!([]),
        Access::AnyKey => {}
        Access::Admin => described["security"] = json!([{ "key": ["admin"] }]),
    }
    let mut parameters = Vec::from_iter(path_parameter(operation));
    if let Some(schema) = operation.query {
        parameters.extend(query_parameters(&schema()));
    }
    if !parameters.is_empty() {
        described["parameters"] = json!(parameters);
    }
    if let Some(body) = &operation.body {
        described["requestBody"]["required"] = json!(true);
        described["requestBody"]["content"][body.media_type] = media(body, &mut components.requests);
    }
    described
}

/// No path has more than one parameter.
fn path_parameter(operation: &Operation) -> Option<Value> {
    let name = operation.path.split(['{', '}']).nth(1)?;
    Some(json!({ "name": name, "in": "path", "required": true, "schema": { "type": operation.path_type } }))
}

fn query_parameters(query: &Value) -> Vec<Value> {
    let mut parameters = Vec::new();
    for (name, schema) in query["properties"].as_object().into_iter().flatten() {
        let is_required = query["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let mut schema = schema.clone();
        let description = schema.as_object_mut().and_then(|keywords| keywords.remove("description"));
        parameters.push(json!({
            "name": name,
            "in": "query",
            "required": is_required,
            "description": description,
            "schema": schema,
        }));
    }
    parameters
}

fn responses(operation: &Operation, generator: &mut SchemaGenerator) -> Value {
    let mut responses = json!({ "default": { "$ref": "#/components/responses/Error" } });
    if let Some(error) = &operation.error {
        responses["default"] =
            json!({ "description": "An error", "content": { error.media_type: media(error, generator) } });
    }
    for (status, content) in &operation.replies {
        let response = &mut responses[status.as_str()];
        response["description"] = json!(status.canonical_reason());
        if let Some(content) = content {
            response["content"][content.media_type] = media(content, generator);
        }
    }
    responses
}

fn media(content: &Content, generator: &mut SchemaGenerator) -> Value {
    match content.schema {
        Some(schema) => json!({ "schema": schema(generator) }),
        None => json!({}),
    }
}

fn error_reply(generator: &mut SchemaGenerator) -> Value {
    let schema = generator.subschema_for::<ErrorResponse>();
    json!({
        "description": ABOUT_ERRORS,
        "headers": { "Retry-After": { "description": "Seconds, with 429 and 503.", "schema": { "type": "integer" } } },
        "content": { "application/json": { "schema": schema } },
    })
}
