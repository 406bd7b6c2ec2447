//! The actors. Each is a plain struct that owns a resource, such as a model or an index, and handles serde messages on
//! its own thread. What they decide is in the `pipelines` crates; [`wiring`] starts and connects them.

pub mod answerer;
pub mod checker;
pub mod clerk;
pub mod cluster;
pub mod curator;
pub mod daemon_socket;
pub mod details;
pub mod embedding;
pub mod evaluator;
pub mod fetch;
pub mod generator;
pub mod improver;
pub mod ingestor;
pub mod messages;
pub mod notebook;
pub mod originals;
pub mod parser;
pub mod readiness;
pub mod registry;
pub mod resources;
pub mod retriever;
pub mod settings;
pub mod trainer;
pub mod wiring;
pub mod writer;

mod build_name;
mod corrections;
mod pool;
mod retirement;
mod run_cleanup;

pub use build_name::BUILD;
pub use wiring::serve_as_child;
