//! The actors. Each is a plain struct that handles serde messages, run on its own thread under supervision.

pub mod answerer;
pub mod checker;
mod children;
pub mod clerk;
pub mod cluster;
mod corrections;
pub mod curator;
pub mod doorway;
mod embedding;
mod environment;
pub mod evaluator;
pub mod generator;
pub mod improver;
pub mod ingestor;
mod language;
pub mod notebook;
pub mod parser;
mod passages;
pub mod peers;
pub mod percentiles;
pub mod placement;
mod pool;
mod process;
mod progress;
pub mod provisions;
pub mod readiness;
pub mod registry;
mod retirement;
pub mod retriever;
mod run_files;
mod scope;
pub mod settings;
pub mod supervision;
mod team;
pub mod trainer;
mod vision;
pub mod writer;

use serde::{Deserialize, Serialize};

pub use children::serve_as_child;
pub use environment::Environment;
pub use process::{keep_files_private, keep_returning_freed_memory, peak_resident_bytes, resident_bytes};
pub use progress::Progress;
pub use ragwell_documents::Picture;
pub use ragwell_store::Store;
pub use scope::{NoDocuments, Scope, collection_name};
pub use team::Actors;
pub use vision::{Lineup, Modality};

use crate::supervision::Request;

/// The version, with a hash of the code that it was built from.
pub const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("RAGWELL_CODE_HASH"));

/// Whether there is a reader for a file of this name.
pub fn is_readable(path: &std::path::Path) -> bool {
    ragwell_documents::Format::of(path).is_ok()
}

/// An id that names nothing.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Missing(String);

impl Missing {
    fn proposal(id: i64) -> Self {
        Self(format!("no correction {id} waits; GET /api/corrections lists them"))
    }
}

/// Asks an actor to drop its models, to make room. It loads them again when it next needs them.
#[derive(Serialize, Deserialize)]
pub struct Release;

impl Request for Release {
    type Reply = ();
}

/// Asks an actor to load the models that a question needs, so that the first one does not wait for them.
#[derive(Serialize, Deserialize)]
pub struct Load;

impl Request for Load {
    type Reply = ();
}
