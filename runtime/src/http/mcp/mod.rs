//! A Model Context Protocol server. It keeps no session, so each message stands alone.

mod protocol;
mod tools;

use actix_web::web::{Data, Json};
use actix_web::{HttpRequest, HttpResponse};
use serde_json::Value;

pub use protocol::{McpRequest, McpResponse};

use protocol::{
    INVALID_PARAMETERS, INVALID_REQUEST, Initialized, McpResult, NO_SUCH_METHOD, PARSE_ERROR, Transport, VERSIONS,
};

use super::caller::Caller;
use super::failure::{Failure, Reply};
use super::json::{Object, to_line};
use super::server::Server;
use crate::Ragwell;

const CALL_TOOL: &str = "tools/call";

/// The most messages in a list, which the revision 2025-03-26 allows.
const MAX_BATCH: usize = 16;

/// Replies with an `McpResponse` or a list of them, or with the status 202 if no message wants a reply.
pub(super) async fn post(
    caller: Caller,
    server: Data<Server>,
    request: HttpRequest,
    Json(body): Json<Value>,
) -> Reply<HttpResponse> {
    if let Some(version) = request.headers().get("MCP-Protocol-Version")
        && body["method"] != "initialize"
        && !VERSIONS.iter().any(|spoken| version == spoken)
    {
        return Err(Failure::invalid(format!(
            "that revision of MCP is not spoken; use one of {}",
            VERSIONS.join(", ")
        )));
    }
    let runs_a_model = body.is_array() || body["method"] == CALL_TOOL;
    let work = move |ragwell: &Ragwell| Ok(respond_to_body(body, Transport::Http, &caller, ragwell));
    let response = if runs_a_model { server.compute(work).await? } else { server.run(work).await? };
    Ok(match response {
        Some(line) => HttpResponse::Ok().content_type("application/json").body(line),
        None => HttpResponse::Accepted().finish(),
    })
}

/// Returns the reply to a line of standard input, or `None` if the line wants none.
pub fn respond_to_line(line: &str, ragwell: &Ragwell) -> Option<String> {
    if line.is_empty() {
        return None;
    }
    match serde_json::from_str(line) {
        Ok(body) => respond_to_body(body, Transport::Stdio, &Caller::default(), ragwell),
        Err(cause) => Some(to_line(&McpResponse::error(Value::Null, PARSE_ERROR, cause.to_string()))),
    }
}

fn respond_to_body(body: Value, transport: Transport, caller: &Caller, ragwell: &Ragwell) -> Option<String> {
    // What is no JSON-RPC message gets an error in JSON-RPC's own form.
    let respond_to = |message: Value| {
        let request = serde_json::from_value(message).map(|Object(request)| request).unwrap_or_default();
        respond(request, transport, caller, ragwell)
    };
    let Value::Array(messages) = body else { return respond_to(body).map(|response| to_line(&response)) };
    if !(1..=MAX_BATCH).contains(&messages.len()) {
        return Some(to_line(&McpResponse::error(
            Value::Null,
            INVALID_REQUEST,
            format!("send from 1 to {MAX_BATCH} messages"),
        )));
    }
    let responses = Vec::from_iter(messages.into_iter().filter_map(respond_to));
    (!responses.is_empty()).then(|| to_line(&responses))
}

/// Returns `None` for a message that wants no reply.
fn respond(request: McpRequest, transport: Transport, caller: &Caller, ragwell: &Ragwell) -> Option<McpResponse> {
    let McpRequest { jsonrpc, id, method, params } = request;
    if jsonrpc.0.as_deref() != Some("2.0") {
        return Some(McpResponse::error(id, INVALID_REQUEST, "send one JSON-RPC 2.0 message"));
    }
    let method = method.0?;
    if id.is_null() {
        return None;
    }
    let parameters = params.0.map(|Object(parameters)| parameters).unwrap_or_default();
    let result = match method.as_str() {
        "initialize" => McpResult::Initialized(Initialized::new(parameters.protocol_version.0.as_deref(), transport)),
        "ping" => McpResult::Empty {},
        "tools/list" => McpResult::Tools { tools: tools::list() },
        CALL_TOOL => match tools::call(parameters.name.0.as_deref(), parameters.arguments, caller, ragwell) {
            Some(result) => McpResult::Tool(result),
            None => {
                return Some(McpResponse::error(
                    id,
                    INVALID_PARAMETERS,
                    "there is no such tool; use search, ask, list_documents or read_document",
                ));
            }
        },
        _ => return Some(McpResponse::error(id, NO_SUCH_METHOD, format!("there is no method `{method}`"))),
    };
    Some(McpResponse::success(id, result))
}
