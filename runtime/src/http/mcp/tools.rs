//! The tools. Those that a route has too take that route's parameters.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::http::asking::AskRequest;
use crate::http::caller::Caller;
use crate::http::failure::{Failure, Reply};
use crate::http::json::to_line;
use crate::http::openapi::self_contained;
use crate::http::originals::TextQuery;
use crate::http::parameters::{MAX_LISTED, limit};
use crate::http::search::{SearchRequest, SearchResponse};
use crate::text::collection_name;
use crate::{Answer, DocumentContents, Ragwell, StoredDocument};

const DEFAULT_LISTED: u32 = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListRequest {
    /// Lists only the documents whose path has this text, in any letter case.
    filter: Option<String>,
    /// Lists only this collection.
    collection: Option<String>,
    /// The documents to skip.
    offset: Option<usize>,
    /// The most documents to list.
    #[schemars(range(min = 1, max = MAX_LISTED), extend("default" = DEFAULT_LISTED))]
    limit: Option<u32>,
}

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
    /// The output of `list_documents`.
    Documents {
        /// The number of documents that match.
        total: usize,
        /// Those that were asked for, in name order.
        documents: Vec<StoredDocument>,
    },
    /// The output of `read_document`.
    Text(Box<DocumentContents>),
}

pub fn list() -> Value {
    let search = describe(
        "search",
        "Finds the passages of the user's documents that best match a query, with their files and pages.",
        input_schema::<SearchRequest>(&["query"], &["limit", "collection"]),
    );
    let ask = describe(
        "ask",
        "Answers a question from the user's documents with quotes, or says that they do not hold the answer. A refusal \
         lists the nearest passages in `closest`; they are not an answer.",
        input_schema::<AskRequest>(&["question"], &["style", "collection", "source"]),
    );
    let list = describe(
        "list_documents",
        "Lists the user's documents, each with its path in `source`.",
        input_schema::<ListRequest>(&[], &["filter", "collection", "offset", "limit"]),
    );
    let read = describe(
        "read_document",
        "Reads a document's passages in order. While `total` is more than were given, call it again with `offset`.",
        input_schema::<TextQuery>(&["source"], &["offset", "limit"]),
    );
    json!([search, ask, list, read])
}

fn describe(name: &str, description: &str, input_schema: Value) -> Value {
    let annotations = json!({ "readOnlyHint": true, "openWorldHint": false });
    json!({ "name": name, "description": description, "inputSchema": input_schema, "annotations": annotations })
}

/// Offers only these fields of `T`, since a model has no use for images, streams or adapters.
fn input_schema<T: JsonSchema>(required: &[&str], optional: &[&str]) -> Value {
    let mut whole = self_contained::<T>();
    let mut properties = Map::new();
    for &name in optional.iter().chain(required) {
        properties.insert(name.into(), whole["properties"][name].take());
    }
    for &name in required {
        if let Some(Value::Object(keywords)) = properties.get_mut(name) {
            keywords.remove("default");
        }
    }
    json!({ "type": "object", "properties": properties, "required": required })
}

/// Returns `None` if there is no such tool.
pub fn call(name: Option<&str>, arguments: Value, caller: &Caller, ragwell: &Ragwell) -> Option<ToolResult> {
    let outcome = match name? {
        "search" => search(arguments, caller, ragwell),
        "ask" => ask(arguments, caller, ragwell),
        "list_documents" => list_documents(arguments, caller, ragwell),
        "read_document" => read_document(arguments, caller, ragwell),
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

fn list_documents(arguments: Value, caller: &Caller, ragwell: &Ragwell) -> Reply<ToolOutput> {
    let request: ListRequest = read(arguments)?;
    let limit = limit(request.limit, DEFAULT_LISTED)? as usize;
    let filter = request.filter.unwrap_or_default().to_lowercase();
    let collection = request.collection.as_deref().map(collection_name).transpose().map_err(Failure::invalid)?;
    let mut matching = caller.view_of(ragwell).documents()?;
    matching.retain(|one| {
        one.source.to_lowercase().contains(&filter) && collection.as_ref().is_none_or(|name| *name == one.collection)
    });
    let total = matching.len();
    Ok(ToolOutput::Documents {
        total,
        documents: matching.into_iter().skip(request.offset.unwrap_or(0)).take(limit).collect(),
    })
}

fn read_document(arguments: Value, caller: &Caller, ragwell: &Ragwell) -> Reply<ToolOutput> {
    let request: TextQuery = read(arguments)?;
    Ok(ToolOutput::Text(Box::new(request.run(caller, ragwell)?)))
}

/// A call may leave its arguments out.
fn read<T: DeserializeOwned>(arguments: Value) -> Reply<T> {
    serde_json::from_value(if arguments.is_null() { json!({}) } else { arguments })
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
