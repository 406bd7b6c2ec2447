//! The daemon's HTTP interface and MCP, built on the public API alone. `operations` lists the routes.

mod adapters;
mod asking;
mod caller;
mod caveats;
mod completions;
mod conversations;
mod documents;
mod embeddings;
mod examples;
mod failure;
mod feedback;
mod gate;
mod health;
mod history;
mod json;
mod keys;
mod listening;
pub mod mcp;
mod metrics;
mod models;
mod openapi;
mod operations;
mod originals;
mod page;
mod parameters;
mod reranking;
mod routes;
mod runs;
mod search;
mod server;
mod serving;
mod stalls;
mod uploads;

pub use caveats::caveats;
pub use serving::serve;
