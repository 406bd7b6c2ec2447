//! A Model Context Protocol server with two tools. It keeps no session, so each message stands alone.

use actix_web::HttpResponse;
use actix_web::web::{Data, Json};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::asking::{Asking, Searching};
use super::{Caller, Failure, Reply, Server};
use crate::Ragwell;

/// Newest first.
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
pub const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const NO_SUCH_METHOD: i32 = -32601;
const INVALID_PARAMETERS: i32 = -32602;

fn tools() -> Value {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let tool = |name: &str, description: &str, required: &str, mut properties: Value| {
        properties["collection"] = text("Look only in this collection");
        let schema = json!({ "type": "object", "properties": properties, "required": [required] });
        json!({ "name": name, "description": description, "inputSchema": schema, "annotations": { "readOnlyHint": true, "openWorldHint": false } })
    };
    let limit = json!({ "type": "integer", "minimum": 1, "maximum": 1000, "default": 5 });
    let style = json!({ "type": "string", "enum": ["auto", "short", "full"], "description": "short is a phrase, full is sentences" });
    json!([
        tool(
            "search",
            "Finds the passages of the user's documents that best match a query, with their files and pages.",
            "query",
            json!({ "query": text("Words or a question"), "limit": limit })
        ),
        tool(
            "ask",
            "Answers a question from the user's documents with quotes, or says that they do not hold the answer.",
            "question",
            json!({ "question": text("One whole question"), "style": style })
        ),
    ])
}

pub fn error(id: &Value, code: i32, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}

fn read<T: DeserializeOwned>(arguments: &Value) -> Reply<T> {
    T::deserialize(arguments).map_err(|cause| Failure::invalid(format!("the arguments cannot be used: {cause}")))
}

/// A tool's failure is a result, so that the model that called it can read why.
fn call_tool(parameters: &Value, caller: &Caller, ragwell: &Ragwell) -> Option<Value> {
    let arguments = &parameters["arguments"];
    let outcome = match parameters["name"].as_str()? {
        "search" => read(arguments).and_then(|searching: Searching| searching.run(caller, ragwell)),
        "ask" => read(arguments).and_then(|asking: Asking| Ok(json!(ragwell.ask(&asking.by(caller)?)?))),
        _ => return None,
    };
    Some(match outcome {
        Ok(value) => {
            json!({ "content": [{ "type": "text", "text": value.to_string() }], "structuredContent": value, "isError": false })
        }
        Err(failure) => json!({ "content": [{ "type": "text", "text": failure.to_string() }], "isError": true }),
    })
}

/// `None` for a message that wants no reply.
pub fn respond(message: &Value, caller: &Caller, ragwell: &Ragwell) -> Option<Value> {
    let (id, parameters) = (&message["id"], &message["params"]);
    let result = match message["method"].as_str() {
        _ if message["jsonrpc"] != "2.0" => return Some(error(id, INVALID_REQUEST, "send one JSON-RPC 2.0 message")),
        None => return None,
        Some(_) if id.is_null() => return None,
        Some("initialize") => json!({
            "protocolVersion": VERSIONS.into_iter().find(|&version| parameters["protocolVersion"] == version).unwrap_or(VERSIONS[0]),
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "ragwell", "version": env!("CARGO_PKG_VERSION") },
        }),
        Some("ping") => json!({}),
        Some("tools/list") => json!({ "tools": tools() }),
        Some("tools/call") => match call_tool(parameters, caller, ragwell) {
            Some(result) => result,
            None => return Some(error(id, INVALID_PARAMETERS, "there is no such tool; use search or ask")),
        },
        Some(method) => return Some(error(id, NO_SUCH_METHOD, &format!("there is no method `{method}`"))),
    };
    Some(json!({ "jsonrpc": "2.0", "id": id, "result": result }))
}

pub(super) async fn post(caller: Caller, server: Data<Server>, Json(message): Json<Value>) -> Reply<HttpResponse> {
    let runs_a_model = message["method"] == "tools/call";
    let work = move |ragwell: &Ragwell| Ok(respond(&message, &caller, ragwell));
    let response = if runs_a_model { server.compute(work).await } else { server.run(work).await }?;
    Ok(response.map_or_else(|| HttpResponse::Accepted().finish(), |response| HttpResponse::Ok().json(response)))
}
