//! MCP's messages, which are JSON-RPC 2.0.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tools::ToolResult;
use crate::http::json::{Lenient, Object};

/// The versions of the protocol that ragwell speaks, newest first.
pub const VERSIONS: [&str; 3] = ["2025-11-25", "2025-06-18", "2025-03-26"];
/// Over HTTP, this one has a transport that ragwell lacks.
const STDIO_VERSION: &str = "2024-11-05";

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Http,
    Stdio,
}

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const NO_SUCH_METHOD: i32 = -32601;
pub const INVALID_PARAMETERS: i32 = -32602;

/// A message from a client.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct McpRequest {
    /// Must be `2.0`.
    pub jsonrpc: Lenient<String>,
    /// The id that the reply repeats. A message without one gets no reply.
    pub id: Value,
    /// `initialize`, `ping`, `tools/list` or `tools/call`.
    pub method: Lenient<String>,
    /// The method's parameters.
    pub params: Lenient<Object<McpParameters>>,
}

/// The parameters of `initialize` and of `tools/call`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("additionalProperties" = true))]
pub struct McpParameters {
    /// The version of the protocol that the client would like.
    pub protocol_version: Lenient<String>,
    /// The tool to call: `search`, `ask`, `list_documents` or `read_document`.
    pub name: Lenient<String>,
    /// The tool's arguments, as `tools/list` describes them.
    pub arguments: Value,
}

/// The reply to a message.
#[derive(Serialize, JsonSchema)]
pub struct McpResponse {
    /// Always `2.0`.
    #[schemars(extend("const" = "2.0"))]
    jsonrpc: &'static str,
    /// The message's id, or null if it had none.
    id: Value,
    /// The method's result, unless there is an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<McpResult>,
    /// Why the message could not be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<McpError>,
}

impl McpResponse {
    pub fn success(id: Value, result: McpResult) -> Self {
        Self { jsonrpc: "2.0", id, result: Some(result), error: None }
    }

    pub fn error(id: Value, code: i32, message: impl Into<String>) -> Self {
        Self { jsonrpc: "2.0", id, result: None, error: Some(McpError { code, message: message.into() }) }
    }
}

/// Why a message could not be used.
#[derive(Serialize, JsonSchema)]
struct McpError {
    /// JSON-RPC's code for the error.
    code: i32,
    /// The cause, in words.
    message: String,
}

/// A method's result.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum McpResult {
    /// The result of `initialize`.
    Initialized(Initialized),
    /// The result of `tools/list`.
    Tools {
        /// Each tool's name, description and input schema.
        tools: Value,
    },
    /// The result of `tools/call`.
    Tool(ToolResult),
    /// The result of `ping`.
    Empty {},
}

/// What the server is, and what it offers.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Initialized {
    /// The client's version of the protocol if ragwell speaks it, or else the newest that it does.
    protocol_version: &'static str,
    /// What the server offers.
    capabilities: Capabilities,
    /// The server's name and version.
    server_info: ServerInfo,
}

impl Initialized {
    pub fn new(wanted_version: Option<&str>, transport: Transport) -> Self {
        let mut spoken = VERSIONS.into_iter().chain((transport == Transport::Stdio).then_some(STDIO_VERSION));
        let known = spoken.find(|version| Some(*version) == wanted_version);
        Self {
            protocol_version: known.unwrap_or(VERSIONS[0]),
            capabilities: Capabilities { tools: ToolOptions {} },
            server_info: ServerInfo { name: "ragwell", version: env!("CARGO_PKG_VERSION") },
        }
    }
}

/// What the server offers.
#[derive(Serialize, JsonSchema)]
struct Capabilities {
    /// The server has tools.
    tools: ToolOptions,
}

/// The tools have no optional features.
#[derive(Serialize, JsonSchema)]
struct ToolOptions {}

/// The server's name and version.
#[derive(Serialize, JsonSchema)]
struct ServerInfo {
    /// Always `ragwell`.
    name: &'static str,
    /// ragwell's version.
    version: &'static str,
}
