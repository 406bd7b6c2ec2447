//! The tools `search` and `ask`. Their arguments are the bodies of `/api/search` and `/api/ask`.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::http::asking::AskRequest;
use crate::http::caller::Caller;
use crate::http::failure::{Failure, Reply};
use crate::http::json::to_line;
use crate::http::openapi::self_contained;
use crate::http::search::{SearchRequest, SearchResponse};
use crate::{Answer, Ragwell};

/// The result of a tool. A failure is a result too, so that the model that called the tool can read why.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    /// One text: the output as JSON, or why the tool failed.
    content: Vec<TextContent>,
    /// The output, unless the tool failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    structured_content: Option<ToolOutput>,
    /// Whether the tool failed.
    is_error: bool,
}

/// A text in a tool's result.
#[derive(Serialize, JsonSchema)]
struct TextContent {
    /// Always `text`.
    #[serde(rename = "type")]
    #[schemars(extend("const" = "text"))]
    kind: &'static str,
    /// The text itself.
    text: String,
}

/// What a tool found.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum ToolOutput {
    /// The output of `search`.
    Hits(SearchResponse),
    /// The output of `ask`.
    Answer(Box<Answer>),
}

pub fn list() -> Value {
    let search = describe(
        "search",
        "Finds the passages of the user's documents that best match a query, with their files and pages.",
        input_schema::<SearchRequest>("query", &["limit", "collection"]),
    );
    let ask = describe(
        "ask",
        "Answers a question from the user's documents with quotes, or says that they do not hold the answer. A refusal \
         lists the nearest passages in `closest`; they are not an answer.",
        input_schema::<AskRequest>("question", &["style", "collection"]),
    );
    json!([search, ask])
}

fn describe(name: &str, description: &str, input_schema: Value) -> Value {
    let annotations = json!({ "readOnlyHint": true, "openWorldHint": false });
    json!({ "name": name, "description": description, "inputSchema": input_schema, "annotations": annotations })
}

/// Offers only these fields of `T`, since a model has no use for images, streams or adapters.
fn input_schema<T: JsonSchema>(required: &str, optional: &[&str]) -> Value {
    let mut whole = self_contained::<T>();
    let mut properties = Map::new();
    for &name in optional.iter().chain([&required]) {
        properties.insert(name.into(), whole["properties"][name].take());
    }
    if let Some(Value::Object(keywords)) = properties.get_mut(required) {
        keywords.remove("default");
    }
    json!({ "type": "object", "properties": properties, "required": [required] })
}

/// Returns `None` if there is no such tool.
pub fn call(name: Option<&str>, arguments: Value, caller: &Caller, ragwell: &Ragwell) -> Option<ToolResult> {
    let outcome = match name? {
        "search" => search(arguments, caller, ragwell),
        "ask" => ask(arguments, caller, ragwell),
        _ => return None,
    };
    let text = match &outcome {
        Ok(output) => to_line(output),
        Err(failure) => failure.to_string(),
    };
    let content = vec![TextContent { kind: "text", text }];
    Some(ToolResult { content, is_error: outcome.is_err(), structured_content: outcome.ok() })
}

fn search(arguments: Value, caller: &Caller, ragwell: &Ragwell) -> Reply<ToolOutput> {
    let request: SearchRequest = read(arguments)?;
    Ok(ToolOutput::Hits(request.run(caller, ragwell)?))
}

fn ask(arguments: Value, caller: &Caller, ragwell: &Ragwell) -> Reply<ToolOutput> {
    let request: AskRequest = read(arguments)?;
    let answer = caller.view_of(ragwell).ask(&request.into_question(caller)?)?;
    Ok(ToolOutput::Answer(Box::new(answer)))
}

fn read<T: DeserializeOwned>(arguments: Value) -> Reply<T> {
    serde_json::from_value(arguments)
        .map_err(|cause| Failure::invalid(format!("the arguments cannot be used: {cause}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_argument_is_described_with_one_type_and_no_reference() {
        let tools = list();
        for tool in tools.as_array().unwrap() {
            for (name, schema) in tool["inputSchema"]["properties"].as_object().unwrap() {
                assert!(schema["type"].is_string() && schema["description"].is_string(), "{name}: {schema}");
            }
        }
        assert!(!tools.to_string().contains("$ref"));
        assert_eq!(tools[0]["inputSchema"]["properties"]["limit"]["maximum"], 1000);
        assert_eq!(tools[1]["inputSchema"]["properties"]["style"]["enum"], json!(["auto", "short", "full"]));
    }
}
