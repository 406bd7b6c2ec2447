//! The Ingestor keeps the library in step with files. It gives `ragwell_search::ingest` its parser and its models.

mod actor;
mod parts;

pub use actor::{EmbedPictures, Ingestor, Reindex, Remove};
pub use parts::IngestorParts;
pub use ragwell_search::ingest::Add;
