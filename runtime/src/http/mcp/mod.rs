//! A Model Context Protocol server with two tools. It keeps no session, so each message stands alone.

mod protocol;
mod tools;

use actix_web::HttpResponse;
use actix_web::web::{Data, Json};
use serde_json::Value;

pub use protocol::{McpRequest, McpResponse};

use protocol::{INVALID_PARAMETERS, INVALID_REQUEST, Initialized, McpResult, NO_SUCH_METHOD, PARSE_ERROR};

use super::caller::Caller;
use super::failure::Reply;
use super::json::{Lenient, Object, to_line};
use super::server::Server;
use crate::Ragwell;

const CALL_TOOL: &str = "tools/call";

/// Any JSON. What is no JSON-RPC message gets an error in JSON-RPC's own form.
type Message = Lenient<Object<McpRequest>>;

/// Replies with an `McpResponse`, or with the status 202 to a message that wants no reply.
pub(super) async fn post(caller: Caller, server: Data<Server>, Json(message): Json<Message>) -> Reply<HttpResponse> {
    let request = request_in(message);
    let runs_a_model = request.method.0.as_deref() == Some(CALL_TOOL);
    let work = move |ragwell: &Ragwell| -> Reply<Option<String>> {
        Ok(respond(request, &caller, ragwell).map(|response| to_line(&response)))
    };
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
    let response = match serde_json::from_str::<Message>(line) {
        Ok(message) => respond(request_in(message), &Caller::default(), ragwell)?,
        Err(cause) => McpResponse::error(Value::Null, PARSE_ERROR, cause.to_string()),
    };
    Some(to_line(&response))
}

fn request_in(message: Message) -> McpRequest {
    message.0.map(|Object(request)| request).unwrap_or_default()
}

/// Returns `None` for a message that wants no reply.
fn respond(request: McpRequest, caller: &Caller, ragwell: &Ragwell) -> Option<McpResponse> {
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
        "initialize" => McpResult::Initialized(Initialized::new(parameters.protocol_version.0.as_deref())),
        "ping" => McpResult::Empty {},
        "tools/list" => McpResult::Tools { tools: tools::list() },
        CALL_TOOL => match tools::call(parameters.name.0.as_deref(), parameters.arguments, caller, ragwell) {
            Some(result) => McpResult::Tool(result),
            None => {
                return Some(McpResponse::error(id, INVALID_PARAMETERS, "there is no such tool; use search or ask"));
            }
        },
        _ => return Some(McpResponse::error(id, NO_SUCH_METHOD, format!("there is no method `{method}`"))),
    };
    Some(McpResponse::success(id, result))
}
